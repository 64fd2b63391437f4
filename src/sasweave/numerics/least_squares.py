"""Bounded Levenberg-Marquardt for a batch of problems with Gaussian penalties.

Each item minimises ``|weight (curves(x) - y)|^2 + sum precision (x - mean)^2`` within its bounds.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from sasweave.numerics.arrays import Array, Indices
from sasweave.numerics.compiled import entry, inner
from sasweave.numerics.normal_equations import UNKNOWN, Packed, Workspace, gram

# A step covers at most this share of the way to a bound. Landing on it could be final: a shell of
# zero radius, for one, has no gradient that would bring it back.
_APPROACH = 0.95
_LEAST_DAMPING = 1e-13


class Batch(NamedTuple):
    """The problems, one in each row. An array with one row serves every item."""

    data: Indices  # each item's row of y and weight
    y: Array
    weight: Array
    mean: Array
    precision: Array
    lower: Array
    upper: Array


class Scratch(NamedTuple):
    """Memory for the optimiser."""

    local: Array  # one curve's Gram matrix
    systems: Array  # (3, 1 + unknown, 1 + unknown): accepted, trial, Cholesky factor
    vectors: Array  # (6, unknown)
    places: Indices  # (3, unknown)


@inner
def _assemble(
    packed: Packed, work: Workspace, batch: Batch, b: int, x: Array, local: Array, system: Array
) -> None:
    """Fill `system` with the objective at [0, 0], half its gradient and half its curvature."""
    n = len(x)
    for p in range(n + 1):
        for k in range(n + 1):
            system[p, k] = 0.0
    data = batch.data[b]
    y, weight = batch.y[data % len(batch.y)], batch.weight[data % len(batch.weight)]
    for j in range(len(packed.curves) - 1):
        slots = gram(packed, j, x, y, weight, n > 0, work, local)
        unknowns = packed.unknowns[packed.curves[j, UNKNOWN] :]
        system[0, 0] += local[0, 0]
        for p in range(1, slots):
            target = system[1 + unknowns[p - 1]]
            target[0] += local[p, 0]
            for k in range(1, slots):
                target[1 + unknowns[k - 1]] += local[p, k]
    mean, precision = batch.mean[b % len(batch.mean)], batch.precision[b % len(batch.precision)]
    for p in range(n):
        system[0, 0] += precision[p] * (x[p] - mean[p]) ** 2
        system[p + 1, 0] += precision[p] * (x[p] - mean[p])
        system[p + 1, p + 1] += precision[p]
        if not math.isfinite(system[p + 1, p + 1]):
            system[0, 0] = math.inf


@inner
def _slope(system: Array, p: int, step: Array) -> float:
    """Return half the quadratic model's derivative in unknown p after `step`."""
    slope: float = system[p + 1, 0]
    for k in range(len(step)):
        slope += system[p + 1, k + 1] * step[k]
    return slope


