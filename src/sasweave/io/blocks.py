"""Finding the tables of numbers in a text, among its headers, footers and damaged lines."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from sasweave.errors import InputError
from sasweave.io.cells import Dialect, sniff
from sasweave.numerics.arrays import Array, Flags, Indices

MAX_LINES = 1_000_000

_STARTS_ROW = re.compile(r'[\s",;|]*+[-+]?\.?\d[-+.\deEdD]*+[\s",;|]++[-+−.\dnN]')
_CONTENT = re.compile(r'[^\s",;|\x1a\x00]')
_COMMENT = re.compile(r"^\s*#.*")
_NOT_NUMERIC = re.compile(r'[^-+.,;"\deE]')
_DECIMAL = re.compile(r"\d[.,]\d")


@dataclass(frozen=True, eq=False)
class Block:
    """One table.

    Attributes
    ----------
    values, lines
        Its rows, and the index of the line that holds each.
    heading
        The lines between the table before and this one, blank lines apart.
    damaged
        The indices of lines in it that are not rows like the others.
    labels
        Each row's name, if the rows begin with one.
    """

    values: Array
    lines: Indices
    heading: tuple[str, ...]
    damaged: tuple[int, ...]
    dialect: Dialect
    labels: tuple[str, ...] = ()


def split_lines(text: str) -> list[str]:
    """Return the lines of a text. The last is empty if the text ends with a line end."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n", MAX_LINES)
    if len(lines) > MAX_LINES and lines[-1]:
        raise InputError(f"over the limit of {MAX_LINES:,} lines. Rebin the data, or split them")
    return lines


