"""Loading a folder of frames, beside a loop over ``numpy.genfromtxt``.

Usage: python benchmarks/reading.py [--frames 2000] [--points 1000]

The frames are simulated in a temporary folder, which takes 1 GB at ten times the default count.
"""

import timing  # isort: skip

import argparse
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import sasweave

STYLES = {
    "plain": {"fmt": "%.8e"},
    "with header and footer": {
        "fmt": "%.8E",
        "header": "## DATA:\n\nQ  I(Q)  Error",
        "footer": "## HEADER:\n" + '"counter": 1.5,\n' * 100,
    },
    "CSV": {"fmt": "%.6g", "delimiter": ","},
}


def write_frames(folder: Path, frames: int, points: int, style: dict) -> None:
    """Write a run whose frames cycle through 20 noisy curves."""
    rng = np.random.default_rng(0)
    q = np.linspace(0.005, 0.5, points)
    folder.mkdir()
    for index in range(frames):
        path = folder / f"frame_{index}.dat"
        if index < 20:
            sigma = 0.001 / np.sqrt(q)
            np.savetxt(path, np.c_[q, rng.normal(np.exp(-300 * q**2), sigma), sigma], **style)
        else:
            path.write_bytes((folder / f"frame_{index % 20}.dat").read_bytes())


def seconds_to_load(folder: Path) -> float:
    return timing.cpu_seconds(lambda: sasweave.read_series(folder), repeats=3)


def seconds_for_peer(folder: Path, delimiter: str | None) -> float:
    def loop() -> np.ndarray:
        return np.array([np.genfromtxt(f, delimiter=delimiter) for f in sorted(folder.iterdir())])

    return timing.cpu_seconds(loop, repeats=3, warm=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=2000)
    parser.add_argument("--points", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        seconds = {}
        for name, style in STYLES.items():
            folder = Path(scratch, name)
            write_frames(folder, options.frames, options.points, style)
            seconds[name] = seconds_to_load(folder)
            peer = seconds_for_peer(folder, style.get("delimiter"))
            timing.show_ratio(f"{options.frames} frames, {name}", seconds[name], peer, 2)

        folder = Path(scratch, "long")
        write_frames(folder, 10 * options.frames, options.points, STYLES["plain"])
        growth = seconds_to_load(folder) / seconds["plain"]
        verdict = "met" if growth <= 12 else "MISSED"
        print(f"ten times the frames take {growth:.1f} times as long   target 12 {verdict}")
        tracemalloc.start()
        series = sasweave.read_series(folder)
        peak = tracemalloc.get_traced_memory()[1] / (2 * series.intensity.nbytes)
        print(f"peak memory is {peak:.2f} times the series")


if __name__ == "__main__":
    main()
