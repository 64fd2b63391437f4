"""The default path: the right minimum, the right error bars, and the findings."""

from dataclasses import replace

import numpy as np
import pytest

import sasweave as sw


def with_sigma_times(datasets, name, factor, **changes):
    curve = datasets[name].curve
    curve = replace(curve, sigma=curve.sigma * factor, **changes)
    return {**datasets, name: replace(datasets[name], curve=curve)}


@pytest.mark.parametrize("factor", [0.1, 0.4, 3, 10])
@pytest.mark.parametrize("name", ["saxs", "sans"])
def test_wrong_error_bars_are_put_right(sim, name, factor):
    right = sw.fit(sim.two_contrasts())
    result = sw.fit(with_sigma_times(sim.two_contrasts(), name, factor))
    assert [d.error_factor for d in right.datasets.values()] == [1, 1]
    assert result.datasets[name].error_factor * factor == pytest.approx(1, abs=0.25)
    for key, estimate in result.parameters.items():
        assert estimate.sd == pytest.approx(right.parameters[key].sd, rel=0.25)
    assert not sim.codes(result) & {"misfit", "conflict"}


def test_as_given_changes_nothing(sim):
    result = sw.fit(with_sigma_times(sim.two_contrasts(), "saxs", 0.2), errors="as_given")
    assert (result.datasets["saxs"].error_factor, result.widening) == (1, 1)
    assert result.datasets["saxs"].reduced_chi2 == pytest.approx(25, rel=0.25)


def test_errors_of_a_deconvolved_profile_only_grow(sim):
    def factor(times):
        datasets = with_sigma_times(sim.two_contrasts(), "saxs", times, deconvolved=True)
        return sw.fit(datasets).datasets["saxs"].error_factor

    assert factor(4) == 1
    assert factor(0.25) == pytest.approx(4, rel=0.15)


def test_error_factor_fixed_or_fitted(sim):
    datasets = sim.two_contrasts(saxs={"error_factor": "fit"}, sans={"error_factor": 2})
    fits = sw.fit(with_sigma_times(datasets, "saxs", 0.2), alpha=1, errors="as_given").datasets
    assert fits["saxs"].reduced_chi2 == pytest.approx(1, abs=1e-3)
    assert fits["saxs"].error_factor == pytest.approx(5, rel=0.15)
    np.testing.assert_allclose(fits["sans"].curve.sigma, 2 * datasets["sans"].curve.sigma)


def test_a_misfit_is_reported_and_widens_the_errors_but_is_not_absorbed(sim):
    datasets = {"a": sw.Dataset(sim.measure([25, 40], [1, 2]), sim.ball(sw.Uniform(10, 80)))}
    auto, given = sw.fit(datasets), sw.fit(datasets, errors="as_given")
    assert "misfit" in sim.codes(auto)
    assert auto.datasets["a"].error_factor == 1
    assert auto.reduced_chi2 == pytest.approx(given.reduced_chi2)
    wide, narrow = auto.parameters["radii[0]"], given.parameters["radii[0]"]
    assert wide.sd == pytest.approx(narrow.sd * np.sqrt(auto.reduced_chi2))
    assert np.ptp(wide.interval95) == pytest.approx(2 * 1.96 * wide.sd, rel=0.2)


def test_misfit_names_the_q_range(sim):
    curve = sim.measure([30], [1], points=400)
    bump = 2 * curve.sigma * ((curve.q > 0.2) & (curve.q < 0.22))
    curve = replace(curve, intensity=curve.intensity + bump)
    result = sw.fit({"a": sw.Dataset(curve, sim.ball(sw.Normal(30, 5)))}, errors="as_given")
    words = next(f.message for f in result.findings if f.code == "misfit").split()
    low, high = float(words[words.index("=") + 1]), float(words[words.index("=") + 3])
    assert "above" in words
    assert 0.185 < low < 0.21 < high < 0.235


def test_conflict_names_the_curves_and_the_parameter(sim):
    result = sw.fit(sim.two_contrasts(second_radii=(27, 40)))
    message = next(f.message for f in result.findings if f.code == "conflict")
    assert "'saxs' disagrees with 'sans'" in message
    assert "a smaller radii[0]" in message


def test_conflict_finds_the_odd_one_of_many(sim):
    model = sim.ball(sw.Normal(30, 5))
    curves = {f"c{k}": sim.measure([30.3 if k == 3 else 30], [1], seed=k) for k in range(6)}
    result = sw.fit({name: sw.Dataset(curve, model) for name, curve in curves.items()})
    (message,) = (f.message for f in result.findings if f.code == "conflict")
    assert message.startswith("'c3' disagrees")
    assert "a larger radii[0]" in message


