from dataclasses import replace

import numpy as np
import pytest
from scipy.special import spherical_jn

from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.resolution import smearing


def sphere(radius):
    return lambda q: (3 * spherical_jn(1, q * radius) / (q * radius)) ** 2


def thin_shell(q):
    return np.sinc(q * 60 / np.pi) ** 2


def crowded_spheres(q, radius=60.0, fraction=0.45):
    """Percus-Yevick, by Gauss's rule over the direct correlation function."""
    x, w = np.polynomial.legendre.leggauss(60)
    x, w = (x + 1) / 2, w / 2
    a, b = (1 + 2 * fraction) ** 2, -6 * fraction * (1 + fraction / 2) ** 2
    direct = (a + b * x + fraction * a / 2 * x**3) / (1 - fraction) ** 4
    transform = np.sinc(np.outer(q, 2 * radius * x / np.pi)) @ (w * x**2 * direct)
    return sphere(radius)(q) / (1 + 24 * fraction * transform)


MODELS = {
    "sphere": (sphere(60), 120),
    "large sphere": (sphere(1500), 3000),
    "small sphere": (sphere(5), 10),
    "thin shell": (thin_shell, 120),
    "crowded": (crowded_spheres, 120),
    "steep": (lambda q: (1e-8 + q**2) ** -2, 0),
}
GRIDS = {"even": np.linspace(0.005, 0.3, 36), "geometric": np.geomspace(0.002, 0.4, 36)}


def direct_pinhole(model, q, dq):
    x = np.linspace(-7, 7, 3000)
    kernel = np.exp(-(x**2) / 2)
    return np.array([model(abs(a + b * x)) @ kernel for a, b in zip(q, dq, strict=True)]) / sum(
        kernel
    )


def direct_slit(model, q, length, steps=4000):
    s = np.outer(np.arcsinh(length / q), (np.arange(steps) + 0.5) / steps)
    at = q[:, None] * np.cosh(s)
    return (model(at.ravel()).reshape(at.shape) * at).sum(1) / at.sum(1)


def smeared(model, size, q, **resolution):
    operator = smearing(Curve(q, np.ones_like(q), **resolution), size)
    assert operator.q.min() > 0
    return operator.apply(model(operator.q))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize(("fixed", "relative"), [(0, 0.002), (0, 0.02), (0, 0.12), (0.004, 0.05)])
def test_pinhole_matches_direct_integration(name, grid, fixed, relative):
    (model, size), q = MODELS[name], GRIDS[grid]
    if name == "steep":
        model, size = (lambda q: (1e-5 + q**2) ** -2, 1000) if fixed else (lambda q: q**-4.0, 0)
    dq = np.hypot(fixed, relative * q)
    expected = direct_pinhole(model, q, dq)
    np.testing.assert_allclose(smeared(model, size, q, dq=dq), expected, rtol=2e-4)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("length", [1e-4, 0.01, 0.2])
def test_slit_matches_direct_integration(name, length):
    (model, size), q = MODELS[name], GRIDS["geometric"]
    expected = direct_slit(model, q, length)
    np.testing.assert_allclose(smeared(model, size, q, slit_length=length), expected, rtol=2e-4)


def test_usans_slit_is_right_on_a_small_grid():
    q, model = np.geomspace(4e-5, 5e-3, 82), sphere(3000)
    operator = smearing(Curve(q, q, slit_length=0.117), 6000)
    expected = direct_slit(model, q, 0.117, 20_000)
    np.testing.assert_allclose(operator.apply(model(operator.q)), expected, rtol=1e-4)
    assert len(operator.q) < 600


def test_slit_and_pinhole_together():
    q, model = GRIDS["even"][::6], sphere(60)
    expected = direct_pinhole(lambda at: direct_slit(model, at, 0.05, 100), q, 0.05 * q)
    found = smeared(model, 120, q, dq=0.05 * q, slit_length=0.05)
    np.testing.assert_allclose(found, expected, rtol=2e-4)


@pytest.mark.parametrize("seed", range(12))
def test_unsorted_repeated_and_partly_smeared_rows(seed):
    rng = np.random.default_rng(seed)
    radius = 10 ** rng.uniform(0.5, 3)
    q = rng.choice(10 ** rng.uniform(-3, -0.5, 30), 40)
    dq = q * 10 ** rng.uniform(-3, 0.5, 40) * (rng.random(40) > 0.2)
    dq = np.minimum(dq, 40 / radius)
    found, model = smeared(sphere(radius), 2 * radius, q, dq=dq), sphere(radius)
    np.testing.assert_allclose(found, direct_pinhole(model, q, dq), rtol=3e-4)
    np.testing.assert_array_equal(found[dq == 0], model(q[dq == 0]))


def test_power_law_stays_finite_where_dq_exceeds_q():
    q = GRIDS["geometric"]
    found = smeared(lambda q: q**-4.0, 0, q, dq=np.full(36, 0.01))
    assert np.all(np.isfinite(found) & (found > 0))


@pytest.mark.parametrize("relative", [0.001, 0.1])
def test_bands_are_as_documented_and_apply_to_columns(relative):
    q = GRIDS["even"]
    operator = smearing(Curve(q, q, dq=relative * q), 4000)
    values = np.random.default_rng(0).random((len(operator.q), 3))
    bands = np.split(operator.weights, operator.offsets[1:-1])
    expected = [w @ values[i : i + len(w)] for i, w in zip(operator.first, bands, strict=True)]
    np.testing.assert_allclose(operator.apply(values), expected, atol=1e-12)
    assert operator.first.dtype == operator.offsets.dtype == np.int64


def test_no_resolution_gives_none():
    curve = Curve(GRIDS["even"], GRIDS["even"])
    assert smearing(curve, 100) is None
    assert smearing(replace(curve, dq=0 * curve.q), 100) is None


def test_absurd_size_is_refused():
    q = GRIDS["even"]
    with pytest.raises(InputError, match="units"):
        smearing(Curve(q, q, dq=0.1 * q), 1e10)
