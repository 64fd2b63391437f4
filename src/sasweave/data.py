"""Measured data: one curve, a series of frames, and where they came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from sasweave.errors import InputError
from sasweave.findings import Finding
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
    findings
        Doubts about the file that a result built on it should repeat.
    subtracted
        Whether the file or a preparation step says that the buffer has been subtracted.
    """

    path: str
    sha256: str
    format: str
    q_unit: str
    q_unit_reason: str
    dropped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    subtracted: bool = False

    def statements(self) -> tuple[str, ...]:
        """Return every assumption as a sentence."""
        origin = f"Read from {self.path} as {self.format} (SHA-256 {self.sha256})."
        return (
            origin if self.sha256 else "The data were given as arrays.",
            f"q was taken to be in {self.q_unit}: {self.q_unit_reason}.",
            *(f"Rows dropped because {reason}: {count}." for reason, count in self.dropped.items()),
            *self.notes,
            *(finding.message for finding in self.findings),
        )


def noted(source: Source | None, *notes: str) -> Source:
    """Return `source` with further notes. Data made in memory get a source of their own."""
    source = source or Source("memory", "", "arrays", "1/A", "the unit of data in memory")
    return replace(source, notes=(*source.notes, *notes))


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
        if self.dq is not None and self.dq.min() < 0:
            raise InputError(f"{self.name}: dq must not be negative; a slit is a slit_length")
        if self.slit_length is not None and not 0 < self.slit_length < np.inf:
            raise InputError(f"{self.name}: slit_length must be positive")
        if self.masked is not None:
            object.__setattr__(self, "masked", np.asarray(self.masked, dtype=bool))
            if self.masked.shape != self.q.shape:
                raise InputError(f"{self.name}: masked must hold one flag for each q")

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
                "as a third column, set relative_error in the job, or in Python call "
                "sasweave.preparation.assume_errors(curve, relative=0.02)"
            )
        return self.sigma