def test_right_models_raise_few_alarms(sim):
    alarms = [
        sim.codes(sw.fit(sim.two_contrasts(seed))) & {"misfit", "conflict"} for seed in range(60)
    ]
    assert sum(map(bool, alarms)) <= 2


def test_a_wrong_prior_is_loosened_and_is_no_conflict_between_curves(sim):
    result = sw.fit(sim.two_contrasts(radii=[sw.Normal(15, 0.5), sw.Normal(42, 5)]))
    inner = result.parameters["radii[0]"]
    assert abs(inner.value - 25) < 3 * inner.sd
    assert result.log10_alpha < -1.5
    assert sim.codes(result) == {"prior_conflict"}


@pytest.mark.parametrize("start", [6, 75, 140, 290])
def test_many_starts_find_what_one_misses(sim, start):
    curve = sim.measure([110], [1], points=400, background=1e-6, noise=0.01)
    result = sw.fit({"a": sw.Dataset(curve, sim.ball(sw.Uniform(5, 300, start)))})
    assert result.parameters["radii[0]"].value == pytest.approx(110, abs=0.1)
    assert not result.findings


def test_quadrature_follows_a_size_far_beyond_the_start():
    q = np.geomspace(0.002, 0.3, 150)
    clean = sw.models.Cylinder(20, 1500)(q)
    model = sw.models.Cylinder(sw.Uniform(5, 50, 15), sw.Uniform(0, start=60))
    result = sw.fit({"a": sw.Dataset(sw.Curve(q, clean, 0.01 * clean), model)}, errors="as_given")
    assert result.parameters["length"].value == pytest.approx(1500, rel=1e-3)
    assert result.chi2 < 0.01


def test_of_equivalent_solutions_the_ordered_one_is_chosen(sim):
    radii = [sw.Uniform(10, 60, 41), sw.Uniform(10, 60, 24)]
    model = sw.models.Multishell(radii, contrasts=[1, sw.Uniform(-5, 5, -1)])
    datasets = {"a": sw.Dataset(sim.measure([25, 40], [1, 2]), model)}
    single, result = sw.fit(datasets, starts=1), sw.fit(datasets)
    assert "unphysical" in sim.codes(single)
    assert result.chi2 == pytest.approx(single.chi2, abs=1e-3)
    assert [e.value for e in result.parameters.values()][:3] == pytest.approx([25, 40, 2], rel=0.05)
    assert not result.findings


def test_rival_minima_are_reported_and_inside_the_interval(sim):
    offset = sw.Uniform(-8, 8, 1, name="offset")
    result = sw.fit({"a": sw.Dataset(sim.measure([30], [1]), sim.ball(21 + offset**2))})
    assert "multimodal" in sim.codes(result)
    assert result.rivals[0].values["offset"] == pytest.approx(
        -result.parameters["offset"].value, abs=1e-3
    )
    assert result.parameters["offset"].interval95 == pytest.approx((-3, 3), abs=0.05)


def test_at_bound(sim):
    result = sw.fit({"a": sw.Dataset(sim.measure([30], [1]), sim.ball(sw.Uniform(20, 29.9)))})
    radius = result.parameters["radii[0]"]
    assert "at_bound" in sim.codes(result)
    assert radius.value == pytest.approx(29.9, abs=1e-6)
    assert 29.8 < radius.interval95[0] < radius.interval95[1] == 29.9


@pytest.mark.parametrize(
    "prior", [lambda: sw.Uniform(0, start=1), lambda: sw.Uniform(0.1, 5), lambda: sw.Normal(1, 0.3)]
)
def test_degenerate(sim, prior):
    first, second = (replace(prior(), name=name) for name in ("one", "other"))
    dataset = sw.Dataset(sim.measure([30], [1]), sim.ball(sw.Normal(30, 5)), scale=first * second)
    result = sw.fit({"a": dataset})
    message = next(f.message for f in result.findings if f.code == "degenerate")
    assert "one, other" in message
    assert "radii" not in message
    assert np.ptp(result.parameters["one"].interval95) > 0.5
    assert result.parameters["radii[0]"].sd < 0.05


def test_prior_dominated(sim):
    model = sw.models.Multishell([sw.Normal(2, 0.3), sw.Normal(30, 5)], contrasts=[1.1, 1])
    result = sw.fit({"a": sw.Dataset(sim.measure([30], [1]), model)})
    message = next(f.message for f in result.findings if f.code == "prior_dominated")
    assert "radii[0]" in message
    assert "radii[1]" not in message
    assert result.parameters["radii[0]"].information_gain < 0.1


def test_the_same_seed_gives_the_same_result(sim):
    assert (
        sw.fit(sim.two_contrasts(), seed=5).to_dict()
        == sw.fit(sim.two_contrasts(), seed=5).to_dict()
    )
