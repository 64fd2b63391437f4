"""canSAS XML, versions 1.0 and 1.1."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree

from sasweave.errors import InputError
from sasweave.io.cells import Dialect
from sasweave.io.record import Record
from sasweave.io.resolution_fields import add_resolution, in_unit_of_q
from sasweave.io.units import labelled_unit
from sasweave.numerics.arrays import Array


def read_xml(text: str) -> list[Record]:
    """Return a curve for each SASdata element."""
    try:
        root = ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"not usable as XML: {error}. Export the file again") from None
    records = [
        _record(points, (entry.findtext("{*}Title") or entry.get("name", "")).strip())
        for entry in root.iterfind(".//{*}SASentry")
        for data in entry.iterfind("{*}SASdata")
        if (points := data.findall("{*}Idata"))
    ]
    if not records:
        raise InputError("this XML holds no canSAS curve (SASentry, SASdata, Idata)")
    return records


def _record(points: list[Element], title: str) -> Record:
    rows = [{cell.tag.rpartition("}")[2]: cell for cell in point} for point in points]
    label = next((row["Q"].get("unit", "") for row in rows if "Q" in row), "")
    dialect = Dialect()

    def column(tag: str, *, like_q: bool = False) -> Array | None:
        cells = [row.get(tag) for row in rows]
        texts = ["" if cell is None else (cell.text or "").strip() for cell in cells]
        if not any(texts):
            return None
        values = np.array([dialect.number(text) for text in texts], dtype=float)
        if like_q:  # every value carries a unit of its own
            units = ["" if cell is None else cell.get("unit", "") for cell in cells]
            factors = {unit: in_unit_of_q(unit, label) for unit in set(units)}
            values *= [factors[unit] for unit in units]
        return values

    q, intensity = column("Q", like_q=True), column("I")
    if q is None or intensity is None:
        raise InputError(f"the canSAS entry '{title}' lacks Q or I")
    record = Record("canSAS XML", q, intensity, column("Idev"), shadow=column("Shadowfactor"))
    record.title, record.unit = title, labelled_unit(label, "the unit attribute of Q")
    add_resolution(record, *(column(tag, like_q=True) for tag in ("Qdev", "dQl", "dQw")))
    return record
