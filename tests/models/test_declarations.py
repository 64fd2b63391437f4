"""Checks that every declared model gets from its declaration alone."""

import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

import sasweave as sw
from sasweave import Normal, Uniform
from sasweave import models as m
from sasweave.cli.models import models as command
from sasweave.jobs.model_table import build_models
from sasweave.jobs.parameter_table import Parameters
from sasweave.models import catalogue
from sasweave.models.declaration import REGISTRY, family
from sasweave.models.dispersity import Distribution
from sasweave.models.structure import StructureFactor

Q = np.geomspace(2e-3, 0.4, 60)
NAMES, SHAPES = list(REGISTRY), list(family(m.Particle))


@pytest.fixture
def starter(tmp_path):
    """The model of a declaration's starter job, with the files that this names."""
    q = np.linspace(0, 0.5, 101)
    (tmp_path / "open_frames").mkdir()
    for file, rg in (("closed.dat", 20), ("open_frames/0.dat", 30)):
        np.savetxt(tmp_path / file, np.c_[q, m.GaussianChain(rg)(q)])

    def build(name):
        if name == "sasmodels":
            pytest.importorskip("sasmodels")
        table = tomllib.loads(catalogue.starter_job(REGISTRY[name]))["model"]
        return build_models(table, {"saxs": {}}, Parameters(), tmp_path)["saxs"]

    return build


@pytest.mark.parametrize("name", NAMES)
def test_derivatives(name, starter, check_derivatives):
    check_derivatives(starter(name), Q, 1e-4 if name == "sasmodels" else 1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_starter_job_fits_a_curve_near_its_example(name, starter, tmp_path):
    model = starter(name)
    curve = 3 * model(Q) + 0.01
    np.savetxt(tmp_path / "your_curve.dat", np.c_[Q, curve, 0.02 * curve], header="q (1/A) I sigma")
    job = catalogue.starter_job(REGISTRY[name])
    (tmp_path / "job.toml").write_text(f'starts = 1\nintervals = "gaussian"\nalpha = 1\n{job}')
    parameters = sw.load_job(tmp_path / "job.toml").run().to_dict()["parameters"]
    assert parameters["saxs.scale"]["value"] == pytest.approx(3, rel=1e-3)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(Q), model(Q))


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("kind", family(Distribution).values())
def test_shapes_compose_with_everything(name, kind, starter, check_derivatives):
    shape = starter(name)
    spread = {"size": kind(Normal(0.22, 0.1))}
    assert shape([0.0]) == pytest.approx(1, rel=1e-12)
    assert shape.replace(dispersity=spread, roughness=3)([0.0]) == pytest.approx(1, rel=1e-12)
    everything = shape.replace(
        contrasts=None,
        sld=[Normal(1 + k, 1) for k in range(len(shape.regions()))],
        solvent_sld=Normal(6, 1),
        dispersity=spread,
        structure=m.StickySpheres(Normal(0.1, 0.1), Normal(0.4, 0.1)),
        roughness=sw.LogNormal(2, 0.5),
        **({"chain_volume": Normal(4000, 1)} if name == "gaussian_chain" else {}),
    )
    check_derivatives(everything, Q)


@pytest.mark.parametrize("name", sorted(set(SHAPES) - {"gaussian_chain"}))
def test_uniform_shapes_scatter_as_their_volume_and_fit_in_their_diameter(name, starter):
    shape = starter(name)
    shape = shape._at(shape.start())
    uniform = shape.replace(contrasts=None, sld=[3] * len(shape.regions()), solvent_sld=1)
    forward, next_one = uniform([0, 1e-4])
    assert forward == pytest.approx(1e-4 * 2**2 * shape.volume())
    rg = np.sqrt(3 * np.log(forward / next_one)) / 1e-4
    assert 0.25 < rg / shape.diameter() < 0.5


def test_derivatives_of_the_optional_geometry(check_derivatives):
    def free(*values):
        return [Normal(value, 1) for value in values]

    ratio, belt = free(1.4, 24)
    stack = m.StackedCylinders(
        free(30, 20), free(15, 40), hole_radius=free(5, 8), thickness=free(4, 6), axis_ratio=ratio,
        contrasts=free(1, 2, 3, -1), structure=m.HardSpheres(*free(0.2), radius=Normal(50, 1)),
    )  # fmt: skip
    check_derivatives(stack, Q)
    check_derivatives(stack.replace(radius=Normal(30, 1), shell_length=belt), Q)


@pytest.mark.parametrize("cls", REGISTRY.values())
def test_declarations_are_complete(cls):
    assert getattr(m, cls.__name__) is cls
    assert cls.equation or cls.citation
    assert issubclass(cls, m.Model | Distribution | StructureFactor)


