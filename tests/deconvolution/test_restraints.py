"""Each basis and restraint, against the truth that a series was made from."""

from dataclasses import replace

import numpy as np
import pytest

import sasweave as sw
from sasweave import Component, Known, MassBalance, RealSpace, Simple, Smooth, Squared, deconvolve
from sasweave.studies import (
    Particle,
    Peak,
    simulate_elution,
    simulate_kinetics,
    simulate_mixture,
    simulate_titration,
)

SMALL, LARGE = Particle(20), Particle(28, 2)
TIME = np.geomspace(20, 1e5, 24)
LIGAND = np.geomspace(1, 1e4, 16)


def codes(result):
    return {finding.code for finding in result.findings}


def width(part):
    return part.rg_interval95[1] - part.rg_interval95[0]


def transient(peak=0.5, rise=200, seed=0):
    """A dimer that comes and goes, and is never pure."""
    share = np.exp(-TIME / 5e3) - np.exp(-TIME / rise)
    share *= peak / share.max()
    amounts = {"monomer": (SMALL, 1 - share), "dimer": (LARGE, 2 * share)}
    truth = simulate_mixture(TIME, amounts, seed=seed)
    return replace(truth.series, log_x=True), truth


def monomer_and_dimer(dimer=None):
    return {
        "monomer": Component(Smooth(zero_at=(), nodes=31), RealSpace(SMALL.dmax)),
        "dimer": Component(Smooth(zero_at="end", nodes=31), dimer or RealSpace(LARGE.dmax)),
    }


def titration(**options):
    return simulate_titration(SMALL, LARGE, LIGAND, midpoint=100, hill=1.5, **options)


@pytest.mark.parametrize("seed", range(6))
def test_a_species_that_is_never_pure_is_ambiguous_and_its_interval_covers(seed):
    series, _ = transient(0.25 + 0.1 * seed, 100 + 60 * seed, seed)
    result = deconvolve(series, monomer_and_dimer())
    dimer = result.components["dimer"]
    assert codes(result) == {"ambiguous"}
    assert dimer.rg_interval95[0] < LARGE.rg < dimer.rg_interval95[1]
    assert dimer.concentration.min() > -0.02 * dimer.concentration.max()


@pytest.mark.parametrize("real_space", [True, False])
def test_a_mass_balance_decides_it(real_space):
    series, truth = transient()
    components = monomer_and_dimer(None if real_space else Simple())
    result = deconvolve(series, components, mass_balance=MassBalance({"monomer": 1, "dimer": 2}))
    dimer = result.components["dimer"]
    assert "ambiguous" not in codes(result)
    assert dimer.rg == pytest.approx(LARGE.rg, rel=0.015)
    assert width(dimer) < 0.2 * width(deconvolve(series, components).components["dimer"])
    assert dimer.fraction == pytest.approx(truth.concentrations["dimer"] / 2, abs=0.03)


def test_a_known_curve_decides_it_and_sets_the_unit():
    series, truth = transient()
    q = np.linspace(0.005, 0.4, 150)
    known = Known(sw.Curve(q, 4 * LARGE.profile(q)))
    result = deconvolve(series, monomer_and_dimer(known))
    expected = truth.concentrations["dimer"] / 4
    assert result.components["dimer"].concentration == pytest.approx(expected, abs=0.01)


def test_a_known_concentration_sets_the_scale_of_its_profile():
    truth = titration()
    traces = {name: Component(Known(5 * c)) for name, c in truth.concentrations.items()}
    for name, part in deconvolve(truth.series, traces).components.items():
        residuals = (part.profile.intensity - truth.profiles[name] / 5) / part.profile.sigma
        assert residuals.std() == pytest.approx(1, abs=0.12)


def test_a_second_series_decides_it():
    series, _ = transient()
    pure = simulate_mixture(np.arange(1.0, 6), {"dimer": (LARGE, np.linspace(1, 2, 5))}, seed=5)
    components = {
        "monomer": Component({"mixing": Smooth(zero_at=(), nodes=31)}),
        "dimer": Component(
            {"mixing": Smooth(zero_at="end", nodes=31), "pure": Smooth(zero_at=(), nodes=3)}
        ),
    }
    result = deconvolve({"mixing": series, "pure": pure.series}, components)
    assert result.runs == {"mixing": (0, 24), "pure": (24, 29)}
    assert [p.rg for p in result.components.values()] == pytest.approx([20, 28], rel=0.01)
    assert not result.components["monomer"].concentration[24:].any()


