"""The resolution fields that both canSAS formats have: Qdev, dQl and dQw."""

from __future__ import annotations

import numpy as np

from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.io.record import Record
from sasweave.io.units import ANGSTROMS, parse_unit
from sasweave.numerics.arrays import Array


def in_unit_of_q(label: str, q_label: str) -> float:
    """Return the factor that takes a value from its own unit to that of q."""
    if label == q_label or not label or not q_label:
        return 1.0
    unit, q_unit = parse_unit(label), parse_unit(q_label)
    if not (unit and q_unit):
        raise InputError(f"'{label}' cannot be converted to '{q_label}', the unit of Q")
    return ANGSTROMS[q_unit] / ANGSTROMS[unit]


def add_resolution(
    record: Record, dq: Array | None, length: Array | None, width: Array | None
) -> None:
    """Give `record` a pinhole resolution or a slit. As in text, a negative dq is a slit."""
    if dq is not None and (dq < 0).any():
        dq, length = None, dq
    record.dq = dq
    lengths = np.empty(0) if length is None else np.abs(length[np.isfinite(length) & (length != 0)])
    lost = []
    if lengths.size:
        record.slit_length = float(np.median(lengths))
        if np.ptp(lengths) > 0.01 * record.slit_length:
            lost.append("The slit length varies along the curve; its median was used.")
    if width is not None and (width > 0).any():
        lost.append("The slit has a width (dQw), which is not modelled.")
    remedy = "Sharp features may be smeared more than a fit allows for."
    record.findings += [Finding("slit_simplified", message, remedy) for message in lost]
