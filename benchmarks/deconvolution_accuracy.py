"""Check automatic set-up, errors and intervals of deconvolutions against simulated truth.

Usage: python benchmarks/deconvolution_accuracy.py [--runs 100] [--seed 0] [automatic] [errors]
"""

import timing  # noqa: F401  # isort: skip

import argparse
from dataclasses import replace

import numpy as np

from sasweave.deconvolution import Component, MassBalance, RealSpace, Smooth, deconvolve
from sasweave.studies.series_simulation import (
    Particle,
    Peak,
    simulate_elution,
    simulate_mixture,
    simulate_titration,
)


def particles(rng, count):
    """Return particles, largest first, each 20 to 60 % larger than the next."""
    sizes = rng.uniform(14, 22) * np.cumprod([1, *rng.uniform(1.2, 1.6, count - 1)])
    return [Particle(rg, rng.uniform(1, 2.5)) for rg in sizes[::-1]]


def random_run(seed):
    """Return 1 to 4 peaks, 1.5 to 4 widths apart and within 5:1, in odd runs on a drift."""
    rng = np.random.default_rng(seed)
    count, width = rng.integers(1, 5), rng.uniform(8, 16)
    centres = np.cumsum(rng.uniform(1.5, 4, count)) * width
    centres += rng.uniform(180, 220) - centres.mean()
    tail = rng.choice([0, rng.uniform(0.3, 1)]) * width
    peaks = {
        f"peak {k}": Peak(particle, centre, width * rng.uniform(0.9, 1.1), 5 ** -rng.random(), tail)
        for k, (particle, centre) in enumerate(zip(particles(rng, count), centres, strict=True))
    }
    drift, fouling = seed % 2 * rng.uniform([0.005, -0.03], [0.03, 0.06]).clip(0)
    q = np.linspace(0.008, 0.5, 500)
    return simulate_elution(peaks, frames=400, drift=drift, fouling=fouling, q=q, seed=seed)


def automatic(seeds):
    right, errors, covered = 0, [], []
    for seed in seeds:
        truth = random_run(seed)
        found = [p for p in deconvolve(truth.series).components.values() if p.role == "species"]
        if len(found) == len(truth.particles):
            right += 1
            for part, particle in zip(found, truth.particles.values(), strict=True):
                errors.append(abs((part.rg or 0) / particle.rg - 1))
                covered.append(
                    part.rg and part.rg_interval95[0] <= particle.rg <= part.rg_interval95[1]
                )
    print(
        f"automatic: count right in {right} of {len(seeds)} (target 90 %); Rg error median "
        f"{np.median(errors):.2%} (target 2 %), 90th centile {np.quantile(errors, 0.9):.2%}; "
        f"95 % intervals cover {np.mean(np.array(covered, bool)):.0%}"
    )


def ion_exchange(rng, seed):
    dimer, monomer = particles(rng, 2)
    first, second = rng.uniform([220, 310], [250, 340])
    peaks = {"monomer": Peak(monomer, first, 25), "dimer": Peak(dimer, second, 25, 0.8)}
    truth = simulate_elution(peaks, frames=560, drift=0.02, fouling=0.05, seed=seed)
    return (
        truth,
        {
            "monomer": Component(Smooth(first - 100, first + 100)),
            "dimer": Component(Smooth(second - 100, second + 100)),
            "salt": Component(Smooth(zero_at=(), good_parameters=8)),
            "low q": Component(Smooth(zero_at="start", good_parameters=8)),
        },
        None,
    )


def automatic_exchange(rng, seed):
    return ion_exchange(rng, seed)[0], None, None


def titration(rng, seed):
    bound, free = particles(rng, 2)
    shape = {"midpoint": rng.uniform(60, 160), "hill": rng.uniform(1, 2)}
    truth = simulate_titration(free, bound, np.geomspace(1, 1e4, 16), **shape, seed=seed)
    return (
        truth,
        {
            "free": Component(Smooth(zero_at="end", nodes=31), RealSpace(free.dmax)),
            "bound": Component(Smooth(zero_at="start", nodes=31), RealSpace(bound.dmax)),
        },
        None,
    )


def mixing(rng, seed):
    """A transient dimer that is never pure, so that the data alone do not give its Rg."""
    monomer = particles(rng, 1)[0]
    dimer = Particle(monomer.rg * rng.uniform(1.2, 1.45), rng.uniform(1.5, 2.5))
    time = np.geomspace(20, 1e5, 24)
    share = np.exp(-time / rng.uniform(3e3, 1e4)) - np.exp(-time / rng.uniform(100, 400))
    share *= rng.uniform(0.2, 0.8) / share.max()
    species = {"monomer": (monomer, 1 - share), "dimer": (dimer, 2 * share)}
    truth = simulate_mixture(time, species, seed=seed)
    return (
        replace(truth, series=replace(truth.series, log_x=True)),
        {
            "monomer": Component(Smooth(zero_at=(), nodes=31), RealSpace(monomer.dmax)),
            "dimer": Component(Smooth(zero_at="end", nodes=31), RealSpace(dimer.dmax)),
        },
        None,
    )


def mixing_with_balance(rng, seed):
    return *mixing(rng, seed)[:2], MassBalance({"monomer": 1, "dimer": 2})


def errors(scenario, seeds):
    """Score Rg over random truths, and profile errors over noise draws of one truth."""

    def solved(truth_seed, seed):
        truth, components, balance = scenario(np.random.default_rng(truth_seed), seed)
        parts = deconvolve(truth.series, components, mass_balance=balance).components.values()
        species = [part for part in parts if part.role == "species"]
        return [(p, true.rg) for p, true in zip(species, truth.particles.values(), strict=True)]

    def size(part):
        return [part.rg, *part.rg_interval95] if part.rg else [0, 0, 0]

    sizes = np.array([[np.divide(size(p), rg) - 1 for p, rg in solved(s, s)] for s in seeds])
    curves = np.array(
        [[(p.profile.intensity, p.profile.sigma) for p, _ in solved(seeds[0], s)] for s in seeds]
    )
    ratios = curves[:, :, 0].std(axis=0, ddof=1) / curves[:, :, 1].mean(axis=0)
    for k, (error, low, high) in enumerate(sizes.transpose(1, 2, 0)):
        rms = np.sqrt(np.mean(error**2))
        whole, low_q = (np.sqrt(np.mean(part**2)) for part in (ratios[k], ratios[k, :30]))
        print(
            f"{scenario.__name__:<20} species {k}: scatter / sigma {whole:.2f} "
            f"(lowest tenth of q {low_q:.2f}); Rg RMS error {rms:.2%}, "
            f"covered {np.mean((low <= 0) & (high >= 0)):.0%}, "
            f"median width {np.median(high - low) / rms:.1f} RMS errors"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=["automatic", "errors"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.runs)
    if "automatic" in options.checks:
        automatic(seeds)
    if "errors" in options.checks:
        print("Targets: scatter / sigma 0.9 to 1.1, covered 88 %, width under 5 RMS errors")
        for scenario in (ion_exchange, automatic_exchange, titration, mixing, mixing_with_balance):
            errors(scenario, seeds)


if __name__ == "__main__":
    main()
