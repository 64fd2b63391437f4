import json

import numpy as np
import pytest

import sasweave as sw
from sasweave.studies import Condition, Measurement, RelativeNoise, plan

Q = np.linspace(0.01, 0.2, 40)
NOISE = RelativeNoise(0.05, 0.005)


def intensity(q, radius, scale, background):
    x = q * radius
    return scale * (3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2 + background


def information(q, time=1):
    """Return a curve's Fisher information on the radius, with its own scale and background free."""
    at = np.array([40.0, 2.0, 0.0])
    sigma = np.hypot(0.05 * intensity(q, *at), 0.005) / np.sqrt(time)
    steps = 1e-5 * np.eye(3)
    slopes = np.array([intensity(q, *at + h) - intensity(q, *at - h) for h in steps]) / 2e-5 / sigma
    return 1 / np.linalg.inv(slopes @ slopes.T)[0, 0]


def measurement(model, q=Q, **options):
    return Measurement(q, model, scale=sw.Uniform(0, start=2), noise=NOISE, **options)


@pytest.mark.parametrize("radius", [sw.Normal(40, 0.4), sw.LogNormal(40, 0.01)])
def test_forecasts_match_independent_fisher_information(radius):
    model = sw.models.Sphere(radius)
    base = Condition({"saxs": measurement(model)}, derived={"area": radius**2})
    candidates = {
        "low q": measurement(model, Q / 5),
        "long": measurement(model, time=9),
        "instead": base.measuring(saxs=measurement(model, time=2)),
    }
    result = plan(base, candidates, score=["radius", "area"])
    before = information(Q) + 0.4**-2
    added = {"long": information(Q, 9), "instead": information(Q), "low q": information(Q / 5)}
    assert list(result.candidates) == list(added)
    for name, forecast in result.candidates.items():
        sd = (before + added[name]) ** -0.5
        assert forecast.parameters["radius"].sd == pytest.approx(sd, rel=1e-4)
        assert forecast.parameters["area"].sd == pytest.approx(80 * sd, rel=1e-4)
        assert forecast.gain == pytest.approx(before**-0.5 / sd, rel=1e-4)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    "options", [{}, {"draw_truth": True}, {"weights": "reduced"}], ids=["fixed", "drawn", "reduced"]
)
def test_a_study_confirms_the_forecast(options):
    model = sw.models.Sphere(sw.Normal(40.3, 0.3, start=40))
    base = Condition({"saxs": measurement(model)}, **options)
    result = plan(base, {"short": measurement(model, Q[::5], time=3)}, replicates=1500, workers=1)
    for name, forecast in {"baseline": result.baseline, **result.candidates}.items():
        found, expected = (
            result.check.conditions[name].parameters["radius"],
            forecast.parameters["radius"],
        )
        assert found.rms_error == pytest.approx(expected.rms_error, rel=0.07)
        assert found.reported_sd == pytest.approx(expected.sd, rel=0.02)
    assert not result.findings
    assert [table.name for table in result.tables()] == ["ranking", "check"]


def test_a_forecast_that_is_far_from_linear_is_flagged():
    model = sw.models.Sphere(sw.Uniform(1, 500, 40))
    candidates = {"more": measurement(model)}
    base = {"saxs": measurement(model, Q / 10, time=1e-2)}
    assert [finding.code for finding in plan(base, candidates).findings] == ["rough_forecast"]
    checked = plan(base, candidates, replicates=200)
    assert [finding.code for finding in checked.findings] == ["forecast_off"]


def test_a_parameter_keeps_its_name_when_a_candidate_does_not_share_it():
    radius, thickness = sw.Normal(30, 3), sw.Normal(10, 2)
    shell = sw.models.CoreShell(radius, thickness, contrasts=[1, 2])
    result = plan({"saxs": measurement(shell)}, {"core": measurement(sw.models.Sphere(radius))})
    assert result.scored == ("radius", "thickness")
    assert all(p.gain > 1 for p in result.candidates["core"].parameters.values())


def test_bad_candidates_are_refused():
    one = measurement(sw.models.Sphere(sw.Normal(40, 4)))
    for candidates, message in [
        ({}, "at least one candidate"),
        ({"baseline": one}, "rename that candidate"),
        ({"saxs": one}, "has a dataset of this name"),
        ({"more": 3}, "candidate 'more'"),
    ]:
        with pytest.raises(sw.InputError, match=message):
            plan({"saxs": one}, candidates)


def test_the_example_ranks_contrasts(examples):
    result = sw.load_job(examples / "plan.toml").run()
    gains = {name: forecast.gain for name, forecast in result.candidates.items()}
    assert len(gains) == 10
    assert gains["longer_saxs"] == pytest.approx(2, rel=0.01)
    assert 1 < gains["sans, d2o=0.42, sans.time=1"] < gains["sans, d2o=0.42, sans.time=4"]


@pytest.mark.parametrize("key", ["sigma_factor", "error_factor"])
def test_misstated_errors_change_the_reported_sd_but_not_the_real_error(sphere, key):
    misstated = sphere.measuring(saxs=sphere.measurements["saxs"].replace(**{key: 0.5}))
    result = plan(sphere, {"misstated": misstated}, score="radius")
    right, wrong = (
        f.parameters["radius"] for f in (result.baseline, result.candidates["misstated"])
    )
    assert wrong.sd == pytest.approx(right.sd / 2, rel=1e-3)
    assert wrong.rms_error == pytest.approx(right.rms_error, rel=1e-3)
