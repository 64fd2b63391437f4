from dataclasses import astuple, replace

import numpy as np
import pytest

from sasweave.curve_analysis import guinier, kratky, masses
from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.io import read


@pytest.mark.parametrize("rg", [8, 25, 70])
@pytest.mark.parametrize("noise", [0.003, 0.3])
def test_guinier_is_unbiased_with_honest_errors(shapes, rng, rg, noise):
    q = np.linspace(0.1, 6, 1500) / rg

    def exact(q):
        return np.exp(-((q * rg) ** 2) / 3)

    fits = [guinier(shapes.measure(exact, rng, noise=noise, q=q)) for _ in range(60)]
    scores = np.array([[(f.rg - rg) / f.rg_sd, (f.i0 - 1) / f.i0_sd] for f in fits])
    assert np.abs(scores.mean(0)).max() < 0.5
    assert scores.std(0) == pytest.approx(1, abs=0.3)
    assert 1 < np.median([f.q_range[1] * f.rg for f in fits]) < 1.31


def test_guinier_on_real_shapes(shapes, rng):
    for family in ("sphere", "disc", "prolate", "oblate", "hollow", "rod"):
        shape = shapes.draw(family, rng)
        fit = guinier(shapes.measure(shape.intensity, rng, noise=0.003))
        assert fit.rg == pytest.approx(shape.rg, rel=0.06)
        assert fit.low_q is None


def test_guinier_skips_an_upturn_or_a_beamstop(shapes, globule, curve, rng):
    upturn = guinier(shapes.measure(shapes.aggregated(globule, 3, 15), rng, noise=0.01))
    shadow = np.append([0.1, 0.4, 0.8, 0.95], np.ones(396))
    downturn = guinier(replace(curve, intensity=curve.intensity * shadow))
    assert (upturn.low_q, downturn.low_q) == ("upturn", "downturn")
    assert [upturn.rg, downturn.rg] == pytest.approx([globule.rg] * 2, rel=0.04)


def test_guinier_takes_a_range_masks_and_any_order(curve, rng):
    fixed = guinier(curve, q_range=(0.015, 0.04))
    rows = (curve.q >= 0.015) & (curve.q <= 0.04)
    slope = np.polyfit(
        curve.q[rows] ** 2,
        np.log(curve.intensity[rows]),
        1,
        w=(curve.intensity / curve.sigma)[rows],
    )[0]
    assert (fixed.points, fixed.rg) == (rows.sum(), pytest.approx(np.sqrt(-3 * slope), rel=1e-3))
    assert guinier(curve.select(rng.permutation(400))) == guinier(curve)
    assert guinier(replace(curve, masked=curve.q < 0.02)).q_range[0] >= 0.02
    narrow = guinier(curve, max_q_rg=1.0)
    assert narrow.q_range[1] * narrow.rg < 1.02
    with pytest.raises(InputError, match="increasing"):
        guinier(curve, q_range=(0.04, 0.01))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: replace(c, intensity=c.intensity - 2), "over-subtraction"),
        (lambda c: replace(c, intensity=c.q**-3), "too large"),
        (lambda c: replace(c, intensity=np.sinc(c.q * 60) ** 2, sigma=c.sigma / 99), "too large"),
        (lambda c: replace(c, intensity=1 + c.q), "rises"),
        (lambda c: replace(c, slit_length=0.1), "slit"),
        (lambda c: c.select(slice(2)), "fewer than 3"),
    ],
)
def test_what_cannot_be_computed_has_a_cause(curve, change, cause):
    changed = change(curve)
    fit = guinier(changed)
    assert (fit.rg, fit.i0, kratky(changed)) == (None, None, None)
    assert cause in fit.cause
    assert all(value is None and cause in why for value, why in astuple(masses(changed)))


@pytest.mark.parametrize("seed", range(40))
def test_estimates_are_positive_or_explained_on_any_curve(seed):
    rng = np.random.default_rng(seed)
    q = rng.uniform(0.002, rng.uniform(0.02, 1), rng.integers(1, 300))
    signal = np.exp(-((q * rng.uniform(3, 90)) ** 2) / 3) + rng.normal(0, 0.02)
    sigma = np.full(len(q), 10 ** rng.uniform(-4, 0.5))
    curve = Curve(q, signal + sigma * rng.standard_normal(len(q)), sigma)
    fit = guinier(curve)
    for value, cause in ((fit.rg, fit.cause), *astuple(masses(curve, fit))):
        assert cause if value is None else 0 < value < np.inf


@pytest.mark.parametrize("axes", [(15, 15), (30, 30), (24, 40), (50, 25), (80, 100)])
def test_porod_volume_of_ellipsoids(shapes, rng, axes):
    q = np.linspace(0.002, 0.5, 800)
    curve = shapes.measure(shapes.ellipsoid(*axes).intensity, rng, noise=1e-3, q=q, background=1e-3)
    volume = 4 / 3 * np.pi * axes[0] ** 2 * axes[1]
    assert masses(curve).porod_volume.value == pytest.approx(volume, rel=0.06)


def test_correlation_volume_and_kratky_of_a_gaussian():
    q = np.linspace(0.005, 0.3, 600)
    curve = Curve(q, 5 * np.exp(-((30 * q) ** 2) / 3))
    assert masses(curve).correlation_volume.value == pytest.approx(2 * 30**2 / 3, rel=2e-3)
    plot = kratky(curve)
    assert (plot.x[plot.y.argmax()], plot.y.max()) == pytest.approx((3**0.5, 3 / np.e), abs=0.01)


@pytest.mark.parametrize(("offset", "cause"), [(-0.02, "over-subtraction"), (0.1, "background")])
def test_badly_subtracted_curve_has_no_mass(curve, offset, cause):
    found = masses(replace(curve, intensity=curve.intensity + offset))
    assert cause in found.mass_from_porod.cause
    assert cause in found.mass_from_correlation.cause


def test_mass_of_albumin(shared):
    found = masses(read(shared / "data" / "curves" / "SASDA32.dat"))
    assert found.mass_from_porod.value == pytest.approx(66.4, rel=0.1)
    assert found.mass_from_correlation.value == pytest.approx(66.4, rel=0.1)
