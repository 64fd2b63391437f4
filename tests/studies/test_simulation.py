import numpy as np
import pytest
from scipy import stats

import sasweave as sw
from sasweave.studies import (
    PAPER_SANS,
    PAPER_SAXS,
    Condition,
    CountingNoise,
    Measurement,
    RelativeNoise,
    simulate,
    study,
)

Q = np.linspace(0.01, 0.2, 40)
BALL = sw.models.Sphere(40)


def ball(q, radius=40):
    x = q * radius
    return (3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2


@pytest.mark.parametrize(
    ("noise", "points", "contrasts", "linear", "index", "intensity", "sigma"),
    [  # from the author's scripts
        (PAPER_SAXS, 400, [1, 2, 3, 4], (0.5, 1e-5), 0, 4.99486367e-1, 4.71459647e-2),
        (PAPER_SAXS, 400, [1, 2, 3, 4], (0.5, 1e-5), 399, 1.38013715e-5, 3.40930953e-5),
        (PAPER_SANS, 50, [1, -0.1, 0.1, 0.05], (0.8, 1e-4), 20, 3.88484190e-3, 3.16643154e-3),
        (PAPER_SANS, 50, [1, -0.1, 0.1, 0.05], (0.8, 1e-4), 49, 1.28017076e-4, 1.97366074e-3),
    ],
)
def test_the_papers_curves_and_errors(noise, points, contrasts, linear, index, intensity, sigma):
    model = sw.models.Multishell([10, 30, 50, 70], contrasts=contrasts)
    q, (scale, background) = np.linspace(0.001, 0.5, points), linear
    measurement = Measurement(q, model, scale=scale, background=background, noise=noise)
    assert simulate(measurement).sigma[index] == pytest.approx(sigma, rel=1e-7)
    exact = simulate(measurement.replace(time=1e30))
    assert exact.intensity[index] == pytest.approx(intensity, rel=1e-7)


def test_noise_is_standard_normal_and_independent_between_datasets_and_replicates():
    q = np.linspace(0.01, 0.2, 5000)
    one = Measurement(q, BALL, scale=2, noise=CountingNoise(1e5, buffer=0.1), time=4)
    sigma = np.sqrt((2 * ball(q) + 0.2) / (4e5 * q))
    curves = [c for k in (0, 1, 32) for c in simulate({"a": one, "b": one}, replicate=k).values()]
    np.testing.assert_allclose(curves[0].sigma, sigma, rtol=1e-9)
    residuals = np.array([(curve.intensity - 2 * ball(q)) / sigma for curve in curves])
    assert stats.kstest(residuals.ravel(), "norm").pvalue > 0.001
    assert abs(np.corrcoef(residuals) - np.eye(6)).max() < 0.06


def test_misstated_errors_leave_the_noise_alone():
    right = Measurement(Q, BALL, scale=1, noise=RelativeNoise(0.1))
    true, told = simulate(right), simulate(right.replace(sigma_factor=3))
    np.testing.assert_array_equal(told.intensity, true.intensity)
    np.testing.assert_allclose(told.sigma, 3 * true.sigma)


def test_a_measured_curve_gives_its_grid_errors_resolution_and_scale():
    width, offsets = 0.004, np.linspace(-6, 6, 601)
    kernel = stats.norm.pdf(offsets) / stats.norm.pdf(offsets).sum()
    smeared = 700 * ball(np.abs(Q[:, None] + width * offsets) + 1e-5) @ kernel + 5
    sigma = 1e-5 * smeared
    curve = sw.Curve(Q, smeared, sigma, dq=np.full(40, width), masked=np.arange(40) == 3)
    simulated = simulate(sw.Dataset(curve, BALL))
    np.testing.assert_array_equal(simulated.q, np.delete(Q, 3))
    np.testing.assert_array_equal(simulated.sigma, np.delete(sigma, 3))
    np.testing.assert_allclose(simulated.intensity, np.delete(smeared, 3), rtol=5e-3)
    assert (simulated.dq == width).all()


def test_drawn_truths_follow_the_priors_and_stay_in_order():
    inner, outer = sw.Uniform(10, 50), sw.Uniform(10, 50, 45)
    model = sw.models.Multishell([inner, outer], contrasts=[1, sw.Normal(2, 1, min=1.5)])
    measurement = Measurement(
        Q, model, scale=sw.LogNormal(1, 0.3), background=0.01, noise=RelativeNoise(0.05)
    )
    condition = Condition(
        {"a": measurement},
        draw_truth=True,
        errors="as_given",
        starts=1,
        intervals="gaussian",
        alpha=1,
    )
    more = condition.measuring(b=measurement.replace(scale=sw.Uniform(1, 2)))
    first, second = study({"one": condition, "two": more}, replicates=500).conditions.values()
    truths = {name: accuracy.truths for name, accuracy in first.parameters.items()}
    assert (truths["radii[0]"] <= truths["radii[1]"]).all()
    expected = {
        "radii[1]": stats.triang(1, 10, 40),
        "contrasts[1]": stats.truncnorm(-0.5, np.inf, 2, 1),
        "a.scale": stats.lognorm(0.3),
    }
    for name, distribution in expected.items():
        assert stats.kstest(truths[name], distribution.cdf).pvalue > 0.001
        np.testing.assert_array_equal(second.parameters[name].truths, truths[name])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": None}, "give a noise"),
        ({"noise": 0.05}, "noise must be"),
        ({"scale": None}, "needs a scale"),
        ({"time": 0}, "time must be a positive number"),
        ({"noise": CountingNoise(1), "background": -1}, "zero or negative"),
    ],
)
def test_bad_measurements_are_refused(options, message):
    with pytest.raises(sw.InputError, match=message):
        simulate(Measurement(Q, BALL, **{"scale": 1, "noise": RelativeNoise(0.1), **options}))


def test_an_absolute_model_is_never_rescaled_to_a_measured_curve():
    model = sw.models.Sphere(40, sld=3, solvent_sld=1)
    with pytest.raises(sw.InputError, match="needs a scale"):
        simulate(Measurement(sw.Curve(Q, ball(Q), 0.1 * ball(Q)), model))


def test_series_take_arrays_and_profiles_reach_zero():
    particle = sw.studies.Particle(20)
    assert particle.profile(np.zeros(1)) == pytest.approx(1)
    chain = {"a": particle, "b": particle}
    found = sw.studies.simulate_kinetics(chain, [1], [1, 50], masses=np.array([1, 2]))
    assert found.concentrations["b"][-1] == pytest.approx(2)