def find_blocks(lines: Sequence[str], *, first: int = 0) -> tuple[list[Block], list[str]]:
    """Return the tables from line index `first` on, and every line that is in none of them."""
    starts = [index >= first and bool(_STARTS_ROW.match(line)) for index, line in enumerate(lines)]
    rows = [line for line, start in zip(lines, starts, strict=True) if start]
    dialect = sniff(rows) if len(rows) > 1 else sniff(lines)
    if len(rows) < 2 and not any(map(dialect.row, lines[1:50])):
        dialect = sniff(lines, labelled=True)
    tables = _rows_by_width(lines, starts, first, dialect)
    prose = np.ones(len(lines), dtype=bool)
    for _, where in tables:
        prose[where] = False
    for index in np.flatnonzero(prose).tolist():
        prose[index] = _CONTENT.search(lines[index]) and not _resembles_row(lines[index])
    prose_before = np.cumsum(prose)
    parts = [part for table in tables for part in _separate(*table, prose_before)]

    # A few rows beside a long table are header or footer; rows inside its span are damage.
    longest = max((len(where) for _, where in parts), default=0)
    fewest = min(longest, max(5, min(20, longest // 10)))
    spanned = np.zeros(len(lines), dtype=bool)
    kept = []
    for values, where in sorted(parts, key=lambda part: -len(part[1])):
        if len(where) >= fewest and spanned[where].mean() < 0.5:
            spanned[where[0] : where[-1] + 1] = True
            kept.append(_without_edges(values, where, lines, dialect))
    kept.sort(key=lambda part: part[1][0])

    outside = np.ones(len(lines), dtype=bool)
    for _, where in kept:
        outside[where] = False
    blocks, end = [], 0
    for values, where in kept:
        low, high = _span(lines, where, values.shape[1], outside, dialect)
        heading = tuple(line for line in lines[end:low] if _CONTENT.search(line))
        others = (low + np.flatnonzero(outside[low:high])).tolist()
        harmless = set(heading)  # joined files repeat their titles
        damaged = [
            i
            for i in others
            if lines[i] not in harmless and _CONTENT.search(_COMMENT.sub("", lines[i]))
        ]
        labels = [dialect.split(lines[i])[0] for i in where.tolist()] if dialect.labelled else []
        blocks.append(Block(values, where, heading, tuple(damaged), dialect, tuple(labels)))
        end = high
    return blocks, [lines[index] for index in np.flatnonzero(outside).tolist()]


def _resembles_row(line: str) -> bool:
    """Say whether a line is mostly numbers, as a damaged row is."""
    content = "".join(line[:200].split())
    return bool(_DECIMAL.search(content)) and len(_NOT_NUMERIC.findall(content)) < len(content) / 4


def _rows_by_width(
    lines: Sequence[str], starts: Sequence[bool], first: int, dialect: Dialect
) -> list[tuple[Array, Indices]]:
    """Return, for each number of columns, the rows that have it and their lines."""
    found: dict[int, list[tuple[Array, Indices]]] = defaultdict(list)
    singles: dict[int, list[float]] = {}
    end = first
    for start, group in groupby(starts[first:]):
        begin, end = end, end + len(list(group))
        table = dialect.table(lines[begin:end]) if start and end - begin > 3 else None
        if table is not None:
            found[table.shape[1]].append((table, np.arange(begin, end)))
        else:
            singles |= {i: row for i in range(begin, end) if (row := dialect.row(lines[i]))}
    # Spreadsheets pad every row with empty cells to the width of the widest.
    filled = max([*found, *map(_filled_width, singles.values())], default=0)
    by_width = defaultdict(list)
    for index, row in singles.items():
        by_width[min(len(row), max(filled, 2))].append(index)
    for width, where in by_width.items():
        found[width].append((np.array([singles[i][:width] for i in where]), np.array(where)))
    tables = []
    for pieces in found.values():
        values, indices = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
        order = np.argsort(indices) if len(pieces) > 1 else slice(None)
        tables.append((values[order], indices[order]))
    return tables


def _filled_width(row: list[float]) -> int:
    return next(width for width in range(len(row), 0, -1) if not math.isnan(row[width - 1]))


def _separate(values: Array, where: Indices, prose_before: Indices) -> list[tuple[Array, Indices]]:
    """Split rows of one width into tables, by what the first column does across each gap.

    After text, a new table begins unless the column carries on at its usual pace. After blank or
    damaged lines alone, it begins only if the column starts over.
    """
    gaps = np.flatnonzero(np.diff(where) > 1)
    if not gaps.size:
        return [(values, where)]
    q = values[:, np.argmax(np.isfinite(values).any(axis=0))]
    q = np.where(np.abs(q) < 1e100, q, np.nan)
    steps = np.diff(q)
    if np.sum(steps < 0) > np.sum(steps > 0):
        q, steps = -q, -steps
    ordered = bool(np.sum(np.delete(steps, gaps) < 0) <= 0.1 * len(steps))
    cuts = [0]
    for gap in gaps.tolist():
        size, head = gap + 1 - cuts[-1], q[cuts[-1]]
        if prose_before[where[gap + 1]] > prose_before[where[gap]]:
            beside = [abs(steps[i]) for i in (gap - 1, gap + 1) if cuts[-1] <= i < len(steps)]
            carries_on = 0 <= steps[gap] <= 10 * min(filter(None, beside), default=0)
            cut = not carries_on if ordered else min(size, len(steps) - gap) < 5
        else:
            restarts = q[gap + 1] - head < 0.02 * (q[gap] - head)
            cut = ordered and size >= 5 and restarts and all(q[gap + 1 : gap + 4] < q[gap])
        if cut:
            cuts.append(gap + 1)
    return [(values[low:high], where[low:high]) for low, high in pairwise([*cuts, len(where)])]


def _without_edges(
    values: Array, where: Indices, lines: Sequence[str], dialect: Dialect
) -> tuple[Array, Indices]:
    """Leave out a first row that is a header of numbers, and a last one that is cut short."""
    head, q = values[0], values[1:, 0]
    if len(q) < 4:
        is_header = False
    elif np.isnan(head[0]):
        is_header = len(head) > 3 and not np.isnan(q[0]) and bool((head[2:] > head[1:-1]).all())
    else:
        is_header = head[0] % 1 == 0 and any(q % 1) and head[0] > q[-1] and min(np.diff(q)) >= 0
    is_cut = False
    if where[-1] == len(lines) - 1:  # no line end follows
        *others, last = (len(dialect.split(lines[i])[-1].lstrip("-")) for i in where[-50:])
        is_cut = len(set(others)) == 1 and last < others[0] and (len(others) > 9 or others[0] > 7)
    rows = slice(int(is_header), len(values) - is_cut)
    return values[rows], where[rows]


def _span(
    lines: Sequence[str], where: Indices, width: int, outside: Flags, dialect: Dialect
) -> tuple[int, int]:
    """Return the lines that a table covers, with a damaged first or last row."""
    low, high = int(where[0]), int(where[-1]) + 1
    if low and outside[low - 1] and _resembles_row(above := lines[low - 1]):
        cells = dialect.split(above)
        spoilt = [cell for cell in cells if dialect.number(cell) is None]
        is_title = above.lstrip('" ')[0] in "#qQsS"
        low -= (
            len(cells) == width
            and len(spoilt) == 1
            and not is_title
            and bool(_DECIMAL.search(cells[0]))
        )
    if high < len(lines) and outside[high]:
        high += _resembles_row(lines[high])
    return low, high
