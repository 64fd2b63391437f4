"""The settings of a deconvolution as plain tables, and its assumptions as sentences."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from sasweave.data import Curve
from sasweave.deconvolution.components import BASES, Component, Known, Penalised, Ranged
from sasweave.deconvolution.problem import Problem, State
from sasweave.deconvolution.result import Separated
from sasweave.deconvolution.smoothing import is_open
from sasweave.results import plain


def basis_table(basis: Any) -> dict[str, Any]:
    """Return a basis as a job file gives it, without the settings that are at their defaults."""
    table: dict[str, Any] = {"basis": next(k for k, v in BASES.items() if v is type(basis))}
    if isinstance(basis, Known):
        return table | ({"file": basis.values.name} if isinstance(basis.values, Curve) else {})
    if isinstance(basis, Ranged) and (basis.xmin, basis.xmax) != (None, None):
        ends = zip((basis.xmin, basis.xmax), ("-inf", "inf"), strict=True)
        table["range"] = [float(default) if end is None else end for end, default in ends]
    for field in fields(basis):
        value = getattr(basis, field.name)
        if field.name not in ("xmin", "xmax") and value not in (field.default, {}):
            table[field.name] = plain(
                [asdict(p) for p in value] if field.name == "peaks" else value
            )
    return table


def component_table(component: Component) -> dict[str, Any]:
    """Return a component of a single series as a job file gives it."""
    bases = {"concentration": component.kind, "profile": component.profile}
    role = {"role": component.role} if component.role else {}
    start = {} if component.start is None else {"start": plain(component.start)}
    return role | {side: basis_table(basis) for side, basis in bases.items()} | start


def assumptions_of(
    problem: Problem, state: State, parts: Mapping[str, Separated], iterations: int | None
) -> dict[str, tuple[str, ...]]:
    """Return everything that was assumed, under headings."""
    frames, components = problem.frames, []
    data = [
        line for run, _ in frames.runs.values() if run.source for line in run.source.statements()
    ]
    data.append(
        "The fit gives each q one weight, the inverse of its mean error; χ² uses each point's."
    )
    if len(frames.masked[0]):
        data.append(f"{len(frames.masked[0])} masked points were left out of the fit.")
    for name, component in problem.components.items():
        given, part = component.concentration, parts[name]
        by_run = given if isinstance(given, Mapping) else {"": given}
        bases = [("concentration", f" in {run}" * bool(run), b) for run, b in by_run.items()]
        for side, where, basis in [*bases, ("profile", "", component.profile)]:
            settings = ", ".join(f"{key} = {value}" for key, value in basis_table(basis).items())
            sentence = f"The {side} of '{name}' ({part.role}){where}: {settings}."
            if isinstance(basis, Penalised) and is_open(basis):
                rule = "the evidence" if iterations is None else "the rule of the REGALS program"
                sentence += f" Its smoothing, {part.smoothing[side]:.3g}, was chosen by {rule}."
            components.append(sentence)
    if balance := problem.balance:
        masses = ", ".join(f"'{name}' {mass:g}" for name, mass in balance.masses.items())
        components.append(
            f"Mass is conserved to {balance.tolerance:.1%} in each frame, with I(0) per unit mass "
            f"proportional to the masses {masses}."
        )
    method = [
        f"Exactly {iterations} plain steps of alternating least squares were taken."
        if iterations
        else "Alternating least squares ran with acceleration, from the best of the starts tried.",
        "Intervals include noise, the edges of the windows, and every mixture of components that "
        "fits. Unless the data are differences, amounts, I(q) and p(r) are taken to be positive.",
    ]
    if state.held is not None:
        method.append(
            f"The data leave {state.held.shape[1]} ways to mix components open. They were held in "
            "the middle of their range or, for difference data or given start values, near those."
        )
    return {"Data": tuple(data), "Components": tuple(components), "Method": tuple(method)}
