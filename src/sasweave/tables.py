"""Tables of results, rounded to their errors, as text, HTML, CSV, Markdown and LaTeX."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

_MARKDOWN = str.maketrans(
    {sign: "\\" + sign for sign in "\\`*_[]|"} | {sign: f"&#{ord(sign)};" for sign in "<>&$~"}
)
_MATH = {
    "±": r"\pm", "×": r"\times", "−": "-", "·": r"\cdot", "≤": r"\leq", "≥": r"\geq",
    "α": r"\alpha", "λ": r"\lambda", "μ": r"\mu", "π": r"\pi", "ρ": r"\rho", "σ": r"\sigma",
    "χ": r"\chi", "Δ": r"\Delta", "<": "<", ">": ">", "|": "|", "∞": r"\infty",
}  # fmt: skip
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # after \\, these would be read as its options
    | {sign: rf"\ensuremath{{{macro}}}" for sign, macro in _MATH.items()}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "Å": r"\AA{}"}
)
RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
SUPERSCRIPTS, LOWERED = str.maketrans("-0123456789", RAISED), str.maketrans(RAISED, "-0123456789")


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


def measured(value: float | None, sd: float | None) -> Measured | None:
    """Return a value with its error, or None if either is not available."""
    return None if value is None or sd is None else Measured(value, sd)


def significant(value: float | None, digits: int = 3) -> float | None:
    """Return `value` to so many significant digits, or None if it is not available."""
    return None if value is None or math.isnan(value) else float(f"{value:.{digits}g}")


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
            text = f"{cell:.5g}"
            return f"{float(text):.0f}" if 1e5 <= abs(float(text)) < 1e7 else text
        case _:
            return str(cell)


def unit_text(unit: str) -> str:
    """Return a unit as it is printed: ``1e-6/A^2`` becomes 10⁻⁶ Å⁻²."""

    def power(found: re.Match[str]) -> str:
        exponent = f"{'-' * bool(found[1])}{found[3] or '1' * bool(found[1])}"
        return f" {found[2].replace('A', 'Å')}{exponent.translate(SUPERSCRIPTS)}"

    unit = re.sub(r"^1e(-?\d+)", lambda found: f"10{found[1].translate(SUPERSCRIPTS)}", unit)
    unit = re.sub(r"(^1/|/)?\b(A|nm|cm)\b(?:\^(-?\d))?", power, unit)
    return " ".join(unit.split()).replace("( ", "(")


def one_line(text: str) -> str:
    """Return `text` with a space for each line break or other character that cannot be shown."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """Return comma-separated text. Text in `rows` must have been through `spreadsheet_text`."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([map(spreadsheet_text, header), *rows])
    return out.getvalue()


def spreadsheet_text(text: str) -> str:
    """Return `text` with an apostrophe before it if a spreadsheet would take it for a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _csv_fields(cell: Cell) -> tuple[str, ...]:
    match cell:
        case str():
            return (spreadsheet_text(cell),)
        case Measured() | Interval():
            return tuple(re.split(" ± | to ", cell_text(cell)))
        case _:
            return ("" if cell is None else cell_text(cell),)


def latex_powers(text: str) -> str:
    """Return `text` with its superscript characters as LaTeX."""
    return re.sub(f"[{RAISED}]+", lambda run: f"$^{{{run[0].translate(LOWERED)}}}$", text)


def _latex(cell: Cell) -> str:
    text = one_line(cell_text(cell))
    if isinstance(cell, str | None):
        return latex_powers(text.translate(_LATEX))
    text = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text)
    for word, macro in (("inf", r"\infty"), ("nan", r"\mathrm{nan}"), ("±", r"\pm")):
        text = text.replace(word, macro)
    return f"${text.replace(' to ', '$ to $')}$"


@dataclass(frozen=True)
class Table:
    """A titled table. `name` is a plain identifier that serves as its file name.

    The text in a column named ``unit`` is typeset by `unit_text`.
    """

    name: str
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    def __post_init__(self) -> None:
        rows = tuple(
            tuple(
                unit_text(cell) if column == "unit" and isinstance(cell, str) else cell
                for column, cell in zip(self.columns, row, strict=True)
            )
            for row in self.rows
        )
        object.__setattr__(self, "rows", rows)

    def __str__(self) -> str:
        lines = self._lines()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, tuple("-" * width for width in widths))
        body = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([self.title, *body])

    def _lines(self) -> list[tuple[str, ...]]:
        return [tuple(one_line(cell_text(c)) for c in row) for row in (self.columns, *self.rows)]

    def to_csv(self) -> str:
        """Return the table as CSV. An error or the end of a range gets a column of its own."""
        header: list[str] = []
        rows: list[list[str]] = [[] for _ in self.rows]
        for name, *cells in zip(self.columns, *self.rows, strict=True):
            kinds = {type(cell) for cell in cells} & {Measured, Interval}
            if kinds == {Interval}:
                header += [f"{name} from", f"{name} to"]
            else:
                ends = ((Measured, "sd"), (Interval, "to"))
                header += [name, *(f"{name} {end}" for kind, end in ends if kind in kinds)]
            for row, cell in zip(rows, cells, strict=True):
                first, *second = _csv_fields(cell)
                row += [first, *[""] * (len(header) - len(row) - 1)]
                if second:
                    row[-2 if isinstance(cell, Measured) and len(kinds) == 2 else -1] = second[0]
        return csv_text(header, rows)

    def to_markdown(self) -> str:
        """Return the table in Markdown, under its title."""
        lines = [[text.translate(_MARKDOWN) for text in line] for line in self._lines()]
        lines.insert(1, ["---"] * len(self.columns))
        body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"**{one_line(self.title).translate(_MARKDOWN)}**\n\n{body}"

    def to_latex(self) -> str:
        """Return a LaTeX ``table`` that needs no packages."""
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (self.columns, *self.rows))
        lines = (
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(self.title)}}}",
            rf"\begin{{tabular}}{{{'l' * len(self.columns)}}}",
            *(r"\hline", head, r"\hline", *body, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        )
        return "\n".join(lines) + "\n"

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
