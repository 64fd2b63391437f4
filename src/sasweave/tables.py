"""Tables of results, with numbers rounded to their errors, as plain text and HTML."""

from __future__ import annotations

import math
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Measured:
    """A value with its standard deviation."""

    value: float
    sd: float


@dataclass(frozen=True)
class Interval:
    """The two ends of a range."""

    low: float
    high: float


Cell = str | int | float | Measured | Interval | None


def rounded(values: tuple[float, ...], error: float) -> tuple[str, ...]:
    """Return `values` written to the second significant digit of `error`."""
    if not (0 < error < math.inf and all(map(math.isfinite, values))):
        return tuple(f"{value:.5g}" for value in values)
    last = int(f"{error:.1e}".split("e")[1]) - 1
    lead = math.floor(math.log10(max(error, *map(abs, values))))
    if -4 <= lead < 6:
        return tuple(f"{round(value, -last) + 0.0:.{max(-last, 0)}f}" for value in values)
    return tuple(f"{value / 10.0**lead:.{min(lead - last, 15)}f}e{lead}" for value in values)


def cell_text(cell: Cell) -> str:
    """Return a cell as plain text."""
    match cell:
        case None:
            return "not available"
        case Measured(value, sd):
            return " ± ".join(rounded((value, sd), sd))
        case Interval(low, high):
            return " to ".join(rounded((low, high), (high - low) / 4))
        case float():
            return f"{cell:.5g}"
        case _:
            return str(cell)


@dataclass(frozen=True)
class Table:
    """A titled table. `name` is a plain identifier that serves as its file name."""

    name: str
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    def __str__(self) -> str:
        lines = [self.columns, *(tuple(map(cell_text, row)) for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, tuple("-" * width for width in widths))
        body = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([self.title, *body])

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{escape(column)}</th>" for column in self.columns)
        body = "".join(
            "<tr>" + "".join(f"<td>{escape(cell_text(cell))}</td>" for cell in row) + "</tr>"
            for row in self.rows
        )
        return (
            f"<table><caption>{escape(self.title)}</caption>"
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        )
