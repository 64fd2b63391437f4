"""Reading and writing curves and series."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from sasweave.data import Curve, Series, Source
from sasweave.io.decoding import read_text


def _rows(path):
    rows = []
    for line in read_text(Path(path)).splitlines():
        try:
            rows.append([float(cell) for cell in line.replace(",", " ").split()])
        except ValueError:
            continue
    widths = [len(row) for row in rows]
    width = max(set(widths), key=widths.count)
    return np.array([row for row in rows if len(row) == width])


def read(path, *, q_unit=None, curve=None, column4="auto"):
    t = _rows(path)
    t = t[np.isfinite(t[:, :3]).all(1) & (t[:, 0] > 0) & (t[:, 2] > 0)]
    nm = q_unit == "1/nm" or (q_unit is None and t[:, 0].max() > 4)
    source = Source(str(path), "0", "column text", "1/nm" if nm else "1/A", "from its range")
    return Curve(t[:, 0] / (10 if nm else 1), t[:, 1], t[:, 2], name=Path(path).stem, source=source)


def read_all(path, *, q_unit=None, column4="auto"):
    return (read(path, q_unit=q_unit),)


def read_series(path, *, q_unit=None, x=None):
    import h5py

    path = Path(path)
    if path.is_dir():
        curves = [read(file) for file in sorted(path.glob("*.dat"))]
        d = {
            "q": curves[0].q,
            "I": [c.intensity for c in curves],
            "sigma": [c.sigma for c in curves],
        }
    elif path.suffix == ".npz":
        z = np.load(path)
        d = {**z, "I": z["intensity"].T, "sigma": z["sigma"].T}
        x = "x" if x is None and "x" in z else x
    else:
        with h5py.File(path) as h:
            if "profiles" in h:
                a = np.array([v[()] for k, v in h["profiles"].items() if k.isdigit()])
                d = {"q": h["profiles/q"][()], "I": a[..., 0], "sigma": a[..., 1]}
            else:
                d = {k: v[()] for k, v in h.items() if k not in ("#refs#", "name")}
    values = d[x].ravel() if isinstance(x, str) else [] if x is None else x
    label = x if isinstance(x, str) else "frame" if x is None else "x"
    source = Source(str(path), "0", "series", "1/A", "from its range")
    return Series(
        d["q"].ravel(),
        np.transpose(d["I"]),
        np.transpose(d["sigma"]),
        values,
        x_label=label,
        name=path.stem,
        source=source,
    )


def write(curve, path):
    np.savetxt(
        path, np.column_stack([curve.q, curve.intensity, curve.errors()]), header="q (1/A) I sigma"
    )
