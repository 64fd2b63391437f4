"""Simulated particles with known Rg and dmax, for the benchmarks and tests of the IFT."""

from dataclasses import dataclass

import numpy as np
from scipy.special import j1, spherical_jn

from sasweave.data import Curve

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(128)
COSINES, WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


@dataclass(frozen=True)
class Shape:
    """A particle whose `intensity(q)` is 1 at q = 0."""

    intensity: object
    rg: float
    dmax: float
    mixed: bool = False


def _ball(x):
    return 3 * spherical_jn(1, x) / x


def shells(radii, contrasts):
    radii = np.array(radii, float)
    steps = -np.diff([*contrasts, 0]) * radii**3
    steps /= steps.sum()
    return Shape(
        lambda q: (_ball(np.outer(q, radii)) @ steps) ** 2,
        np.sqrt(0.6 * steps @ radii**2),
        2 * radii[-1],
        mixed=min(contrasts) < 0,
    )


def cylinder(radius, length):
    def intensity(q):
        across = np.outer(q, radius * np.sqrt(1 - COSINES**2))
        along = np.sinc(np.outer(q, length * COSINES / (2 * np.pi)))
        return (2 * j1(across) / across * along) ** 2 @ WEIGHTS

    return Shape(intensity, np.sqrt(radius**2 / 2 + length**2 / 12), np.hypot(2 * radius, length))


def ellipsoid(equatorial, polar):
    radius = np.sqrt(equatorial**2 + (polar**2 - equatorial**2) * COSINES**2)
    return Shape(
        lambda q: _ball(np.outer(q, radius)) ** 2 @ WEIGHTS,
        np.sqrt((2 * equatorial**2 + polar**2) / 5),
        2 * max(equatorial, polar),
    )


FAMILIES = {
    "sphere": lambda u: shells([u(18, 60)], [1]),
    "rod": lambda u: cylinder(u(10, 20), u(90, 200)),
    "disc": lambda u: cylinder(u(35, 70), u(15, 35)),
    "prolate": lambda u: ellipsoid(a := u(14, 30), a * u(1.5, 3)),
    "oblate": lambda u: ellipsoid(a := u(25, 60), a * u(0.3, 0.7)),
    "hollow": lambda u: shells([(r := u(30, 65)) * u(0.5, 0.85), r], [0, 1]),
    "negative core": lambda u: shells([(r := u(28, 55)) * u(0.55, 0.7), r], [-u(0.4, 1.1), 1]),
    "negative shell": lambda u: shells([(r := u(25, 45)), r * u(1.15, 1.3)], [1, -u(0.1, 0.3)]),
    "thin shell": lambda u: shells([(r := u(40, 100)) * u(0.9, 0.97), r], [0, 1]),
    "negative layer": lambda u: shells(
        np.array([u(0.35, 0.45), u(0.65, 0.72), 1]) * u(40, 65), [1, -u(0.6, 1.2), 1]
    ),
}


def draw(family, rng):
    """Return a random particle of a family."""
    return FAMILIES[family](rng.uniform)


def measure(intensity, rng, *, noise, q=None, background=0.0):
    """Return a curve with counting noise, which is `noise` times I(0) near q = 0.02 1/A."""
    q = np.linspace(0.008, 0.35, 400) if q is None else q
    exact = intensity(q) + background
    sigma = noise * np.sqrt((np.abs(exact) + 0.03) * 0.02 / q)
    return Curve(q, exact + sigma * rng.standard_normal(len(q)), sigma)


def hard_spheres(q, diameter, fraction):
    """Return the Percus-Yevick structure factor, from its direct correlation function."""
    a, b = (1 + 2 * fraction) ** 2, -6 * fraction * (1 + fraction / 2) ** 2
    direct = (a + b * COSINES + fraction * a / 2 * COSINES**3) / (1 - fraction) ** 4
    transform = np.sinc(np.outer(q, diameter * COSINES / np.pi)) @ (WEIGHTS * COSINES**2 * direct)
    return 1 / (1 + 24 * fraction * transform)


def repelling(shape, fraction, reach=1.0):
    """Return the intensity of particles that keep `reach` times their dmax apart."""
    return lambda q: shape.intensity(q) * hard_spheres(q, reach * shape.dmax, fraction)


def aggregated(shape, excess, size):
    """Return the intensity with loose clusters of `size` times Rg, adding `excess` to I(0)."""
    return lambda q: shape.intensity(q) * (1 + excess / (1 + (q * size * shape.rg) ** 2 / 6) ** 2)


def chain(rg):
    """Return a Gaussian chain. It has no dmax; nearly all distances are under 4.5 Rg."""
    return Shape(lambda q: 2 * (np.expm1(-(x := (q * rg) ** 2)) + x) / x**2, rg, 4.5 * rg)


def dumbbell(radius, distance):
    return Shape(
        lambda q: _ball(q * radius) ** 2 * (1 + np.sinc(q * distance / np.pi)) / 2,
        np.sqrt(0.6 * radius**2 + distance**2 / 4),
        distance + 2 * radius,
    )
