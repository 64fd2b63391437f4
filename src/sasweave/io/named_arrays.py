"""A series from named arrays: .npz, MATLAB, plain HDF5, and the series files of BioXTAS RAW."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sasweave.errors import InputError
from sasweave.io.decoding import check_size
from sasweave.io.record import Record
from sasweave.io.stack import Stack, some, stack_records
from sasweave.io.units import labelled_unit
from sasweave.numerics.arrays import Array

_NAMES = {
    "q": ("q", "qvec", "q_values", "s"),
    "intensity": ("i", "intensity", "intensities", "iq", "i_q", "data"),
    "sigma": (
        "sigma",
        "sigmas",
        "sig",
        "err",
        "error",
        "errors",
        "idev",
        "di",
        "i_err",
        "sd",
        "std",
    ),
}


def _stack(
    kind: str, shapes: Mapping[str, tuple[int, ...]], load: Callable[[str], Array], unit: str
) -> Stack:
    """Return the series among arrays of the given shapes. Only those that are needed are loaded."""
    lower = {name.lower(): name for name in shapes}
    q_name, signal, errors = (
        next((lower[name] for name in names if name in lower), "") for names in _NAMES.values()
    )
    if not (q_name and signal):
        raise InputError(
            f"unknown layout of {kind}: it holds {some(list(shapes)) or 'no arrays'} at its top "
            "level. Expected arrays named q, I (or intensity) and sigma, a RAW series or NXcanSAS"
        )
    check_size(max(math.prod(shapes[name]) for name in (q_name, signal, errors) if name))
    q, intensity = load(q_name).ravel(), load(signal)
    sigma = load(errors) if errors else None
    if intensity.ndim != 2 or len(q) not in intensity.shape:
        raise InputError(
            f"{signal} is shaped {intensity.shape}, but must have a row or column for each of the "
            f"{len(q)} values of {q_name}"
        )
    if sigma is not None and sigma.shape != intensity.shape:
        raise InputError(f"{errors} is shaped {sigma.shape}, unlike {signal} {intensity.shape}")
    stack = Stack(kind, q, intensity, sigma, unit=labelled_unit(unit, "the unit stored with q"))
    if len(intensity) != len(q):
        stack.intensity, stack.sigma = intensity.T, None if sigma is None else sigma.T
    elif intensity.shape[1] == len(q):
        stack.notes.append(f"{signal} is square, and was taken to have one column for each frame.")
    count = stack.intensity.shape[1]
    stack.axes = {
        name: load(name).ravel()
        for name, shape in shapes.items()
        if name not in (q_name, signal, errors) and math.prod(shape) == count and count in shape
    }
    return stack


def _from_arrays(kind: str, arrays: Mapping[str, Any]) -> Stack:
    numeric = {name: value for name, value in arrays.items() if value.dtype.kind in "fiu"}
    unit = "".join(map(str, np.ravel(arrays.get("q_unit", ""))))
    shapes = {name: value.shape for name, value in numeric.items()}
    return _stack(kind, shapes, lambda name: np.asarray(numeric[name], dtype=float), unit)


def read_npz(path: Path) -> Stack:
    """Read NumPy's .npz. Pickled objects in it are never loaded."""
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
            members = [m for m in file.zip.infolist() if m.filename.endswith(".npy")]
            if not members:
                raise InputError("this archive holds no NumPy arrays. Save a workbook as CSV")
            check_size(max(member.file_size for member in members) // 8)
            arrays = {}
            for name in (member.filename.removesuffix(".npy") for member in members):
                try:
                    arrays[name] = file[name]
                except ValueError as error:
                    if "allow_pickle" not in str(error):
                        raise
    except InputError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"the archive is damaged or incomplete ({error})") from None
    return _from_arrays("NumPy .npz", arrays)


def read_matlab5(path: Path) -> Stack:
    """Read a MAT-file of version 5 to 7, whose arrays may be the fields of one struct."""
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    try:
        check_size(max((math.prod(shape) for _, shape, _ in whosmat(path)), default=0))
        arrays = {k: v for k, v in loadmat(path).items() if isinstance(v, np.ndarray)}
    except InputError:
        raise
    except (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error) as error:
        raise InputError(f"the MAT-file is damaged or incomplete ({error})") from None
    structs = [value for value in arrays.values() if value.dtype.names and value.size == 1]
    if len(structs) == 1:
        fields = {name: structs[0][name].item() for name in structs[0].dtype.names or ()}
        arrays = {k: v for k, v in fields.items() if isinstance(v, np.ndarray)} | arrays
    return _from_arrays("MATLAB v5", arrays)


def read_hdf5(path: Path) -> Stack | None:
    """Read a RAW series, MATLAB v7.3 or plain named datasets. Return None for NXcanSAS."""
    from sasweave.io import hdf5, nxcansas

    with hdf5.opened(path) as file:
        if hdf5.attribute(file, "file_type") == "RAW_Series":
            return _raw_series(file)
        if nxcansas.data_groups(file):
            return None
        matlab = file.userblock_size > 0 or any(
            "MATLAB_class" in v.attrs for v in file.values() if v
        )
        structs = [v for v in file.values() if v and hdf5.attribute(v, "MATLAB_class") == "struct"]
        nodes = {**(structs[0] if len(structs) == 1 else {}), **file}
        datasets = {
            name: node
            for name, node in nodes.items()
            if hdf5.is_numeric(node) and hdf5.attribute(node, "MATLAB_class") != "char"
        }
        shapes = {name: datasets[name].shape if name in datasets else () for name in nodes}
        q = next((node for name, node in datasets.items() if name.lower() == "q"), None)
        unit = "" if q is None else hdf5.attribute(q, "units", "unit")
        if "q_unit" in nodes and hdf5.attribute(nodes["q_unit"], "MATLAB_class") == "char":
            unit = "".join(chr(int(code)) for code in hdf5.numbers(nodes["q_unit"]).flat)

        def load(name: str) -> Array:
            if name not in datasets:
                raise InputError(f"unknown layout of HDF5: '{name}' is not an array of numbers")
            values = hdf5.numbers(datasets[name])
            return values.T if matlab else values

        return _stack("MATLAB v7.3" if matlab else "HDF5", shapes, load, unit)


def _raw_series(file: Any) -> Stack:
    """Read the frames that RAW was given, not those that it subtracted from them."""
    from sasweave.io import hdf5

    group = file["profiles"]
    names = sorted((name for name in group if name.isdigit()), key=int)
    # q is shared if it is the same in all frames, and has dq beside it for neutrons.
    shared = list(np.atleast_2d(hdf5.numbers(group["q"]).T)) if "q" in group else []

    def load(index: int) -> Record:
        own = list(hdf5.numbers(group[names[index]]).T)
        columns = [*shared[:1], *own, *shared[1:]] if len(own) == 2 else own
        return Record("BioXTAS RAW series", *columns[:4])

    stack = stack_records(names, load)
    stack.axes = {
        name: hdf5.numbers(node)
        for name, node in file.items()
        if hdf5.is_numeric(node) and node.shape == (len(names),)
    }
    inputs = file.get("intensities", file)
    stack.subtracted = hdf5.attribute(inputs, "already_subtracted") == "True"
    if len(file.get("subtracted_profiles", ())) and not stack.subtracted:
        ranges = np.reshape(inputs.attrs.get("buffer_range", []), (-1, 2)).astype(int).tolist()
        stack.notes.append(
            f"The unsubtracted frames were read. RAW's own subtraction used buffer = {ranges}."
        )
    return stack
