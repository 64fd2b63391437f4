import numpy as np
import pytest

import sasweave as sw
from sasweave import LogNormal, Uniform
from sasweave import models as m
from sasweave.models.grid import Grid, Plan
from sasweave.numerics.expressions import evaluate

Q, TABLE = np.linspace(0.01, 0.3, 50), np.linspace(0, 0.5, 101)
approx = np.testing.assert_allclose


def chain(rg, q):
    return m.GaussianChain(rg)(q)


def save(path, intensity, q=TABLE):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.c_[q, intensity], header="q (1/A) I")
    return path


def test_a_sum_in_absolute_units_matches_sasmodels(sasmodels_curve):
    water = {"sld": 1, "solvent_sld": 6}
    parts = {"ball": m.Sphere(50, **water), "rod": m.Cylinder(20, 100, **water)}
    given = {"A_scale": 0.02, "B_scale": 0.05, "B_length": 100, "B_sld": 1, "B_sld_solvent": 6}
    expected = sasmodels_curve("sphere+cylinder", Q, **given)
    approx(m.Sum(parts, {"ball": 0.02, "rod": 0.05})(Q), expected, rtol=1e-6)


def test_a_sum_sets_the_scale_only_if_every_weight_is_free():
    parts, share = {"a": m.Sphere(5), "b": m.PowerLaw(Uniform(1, 4))}, Uniform(0, 1)
    assert m.Sum(parts, {"a": share, "b": Uniform(0, 1)}).default_scale() == 1
    assert m.Sum(parts, {"a": share, "b": 1 - share}).default_scale() is None
    paths = [slot.path for slot in m.Sum(parts, {"a": share}).slots()]
    assert paths == ["weights.a", "parts.a.radius", "parts.b.exponent"]


@pytest.mark.parametrize(
    ("weights", "message"), [({}, "all but one of a, b"), ({"c": 1}, "'c' is not in parts")]
)
def test_weights_must_name_the_parts(weights, message):
    with pytest.raises(sw.InputError, match=message):
        m.Sum({"a": m.Sphere(5), "b": m.Sphere(9)}, weights)


def test_an_ensemble_mixes_files_and_the_means_of_folders(tmp_path):
    closed = save(tmp_path / "closed.dat", 4e6 * chain(15, TABLE))
    save(tmp_path / "open/1.dat", 2e6 * chain(20, TABLE))
    other = np.linspace(0, 0.4, 150)
    save(tmp_path / "open/2.dat", 1e6 * chain(30, other), other)
    (tmp_path / "open/2.pdb").write_text("ATOM")
    model = m.Ensemble({"closed": closed, "open": tmp_path / "open"}, {"open": 3})
    expected = 0.25 * 4e6 * chain(15, Q) + 0.75 * (1e6 * chain(20, Q) + 0.5e6 * chain(30, Q))
    approx(model.replace(normalise=False)(Q), expected, rtol=1e-5)
    approx(model(Q), expected / 2.125e6, rtol=1e-5)
    assert model.derived() == {"fraction.closed": 0.25, "fraction.open": 0.75}
    assert "mean of 2 files" in model.describe()
    with pytest.raises(sw.InputError, match=r"'open': it spans q = 0 to 0\.4 .* 0\.45 is needed"):
        model([0.1, 0.45])


def test_interpolation_follows_deep_minima(tmp_path):
    model = m.Ensemble({"ball": save(tmp_path / "ball.dat", m.Sphere(30)(TABLE))})
    approx(model(Q), m.Sphere(30)(Q), rtol=1e-5, atol=1e-9)


def test_a_folder_with_two_kinds_of_curve_needs_a_pattern(tmp_path):
    save(tmp_path / "frames/1.int", chain(20, TABLE))
    save(tmp_path / "frames/1.abs", chain(40, TABLE))
    with pytest.raises(sw.InputError, match=r"\.abs and \.int files.*\*\.int"):
        m.Ensemble({"all": tmp_path / "frames"})
    approx(m.Ensemble({"all": tmp_path / "frames/*.int"})(Q), chain(20, Q), rtol=1e-5)
    with pytest.raises(sw.InputError, match="holds no curves"):
        m.Ensemble({"all": tmp_path / "frames/*.fit"})


def test_smearing_may_look_beyond_a_curve_that_spans_the_data():
    model = m.Ensemble({"one": sw.Curve(Q, chain(20, Q))})
    wider = np.array([0.002, 0.1, 0.305])
    formula = model.intensity(Grid(wider, Plan({}), measured=(Q[0], Q[-1])))
    approx(evaluate(formula, {})[:2], chain(20, wider[:2]), rtol=1e-4)
    with pytest.raises(sw.InputError, match="is needed"):
        model(wider)


def test_a_90_to_10_mixture_lies_in_its_95_percent_interval():
    shapes = {
        "saxs": (m.Ellipsoid(30, 45), m.Ellipsoid(25, 70), 200, 0.03),
        "sans": (m.Sphere(28), m.Ellipsoid(20, 55), 40, 0.08),
    }
    weights, rng, hits = {"open": LogNormal(1, 2)}, np.random.default_rng(0), 0
    truths = {}
    for name, (closed, opened, points, noise) in shapes.items():
        q, table = np.linspace(0.01, 0.25, points), TABLE[1:] - 0.004
        curves = {"closed": sw.Curve(table, closed(table)), "open": sw.Curve(table, opened(table))}
        truth = 0.9 * closed(q) + 0.1 * opened(q) + 0.002
        truths[name] = q, truth, noise * np.sqrt(truth * 0.05), m.Ensemble(curves, weights)
    for _ in range(100):
        datasets = {
            name: sw.Dataset(sw.Curve(q, rng.normal(truth, sigma), sigma), model)
            for name, (q, truth, sigma, model) in truths.items()
        }
        fraction = sw.fit(datasets).to_dict()["derived"]["fraction.open"]
        low, high = fraction["interval95"]
        hits += low < 0.1 < high
        assert 0 < low < high < 0.2
    assert hits >= 90
