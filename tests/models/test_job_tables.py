import tomllib
from pathlib import Path

import numpy as np
import pytest

import sasweave as sw
from sasweave import models as m
from sasweave.jobs.model_table import ALLOW_PYTHON, build_models, shared_linear
from sasweave.jobs.parameter_table import Parameters
from sasweave.numerics.expressions import evaluate

Q = np.linspace(0.01, 0.3, 20)
approx = np.testing.assert_allclose


def built(text, folder=Path()):
    job = tomllib.loads(text)
    overrides = {name: job.get(name, {}).get("model") for name in ("a", "b")}
    return build_models(job.get("model"), overrides, Parameters(job.get("parameters")), folder)


def names(model):
    return [parameter.name for parameter in model.start()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 * x^2 - -1", 19),
        ("-x ** 2 / (1 + 2)", -3),
        ("sqrt(x) * cbrt(8) + abs(-x) + log10(100)", 2 * 3**0.5 + 5),
        ("max(x, 5) + min(x, 5) +\n exp(log(x))", 11),
        ("2 ** x * sin(pi / 2)", 8),
        ("1e-23 * avogadro × 2 − 2", 10.04428152),
        ("water_sld(x / 3)", m.water_sld(1)),
        ("neutron_sld('aa:GAK', d2o=x / 6)", m.neutron_sld("aa:GAK", d2o=0.5)),
    ],
)
def test_expressions_of_fixed_and_of_free_values(text, expected):
    assert Parameters({"y": text, "x": 3}).named["y"] == pytest.approx(expected)
    free = Parameters({"y": text, "x": {"mean": 3, "sd": 1}})
    assert evaluate(free.named["y"], {free.named["x"]: 3.0}) == pytest.approx(expected)
    assert list(free.derived) == (["y"] if "x" in text else [])


def test_each_form_of_prior():
    value = Parameters().value
    assert vars(value({"mean": 1, "sd": 2, "min": 0}, "a")) == vars(
        sw.Normal(1, 2, min=0, name="a")
    )
    assert vars(value({"min": 1, "max": 2}, "a")) == vars(sw.Uniform(1, 2, name="a"))
    assert vars(value({"median": 1, "log_sd": 2}, "a")) == vars(sw.LogNormal(1, 2, name="a"))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("radus * 2", "Did you mean 'radius'"),
        ("sqr(2)", "Did you mean 'sqrt'"),
        ("sqrt(1, 2)", "takes 1 value"),
        ("2 radius", "cannot read"),
        ("1,5", "not allowed"),
        ("radius.real", "not allowed"),
        ("[radius][0]", "not allowed"),
        ("open('file')", "unknown function"),
        ("'text'", "not allowed"),
        ("", "cannot read"),
        ("1 / 0", "no finite value"),
        ("sqrt(-1)", "no finite value"),
        ("(-8) ^ 0.5", "no finite value"),
        ("9 ^ 9 ^ 9 ^ 9", "no finite value"),
        ("+".join(["radius"] * 1400), "too deeply"),
        ("1" + " " * 10_000, "up to 10,000"),
        ("neutron_sld(H2O)", "in quotes"),
        ("neutron_sld('H2O', densty=1)", "densty"),
        ("y", "circle: y -> y"),
        ({"mean": 1}, "incomplete"),
        ({"mean": 1, "sigma": 1}, "unknown key 'sigma'"),
        ({"mean": "1", "sd": 1}, "valid number"),
        ({"mean": 1, "sd": 0}, "sd must be positive"),
        ({"min": 0}, "give a start"),
        ([1, 2], "give a number"),
        (True, "give a number"),
        (float("inf"), "give a number"),
    ],
)
def test_bad_values_name_their_key(spec, message):
    with pytest.raises(sw.InputError, match=rf"^parameters\.y: .*{message}"):
        Parameters({"radius": {"start": 1}, "y": spec})


