"""CPU time of the IFT against FreeSAS's auto_bift, and how it grows with the number of points."""

import statistics
from functools import partial

from timing import SHARED, cpu_seconds, show_ratio

import numpy as np  # isort: skip
from ift_shapes import ellipsoid, measure

from sasweave.curve_analysis import assess_errors, guinier, ift, masses
from sasweave.io import read

MEASURED = ("glucose_isomerase.dat", "SASDMF2.dat", "SASDA32.dat")


def against_freesas():
    try:
        from freesas.bift import auto_bift
    except ImportError:
        return print("FreeSAS is not installed, so the comparison is skipped.")
    if not SHARED.is_dir():
        return print("The public data in ../shared are absent, so the comparison is skipped.")
    ratios = []
    for name in MEASURED:
        curve = read(SHARED / "data" / "curves" / name)
        columns = np.column_stack([curve.q, curve.intensity, curve.sigma])
        ours = cpu_seconds(partial(ift, curve))
        peer = cpu_seconds(partial(auto_bift, columns), repeats=3, warm=False)
        show_ratio(f"{name}, {len(curve)} points", ours, peer, 10)
        ratios.append(peer / ours)
    return print(f"median {statistics.median(ratios):.0f}x, target 10x")


def growth():
    print(f"{'points':>7}{'ift':>10}{'errors':>10}{'Guinier':>10}{'masses':>10}   (ms)")
    for points in (50, 400, 2500, 5000, 10_000, 20_000):
        q = np.linspace(0.008, 0.35, points)
        noise = 0.01 * np.sqrt(points / 400)  # the same information at every size
        curve = measure(ellipsoid(24, 40).intensity, np.random.default_rng(0), noise=noise, q=q)
        steps = (ift, assess_errors, guinier, partial(masses, fit=guinier(curve)))
        times = (1e3 * cpu_seconds(partial(step, curve)) for step in steps)
        print(f"{points:7}", *(f"{time:9.2f}" for time in times))


if __name__ == "__main__":
    against_freesas()
    growth()
