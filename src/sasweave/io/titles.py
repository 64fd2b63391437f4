"""What the titles above a table say that its columns are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from sasweave.errors import InputError
from sasweave.io.blocks import Block

Role = Literal["q", "intensity", "sigma", "dq", "model", "shadow", "other", "unknown"]

_SPREAD = r"(?:delta|d?sig(?:ma)?|err(?:or)?|fwhm|res|std|sd|dev|width|unc|σ|δ|d)"
_ROLES: tuple[tuple[Role, str], ...] = (
    ("dq", rf"^{_SPREAD}[ _.-]*[qx](?![a-z])|^[qx][ _.-]*(?!d_){_SPREAD}|resolution|^fwhm"),
    ("shadow", r"shadow"),
    ("other", r"mean.?q|q.?(mean|bar)|^resid|^chi|^(index|row|no\.?|n)$|varian|^rel|%"),
    ("q", r"^(mod.?q|q|sexp|scattering.vector|momentum.transfer)(?![a-z])"),
    (
        "sigma",
        r"err|sig(?!nal)|std|\bsd|_sd|dev|uncert|σ|^[dδ]_?[iy](?![a-z])|^(e|esd|di.?exp)$",
    ),
    ("model", r"(\b|_|^i)(fit|model|calc|theo|reg\b)"),
    ("intensity", r"^(i|iq|y|[ij].?(exp|obs|sim))(?![a-z])|intens|^counts|^signal"),
)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")
_LEADER = re.compile(r"^\s*[#%!]*\s*(?:(?:the \d+ )?columns(?: are)?\s*[:=|]?)?", re.IGNORECASE)
_NOT_Q = re.compile(
    r"(r|2.?th(eta)?|two.?theta|2θ|theta|angle|qx|q\s*(\^|\*\*)2|q²|(lag.)?time|pixels?|channel"
    r"|wavelength|volume|ml|min)(?![a-z])",
    re.IGNORECASE,
)
_LOGARITHM = re.compile(r"(log(10)?|ln|lg)[ _(\[]*[iq](?![a-z])", re.IGNORECASE)


def roles_of(titles: list[str]) -> list[Role]:
    """Return the role of each column."""
    roles: list[Role] = []
    words = [_BRACKETS.sub(" ", title[:200]).strip(' "<>').lower() for title in titles]
    for title, word in zip(titles, words, strict=True):
        role: Role = next((role for role, pattern in _ROLES if re.search(pattern, word)), "unknown")
        if role == "sigma" and "%" in title:
            role = "other"
        # "sigma(q)" is the error of I(q), unless that has just been given.
        elif role == "sigma" and roles[-1:] == ["sigma"] and "(q)" in title.lower():
            role = "dq"
        roles.append(role)
    if "q" not in roles and words and re.match(r"[sxh](?![a-z])", words[0]):
        roles[0] = "q"
    return roles


def find_titles(block: Block) -> list[str]:
    """Return the titles of a table's columns, or an empty list if it has none.

    Raises
    ------
    InputError
        If the titles say that the table is not intensity against q.
    """
    width = block.values.shape[1]
    for line in reversed(block.heading[-4:]):
        for titles, delimited in _readings(_LEADER.sub("", line), block):
            while len(titles) > width and not titles[-1]:
                titles.pop()
            if not 2 <= len(titles) <= width or (delimited and len(titles) < width):
                continue
            roles = roles_of(titles)
            if "q" not in roles:
                if len(titles) == width and _NOT_Q.match(titles[0]) and not _is_entry(line):
                    raise InputError(f"its first column is '{titles[0]}', not q. Give I against q")
            elif delimited or "unknown" not in roles:
                if any(map(_LOGARITHM.match, titles[:2])):
                    raise InputError("its columns are logarithms. Give q and I themselves")
                return titles
    return []


def _is_entry(line: str) -> bool:
    """Say whether a line gives a value, as "Time: 10 s" does, rather than titles."""
    return bool(re.search(r"[:=]|[\s,;]\d", line[:200]))


def _readings(line: str, block: Block) -> Iterator[tuple[list[str], bool]]:
    """Yield ways to split a line into titles, and whether they part at more than single spaces."""
    if block.dialect.separator:
        yield block.dialect.split(line), True
    if len(line) > 100_000:
        return
    for separator in (r"\|", r"\t", r"[,;]", r"\s\s"):
        cells = [cell.strip() for cell in re.split(separator, line)]
        yield [cell for cell in cells if cell and not cell.startswith("Chi^2")], True
    yield re.findall(r"[^\s(\[,;]++(?:\s*+(?:\([^()]*\)|\[[^][]*\]))*+", line), False
