"""Simulated series with a known truth: elution, titration and kinetics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from sasweave.data import Series
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array


@dataclass(frozen=True)
class Particle:
    """A uniform ellipsoid of revolution with a soft edge, as a stand-in for a protein.

    Attributes
    ----------
    rg
        The radius of gyration in A.
    aspect
        Its length over its width.
    """

    rg: float
    aspect: float = 1.6

    def __post_init__(self) -> None:
        if not (self.rg > 0 and self.aspect > 0):
            raise InputError("a particle's rg and aspect must be positive")

    @property
    def _radius(self) -> float:
        return float(self.rg * np.sqrt(5 * 0.99 / (2 + self.aspect**2)))

    @property
    def dmax(self) -> float:
        """The distance in A beyond which p(r) is negligible."""
        return 2 * self._radius * max(self.aspect, 1) + 0.2 * self.rg

    def profile(self, q: Array) -> Array:
        """Return the intensity, which is 1 at q = 0. The edge holds 1 % of Rg squared."""
        cosine, weight = np.polynomial.legendre.leggauss(128)
        x = np.outer(q, self._radius * np.sqrt(1 + (self.aspect**2 - 1) * cosine[64:] ** 2))
        x = x.clip(1e-4)  # below this the next line cancels
        amplitude = 3 * (np.sin(x) - x * np.cos(x)) / x**3
        return np.asarray(amplitude**2 @ weight[64:] * np.exp(-0.01 * (q * self.rg) ** 2 / 3))


@dataclass(frozen=True)
class Peak:
    """A particle that elutes as a Gaussian with an exponential tail.

    Attributes
    ----------
    centre, width, tail
        The Gaussian's mean and standard deviation, and the tail's decay length, in frames.
    height
        I(0) at the top of the peak.
    repulsion
        The share of I(0) that interparticle repulsion removes there: a concentration-squared term.
    """

    particle: Particle
    centre: float
    width: float
    height: float = 1.0
    tail: float = 0.0
    repulsion: float = 0.0

    def concentration(self, x: Array) -> Array:
        """Return I(0) at frames `x`, without repulsion."""
        z = (x - self.centre) / self.width
        rate = self.width / self.tail if self.tail else 0
        logarithm = log_ndtr(z - rate) - rate * z if self.tail else -(z**2) / 2
        return np.asarray(self.height * np.exp(logarithm - logarithm.max()))


@dataclass(frozen=True, eq=False)
class SimulatedSeries:
    """A noisy series, and by component the truth: its `profiles` times its `concentrations`."""

    series: Series
    particles: Mapping[str, Particle]
    profiles: Mapping[str, Array]
    concentrations: Mapping[str, Array]


def simulate_mixture(
    x: ArrayLike,
    species: Mapping[str, tuple[Particle, ArrayLike]],
    *,
    others: Mapping[str, tuple[Array, Array]] | None = None,
    q: Array | None = None,
    noise: float = 0.003,
    seed: int = 0,
) -> SimulatedSeries:
    """Simulate any mixture, with counting noise that grows with I and falls with q.

    Parameters
    ----------
    x
        What varies from frame to frame.
    species
        By name, the particle and its I(0) in each frame.
    others
        By name, the profile and the concentration of anything else.
    q
        In 1/A; by default 300 points from 0.008 to 0.35.
    noise
        The standard error of an empty frame at q = 0.1 1/A.
    """
    q = _grid(q)
    parts = {name: (p.profile(q), np.asarray(c, float)) for name, (p, c) in species.items()}
    parts |= others or {}
    clean = np.zeros((len(q), np.size(x)))
    for profile, concentration in parts.values():
        clean += np.outer(profile, concentration)
    sigma = noise * np.sqrt((1 + np.abs(clean)) * 0.1 / q[:, None])
    intensity = clean + sigma * np.random.default_rng(seed).standard_normal(clean.shape)
    return SimulatedSeries(
        Series(q, intensity, sigma, np.asarray(x, float), name="simulated"),
        {name: particle for name, (particle, _) in species.items()},
        {name: profile for name, (profile, _) in parts.items()},
        {name: concentration for name, (_, concentration) in parts.items()},
    )


def simulate_elution(
    peaks: Mapping[str, Peak],
    *,
    frames: int = 300,
    buffer: float = 0.0,
    drift: float = 0.0,
    fouling: float = 0.0,
    q: Array | None = None,
    noise: float = 0.003,
    seed: int = 0,
) -> SimulatedSeries:
    """Simulate a size-exclusion or ion-exchange run.

    `buffer` is the level of a constant background that is not subtracted. `drift` is what a
    nearly flat background, as from a salt gradient, gains over the run, and `fouling` what one
    that is confined to low q gains. The other options are those of `simulate_mixture`.
    """
    q, x = _grid(q), np.arange(frames, dtype=float)
    along = x / x[-1]
    backgrounds = {
        "buffer": (1 + 2 * np.exp(-q / 0.01), np.full(frames, buffer)),
        "drift": (0.6 + 0.4 * (q / q[-1]) ** 2, drift * along),
        "fouling": ((1 + (q / 0.02) ** 2) ** -1.5, fouling * along**2 * (3 - 2 * along)),
    }
    others = {name: part for name, part in backgrounds.items() if part[1].any()}
    for name, peak in peaks.items():
        if peak.repulsion:
            excluded = Particle(2 * peak.particle.rg, 1).profile(q) * peak.particle.profile(q)
            squared = peak.concentration(x) ** 2 / peak.height
            others[f"{name} repulsion"] = (-peak.repulsion * excluded, squared)
    species = {name: (peak.particle, peak.concentration(x)) for name, peak in peaks.items()}
    return simulate_mixture(x, species, others=others, q=q, noise=noise, seed=seed)


def simulate_titration(
    free: Particle,
    bound: Particle,
    ligand: ArrayLike,
    *,
    midpoint: float,
    hill: float = 1.0,
    q: Array | None = None,
    noise: float = 0.003,
    seed: int = 0,
) -> SimulatedSeries:
    """Simulate a change of shape that follows Hill's equation in the free ligand's concentration.

    The species are named ``"free"`` and ``"bound"``, and have equal masses.
    """
    power = (np.asarray(ligand, float) / midpoint) ** hill
    share = power / (1 + power)
    species = {"free": (free, 1 - share), "bound": (bound, share)}
    return _labelled(simulate_mixture(ligand, species, q=q, noise=noise, seed=seed), "ligand")


def simulate_kinetics(
    chain: Mapping[str, Particle],
    rates: Sequence[float],
    times: ArrayLike,
    *,
    masses: Sequence[float] | None = None,
    q: Array | None = None,
    noise: float = 0.003,
    seed: int = 0,
) -> SimulatedSeries:
    """Simulate first-order steps in which each species of `chain` turns into the next.

    All mass starts in the first. There is one rate for each step; with one more, the last species
    turns back into the first. I(0) is the mass fraction times `masses`, which default to 1.
    """
    from scipy.linalg import expm

    count = len(chain)
    if len(rates) not in (count - 1, count):
        raise InputError(f"{count} species need {count - 1} rates, or {count} for a cycle")
    flow = np.zeros((count, count))
    for step, rate in enumerate(rates):
        flow[[step, (step + 1) % count], step] += -rate, rate
    forward = expm(np.multiply.outer(times, flow))[:, :, 0]
    forward *= 1 if masses is None else masses
    species = dict(zip(chain, zip(chain.values(), forward.T, strict=True), strict=True))
    return _labelled(simulate_mixture(times, species, q=q, noise=noise, seed=seed), "time")


def _grid(q: Array | None) -> Array:
    return np.linspace(0.008, 0.35, 300) if q is None else np.asarray(q, float)


def _labelled(simulated: SimulatedSeries, label: str) -> SimulatedSeries:
    log_x = bool(simulated.series.x.min() > 0)
    return replace(simulated, series=replace(simulated.series, x_label=label, log_x=log_x))
