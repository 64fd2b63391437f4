"""How functions are compiled.

numba checks only a cached function's own file for changes. After editing a compiled module, delete
``numerics/__pycache__``.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# Callers pass in all memory, so reference counting (_nrt) is off: it would dominate short loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep it on disk."""
    return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: F) -> F:
    """Compile a function that only compiled code calls."""
    return cast(F, numba.njit(no_cpython_wrapper=True, fastmath={"contract"}, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile a function into its callers, so that their loops can use vector instructions."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "fastmath": {"contract"}}
    return cast(F, numba.njit(**options, **_OPTIONS)(function))


def summing(function: F) -> F:
    """Compile an inner function whose sums may be taken in any order."""
    options = {"no_cpython_wrapper": True, "fastmath": {"contract", "reassoc", "nsz"}}
    return cast(F, numba.njit(**options, **_OPTIONS)(function))


def polynomial(coefficients: Sequence[float]) -> Callable[[float], float]:
    """Return the polynomial (constant term first) as straight-line code for compiled callers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = ir.Constant(ir.DoubleType(), coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            product = builder.fmul(value, arguments[0], flags=["contract"])
            constant = ir.Constant(ir.DoubleType(), coefficient)
            value = builder.fadd(product, constant, flags=["contract"])
        return value

    def typed(context: Any, x: Any) -> Any:
        return numba.float64(numba.float64), generate

    return cast(Callable[[float], float], intrinsic(typed))


def _call_address(context: Any, address: Any, a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 5)
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])
        return context.get_dummy_value()

    return numba.void(*[numba.int64] * 6), generate


call_address: Callable[[int, int, int, int, int, int], None] = intrinsic(_call_address)
"""Call the C function at an address with five 64-bit integers."""
