"""A small result of each task, from simulated data and under awkward names.

Run this file to remake the stored results in stored/. Once a format has been released its files
must stay as they are, since they show that it can still be read.
"""

import contextlib
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import sasweave as sw
from sasweave import curve_analysis, report, studies
from sasweave.jobs.many_files import run_on_files

MARKUP, FORMULA, PARENT = NAMES = ("<b>x</b> $_$", "=1+1", "../x")
Q = np.linspace(0.01, 0.3, 60)
JOB = """task = "fit"
errors = "as_given"
[model]
name = "sphere"
radius = { mean = 32, sd = 5 }
[datasets.saxs]
file = "a.dat"
"""


def measurement(model, **options):
    noise = studies.RelativeNoise(0.02, 3e-4)
    return studies.Measurement(Q, model, noise=noise, scale=sw.Normal(1, 0.2), **options)


def curve(name="curve", radius=30, seed=0):
    simulated = studies.simulate(measurement(sw.models.Sphere(radius)), seed=seed)
    return replace(simulated, name=name)


def fit_of(model, names=NAMES, **options):
    datasets = {name: sw.Dataset(curve(name, seed=n), model) for n, name in enumerate(names)}
    return sw.fit(datasets, errors="as_given", **options)


@cache
def fit():
    radius = sw.Normal(32, 5)
    result = fit_of(
        sw.models.Sphere(radius),
        derived={"diameter": 2 * radius},
        posterior=sw.Sampling(effective_samples=10, max_evaluations=10_000),
    )
    few = {name: draws[:4, -60:] for name, draws in result.posterior.draws.items()}
    return replace(result, posterior=replace(result.posterior, draws=few))


@cache
def compare():
    models = {
        MARKUP: sw.models.Sphere(sw.Normal(32, 5)),
        FORMULA: sw.models.Sphere(sw.Normal(40, 5)),
    }
    return sw.compare({name: fit_of(model, ["saxs"]) for name, model in models.items()})


@cache
def ift():
    given = curve(MARKUP)
    return sw.ift(replace(given, sigma=3 * given.sigma, masked=Q < 0.012))


@cache
def ift_table():
    return curve_analysis.ift_table(sw.ift(curve(name, 30 + n)) for n, name in enumerate(NAMES[:2]))


@cache
def deconvolve():
    peaks = {
        MARKUP: studies.Peak(studies.Particle(35), 24, 6),
        FORMULA: studies.Peak(studies.Particle(22), 42, 6),
    }
    series = studies.simulate_elution(peaks, frames=66, q=np.linspace(0.008, 0.25, 50)).series
    components = {
        MARKUP: sw.Component(sw.Smooth(4, 44), sw.RealSpace(dmax=120)),
        FORMULA: sw.Component(sw.Smooth(22, 62)),
    }
    return sw.deconvolve(series, components)


def _conditions():
    model = sw.models.Sphere(sw.Normal(30, 5))
    return {
        name: studies.Condition({"saxs": measurement(model, time=time)})
        for name, time in ((MARKUP, 2), (FORMULA, 4))
    }


@cache
def study():
    return studies.study(_conditions(), replicates=40, score=["radius"], workers=1)


@cache
def plan():
    baseline = {"saxs": measurement(sw.models.Sphere(sw.Normal(30, 5)))}
    return studies.plan(baseline, _conditions(), score=["radius"], replicates=20, workers=1)


@cache
def summary():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("job.toml").write_text(JOB)
        for seed, name in enumerate(("a.dat", f"{FORMULA}.dat")):
            sw.write(curve(radius=30 + seed, seed=seed), name)
        return run_on_files("job.toml", ["a.dat", f"{FORMULA}.dat"])


SAMPLES = {
    make.__name__: make for make in (fit, compare, ift, ift_table, deconvolve, study, plan, summary)
}

if __name__ == "__main__":
    for task, make in SAMPLES.items():
        path = Path(__file__).with_name("stored") / f"{task}-v1.h5"
        report.save_result(make(), path, job_text=f'task = "{task}"\n')
