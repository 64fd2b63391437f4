"""A text file that gives each frame of a series its x."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sasweave.errors import InputError
from sasweave.io.blocks import split_lines
from sasweave.io.cells import Dialect, sniff
from sasweave.io.decoding import read_text
from sasweave.io.stack import some
from sasweave.numerics.arrays import Array

_PADDING = ' \t,;"'
_COUNTER = re.compile(r"(frame|index|row)?[ _]?(no\.?|number|#)|frame|index|row", re.IGNORECASE)


class Column(NamedTuple):
    """x for each frame, its title, and what was assumed in reading it."""

    values: Array
    label: str
    notes: list[str]


def read_x(path: Path, names: Sequence[str], count: int) -> Column:
    """Read rows of a frame's number or name and its x, or of x alone, for `count` frames."""
    lines = [line for line in split_lines(read_text(path)) if line.strip(_PADDING)]
    # Names are made numbers first, so that these tables are sniffed like any other.
    numbers = {key: i for i, name in enumerate(names) for key in (name, Path(name).stem)}
    numbered = [_numbered(line, numbers) for line in lines]
    shift = next((found[1] for found in numbered if found), None)
    lines = [found[0] if found else line for found, line in zip(numbered, lines, strict=True)]
    dialect = sniff(lines)
    rows = {i: row for i, line in enumerate(lines) if (row := dialect.row(line))}
    if rows:
        width = min(map(len, rows.values()))
        table = np.array([row[:width] for row in rows.values()])
    elif shift is not None:
        raise InputError(f"{path} names frames, but gives them no x. Add a column of numbers")
    else:
        singles = [dialect.number(line.strip(_PADDING)) for line in lines]
        table = np.array(list(enumerate(v for v in singles if v is not None))).reshape(-1, 2)
    table = table[np.argsort(table[:, 0])]

    notes = []
    if shift is None and _counts(table[:, 0], count, start=1):
        notes.append(f"{path.name} counts the frames from 1.")
    elif not _counts(table[:, 0], count, start=0):
        lacking = np.setdiff1d(np.arange(count), table[:, 0]).tolist() if rows else []
        labels = [names[i] if shift is not None else f"frame {i}" for i in lacking]
        raise InputError(
            f"{path} has {len(table)} usable rows for {count} frames"
            f"{f', and no number for {some(labels)}' if labels else ''}. Give each frame one row: "
            f"its number (0 to {count - 1}) or file name, and then x"
        )
    filled = [i for i in range(1, table.shape[1]) if not np.isnan(table[:, i]).all()] or [1]
    heading = lines[: min(rows, default=0)]
    titles = {i: _title(heading, dialect, i + (shift or 0)) for i in filled}
    column = next((i for i in filled if not _COUNTER.fullmatch(titles[i])), filled[0])
    label = titles[column] or "x"
    if len(filled) > 1:
        which = f"'{label}'" if titles[column] else "the first"
        notes.append(f"Of the columns in {path.name} that could be x, {which} was used.")
    return Column(table[:, column], label, notes)


def _counts(values: Array, count: int, *, start: int) -> bool:
    return np.array_equal(values, start + np.arange(count))


def _numbered(line: str, numbers: Mapping[str, int]) -> tuple[str, int] | None:
    """Return a row that names a frame as its number and the cells after the name, or else those
    before it; and by how many columns these cells have moved to the left."""
    for separator in ("\t", ";", ",", " "):
        cells = line.split(separator) if separator != " " else line.split()
        for place, cell in enumerate(cells):
            if (name := cell.strip('" ')) in numbers and Dialect().number(name) is None:
                after = cells[place + 1 :]
                follows = any(re.match(r'[\s"]*[-+−(]?[.,]?\d', cell) for cell in after)
                rest, shift = (after, place) if follows or not place else (cells[:place], -1)
                return separator.join([str(numbers[name]), *rest]), shift
    return None


def _title(heading: Sequence[str], dialect: Dialect, column: int) -> str:
    """Return the title of a column, with its unit if a row of units lies under the titles."""
    rows = [dialect.split(line.lstrip("# ")) for line in heading[-2:]]
    if dialect.separator is None:  # spaces part the words of a remark too
        rows = [cells for cells in rows[-1:] if len(cells) == max(column + 1, 2)]
    if not rows or len(rows[-1]) <= column:
        return ""
    title = rows[-1][column]
    is_units = len(rows) == 2 and len(rows[0]) > column and rows[0][column]
    if is_units and re.fullmatch(r"-?|[(\[].*", rows[1][0 if column else -1]):
        unit = title.strip("()[]- ")
        return f"{rows[0][column]} ({unit})" if unit else rows[0][column]
    return title
