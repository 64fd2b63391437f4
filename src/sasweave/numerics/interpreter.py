"""Runs a tape on a stretch of its grid, giving the value and every derivative in one pass.

A register has one *slot* for its value and one for the derivative in each unknown. A slot is a
number times a row of the workspace, ``factor * rows[row]``, and row 0 holds ones. So arithmetic on
single numbers touches no row, scaling a curve costs nothing, and a derivative that is zero is
skipped. Rows are handed out in order, and those of a loop's body are reused by its next pass.
"""

from __future__ import annotations

from typing import NamedTuple

from sasweave.numerics import operations as op
from sasweave.numerics.arrays import Array, Indices
from sasweave.numerics.compiled import call_address, inlined, inner
from sasweave.numerics.special import apply_function

STRETCH = 512  # points at a time, so that the rows in use stay in cache
ROW = STRETCH + 8  # not a power of two, which would map all rows to the same cache lines
ONES = 0
SCRATCH = 1  # two rows for functions of single numbers
FIRST_FREE = 3


class Registers(NamedTuple):
    """The interpreter's memory."""

    rows: Array  # (row, ROW)
    factor: Array  # (register, slot)
    row: Indices  # (register, slot)
    state: Indices  # (register, 2): a loop's pass and first row, or a sum's first row
    arguments: Array  # of the next external call
    callback: int  # address of the function that makes external calls


@inlined
def _sum(
    rows: Array, n: int, top: int, f: float, r: int, g: float, s: int
) -> tuple[float, int, int]:
    """Return the slot (f, r) + (g, s), and the next free row."""
    if f == 0:
        return g, s, top
    if g == 0:
        return f, r, top
    if r == s:
        return f + g, r, top
    _add_rows(rows[top], f, rows[r], g, rows[s], n)
    return 1.0, top, top + 1


@inlined
def _product(
    rows: Array, n: int, top: int, f: float, r: int, g: float, s: int
) -> tuple[float, int, int]:
    """Return the slot (f, r) * (g, s), and the next free row."""
    if f == 0 or g == 0:
        return 0.0, ONES, top
    if r == ONES or s == ONES:
        return f * g, r + s, top
    _multiply_rows(rows[top], rows[r], rows[s], n)
    return f * g, top, top + 1


@inner
def _add_rows(out: Array, f: float, a: Array, g: float, b: Array, n: int) -> None:
    for i in range(n):
        out[i] = f * a[i] + g * b[i]


@inner
def _multiply_rows(out: Array, a: Array, b: Array, n: int) -> None:
    for i in range(n):
        out[i] = a[i] * b[i]


@inner
def _add_to_row(out: Array, f: float, a: Array, n: int) -> None:
    for i in range(n):
        out[i] += f * a[i]


@inner
def run(
    code: Indices,
    constants: Array,
    pool: Array,
    x: Array,
    unknowns: Indices,
    slots: int,
    start: int,
    count: int,
    memory: Registers,
) -> None:
    """Run a tape on `count` points from `start`. With one slot, no derivatives are computed."""
    rows, factor, row, state = memory.rows, memory.factor, memory.row, memory.state
    n = (count + 7) // 8 * 8  # whole vectors; the extra points repeat the last
    top = FIRST_FREE + start * 0  # not a literal, for which numba would compile callees again
    here = 0
    while here < len(code):
        kind, t, a, b = code[here, 0], code[here, 1], code[here, 2], code[here, 3]
        c, d = constants[here, 0], constants[here, 1]
        here += 1
        if kind == op.LINEAR:
            for p in range(slots):
                factor[t, p], row[t, p], top = _sum(
                    rows, n, top, c * factor[a, p], row[a, p], d * factor[b, p], row[b, p]
                )
        elif kind == op.MULTIPLY:
            fa, ra, fb, rb = factor[a, 0], row[a, 0], factor[b, 0], row[b, 0]
            factor[t, 0], row[t, 0], top = _product(rows, n, top, fa, ra, fb, rb)
            for p in range(1, slots):
                f, r, top = _product(rows, n, top, factor[a, p], row[a, p], fb, rb)
                g, s, top = _product(rows, n, top, fa, ra, factor[b, p], row[b, p])
                factor[t, p], row[t, p], top = _sum(rows, n, top, f, r, g, s)
        elif kind <= op.STEP:
            fa, ra = factor[a, 0], row[a, 0]
            if kind == op.POWER and c == 2:
                factor[t, 0], row[t, 0], top = _product(rows, n, top, fa, ra, fa, ra)
                g, s = 2 * fa, ra
            else:
                single = ra == ONES
                out = SCRATCH if single else top
                apply_function(kind, c, fa, rows[ra], rows[out], rows[out + 1], 1 if single else n)
                if single:
                    factor[t, 0], row[t, 0], g, s = rows[out, 0], ONES, rows[out + 1, 0], ONES
                else:
                    factor[t, 0], row[t, 0], g, s = 1.0, out, 1.0, out + 1
                    top += 2
            if kind == op.STEP:
                g = 0.0
            # In f(q r), all the unknowns behind r share the one row q f'.
            source, shared, f = -1, ONES, 0.0
            for p in range(1, slots):
                if factor[a, p] != 0 and row[a, p] != source:
                    source = row[a, p]
                    f, shared, top = _product(rows, n, top, g, s, 1.0, source)
                factor[t, p], row[t, p] = f * factor[a, p] if factor[a, p] != 0 else 0.0, shared
        elif kind == op.ACCUMULATE:
            for p in range(slots):
                f, r, own = factor[a, p], row[a, p], state[t, 0] + p
                if f == 0:
                    continue
                if row[t, p] != ONES:
                    _add_to_row(rows[own], f, rows[r], n)
                elif r == ONES:
                    factor[t, p] += f
                else:
                    _add_rows(rows[own], f, rows[r], factor[t, p], rows[ONES], n)
                    factor[t, p], row[t, p] = 1.0, own
        elif kind == op.LOOP:
            state[t, 0], state[t, 1] = 0, top
        elif kind == op.NEXT:
            state[t, 0] += 1
            top = state[t, 1]
            if state[t, 0] < b:
                here -= a + 1
        elif kind == op.ARGUMENT:
            memory.arguments[b] = factor[a, 0]
        elif kind == op.CHAIN:
            for p in range(1, slots):
                factor[t, p], row[t, p], top = _sum(
                    rows, n, top, factor[t, p], row[t, p], factor[a, p], row[t, 0] + 1 + b
                )
        else:
            for p in range(slots):
                factor[t, p], row[t, p] = 0.0, ONES
            if kind == op.UNIT:
                factor[t, 0] = 1.0
            elif kind == op.VARIABLE:
                factor[t, 0] = x[unknowns[a]]
                if slots > 1:
                    factor[t, 1 + a] = 1.0
            elif kind == op.SAMPLE:
                factor[t, 0] = pool[b + state[a, 0]]
            elif kind == op.ZERO:
                state[t, 0] = top
                top += a * slots
            elif kind == op.COLUMN:
                column, copy = pool[a + start :], rows[top]
                for i in range(count):
                    copy[i] = column[i]
                for i in range(count, n):
                    copy[i] = column[count - 1]
                factor[t, 0], row[t, 0] = 1.0, top
                top += 1
            else:
                call_address(memory.callback, a, b, start, top, slots)
                factor[t, 0], row[t, 0] = 1.0, top
                top += 1 + b
