"""Several curves that share unknowns: their values, Jacobians and normal equations."""

from __future__ import annotations

from typing import NamedTuple

from sasweave.numerics.arrays import Array, Indices
from sasweave.numerics.compiled import entry, inner, summing
from sasweave.numerics.interpreter import STRETCH, Registers, run

# Columns of Packed.curves. Each of the first three ends where the next curve's begins.
CODE, UNKNOWN, POINT, GRID, RESULT, BAND = range(6)


class Packed(NamedTuple):
    """The tapes of all curves, and their banded operators from grid to points, end to end."""

    curves: Indices  # (curve + 1, 6); BAND is the curve's first band, or -1 if it has none
    code: Indices
    constants: Array
    pool: Array
    unknowns: Indices  # for each unknown of each tape, its place in x
    bands: Indices  # (band, 3): first grid point, first weight, length
    band_weights: Array


class Workspace(NamedTuple):
    """Memory for evaluating one curve at a time."""

    registers: Registers
    on_grid: Array  # (slot, grid point)
    curve: Array  # (slot, point)


@summing
def _dot(a: Array, b: Array, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@inner
def _scale(out: Array, factor: float, values: Array, weight: Array, n: int) -> None:
    for i in range(n):
        out[i] = factor * values[i] * weight[i]


@inner
def _evaluate(
    packed: Packed, j: int, x: Array, weight: Array, derivatives: bool, work: Workspace
) -> int:
    """Put `weight` times curve j and its derivatives in `work.curve`. Return the slots used."""
    this, following, memory = packed.curves[j], packed.curves[j + 1], work.registers
    unknowns = packed.unknowns[this[UNKNOWN] : following[UNKNOWN]]
    code = packed.code[this[CODE] : following[CODE]]
    constants = packed.constants[this[CODE] : following[CODE]]
    slots = 1 + len(unknowns) if derivatives else 1
    banded = this[BAND] >= 0
    out = work.on_grid if banded else work.curve
    for start in range(0, this[GRID], STRETCH):
        count = min(STRETCH, this[GRID] - start)
        run(code, constants, packed.pool, x, unknowns, slots, start, count, memory)
        by = memory.rows[0] if banded else weight[this[POINT] + start :]
        for p in range(slots):
            factor, row = memory.factor[this[RESULT], p], memory.row[this[RESULT], p]
            _scale(out[p][start:], factor, memory.rows[row if factor != 0 else 0], by, count)
    if banded:
        for i in range(following[POINT] - this[POINT]):
            band = packed.bands[this[BAND] + i]
            for p in range(slots):
                smeared = _dot(packed.band_weights[band[1] :], out[p][band[0] :], band[2])
                work.curve[p, i] = smeared * weight[this[POINT] + i]
    return slots


@inner
def gram(
    packed: Packed,
    j: int,
    x: Array,
    y: Array,
    weight: Array,
    derivatives: bool,
    work: Workspace,
    out: Array,
) -> int:
    """Put [r J]'[r J] of curve j in `out`, with r = weight (curve - y). Return its size."""
    slots = _evaluate(packed, j, x, weight, derivatives, work)
    first = packed.curves[j, POINT]
    n = packed.curves[j + 1, POINT] - first
    residual, data, by = work.curve[0], y[first:], weight[first:]
    for i in range(n):
        residual[i] -= data[i] * by[i]
    padded = (n + 31) // 32 * 32  # a loop's odd end is slower than a few more zeros
    for p in range(slots):
        for i in range(n, padded):
            work.curve[p, i] = 0.0
        for k in range(p + 1):
            out[p, k] = out[k, p] = _dot(work.curve[p], work.curve[k], padded)
    return slots


@entry
def fill_grams(
    packed: Packed, work: Workspace, x: Array, data: Indices, y: Array, weight: Array, out: Array
) -> None:
    """Fill `out` (item, curve, slot, slot). `data` gives each item's row of `y` and `weight`."""
    for b in range(len(out)):
        values, by = y[data[b] % len(y)], weight[data[b] % len(weight)]
        for j in range(out.shape[1]):
            gram(packed, j, x[b % len(x)], values, by, out.shape[2] > 1, work, out[b, j])


@entry
def fill_curves(packed: Packed, work: Workspace, x: Array, weight: Array, out: Array) -> None:
    """Fill `out` (item, 1 or 1 + unknown, point) with the curves and their derivatives."""
    for b in range(len(x)):
        for j in range(len(packed.curves) - 1):
            this = packed.curves[j]
            for p in range(_evaluate(packed, j, x[b], weight, out.shape[1] > 1, work)):
                place = 1 + packed.unknowns[this[UNKNOWN] + p - 1] if p else 0
                target = out[b, place][this[POINT] :]
                for i in range(packed.curves[j + 1, POINT] - this[POINT]):
                    target[i] = work.curve[p, i]
