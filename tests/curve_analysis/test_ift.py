import json
from dataclasses import replace

import numpy as np
import pytest

from sasweave.bases import distance_weights, real_space_basis
from sasweave.curve_analysis import ift
from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.io import read, read_series
from sasweave.resolution import smearing


def codes(result):
    return {finding.code for finding in result.findings}


def covers(interval, truth):
    return interval[0] <= truth <= interval[1]


def test_real_space_basis_is_the_weighted_sinc():
    q, r = np.linspace(0, 0.6, 1300), np.linspace(0, 400, 301)
    expected = np.sinc(np.outer(q, r) / np.pi) * distance_weights(r)
    np.testing.assert_allclose(real_space_basis(q, r), expected, atol=1e-11)


def test_sphere_gives_its_exact_distribution(shapes, rng):
    curve = shapes.measure(shapes.shells([30], [1]).intensity, rng, noise=0.003, background=0.01)
    result = ift(curve)
    x = np.minimum(result.r / 60, 1)
    exact = 12 * x**2 * (1 - x) ** 2 * (2 + x) / (4 * np.pi * 60)
    assert np.abs(result.p - exact).max() < 0.01 * exact.max()
    assert np.mean(np.abs(result.p - exact) <= 2.5 * result.p_sd + 1e-4 * exact.max()) > 0.9
    assert result.background == pytest.approx(0.01, abs=3 * result.background_sd)
    assert result.background_sd < 0.2 * 0.01
    assert result.shannon_channels == pytest.approx(60 * 0.342 / np.pi, rel=0.03)
    assert np.mean(((curve.intensity - result.fit) / curve.sigma) ** 2) == pytest.approx(1, abs=0.2)
    assert not result.findings


@pytest.mark.parametrize(("noise", "points"), [(0.003, 400), (0.03, 400), (0.01, 50)])
def test_sizes_and_intervals_on_simulated_shapes(shapes, rng, noise, points):
    q = np.linspace(0.008, 0.35, points)
    truths = [shapes.draw(family, rng) for family in list(shapes.FAMILIES) * 5]
    pairs = [(s, ift(shapes.measure(s.intensity, rng, noise=noise, q=q))) for s in truths]
    assert np.mean([r.rg is not None and covers(r.rg_interval95, s.rg) for s, r in pairs]) >= 0.88
    assert np.mean([covers(r.dmax_interval95, s.dmax) for s, r in pairs]) >= 0.88
    assert np.mean([covers(r.i0_interval95, 1) for _, r in pairs]) >= 0.88
    assert np.mean([abs(r.dmax / s.dmax - 1) for s, r in pairs]) < 0.06
    assert not any(r.interference for _, r in pairs)
    if noise == 0.003:
        assert max(abs(r.rg / s.rg - 1) for s, r in pairs) < 0.01
        assert np.median([np.ptp(r.rg_interval95) / s.rg for s, r in pairs]) < 0.03
        assert np.median([np.ptp(r.dmax_interval95) / s.dmax for s, r in pairs]) < 0.25


def test_errors_in_proportion_to_a_curve_with_zeros(shapes, rng):
    q = np.linspace(0.005, 0.5, 400)
    for family in ["sphere", "hollow", "thin shell", "negative layer"] * 3:
        shape = shapes.draw(family, rng)
        exact = shape.intensity(q)
        result = ift(Curve(q, rng.normal(exact, 0.02 * exact), 0.02 * exact))
        assert result.dmax == pytest.approx(shape.dmax, rel=0.08)
        assert result.error_factor == pytest.approx(1, abs=0.12)


def test_mixed_contrast_keeps_its_negative_part_unless_forbidden(shapes, rng):
    curve = shapes.measure(shapes.shells([25, 32], [-0.7, 1]).intensity, rng, noise=0.003)
    free, forced = ift(curve), ift(curve, positive=True)
    assert free.p.min() < -0.3 * free.p.max()
    assert codes(free) == {"negative_pr"}
    assert free.masses.mass_from_porod.value is None
    assert forced.p.min() >= 0
    assert "misfit" in codes(forced)


def test_difference_curve_gives_the_difference_of_distributions(shapes, globule, rng):
    other = shapes.ellipsoid(22, 46)
    one, two, change = (
        ift(shapes.measure(intensity, rng, noise=0.001))
        for intensity in (
            globule.intensity,
            other.intensity,
            lambda q: globule.intensity(q) - other.intensity(q),
        )
    )
    expected = np.interp(change.r, one.r, one.p) - np.interp(change.r, two.r, two.p)
    assert np.abs(change.p - expected).max() < 0.1 * np.abs(expected).max()
    assert change.rg is None
    assert "difference" in change.rg_cause
    assert codes(change) == {"negative_pr", "no_rg"}


