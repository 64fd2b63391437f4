"""Can the default fit be trusted? Coverage, wrong error bars, minima, alarms and sampled ranks.

python benchmarks/calibration.py [CHECK ...] [--replicates 1000]
"""

import timing  # noqa: F401  # isort: skip

import argparse
from dataclasses import replace

import numpy as np
from scipy.stats import chisquare

import sasweave as sw
from sasweave import Normal
from sasweave.fitting.problem import Objective, pose
from sasweave.fitting.starts import draw_from_priors
from sasweave.studies import PAPER_SANS, PAPER_SAXS, Condition, Measurement, study

# Larsen's 50:400 problem: radii, SAXS contrasts, scale and background, then the same for SANS.
TRUTH = np.array([10, 30, 50, 70, 2, 3, 4, 0.5, 1e-5, -0.1, 0.1, 0.05, 0.8, 1e-4])
WIDTH = np.array([5, 10, 15, 20, 0.2, 0.3, 0.4, 0.05, 1e-2, 0.01, 0.01, 0.005, 0.08, 1e-2])
CONTRASTS = np.isin(np.arange(14), [4, 5, 6, 9, 10, 11])


def pair(xray, neutron, linear, q_range=(0.001, 0.5)):
    """Return a SAXS and a SANS measurement with the paper's grids and noise."""
    parts = zip(
        ("saxs", "sans"), (xray, neutron), (400, 50), (PAPER_SAXS, PAPER_SANS), linear, strict=True
    )
    return {
        name: Measurement(np.linspace(*q_range, points), model, scale=a, background=b, noise=noise)
        for name, model, points, noise, (a, b) in parts
    }


def shells(p):
    xray = sw.models.Multishell(p[:4], contrasts=[1, *p[4:7]])
    return pair(xray, xray.replace(contrasts=[1, *p[9:12]]), [p[7:9], p[12:14]])


def linear_priors():
    return [tuple(map(Normal, TRUTH[k : k + 2], WIDTH[k : k + 2])) for k in (7, 12)]


def multishell():
    return shells(list(map(Normal, TRUTH, WIDTH)))


def stacked_cylinders():
    lengths = [Normal(30, 8), Normal(50, 12), Normal(40, 10)]
    xray = sw.models.StackedCylinders(
        Normal(20, 5), lengths, contrasts=[1, Normal(2, 0.2), Normal(3, 0.3)]
    )
    neutron = xray.replace(contrasts=[1, Normal(-0.1, 0.01), Normal(0.1, 0.01)])
    return pair(xray, neutron, linear_priors(), (1e-4, 0.3))


def ensemble():
    q, weights = np.linspace(1e-4, 0.6, 1200), {"open": sw.LogNormal(1, 1.5)}

    def mixture(contrast):
        shapes = {"closed": (22, 60), "open": (21.8, 61.1)}
        models = {
            name: sw.models.CoreShellCylinder(radius, length, 8, contrasts=[1, contrast])
            for name, (radius, length) in shapes.items()
        }
        return sw.models.Ensemble({name: sw.Curve(q, m(q)) for name, m in models.items()}, weights)

    return pair(mixture(2), mixture(0.1), linear_priors())


PROBLEMS = {"multishell": multishell, "stacked cylinders": stacked_cylinders, "ensemble": ensemble}


def noisy(measurements, truth, rng):
    """Return datasets with simulated curves.

    The noise is that at the paper's backgrounds: a drawn one may be negative, which it cannot take.
    """
    problem = pose(measurements).covering(truth[None])
    usual = np.where(
        problem.unknowns.linear & (problem.unknowns.mean < 0.1), problem.unknowns.mean, truth
    )
    exact, reference = problem.system.curves(np.array([truth, usual]))
    datasets = {}
    for (name, m), span in zip(measurements.items(), problem.spans, strict=True):
        sigma = m.sigma(reference[None, span])[0]
        curve = sw.Curve(m.curve.q, exact[span] + sigma * rng.standard_normal(len(sigma)), sigma)
        datasets[name] = sw.Dataset(curve, m.model, scale=m.scale, background=m.background)
    return datasets


def drawn(measurements, replicates):
    """Yield truths from the priors, each with its datasets."""
    rng = np.random.default_rng(1)
    for truth in draw_from_priors(pose(measurements), replicates, rng):
        yield truth, noisy(measurements, truth, rng)


