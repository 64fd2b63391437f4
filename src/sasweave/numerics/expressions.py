"""Formulas recorded as graphs, so that they can be evaluated fast and differentiated exactly.

Arithmetic and NumPy functions (``np.sqrt``, ``np.exp``, ``np.sin``, ``np.maximum`` and so on) on an
`Expression` give a new one; on numbers and arrays the functions here give the same. An expression
is either one number or, if it involves a `Column`, one number for each point of a grid.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np

from sasweave.numerics import operations as op
from sasweave.numerics.arrays import Array

Value: TypeAlias = "Expression | float"
_NO_LOOPS: frozenset[Loop] = frozenset()


class NotTraceableError(TypeError):
    """Something was done to an expression that only a known number allows."""


class Expression:
    """A node of a formula."""

    __slots__ = ()
    loops: frozenset[Loop] = _NO_LOOPS  # the loops whose samples it depends on

    def __add__(self, other: Value) -> Value:
        return _linear(1.0, self, 1.0, other)

    __radd__ = __add__

    def __sub__(self, other: Value) -> Value:
        return _linear(1.0, self, -1.0, other)

    def __rsub__(self, other: Value) -> Value:
        return _linear(-1.0, self, 1.0, other)

    def __neg__(self) -> Value:
        return self * -1.0

    def __pos__(self) -> Value:
        return self

    def __mul__(self, other: Value) -> Value:
        if isinstance(other, Expression):
            return Operation(op.MULTIPLY, self, other)
        if other == 0 or other == 1:
            return self if other else 0.0
        return Operation(op.LINEAR, self, ONE, float(other))

    __rmul__ = __mul__

    def __truediv__(self, other: Value) -> Value:
        return self * other**-1.0

    def __rtruediv__(self, other: Value) -> Value:
        return self**-1.0 * other

    def __pow__(self, exponent: Value) -> Value:
        if isinstance(exponent, Expression):
            return exp(exponent * log(self))
        if exponent == 0 or exponent == 1:
            return self if exponent else 1.0
        return Operation(op.POWER, self, ONE, float(exponent))

    def __rpow__(self, base: float) -> Value:
        return exp(self * math.log(base))

    def __abs__(self) -> Value:
        return self * (2 * step(self) - 1)

    def __bool__(self) -> bool:
        raise NotTraceableError("a free parameter has no value to branch on")

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise NotTraceableError("a free parameter cannot be made into an array")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Value:
        function = _UFUNCS.get(ufunc.__name__)
        scalars = all(isinstance(item, Expression) or np.ndim(item) == 0 for item in inputs)
        if function is None or method != "__call__" or options or not scalars:
            raise NotTraceableError(f"numpy.{ufunc.__name__} cannot be used like this in a formula")
        return function(*(item if isinstance(item, Expression) else float(item) for item in inputs))


class Variable(Expression):
    """An unknown number. The same object in two places is the same unknown."""

    __slots__ = ()
    logarithmic: ClassVar[bool] = False  # whether a tape is given its logarithm instead


class Column(Expression):
    """Known numbers, one for each point of the grid."""

    __slots__ = ("values",)

    def __init__(self, values: Array) -> None:
        self.values = values


class _One(Expression):
    def __reduce__(self) -> str:
        return "ONE"  # it is recognised by identity, in other processes too


ONE: Expression = _One()


class Operation(Expression):
    """An operation of `operations` on the expressions `a`, `b` and the constants `c`, `d`."""

    __slots__ = ("a", "b", "c", "code", "d", "loops")

    def __init__(self, code: int, a: Expression, b: Expression, c: float = 0.0, d: float = 0.0):
        self.code, self.a, self.b, self.c, self.d = code, a, b, c, d
        self.loops = a.loops | b.loops if b.loops else a.loops


class Loop:
    """A sum over `count` samples, such as the nodes of a quadrature rule. Loops may nest.

    Whatever does not depend on a loop's samples is computed once, outside it.
    """

    def __init__(self, count: int) -> None:
        self.count = count

    def sample(self, values: Array) -> Expression:
        """Return the expression that takes each of `values` in turn."""
        return Sample(self, values)

    def sums(self, *terms: Value) -> tuple[Expression, ...]:
        """Return the sum of each term over the samples. All are computed in one pass."""
        group = Sums(self, tuple(map(as_expression, terms)))
        return tuple(Sum(group, index) for index in range(len(terms)))


class Sample(Expression):
    """The current one of a loop's numbers."""

    __slots__ = ("loop", "loops", "values")

    def __init__(self, loop: Loop, values: Array) -> None:
        if np.shape(values) != (loop.count,):
            raise ValueError(f"a loop of {loop.count} needs as many values")
        self.loop, self.values, self.loops = loop, values, frozenset([loop])


class Sums:
    """The terms that one pass of a loop adds up."""

    def __init__(self, loop: Loop, terms: tuple[Expression, ...]) -> None:
        self.loop, self.terms = loop, terms
        self.loops = _NO_LOOPS.union(*(term.loops for term in terms)) - {loop}


class Sum(Expression):
    """One of the totals of a pass."""

    __slots__ = ("group", "index", "loops")

    def __init__(self, group: Sums, index: int) -> None:
        self.group, self.index, self.loops = group, index, group.loops


class External(Expression):
    """A Python function of single numbers that returns one value for each point of the grid.

    This is the slow way: its derivatives are taken by finite differences.
    """

    __slots__ = ("arguments", "function", "loops")

    def __init__(self, function: Callable[..., Array], arguments: Sequence[Expression]) -> None:
        self.function, self.arguments = function, tuple(arguments)
        self.loops = _NO_LOOPS.union(*(argument.loops for argument in arguments))


