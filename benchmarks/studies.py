"""Simulation studies against scipy.optimize.curve_fit, on Larsen's own problems.

    python benchmarks/studies.py           # CPU times
    python benchmarks/studies.py --cores   # the gain from a second core; needs an idle machine

The peer is the paper's method: NumPy models, bounds, finite differences and default tolerances. It
fits the very same simulated data, and its estimates are compared with ours.
"""

import timing  # isort: skip

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit
from scipy.special import j1

from sasweave.fitting.problem import pose
from sasweave.studies import Condition, simulate, study

sys.path.append(str(timing.ROOT / "examples" / "paper"))
import experiments as paper

JOB = timing.ROOT / "examples" / "weights_study.toml"
# Half as many orientations as the paper's, and more accurate
COSINES, WEIGHTS = (half[24:, None] for half in np.polynomial.legendre.leggauss(48))


def shells(q, radii, contrasts):
    weights = -np.diff([1, *contrasts, 0]) * radii**3
    x = np.maximum(radii[:, None] * q, 1e-4)
    return (weights @ (3 * (np.sin(x) - x * np.cos(x)) / x**3) / weights.sum()) ** 2


def cylinders(q, sizes, contrasts):
    across, along, lengths = q * np.sqrt(1 - COSINES**2) * sizes[0], q * COSINES, sizes[1:]
    centres = lengths.cumsum() - lengths / 2
    axial = sum(
        contrast * length * np.sinc(along * length / (2 * np.pi)) * np.exp(1j * along * centre)
        for contrast, length, centre in zip([1, *contrasts], lengths, centres, strict=True)
    )
    form = (abs(2 * j1(across) / across * axial) ** 2 * WEIGHTS).sum(0)
    return form / form[0]


def peer(form, condition: Condition, replicates: int) -> tuple[float, np.ndarray]:
    """Return curve_fit's CPU seconds for one fit, and its estimates of the four sizes."""
    datasets = condition.fitting()[0]
    unknowns = pose(datasets).unknowns
    used = {name: dataset for name, dataset in datasets.items() if dataset.weight}
    # Each dataset's sizes, contrasts, scale and background, as places among the unknowns
    place = {parameter: k for k, parameter in enumerate(unknowns.parameters)}
    places = [[place[s.value] for s in unknowns.slots[name] if s.value in place] for name in used]

    def model(_, *values):
        parts = zip(used.values(), (np.take(values, own) for own in places), strict=True)
        return np.concatenate([p[-2] * form(d.curve.q, p[:4], p[4:-2]) + p[-1] for d, p in parts])

    seconds, estimates = 0.0, []
    for replicate in range(replicates):
        curves = simulate(condition, replicate=replicate)
        y = np.concatenate([curves[name].intensity for name in used])
        sigma = np.concatenate([curves[name].sigma for name in used])
        start = time.process_time()
        best, _ = curve_fit(
            model, None, y, unknowns.start, sigma, True, bounds=(unknowns.lower, unknowns.upper),
            max_nfev=10_000,
        )  # fmt: skip
        seconds += time.process_time() - start
        estimates.append(best[places[0][:4]])
    return seconds / replicates, np.array(estimates)


def compare(label: str, form, condition: Condition, ours: int, theirs: int, target: float) -> float:
    """Show the time of one fit, with our simulation and statistics included. Return the peer's."""
    result = study(condition, replicates=theirs, workers=1)
    seconds = timing.cpu_seconds(lambda: study(condition, replicates=ours, workers=1), repeats=3)
    peer_seconds, estimates = peer(form, condition, theirs)
    timing.show_ratio(label, seconds / ours, peer_seconds, target)
    found = [result.conditions["study"].parameters[name] for name in result.scored]
    shifts = [abs(a.estimates - e) / a.reported_sd for a, e in zip(found, estimates.T, strict=True)]
    print(
        f"    {ours / seconds:,.0f} against {1 / peer_seconds:.1f} fits a CPU second; the median "
        f"difference in the sizes is {np.median(shifts):.2g} sd"
    )
    return peer_seconds


def command(job: Path, *options: str) -> tuple[float, float]:
    """Return the CPU and the wall seconds of a cold `sasweave run`, report included."""
    with tempfile.TemporaryDirectory() as folder:
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        arguments = "-m", "sasweave", "run", job, "-o", Path(folder, "out"), *options
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    return sum(after[:2]) - sum(before[:2]), wall


def against_curve_fit() -> None:
    plain = paper.plain()
    joint = compare("Row 50:400, one fit", shells, plain, 5000, 100, 50)
    alone = [peer(shells, plain.replace(leave_out=name), 30)[0] for name in ("saxs", "sans")]
    seconds = sorted(command(JOB)[0] for _ in range(3))[1]
    timing.show_ratio("The command, 10,000 fits", seconds, 2000 * (3 * joint + sum(alone)), 30)
    compare("Stacked cylinders, one fit", cylinders, paper.stacked_cylinders(50, 400), 200, 20, 20)


def second_core(replicates: int) -> None:
    conditions = paper.weighting_schemes(paper.plain())
    study(conditions, replicates=1)
    seconds = []
    for workers in (1, 2):
        start = time.perf_counter()
        study(conditions, replicates=replicates, workers=workers)
        seconds.append(time.perf_counter() - start)
    label = f"Row 50:400, {replicates:,} replicates, 2 workers"
    timing.show_ratio(label, seconds[1], seconds[0], 1.8)
    print("    Wall times, with the start of the workers. The peer is one worker.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cores", action="store_true", help="time two workers against one")
    parser.add_argument("--replicates", type=int, default=50_000, help="for --cores")
    options = parser.parse_args()
    second_core(options.replicates) if options.cores else against_curve_fit()
