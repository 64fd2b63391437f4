"""A set of formulas with shared unknowns, ready to be evaluated and fitted in batches.

Importing this module loads numba.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from sasweave.numerics import least_squares, normal_equations
from sasweave.numerics.arrays import Array, Flags, Indices
from sasweave.numerics.expressions import Value, Variable
from sasweave.numerics.interpreter import FIRST_FREE, ONES, ROW, STRETCH, Registers
from sasweave.numerics.least_squares import Batch, Scratch
from sasweave.numerics.normal_equations import Packed, Workspace
from sasweave.numerics.tape import FIELDS, Pool, Tape

_Callback = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 5)
_spare_rows: list[Array] = []  # kept between calls: touching fresh memory costs more than a fit


class Banded(Protocol):
    """A linear operator whose row i weights consecutive grid points from ``first[i]``."""

    @property
    def first(self) -> Indices: ...
    @property
    def offsets(self) -> Indices: ...
    @property
    def weights(self) -> Array: ...


class Formula(NamedTuple):
    """A curve's formula on a grid of `size` points, and the operator to its own points, if any."""

    value: Value
    size: int
    operator: Banded | None = None


@dataclass(frozen=True, eq=False)
class Minima:
    """Where each item of a batch ended."""

    x: Array
    objective: Array
    converged: Flags


def is_compiled() -> bool:
    """Return whether the engine can be loaded from disk, without compiling it first."""
    dispatcher: Any = least_squares.minimise
    return bool(dispatcher.signatures or dispatcher._cache._cache_file._load_index())


