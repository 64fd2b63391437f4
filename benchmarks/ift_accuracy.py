"""Accuracy of the IFT on simulated particles, beside FreeSAS's BIFT where that is installed."""

import argparse
import contextlib
import logging
from dataclasses import replace

import timing  # noqa: F401  (pins BLAS to one thread)

import numpy as np  # isort: skip
from ift_shapes import FAMILIES, draw, measure

from sasweave.curve_analysis import assess_errors, ift

NOISES = {"good": 0.003, "fair": 0.015, "poor": 0.05}


def freesas_dmax(curve):
    from freesas.bift import auto_bift

    with contextlib.suppress(Exception), np.errstate(all="ignore"):
        key, _, _ = auto_bift(np.column_stack([curve.q, curve.intensity, curve.sigma])).get_best()
        return key.Dmax
    return np.nan


def covers(interval, truth):
    return interval is not None and interval[0] <= truth <= interval[1]


def scores(shape, curve, *, peer):
    result = ift(curve)
    return {
        "mixed": shape.mixed,
        "rg": abs((result.rg or np.inf) / shape.rg - 1),
        "dmax": abs(result.dmax / shape.dmax - 1),
        "peer": abs(freesas_dmax(curve) / shape.dmax - 1) if peer else np.nan,
        "rg_cover": covers(result.rg_interval95, shape.rg),
        "dmax_cover": covers(result.dmax_interval95, shape.dmax),
        "i0_cover": covers(result.i0_interval95, 1),
        "rg_width": np.ptp(result.rg_interval95 or (0, np.finfo(float).max)) / shape.rg,
        "dmax_width": np.ptp(result.dmax_interval95) / shape.dmax,
    }


def sizes(draws, peer_draws, rng):
    print("Per cent. The last column is the mean dmax error on the curves that both programs did.")
    for level, noise in NOISES.items():
        rows = [
            scores(shape, measure(shape.intensity, rng, noise=noise), peer=index < peer_draws)
            for family in FAMILIES
            for index in range(draws)
            for shape in [draw(family, rng)]
        ]
        for mixed in (False, True):
            x = {k: 100 * np.array([r[k] for r in rows if r["mixed"] == mixed]) for k in rows[0]}
            both = np.isfinite(x["peer"])
            versus = "no peer"
            if both.any():
                versus = f"{x['dmax'][both].mean():.1f} against {x['peer'][both].mean():.1f}"
                versus += f" (median {np.median(x['peer'][both]):.1f})"
            print(
                f"{level} signal, {'mixed ' if mixed else 'single'} contrast: "
                f"Rg error median {np.median(x['rg']):.2f}, worst {x['rg'].max():.2f}; "
                f"coverage Rg {x['rg_cover'].mean():.0f}, dmax {x['dmax_cover'].mean():.0f}, "
                f"I(0) {x['i0_cover'].mean():.0f}; median width Rg {np.median(x['rg_width']):.1f}, "
                f"dmax {np.median(x['dmax_width']):.0f}; dmax error {x['dmax'].mean():.1f}; "
                f"{versus} on {both.sum()} curves"
            )


def error_factors(draws, rng):
    for points, target in ((400, 5), (50, 12)):
        q = np.linspace(0.008, 0.35, points)
        misses, alarms = [], []
        for family in list(FAMILIES) * draws * 5:
            noise = rng.choice(list(NOISES.values()))
            curve = measure(draw(family, rng).intensity, rng, noise=noise, q=q)
            factor = np.exp(rng.uniform(np.log(0.3), np.log(3)))
            found = assess_errors(replace(curve, sigma=curve.sigma / factor))
            misses.append(abs((found.factor if found.reliable else 1) / factor - 1))
            alarms.append(assess_errors(curve).significant)
        print(
            f"{points} points: factors of 0.3 to 3 found with a median error of "
            f"{np.median(misses):.1%} (target {target} %); right errors called wrong in "
            f"{np.mean(alarms):.2%} of {len(alarms)} curves"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=30, help="particles a family and noise level")
    parser.add_argument("--peer-draws", type=int, default=2, help="how many of them FreeSAS gets")
    parser.add_argument("--seed", type=int, default=2024)
    options = parser.parse_args()
    logging.disable()
    try:
        import freesas  # noqa: F401
    except ImportError:
        print("FreeSAS is not installed, so the comparison is skipped.")
        options.peer_draws = 0
    generator = np.random.default_rng(options.seed)
    sizes(options.draws, options.peer_draws, generator)
    error_factors(options.draws, generator)
