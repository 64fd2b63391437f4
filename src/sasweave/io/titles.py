"""What the titles above a table say that its columns are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np

from sasweave.errors import InputError
from sasweave.io.blocks import Block

Role = Literal["q", "intensity", "sigma", "dq", "model", "shadow", "other", "unknown"]

_SPREAD = r"(?:delta|d?sig(?:ma)?|err(?:or)?|fwhm|res|std|sd|dev|width|unc(?:ertainty)?|σ)"
_ROLES: tuple[tuple[Role, str], ...] = (
    ("dq", rf"^({_SPREAD}|[dδ])[ _.-]*[qx](?![a-z])|^[qx][ _.-]*{_SPREAD}|resolution|^fwhm"),
    ("shadow", r"shadow"),
    (
        "other",
        r"mean.?q|q.?(mean|bar)|^resid|^(chi.?2?|index|row|no\.?|n)$|varian|^rel(ative|\b|_)",
    ),
    ("q", r"^(mod.?q|q(?:val(?:ue)?s?|exp)?|sexp|scattering.vector|momentum.transfer)(?![a-z])"),
    ("sigma", r"error|sigma|uncert|deviation|σ|^[dδ]_?[iy](?![a-z])|^(e|di.?exp|delta.?i|s_?i)$"),
    ("sigma", r"(?<![a-z])(i|y|int|std?)?(errs?|sig|std|e?sd|sem|dev|unc)i?(?![a-z])"),
    ("model", r"(?<![a-z])i?(fit(ted)?|model|calc(ulated)?|theor\w*|reg)(?![a-z])"),
    ("intensity", r"^(i|iq|y|[ij].?(exp|obs|sim))(?![a-z])|intens|^counts|^signal"),
)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")
_LEADER = re.compile(r"^ *(?:[#%!]+\s*)?(?:(?:the \d+ )?columns(?: are)?\s*[:=|]?)?", re.IGNORECASE)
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
            if not 2 <= len(titles) <= width or (delimited and len(titles) < width):
                continue
            roles = roles_of(titles)
            if "q" not in roles:
                if (
                    len(titles) == width
                    and _NOT_Q.match(titles[0])
                    and _is_sure(titles, roles, delimited)
                ):
                    raise InputError(f"its first column is '{titles[0]}', not q. Give I against q")
            elif _convincing(titles, roles, block) if delimited else "unknown" not in roles[:4]:
                if any(map(_LOGARITHM.match, titles[:2])):
                    raise InputError("its columns are logarithms. Give q and I themselves")
                return titles
    return []


def _convincing(titles: list[str], roles: list[Role], block: Block) -> bool:
    """Say whether cells are titles in the right places, rather than prose or uneven tabs."""
    q = roles.index("q")
    if titles[q + 1 : q + 2] == [""] and not np.isnan(block.values[:, q + 1]).all():
        return False
    return not any(titles[:q]) or "intensity" in roles or "sigma" in roles


def _is_sure(titles: list[str], roles: list[Role], delimited: bool) -> bool:
    """Say whether cells without a q among them are titles, not prose or an entry like "Time: 9"."""
    if re.search(r"[:=]", "".join(titles)) or titles[1][:1].isdigit():
        return False
    return delimited or roles[1] == "intensity" or titles[1].lower().startswith("p(")


def _readings(line: str, block: Block) -> Iterator[tuple[list[str], bool]]:
    """Yield ways to split a line into titles, and whether they part at more than single spaces."""
    if block.dialect.separator:
        cells = block.dialect.split(line)[block.dialect.labelled :]
        width = block.values.shape[1]
        if all(cells[:width]) or not any(cells[width:]):
            yield cells[:width], True  # further titles are over remarks, or over nothing
    if len(line) > 100_000:
        return
    for separator in (r"\|", r"\t", r"[,;]", r"\s\s"):
        cells = [cell.strip() for cell in re.split(separator, line)]
        yield [cell for cell in cells if cell and not cell.startswith("Chi^2")], True
    yield re.findall(r"[^\s(\[,;]++(?:\s*+(?:\([^()]*\)|\[[^][]*\]))*+", line), False
