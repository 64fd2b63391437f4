"""A commented job for a user's own files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from sasweave import io
from sasweave.curve_analysis import guinier
from sasweave.data import Curve, Series
from sasweave.errors import InputError
from sasweave.models import Model
from sasweave.models.catalogue import example
from sasweave.models.declaration import named
from sasweave.models.particle import Particle
from sasweave.toml_text import comment, entry, relative, table_names

_SIZE_PER_RG = 3.0  # of a compact particle

_FIT_HEAD = """\
# Run this with: sasweave run THIS_FILE -o results
# Lengths are in A and q in 1/A. Paths are relative to this file.
# A number is fixed. { mean, sd } and { min, max, start } are free. "text" is an expression.
task = "fit"
# errors = "as_given"  # by default, error bars that the scatter contradicts are rescaled
"""
_MODEL_EXTRAS = """\
# dispersity.size = { name = "schulz", width = { min = 0, max = 0.5, start = 0.1 } }
# structure = { name = "hard_spheres", volume_fraction = { min = 0, max = 0.5, start = 0.1 } }
# With known scattering length densities (1e-6/A^2), give each dataset model.sld and
# model.solvent_sld instead of model.contrasts. Its scale is then the volume fraction."""


def starter_job(
    files: Sequence[Path], folder: Path, *, model: str = "sphere", q_unit: str | None = None
) -> str:
    """Return a job for `folder` that deconvolves a series, or fits `model` to all the curves."""
    found = [io.inspect(file, q_unit=q_unit) for file in files]
    reading = [] if q_unit is None else [entry("q_unit", q_unit)]
    for file, inspection in zip(files, found, strict=True):
        if inspection.series is not None:
            if len(files) > 1:
                raise InputError(f"{file} is a series, which needs a job of its own; give it alone")
            return _deconvolution(
                inspection.series, [entry("file", relative(file, folder)), *reading]
            )
    curves, sources = [], []
    for file, inspection in zip(files, found, strict=True):
        for number, curve in enumerate(inspection.curves):
            choice = [entry("curve", number)] if len(inspection.curves) > 1 else []
            curves.append(curve)
            sources.append((file.stem, [entry("file", relative(file, folder)), *choice, *reading]))
    lines, contrasts = _model(named(model, Model), curves)  # type: ignore[type-abstract]
    names = table_names(stem for stem, _ in sources)
    for name, curve, (_, source) in zip(names, curves, sources, strict=True):
        lines += ["", f"[datasets.{name}]", *source, *contrasts, *_curve_hints(curve)]
    return "\n".join([_FIT_HEAD, *lines, ""])


def _free(value: Any, factor: float, most: float) -> Any:
    """Return an example value as a wide flat prior around `factor` times it."""
    if isinstance(value, list):
        return [_free(item, factor, most) for item in value]
    if not isinstance(value, int | float):
        return value
    start, high = (float(f"{number:.3g}") for number in (value * factor, 5 * value * factor))
    return {"min": 0, "max": min(high, most), "start": start}


def _model(kind: type[Model], curves: Sequence[Curve]) -> tuple[list[str], list[str]]:
    """Return the lines of [model], sized by the curves' Rg, and each dataset's contrast line."""
    table = example(kind)
    regions = len(table.pop("contrasts", ()))
    factor, lines = 1.0, ["[model]  # shared by all datasets; `sasweave models` lists the others"]
    radii = [rg for curve in curves if curve.sigma is not None and (rg := guinier(curve).rg)]
    sizes = [key for key in table if key in kind.quantities and kind.quantities[key].span]
    if sizes:
        span = sum(kind.quantities[key].span * float(np.max(table[key])) for key in sizes)
        reach = np.pi / min(curve.q.min() for curve in curves)
        factor = (_SIZE_PER_RG * median(radii) if radii else reach) / span
        basis = f"a Guinier Rg of {median(radii):.3g} A" if radii else "the lowest q"
        lines.append(comment(f"The sizes are wide guesses from {basis}. Put in what you know."))
    for key, value in table.items():
        if declared := kind.quantities.get(key):
            free = _free(value, factor if declared.span else 1.0, declared.max)
            lines.append(entry(key, free, declared.meaning))
        else:
            lines.append(entry(key, value))
    if issubclass(kind, Particle):
        lines.append(_MODEL_EXTRAS)
    if not regions:
        return lines, []
    contrasts = [1, *[{"min": -20, "max": 20, "start": 1.5}] * (regions - 1)]
    return lines, [entry("model.contrasts", contrasts, "relative to the first")]


def _curve_hints(curve: Curve) -> list[str]:
    lines = [comment(entry("q_range", [float(f"{q:.3g}") for q in (curve.q.min(), curve.q.max())]))]
    if curve.sigma is None:
        lines.append(entry("relative_error", 0.02, "a guess: the file has no errors"))
    if not curve.slit_length and (curve.dq is None or not curve.dq.any()):
        lines.append("# resolution = 0.1  # dq/q; the file has none, so nothing is smeared")
    return [*lines, "# background = 0  # scale and background are free unless given"]


def _deconvolution(series: Series, source: list[str]) -> str:
    first, last = int(series.frames[0]), int(series.frames[-1])
    third = (last - first) // 3
    lines = [
        "# Run this with: sasweave run THIS_FILE -o results",
        "# Frames count from 0, and ranges include both ends. Paths are relative to this file.",
        'task = "deconvolve"',
        "",
        "[series]",
        *source,
        f"# frames = [{first}, {last}]",
        f"# buffer = [[{first}, {first + third // 3}]]  # frames to average and subtract",
        '# x = "times.txt"  # or a list, for a titration or time series; log_x = true may help',
        "",
        "# Components are found automatically. To set them yourself, give each a table:",
        "# [components.monomer]",
        f'# concentration = {{ basis = "smooth", range = [{first + third}, {last - third}] }}',
        '# profile = { basis = "real_space", dmax = "auto" }',
    ]
    return "\n".join([*lines, ""])
