"""A series as its files hold it, and the one path from there to a `Series`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sasweave.data import Series, Source, as_index, match_q
from sasweave.errors import InputError, located
from sasweave.findings import Finding
from sasweave.io.decoding import check_size
from sasweave.io.record import LEAST_SHADOW_FACTOR, Record
from sasweave.io.units import ANGSTROMS, Unit, choose_unit
from sasweave.numerics.arrays import Array, Indices

_NOISE_WINDOW = 51


@dataclass(eq=False)
class Stack:
    """Frames with every row, in the file's unit. Readers fill it in.

    Attributes
    ----------
    intensity, sigma
        Shaped (q, frame). They are changed in place on the way to a series.
    axes
        What the file offers as x, by name; one that is called "x" is the default.
    names
        Each frame's file or title, where it has one.
    """

    format: str
    q: Array
    intensity: Array
    sigma: Array | None
    dq: Array | None = None
    unit: Unit | None = None
    axes: Mapping[str, Array] = field(default_factory=dict)
    names: Sequence[str] = ()
    subtracted: bool = False
    sha256: str = ""
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def to_series(self, path: Path, q_unit: str | None, x: Array, x_label: str) -> Series:
        """Return the series, with unusable points masked and q in 1/A."""
        intensity, notes, findings = self.intensity, [*self.notes], [*self.findings]
        sigma = self.sigma
        if sigma is None:
            sigma = _scatter(self.q, intensity)
            message = "The frames have no errors; these were estimated from the scatter along q."
            remedy = "Give measured errors, above all if the frames were smoothed or interpolated."
            findings.append(Finding("errors_estimated", message, remedy))
        usable = np.isfinite(intensity) & np.isfinite(sigma) & (sigma > 0)
        positive = np.isfinite(self.q) & (self.q > 0)
        usable &= positive[:, None]
        rows, columns = (np.asarray(usable.any(axis=axis)) for axis in (1, 0))
        if not rows.any():
            raise InputError("no point has a positive q, a finite intensity and a positive sigma")
        counts = {"q is not positive": ~positive, "no frame has a usable value": positive & ~rows}
        dropped = {reason: int(flags.sum()) for reason, flags in counts.items() if flags.any()}
        if masked := int(rows.sum()) * int(columns.sum()) - np.count_nonzero(usable):
            intensity[~usable] = sigma[~usable] = np.nan
            notes.append(f"{masked} points are masked in single frames, and carry no weight.")
        if not columns.all():
            empty = np.flatnonzero(~columns).tolist()
            labels = [f"{i} ({self.names[i]})" if self.names else f"{i}" for i in empty]
            message = f"Left out frames with no usable point: {some(labels)}."
            findings.append(Finding("empty_frames", message, "The others keep their numbers."))
        unit, doubts = choose_unit(self.q[rows], q_unit, self.unit)
        source = Source(
            str(path),
            self.sha256,
            self.format,
            unit.name,
            unit.reason,
            dropped,
            (*notes,),
            (*findings, *doubts),
            self.subtracted,
        )
        kept, frames, length = as_index(rows), as_index(columns), ANGSTROMS[unit.name]
        dq = None if self.dq is None else np.nan_to_num(self.dq[kept]) / length
        return Series(
            self.q[kept] / length,
            intensity[kept][:, frames],
            sigma[kept][:, frames],
            x[frames],
            np.flatnonzero(columns),
            x_label,
            name=path.parent.name if "*" in path.name else path.stem or "series",
            source=source,
            dq=dq if dq is not None and dq.min() >= 0 and dq.any() else None,
        )


def some(names: Sequence[str]) -> str:
    """Return the first few of some names."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _scatter(q: Array, intensity: Array) -> Array:
    """Estimate errors from how far each point lies from the cubic through four neighbours."""
    from scipy.ndimage import uniform_filter1d

    if len(q) < 20:
        raise InputError("the frames have no errors, and too few points to estimate any. Add them")
    order = np.argsort(q)
    squares = np.diff(intensity[order], 4, axis=0) ** 2 / 70  # 70 = 1 + 16 + 36 + 16 + 1
    present = np.isfinite(squares)
    sums = uniform_filter1d(np.where(present, squares, 0), _NOISE_WINDOW, axis=0)
    shares = uniform_filter1d(present.astype(float), _NOISE_WINDOW, axis=0)
    sigma = np.empty_like(intensity)
    sigma[order] = np.pad(np.sqrt(np.abs(sums) / shares.clip(1e-3)), ((2, 2), (0, 0)), "edge")
    return sigma


def stack_records(names: Sequence[str], load: Callable[[int], Record | None]) -> Stack:
    """Put curves on the one q grid that they share. Points that a curve lacks are masked.

    `load` returns the curve of each name in turn, or None for one that cannot be read.
    """
    stack, first = None, ""
    with_errors = np.zeros(len(names), dtype=bool)
    for index, name in enumerate(names):
        record = load(index)
        if record is None:
            continue
        if stack is None:
            check_size(len(names) * len(record.q))
            blank = [np.full((len(names), len(record.q)), np.nan).T for _ in range(2)]
            stack = Stack(record.format, record.q, blank[0], blank[1], record.dq, record.unit)
            stack.names, first = names, name
            stack.findings += [f for f in record.findings if f.code != "damaged_rows"]
        for finding in record.findings:
            if finding.code == "damaged_rows" and len(stack.findings) < 5:
                stack.findings.append(
                    Finding(finding.code, f"{name}: {finding.message}", finding.remedy)
                )
        with located(f"{first} and {name}"):
            _insert(stack, index, record)
        with_errors[index] = record.errors() is not None
    if stack is None:
        raise InputError("none of the files holds a curve")
    if not with_errors.any():
        stack.sigma = None
    for index in np.flatnonzero(~with_errors & with_errors.any()).tolist():
        if np.nan_to_num(stack.intensity[:, index]).any():
            raise InputError(f"{names[index]} has no errors, unlike other frames. Add them")
    return stack


def _insert(stack: Stack, index: int, record: Record) -> None:
    """Fill one column, adding any q values that the frames so far have lacked."""
    assert stack.sigma is not None
    rows: Indices | slice = slice(None)
    if record.q is not stack.q and not np.array_equal(record.q, stack.q, equal_nan=True):
        record = record.select(np.isfinite(record.q))
        found, rows = match_q(record.q, stack.q)
        if not found.all():
            q = np.concatenate([stack.q, record.q[~found]])
            check_size(len(q) * len(stack.names))
            order, extra = np.argsort(q), ((0, len(q) - len(stack.q)), (0, 0))
            stack.intensity, stack.sigma = (
                np.pad(values, extra, constant_values=np.nan)[order]
                for values in (stack.intensity, stack.sigma)
            )
            if stack.dq is not None and record.dq is not None:
                stack.dq = np.concatenate([stack.dq, record.dq[~found]])[order]
            else:
                stack.dq = None
            stack.q = q[order]
            rows = match_q(record.q, stack.q)[1]
    lit = True if record.shadow is None else ~(record.shadow < LEAST_SHADOW_FACTOR)
    stack.intensity[rows, index] = np.where(lit, record.intensity, np.nan)
    if record.sigma is not None:
        stack.sigma[rows, index] = record.sigma
