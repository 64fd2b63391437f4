"""Timing and reporting shared by the benchmarks. Import it first: it pins BLAS to one thread."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def cpu_seconds(work: Callable[[], object], *, repeats: int = 5, warm: bool = True) -> float:
    """Return the median CPU time of `work`, after one untimed call if `warm`."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


def show_ratio(label: str, ours: float, peer: float, target: float) -> None:
    """Print our time beside a peer's, and whether their ratio meets the target."""
    verdict = "met" if peer / ours >= target else "MISSED"
    print(
        f"{label:<44} {ours * 1e3:10.2f} ms   peer {peer * 1e3:10.1f} ms   "
        f"{peer / ours:7.1f}x   target {target:g}x {verdict}"
    )


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def sasweave(*arguments: object) -> list[str]:
    """Return the command line that runs sasweave in this environment."""
    return [sys.executable, "-m", "sasweave", *map(str, arguments)]


# A child inherits its parent's peak memory, so a small process starts the command and reports.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
kilobytes = used.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, kilobytes / 1024)
"""


def cold(command: list[str], scratch: Path, **options: Any) -> Cost:
    """Return the cost of a new process, with bytecode cached in `scratch` as pip would leave it."""
    cache = {"MPLBACKEND": "Agg", "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    environment = os.environ | cache
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    measuring = [sys.executable, "-c", _MEASURE, *command]
    done = subprocess.run(measuring, env=environment, stdout=subprocess.PIPE, check=True, **options)
    return Cost(*map(float, done.stdout.split()))
