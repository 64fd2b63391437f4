from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
from scipy import stats

from sasweave.curve_analysis import assess_errors
from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.io import read
from sasweave.numerics.residuals import chi2_score, runs
from sasweave.numerics.truncation import keep_positive


@pytest.mark.parametrize(("points", "target"), [(400, 0.05), (50, 0.12)])
def test_factors_are_recovered(shapes, rng, points, target):
    misses = []
    for family in list(shapes.FAMILIES) * 8:
        q = np.linspace(0.008, 0.35, points)
        curve = shapes.measure(shapes.draw(family, rng).intensity, rng, noise=0.01, q=q)
        factor = np.exp(rng.uniform(np.log(0.3), np.log(3)))
        found = assess_errors(replace(curve, sigma=curve.sigma / factor))
        misses.append(abs(found.factor / factor - 1) if found.reliable else 1)
    assert np.median(misses) < target


@pytest.fixture
def sparse_sans(shapes, rng):
    """50 points of a 140 A core-shell particle, with the noise of Larsen's study."""
    q = np.linspace(0.001, 0.5, 50)
    exact = 0.8 * shapes.shells([10, 30, 50, 70], [1, -0.1, 0.1, 0.05]).intensity(q) + 1e-4
    counts = 10 * exact / exact[0]
    sigma = np.sqrt((counts + 18 * counts[q >= 0.2][0]) / (4500 * q)) / 10
    return lambda: Curve(q, exact + sigma * rng.standard_normal(50), sigma)


@pytest.mark.parametrize("multiple", [0.1, 0.4, 3, 10])
def test_sparse_sans_factor_is_found_and_accepted(sparse_sans, multiple):
    curves = [sparse_sans() for _ in range(30)]
    found = [assess_errors(replace(c, sigma=c.sigma * multiple)) for c in curves]
    assert all(a.reliable and a.significant for a in found)
    assert np.median([a.correction for a in found]) * multiple == pytest.approx(1, abs=0.07)


def test_right_errors_are_rarely_changed(sparse_sans):
    assert sum(assess_errors(sparse_sans()).significant for _ in range(500)) <= 4


def test_undersampled_fringes_never_pass_as_a_factor(shapes, rng):
    for points, spacing in list(product([50, 150], [np.linspace, np.geomspace])) * 10:
        q = spacing(0.003, 0.4, points)
        exact = shapes.shells([rng.uniform(100, 1500)], [1]).intensity(q)
        sigma = (exact + 10 * exact.min()) * 10 ** rng.uniform(-2.5, -1)
        assert (
            assess_errors(Curve(q, exact + sigma * rng.standard_normal(points), sigma)).correction
            == 1
        )


@pytest.mark.parametrize("interleaved", [False, True])
def test_merged_settings_that_disagree_keep_their_errors(shapes, globule, rng, interleaved):
    q = np.append(np.linspace(0.008, 0.1, 150), np.linspace(0.04, 0.3, 250))
    curve = shapes.measure(globule.intensity, rng, noise=0.005, q=q)
    curve = replace(curve, intensity=curve.intensity * np.repeat([1, 1.1], [150, 250]))
    found = assess_errors(curve.select(np.argsort(q)) if interleaved else curve)
    assert found.factor > 1.3
    assert (found.reliable, found.correction) == (False, 1)


def test_smoothed_noiseless_and_unevenly_wrong_curves_keep_their_errors(curve, globule):
    exact = globule.intensity(curve.q)
    smoothed = exact + np.convolve(curve.intensity - exact, np.ones(3) / 3, "same")
    for changed, cause in (
        (replace(curve, intensity=smoothed), "correlated"),
        (replace(curve, intensity=exact), "no noise"),
        (replace(curve, sigma=curve.sigma * np.geomspace(1, 0.3, 400)), "no single factor"),
        (curve.select(slice(5)), "too few"),
    ):
        found = assess_errors(changed)
        assert (found.reliable, found.correction) == (False, 1)
        assert cause in found.reason


def test_spikes_are_outliers_and_not_a_factor(curve):
    intensity = curve.intensity.copy()
    intensity[[30, 200, 399]] += [40, -9, 12] * curve.sigma[[30, 200, 399]]
    found = assess_errors(replace(curve, intensity=intensity, masked=np.arange(400) < 5))
    assert found.outliers == (30, 200, 399)
    assert not found.significant


def test_rescaling_never_shrinks_a_deconvolved_profile(curve):
    wide = replace(curve, sigma=2 * curve.sigma)
    assert assess_errors(wide).rescaled(wide).sigma == pytest.approx(curve.sigma, rel=0.08)
    assert assess_errors(replace(wide, deconvolved=True)).correction == 1


def test_curve_without_errors_is_refused(curve):
    with pytest.raises(InputError, match="no error column"):
        assess_errors(replace(curve, sigma=None))


@pytest.mark.parametrize("name", ["n_coreshell", "x_coreshell_1", "x_coreshell_4"])
def test_errors_of_independently_simulated_curves_are_confirmed(shared, name):
    found = assess_errors(read(shared / "data" / "coreshell_conflict_simulated" / f"{name}.txt"))
    assert found.reliable
    assert not found.significant


def test_longest_run_probability_matches_enumeration():
    longest = np.array(
        [max(len(list(run)) for _, run in groupby(s)) for s in product([0, 1], repeat=12)]
    )
    for length in (2, 4, 7, 12):
        signs = np.append(-np.ones(length), np.resize([1, -1], 12 - length))
        found = runs(signs)
        assert (found.longest, found.count) == (length, 13 - length)
        assert found.longest_probability == pytest.approx(np.mean(longest >= length))
        assert found.count_probability == pytest.approx(
            stats.binom.cdf(found.count - 1, 11, 0.5), abs=0.01
        )


@pytest.mark.parametrize(("freedom", "z"), list(product([10, 40, 400], [-3, 0, 3])))
def test_chi2_score_matches_the_distribution(freedom, z):
    chi2 = stats.chi2.ppf(stats.norm.cdf(z), freedom)
    assert chi2_score(chi2, freedom) == pytest.approx(z, abs=0.75 / freedom)


def test_truncated_gaussian_matches_sampling(rng):
    mean, spread = np.array([0.3, -0.4, 3.0]), np.array([[1, 0, 0], [0.5, 1, 0], [0.3, 0.3, 0.5]])
    draws = mean + rng.standard_normal((200_000, 3)) @ spread.T
    kept = draws[(draws > 0).all(1)]
    log_p, centre, root = keep_positive(mean, spread, slice(None), least_log=-50)
    assert np.exp(log_p) == pytest.approx(len(kept) / len(draws), rel=0.05)
    assert centre == pytest.approx(kept.mean(0), abs=0.05)
    assert root @ root.T == pytest.approx(np.cov(kept.T), abs=0.08)
