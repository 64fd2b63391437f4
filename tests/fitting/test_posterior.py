"""Sampling and model evidence, against brute-force integration and ArviZ."""

import numpy as np
import pytest

import sasweave as sw
from sasweave.numerics.chains import convergence


@pytest.fixture(scope="module")
def weak(sim):
    """A curve that leaves radius and scale far from Gaussian, with chi2 on a grid of both."""
    q = np.linspace(0.005, 0.04, 30)
    curve = sw.Curve(q, sim.shells(q, [18], [1]), np.full(30, 0.1))
    radius, scale = np.linspace(0.05, 70, 700), np.linspace(0.7, 1.4, 281)
    curves = np.array([sim.shells(q, [r], [1]) for r in radius])[:, None] * scale[:, None]
    chi2 = (((curves - curve.intensity) / 0.1) ** 2).sum(2)
    dataset = sw.Dataset(
        curve, sim.ball(sw.Normal(30, 12)), scale=sw.Normal(0.9, 0.1), background=0
    )
    penalty = ((radius[:, None] - 30) / 12) ** 2 + ((scale - 0.9) / 0.1) ** 2
    return {"a": dataset}, radius, chi2, penalty


@pytest.mark.parametrize("alpha", [1, None])
def test_draws_follow_the_posterior(weak, alpha):
    datasets, radius, chi2, penalty = weak
    result = sw.sample(datasets, alpha=alpha, errors="as_given", effective_samples=6000)
    alphas = np.ones(1) if alpha else np.logspace(result.evidence.log10_alpha.min(), 0, 200)
    joint = np.array([a * np.exp(-(chi2 + a * penalty) / 2) for a in alphas])
    cumulative = joint.sum((0, 2)).cumsum() / joint.sum()
    estimate = result.parameters["radii[0]"]
    assert estimate.method == "samples"
    assert np.interp(estimate.interval95, radius, cumulative) == pytest.approx(
        [0.025, 0.975], abs=0.008
    )
    assert np.interp(estimate.interval68, radius, cumulative) == pytest.approx(
        [0.159, 0.841], abs=0.02
    )
    assert min(result.posterior.effective_samples.values()) >= 6000
    assert max(result.posterior.r_hat.values()) < 1.01
    if alpha is None:
        expected = joint.sum((1, 2)) @ np.log10(alphas) / joint.sum()
        assert result.posterior.draws["log10_alpha"].mean() == pytest.approx(expected, abs=0.03)


def test_both_of_two_modes_are_sampled_in_proportion(sim):
    offset = sw.Normal(1, 3, name="offset")
    dataset = sw.Dataset(sim.measure([30], [1]), sim.ball(21 + offset**2))
    draws = sw.sample({"a": dataset}, alpha=1).posterior.draws["offset"]
    odds = np.exp(((-3 - 1) ** 2 - (3 - 1) ** 2) / (2 * 3**2))
    assert (draws > 0).mean() == pytest.approx(odds / (1 + odds), abs=0.03)


def test_a_short_run_says_so_and_is_repeatable(weak, sim):
    short = sw.Sampling(effective_samples=100_000, max_evaluations=10_000)
    first, second = (sw.fit(weak[0], errors="as_given", posterior=short) for _ in range(2))
    assert "not_converged" in sim.codes(first)
    np.testing.assert_array_equal(
        first.posterior.draws["a.scale"], second.posterior.draws["a.scale"]
    )


@pytest.mark.parametrize(("memory", "offset"), [(0, 0), (0.9, 0), (0.5, 0.3)])
def test_diagnostics_agree_with_arviz(memory, offset):
    arviz = pytest.importorskip("arviz")
    draws = np.random.default_rng(0).standard_normal((8, 1000))
    for t in range(1, 1000):
        draws[:, t] += memory * draws[:, t - 1]
    draws = np.exp(draws + offset * np.arange(8)[:, None] / 8)
    r_hat, effective = convergence(draws)
    assert r_hat == pytest.approx(float(arviz.rhat(draws)), abs=1e-6)
    assert effective == pytest.approx(float(arviz.ess(draws)), rel=0.03)


def test_evidence_agrees_with_integration(sim):
    curve = sim.measure([30], [1], noise=0.2)
    dataset = sw.Dataset(
        curve, sim.ball(sw.Uniform(10, 60)), scale=sw.Normal(1, 0.2), background=1e-3
    )
    radius, scale = np.linspace(29, 31, 201), np.linspace(0.7, 1.3, 201)
    curves = (
        np.array([sim.shells(curve.q, [r], [1]) for r in radius])[:, None] * scale[:, None] + 1e-3
    )
    log_likelihood = -0.5 * (
        ((curves - curve.intensity) / curve.sigma) ** 2 + np.log(2 * np.pi * curve.sigma**2)
    ).sum(2)
    prior = np.exp(-0.5 * ((scale - 1) / 0.2) ** 2) / (0.2 * np.sqrt(2 * np.pi)) / 50
    top = log_likelihood.max()
    expected = top + np.log((np.exp(log_likelihood - top) * prior).sum() * 0.01 * 0.003)
    assert sw.fit({"a": dataset}, errors="as_given").log_evidence == pytest.approx(
        expected, abs=0.05
    )


@pytest.mark.parametrize(("contrasts", "winner"), [([1, 1], "plain"), ([1, 1.3], "shell")])
def test_comparison_prefers_the_simplest_model_that_fits(sim, contrasts, winner):
    curve = sim.measure([25, 40], contrasts)
    shell = sw.models.Multishell(
        [sw.Normal(25, 4), sw.Normal(40, 5)], contrasts=[1, sw.Normal(1.2, 0.5)]
    )
    models = {"plain": sim.ball(sw.Normal(40, 5)), "shell": shell}
    comparison = sw.compare(
        {name: sw.fit({"a": sw.Dataset(curve, m)}) for name, m in models.items()}
    )
    assert next(iter(comparison.models)) == winner
    assert comparison.models[winner].probability > 0.9


def test_comparison_refuses_what_cannot_be_compared(sim):
    def fit(seed, radius):
        return sw.fit({"a": sw.Dataset(sim.measure([30], [1], seed=seed), sim.ball(radius))})

    with pytest.raises(sw.InputError, match="different points"):
        sw.compare({"x": fit(0, sw.Normal(30, 5)), "y": fit(1, sw.Normal(30, 5))})
    with pytest.raises(sw.InputError, match="'y' has no evidence"):
        sw.compare({"x": fit(0, sw.Normal(30, 5)), "y": fit(0, sw.Uniform(0, start=30))})


def test_a_derived_quantity_without_a_value_does_not_spoil_the_tables():
    radius, q = sw.Normal(30, 1), np.linspace(0.01, 0.2, 30)
    exact = sw.models.Sphere(30)(q) + 0.01
    dataset = sw.Dataset(sw.Curve(q, exact, 0.05 * exact), sw.models.Sphere(radius))
    result = sw.sample(
        {"a": dataset}, effective_samples=10, errors="as_given", derived={"root": np.sqrt(-radius)}
    )
    assert result.to_dict()["derived"]["root"]["interval95"] == [None, None]
    assert "root" in str(result.tables()[-1])
