import json
import tracemalloc

import numpy as np
import pytest

import sasweave as sw
from sasweave.fitting.solver import NotFiniteError
from sasweave.studies import Condition, chunks, simulate, study


def codes(result):
    return {finding.code for finding in result.findings}


def only(result):
    (condition,) = result.conditions.values()
    return condition


@pytest.mark.parametrize("options", [{"errors": "as_given", "starts": 1}, {}])
def test_a_replicate_is_a_single_fit_of_its_simulated_curve(sphere, options):
    measurement = sphere.measurements["saxs"].replace(model=sw.models.Sphere(sw.Normal(40, 3)))
    condition = Condition({"saxs": measurement}, **options)
    estimates = only(study(condition, replicates=6, seed=5)).parameters["radius"].estimates
    curve = simulate(condition, seed=5, replicate=4)["saxs"]
    single = sw.fit(
        {"saxs": sw.Dataset(curve, measurement.model, scale=measurement.scale)}, **options
    )
    assert estimates[4] == pytest.approx(single.parameters["radius"].value, abs=1e-3)


def test_statistics_of_a_linear_problem_match_theory(sphere):
    measurement = sphere.measurements["saxs"].replace(model=sw.models.Sphere(40), background=0)
    scale = measurement.scale
    condition = sphere.measuring(saxs=measurement).replace(derived={"twice": 2 * scale})
    result = study(condition, replicates=4000)
    found, curve = only(result), only(result).datasets["saxs"]
    sd = np.sum((curve.exact / 2 / curve.example.sigma) ** 2) ** -0.5
    assert result.scored == ("saxs.scale",)
    for name, factor in (("saxs.scale", 1), ("twice", 2)):
        accuracy = found.parameters[name]
        assert accuracy.truth == 2 * factor
        assert accuracy.reported_sd == pytest.approx(factor * sd, rel=1e-3)
        assert accuracy.rms_error == pytest.approx(factor * sd, rel=0.04)
        assert abs(accuracy.bias) < 0.06 * factor * sd
        assert accuracy.coverage68 == pytest.approx(0.683, abs=0.025)
        assert accuracy.coverage95 == pytest.approx(0.95, abs=0.012)
        histogram = accuracy.histogram
        assert histogram.counts.sum() + histogram.below + histogram.above == 4000
    assert found.score == pytest.approx(100 * found.parameters["saxs.scale"].rms_error / 2)
    half_width = np.diff(found.score_interval95)[0] / 2
    assert half_width == pytest.approx(1.96 * found.score / np.sqrt(2 * 4000), rel=0.2)
    assert found.reduced_chi2 == pytest.approx(1, abs=0.012)
    assert not result.findings
    json.dumps(result.to_dict(), allow_nan=False)


def test_conditions_share_their_random_numbers(sphere):
    measurement = sphere.measurements["saxs"]
    conditions = {
        "plain": sphere,
        "added and left out": sphere.measuring(more=measurement).replace(leave_out="more"),
        "longer": sphere.measuring(saxs=measurement.replace(time=4)),
    }
    plain, same, longer = study(conditions, replicates=300).conditions.values()
    assert same.score_change_interval95 == (0, 0)
    assert longer.score == pytest.approx(plain.score / 2, rel=0.01)
    assert np.ptp(longer.score_change_interval95) < 0.6 * np.ptp(plain.score_interval95)
    fewer = only(study(sphere, replicates=45)).parameters["radius"].estimates
    np.testing.assert_array_equal(fewer, plain.parameters["radius"].estimates[:45])
    assert only(study(sphere, replicates=300, seed=1)).score != plain.score


def test_misstated_errors_spoil_coverage_unless_the_fit_rescales_them(sphere):
    wrong = sphere.measuring(saxs=sphere.measurements["saxs"].replace(sigma_factor=0.25))
    refitted = wrong.replace(fit={"saxs": wrong.measurements["saxs"].replace(error_factor="fit")})
    result = study({"wrong": wrong, "refitted": refitted}, replicates=400)
    wrong, refitted = result.conditions.values()
    assert wrong.reduced_chi2 == pytest.approx(16, rel=0.05)
    assert wrong.parameters["radius"].coverage95 == pytest.approx(0.376, abs=0.07)
    assert refitted.datasets["saxs"].error_factor == pytest.approx(4, rel=0.05)
    assert refitted.parameters["radius"].coverage95 > 0.91
    assert codes(result) == {"misfit", "low_coverage"}


