"""Elementary and scattering functions with their slopes, written to use vector instructions.

The library's sine and Bessel functions handle one number at a time and are several times slower.
These are branch-free polynomials whose coefficients are the textbook series (Abramowitz & Stegun
9.1.10 and 9.2.5-10). Absolute errors are about 1e-15, and 1e-11 for the Bessel function.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from sasweave.numerics import operations as op
from sasweave.numerics.arrays import Array
from sasweave.numerics.compiled import inlined, inner, polynomial

Polynomial = Callable[[float], float]


def _even_series(term: Callable[[int], float], count: int) -> tuple[Polynomial, Polynomial]:
    """Return f(x) = sum term(k) (-x^2)^k and f'(x) / x, both as polynomials in x^2."""
    terms = [(-1) ** k * term(k) for k in range(count)]
    return polynomial(terms), polynomial([2 * k * terms[k] for k in range(1, count)])


def _hankel_series(order: int) -> tuple[Polynomial, Polynomial]:
    """Return P(x) and x Q(x) of the asymptotic form of J_order, as polynomials in 1 / x^2."""
    terms = [1.0]
    for k in range(1, 16):
        terms.append(terms[-1] * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k))
    signed = [term * (-1) ** (k // 2) for k, term in enumerate(terms)]
    return polynomial(signed[0::2]), polynomial(signed[1::2])


_factorial = math.factorial
_sine_over_x, _ = _even_series(lambda k: 1 / _factorial(2 * k + 1), 10)
_cosine, _ = _even_series(lambda k: 1 / _factorial(2 * k), 11)
_sinc, _sinc_slope = _even_series(lambda k: 1 / _factorial(2 * k + 1), 7)
_ball, _ball_slope = _even_series(lambda k: 6 * (k + 1) / _factorial(2 * k + 3), 7)
_disc, _disc_slope = _even_series(lambda k: 1 / (4**k * _factorial(k) * _factorial(k + 1)), 26)
_p0, _q0 = _hankel_series(0)
_p1, _q1 = _hankel_series(1)
_SMALL = 0.4  # below this the closed forms cancel
_FAR = 12.0  # above this the Bessel function's asymptotic form is the more accurate
_PI_HEAD = math.floor(math.pi * 2**24) / 2**24  # few bits, so that its multiples are exact
_PI_TAIL = math.pi - _PI_HEAD + math.sin(math.pi)  # the sine is what the float pi lacks


@inlined
def _sincos(x: float) -> tuple[float, float]:
    turns = np.rint(x * (1 / math.pi))
    r = x - turns * _PI_HEAD - turns * _PI_TAIL
    sign = 1.0 - 4.0 * (0.5 * turns - np.floor(0.5 * turns))
    return sign * r * _sine_over_x(r * r), sign * _cosine(r * r)


@inlined
def _line(x: float) -> tuple[float, float]:
    s, c = _sincos(x)
    inverse = 1 / x
    value, slope = s * inverse, (c - s * inverse) * inverse
    near_value, near_slope = _sinc(x * x), x * _sinc_slope(x * x)
    small = abs(x) < _SMALL
    return near_value if small else value, near_slope if small else slope


@inlined
def _sphere(x: float) -> tuple[float, float]:
    s, c = _sincos(x)
    inverse = 1 / x
    value = 3 * (s * inverse - c) * inverse * inverse
    slope = 3 * (s * inverse - value) * inverse
    near_value, near_slope = _ball(x * x), x * _ball_slope(x * x)
    small = abs(x) < _SMALL
    return near_value if small else value, near_slope if small else slope


@inlined
def _jinc(x: float) -> tuple[float, float]:
    s, c = _sincos(abs(x))
    inverse = 1 / abs(x)
    t = inverse * inverse
    envelope = np.sqrt(inverse * (1 / math.pi))
    j0 = envelope * (_p0(t) * (c + s) - inverse * _q0(t) * (s - c))
    value = 2 * inverse * envelope * (_p1(t) * (s - c) + inverse * _q1(t) * (s + c))
    slope = 2 * (j0 - value) * t * x
    near_value, near_slope = _disc(x * x), x * _disc_slope(x * x)
    near = abs(x) < _FAR
    return near_value if near else value, near_slope if near else slope


@inner
def apply_function(
    code: int, exponent: float, factor: float, x: Array, value: Array, slope: Array, n: int
) -> None:
    """Fill the first `n` of `value` and `slope` with a function and its slope at factor * x."""
    if code == op.SPHERE:
        for i in range(n):
            value[i], slope[i] = _sphere(factor * x[i])
    elif code == op.SINC:
        for i in range(n):
            value[i], slope[i] = _line(factor * x[i])
    elif code == op.JINC:
        for i in range(n):
            value[i], slope[i] = _jinc(factor * x[i])
    elif code == op.SIN or code == op.COS:
        for i in range(n):
            s, c = _sincos(factor * x[i])
            value[i] = s if code == op.SIN else c
            slope[i] = c if code == op.SIN else -s
    elif code == op.EXP:
        for i in range(n):
            value[i] = slope[i] = np.exp(factor * x[i])
    elif code == op.LOG:
        for i in range(n):
            value[i], slope[i] = np.log(factor * x[i]), 1 / (factor * x[i])
    elif code == op.STEP:
        for i in range(n):
            value[i], slope[i] = 1.0 if factor * x[i] > 0 else 0.0, 0.0
    elif exponent == 0.5:
        for i in range(n):
            root = np.sqrt(factor * x[i])
            value[i], slope[i] = root, 0.5 / root
    elif exponent == np.rint(exponent) and abs(exponent) <= 8:
        for i in range(n):
            base = factor * x[i] if exponent > 0 else 1 / (factor * x[i])
            lower = 1.0
            for k in range(1, 8):
                lower *= base if k < abs(exponent) else 1.0
            value[i] = lower * base
            slope[i] = exponent * (lower if exponent > 0 else lower * base * base)
    else:
        for i in range(n):
            base = factor * x[i]
            power = base**exponent
            value[i] = power
            slope[i] = exponent * power / base if base != 0 else 0.0