@pytest.mark.parametrize("kind", ["pinhole", "slit"])
def test_resolution_is_undone(shapes, rng, kind):
    sphere, q = shapes.shells([60], [1]), np.linspace(0.006, 0.25, 150)
    spread = {"dq": np.hypot(0.005, 0.06 * q)} if kind == "pinhole" else {"slit_length": 0.1}
    operator = smearing(Curve(q, q, **spread), 120)
    smeared = operator.apply(sphere.intensity(operator.q))
    plain = shapes.measure(lambda _: smeared, rng, noise=0.001, q=q)
    result = ift(replace(plain, **spread))
    assert result.rg == pytest.approx(sphere.rg, rel=0.003)
    assert result.i0 == pytest.approx(1, rel=0.01)
    assert covers(result.dmax_interval95, 120)
    assert abs(ift(plain).i0 - 1) > 0.01


def test_result_does_not_depend_on_order_units_or_error_scale(curve, rng):
    expected = ift(curve)
    order = rng.permutation(len(curve))
    shuffled = ift(curve.select(order))
    np.testing.assert_allclose(shuffled.fit, expected.fit[order], atol=1e-7)
    scaled = ift(Curve(curve.q / 10, curve.intensity * 1e12, curve.sigma * 1e12 / 3))
    assert scaled.rg == pytest.approx(10 * expected.rg, rel=1e-4)
    assert scaled.rg_sd == pytest.approx(10 * expected.rg_sd, rel=0.02)
    assert scaled.error_factor == pytest.approx(3 * expected.error_factor, rel=0.01)
    assert codes(scaled) == {"error_scale"}


def test_intervals_of_a_deconvolved_profile_never_shrink(curve):
    cautious = replace(curve, sigma=3 * curve.sigma)
    assert ift(replace(cautious, deconvolved=True)).rg_sd > 2 * ift(cautious).rg_sd


def test_dmax_and_alpha_can_be_fixed(curve):
    free = ift(curve)
    fixed = ift(curve, dmax=free.dmax, alpha=free.alpha)
    assert fixed.dmax_interval95 == (free.dmax, free.dmax)
    assert (fixed.r[-1], fixed.p[-1]) == (pytest.approx(free.dmax), 0)
    assert fixed.alpha == pytest.approx(free.alpha)
    assert fixed.rg == pytest.approx(free.rg, abs=free.rg_sd)
    assert ift(curve, dmax=80, alpha=1e3 * free.alpha).good_parameters < fixed.good_parameters - 2
    assert "misfit" in codes(ift(curve, dmax=40))


def test_masked_points_and_outliers_are_left_out_but_fitted(curve):
    intensity = curve.intensity.copy()
    intensity[[0, 50]] += [-30, 300] * curve.sigma[[0, 50]]
    intensity[100:110] = 7
    result = ift(replace(curve, intensity=intensity, masked=intensity == 7), q_range=(0, 0.3))
    assert result.errors.outliers == (0, 50)
    assert not result.used[[0, 50, 105, -1]].any()
    assert result.fit[[50, 105]] == pytest.approx(ift(curve).fit[[50, 105]], abs=2e-3)
    assert np.isnan(result.fit[-1])
    assert result.rg == pytest.approx(ift(curve).rg, rel=0.003)


def test_particle_too_large_for_the_lowest_q_is_flagged(shapes, rng):
    q = np.linspace(0.03, 0.3, 300)
    curve = shapes.measure(shapes.shells([70], [1]).intensity, rng, noise=0.0005, q=q)
    assert "dmax_beyond_range" in codes(ift(curve))


@pytest.mark.parametrize(("radius", "shortened"), [(250, False), (900, True)])
def test_large_particles(shapes, rng, radius, shortened):
    q = np.geomspace(0.0008, 0.5, 700)
    exact = shapes.shells([radius], [1]).intensity(q) + 1e-7
    result = ift(Curve(q, exact * (1 + 0.01 * rng.standard_normal(700)), 0.01 * exact))
    assert covers(result.dmax_interval95, 2 * radius)
    assert result.rg == pytest.approx(radius * 0.6**0.5, rel=0.003)
    assert ("q_range_shortened" in codes(result)) == shortened
    assert len(result.r) > result.shannon_channels


