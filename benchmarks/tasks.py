"""Every task through Python and through the cold command, small and ten times larger.

python benchmarks/tasks.py [TASK ...]

Python is the warm CPU time from the files to the result. The command is the wall time of a new
process, report included, with its peak memory. Everything runs on one thread.
"""

import timing  # isort: skip

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

import sasweave as sw
from sasweave import studies

EXAMPLES = timing.ROOT / "examples"
ELUTION = """task = "deconvolve"
series = {{ file = "run.npz", buffer = [[0, {0}]] }}
components.dimer.concentration = {{ basis = "smooth", range = [{1}, {3}] }}
components.monomer.concentration = {{ basis = "smooth", range = [{2}, {4}] }}
components.drift.concentration = {{ basis = "smooth", zero_at = [], good_parameters = 3 }}
"""


def curves(folder, scale):
    xray = sw.models.CoreShell(
        34, 12, contrasts=[1, 2.1], dispersity={"size": sw.models.SchulzSizes(0.1)}
    )
    noise = studies.CountingNoise(exposure=1e6, buffer=0.03)
    (folder / "data").mkdir(exist_ok=True)
    for name, model, points, resolution in (
        ("saxs", xray, 500, {}),
        ("sans", xray.replace(contrasts=[1, 0.2]), 80, {"resolution": 0.05}),
    ):
        q = np.linspace(0.007, 0.3, points * scale)
        truth = studies.Measurement(q, model, scale=1, background=1e-3, noise=noise, **resolution)
        sw.write(studies.simulate(truth, seed=scale), folder / "data" / f"{name}.dat")


def elution(scale):
    peaks = {
        "dimer": studies.Peak(studies.Particle(37), 150 * scale, 12 * scale, 0.3),
        "monomer": studies.Peak(studies.Particle(27), 185 * scale, 12 * scale),
    }
    q = np.linspace(0.008, 0.4, 1000)
    return studies.simulate_elution(peaks, frames=300 * scale, q=q, buffer=0.3, drift=0.02).series


def frames(folder, scale):
    series = elution(scale)
    (folder / "frames").mkdir()
    for n, columns in enumerate(zip(series.intensity.T, series.sigma.T, strict=True)):
        table = np.column_stack([series.q, *columns])
        np.savetxt(folder / "frames" / f"{n}.dat", table, "%.6e", header="q(1/A) I sigma")
    return folder / "frames"


def job(folder, text, **options):
    path = folder / "job.toml"
    path.write_text(text)
    flags = [f"--{key}={value}" for key, value in options.items()]
    return lambda: sw.load_job(path).run(**options), ["run", path, *flags, "-o", folder / "out"]


def inspect(folder, scale):
    """300 frames of 1,000 points"""
    path = frames(folder, scale)
    return lambda: sw.io.inspect(path), ["inspect", path]


def ift(folder, scale):
    """500 points"""
    curves(folder, scale)
    path = folder / "data" / "saxs.dat"
    return lambda: sw.ift(sw.read(path)), ["ift", path, "-o", folder / "out"]


def fit(folder, scale):
    """500 + 80 points, disperse core and shell"""
    curves(folder, scale)
    return job(folder, (EXAMPLES / "joint_fit.toml").read_text())


def sample(folder, scale):
    """that fit, 1,000 effective samples"""
    curves(folder, 1)
    table = f"[posterior]\neffective_samples = {1000 * scale}\n"
    return job(folder, (EXAMPLES / "joint_fit.toml").read_text() + table)


def deconvolve(folder, scale):
    """300 frames of 1,000 points, three components"""
    series = elution(scale)
    np.savez(folder / "run.npz", q=series.q, intensity=series.intensity, sigma=series.sigma)
    return job(folder, ELUTION.format(*(n * scale for n in (70, 100, 135, 200, 235))))


def automatic(folder, scale):
    """those frames as text files, no settings"""
    path = frames(folder, scale)
    return lambda: sw.deconvolve(sw.read_series(path)), ["deconvolve", path, "-o", folder / "out"]


def study(folder, scale):
    """five conditions of 200 replicates"""
    text = (EXAMPLES / "weights_study.toml").read_text()
    return job(folder, text.replace("replicates = 2000", f"replicates = {200 * scale}"), workers=1)


def plan(folder, scale):
    """10 candidates"""
    fractions = np.linspace(0, 1, 5 * scale - 1).round(3).tolist()
    text = (EXAMPLES / "plan.toml").read_text()
    return job(folder, text.replace("[0, 0.42, 0.7, 1]", str(fractions)))


def report(folder, scale):
    """the stored deconvolution"""
    stored = folder / "stored.h5"
    sw.save_result(deconvolve(folder, scale)[0](), stored)
    return lambda: sw.report.rewrite_results(stored), ["report", stored]


TASKS = {
    task.__name__: task
    for task in (inspect, ift, fit, sample, deconvolve, automatic, study, plan, report)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    print("| Task | Small input | Python (s) | ×10 | Command (s) | ×10 | Peak (MB) | ×10 |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in parser.parse_args().tasks or TASKS:
            sizes = []
            for scale in (1, 10):
                folder = Path(scratch, "task")
                folder.mkdir()
                work, arguments = TASKS[name](folder, scale)
                runs = [timing.cold(timing.sasweave(*arguments), Path(scratch)) for _ in range(4)]
                command = sorted(runs[1:])[1]  # the first fills the caches
                sizes.append((timing.cpu_seconds(work, repeats=3), command.wall, command.megabytes))
                shutil.rmtree(folder)
            cells = (f"{value:.3g}" for pair in zip(*sizes, strict=True) for value in pair)
            print(f"| {name} | {TASKS[name].__doc__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
