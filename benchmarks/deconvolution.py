"""Time deconvolution jobs beside the REGALS program (github.com/ando-lab/regals).

Usage: python benchmarks/deconvolution.py --regals PATH_TO_CHECKOUT
"""

import timing  # isort: skip

import argparse
import importlib
import runpy
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import sasweave as sw
from sasweave.deconvolution import RealSpace
from sasweave.deconvolution.basis import limits
from sasweave.deconvolution.factors import evolving_factors
from sasweave.deconvolution.frames import position

AEX = """
task = "deconvolve"
iterations = 50
series.file = "aex.npz"
[components]
monomer.concentration = { basis = "smooth", range = [730, 1270], smoothing = 0 }
dimer.concentration = { basis = "smooth", range = [1150, 1600], smoothing = 0 }
salt.concentration = { basis = "smooth", zero_at = [], good_parameters = 8 }
low_q.concentration = { basis = "smooth", range = [201, inf], zero_at = ["start"], good_parameters = 8 }
"""  # noqa: E501


def reference_time(regals, job):
    """Return the CPU time of the same fit in the reference program, having compared chi2."""
    result, components = job.run(), job.compute.args[1]
    series, x = result.series, position(result.series, result.series.x)
    found = {}

    def fit():
        parts = []
        for component in components.values():
            given, profile = component.concentration, component.profile
            ends = (end in given.zeros() for end in ("start", "end"))
            span = position(series, limits(given, series))
            concentration = regals.concentration_class("smooth", x, *span, given.nodes, *ends)
            basis = ("simple", series.q)
            if isinstance(profile, RealSpace):
                basis = ("realspace", series.q, profile.dmax, profile.nodes)
            parts.append(regals.component(concentration, regals.profile_class(*basis)))
        mixture = regals.mixture(parts)
        for side in ("concentration", "profile"):
            weights = [part.smoothing[side] for part in result.components.values()]
            setattr(mixture, f"lambda_{side}", np.array(weights))
        program = regals.regals(series.intensity, series.sigma)
        found.update(program.run(mixture, lambda n, _: [n >= result.iterations, ""])[1])

    seconds = timing.cpu_seconds(fit, repeats=1, warm=False)
    assert abs(found["x2"] / result.chi2 - 1) < 1e-6, "the two programs ran different fits"
    return seconds


def ion_exchange(folder, scale):
    make = runpy.run_path(str(timing.SHARED / "tools" / "make_aex.py"))["make_aex"]
    np.savez(folder / "aex.npz", **make(scale))
    (folder / "aex.toml").write_text(AEX)
    return sw.load_job(folder / "aex.toml")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regals", type=Path, help="a checkout of github.com/ando-lab/regals")
    checkout = parser.parse_args().regals
    if not (checkout and timing.SHARED.is_dir()):
        print("Skipped: needs --regals and the public data in ../shared.")
        return
    sys.path.insert(0, str(checkout / "python"))
    regals, efa = map(importlib.import_module, ("regals", "efa"))

    for name, target in (("pheh_titration", 25), ("msba_mixing", 25), ("cypa_tjump", 50)):
        job = sw.load_job(timing.SHARED / "jobs" / f"{name}.toml")
        timing.show_ratio(name, timing.cpu_seconds(job.run), reference_time(regals, job), target)

    sec = sw.read_series(timing.SHARED / "data" / "regals" / "PheH_0phe_SEC.mat")
    program = efa.efa(sec.intensity, sec.sigma)
    peer = timing.cpu_seconds(
        lambda: [program.evolving_factors(7, way, 3) for way in ("forward", "reverse")],
        repeats=1,
        warm=False,
    )
    ours = timing.cpu_seconds(lambda: evolving_factors(sec, stride=3))
    timing.show_ratio("evolving factors, PheH SEC", ours, peer, 10)

    with tempfile.TemporaryDirectory() as folder:
        small, large = (ion_exchange(Path(folder), scale) for scale in (1, 10))
    peer = reference_time(regals, small)
    series = [job.compute.args[0] for job in (small, large)]
    for label, works, target in (
        ("synthetic AEX", (small.run, large.run), 50),
        ("synthetic AEX, automatic", [lambda s=s: sw.deconvolve(s) for s in series], 1),
    ):
        short, long = (timing.cpu_seconds(work, repeats=3) for work in works)
        timing.show_ratio(label, short, peer, target)
        tracemalloc.start()
        works[1]()
        peak = 1 + tracemalloc.get_traced_memory()[1] / (2 * series[1].intensity.nbytes)
        tracemalloc.stop()
        print(
            f"  ten times the frames: {long / short:.1f} times as long (target 12); "
            f"peak memory, input included, {peak:.2f} times the input (target 3)"
        )


if __name__ == "__main__":
    main()
