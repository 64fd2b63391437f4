"""Reading curves from a file of any known kind."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from sasweave.data import Curve, Source
from sasweave.errors import InputError, did_you_mean
from sasweave.findings import Finding
from sasweave.io.columns import read_columns
from sasweave.io.decoding import checksum, decode, read_bytes, reading
from sasweave.io.fourth_column import Column4
from sasweave.io.record import Record
from sasweave.io.units import ANGSTROMS, choose_unit
from sasweave.numerics.arrays import Array

Container = Literal["hdf5", "matlab", "zip", "text"]

_HDF5 = b"\x89HDF\r\n\x1a\n"


class Calculated(NamedTuple):
    """A calculated curve, with q in 1/A. Unlike a `Curve`, it may include q = 0."""

    q: Array
    intensity: Array
    source: Source


def container(path: Path) -> Container:
    """Return what holds the data, by the file's first bytes rather than its name."""
    if not path.is_file():
        return "text"
    with path.open("rb") as file:
        head = file.read(520)
    if _HDF5 in (head[:8], head[512:]):  # MATLAB puts 512 bytes of its own first
        return "hdf5"
    if head.startswith(b"MATLAB 5.0 MAT-file"):
        return "matlab"
    return "zip" if head.startswith(b"PK\x03\x04") else "text"


def read_records(path: Path, column4: Column4 = "auto", *, wide: bool = False) -> list[Record]:
    """Return the curves in a file as it holds them."""
    if column4 not in get_args(Column4):
        raise InputError(
            f"column4 cannot be '{column4}'. {did_you_mean(column4, get_args(Column4))}"
        )
    kind = container(path)
    records = []
    # Whatever a damaged file holds is compared and divided before it is found unusable.
    with np.errstate(all="ignore"):
        if kind == "text":
            text = decode(read_bytes(path))
            if not text[:1000].lstrip().startswith(("<?xml", "<SASroot", "<!")):
                return read_columns(text, path.suffix, column4, wide=wide)
            from sasweave.io.cansas_xml import read_xml

            records = read_xml(text)
        elif kind == "hdf5":
            from sasweave.io import hdf5, nxcansas

            with hdf5.opened(path) as file:
                if groups := nxcansas.data_groups(file):
                    records = nxcansas.read_groups(groups)
    if not records:
        raise InputError(
            "this is not column text, canSAS XML or NXcanSAS. Save a workbook as CSV; read a "
            "RAW, MATLAB or .npz series with read_series, or in a job's [series]"
        )
    if column4 not in ("auto", "ignore"):
        raise InputError("canSAS files name their resolution, so column4 can only ignore it")
    if column4 == "ignore":
        for record in records:
            record.dq = record.slit_length = None
            record.notes.append("Any resolution was ignored: column4 says so.")
    return records


def pick(records: list[Record], curve: int | str | None) -> Record:
    """Return the curve with an index or title, or else the first with a finding that says so."""
    titles = [record.title for record in records]
    listing = ", ".join(f"{i} '{title}'" if title else f"{i}" for i, title in enumerate(titles[:8]))
    listing += ", ..." * (len(records) > 8)
    holds = f"holds {len(records)} curve{'s' * (len(records) > 1)} ({listing})"
    if isinstance(curve, str):
        wanted = curve.strip().casefold()
        matches = [i for i, title in enumerate(titles) if title.casefold() == wanted]
        matches = matches or [i for i, title in enumerate(titles) if wanted in title.casefold()]
    else:
        matches = [i for i in range(len(records)) if i == (curve or 0)]
    if len(matches) != 1:
        raise InputError(f"curve {curve!r} does not pick one: the file {holds}. Give its number")
    record = records[matches[0]]
    if len(records) > 1 and curve is None:
        message = f"The file {holds}, and only the first was read."
        record.findings.append(Finding("several_curves", message, "Choose one with curve."))
    elif len(records) > 1:
        record.notes.append(f"This is curve {matches[0]} of the {len(records)} in the file.")
    return record


def read(
    path: str | PathLike[str],
    *,
    q_unit: str | None = None,
    curve: int | str | None = None,
    column4: Column4 = "auto",
) -> Curve:
    """Read a curve. Its ``source`` says what was dropped and assumed.

    Parameters
    ----------
    path
        Column text of any common kind, canSAS XML or NXcanSAS.
    q_unit
        The unit of q in the file, such as ``"1/nm"``. By default it is the one that the file
        states, or else the one that the range of q implies. The curve is always in 1/A.
    curve
        In a file with several: the index from 0, or part of the title. By default the first.
    column4
        What a fourth column holds: ``"dq"`` (a standard deviation), ``"dq_fwhm"``, ``"slit"``
        (its length) or ``"ignore"``. By default its title and its values decide.

    Raises
    ------
    InputError
        If the file holds no usable curve, or the unit of q cannot be known.
    """
    path = Path(path)
    with reading(path):
        return pick(read_records(path, column4), curve).to_curve(path, checksum(path), q_unit)


def read_all(
    path: str | PathLike[str], *, q_unit: str | None = None, column4: Column4 = "auto"
) -> tuple[Curve, ...]:
    """Read every curve in a file. The options are those of `read`."""
    path = Path(path)
    with reading(path):
        records, sha256 = read_records(path, column4), checksum(path)
        return tuple(record.to_curve(path, sha256, q_unit) for record in records)


def read_calculated(path: str | PathLike[str], *, q_unit: str | None = None) -> Calculated:
    """Read the calculated curve of CRYSOL, FoXS, Pepsi, DAMMIF, GNOM and the like.

    That is the model column of a fit, or else the file's intensity. Rows are in order of q, each
    q once, and include q = 0 and any others that have no measurement.

    Returns
    -------
    Calculated
        ``q`` in 1/A, ``intensity`` and ``source``.
    """
    path = Path(path)
    with reading(path):
        record = pick(read_records(path), None)
        intensity = record.intensity if record.model is None else record.model
        rows = np.isfinite(record.q) & np.isfinite(intensity) & (record.q >= 0)
        q, firsts = np.unique(record.q[rows], return_index=True)
        if len(q) < 2:
            raise InputError("its calculated curve has fewer than two usable rows")
        unit, doubts = choose_unit(q[q > 0], q_unit, record.unit)
        dropped = dict(record.dropped)
        if len(q) < len(rows):
            dropped["a value is not finite, or q is negative or repeated"] = len(rows) - len(q)
        note = f"Its {'intensity' if record.model is None else 'calculated'} column is the model."
        doubts += tuple(f for f in record.findings if f.code in ("several_curves", "damaged_rows"))
        source = Source(
            str(path),
            checksum(path),
            record.format,
            unit.name,
            unit.reason,
            dropped,
            (note,),
            doubts,
        )
        return Calculated(q / ANGSTROMS[unit.name], intensity[rows][firsts], source)
