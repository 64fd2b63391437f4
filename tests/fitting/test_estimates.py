"""Values, errors, weights and alpha, against SciPy and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares

import sasweave as sw
from sasweave.fitting.options import FitOptions
from sasweave.fitting.problem import pose
from sasweave.fitting.solver import solve

PLAIN = {"errors": "as_given", "starts": 1}
ORDER = [
    "radii[0]", "radii[1]", "saxs.contrasts[1]", "saxs.scale", "saxs.background",
    "sans.contrasts[1]", "sans.scale", "sans.background",
]  # fmt: skip
GAUSSIAN, MEAN, SD = [0, 1, 2, 5], np.array([24, 42, 2, 0.2]), np.array([4, 5, 0.3, 0.05])


def values(result, key="value"):
    return np.array([getattr(estimate, key) for estimate in result.parameters.values()])


def scipy_fit(sim, datasets, alpha, mean=MEAN, sd=SD):
    def residuals(x):
        curves = (dataset.curve for dataset in datasets.values())
        parts = [
            (a * sim.shells(c.q, x[:2], [1, rho]) + b - c.intensity) / c.sigma
            for c, (rho, a, b) in zip(curves, (x[2:5], x[5:]), strict=True)
        ]
        return np.concatenate([*parts, np.sqrt(alpha) * (x[GAUSSIAN] - mean) / sd])

    start = [25, 40, 2, 1, 1e-3, 0.2, 1, 1e-3]
    return least_squares(residuals, start, jac="3-point", x_scale="jac", ftol=1e-14, xtol=1e-14)


@pytest.mark.parametrize("alpha", [1e-6, 1, 300])
def test_fixed_alpha_agrees_with_scipy(sim, alpha):
    datasets = sim.two_contrasts()
    result, reference = sw.fit(datasets, alpha=alpha, **PLAIN), scipy_fit(sim, datasets, alpha)
    covariance = np.linalg.inv(reference.jac.T @ reference.jac)
    assert list(result.parameters) == ORDER
    assert abs((values(result) - reference.x) / values(result, "sd")).max() < 2e-3
    np.testing.assert_allclose(result.covariance, covariance, rtol=2e-3)
    data = reference.jac[:-4]
    assert result.good_parameters == pytest.approx(np.trace(data.T @ data @ covariance), abs=1e-3)
    assert result.chi2 == pytest.approx(
        sum((d.residuals**2).sum() for d in result.datasets.values())
    )


@pytest.mark.parametrize("radii", [[(24, 4), (42, 5)], [(20, 0.5), (46, 0.5)]])
def test_default_alpha_is_the_capped_average(sim, radii):
    datasets = sim.two_contrasts(radii=[sw.Normal(*prior) for prior in radii])
    mean, sd = (
        np.array([*column, *rest[2:]])
        for column, rest in zip(np.transpose(radii), (MEAN, SD), strict=True)
    )
    log_alpha = np.linspace(-4.975, -0.025, 100)
    fits = [scipy_fit(sim, datasets, 10**a, mean, sd) for a in log_alpha]
    score = [
        2 * f.cost + np.linalg.slogdet(f.jac.T @ f.jac)[1] - 4 * np.log(10**a)
        for f, a in zip(fits, log_alpha, strict=True)
    ]
    weights = np.exp(-(np.array(score) - min(score)) / 2)
    weights /= weights.sum()
    x = np.array([f.x for f in fits])
    variance = np.array([np.diag(np.linalg.inv(f.jac.T @ f.jac)) for f in fits])
    total = np.sqrt(weights @ (variance + (x - weights @ x) ** 2))

    result = sw.fit(datasets, errors="as_given")
    assert result.log10_alpha == pytest.approx(weights @ log_alpha, abs=0.01)
    assert abs((values(result) - weights @ x) / total).max() < 0.02
    np.testing.assert_allclose(values(result, "sd"), total, rtol=0.01)
    assert result.evidence.log10_alpha.max() == 0


def test_weight_zero_equals_leaving_the_curve_out(sim):
    datasets = sim.two_contrasts(sans={"weight": 0})
    both, alone = sw.fit(datasets), sw.fit({"saxs": datasets["saxs"]})
    assert list(both.datasets) == ["saxs"]
    np.testing.assert_array_equal(values(both), values(alone))
    np.testing.assert_array_equal(both.covariance, alone.covariance)
    assert (both.reduced_chi2, both.log10_alpha) == (alone.reduced_chi2, alone.log10_alpha)


def test_weight_four_gives_the_estimates_of_halved_errors(sim):
    weighted, halved = sim.two_contrasts(sans={"weight": 4}), sim.two_contrasts()
    curve = halved["sans"].curve
    halved["sans"] = replace(halved["sans"], curve=replace(curve, sigma=curve.sigma / 2))
    first, second = (sw.fit(datasets, alpha=1, **PLAIN) for datasets in (weighted, halved))
    np.testing.assert_allclose(values(first), values(second), rtol=1e-8)
    assert first.datasets["sans"].chi2 == pytest.approx(second.datasets["sans"].chi2 / 4)


def test_named_weights_keep_the_total(sim):
    reduced = sw.fit(sim.two_contrasts(), weights="reduced").datasets
    assert [d.weight * d.points for d in reduced.values()] == pytest.approx([130, 130])
    informed = sw.fit(sim.two_contrasts(), weights="information").datasets
    shares = [d.weight * d.points for d in informed.values()]
    assert sum(shares) == pytest.approx(260)
    assert 1 < shares[0] / shares[1] < 200 / 60


def test_errors_describe_the_scatter_under_unequal_weights(sim):
    flat = [sw.Uniform(10, 35, 25), sw.Uniform(30, 60, 40)]
    problem = pose(sim.two_contrasts(radii=flat, sans={"weight": 25}))
    truth, sigma = np.array([25, 40, 2, 1, 1e-3, 0.2, 1, 1e-3]), problem.measured()[1]
    y = problem.system.curves(truth) + sigma * np.random.default_rng(1).standard_normal((600, 260))
    solution = solve(problem, y, sigma, FitOptions(alpha=1e-9, **PLAIN))
    stated = np.sqrt(solution.covariance.mean(0).diagonal())
    np.testing.assert_allclose(solution.x.std(0), stated, rtol=0.1)
    low, high = solution.intervals[..., 1, 0], solution.intervals[..., 1, 1]
    assert ((low < truth) & (truth < high)).mean() == pytest.approx(0.95, abs=0.02)


def test_a_batch_gives_what_single_fits_give(sim):
    problem = pose(sim.two_contrasts())
    y, sigma = problem.measured()
    y = y + sigma * np.random.default_rng(2).standard_normal((5, 260))
    batch = solve(problem, y, sigma, FitOptions())
    for row, x, ends in zip(y, batch.x, batch.intervals, strict=True):
        single = solve(problem, row[None], sigma, FitOptions())
        sd = np.sqrt(single.covariance[0].diagonal())
        assert abs((single.x[0] - x) / sd).max() < 0.01
        assert abs((single.intervals[0] - ends) / sd[:, None, None]).max() < 0.05


def test_log_normal_prior_is_gaussian_in_the_logarithm(sim):
    curve = sim.measure([30], [1], noise=3.0, points=30)
    dataset = sw.Dataset(curve, sim.ball(sw.LogNormal(25, 0.2)), scale=1, background=1e-3)
    radius = sw.fit({"a": dataset}, alpha=1, **PLAIN).parameters["radii[0]"]
    grid = np.linspace(15, 50, 14001)
    curves = np.array([sim.shells(curve.q, [r], [1]) + 1e-3 for r in grid])
    objective = (((curves - curve.intensity) / curve.sigma) ** 2).sum(1) + (
        np.log(grid / 25) / 0.2
    ) ** 2
    inside = grid[objective < objective.min() + 1.96**2]
    assert radius.value == pytest.approx(grid[objective.argmin()], abs=0.01)
    assert radius.interval95 == pytest.approx((inside[0], inside[-1]), abs=0.2 * radius.sd)


def test_lopsided_interval_follows_the_profile(sim):
    # At low q alone, the data give only an upper limit on the radius.
    q = np.linspace(0.005, 0.03, 40)
    curve = sw.Curve(q, sim.shells(q, [12], [1]), np.full(40, 0.03))
    result = sw.fit(
        {"a": sw.Dataset(curve, sim.ball(sw.Uniform(0, 100, 20)), background=0)}, **PLAIN
    )
    grid = np.linspace(0.1, 40, 4000)
    shapes = np.array([sim.shells(q, [r], [1]) for r in grid])
    scales = shapes @ curve.intensity / (shapes**2).sum(1)
    profile = (((scales[:, None] * shapes - curve.intensity) / 0.03) ** 2).sum(1)
    radius = result.parameters["radii[0]"]
    assert radius.method == "profile"
    assert radius.interval95 == pytest.approx((0, grid[profile < 1.96**2][-1]), abs=0.15)
    assert radius.interval68 == pytest.approx(grid[profile < 1][[0, -1]], abs=0.2)


def test_derived_quantities_use_the_full_covariance(sim):
    radii = [sw.Normal(24, 4), sw.Normal(42, 5)]
    derived = {"thickness": radii[1] - radii[0], "volume": radii[1] ** 3}
    result = sw.fit(sim.two_contrasts(radii=radii), derived=derived)
    thickness, outer = result.derived["thickness"], result.parameters["radii[1]"]
    assert thickness.value == pytest.approx(np.diff(values(result)[:2])[0])
    assert thickness.sd**2 == pytest.approx([-1, 1] @ result.covariance[:2, :2] @ [-1, 1])
    assert np.cbrt(result.derived["volume"].interval95) == pytest.approx(
        outer.interval95, abs=0.06 * outer.sd
    )


def test_contributions_and_the_priors_share_add_up(sim):
    result = sw.fit(sim.two_contrasts(), alpha=1, **PLAIN)
    covariance = result.covariance
    of_priors = (covariance[:, GAUSSIAN] ** 2 / SD**2).sum(1) / covariance.diagonal()
    of_data = [sum(e.contributions.values()) for e in result.parameters.values()]
    np.testing.assert_allclose(of_data + of_priors, 1, atol=1e-6)
    outer = result.parameters["radii[1]"]
    assert outer.information_gain == pytest.approx(np.log2(5 / outer.sd), abs=0.05)
    saxs = scipy_fit(sim, sim.two_contrasts(), 1).jac[:200] @ covariance[1]
    assert outer.contributions["saxs"] == pytest.approx(saxs @ saxs / outer.sd**2, abs=0.01)


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_the_unit_of_intensity_does_not_matter(sim, unit):
    plain = sim.two_contrasts()
    scaled = {
        name: replace(d, curve=sw.Curve(d.curve.q, d.curve.intensity * unit, d.curve.sigma * unit))
        for name, d in plain.items()
    }
    first, second = sw.fit(plain), sw.fit(scaled)
    units = np.where([name.endswith(("scale", "background")) for name in ORDER], unit, 1)
    assert abs((values(second) / units - values(first)) / values(first, "sd")).max() < 0.01
    np.testing.assert_allclose(values(second, "sd") / units, values(first, "sd"), rtol=1e-3)


def test_many_datasets_share_one_radius(sim):
    model = sim.ball(sw.Normal(28, 5))
    datasets = {
        f"t{k}": sw.Dataset(sim.measure([30], [1], seed=k, scale=1 + k), model) for k in range(40)
    }
    result = sw.fit(datasets, errors="as_given")
    radius = result.parameters["radii[0]"]
    assert len(result.parameters) == 81
    assert abs(radius.value - 30) < 3 * radius.sd < 0.02
    assert result.reduced_chi2 == pytest.approx(1, abs=0.06)


def test_data_that_say_nothing_leave_the_prior_as_stated(sim):
    curve = sim.measure([30], [1], noise=1e4)
    radius = sw.fit({"a": sw.Dataset(curve, sim.ball(sw.Normal(30, 2)))}).parameters["radii[0]"]
    assert (radius.value, radius.sd) == pytest.approx((30, 2), rel=0.1)
