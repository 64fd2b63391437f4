"""Timing and reporting shared by the benchmarks. Import it first: it pins BLAS to one thread."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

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
