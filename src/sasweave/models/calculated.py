"""The calculated curve of one member of an ensemble."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from sasweave import io
from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.models.grid import Grid
from sasweave.numerics.arrays import Array

_CURVE_SUFFIXES = {".abs", ".csv", ".dat", ".fit", ".int", ".out", ".txt"}
_ROUNDING = 1e-4  # by which a q in a file may fall short of the data's


@dataclass(frozen=True, eq=False)
class Member:
    """A curve at rising q, interpolated as an even function of q so that it reaches q = 0."""

    q: Array
    intensity: Array
    origin: str

    def __post_init__(self) -> None:
        if len(self.q) < 4 or self.intensity[0] <= 0:
            raise InputError("a calculated curve needs 4 or more points, and a positive start")

    @cached_property
    def _spline(self) -> Callable[[Array], Array]:
        # Of the intensity, which is band-limited; its logarithm is sharp at every minimum.
        from scipy.interpolate import make_interp_spline

        mirrored = np.flatnonzero(self.q)[::-1]
        q = np.r_[-self.q[mirrored], self.q]
        spline: Callable[[Array], Array] = make_interp_spline(
            q, np.r_[self.intensity[mirrored], self.intensity], k=5
        )
        return spline

    def at(self, q: Array) -> Array:
        """Return the intensity, which is held constant above the last q."""
        return self._spline(np.minimum(q, self.q[-1]))

    @cached_property
    def forward(self) -> float:
        """I(0)."""
        return float(self.at(np.zeros(1))[0])

    @property
    def size(self) -> float:
        """A generous diameter: 5 over the last q before I has changed by a third, or 4.5 Rg."""
        changed = np.abs(self.intensity / self.intensity[0] - 1) > 1 / 3
        return 5 / float(self.q[max(int(np.argmax(changed)) - 1, 1) if changed.any() else -1])

    def on(self, grid: Grid) -> Array:
        """Return the intensity on a grid. Smearing may look a little beyond the data's ends."""
        low, high = grid.measured or (grid.values.min(), grid.q_max)
        if low < self.q[0] * (1 - _ROUNDING) or high > self.q[-1] * (1 + _ROUNDING):
            raise InputError(
                f"it spans q = {self.q[0]:.4g} to {self.q[-1]:.4g} 1/A, but {low:.4g} to "
                f"{high:.4g} is needed. Calculate it over a wider range, or narrow the q_range"
            )
        return self.at(grid.values)


def member(given: Curve | str | PathLike[str], q_unit: str | None) -> Member:
    """Return a curve, that of a file, or the mean over a folder or over a pattern's files."""
    if isinstance(given, Curve):
        q, first = np.unique(given.q, return_index=True)
        return Member(q, given.intensity[first], f"is the curve '{given.name}'.")
    if not isinstance(given, str | PathLike):
        raise InputError(f"give a curve, a file or a folder, not {given!r}")
    first_file, *others = _files(Path(given))
    q, intensity, source = io.read_calculated(first_file, q_unit=q_unit)
    summed, low, high = intensity.copy(), q[0], q[-1]
    for file in others:
        frame = io.read_calculated(file, q_unit=source.q_unit)
        if np.array_equal(frame.q, q):
            summed += frame.intensity
        else:
            summed += Member(frame.q, frame.intensity, "").at(q)
            low, high = max(low, frame.q[0]), min(high, frame.q[-1])
    common = (q >= low * (1 - _ROUNDING)) & (q <= high * (1 + _ROUNDING))
    what = f"the mean of {1 + len(others)} files in {given}. The first" if others else "one file"
    origin = f"is {what}: {' '.join(source.statements())}"
    return Member(q[common], summed[common] / (1 + len(others)), origin)


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() in _CURVE_SUFFIXES]
    elif "*" in path.name:
        files = list(path.parent.glob(path.name))
    else:
        return [path]
    files = sorted(file for file in files if file.is_file() and not file.name.startswith("."))
    if not files:
        raise InputError(f"{path} holds no curves. Name the files by a pattern, as in frames/*.int")
    suffixes = sorted({file.suffix.lower() for file in files})
    if len(suffixes) > 1:  # programs write one frame several times, on different scales
        raise InputError(
            f"{path} holds {' and '.join(suffixes)} files. Choose one kind by a pattern, such as "
            f"{(path if path.is_dir() else path.parent) / ('*' + suffixes[-1])}"
        )
    return files
