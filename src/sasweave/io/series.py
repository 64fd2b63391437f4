"""Reading a series from any known source, and giving it its x."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from sasweave.data import Series
from sasweave.errors import InputError, located
from sasweave.io import named_arrays
from sasweave.io.cells import Dialect
from sasweave.io.curves import container, read_records
from sasweave.io.decoding import checksum, reading
from sasweave.io.frames import read_folder, read_frames
from sasweave.io.stack import Stack, some, stack_records
from sasweave.io.x_file import read_x
from sasweave.numerics.arrays import Array

PathName = str | PathLike[str]


def is_many_files(path: Path) -> bool:
    """Say whether `path` is a folder or a glob. A file that exists is never a pattern."""
    return path.is_dir() or (not path.exists() and any(sign in str(path) for sign in "*?["))


def read_series(
    path: PathName | Sequence[PathName],
    *,
    q_unit: str | None = None,
    x: PathName | Sequence[float] | Array | None = None,
) -> Series:
    """Read frames that share one q grid. Its ``source`` says what was skipped and assumed.

    Parameters
    ----------
    path
        A folder or glob of frames, which are taken in natural order; a list of frames; or one
        file: a RAW series, MATLAB, .npz, NXcanSAS or a wide table.
    q_unit
        As for `read`.
    x
        What varies: one number for each frame, the name of an array in the file, or a text file
        whose rows give a frame's number or file name and then its x. By default it is the file's
        array called "x", or the numbers that title a wide table, or else the frame number.

    Raises
    ------
    InputError
        If there are no frames, their q grids differ, or the unit of q cannot be known.
    """
    files = None if isinstance(path, str | PathLike) else [Path(file) for file in path]
    if files == []:
        raise InputError("the list of frames is empty")
    place = files[0].parent if files else Path(path)  # type: ignore[arg-type]
    with reading(place), np.errstate(all="ignore"):
        if files:
            stack = read_frames(files)
            stack.notes.append(f"The frames are, as listed: {', '.join(stack.names)}.")
        else:
            stack = read_folder(place) if is_many_files(place) else _read_file(place)
        with located("x"):
            values, label = _choose_x(stack, x)
        return stack.to_series(place, q_unit, values, label)


def _read_file(path: Path) -> Stack:
    readers = {
        "hdf5": named_arrays.read_hdf5,
        "matlab": named_arrays.read_matlab5,
        "zip": named_arrays.read_npz,
    }
    kind = container(path)
    stack = readers[kind](path) if kind in readers else None
    if stack is None:
        records = read_records(path, wide=True)
        if len(records) < 2:
            raise InputError("this is a single curve. Give the folder of frames, or a glob")
        names = [record.title or f"curve {index}" for index, record in enumerate(records)]
        stack = stack_records(names, records.__getitem__)
        stack.notes += records[0].notes
        numbers = [Dialect().number(name.replace(",", ".")) for name in names]
        if None not in numbers and len(set(numbers)) == len(names):
            stack.axes = {"x": np.array(numbers, dtype=float)}
    stack.sha256 = checksum(path)
    return stack


def _choose_x(stack: Stack, x: PathName | Sequence[float] | Array | None) -> tuple[Array, str]:
    """Return the values and label of x, and note where they are from."""
    count = stack.intensity.shape[1]
    offered = f"the file offers {some(list(stack.axes))}" if stack.axes else ""
    if x is None and "x" not in stack.axes:
        stack.notes.append(f"x is the frame number, from 0{'; ' + offered if offered else ''}.")
        return np.arange(count, dtype=float), "frame"
    x = "x" if x is None else x
    if isinstance(x, str) and x in stack.axes:
        stack.notes.append(f"x is the file's '{x}'.")
        return stack.axes[x], x
    if isinstance(x, str | PathLike):
        if not Path(x).is_file():
            raise InputError(
                f"'{x}' is neither a file nor an array with one value for each of the {count} "
                f"frames{'; ' + offered if offered else ''}"
            )
        column = read_x(Path(x), stack.names, count)
        stack.notes += [f"x is from {x} (SHA-256 {checksum(Path(x))}).", *column.notes]
        return column.values, column.label
    values = np.asarray(x, dtype=float)
    if values.shape != (count,):
        raise InputError(f"{values.size} values for {count} frames. Give one for each frame")
    stack.notes.append("x was given as a list.")
    return values, "x"