def test_a_prior_on_the_truth_flatters_and_drawn_truths_do_not(sphere):
    tight = sphere.measurements["saxs"].replace(model=sw.models.Sphere(sw.Normal(40, 0.1)), scale=2)
    fixed = sphere.measuring(saxs=tight).replace(alpha=1)
    flattered, fair = (study(c, replicates=1500) for c in (fixed, fixed.replace(draw_truth=True)))
    assert codes(flattered) == {"prior_at_truth"}
    assert only(flattered).parameters["radius"].coverage95 > 0.99
    radius = only(fair).parameters["radius"]
    assert not fair.findings
    assert radius.coverage95 == pytest.approx(0.95, abs=0.02)
    assert radius.rms_error == pytest.approx(radius.reported_sd, rel=0.06)
    assert radius.histogram.of_errors


def test_another_model_is_compared_with_what_the_truth_has(sphere):
    true = sphere.measurements["saxs"]
    a, c = sw.Uniform(20, 60, 38), sw.Uniform(20, 60, 45)
    other = sphere.replace(
        fit={"saxs": true.replace(model=sw.models.Ellipsoid(a, c))},
        derived={"mean": (2 * a + c) / 3},
    )
    with pytest.raises(sw.InputError, match="the true model has no 'mean'"):
        study(other, score="mean")
    found = only(study(other.replace(compare_with={"mean": 40}), score="mean", replicates=30))
    assert found.score < 1
    assert found.parameters["saxs.scale"].truth == 2
    assert np.isnan(found.parameters["polar_radius"].coverage95)


def test_given_information_sets_the_weights(sphere):
    long = sphere.measurements["saxs"].replace(information=9)
    short = long.replace(curve=np.linspace(0.01, 0.1, 10), information=3)
    both = sphere.measuring(saxs=long, sans=short).replace(weights="information")
    weights = [dataset.weight for dataset in only(study(both, replicates=2)).datasets.values()]
    assert weights == pytest.approx([9 / 40 * 50 / 12, 3 / 10 * 50 / 12])
    with pytest.raises(sw.InputError, match="'sans' lacks it"):
        both.measuring(sans=short.replace(information=None))


def test_failed_fits_are_counted_and_spare_the_others(sphere, monkeypatch):
    healthy, solve = only(study(sphere, replicates=100)), chunks.solve
    firsts = np.array([simulate(sphere, replicate=k)["saxs"].intensity[0] for k in (7, 60, 61)])

    def fussy(problem, y, *rest):
        if np.isin(y[:, 0], firsts).any():
            raise NotFiniteError("no finite start")
        return solve(problem, y, *rest)

    monkeypatch.setattr(chunks, "solve", fussy)
    result = study(sphere, replicates=100)
    radius, expected = only(result).parameters["radius"], healthy.parameters["radius"]
    assert (only(result).failed, only(result).unconverged) == (3, 0)
    assert np.isnan(radius.estimates).nonzero()[0].tolist() == [7, 60, 61]
    assert np.nanmax(abs(radius.estimates - expected.estimates)) == 0
    assert radius.coverage95 < expected.coverage95
    assert "3 of 100 fits under 'study' gave no estimate: no finite start" in str(result)


def test_a_condition_whose_fits_all_fail_has_no_score(sphere):
    true = sphere.measurements["saxs"]
    broken = sphere.replace(fit={"saxs": true.replace(scale=1 / sw.Uniform(-1, 1))})
    result = study({"fine": sphere, "broken": broken}, replicates=5)
    summary = result.to_dict()["conditions"]["broken"]
    assert (summary["failed"], summary["score"]) == (5, None)
    assert "not finite at the start" in str(result)


def test_memory_grows_only_by_the_estimates(sphere):
    peaks = []
    for replicates in (1, 20_000, 40_000):
        tracemalloc.start()
        study(sphere, replicates=replicates, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 20_000 < 100  # bytes; a replicate's curve has 320


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 0}, "replicates must be a whole number"),
        ({"replicates": 10**12}, "can have up to"),
        ({"workers": 0}, "workers must be"),
        ({"workers": 2, "scheduler": object()}, "not both"),
        ({"score": ["raduis"]}, "Did you mean 'radius'"),
        ({"score": "saxs.background"}, "is 0 in truth"),
    ],
)
def test_bad_settings_are_refused(sphere, options, message):
    with pytest.raises(sw.InputError, match=message):
        study(sphere, **options)
