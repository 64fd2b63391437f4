"""The cost of output: a whole cold run beside BayesFit's, and writing reports of growing size.

python benchmarks/report.py [--bayesfit CHECKOUT]
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import timing

# isort: split
import numpy as np

import sasweave as sw
from sasweave import report, studies

REPEATS = 9


def whole_run(checkout, work):
    job = timing.SHARED / "jobs" / "coreshell.toml"
    if not (checkout and job.is_file()):
        print("Skipping the cold run: it needs --bayesfit and the jobs in ../shared")
        return
    copy = shutil.copytree(checkout, work / "peer", ignore=shutil.ignore_patterns(".git"))
    answers = (copy / "examples" / "coreshell" / "input_coreshell.txt").read_bytes()
    ours = timing.sasweave("run", job, "-o", work / "out")
    turns = []
    for _ in range(1 + REPEATS):  # the first fills the caches
        (copy / "__pycache__").mkdir(exist_ok=True)  # BayesFit ends by removing it
        peer = timing.cold([sys.executable, "bayesfit.py"], work, cwd=copy, input=answers)
        turns.append((timing.cold(ours, work), peer))
    for n, clock in enumerate(("wall", "CPU")):
        medians = (statistics.median(turn[side][n] for turn in turns[1:]) for side in (0, 1))
        timing.show_ratio(f"cold run of coreshell.toml, {clock}", *medians, 2)


def fit_of(curves):
    q, noise = np.linspace(0.005, 0.3, 400), studies.RelativeNoise(0.02, 1e-4)
    truth = studies.Measurement(q, sw.models.Sphere(30), noise=noise, scale=1)
    model = sw.models.Sphere(sw.Normal(32, 5))
    datasets = {f"d{n}": sw.Dataset(studies.simulate(truth, seed=n), model) for n in range(curves)}
    return sw.fit(datasets, errors="as_given", starts=1)


def deconvolution_of(frames):
    shapes = {"large": (35, 0.4 * frames), "small": (22, 0.6 * frames)}
    peaks = {n: studies.Peak(studies.Particle(rg), x, frames / 15) for n, (rg, x) in shapes.items()}
    windows = {n: sw.Smooth(x - frames / 4, x + frames / 4) for n, (_, x) in shapes.items()}
    series = studies.simulate_elution(peaks, frames=frames, q=np.linspace(0.008, 0.3, 500)).series
    return sw.deconvolve(series, {name: sw.Component(basis) for name, basis in windows.items()})


def writing(work):
    cases = {
        **{f"fit of {n} curves": partial(fit_of, n) for n in (3, 30)},
        **{f"deconvolution of {n:,} frames": partial(deconvolution_of, n) for n in (1700, 17_000)},
    }
    for label, make in cases.items():
        result, folder = make(), work / "sizes"
        charts = report.report_figures(result).values()
        seconds = {
            "folder": partial(report.write_results, result, folder),
            "reopening": partial(report.load_result, folder),
            "figures as SVG": lambda charts=charts: [chart.to_svg() for chart in charts],
            "as PDF": lambda charts=charts: [chart.save(work / "figure.pdf") for chart in charts],
        }
        times = (f"{k} {timing.cpu_seconds(v, repeats=1) * 1e3:.0f} ms" for k, v in seconds.items())
        print(
            f"{label}: {', '.join(times)}; page {(folder / 'report.html').stat().st_size:,} bytes"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bayesfit", type=Path, help="a checkout of BayesFit")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        whole_run(arguments.bayesfit, Path(scratch))
        writing(Path(scratch))
