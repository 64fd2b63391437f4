import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import special

import sasweave as sw
from sasweave import Normal, Uniform
from sasweave import models as m
from sasweave.models.grid import Grid, Plan
from sasweave.numerics.system import Formula, System

Q = np.linspace(0.005, 0.3, 80)
approx = np.testing.assert_allclose


def with_numpy(q, radius):
    x = q * radius
    return (3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2


def with_scipy(q, radius):
    return (3 * special.spherical_jn(1, q * radius) / (q * radius)) ** 2


def with_a_loop(q, radius):
    q *= radius
    return [(3 * (math.sin(x) - x * math.cos(x)) / x**3) ** 2 for x in q]


def with_a_branch(q, radius):
    return m.sphere(q * (radius if radius > 0 else 1)) ** 2


@pytest.mark.parametrize("function", [with_numpy, with_scipy, with_a_loop, with_a_branch])
def test_own_functions_fit_through_smearing(function, check_derivatives):
    model = m.Function(function, {"radius": Uniform(30, 60)})
    assert ("exact" in model.describe()) == (function is with_numpy)
    check_derivatives(model, Q, 1e-4)
    approx(model.replace(radius=50)(Q), m.Sphere(50)(Q), rtol=1e-9)

    z, w = np.polynomial.hermite_e.hermegauss(30)
    truth = m.Sphere(48)(np.outer(Q, 1 + 0.05 * z)) @ w / w.sum()
    dataset = sw.Dataset(sw.Curve(Q, truth, 0.02 * truth), model, resolution=0.05)
    fit = sw.fit({"sans": dataset}, errors="as_given").to_dict()
    assert fit["parameters"]["radius"]["value"] == pytest.approx(48, rel=1e-5)


def test_faults_of_own_functions_are_reported():
    with pytest.raises(sw.InputError, match="missing a required argument: 'radius'"):
        m.Function(with_numpy, {"radus": 5})
    with pytest.raises(sw.InputError, match="one real number for each q"):
        m.Function(lambda q, a: a * q[1:], {"a": Normal(1, 1)})(Q)
    with pytest.raises(NameError):
        m.Function(lambda q: undefined)(Q)  # noqa: F821


def test_a_function_too_deep_to_record_is_called_with_numbers():
    model = m.Function(lambda q, a: sum(a * q for _ in range(3000)), {"a": Normal(1, 1)})
    approx(model(Q), 3000 * Q)


class TestSasmodels:
    @pytest.fixture(autouse=True)
    def _needs_sasmodels(self):
        pytest.importorskip("sasmodels")

    @pytest.mark.parametrize("kind", [m.GaussianSizes, m.LogNormalSizes, m.SchulzSizes])
    def test_conventions_are_those_of_the_built_in_shapes(self, kind):
        spread = {"radius": kind(0.15)}
        given = {"radius": 200, "sld": 1, "sld_solvent": 6}
        ours = m.Sphere(200, sld=1, solvent_sld=6, dispersity=spread)
        approx(m.Sasmodel("sphere", given, dispersity=spread)(Q), ours(Q), rtol=1e-4)
        given |= {"volfraction": 0.2, "radius_effective": 230}
        ours = ours.replace(structure=m.HardSpheres(0.2, radius=230), decoupling=False)
        approx(m.Sasmodel("sphere@hardsphere", given, dispersity=spread)(Q), ours(Q), rtol=1e-4)

    def test_every_model_evaluates_its_size_and_limits(self):
        from sasmodels.core import list_models

        for name in list_models():
            model = m.Sasmodel(name)
            assert 0 <= model.size() < 1e5, name
            assert "sasmodels" in model.describe()

    def test_threads_can_share_a_model(self):
        radius = Normal(50, 5)
        model = m.Sasmodel("cylinder", {"radius": radius})
        system = System([Formula(model.intensity(Grid(Q, Plan({radius: 50}))), len(Q))], [radius])
        radii = np.linspace(20, 60, 40)[:, None]
        with ThreadPoolExecutor(4) as pool:
            approx(np.vstack(list(pool.map(system.curves, radii))), system.curves(radii), rtol=0)

    @pytest.mark.parametrize(
        ("name", "parameters", "message"),
        [
            ("spere", {}, "Did you mean 'sphere'"),
            ("custom.mine", {}, "no model"),
            ("sphere@cylinder", {}, "cannot build"),
            ("sphere", {"radius": -5}, "at least 0"),
            ("sphere", {"radius_pd": 0.1}, "give dispersity for radius"),
            ("sphere", {"background": 1}, "belongs to the dataset"),
            ("cylinder", {"theta": 1}, "has no 'theta'"),
            ("core_multi_shell", {"n": Normal(2, 1)}, "whole number"),
        ],
    )
    def test_traps_are_refused(self, name, parameters, message):
        with pytest.raises(sw.InputError, match=message):
            m.Sasmodel(name, parameters)
