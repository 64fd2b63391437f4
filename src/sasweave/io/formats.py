"""The text formats that are known by name, and what each fixes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sasweave.errors import InputError
from sasweave.io.titles import Role


@dataclass(frozen=True)
class Format:
    """A kind of text file.

    Attributes
    ----------
    signature
        A pattern that the file's suffix, followed by its first lines, matches.
    in_angstroms
        Whether the format fixes q as 1/A.
    layouts
        The roles of the columns, by their number, where titles are absent or mislead.
    calculated
        Whether it holds a calculated intensity alone, in column 2.
    header
        Whether the signature ends with the last line of a header of numbers.
    """

    name: str
    signature: str
    in_angstroms: bool = False
    layouts: Mapping[int, tuple[Role, ...]] = field(default_factory=dict)
    calculated: bool = False
    header: bool = False


_DATA: tuple[Role, ...] = ("q", "intensity", "sigma")
_FITS: Mapping[int, tuple[Role, ...]] = {
    3: ("q", "intensity", "model"),
    4: (*_DATA, "model"),
    5: ("q", "intensity", "model", "sigma"),  # OLIGOMER, whose fifth column is the difference
}
_NUMBERS = r"[-+.\deE \t]++\n"
_IMAGE = r"Qy\W+I\(Qx, ?Qy\)|^PIXELS\(X\)|^ +6 [qQ] .*\n +6 [qQ] "  # as NIST and ISIS write them

GNOM = Format("GNOM output", r"G N O M|J EXP\s+ERROR\s+J REG", layouts={5: (*_DATA, "model")})
NIST = Format(
    "NIST six columns",
    r"^(The 6 columns are|MON CNT|COR FILES:|EMP LEVEL:|NSORT-ed)",
    in_angstroms=True,
)
PLAIN = Format("column text", "")
_FORMATS = (
    GNOM,
    Format("CRYSOL intensities", r"Dif/Atom/Shape/Bord", in_angstroms=True, calculated=True),
    Format("CRYSOL absolute intensity", r"\A\.abs\n.*\bDro:", in_angstroms=True, calculated=True),
    Format("CRYSOL fit", r"\bDro:.*\bChi", layouts=_FITS),
    Format("FoXS fit", r"exp_intensity", in_angstroms=True),
    Format("FoXS profile", r"^# SAXS profile: number of points", in_angstroms=True),
    Format("Pepsi profile", r"\bIat\s+Iev\s+Ihs\b", calculated=True),
    Format("Pepsi output", r"\bPepsi-SA[XN]S", layouts={4: _FITS[4], 8: ("q", "model")}),
    Format("ATSAS fit", r"\A\.fi[rt]\n|sExp\s*\|\s*iExp", layouts=_FITS),
    Format("ILL GRASP", r"^\W*GRASP\b|^\W*Mod_Q\b", in_angstroms=True),
    Format("ILL regrouped data", r"^ ?ILL +SANS +D\d\d", in_angstroms=True),
    NIST,
    Format("ISIS RKH", r"^ *3 +\(F\d+\.\d+,.*\n", in_angstroms=True, header=True),
    Format(
        "Anton Paar PDH",
        rf"\A(\.pdh\n.*\n.*|.*\n.*\nSAXS.*)\n *\d+( +\d+){{7}} *\n{_NUMBERS}{_NUMBERS}",
        layouts={3: _DATA},
        header=True,
    ),
    Format("BioXTAS RAW", r"^### (DATA|HEADER):"),
    Format("ATSAS", r"^Sample description:"),
)


def recognise(lines: Sequence[str], suffix: str) -> tuple[Format, int]:
    """Return the format of a text, and the index of the first line that can hold data."""
    head = "\n".join([suffix.lower(), *(line[:200] for line in lines[:80])])
    if re.search(_IMAGE, head, re.MULTILINE):
        raise InputError("it holds a two-dimensional pattern. Reduce it to I(q) first")
    for known in _FORMATS:
        if match := re.search(known.signature, head, re.MULTILINE):
            return known, head.count("\n", 0, match.end()) - 1 if known.header else 0
    return PLAIN, 0
