"""Elementary and scattering functions with their slopes, written to use vector instructions.

The library's sine and Bessel functions handle one number at a time and are several times slower.
These are branch-free polynomials whose coefficients are the textbook series (Abramowitz & Stegun
9.1.10 and 9.2.5-10). Absolute errors are about 1e-15, and 1e-11 for the Bessel function.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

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
_exponential = polynomial([1 / _factorial(k) for k in range(14)])
_chain = polynomial([2 * (-1) ** k / _factorial(k + 2) for k in range(13)])
_chain_slope = polynomial([2 * k * (-1) ** k / _factorial(k + 2) for k in range(1, 13)])
_SMALL = 0.4  # below this the closed forms cancel
_FAR = 12.0  # above this the Bessel function's asymptotic form is the more accurate
_LN2_HEAD, _LN2_TAIL = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_PI_HEAD = math.floor(math.pi * 2**24) / 2**24  # few bits, so that its multiples are exact
_PI_TAIL = math.pi - _PI_HEAD + math.sin(math.pi)  # the sine is what the float pi lacks


@inlined
def _sincos(x: float) -> tuple[float, float]:
    turns = np.rint(x * (1 / math.pi))
    r = x - turns * _PI_HEAD - turns * _PI_TAIL
    sign = 1.0 - 4.0 * (0.5 * turns - np.floor(0.5 * turns))
    return sign * r * _sine_over_x(r * r), sign * _cosine(r * r)


@inlined
def _exp(x: float) -> float:
    k = np.rint(x * (1 / math.log(2)))
    r = x - k * _LN2_HEAD - k * _LN2_TAIL
    # Adding 2^52 leaves an integer in the low bits, from where it is shifted into the exponent.
    bits: Any = np.float64(k + (2.0**52 + 1023)).view(np.int64) << 52
    value: float = _exponential(r) * np.int64(bits).view(np.float64)
    return 0.0 if x < -708 else math.inf if x > 709 else value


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
def _debye(x: float) -> tuple[float, float]:
    inverse, fall = 1 / x, _exp(-x) - 1
    value = 2 * (fall * inverse + 1) * inverse
    slope = -2 * (fall * inverse + value) * inverse
    near_value, near_slope = _chain(x), _chain_slope(x)
    small = abs(x) < _SMALL
    return near_value if small else value, near_slope if small else slope


@inlined
def _far_jinc(x: float) -> tuple[float, float]:
    s, c = _sincos(abs(x))
    inverse = 1 / abs(x)
    t = inverse * inverse
    envelope = np.sqrt(inverse * (1 / math.pi))
    j0 = envelope * (_p0(t) * (c + s) - inverse * _q0(t) * (s - c))
    value = 2 * inverse * envelope * (_p1(t) * (s - c) + inverse * _q1(t) * (s + c))
    return value, 2 * (j0 - value) * t * x


@inner
def _fill_jinc(factor: float, x: Array, value: Array, slope: Array, n: int) -> None:
    """Both forms are long, so each runs only over the whole vectors that have a use for it."""
    first_far, after_near = n + 7, 0
    for i in range(n):
        near = abs(factor * x[i]) < _FAR
        first_far = min(first_far, n + 7 if near else i)
        after_near = max(after_near, i + 1 if near else 0)
    for i in range(np.uint64(first_far & ~7), np.uint64(n)):  # unsigned: no negative indices
        value[i], slope[i] = _far_jinc(factor * x[i])
    for k in range(min(n, (after_near + 7) & ~7)):
        at = factor * x[k]
        near_value, near_slope = _disc(at * at), at * _disc_slope(at * at)
        value[k] = near_value if abs(at) < _FAR else value[k]
        slope[k] = near_slope if abs(at) < _FAR else slope[k]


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
        _fill_jinc(factor, x, value, slope, n)
    elif code == op.DEBYE:
        for i in range(n):
            value[i], slope[i] = _debye(factor * x[i])
    elif code == op.SIN or code == op.COS:
        for i in range(n):
            s, c = _sincos(factor * x[i])
            value[i] = s if code == op.SIN else c
            slope[i] = c if code == op.SIN else -s
    elif code == op.EXP:
        for i in range(n):
            value[i] = slope[i] = _exp(factor * x[i])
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
