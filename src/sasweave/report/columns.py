"""Numbers in columns, at full precision."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from sasweave.tables import csv_text, one_line


def column_text(title: str, columns: Mapping[str, ArrayLike]) -> str:
    """Return columns separated by spaces, under two comment lines: the title and their names."""
    lines = (" ".join(map(repr, row)) for row in _rows(columns.values()))
    return "\n".join([f"# {one_line(title)}", f"# {' '.join(columns)}", *lines, ""])


def column_csv(columns: Iterable[tuple[str, ArrayLike]]) -> str:
    """Return named columns as CSV. Users choose some of the names, so two may be the same."""
    names, values = zip(*columns, strict=True)
    return csv_text(names, _rows(values))


def _rows(columns: Iterable[ArrayLike]) -> Iterator[tuple[float, ...]]:
    return zip(*(np.asarray(column).tolist() for column in columns), strict=True)
