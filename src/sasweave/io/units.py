"""The unit of q: as the user gives it, as the file states it, or as its range suggests."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.numerics.arrays import Array

ANGSTROMS = {"1/A": 1.0, "1/nm": 10.0, "1/um": 1e4, "1/cm": 1e8, "1/m": 1e10}
"""The length in each unit, by which q in that unit is divided."""

_ANGSTROM = r"(?:angstro(?:e?m)s?|angs?|aa|a)"
_NANOMETRE = r"(?:nanomet(?:er|re)s?|n_?m)"
_LENGTHS = {"1/A": _ANGSTROM, "1/nm": _NANOMETRE, "1/um": "[uμ]_?m", "1/cm": "cm", "1/m": "m"}
_ANY = "|".join(_LENGTHS.values())
_SMALL = f"{_ANGSTROM}|{_NANOMETRE}"


def _inverse(lengths: str) -> str:
    """Return the pattern of 1/A, A^-1, A-1, per A and so on, with the length in a group."""
    before = rf"(?:1 ?/ ?|inv(?:erse|\.)?[ _]?|per[ _]|reciprocal )({lengths})"
    after = rf"({lengths})\.? ?(?:\^|\*\*)?\(?-1(?!\.\w)"
    return rf"(?<![a-z0-9])(?:{before}|{after})(?![a-z0-9^/]|\*\*)"


_PLACES = ("beside q", "as the angular unit", "in its header or footer")  # in order of trust
_STATEMENTS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"(?<![a-z(])(?:mod_q|q|s|scattering.vector)(?:[ _-]?(?:units?|values?|range|min|max))?"
        rf"(?: (?:is|are))?(?: in)?(?: units of)?[\s_,:=(\[/\"]{{1,40}}{_inverse(_ANY)}",
        rf"(?:angular|\bq|\bx)[ _-]?(?:axis[ _-])?units?[\s\",;:=]{{1,40}}({_SMALL})(?![a-z0-9])",
        rf"(?<![/\\])(?!a-1){_inverse(_SMALL)}",
    )
)


@dataclass(frozen=True)
class Unit:
    """A unit of q, and how it is known. It has no name if a file's statement is unusable."""

    name: str
    reason: str


def _plain(text: str) -> str:
    """Return lower-case text without TeX or Igor markup, accents or raised characters."""
    # 0x81 is the Mac's Angstrom sign; an undecodable one is saved as U+FFFD.
    text = re.sub("[\x81\ufffd\u00c5\u212b\u00e5]", "Ang", text)
    text = re.sub(r"\\(?:mathrm|rm|text|[SM](?![a-z]))|[${}]|\\(?=AA)|</?sup>", "", text)
    text = unicodedata.normalize("NFKD", text).replace("−", "-").replace("–", "-")
    return re.sub("[\u0300-\u036f]", "", text).lower()


def _name(match: re.Match[str]) -> str:
    length = next(group for group in match.groups() if group)
    return next(name for name, pattern in _LENGTHS.items() if re.fullmatch(pattern, length))


def parse_unit(text: str) -> str:
    """Return the usual name of a unit such as "nm^-1" or "1/angstrom", or "" if it is none."""
    plain = _plain(text).strip(' "()[]')
    match = re.fullmatch(f"{_inverse(_ANY)}|/?({_SMALL})", plain)
    return _name(match) if match else ""


def labelled_unit(label: str, place: str) -> Unit | None:
    """Return the unit that an attribute or the like gives, if it is not empty."""
    return Unit(parse_unit(label), f"{place} is '{label}'") if label.strip() else None


def stated_unit(lines: Iterable[str]) -> Unit | None:
    """Return the unit of q that some lines of text state."""
    text = _plain("\n".join(line[:1000] for line in lines))
    lines = [line for line in text.split("\n") if re.search(r"1 ?/|-1|unit|inv|per|recip", line)]
    for place, pattern in zip(_PLACES, _STATEMENTS, strict=True):
        if names := sorted({_name(match) for line in lines for match in pattern.finditer(line)}):
            reason = f"the file states {' and '.join(names)} {place}"
            return Unit(names[0] if len(names) == 1 else "", reason)
    return None


def choose_unit(
    q: Array, given: str | None, stated: Unit | None
) -> tuple[Unit, tuple[Finding, ...]]:
    """Return the unit of the positive values `q`, and any doubt about it."""
    low, high = q.min(), q.max()
    span = f"q runs from {low:.4g} to {high:.4g}"
    typical = (
        "1/A" if low < 0.02 and high <= 2.5 else "1/nm" if 0.02 <= low <= 0.25 and high > 4 else ""
    )
    remedy = 'Set q_unit (--q-unit on the command line) to "1/A" or "1/nm"'
    if given is not None:
        name = parse_unit(given)
        if not name:
            raise InputError(f"'{given}' is not a unit of q. {remedy}")
        against = f", although {stated.reason}" if stated and stated.name != name else ""
        return Unit(name, f"q_unit says so{against}"), ()
    if stated is None:
        if not typical:
            raise InputError(
                f"no unit of q is stated, and its range does not tell: {span}. {remedy}"
            )
        return Unit(typical, f"no unit is stated and {span}, which is typical of {typical}"), ()
    if not stated.name:
        raise InputError(f"the unit of q is unclear: {stated.reason}. {remedy}")
    if typical and typical != stated.name:
        message = f"q was read in {stated.name} since {stated.reason}. Yet {span}, as in {typical}."
        return stated, (Finding("q_unit_doubtful", message, "If q was converted, set q_unit."),)
    return stated, ()
