"""Arithmetic written as text. It is parsed and interpreted here, and never run as Python."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from sasweave.errors import InputError, did_you_mean
from sasweave.models import contrast
from sasweave.numerics import expressions
from sasweave.numerics.expressions import Expression, Value

MAX_LENGTH = 10_000
CONSTANTS = {
    "pi": math.pi,
    "avogadro": contrast.AVOGADRO,
    "electron_radius": contrast.ELECTRON_RADIUS,
}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_MATHS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in ("sqrt", "cbrt", "exp", "log", "log10", "sin", "cos", "tan")
    },
    **{name: getattr(expressions, name) for name in ("sinc", "jinc", "sphere", "debye", "step")},
    "water_sld": contrast.water_sld,
    "abs": abs,
    "min": expressions.minimum,
    "max": expressions.maximum,
}
_TAKING_TEXT: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        contrast.neutron_sld,
        contrast.xray_sld,
        contrast.neutron_length,
        contrast.xray_length,
        contrast.molar_mass,
        contrast.molecular_volume,
    )
}
FUNCTIONS: Mapping[str, Callable[..., Any]] = _MATHS | _TAKING_TEXT


def parse(text: str, names: Collection[str], look_up: Callable[[str], Value]) -> Value:
    """Return the value of `text`, in which each of `names` stands for ``look_up(name)``.

    Both ``**`` and ``^`` are powers.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"an expression may have up to {MAX_LENGTH:,} characters")

    def visit(node: ast.expr) -> Value:
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                return _finite(float(number))
            case ast.Name(name) if name in names:
                return look_up(name)
            case ast.Name(name) if name in CONSTANTS:
                return CONSTANTS[name]
            case ast.Name(name):
                raise InputError(
                    f"'{name}' is not defined under [parameters]. "
                    + did_you_mean(name, [*names, *CONSTANTS])
                )
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _finite(_OPERATORS[type(sign)](visit(left), visit(right)))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _finite(_OPERATORS[type(sign)](visit(operand)))
            case ast.Call(ast.Name(name), arguments, keywords):
                return call(name, arguments, keywords)
        raise InputError(
            f"'{ast.unparse(node)}' is not allowed: use numbers, names from [parameters], "
            "+ - * / ** and functions"
        )

    def call(name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Value:
        if name not in FUNCTIONS:
            raise InputError(f"unknown function '{name}'. {did_you_mean(name, FUNCTIONS)}")
        values: list[Any] = []
        if name in _TAKING_TEXT:
            match arguments:
                case [ast.Constant(str() as substance), *arguments]:
                    values.append(substance)
                case _:
                    raise InputError(f"{name} takes a formula in quotes first, such as 'H2O'")
        elif len(arguments) + len(keywords) != (2 if name in ("min", "max") else 1):
            raise InputError(f"{name} takes {'2 values' if name in ('min', 'max') else '1 value'}")
        values += map(visit, arguments)
        options = {str(keyword.arg): visit(keyword.value) for keyword in keywords}
        try:
            return _finite(FUNCTIONS[name](*values, **options))
        except TypeError as error:
            raise InputError(str(error)) from None

    source = " ".join(text.split()).replace("^", "**").replace("−", "-").replace("×", "*")
    try:
        with np.errstate(all="ignore"):
            return visit(ast.parse(source, mode="eval").body)
    except InputError:
        raise
    except (SyntaxError, ValueError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise InputError(f"cannot read the expression '{text}': {cause}") from None
    except ArithmeticError:
        raise InputError(f"'{text}' has no finite value") from None
    except (RecursionError, MemoryError):
        raise InputError("this expression is nested too deeply; name some of its parts") from None


def _finite(value: Any) -> Value:
    if isinstance(value, Expression):
        return value
    if isinstance(value, complex) or not math.isfinite(value):
        raise ArithmeticError
    return float(value)
