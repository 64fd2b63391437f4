"""A curve as its file holds it, and the one path from there to a `Curve`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sasweave.data import Curve, Source
from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.io.units import ANGSTROMS, Unit, choose_unit
from sasweave.numerics.arrays import Array, Flags

LEAST_SHADOW_FACTOR = 0.9
DECONVOLVED = "profile extracted by deconvolution"
"""The words by which a written file says that its curve is `Curve.deconvolved`."""


@dataclass(eq=False)
class Record:
    """Columns whose meaning is known, with every row and in the file's unit. Readers fill it in.

    Attributes
    ----------
    model
        The calculated intensity, where the file has one.
    shadow
        The fraction of each point that the beam stop leaves lit; 0 for a masked point.
    unit
        What the file states or its format fixes.
    """

    format: str
    q: Array
    intensity: Array
    sigma: Array | None = None
    dq: Array | None = None
    slit_length: float | None = None
    model: Array | None = None
    shadow: Array | None = None
    title: str = ""
    unit: Unit | None = None
    deconvolved: bool = False
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def select(self, rows: Flags) -> Record:
        """Return the record of the given rows."""
        columns: dict[str, Any] = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **columns, notes=[*self.notes], findings=[*self.findings])

    def errors(self) -> Array | None:
        """Return sigma, unless its column holds nothing but zeros or gaps."""
        return self.sigma if self.sigma is not None and (self.sigma > 0).any() else None

    def usable(self) -> tuple[Flags, dict[str, int]]:
        """Return the rows that can be used, and how many are dropped for each reason."""
        sigma = self.errors()
        sigma = np.ones_like(self.q) if sigma is None else sigma
        tests = {
            "a value is missing or not finite": np.isfinite([self.q, self.intensity, sigma]).all(0),
            "q is not positive": self.q > 0,
            "sigma is not positive": sigma > 0,
        }
        rows, dropped = np.ones(len(self.q), dtype=bool), dict(self.dropped)
        for reason, passed in tests.items():
            if count := int(np.sum(rows & ~passed)):
                dropped[reason] = count
            rows &= passed
        if not rows.any():
            causes = "; ".join(f"in {count}, {reason}" for reason, count in dropped.items())
            raise InputError(f"no row is usable ({causes}). The columns must be q, I and sigma")
        return rows, dropped

    def to_curve(self, path: Path, sha256: str, q_unit: str | None) -> Curve:
        """Return the usable rows, with q in 1/A."""
        rows, dropped = self.usable()
        unit, doubts = choose_unit(self.q[rows], q_unit, self.unit)
        length = ANGSTROMS[unit.name]
        sigma, notes = self.errors(), [*self.notes]
        if sigma is None:
            notes.append("The curve has no errors.")
        dq = None if self.dq is None else np.nan_to_num(self.dq[rows], posinf=0, neginf=0)
        if dq is not None and (dq < 0).any():
            raise InputError('its resolution is negative in places. Set column4 to "ignore"')
        if dq is not None and 0 < (zeros := np.sum(dq == 0)) < len(dq):
            notes.append(f"The resolution is 0 at {zeros} points, which are not smeared.")
        masked = None if self.shadow is None else self.shadow[rows] < LEAST_SHADOW_FACTOR
        if masked is not None and masked.all():
            raise InputError("every point is masked, or lies in the shadow of the beam stop")
        if masked is not None and masked.any():
            notes.append(
                f"{masked.sum()} points are left out of analyses: they are masked, or have a "
                f"shadow factor under {LEAST_SHADOW_FACTOR}."
            )
        findings = (*self.findings, *doubts)
        return Curve(
            self.q[rows] / length,
            self.intensity[rows],
            None if sigma is None else sigma[rows],
            dq=dq / length if dq is not None and dq.any() else None,
            slit_length=self.slit_length / length if self.slit_length else None,
            masked=masked if masked is not None and masked.any() else None,
            name=self.title or path.stem,
            source=Source(
                str(path), sha256, self.format, unit.name, unit.reason, dropped, (*notes,), findings
            ),
            deconvolved=self.deconvolved,
        )
