"""A condition made ready to run: its simulator, its fit, and the truth of all that is estimated."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sasweave.errors import InputError, did_you_mean, located
from sasweave.fitting.estimates import at_rows, derived_quantities, linearised
from sasweave.fitting.options import AlphaGrid
from sasweave.fitting.problem import pose
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import Value, evaluate, variables
from sasweave.parameters import Parameter
from sasweave.studies.condition import Condition
from sasweave.studies.simulation import Simulator

MAX_CONDITIONS = 10_000


class Trial:
    """One condition's problem.

    Attributes
    ----------
    names, units
        Of the quantities: the fitted parameters, then the derived ones.
    """

    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        datasets, self.options = condition.fitting()
        self.problem = pose(datasets, cut_priors=isinstance(condition.alpha, AlphaGrid))
        self.simulator = Simulator(condition, self.problem.datasets)
        unknowns = self.problem.unknowns
        fitted = set(unknowns.parameters)  # leaving out a dataset may take others away
        asked = {n: v for n, v in condition.derived.items() if fitted.issuperset(variables(v))}
        self.derived = derived_quantities(self.problem, asked)
        self.names = [*unknowns.names, *self.derived]
        self.units = [*unknowns.units, *[""] * len(self.derived)]
        self._counterparts = self._find_counterparts()

    def _find_counterparts(self) -> list[Value | None]:
        """Return each quantity's formula in the true parameters, or None if it has none."""
        fit, truth = self.problem.unknowns, self.simulator.unknowns
        true = set(truth.parameters)
        placed: dict[Value, Value] = {parameter: parameter for parameter in true}
        for name in self.problem.datasets:
            values = {slot.path: slot.value for slot in truth.slots[name]}
            for slot in fit.slots[name]:
                if slot.path in values:
                    placed.setdefault(slot.value, values[slot.path])
        namesakes = {p.name: p for p in truth.parameters if p.name}
        own = derived_quantities(self.simulator.problem, {})
        found = [
            *(
                placed.get(parameter, namesakes.get(parameter.name or ""))
                for parameter in fit.parameters
            ),
            *(own.get(name) for name in self.derived),
        ]
        given = {
            n: v for n, v in self.condition.compare_with.items() if true.issuperset(variables(v))
        }
        return [given.get(name, value) for name, value in zip(self.names, found, strict=True)]

    def truths(self, x: Array) -> Array:
        """Return the quantities' true values, a row for each row of true coordinates `x`."""
        columns: list[Array] = []
        parameters = self.problem.unknowns.parameters
        formulas: list[Value] = [*[math.nan] * len(parameters), *self.derived.values()]
        for counterpart, formula in zip(self._counterparts, formulas, strict=True):
            if counterpart is not None:
                columns.append(at_rows(counterpart, self.simulator.unknowns, x))
                continue
            with np.errstate(all="ignore"):
                value = evaluate(formula, dict(zip(parameters, columns, strict=False)))
            columns.append(np.broadcast_to(value, len(x)))
        return np.column_stack(columns).astype(float)

    def linearised(self, x: Array, sd: Array) -> tuple[Array, Array]:
        """Return the derived quantities at fitted coordinates `x`, and their gradients."""
        return linearised(self.derived.values(), self.problem.unknowns, x, sd)


def prepare_trials(conditions: Mapping[str, Condition], kind: str) -> dict[str, Trial]:
    """Return the trials, in which a parameter keeps the name that it has where it first occurs."""
    if not isinstance(conditions, Mapping) or not all(
        isinstance(name, str) and isinstance(item, Condition) for name, item in conditions.items()
    ):
        raise InputError(f'give each {kind} by name: {{"first": Condition(measurements), ...}}')
    if not 0 < len(conditions) <= MAX_CONDITIONS:
        raise InputError(f"give from 1 to {MAX_CONDITIONS:,} {kind}s, not {len(conditions):,}")
    trials, first_names = {}, dict[Parameter, str]()
    for name, condition in conditions.items():
        with located(f"{kind} '{name}'"):
            trials[name] = trial = Trial(condition)
        for k, parameter in enumerate(trial.problem.unknowns.parameters):
            first = first_names.setdefault(parameter, trial.names[k])
            if first not in trial.names:
                trial.names[k] = first
    return trials


def scored_names(
    trials: Mapping[str, Trial], asked: Sequence[str] | None, kind: str
) -> tuple[str, ...]:
    """Return the quantities `asked` for, where a list's name stands for its entries.

    By default they are the sizes that every trial fits, or else all but scales and backgrounds.
    """
    known = {}
    for name, trial in trials.items():
        truths = trial.truths(trial.simulator.x[None])[0]
        known[name] = {n for n, t in zip(trial.names, truths, strict=True) if math.isfinite(t)}
    first = next(iter(trials.values()))
    if asked is None:
        unknowns = first.problem.unknowns
        common = [
            k for k in range(len(unknowns)) if all(first.names[k] in n for n in known.values())
        ]
        chosen = (
            [k for k in common if first.units[k] == "A"]
            or [k for k in common if not unknowns.linear[k]]
            or common
        )
        asked = [first.names[k] for k in chosen]
    scored: list[str] = []
    for word in [asked] if isinstance(asked, str) else asked:
        scored += [name for name in first.names if name.startswith(f"{word}[")] or [word]
    if not scored:
        raise InputError(f"there is nothing to score: name a quantity that every {kind} fits")
    for name, trial in trials.items():
        for word in scored:
            if word not in trial.names:
                choices = did_you_mean(word, trial.names)
                raise InputError(
                    f"{kind} '{name}' does not fit '{word}', which is scored. {choices}"
                )
            if word not in known[name]:
                raise InputError(
                    f"{kind} '{name}': the true model has no '{word}', which is scored. Name it "
                    "under [parameters] and give its value under [truth.parameters], or in Python "
                    "give compare_with"
                )
    return tuple(dict.fromkeys(scored))
