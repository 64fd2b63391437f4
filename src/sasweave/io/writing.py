"""Writing a curve for other programs."""

from __future__ import annotations

import os
from os import PathLike
from pathlib import Path

import numpy as np

from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.io.decoding import reading
from sasweave.io.record import DECONVOLVED

_TEXT = (".dat", ".txt")
_NXCANSAS = (".h5", ".hdf5", ".nxs")


def write(curve: Curve, path: str | PathLike[str], *, intensity_unit: str = "arbitrary") -> None:
    """Write a curve, with q in 1/A. An existing file is replaced only by a complete new one.

    Parameters
    ----------
    path
        ``.dat`` or ``.txt`` for columns; ``.h5``, ``.hdf5`` or ``.nxs`` for NXcanSAS.
    intensity_unit
        What NXcanSAS records as the unit of intensity, such as ``"1/cm"``.
    """
    path = Path(path)
    with reading(path):
        if path.suffix.lower() not in _TEXT + _NXCANSAS:
            raise InputError(f"the suffix must be one of {', '.join(_TEXT + _NXCANSAS)}")
        partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
        try:
            if path.suffix.lower() in _TEXT:
                partial.write_text(column_text(curve), encoding="ascii")
            else:
                from sasweave.io.nxcansas import write_nxcansas

                write_nxcansas(curve, partial, intensity_unit)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def column_text(curve: Curve) -> str:
    """Return a curve as columns of q, I, sigma and dQ that read back exactly.

    Masked points are left out, since other programs would use them. A slit is written as minus
    its length in column 4. A curve without errors gets two columns, or zeros if it needs four.
    """
    curve = curve.unmasked()
    if curve.slit_length is not None and curve.dq is not None:
        raise InputError("columns cannot hold both a slit and a pinhole resolution. Use NXcanSAS")
    fourth = curve.dq if curve.slit_length is None else np.full(len(curve), -curve.slit_length)
    sigma = np.zeros(len(curve)) if curve.sigma is None and fourth is not None else curve.sigma
    titled = {"q(1/A)": curve.q, "I(q)": curve.intensity, "sigma": sigma, "dQ(1/A)": fourth}
    columns = {title: values for title, values in titled.items() if values is not None}
    # The curve's name is not written: RAW and this reader both take cues from words in a header.
    header = ["Written by sasweave", *[DECONVOLVED] * curve.deconvolved, "  ".join(columns)]
    cells = [
        [np.format_float_scientific(value, min_digits=6) for value in values]
        for values in columns.values()
    ]
    widths = [max(map(len, column)) for column in cells]
    rows = ("  ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True))
    return "\n".join([*(f"# {line}" for line in header), *rows, ""])