def test_catalogue_page_is_current():
    page = Path(__file__).parents[2] / "docs/models.md"
    assert page.read_text("utf-8") == catalogue.page(), (
        "sasweave models --markdown > docs/models.md"
    )


def test_command_lists_shows_and_suggests():
    app = typer.Typer()
    app.command()(command)

    def run(*arguments):
        return CliRunner().invoke(app, arguments)

    assert all(name in run().output for name in NAMES)
    assert "radius of the core" in run("Core-Shell").output
    assert tomllib.loads(run("cylinder", "--job").output)["model"]["name"] == "cylinder"
    assert "Did you mean 'cylinder'" in str(run("cilinder").exception)


def test_importing_models_is_light():
    code = (
        "import sys, sasweave.models as m; m.Multishell([1, 2], contrasts=[1, 2]); "
        "print({'numba', 'periodictable', 'sasmodels', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: m.Sphere(-1), "radius must be at least 0"),
        (lambda: m.Sphere(0), "no volume"),
        (lambda: m.Sphere(float("nan")), "one finite number"),
        (lambda: m.Sphere([1, 2]), "one finite number"),
        (lambda: m.Sphere(1e200), "no volume"),
        (lambda: m.Sphere(5, contrasts=0), "match point"),
        (lambda: m.Multishell([10, 20], contrasts=[7, -1]), "match point"),
        (lambda: m.Multishell([Normal(10, 1), 20], contrasts=[7, Normal(-1, 1)]), "match point"),
        (lambda: m.Multishell([10, 20]), "contrasts is missing; give 2, .* core, shell 1"),
        (lambda: m.Multishell([10, 20], sld=[1], solvent_sld=0), "sld has 1; give 2"),
        (lambda: m.Multishell([20, 10], contrasts=[1, 2]), "out of order"),
        (lambda: m.Multishell([]), "1 to 200 entries"),
        (lambda: m.Sphere(5, sld=1), "go together"),
        (lambda: m.Sphere(5, sld=1e-6, solvent_sld=6e-6), "1e-6/A"),
        (lambda: m.Sphere(5, sld=1e10, solvent_sld=6e10), "1e-6/A"),
        (lambda: m.Sphere(5, sld=1, solvent_sld=0, contrasts=1), "not both"),
        (lambda: m.Sphere(5).replace(radus=1), "Did you mean 'radius'"),
        (lambda: m.Sphere(5, dispersity={"radus": m.SchulzSizes(0.1)}), "Did you mean 'radius'"),
        (lambda: m.Sphere(5, dispersity={"radius": 0.1}), "distributions"),
        (lambda: m.Sphere(5, structure=0.2), "structure factor"),
        (lambda: m.Sphere(5, decoupling="no"), "true or false"),
        (lambda: m.GaussianSizes(12), "width must be at most 1"),
        (lambda: m.HardSpheres(20), "at most 0.74"),
        (lambda: m.StickySpheres(0.15, 0.05), "two phases"),
        (lambda: m.StackedCylinders([1, 2], [1, 2, 3]), "one for each"),
        (lambda: m.StackedCylinders(5, [9], hole_radius=6), "out of order"),
        (lambda: m.StackedCylinders(5, [9], shell_length=6), "needs a thickness"),
        (lambda: m.Ellipsoid(5, 9, polar_thickness=2), "as many entries"),
        (lambda: m.Raspberry([5], 0, contrasts=[1, 1]), "small_radius"),
        (lambda: m.GaussianChain(5, sld=1, solvent_sld=0), "chain_volume"),
        (lambda: m.Sphere(5)([-1]), "not negative"),
        (lambda: m.Cylinder(20, 1e7)(Q), "limit is 5,000"),
        (lambda: m.Sphere(1e7, dispersity={"radius": m.SchulzSizes(0.6)})(Q), "limit is 5,000"),
        (
            lambda: m.Cylinder(3e3, 1e4, axis_ratio=2, dispersity={"radius": m.SchulzSizes(0.1)})(
                Q
            ),
            "limit is 1e",
        ),
    ],
)
def test_bad_models_are_refused(build, message):
    with pytest.raises(sw.InputError, match=message):
        build()


def test_free_sizes_start_inside_their_limits_and_report_their_order():
    inner, outer = Uniform(0, 30), Normal(40, 5)
    model = m.Multishell([inner, outer], contrasts=[1, 2])
    np.testing.assert_array_equal(model(Q), model.replace(radii=[15, 40])(Q))
    assert [slot.path for slot in model.slots() if slot.min == 0] == ["radii[0]", "radii[1]"]
    assert model._at({inner: 30, outer: 20}).ordering() == (-10,)
