"""Stored results: one HDF5 file with the data, the job and the result.

Arrays are datasets under ``/result``, at the path of their attribute. Everything else is in one
JSON text, ``/structure``, which is far quicker to write than an HDF5 attribute for each number.
A file names no module or class: its task gives the result's class, and annotations give the rest.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache, cached_property, partial
from importlib import metadata
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args, get_type_hints
from urllib.parse import quote

import h5py
import numpy as np

from sasweave.data import Source
from sasweave.errors import InputError, located
from sasweave.report.folder import replace_file
from sasweave.results import FORMAT_VERSION, Result

STORED = "result.h5"
_FORMAT = "sasweave result"
# Each class is imported only for its own task.
_CLASSES = {
    "fit": "sasweave.fitting.result:FitResult",
    "compare": "sasweave.fitting.comparison:Comparison",
    "ift": "sasweave.curve_analysis.ift_result:IftResult",
    "ift_table": "sasweave.curve_analysis.ift_result:IftTable",
    "deconvolve": "sasweave.deconvolution.result:Deconvolution",
    "study": "sasweave.studies.result:StudyResult",
    "plan": "sasweave.studies.plan_result:PlanResult",
    "summary": "sasweave.jobs.many_files:Summary",
    "inspect": "sasweave.io.inspection:Inspection",
}


@dataclass(frozen=True)
class Record:
    """A result with the job and the version of sasweave that gave it."""

    result: Result
    job_text: str | None = None
    extra_files: Mapping[str, str] = field(default_factory=dict)
    parts: tuple[str, ...] = ()
    version: str = field(default_factory=partial(metadata.version, "sasweave"))


def save_result(result: Result, path: str | PathLike[str], *, job_text: str | None = None) -> None:
    """Store a result, with its data, in one HDF5 file that `load_result` reopens."""
    replace_file(Path(path), partial(write_record, Record(result, job_text)))


def load_result(path: str | PathLike[str]) -> Result:
    """Reopen a stored result, given its file or the output folder that holds it.

    Nothing is computed again, and the input files are not needed.

    Raises
    ------
    InputError
        If the file is not a stored result, is damaged, or has a newer format.
    """
    return read_record(stored_file(path)).result


def stored_file(path: str | PathLike[str]) -> Path:
    """Return `path`, or the stored result in it if it is a folder."""
    return Path(path, STORED) if Path(path).is_dir() else Path(path)


def write_record(record: Record, path: Path) -> None:
    """Write a new file."""
    encoder = _Encoder()
    structure = {
        "result": encoder.encode(record.result, "result"),
        "extra_files": dict(record.extra_files),
        "parts": record.parts,
    }
    with h5py.File(path, "w", locking=False) as file:
        file.attrs.update(
            format=_FORMAT,
            format_version=FORMAT_VERSION,
            sasweave_version=record.version,
            task=record.result.task,
        )
        file["structure"] = json.dumps(structure)
        if record.job_text is not None:
            file["job"] = record.job_text
        for place, array in encoder.arrays.values():
            file[place] = array


def read_record(path: Path) -> Record:
    """Read a stored file."""
    remedy = f"Give the {STORED} that a run wrote, or its folder"
    with located(path):
        if not path.is_file():
            raise InputError(f"no such file. {remedy}")
        try:
            with h5py.File(path, "r", locking=False) as file:
                if file.attrs.get("format") != _FORMAT:
                    raise InputError(f"this is not a stored result. {remedy}")
                version = str(file.attrs["sasweave_version"])
                if file.attrs["format_version"] > FORMAT_VERSION:
                    raise InputError(f"sasweave {version} wrote it in a newer format. Upgrade")
                structure = json.loads(file["structure"][()])
                if (task := file.attrs["task"]) not in _CLASSES:
                    raise InputError(f"'{task}' is not a task of this version of sasweave")
                kind = resolve_name(_CLASSES[task])
                result = _decode(structure["result"], kind, cache(lambda place: file[place][()]))
                job_text = file["job"].asstr()[()] if "job" in file else None
                parts = tuple(structure["parts"])
                return Record(result, job_text, structure["extra_files"], parts, version)
        except InputError:
            raise
        except (OSError, LookupError, ValueError, TypeError, AttributeError) as error:
            raise InputError(f"not a stored result, or damaged ({error}). {remedy}") from None


def sources(value: object) -> Iterator[Source]:
    """Yield the origin of all the data in a result."""
    if isinstance(value, Source):
        yield value
    elif is_dataclass(value):
        yield from sources(vars(value))
    elif isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from sources(item)


class _Encoder:
    """Turns plain data into JSON's types, and sets each array aside, once however often used."""

    def __init__(self) -> None:
        self.arrays: dict[int, tuple[str, np.ndarray[Any, Any]]] = {}

    def encode(self, value: object, place: str) -> object:
        if isinstance(value, np.ndarray):
            return {"array": self.arrays.setdefault(id(value), (place, value))[0]}
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, tuple | list):
            return [self.encode(item, f"{place}/{n}") for n, item in enumerate(value)]
        if isinstance(value, Mapping):
            return {"items": self._by_name(value, place)}
        if is_dataclass(value):
            kind: Any = type(value)
            given = {name: getattr(value, name) for name in _annotations(kind)}
            return {"fields": self._by_name(given, place)}
        raise TypeError(f"{place} is a {type(value).__name__}, but a result holds plain data only")

    def _by_name(self, items: Mapping[str, object], place: str) -> dict[str, object]:
        def link(name: str) -> str:
            return {"": "%", ".": "%2E"}.get(name) or quote(name, safe=" []", errors="replace")

        return {name: self.encode(item, f"{place}/{link(name)}") for name, item in items.items()}


def _decode(stored: Any, annotation: object, array: Any) -> Any:
    """Rebuild a value. Only a dataclass that its field's `annotation` names can be built."""
    match stored:
        case list():
            return tuple(_decode(item, annotation, array) for item in stored)
        case {"array": place}:
            return array(place)
        case {"items": items}:
            return {name: _decode(item, annotation, array) for name, item in items.items()}
        case {"fields": given}:
            # Of several, as for a table's cell, it is the one that has these fields.
            kind = max(_dataclasses(annotation), key=lambda k: len(_annotations(k).keys() & given))
            known = _annotations(kind)
            values = {k: _decode(v, known[k], array) for k, v in given.items() if k in known}
            built = kind(**{f.name: values.pop(f.name) for f in fields(kind) if f.name in values})
            vars(built).update(values)
            return built
        case _:
            return stored


@cache
def _annotations(kind: Any) -> dict[str, object]:
    """Return what is stored of a dataclass: its fields, and what it computes on first use."""
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)} | {
        name: get_type_hints(member.func)["return"]
        for name, member in vars(kind).items()
        if isinstance(member, cached_property)
    }


def _dataclasses(annotation: object) -> Iterator[Any]:
    if isinstance(annotation, type) and is_dataclass(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from _dataclasses(argument)
