"""NXcanSAS, including the spellings of files that were written before the standard settled."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.io.hdf5 import attribute, is_numeric, numbers, words
from sasweave.io.record import DECONVOLVED, Record
from sasweave.io.resolution_fields import add_resolution, in_unit_of_q
from sasweave.io.units import labelled_unit
from sasweave.numerics.arrays import Array


def data_groups(file: Any) -> list[Any]:
    """Return the SASdata groups of an open file."""
    groups = []

    def collect(_: str, node: Any) -> None:
        if isinstance(node, h5py.Group):
            kind = attribute(node, "canSAS_class", "SAS_class", "NX_class")
            if kind == "SASdata" or (kind == "NXdata" and "I" in node and "Q" in node):
                groups.append(node)

    file.visititems(collect)
    return groups


def read_groups(groups: list[Any]) -> list[Record]:
    """Return the curves in SASdata groups: one each, or one a frame. Images are skipped."""
    records = [record for group in groups for record in _records(group)]
    if not records:
        raise InputError("it holds no I(Q) curve, only two-dimensional data. Reduce them first")
    return records


def _records(group: Any) -> list[Record]:
    signal, axis = group.get(attribute(group, "signal") or "I"), group.get("Q")
    if not (is_numeric(signal) and is_numeric(axis)) or axis.ndim != 1 or signal.ndim > 2:
        return []
    q, label = numbers(axis), attribute(axis, "units", "unit")
    notes = []
    if len(q) - 1 in signal.shape and len(q) not in signal.shape:
        q = (q[1:] + q[:-1]) / 2
        notes.append("Q holds the edges of bins, whose centres were used.")
    if len(q) not in signal.shape:
        raise InputError(f"in {group.name}, I is shaped {signal.shape} but Q has {len(q)} values")
    q_first = signal.shape[-1] != len(q) or (
        signal.shape[0] == len(q) and attribute(group, "Q_indices") == "0"
    )

    def field(*names: str) -> Array | None:
        """Return the first of the named datasets that exists, shaped (frame, q)."""
        dataset = next(
            (group[name] for name in names if name and is_numeric(group.get(name))), None
        )
        if dataset is None:
            return None
        values = numbers(dataset)
        if values.shape == signal.shape:
            values = values.T if q_first else values
        elif values.size not in (1, len(q)):
            raise InputError(f"{dataset.name} is shaped {values.shape}, unlike I {signal.shape}")
        return np.broadcast_to(values, (signal.size // len(q), len(q)))

    def width(*names: str) -> Array | None:
        name = next((name for name in names if name and name in group), "")
        values = field(name)
        if values is None:
            return None
        first: Array = values[0]
        return first * in_unit_of_q(attribute(group[name], "units", "unit"), label)

    intensity = field(signal.name)
    assert intensity is not None
    sigma = field(
        attribute(signal, "uncertainties", "uncertainty"),
        attribute(group, "I_uncertainties", "I_uncertainty"),
        "Idev",
    )
    shadow, mask = field("ShadowFactor", "Shadowfactor"), field(attribute(group, "mask"), "Mask")
    if mask is not None:
        shadow = np.where(mask, 0.0, 1.0 if shadow is None else shadow)
    named = re.split(r"[,\s]+", attribute(axis, "resolutions", "uncertainties", "uncertainty"))
    pinhole = [name for name in named if name not in ("dQl", "dQw")]
    resolution = width(*pinhole, "Qdev"), width("dQl"), width("dQw")
    title = " ".join(words(group.parent.get("title"))).strip()
    unit = labelled_unit(label, "the units attribute of Q")
    deconvolved = attribute(group, "description") == DECONVOLVED
    records = []
    for index, values in enumerate(intensity):
        record = Record("NXcanSAS", q, values, unit=unit, deconvolved=deconvolved, notes=[*notes])
        record.title = f"{title} frame {index}".strip() if len(intensity) > 1 else title
        record.sigma = None if sigma is None else sigma[index]
        record.shadow = None if shadow is None else shadow[index]
        add_resolution(record, *resolution)
        records.append(record)
    return records


def write_nxcansas(curve: Curve, path: Path, intensity_unit: str) -> None:
    """Write one curve as version 1.1 of the standard."""
    with h5py.File(path, "w") as file:
        file.attrs.update(default="sasentry01", creator="sasweave")
        entry = file.create_group("sasentry01")
        entry.attrs.update(
            NX_class="NXentry", canSAS_class="SASentry", version="1.1", default="sasdata01"
        )
        for name, text in {
            "definition": "NXcanSAS",
            "title": curve.name,
            "run": curve.name,
        }.items():
            entry[name] = np.array([text.replace("\0", "")], dtype=h5py.string_dtype())
        data = entry.create_group("sasdata01")
        data.attrs.update(
            NX_class="NXdata", canSAS_class="SASdata", signal="I", I_axes="Q", Q_indices=[0]
        )
        slit = None if curve.slit_length is None else np.full(len(curve), curve.slit_length)
        widths = {"Qdev": curve.dq, "dQw": None if slit is None else 0 * slit, "dQl": slit}
        for unit, columns in (
            ("1/angstrom", {"Q": curve.q, **widths}),
            (intensity_unit, {"I": curve.intensity, "Idev": curve.sigma}),
        ):
            for name, values in columns.items():
                if values is not None:
                    data.create_dataset(name, data=values).attrs["units"] = unit
        if curve.sigma is not None:
            data["I"].attrs["uncertainties"] = "Idev"
        if resolutions := [name for name in widths if name in data]:
            # SasView tells a slit's width from its length only by their order in an array.
            data["Q"].attrs["resolutions"] = resolutions if resolutions[1:] else resolutions[0]
        data["Mask"] = np.zeros(len(curve), dtype=bool) if curve.masked is None else curve.masked
        data.attrs["mask"] = "Mask"
        if curve.deconvolved:
            data.attrs["description"] = DECONVOLVED
        if curve.source is not None:
            process = entry.create_group("sasprocess01")
            process.attrs.update(NX_class="NXprocess", canSAS_class="SASprocess")
            story = "\n".join(curve.source.statements()).replace("\0", "")
            for name, text in {"name": "sasweave", "description": story}.items():
                process[name] = np.array([text], dtype=h5py.string_dtype())