def test_fixed_values_and_zero_slopes_hold():
    truth = titration()
    components = {
        "free": Component(Smooth(value_at={"start": 3}, nodes=16)),
        "bound": Component(Smooth(flat_at="end", nodes=16)),
    }
    free, bound = deconvolve(truth.series, components).components.values()
    assert (free.concentration[0], free.concentration[-1]) == pytest.approx((3, 0))
    assert free.i0 == pytest.approx(1 / 3, rel=0.01)
    assert bound.concentration[0] == 0
    assert bound.concentration[-1] == pytest.approx(bound.concentration[-2])


@pytest.mark.parametrize("kind", [Simple, Smooth])
def test_non_negative_and_sparse_concentrations(kind):
    truth = simulate_elution({"one": Peak(SMALL, 150, 10, 0.05)})
    far = np.abs(truth.series.x - 150) > 60

    def concentration(**options):
        result = deconvolve(truth.series, {"one": Component(kind(**options))})
        return result.components["one"].concentration

    assert concentration().min() < 0
    assert concentration(non_negative=True).min() == 0
    sparse = concentration(sparsity=3)
    assert np.mean(sparse[far] == 0) > 0.95
    assert np.corrcoef(sparse, truth.concentrations["one"])[0, 1] > 0.995


def test_non_negative_distances():
    truth = titration(noise=0.02)

    def lowest(**options):
        components = {
            name: Component(Smooth(zero_at=end), RealSpace(150, **options))
            for name, end in (("free", "end"), ("bound", "start"))
        }
        parts = deconvolve(truth.series, components).components.values()
        assert [part.rg for part in parts] == pytest.approx([20, 28], rel=0.15)
        return min(part.pr.min() for part in parts)

    assert lowest() < 0
    assert lowest(non_negative=True) == 0


def test_a_squared_term_takes_up_repulsion_and_a_species_in_its_place_is_flagged():
    series = simulate_elution({"one": Peak(LARGE, 150, 20, repulsion=0.15)}).series
    species = Component(Smooth(60, 240))
    alone = deconvolve(series, {"one": species})
    assert "misfit" in codes(alone)
    assert alone.components["one"].rg < 0.97 * LARGE.rg
    result = deconvolve(series, {"one": species, "pairs": Component(Squared("one"))})
    assert not result.findings
    assert result.components["pairs"].role == "interaction"
    assert result.components["one"].rg == pytest.approx(LARGE.rg, rel=0.01)
    two = deconvolve(series, {"one": species, "two": Component(Smooth(100, 200))})
    assert "spurious_component" in codes(two)


def test_dmax_by_the_evidence():
    ends = {"free": "end", "bound": "start"}
    components = {name: Component(Smooth(zero_at=end), RealSpace()) for name, end in ends.items()}
    truth = titration()
    for name, part in deconvolve(truth.series, components).components.items():
        assert part.dmax == pytest.approx(truth.particles[name].dmax, rel=0.15)
        assert part.rg == pytest.approx(truth.particles[name].rg, rel=0.01)
    short = deconvolve(sw.preparation.crop(truth.series, q_range=(0.04, 1)), components)
    assert "dmax_beyond_range" in codes(short)


def test_binding_and_rate_laws():
    components = {
        "free": Component(Smooth(zero_at="end")),
        "bound": Component(Smooth(zero_at="start"), law="hill"),
    }
    law = deconvolve(titration().series, components).components["bound"].law.parameters
    for key, true in (("midpoint", 100), ("hill", 1.5)):
        assert law[key].value == pytest.approx(true, abs=4 * law[key].sd)
        assert law[key].sd < 0.03 * true
    decay = simulate_kinetics({"free": SMALL, "bound": LARGE}, [0.002], np.geomspace(1, 5e3, 20))
    components["bound"] = replace(components["bound"], law="exponential")
    law = deconvolve(decay.series, components).components["bound"].law.parameters
    assert law["lifetime"].value == pytest.approx(500, rel=0.03)


def test_difference_data_give_the_change_of_the_distances():
    truth = titration(noise=0.001)
    change = truth.concentrations["bound"] - truth.concentrations["bound"][8]
    series = sw.preparation.difference(truth.series, 8)
    result = deconvolve(series, {"d": Component(Smooth(zero_at=()), RealSpace(LARGE.dmax))})
    concentration = result.components["d"].concentration
    assert concentration.min() < 0 < concentration.max()
    r, total = result.pair_distribution()
    second_moment = 2 * np.pi * np.trapezoid(r**2 * total.T, r)  # the change of I(0) Rg^2
    assert second_moment == pytest.approx(change * (LARGE.rg**2 - SMALL.rg**2), abs=15)
    from_start = result.pair_distribution(reference=LIGAND[0])[1]
    assert from_start == pytest.approx(total - total[:, :1])