def prior_weight(replicates):
    """Coverage of 95 % intervals when the prior means are right, or wrong in various ways."""
    rng, core = np.random.default_rng(0), np.arange(14) == 0
    scenarios = {
        "means drawn from their widths": (lambda z: z * WIDTH, slice(None)),
        "contrasts off by their widths": (lambda z: z * WIDTH * CONTRASTS, slice(None)),
        "core radius off by 2 A": (lambda z: np.sign(z) * 2 * core, slice(1)),
        "means off by twice their widths": (lambda z: 2 * z * WIDTH, slice(None)),
    }
    for label, (offset, scored) in scenarios.items():
        covered = []
        for _ in range(replicates):
            means = TRUTH + offset(rng.standard_normal(14))
            # The starts stay in order and away from zero, as a user would put them.
            starts = [*np.sort(means[:4].clip(1)) + np.arange(4) * 1e-3, *[None] * 10]
            priors = [Normal(m, w, start=s) for m, w, s in zip(means, WIDTH, starts, strict=True)]
            curves = noisy(multishell(), TRUTH, rng)
            fitted = shells(priors).items()
            result = sw.fit({name: replace(m, curve=curves[name].curve) for name, m in fitted})
            low, high = np.array([e.interval95 for e in result.parameters.values()]).T
            covered.append(((low <= TRUTH) & (high >= TRUTH))[scored])
        print(f"  {label:<34} {np.mean(covered):.1%}")


def error_bars(replicates):
    """The paper's score when one curve's sigma is wrong, as a multiple of that with right ones."""
    low, high = np.where(np.arange(14) < 4, 0, TRUTH - 5 * WIDTH), TRUTH + 5 * WIDTH
    right = shells(list(map(sw.Uniform, low, high, TRUTH)))
    conditions = {"right": Condition(right)}
    for name in right:
        for factor in (0.1, 0.2, 0.5, 2, 5, 10):
            wrong = {**right, name: replace(right[name], sigma_factor=factor)}
            conditions[f"{name} x {factor:g}"] = Condition(wrong)
    scores = study(conditions, replicates=replicates, score=["radii"], workers=1).conditions
    for name, condition in scores.items():
        print(f"  {name:<12} {condition.score:5.2f}  {condition.score / scores['right'].score:.3f}")


def from_priors(replicates):
    """With truths from the priors: minima found, coverage and false alarms of the default fit."""
    for label, make in PROBLEMS.items():
        found, covered, alarms = [], [], []
        for truth, datasets in drawn(make(), replicates):
            result, problem = sw.fit(datasets), pose(datasets)
            unknowns, estimates = problem.unknowns, result.parameters.values()
            ends = np.array([[e.interval68, e.interval95] for e in estimates])
            true = unknowns.natural(truth)[:, None]
            covered.append((ends[..., 0] <= true) & (true <= ends[..., 1]))
            alarms.append(any(f.code in ("misfit", "conflict") for f in result.findings))
            # Both are taken to the bottom of their minimum at alpha = 1.
            best = np.array([e.value for e in estimates])
            both = np.array([truth, np.where(unknowns.logarithmic, np.log(abs(best)), best)])
            objective = Objective(problem.covering(both), *problem.measured(), np.ones((1, 2)))
            at_truth, ours = objective.minimise(both, np.zeros(2, int), np.ones(1)).objective
            found.append(ours < at_truth + 0.1)
        print(f"  {label}: as good as a start at the truth {np.mean(found):.1%}")
        for level, each in zip((68, 95), np.mean(covered, 0).T, strict=True):
            print(f"    {level} % covers {each.mean():.1%} ({each.min():.0%} to {each.max():.0%})")
        print(f"    misfit or conflict {np.mean(alarms):.1%}")


def ranks(replicates):
    """Whether the truth's rank among posterior draws at alpha = 1 is uniform, in ten bins."""
    sampling = sw.Sampling(effective_samples=100, max_evaluations=150_000)
    for label, make in PROBLEMS.items():
        shares = []
        for truth, datasets in drawn(make(), replicates):
            result = sw.fit(datasets, alpha=1, errors="as_given", posterior=sampling)
            true = pose(datasets).unknowns.natural(truth)
            draws = (result.posterior.draws[name] for name in result.parameters)
            shares.append([(d < value).mean() for d, value in zip(draws, true, strict=True)])
        p = [chisquare(np.histogram(s, 10, (0, 1))[0]).pvalue for s in np.transpose(shares)]
        print(f"  {label}: {len(p)} p-values: least {min(p):.3f}, median {np.median(p):.2f}")


if __name__ == "__main__":
    checks = {f.__name__: f for f in (prior_weight, error_bars, from_priors, ranks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(checks)}; by default all")
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--problem", choices=PROBLEMS, help="only this one")
    arguments = parser.parse_args()
    if arguments.problem:
        PROBLEMS = {arguments.problem: PROBLEMS[arguments.problem]}
    for check in map(checks.__getitem__, arguments.checks or checks):
        print(check.__doc__)
        check(arguments.replicates)
