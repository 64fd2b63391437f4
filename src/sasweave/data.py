"""Measured data: one curve, a series of frames, and where they came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from sasweave.errors import InputError
from sasweave.numerics.arrays import Array, Flags, Indices


@dataclass(frozen=True)
class Source:
    """The file behind some data, and what was assumed in reading and preparing it.

    Attributes
    ----------
    path, sha256, format
        The file or folder, its checksum and the kind of file it was taken to be.
    q_unit, q_unit_reason
        The unit of q in the file, and how that is known. Data in memory are always in 1/A.
    dropped
        The number of rows left out, by reason.
    notes
        Further assumptions and preparation steps, one sentence each.
    """

    path: str
    sha256: str
    format: str
    q_unit: str
    q_unit_reason: str
    dropped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def statements(self) -> tuple[str, ...]:
        """Return every assumption as a sentence."""
        return (
            f"Read from {self.path} as {self.format} (SHA-256 {self.sha256}).",
            f"q was taken to be in {self.q_unit}: {self.q_unit_reason}.",
            *(f"{count} rows dropped: {reason}." for reason, count in self.dropped.items()),
            *self.notes,
        )


@dataclass(frozen=True, eq=False)
class Curve:
    """One scattering curve, in the order of its file. q may be unsorted or repeated.

    Attributes
    ----------
    q, intensity
        q is positive and in 1/A.
    sigma
        Standard errors, all positive; None for a calculated curve.
    dq
        Standard deviation of a Gaussian resolution in 1/A; 0 leaves a point unsmeared.
    slit_length
        For slit-smeared data, the length of the slit in 1/A.
    masked
        True for points that are kept but left out of analyses.
    deconvolved
        True for a profile extracted from a series, whose errors are never scaled down.
    """

    q: Array
    intensity: Array
    sigma: Array | None = None
    dq: Array | None = None
    slit_length: float | None = None
    masked: Flags | None = None
    name: str = "curve"
    source: Source | None = None
    deconvolved: bool = False

    def __post_init__(self) -> None:
        for name in ("q", "intensity", "sigma", "dq"):
            if getattr(self, name) is None:
                continue
            column = np.ascontiguousarray(getattr(self, name), dtype=float)
            if column.ndim != 1 or column.shape != np.shape(self.q) or not column.size:
                raise InputError(f"{self.name}: {name} must hold one value for each q")
            if not np.isfinite(column).all():
                raise InputError(f"{self.name}: {name} is not finite everywhere; drop those rows")
            object.__setattr__(self, name, column)
        if self.q.min() <= 0 or (self.sigma is not None and self.sigma.min() <= 0):
            raise InputError(f"{self.name}: q and sigma must be positive; drop the other rows")

    def __len__(self) -> int:
        return len(self.q)

    def select(self, rows: Flags | Indices | slice) -> Curve:
        """Return the curve of the given rows."""
        columns = {
            name: getattr(self, name) for name in ("q", "intensity", "sigma", "dq", "masked")
        }
        return replace(self, **{k: v[rows] for k, v in columns.items() if v is not None})

    def unmasked(self) -> Curve:
        """Return the points that analyses use."""
        return self if self.masked is None else replace(self.select(~self.masked), masked=None)

    def errors(self) -> Array:
        """Return sigma, or say what to give an analysis that needs it."""
        if self.sigma is None:
            raise InputError(
                f"{self.name} has no error column, which this analysis needs. Add standard errors "
                "as a third column, or in Python use dataclasses.replace(curve, sigma=...)"
            )
        return self.sigma


@dataclass(frozen=True, eq=False)
class Series:
    """Frames on one q grid.

    Attributes
    ----------
    q
        In 1/A.
    intensity, sigma
        Shaped (q, frame). A point that is masked in one frame is NaN in both.
    x
        What varies: time, concentration or, by default, the frame number.
    frames
        Each frame's number in the original run, counted from 0.
    log_x
        Whether things vary smoothly in the logarithm of x. `x` itself stays in the user's unit.
    """

    q: Array
    intensity: Array
    sigma: Array
    x: Array
    frames: Indices
    x_label: str = "frame"
    log_x: bool = False
    name: str = "series"
    source: Source | None = None

    def __len__(self) -> int:
        return len(self.x)