@inner
def _solve_in_box(system: Array, damping: float, scratch: Scratch) -> float:
    """Minimise the damped quadratic model within the box, by active sets.

    Return the decrease that the undamped model predicts, or -1 if the damping is too small.
    """
    vectors, factor = scratch.vectors, scratch.systems[2]
    scale, low, high, step, move = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    pinned, free, first = scratch.places[0], scratch.places[1], scratch.places[2]
    n = len(step)
    for p in range(n):
        step[p] = 0.0
        pinned[p] = 2 if low[p] == high[p] or scale[p] == 0 else 0  # else -1 or 1 on a face
    for _ in range(2 * n + 1):
        m = 0
        for p in range(n - 1, -1, -1):  # shared unknowns come first; last, they fill in no zeros
            if pinned[p] == 0:
                free[m] = p
                m += 1
        for i in range(m):  # Cholesky, with reciprocal pivots, and forward substitution
            p = free[i]
            right = -_slope(system, p, step) - damping * scale[p] * step[p]
            pivot = system[p + 1, p + 1] + damping * scale[p]
            first[i] = 0
            while first[i] < i and system[p + 1, free[first[i]] + 1] == 0:
                first[i] += 1
            for k in range(first[i], i):
                value = system[p + 1, free[k] + 1]
                for h in range(max(first[i], first[k]), k):
                    value -= factor[i, h] * factor[k, h]
                value *= factor[k, k]
                factor[i, k] = value
                pivot -= value * value
                right -= value * move[k]
            if not pivot > 0:
                return -1.0
            factor[i, i] = 1 / math.sqrt(pivot)
            move[i] = right * factor[i, i]
        share, hit = 1.0, -1
        for i in range(m - 1, -1, -1):
            move[i] *= factor[i, i]
            for k in range(first[i], i):
                move[k] -= factor[i, k] * move[i]
            room = (high[free[i]] if move[i] > 0 else low[free[i]]) - step[free[i]]
            if abs(room) < share * abs(move[i]):
                share, hit = abs(room / move[i]), i
        for i in range(m):
            step[free[i]] += share * move[i]
        if hit >= 0:
            pinned[free[hit]] = 1 if move[hit] > 0 else -1
            continue
        released = False
        for p in range(n):
            if abs(pinned[p]) == 1:
                pull = _slope(system, p, step) + damping * scale[p] * step[p]
                if pinned[p] * pull > 0:
                    pinned[p], released = 0, True
        if not released:
            break
    decrease = 0.0
    for p in range(n):
        decrease -= step[p] * (system[p + 1, 0] + _slope(system, p, step))
    return max(decrease, 0.0)


@entry
def minimise(
    packed: Packed,
    work: Workspace,
    batch: Batch,
    scratch: Scratch,
    x: Array,
    run_length: int,
    damping_at_start: float,
    tolerance: float,
    most_steps: int,
    objective: Array,
    steps: Indices,
) -> None:
    """Move each row of `x` to its minimum.

    Within each run of `run_length` items, an item starts where the one before ended. `steps` gets
    the number of evaluations, negated where the relative `tolerance` was not reached.
    """
    vectors, n = scratch.vectors, x.shape[1]
    scale, low, high, step, trial = vectors[0], vectors[1], vectors[2], vectors[3], vectors[5]
    for b in range(len(x)):
        lower, upper = batch.lower[b % len(batch.lower)], batch.upper[b % len(batch.upper)]
        point, system, other = x[b], scratch.systems[0], scratch.systems[1]
        for p in range(n):
            point[p] = min(max(x[b - 1 if b % run_length else b, p], lower[p]), upper[p])
            scale[p] = 0.0
        _assemble(packed, work, batch, b, point, scratch.local, system)
        damping, growth = damping_at_start, 2.0
        refused = converged = False  # refused: a longer step failed, with no real gain since
        count = 1
        while count < most_steps and math.isfinite(system[0, 0]) and damping < 1e30:
            for p in range(n):
                scale[p] = max(scale[p], system[p + 1, p + 1])
                low[p] = _APPROACH * (lower[p] - point[p])
                high[p] = _APPROACH * (upper[p] - point[p])
            predicted = _solve_in_box(system, damping, scratch)
            enough = tolerance * system[0, 0] + 1e-24
            if predicted < 0:
                damping, refused = damping * 100, True
                continue
            if predicted <= enough:
                converged = refused or damping <= _LEAST_DAMPING
                if converged:
                    break
                damping = max(damping * 1e-4, _LEAST_DAMPING)
                continue
            for p in range(n):
                trial[p] = min(max(point[p] + step[p], lower[p]), upper[p])
            _assemble(packed, work, batch, b, trial, scratch.local, other)
            count += 1
            gain = system[0, 0] - other[0, 0]
            if gain > 0:
                system, other = other, system
                for p in range(n):
                    point[p] = trial[p]
                damping *= max(0.1, 1 - (2 * gain / predicted - 1) ** 3)  # after Nielsen (1999)
                damping, growth = max(damping, _LEAST_DAMPING), 2.0
                refused = refused and gain < 100 * enough
            else:
                damping, growth, refused = damping * growth, growth * 2, True
        objective[b] = system[0, 0] if math.isfinite(system[0, 0]) else math.inf
        steps[b] = count if converged else -count
