"""Where a model is evaluated, and the sizes that its quadrature has to cope with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import Column, Expression, Value, evaluate
from sasweave.parameters import Parameter

_MARGIN = 1.15


class Plan:
    """Upper bounds on sizes, from which grids and quadrature orders are chosen.

    Orders stay fixed during a fit, which keeps the objective smooth. A fit checks the bounds at its
    optimum, and starts again with a new plan if they were outgrown.

    Parameters
    ----------
    values
        For each parameter, one value or an array of values that the plan must cover.
    """

    def __init__(self, values: Mapping[Parameter, float | Array]) -> None:
        self.values = values
        self._bounds: list[tuple[Expression, float]] = []

    def bound(self, value: Value) -> float:
        """Return a number that the magnitude of `value` stays below, over any loop's samples."""
        if not isinstance(value, Expression):
            return abs(value)
        self._bounds.append((value, _MARGIN * _largest(value, self.values)))
        return self._bounds[-1][1]

    def estimate(self, value: Value) -> float:
        """Return the magnitude of `value`, for choices that affect speed but not accuracy."""
        return _largest(value, self.values)

    def covers(self, values: Mapping[Parameter, float | Array]) -> bool:
        """Return whether every bound given out holds at these parameter values."""
        return all(_largest(value, values) <= bound for value, bound in self._bounds)


def _largest(value: Value, values: Mapping[Parameter, float | Array]) -> float:
    with np.errstate(all="ignore"):
        sizes = np.abs(evaluate(value, values))
    return float(np.max(sizes, initial=0.0, where=np.isfinite(sizes)))


class Grid:
    """The q values at which a model is wanted.

    Attributes
    ----------
    q
        The expression to write formulas with.
    values, q_max
        Its numbers, in any order, and the largest of them.
    measured
        The first and last q of the data. A smearing grid reaches beyond them.
    bound, estimate
        Those of the `Plan`.
    """

    def __init__(
        self,
        values: Array | Sequence[float],
        plan: Plan,
        measured: tuple[float, float] | None = None,
    ) -> None:
        self.values = np.asarray(values, float)
        self.q = Column(self.values)
        self.q_max = float(self.values.max())
        self.measured = measured
        self.bound, self.estimate = plan.bound, plan.estimate
