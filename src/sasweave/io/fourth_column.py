"""Whether a fourth column is a resolution: it may as well be a model, a placeholder or a slit."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.io.record import Record
from sasweave.numerics.arrays import Array

Column4 = Literal["auto", "dq", "dq_fwhm", "slit", "ignore"]

_FWHM = math.sqrt(8 * math.log(2))


def follows(column: Array, intensity: Array) -> bool:
    """Say whether a column is a second intensity, such as a model, and so not an error or width.

    The stronger half of the points decides, since noise swamps the rest.
    """
    rows = np.isfinite(column) & np.isfinite(intensity) & (intensity != 0)
    column, intensity = column[rows], intensity[rows]
    strong = np.argsort(-np.abs(intensity))[: len(intensity) // 2]
    if len(strong) < 3:
        return False
    deviations = column[strong] / intensity[strong] - 1
    return bool(abs(np.median(deviations)) < 0.07 and np.median(np.abs(deviations)) < 0.25)


def proportional(column: Array, intensity: Array) -> bool:
    """Say whether a column is a fixed fraction of the intensity."""
    rows = (column > 0) & (intensity > 0)
    ratios = column[rows] / intensity[rows]
    return len(ratios) > 5 and bool(np.ptp(ratios) < 0.01 * ratios.max())


def ignored(reason: str) -> Finding:
    """Return the finding that column 4 was not used."""
    message = f"Column 4 was not taken as the resolution: {reason}."
    return Finding("column4_ignored", message, 'If it is the sd of q, set column4 to "dq".')


def apply(record: Record, column: Array, title: str, choice: Column4) -> list[Record]:
    """Give `record` the resolution that `column` holds, if any. `title` is set if it says dq.

    A table that joins slit and pinhole measurements becomes two records.
    """
    column = np.nan_to_num(column, nan=0, posinf=0, neginf=0)
    rows = record.usable()[0]
    values = column[rows]
    slits = -values[values < 0]
    why = "column4 says so"
    if choice == "auto":
        if not values.any():
            return [record]
        if slits.size and np.ptp(slits) <= 1e-3 * slits.max():
            if (values > 0).any():
                slit, pinhole = column < 0, column >= 0
                parts = [apply(record.select(r), column[r], title, choice) for r in (pinhole, slit)]
                return parts[0] + parts[1]
            choice, why = "slit", "it is a negative constant"
        elif objection := _objection(record.q[rows], record.intensity[rows], values, bool(title)):
            if np.ptp(values) == 0 and not title:
                record.notes.append(ignored(objection).message)
            else:
                record.findings.append(ignored(objection))
            return [record]
        else:
            choice = "dq_fwhm" if "fwhm" in title.lower() else "dq"
            why = f"its title is '{title}'" if title else "its size and trend suit one"
    if choice == "slit":
        if not values.any():
            raise InputError("column 4 holds only zeros, so it gives no slit length")
        record.slit_length = float(np.median(np.abs(values[values != 0])))
    elif choice != "ignore":
        record.dq = column / _FWHM if choice == "dq_fwhm" else column
    meaning = {
        "ignore": "ignored",
        "slit": "taken as the length of a slit",
        "dq": "taken as the resolution, a standard deviation",
        "dq_fwhm": "taken as the resolution, a full width at half maximum",
    }
    record.notes.append(f"Column 4 was {meaning[choice]}: {why}.")
    return [record]


def _objection(q: Array, intensity: Array, column: Array, titled: bool) -> str:
    """Return why a column cannot be a resolution, or "" if it can."""
    if (column < 0).any():
        return "it has negative values that are not one slit length"
    if np.ptp(column) == 0 and not titled:
        return f"it is the constant {column[0]:g}, a placeholder"
    filled = np.flatnonzero(column)
    filled = filled[np.argsort(q[filled])]
    q, intensity, column = q[filled], intensity[filled], column[filled]
    if np.median(column / q) > 0.6 or (np.mean(column > 1.5 * q) > 0.1 and not titled):
        return "it is too large beside q"
    if titled:
        return ""
    if follows(column, intensity) or proportional(column, intensity):
        return "it follows the intensity"
    fifth = max(len(q) // 5, 1)
    if np.median(column[:fifth]) > 2 * np.median(column[-fifth:]):
        return "it falls with q"
    if len(q) > 10 and np.median(np.abs(np.diff(np.log(column), 2))) > 0.2:
        return "it jumps from point to point"
    return ""
