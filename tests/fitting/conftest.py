"""Curves made with plain NumPy, so that they owe nothing to the engine."""

from types import SimpleNamespace

import numpy as np
import pytest

import sasweave as sw


def shells(q, radii, contrasts):
    radii, x = np.asarray(radii, float), np.outer(q, radii)
    weights = -np.diff([*contrasts, 0]) * radii**3
    return (3 * (np.sin(x) - x * np.cos(x)) / x**3 @ weights / weights.sum()) ** 2


def measure(radii, contrasts, *, points=120, noise=0.03, seed=0, scale=1.0, background=1e-3):
    q = np.linspace(0.01, 0.3, points)
    clean = scale * shells(q, radii, contrasts) + background
    sigma = noise * np.sqrt(clean * (clean + 0.01 * scale))
    return sw.Curve(q, clean + sigma * np.random.default_rng(seed).standard_normal(points), sigma)


def two_contrasts(seed=0, *, radii=None, saxs=None, sans=None, second_radii=(25, 40)):
    radii = radii or [sw.Normal(24, 4), sw.Normal(42, 5)]
    xray = sw.models.Multishell(radii, contrasts=[1, sw.Normal(2, 0.3)])
    neutron = xray.replace(contrasts=[1, sw.Normal(0.2, 0.05)])
    first = measure((25, 40), (1, 2), seed=[seed, 0], points=200)
    second = measure(second_radii, (1, 0.2), seed=[seed, 1], points=60, noise=0.08)
    return {
        "saxs": sw.Dataset(first, xray, **(saxs or {})),
        "sans": sw.Dataset(second, neutron, **(sans or {})),
    }


@pytest.fixture(scope="session")
def sim():
    return SimpleNamespace(
        shells=shells,
        measure=measure,
        two_contrasts=two_contrasts,
        ball=lambda radius: sw.models.Multishell([radius], contrasts=[1]),
        codes=lambda result: {finding.code for finding in result.findings},
    )