class System:
    """Curves laid end to end. Every `x` holds values for `unknowns`, one item in each row.

    Other arrays hold one row for each item, or one for all. Where `data` is given, it names each
    item's row of `y` and `weight` instead.

    Attributes
    ----------
    edges
        Curve j has the points ``edges[j]:edges[j + 1]``.
    places
        For each curve, the indices of the unknowns that it depends on.
    work
        Roughly the arithmetic operations of one step of the optimiser.
    """

    def __init__(self, formulas: Sequence[Formula], unknowns: Sequence[Variable]) -> None:
        index = {unknown: place for place, unknown in enumerate(unknowns)}
        pool = Pool()
        code: list[float] = []
        places: list[int] = []
        table, bands, weights = [], [np.zeros((0, 3), np.int64)], [np.zeros(0)]
        self.size, self.edges, self.places = len(unknowns), [0], []
        self._rows = self._registers = self._arguments = 0
        self.work = 30 * self.size**2
        for value, size, operator in formulas:
            tape = Tape(value, size, pool)
            band = -1 if operator is None else sum(map(len, bands))
            table.append(
                (len(code) // FIELDS, len(places), self.edges[-1], size, tape.result, band)
            )
            if operator is not None:
                starts = operator.offsets[:-1] + sum(map(len, weights))
                bands.append(np.column_stack([operator.first, starts, np.diff(operator.offsets)]))
                weights.append(operator.weights)
            self.edges.append(self.edges[-1] + (size if operator is None else len(operator.first)))
            self.places.append([index[unknown] for unknown in tape.unknowns])
            self.work += (tape.work + 1) * size * (1 + len(tape.unknowns))
            code += tape.code
            places += self.places[-1]
            rows = (3 * len(tape.on_grid) + tape.extra_rows) * (1 + len(tape.unknowns))
            self._rows = max(self._rows, FIRST_FREE + rows + tape.extra_rows)
            self._registers = max(self._registers, tape.registers)
            self._arguments = max(self._arguments, tape.extra_rows)
        table.append((len(code) // FIELDS, len(places), self.edges[-1], 0, 0, 0))
        instructions = np.array(code, float).reshape(-1, FIELDS)
        self._packed = Packed(
            np.array(table, np.int64),
            instructions[:, :4].astype(np.int64),
            instructions[:, 4:].copy(),
            np.concatenate(pool.arrays, dtype=float),
            np.array(places, np.int64),
            np.concatenate(bands),
            np.concatenate(weights),
        )
        self._functions = pool.functions
        self._spare: list[tuple[Any, ...]] = []
        self._slots = 1 + max(map(len, self.places))
        longest = max(end - start for start, end in zip(self.edges, self.edges[1:], strict=False))
        self._lengths = max(formula.size for formula in formulas), (longest + 31) // 32 * 32 + 8

    def curves(self, x: Array) -> Array:
        """Return the curves, shaped (item, point)."""
        return self._curves(x, 1)[:, 0]

    def jacobians(self, x: Array) -> tuple[Array, Array]:
        """Return the curves and their derivatives, shaped (item, unknown, point)."""
        out = self._curves(x, 1 + self.size)
        return out[:, 0], out[:, 1:]

    def chi2(self, x: Array, y: Array, weight: Array, data: Indices | None = None) -> Array:
        """Return each curve's sum of (weight * (curve - y))^2, shaped (item, curve)."""
        return self._grams(x, y, weight, data, 1)[:, :, 0, 0]

    def normal_equations(
        self, x: Array, y: Array, weight: Array, data: Indices | None = None
    ) -> list[Array]:
        """Return [r J]'[r J] of each curve j, for the weighted residuals r.

        Each is shaped (item, 1 + n, 1 + n), for the n unknowns ``places[j]``.
        """
        grams = self._grams(x, y, weight, data, self._slots)
        return [grams[:, j, : 1 + len(p), : 1 + len(p)] for j, p in enumerate(self.places)]

    def minimise(
        self,
        start: Array,
        y: Array,
        weight: Array,
        data: Indices | None = None,
        *,
        mean: Array,
        precision: Array,
        lower: Array,
        upper: Array,
        run_length: int = 1,
        near: bool = False,
        tolerance: float = 1e-9,
        most_steps: int = 500,
    ) -> Minima:
        """Minimise ``|weight (curves(x) - y)|^2 + sum precision (x - mean)^2`` within bounds.

        Equal bounds fix an unknown. Within each run of `run_length` items, an item starts where the
        one before ended. `near` says that the starts are close to their minima. `tolerance` is
        relative to the objective.
        """
        n = self.size
        start, *per_unknown = (_rows(row, n) for row in (start, mean, precision, lower, upper))
        batch = Batch(*self._data(y, weight, data, start, *per_unknown), *per_unknown)
        x = np.empty((len(batch.data), n))
        x[:] = start
        scratch = Scratch(
            np.empty((self._slots, self._slots)),
            np.empty((3, n + 1, n + 1)),
            np.empty((6, n)),
            np.empty((3, n), np.int64),
        )
        objective, steps = np.empty(len(x)), np.empty(len(x), np.int64)
        settings = run_length, 1e-7 if near else 1e-3, float(tolerance), most_steps
        self._call(least_squares.minimise, batch, scratch, x, *settings, objective, steps)
        return Minima(x, objective, steps > 0)

    def _curves(self, x: Array, slots: int) -> Array:
        x = _rows(x, self.size)
        out = np.zeros((len(x), slots, self.edges[-1]))
        self._call(normal_equations.fill_curves, x, np.ones(self.edges[-1]), out)
        return out

    def _grams(self, x: Array, y: Array, weight: Array, data: Indices | None, slots: int) -> Array:
        x = _rows(x, self.size)
        inputs = self._data(y, weight, data, x)
        out = np.empty((len(inputs[0]), len(self.places), slots, slots))
        self._call(normal_equations.fill_grams, x, *inputs, out)
        return out

    def _data(
        self, y: Array, weight: Array, data: Indices | None, *others: Array
    ) -> tuple[Indices, Array, Array]:
        """Return each item's row of the data, and the data."""
        y, weight = _rows(y, self.edges[-1]), _rows(weight, self.edges[-1])
        lengths = {len(array) for array in (*others, *((y, weight) if data is None else (data,)))}
        if len(lengths - {1}) > 1:
            raise ValueError(f"arrays disagree on the number of items: {sorted(lengths)}")
        items = 0 if 0 in lengths else max(lengths)
        return np.arange(items) if data is None else np.full(items, data, np.int64), y, weight

    def _call(self, function: Callable[..., None], *arguments: Any) -> None:
        """Call a compiled function with memory of its own, so that threads can share a system."""
        try:
            rows = _spare_rows.pop()
        except IndexError:
            rows = np.empty((0, ROW))
        if len(rows) < self._rows:
            rows = _aligned(self._rows, ROW)
            rows[ONES] = 1.0
        try:
            factor, row, state, values, on_grid, curve = arrays = self._spare.pop()
        except IndexError:
            factor, row, state, values, on_grid, curve = arrays = self._new_arrays()
        calls = _ExternalCalls(self._functions, rows, values) if self._functions else None
        registers = Registers(rows, factor, row, state, values, calls.address if calls else 0)
        function(self._packed, Workspace(registers, on_grid, curve), *arguments)
        self._spare.append(arrays)
        _spare_rows.append(rows)
        if calls and calls.error:
            raise calls.error

    def _new_arrays(self) -> tuple[Any, ...]:
        shape = self._registers, self._slots
        return (
            np.empty(shape),
            np.empty(shape, np.int64),
            np.empty((self._registers, 2), np.int64),
            np.empty(self._arguments),
            *(_aligned(self._slots, length) for length in self._lengths),
        )


class _ExternalCalls:
    """Serves a tape's calls to Python functions, with derivatives by forward differences."""

    def __init__(self, functions: list[Callable[..., Array]], rows: Array, values: Array) -> None:
        self.functions, self.rows, self.values = functions, rows, values
        self.error: BaseException | None = None
        self.latest: dict[int, tuple[object, Array]] = {}
        self.callback = _Callback(self.serve)
        self.address = ctypes.cast(self.callback, ctypes.c_void_p).value or 0

    def serve(self, number: int, count: int, start: int, top: int, slots: int) -> None:
        self.rows[top : top + 1 + count] = np.nan
        if self.error:
            return
        try:  # an exception cannot cross compiled code, so it is raised again afterwards
            # The function always sees its whole grid: it need not work point by point.
            key = self.values[:count].tolist(), slots > 1
            if number not in self.latest or self.latest[number][0] != key:
                self.latest[number] = key, _with_differences(self.functions[number], *key)
            stretch = self.latest[number][1][:, start : start + STRETCH]
            self.rows[top : top + len(stretch), : stretch.shape[1]] = stretch
        except BaseException as error:
            self.error = error


def _with_differences(function: Callable[..., Array], at: list[float], derivatives: bool) -> Array:
    out = [np.array(function(*at), float)]
    for k, value in enumerate(at if derivatives else ()):
        moved = value + (1e-7 * abs(value) or 1e-9)
        out.append((function(*at[:k], moved, *at[k + 1 :]) - out[0]) / (moved - value))
    return np.array(out)


def _rows(values: Array, width: int) -> Array:
    """Return `values` in the one layout that is compiled. Compiled code checks no bounds."""
    if values.ndim not in (1, 2) or values.shape[-1] != width:
        raise ValueError(f"expected rows of {width} values, not the shape {values.shape}")
    if not (values.flags.carray and values.dtype == np.float64):
        values = np.array(values, float, order="C")
    return values if values.ndim == 2 else values[None]


def _aligned(rows: int, width: int) -> Array:
    """Return an empty array that starts on a cache line, which vector instructions favour."""
    buffer = np.empty(rows * width + 8)
    skip = -buffer.__array_interface__["data"][0] % 64 // 8
    return buffer[skip : skip + rows * width].reshape(rows, width)
