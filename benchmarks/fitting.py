"""Fits and sampling beside BayesFit and sasmodels + bumps, in warm CPU time on one thread.

python benchmarks/fitting.py [--bayesfit CHECKOUT] [--dream]
"""

from timing import SHARED, cpu_seconds, show_ratio  # isort: skip

import argparse
import importlib.util
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import sasweave as sw

# Runs BayesFit with its own stopwatch, which spans the fit alone, set to CPU time.
STOPWATCH = """
import json, sys, time
time.time = time.process_time
sys.path.insert(0, ".")
scope = {"__name__": "__main__"}
try:
    exec(compile(open("bayesfit.py").read(), "bayesfit.py", "exec"), scope)
finally:
    print("\\n" + json.dumps(scope["end_time"]))
"""


def bayesfit_seconds(checkout: Path, example: str) -> float:
    answers = (checkout / "examples" / example / f"input_{example}.txt").read_text()
    times = []
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(checkout, Path(scratch, "peer"), ignore=shutil.ignore_patterns(".*"))
        for _ in range(3):
            done = subprocess.run(
                [sys.executable, "-c", STOPWATCH],
                input=answers.replace("yes", "no"),
                cwd=copy,
                capture_output=True,
                text=True,
                check=False,
            )
            times.append(json.loads(done.stdout.splitlines()[-1]))
    return statistics.median(times)


def coreshell_job(settings: str):
    """Return the two-contrast job with other settings in place of its alpha and errors."""
    text = (SHARED / "jobs/coreshell.toml").read_text().replace("..", SHARED.as_posix())
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "job.toml")
        path.write_text(f'task = "fit"\n{settings}\n{text[text.index("[model]") :]}')
        return sw.load_job(path)


def against_bayesfit(checkout: Path) -> None:
    for example, target in (("coreshell", 40), ("cylinder", 100)):
        peer = bayesfit_seconds(checkout, example)
        job = sw.load_job(SHARED / "jobs" / f"{example}.toml")
        show_ratio(f"{example} / BayesFit", cpu_seconds(job.run, repeats=21), peer, target)
        if example == "coreshell":
            default = cpu_seconds(coreshell_job("").run, repeats=11)
            show_ratio("coreshell, every default / BayesFit", default, peer, 4)


def against_bumps(dream: bool) -> None:
    spec = importlib.util.spec_from_file_location("baseline", SHARED / "tools/bumps_baseline.py")
    baseline = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(baseline)
    files = {name: SHARED / f"data/bayesfit/coreshell_{name}.dat" for name in ("saxs", "sans")}
    curves = {name: baseline.read_curve(path) for name, path in files.items()}
    job = coreshell_job('alpha = 1\nstarts = 1\nerrors = "as_given"')
    ours, theirs = [], []
    for _ in range(15):  # in turns, so that both see the same machine
        best, seconds = baseline.timed_fit(baseline.build_problem(curves), method="lm")
        theirs.append(seconds)
        ours.append(cpu_seconds(job.run, repeats=15))
    show_ratio("coreshell, alpha = 1, one start / bumps", np.median(ours), np.median(theirs), 20)
    if not dream:
        return

    np.random.seed(1)  # noqa: NPY002 (bumps draws from the global generator)
    problem = baseline.build_problem(curves)
    problem.setp(best.x)
    options = {"pop": 4, "burn": 300, "steps": 900, "trim": False}
    result, peer_seconds = baseline.timed_fit(problem, method="dream", **options)
    peer = result.state.chains()[1][-900:]
    job = coreshell_job('alpha = 1\nerrors = "as_given"\n[posterior]')
    job.run()
    start = time.process_time()
    draws = job.run().posterior.draws
    seconds = time.process_time() - start
    chains = np.transpose(list(draws.values()), (2, 1, 0))
    # Both are measured with the baseline's estimate of the effective size.
    sizes = baseline.effective_samples(chains), baseline.effective_samples(peer)
    show_ratio(
        "an effective sample / bumps DREAM",
        seconds / sizes[0].min(),
        peer_seconds / sizes[1].min(),
        50,
    )
    shifts, ratios = [], []
    for label, column in zip(result.labels, peer.reshape(-1, 14).T, strict=True):
        name = label.replace("I0", "scale")
        for short, long in (("R", "radii"), ("rho", "contrasts")):
            name = name.replace(short, f"{long}[") + "]" * (short in name)
        shifts.append(abs(draws[name].mean() - column.mean()) / column.std())
        ratios.append(draws[name].std() / column.std())
    print(
        f"  means differ by at most {max(shifts):.2f} sd, and sd by a factor of {min(ratios):.2f} "
        f"to {max(ratios):.2f}; DREAM had {sizes[1].min():.0f} effective samples"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bayesfit", type=Path, help="a checkout of andreashlarsen/BayesFit")
    parser.add_argument("--dream", action="store_true", help="time sampling too (a minute more)")
    arguments = parser.parse_args()
    if not SHARED.is_dir():
        sys.exit("skipped: needs the public data in ../shared")
    if arguments.bayesfit:
        against_bayesfit(arguments.bayesfit)
    else:
        print("BayesFit skipped: give --bayesfit CHECKOUT")
    if importlib.util.find_spec("bumps"):
        against_bumps(arguments.dream)
    else:
        print('bumps skipped: pip install ".[benchmark]"')