def test_shared_parameters_are_the_same_objects_and_nested_tables_merge():
    models = built("""
        parameters.phi = { min = 0, max = 0.4 }
        [model]
        name = "Multishell"
        radii = [{ mean = 10, sd = 1 }, 30]
        contrasts = [1, 2]
        dispersity."radii[1]" = { name = "schulz", width = { min = 0, max = 0.2 } }
        structure = { name = "hard_spheres", volume_fraction = "phi" }
        [a.model]
        structure.radius = { start = 40 }
        [b.model]
        contrasts = [1, { mean = 3, sd = 1 }]
        structure = "none"
    """)
    width = "dispersity.radii[1].width"
    assert names(models["a"]) == ["radii[0]", width, "phi", "a.structure.radius"]
    assert names(models["b"]) == ["radii[0]", "b.contrasts[1]", width]
    assert len(models["a"].start().keys() & models["b"].start().keys()) == 2
    spread = {"radii[1]": m.SchulzSizes(0.1)}
    approx(models["b"](Q), m.Multishell([10, 30], contrasts=[1, 3], dispersity=spread)(Q), 1e-5)


def test_a_dataset_may_name_another_model():
    models = built("""
        model = { name = "cylinder", radius = { start = 20 }, length = 100 }
        b.model.name = "sphere"
    """)
    assert isinstance(models["b"], m.Sphere)
    assert models["b"].radius is models["a"].radius


def test_scale_and_background_can_be_shared():
    given = shared_linear({"name": "sphere", "scale": {"start": 2}}, Parameters())
    assert {key: value.name for key, value in given.items()} == {"scale": "scale"}


def test_formulas_take_their_own_and_named_parameters():
    models = built("""
        parameters.xi = { start = 20 }
        model = { name = "function", function = "1 / (1 + (q * xi)^n)", n = 2 }
        b.model.n = { start = 4 }
    """)
    approx(models["a"](Q), 1 / (1 + (20 * Q) ** 2))
    approx(models["b"](Q), 1 / (1 + (20 * Q) ** 4))
    assert set(names(models["b"])) == {"xi", "b.n"}
    assert "exact derivatives" in models["b"].describe()


def test_a_python_file_runs_only_with_consent(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("def line(q, slope):\n    return slope * q\n")
    job = 'model = { name = "function", function = "mine.py:line", slope = 2 }'
    monkeypatch.delenv(ALLOW_PYTHON, raising=False)
    with pytest.raises(sw.InputError, match=ALLOW_PYTHON):
        built(job, tmp_path)
    monkeypatch.setenv(ALLOW_PYTHON, "1")
    approx(built(job, tmp_path)["a"](Q), 2 * Q)
    with pytest.raises(sw.InputError, match="Did you mean 'line'"):
        built(job.replace(":line", ":lines"), tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "model: 'name' is missing"),
        ("model.name = 'spere'", "model.name: .*Did you mean 'sphere'"),
        ("model.name = 'sphere'", "model: sphere needs 'radius'"),
        ("model = {name = 'sphere', radus = 1}", "model.radus: .*Did you mean 'radius'"),
        ("model = {name = 'sphere', radius = -1}", "model: radius must be at least 0"),
        ("model = {name = 'multishell', radii = [1, 'r']}", r"model.radii\[1\]: 'r' is not"),
        ("model.name = 'sphere'\na.model.radius = {sd = 1}", "datasets.a.model.radius: a prior"),
        ("model.name = 'sphere'\na.model.scale = 1", "datasets.a: write 'scale'"),
        ("model = {name = 'sphere', radius = 1, structure = 'hard'}", "model.structure must be"),
        (
            "model = {name = 'sphere', radius = 1, dispersity.radius.width = 0.1}",
            "model.dispersity.radius: 'name' is missing. Choose from: gaussian",
        ),
        ("model = {name = 'function', function = 'q', n = 1}", "model: .* does not use 'n'"),
        ("model = {name = 'ensemble', curves.x = 'none.dat'}", "model: curves.x: .*none.dat"),
    ],
)
def test_errors_name_the_key(text, message):
    with pytest.raises(sw.InputError, match=f"^{message}"):
        built(text)