@pytest.mark.parametrize("noise", [0.003, 0.015])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("aggregation", (0.3, 6)),
        ("aggregation", (3, 10)),
        ("repulsion", (0.03, 1.3)),
        ("repulsion", (0.02, 2)),
    ],
)
def test_interference_does_not_distort_the_size(shapes, globule, rng, kind, options, noise):
    build = shapes.aggregated if kind == "aggregation" else shapes.repelling
    curve = shapes.measure(build(globule, *options), rng, noise=noise)
    result = ift(curve)
    assert result.interference == kind
    assert kind in codes(result)
    assert covers(result.dmax_interval95, globule.dmax)
    assert result.dmax == pytest.approx(globule.dmax, rel=0.2)
    assert result.rg == pytest.approx(globule.rg, rel=0.05)
    assert ift(curve, interference=False).dmax > 1.5 * globule.dmax


def test_long_particles_are_not_taken_for_aggregates(shapes, rng):
    for shape in (
        shapes.chain(30),
        shapes.cylinder(10, 300),
        shapes.ellipsoid(15, 80),
        shapes.dumbbell(20, 80),
    ):
        for noise in (0.002, 0.02):
            result = ift(shapes.measure(shape.intensity, rng, noise=noise))
            assert result.interference is None
            assert result.rg == pytest.approx(shape.rg, rel=0.06)


def test_interference_on_a_clean_curve_changes_little(curve, globule):
    assert ift(curve, interference=True).rg == pytest.approx(globule.rg, rel=0.01)


def test_noisy_small_protein_gets_no_negative_tail(shapes, rng):
    protein = shapes.ellipsoid(15, 24)
    for _ in range(25):
        result = ift(shapes.measure(protein.intensity, rng, noise=0.15, background=0.01))
        assert result.p.min() > -0.01 * result.p.max()
        assert result.dmax < 1.5 * protein.dmax


def test_high_background_is_taken_off_for_the_first_look(curve, globule):
    result = ift(replace(curve, intensity=curve.intensity + 1))
    assert result.background_removed
    assert result.guinier.rg == pytest.approx(globule.rg, rel=0.02)
    assert result.masses.mass_from_porod.value is None
    assert not result.findings


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda c: replace(c, intensity=c.intensity - 0.03), "over_subtracted"),
        (lambda c: replace(c, intensity=-c.intensity), "no_rg"),
        (lambda c: replace(c, intensity=0 * c.q), "no_signal"),
        (lambda c: replace(c, intensity=c.sigma * np.sin(1e6 * c.q**2)), "no_signal"),
        (lambda c: Curve(c.q, np.exp(-((20 * c.q) ** 2) / 3) + 0.01), "no_errors"),
        (lambda c: c.select(slice(0, 100, 10)), "errors_not_assessed"),
    ],
)
def test_awkward_curves_give_a_finding_and_valid_output(curve, change, code):
    result = ift(change(curve))
    assert code in codes(result)
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    for estimate in summary["masses"].values():
        assert estimate["cause"] if estimate["value"] is None else estimate["value"] > 0
    assert code in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dmax": -1}, "dmax must be a positive"),
        ({"alpha": float("nan")}, "alpha must be a positive"),
        ({"dmax": 1e7}, "too large"),
        ({"q_range": (1, 3)}, "0 usable values of q between 1 and 3"),
    ],
)
def test_bad_options_are_refused(curve, options, message):
    with pytest.raises(InputError, match=message):
        ift(curve, **options)


def test_measured_proteins(shared):
    def result(name):
        return ift(read(shared / "data" / "curves" / name))

    isomerase = result("glucose_isomerase.dat")
    assert 33 <= isomerase.rg <= 34
    assert 90 <= isomerase.dmax <= 110
    assert isomerase.to_dict()["mass"] == pytest.approx(173, rel=0.15)
    small = result("SASDMF2.dat")
    assert small.rg == pytest.approx(14.56, rel=0.03)
    assert small.p.min() > -1e-3 * small.p.max()
    for albumin in map(result, ["SASDA32.dat", "bsa_hc_030.dat"]):
        assert 27 <= albumin.rg <= 31
        assert 80 <= albumin.dmax <= 110


def test_weak_measured_frames_get_no_negative_tail(shared):
    series = read_series(shared / "data" / "aldolase_ovalbumin_sec" / "frames")
    net = series.intensity - series.intensity[:, :40].mean(1, keepdims=True)
    for frame in range(120, 180, 4):
        rows = np.isfinite(net[:, frame])
        result = ift(Curve(series.q[rows], net[rows, frame], series.sigma[rows, frame]))
        assert result.p.min() > -0.03 * result.p.max()
        assert 22 < result.rg < 38  # from the tail of aldolase (36 A) through ovalbumin (24 A)


def test_measured_slit_smeared_latex(shared):
    result = ift(read(shared / "data" / "latex_sans_usans" / "latex_smeared.xml", curve=1))
    assert result.rg == pytest.approx(2309 * 0.6**0.5, rel=0.03)