def test_profile_errors_match_the_scatter_where_peaks_overlap():
    peaks = {"a": Peak(LARGE, 60, 12), "b": Peak(SMALL, 76, 12)}
    components = {
        "a": Component(Smooth(15, 105, nodes=30)),
        "b": Component(Smooth(31, 121, nodes=30)),
    }
    q = np.linspace(0.01, 0.3, 100)
    runs = [simulate_elution(peaks, frames=140, q=q, seed=seed).series for seed in range(25)]
    parts = [deconvolve(series, components).components["a"] for series in runs]
    scatter = np.std([part.profile.intensity for part in parts], axis=0, ddof=1)

    def ratio(sigma):
        return np.sqrt(np.mean((scatter / sigma) ** 2))

    assert ratio(parts[0].profile.sigma) == pytest.approx(1, abs=0.1)
    assert ratio(parts[0].isolated_sigma) > 1.2


def test_a_missing_component_is_a_misfit_in_its_frames():
    series = simulate_elution({"a": Peak(LARGE, 100, 10), "b": Peak(SMALL, 220, 3, 0.1)}).series
    (finding,) = deconvolve(series, {"a": Component(Smooth(50, 150))}).findings
    first, last = map(int, finding.message.split("frames ")[1].split(":")[0].split("-"))
    assert finding.code == "misfit"
    assert 208 < first < 217 and 223 < last < 232


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ({"a": Component(), "b": Component()}, "component '.*do not determine"),
        ({"a": Component(Smooth(nodes=60, smoothing=0))}, "'a'.*more smoothing"),
        ({"a": Component(Smooth(2e4, 3e4))}, "'a'.*holds no stretch"),
        ({"a": Component(), "b": Component(Squared("c"))}, "cannot square 'c'"),
        ({"a": Component(Known([1, 2]))}, "each of the 16 frames"),
        ({"a": Component({"other": Smooth()})}, "no series 'other'"),
        ({}, "give 1 to 20 components"),
    ],
)
def test_a_set_up_that_cannot_work_names_the_cause(components, message):
    with pytest.raises(sw.InputError, match=message):
        deconvolve(titration().series, components)


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_bases_gives_finite_numbers_or_a_clear_error(seed):
    rng = np.random.default_rng(seed)
    peaks = {"a": Peak(LARGE, 25, 6), "b": Peak(SMALL, 38, 6)}
    series = simulate_elution(peaks, frames=60, q=np.linspace(0.01, 0.25, 60), seed=seed).series

    def component():
        ends, bounded = (rng.uniform(0, 25), rng.uniform(30, 59)), bool(rng.random() < 0.3)
        smoothing = rng.choice([None, None, 10 ** rng.uniform(-3, 8)])
        concentrations = [
            Simple(*ends, non_negative=bounded),
            Smooth(
                *ends, nodes=int(rng.integers(5, 40)), smoothing=smoothing, non_negative=bounded
            ),
        ]
        profiles = [Simple(), Smooth(nodes=20), RealSpace(110, non_negative=bounded)]
        return Component(concentrations[rng.integers(2)], profiles[rng.integers(3)])

    components = {str(k): component() for k in range(rng.integers(1, 5))}
    try:
        result = deconvolve(series, components, iterations=rng.choice([None, 20]))
    except sw.InputError as error:
        assert "component '" in str(error)
        return
    residuals = (series.intensity - result.model()) / series.sigma
    assert result.chi2 == pytest.approx(np.mean(residuals**2))
    for part in result.components.values():
        assert np.isfinite(part.concentration_interval95).all()
        assert (part.profile.sigma > 0).all()


def test_a_law_follows_the_concentration_of_difference_data():
    series = sw.preparation.difference(titration(noise=0.001).series, 0)
    change = Component(Smooth(zero_at=()), RealSpace(LARGE.dmax), law="hill")
    part = deconvolve(series, {"change": change}).components["change"]
    assert (part.guinier, part.masses, part.fraction) == (None, None, None)
    assert part.law.parameters["midpoint"].value == pytest.approx(100, rel=0.05)


def test_frames_that_crowd_at_one_end_of_a_linear_axis_can_be_fitted():
    series = replace(transient()[0], log_x=False)
    components = {"a": Component(Smooth(zero_at=())), "b": Component(Smooth(zero_at="end"))}
    assert np.isfinite(deconvolve(series, components).chi2)
