"""Numbers from one line of text, however its cells are separated and spelt."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from sasweave.numerics.arrays import Array

_MISSING = re.compile(
    r"|-+|\*+|n/?a|null|none|#[a-z/0]{2,8}[!?]?|[-+]?(nan\(\w+\)|1\.#[a-z]+\d*)", re.IGNORECASE
)
# Fortran writes D for E, and no letter at all before an exponent of three digits.
_FORTRAN = re.compile(r"([-+]?\d*\.\d*)(?:[dD]([-+]?\d+)|([-+]\d{3}))")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3})++\.\d+|(?:[\s']\d{3})++(?:\.\d+)?)"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:\.\d{3})++,\d+|(?:[\s']\d{3})++(?:,\d+)?)"),
}
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")  # among decimal commas: 1.234 or 1234?
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")  # as spreadsheets can format it
# Fixed-width columns touch where a minus sign fills the space between them.
_HIDDEN_GAP = re.compile(r"(?<=\d)(?=-\d*\.\d)|\+/-|±|\"")


@dataclass(frozen=True)
class Dialect:
    """What separates cells (None for spaces), the decimal mark, and if a name starts a row."""

    separator: str | None = None
    decimal: str = "."
    labelled: bool = False

    def split(self, line: str) -> list[str]:
        """Return the cells of a line."""
        if self.separator is None:
            return _HIDDEN_GAP.sub(" ", line).split()
        cells = line.split(self.separator)
        if '"' in line:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def number(self, cell: str) -> float | None:
        """Return the value of a cell: NaN if it is marked as missing, and None if it is text."""
        if "_" in cell or len(cell) > 64:
            return None
        if self.decimal == "." or "." not in cell:
            try:
                return float(cell.replace(self.decimal, "."))
            except ValueError:
                pass
        if _MISSING.fullmatch(cell):
            return math.nan
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").removeprefix("'")
        if self.separator and (negative := _NEGATIVE.fullmatch(cell)):
            cell = f"-{negative[1] or negative[2]}"
        if _GROUPED[self.decimal].fullmatch(cell):
            cell = re.sub(rf"[^-+\d{self.decimal}]", "", cell)
        elif self.decimal == "," and _AMBIGUOUS.fullmatch(cell):
            return None
        cell = cell.replace(self.decimal, ".")
        fortran = _FORTRAN.fullmatch(cell)
        try:
            return float(f"{fortran[1]}e{fortran[2] or fortran[3]}" if fortran else cell)
        except ValueError:
            return None

    def row(self, line: str) -> list[float]:
        """Return the values before the first cell of text, or none if the line is not a row."""
        values = []
        for cell in self.split(line)[self.labelled :]:
            if (value := self.number(cell)) is None:
                break
            values.append(value)
        return values if len(values) > 1 and not all(map(math.isnan, values)) else []

    def table(self, lines: Sequence[str]) -> Array | None:
        """Return lines that are all plain rows of one width, at C speed; otherwise None."""
        if self.labelled:
            return None
        plain = lines
        if self.decimal == ",":
            plain = [line.replace(".", "?").replace(",", ".") for line in lines]
        try:
            values = np.loadtxt(plain, delimiter=self.separator, comments=None, ndmin=2)
        except ValueError:
            return None
        return values if len(values) == len(lines) and values.shape[1] > 1 else None


_DIALECTS = [Dialect(separator, mark) for mark in ".," for separator in ("\t", None, ",", ";", "|")]


def sniff(lines: Sequence[str], *, labelled: bool = False) -> Dialect:
    """Return the dialect that finds the most numbers in rows of one width, in a sample."""
    sample = [line[:1000] for line in lines[:: len(lines) // 12 + 1]]

    def score(dialect: Dialect) -> int:
        numbers: Counter[int] = Counter()
        for row in map(dialect.row, sample):
            numbers[len(row)] += sum(not math.isnan(value) for value in row)
        return max(numbers.values(), default=0)

    text = "".join(sample)
    possible = [d for d in _DIALECTS if (d.separator or "") in text and d.decimal in text + "."]
    possible = [replace(d, labelled=labelled) for d in possible if d.separator or not labelled]
    return possible[0] if len(possible) == 1 else max(possible, key=score, default=Dialect())