def as_expression(value: Value) -> Expression:
    """Return `value` as a node, even if it is a plain number."""
    return value if isinstance(value, Expression) else Operation(op.LINEAR, ONE, ONE, float(value))


def _linear(c: float, a: Expression, d: float, b: Value) -> Value:
    if isinstance(b, Expression):
        return Operation(op.LINEAR, a, b, c, d)
    return Operation(op.LINEAR, a, ONE, c, d * float(b)) if b else a * c


def _function(code: int, x: Value) -> Value:
    if isinstance(x, Expression):
        return Operation(code, x, ONE)
    value: float = op.ON_ARRAYS[code](x)
    return value if np.ndim(x) else float(value)


def exp(x: Value) -> Value:
    """Return e to the power x."""
    return _function(op.EXP, x)


def log(x: Value) -> Value:
    """Return the natural logarithm."""
    return _function(op.LOG, x)


def sin(x: Value) -> Value:
    """Return the sine."""
    return _function(op.SIN, x)


def cos(x: Value) -> Value:
    """Return the cosine."""
    return _function(op.COS, x)


def sinc(x: Value) -> Value:
    """Return sin(x) / x, the amplitude of a line."""
    return _function(op.SINC, x)


def jinc(x: Value) -> Value:
    """Return 2 J1(x) / x, the amplitude of a disc."""
    return _function(op.JINC, x)


def sphere(x: Value) -> Value:
    """Return 3 (sin x - x cos x) / x^3, the amplitude of a ball."""
    return _function(op.SPHERE, x)


def debye(x: Value) -> Value:
    """Return 2 (exp(-x) + x - 1) / x^2, the intensity of a Gaussian chain."""
    return _function(op.DEBYE, x)


def step(x: Value) -> Value:
    """Return 1 where x > 0 and 0 elsewhere."""
    return _function(op.STEP, x)


def where_positive(x: Value, then: Value, otherwise: Value) -> Value:
    """Return `then` where x > 0 and `otherwise` elsewhere. Both must be finite everywhere."""
    positive = step(x)
    return positive * then + (1 - positive) * otherwise


def maximum(a: Value, b: Value) -> Value:
    """Return the larger of two values."""
    return where_positive(a - b, a, b)


def minimum(a: Value, b: Value) -> Value:
    """Return the smaller of two values."""
    return where_positive(a - b, b, a)


def total(terms: Sequence[Value]) -> Value:
    """Return the sum of `terms`, paired off so that a long sum makes no deep graph."""
    if len(terms) < 2:
        return terms[0] if terms else 0.0
    return total(terms[: len(terms) // 2]) + total(terms[len(terms) // 2 :])


_UFUNCS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "absolute": abs,
    "square": lambda x: x**2,
    "sqrt": lambda x: x**0.5,
    "cbrt": lambda x: (2 * step(x) - 1) * abs(x) ** (1 / 3),
    "exp": exp,
    "log": log,
    "log10": lambda x: log(x) / math.log(10),
    "sin": sin,
    "cos": cos,
    "tan": lambda x: sin(x) / cos(x),
    "hypot": lambda x, y: (x**2 + y**2) ** 0.5,
    "j1": lambda x: 0.5 * x * jinc(x),
    "maximum": maximum,
    "minimum": minimum,
}


def variables(value: Value) -> Iterator[Variable]:
    """Yield each unknown of a formula once, from left to right."""
    seen: set[Value] = set()
    pending = [value]
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, Variable):
            yield node
        elif isinstance(node, Operation):
            pending += (node.b, node.a)
        elif isinstance(node, Sum):
            pending.append(node.group.terms[node.index])
        elif isinstance(node, External):
            pending += reversed(node.arguments)


def repetitions(value: Value) -> int:
    """Return how often the innermost body of a formula's deepest nest of loops runs."""
    known: dict[Value, int] = {}

    def visit(node: Value) -> int:
        if node not in known:
            if isinstance(node, Sum):
                known[node] = node.group.loop.count * visit(node.group.terms[node.index])
            else:
                known[node] = max(visit(node.a), visit(node.b)) if type(node) is Operation else 1
        return known[node]

    return visit(value)


def evaluate(value: Value, values: Mapping[Any, Any]) -> Any:
    """Return a formula's value by plain NumPy, given the values of its unknowns.

    Unknowns may be 1-D arrays. Each loop that is not summed adds an axis in front.
    """
    known: dict[Expression, Any] = {ONE: 1.0}
    axes: dict[Loop, int] = {}

    def along(loop: Loop, samples: Array) -> Array:
        return samples.reshape((-1,) + (1,) * axes.setdefault(loop, len(axes) + 1))

    def visit(node: Expression) -> Any:
        if node not in known:
            known[node] = compute(node)
        return known[node]

    def compute(node: Expression) -> Any:
        if isinstance(node, Operation):
            a = visit(node.a)
            if node.code == op.LINEAR:
                return node.c * a + node.d * visit(node.b)
            if node.code == op.MULTIPLY:
                return a * visit(node.b)
            return np.power(a, node.c) if node.code == op.POWER else op.ON_ARRAYS[node.code](a)
        if isinstance(node, Column):
            return node.values
        if isinstance(node, Sample):
            return along(node.loop, node.values)
        if isinstance(node, Sum):
            loop = node.group.loop
            terms = visit(node.group.terms[node.index]) * along(loop, np.ones(loop.count))
            summed = terms.sum(axis=-1 - axes[loop], keepdims=True)
            return summed if node.loops else summed.reshape(-1)
        if isinstance(node, External):
            return node.function(*map(visit, node.arguments))
        return values[node]

    return visit(value) if isinstance(value, Expression) else value