@dataclass(frozen=True, eq=False)
class Series:
    """Frames on one q grid. Arrays of floats are kept as given, not copied.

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
    dq
        The resolution that all frames share, as for a curve.
    shared_sigma
        The part of `sigma` that a subtracted buffer or reference puts in all frames alike, and
        that averaging frames therefore does not reduce. It has the shape of `sigma`, and is
        forgotten if the frames are replaced by others.
    """

    q: Array
    intensity: Array
    sigma: Array
    x: Array = field(default_factory=lambda: np.empty(0))
    frames: Indices = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    x_label: str = "frame"
    log_x: bool = False
    name: str = "series"
    source: Source | None = None
    dq: Array | None = None
    shared_sigma: Array | None = None

    def __post_init__(self) -> None:
        q, intensity, sigma, x = (
            np.asarray(values, dtype=float)
            for values in (self.q, self.intensity, self.sigma, self.x)
        )
        if q.ndim != 1 or intensity.ndim != 2 or len(intensity) != len(q) or not intensity.size:
            raise InputError(
                f"{self.name}: intensity must be shaped (q, frame), but it is {intensity.shape} "
                f"and q is {q.shape}"
            )
        if sigma.shape != intensity.shape:
            raise InputError(f"{self.name}: sigma must have the intensity's shape")
        if not (np.isfinite(q).all() and q.min() > 0):
            raise InputError(f"{self.name}: q must be positive; drop the other rows")
        if self.dq is not None:
            object.__setattr__(self, "dq", np.asarray(self.dq, dtype=float))
            if self.dq.shape != q.shape:
                raise InputError(f"{self.name}: dq must hold one value for each q")
        if self.shared_sigma is not None and self.shared_sigma.shape != sigma.shape:
            object.__setattr__(self, "shared_sigma", None)
        count = intensity.shape[1]
        frames = np.asarray(self.frames if len(self.frames) else range(count), dtype=np.int64)
        x = x if x.size else frames.astype(float)
        for name, values in (("frames", frames), ("x", x)):
            if values.shape != (count,):
                raise InputError(
                    f"{self.name}: {name} has {values.size} values for {count} frames; "
                    "give one for each"
                )
        unfit = ~np.isfinite(x) | (self.log_x & (x <= 0))
        if unfit.any():
            raise InputError(
                f"{self.name}: x is {x[unfit][0]:g} at frame {frames[unfit][0]}, but must be "
                f"{'positive for log_x' if self.log_x else 'finite'}. Leave that frame out, or "
                "give it another value"
            )
        intensity, sigma = self._masked_alike(intensity, sigma)
        checked = {"q": q, "intensity": intensity, "sigma": sigma, "x": x, "frames": frames}
        for name, values in checked.items():
            object.__setattr__(self, name, values)

    def _masked_alike(self, intensity: Array, sigma: Array) -> tuple[Array, Array]:
        """Return both arrays with NaN wherever either is not finite, copying only if need be."""
        if sigma.min() > 0 and np.isfinite(intensity.sum() + sigma.max()):
            return intensity, sigma
        masked = ~(np.isfinite(intensity) & np.isfinite(sigma))
        if masked.all() or np.any(sigma <= 0, where=~masked):
            raise InputError(f"{self.name}: sigma must be positive; set masked points to NaN")
        if np.isnan(intensity[masked]).all() and np.isnan(sigma[masked]).all():
            return intensity, sigma
        return np.where(masked, np.nan, intensity), np.where(masked, np.nan, sigma)

    def __len__(self) -> int:
        return len(self.x)

    def select(
        self,
        *,
        rows: Flags | Indices | slice = slice(None),
        columns: Flags | Indices | slice = slice(None),
    ) -> Series:
        """Return the given rows (q values) and columns (positions, not frame numbers)."""
        shared = self.shared_sigma
        return replace(
            self,
            q=self.q[rows],
            intensity=self.intensity[rows][:, columns],
            sigma=self.sigma[rows][:, columns],
            x=self.x[columns],
            frames=self.frames[columns],
            dq=None if self.dq is None else self.dq[rows],
            shared_sigma=None if shared is None else shared[rows][:, columns],
        )

    def own_sigma(self) -> Array:
        """Return the part of `sigma` that is independent from frame to frame."""
        if self.shared_sigma is None:
            return self.sigma
        return np.sqrt(np.maximum(self.sigma**2 - self.shared_sigma**2, (1e-6 * self.sigma) ** 2))

    def frame(self, number: int) -> Curve:
        """Return the frame with this number in the original run, without its masked points."""
        columns = np.flatnonzero(self.frames == number)
        if not columns.size:
            raise InputError(
                f"{self.name} has no frame {number}; its frames run from {self.frames.min()} to "
                f"{self.frames.max()}"
            )
        column = columns[0]
        name = f"{self.name} frame {number}"
        return self.curve(self.intensity[:, column], self.sigma[:, column], name)

    def curve(self, intensity: Array, sigma: Array, name: str) -> Curve:
        """Return a curve on this q grid, with this resolution and source. NaN is left out."""
        rows = ~np.isnan(sigma)
        dq = None if self.dq is None else self.dq[rows]
        return Curve(self.q[rows], intensity[rows], sigma[rows], dq, name=name, source=self.source)


def as_index(flags: Flags) -> Flags | slice:
    """Return a slice, which copies nothing, if the flags are set in one run."""
    where = np.flatnonzero(flags)
    return slice(where[0], where[-1] + 1) if where[-1] - where[0] + 1 == len(where) else flags


def match_q(q: Array, other: Array) -> tuple[Flags, Indices]:
    """Return which values of `q` are in `other` too, and their places there.

    Either may lack points, but the two must come from one grid: nothing is interpolated.
    """
    tolerance = 1e-4  # relative: files round q to as few as five digits
    if q.shape == other.shape and np.allclose(q, other, rtol=tolerance, atol=0):
        return np.ones(len(q), dtype=bool), np.arange(len(q))
    order = np.argsort(other)[: np.sum(~np.isnan(other))]
    grid = other[order]
    nearest = order[np.searchsorted((grid[1:] + grid[:-1]) / 2, q)]
    found = np.isclose(q, other[nearest], rtol=tolerance, atol=0)
    # A mask leaves runs of neighbours, whereas a coarser grid shares only scattered points.
    places = (
        np.searchsorted(np.sort(values), np.unique(part))
        for values, part in ((q, q[found]), (grid, other[nearest[found]]))
    )
    neighbours = min(np.sum(np.diff(place) == 1) for place in places)
    if neighbours < 0.7 * min(len(q), len(grid)) - 1:
        raise InputError(
            f"the q grids differ: {len(grid)} points from {grid[0]:.6g} to {grid[-1]:.6g}, against "
            f"{len(q)} from {q.min():.6g} to {q.max():.6g}. Reduce both with the same settings"
        )
    return found, nearest[found]
