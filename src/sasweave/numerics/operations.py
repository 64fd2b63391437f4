"""The operations that formulas are made of, and the instructions that run them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

# On expressions a and b with constants c and d.
LINEAR = 0  # c a + d b
MULTIPLY = 1  # a b
POWER = 2  # a ** c
EXP, LOG, SIN, COS, SINC, JINC, SPHERE, DEBYE, STEP = range(3, 12)  # functions of a

# Instructions that only a tape has.
UNIT = 12  # the number 1
VARIABLE = 13  # the tape's unknown number a
COLUMN = 14  # the column at offset a of the pool
LOOP = 15  # start counting
SAMPLE = 16  # entry of the table at offset b of the pool that loop a has reached
NEXT = 17  # go back a instructions, until the loop has run b times
ZERO = 18  # start a sum
ACCUMULATE = 19  # add a to the sum
ARGUMENT = 20  # make a the argument number b of the next call
CALL = 21  # call Python function number a with b arguments
CHAIN = 22  # add to the call's derivatives those through a, its argument number b


def _bessel_ratio(order: float, scale: float) -> Callable[[Any], Any]:
    def ratio(x: Any) -> Any:
        from scipy.special import jv

        x = np.maximum(np.abs(x), 1e-12)
        return scale * jv(order, x) / x**order

    return ratio


def _debye(x: Any) -> Any:
    small = np.abs(x) < 1e-4
    far = np.where(small, 1.0, x)
    return np.where(small, 1 - x / 3 + x * x / 12, 2 * (np.expm1(-far) + far) / far**2)


ON_ARRAYS: dict[int, Callable[[Any], Any]] = {
    EXP: np.exp,
    LOG: np.log,
    SIN: np.sin,
    COS: np.cos,
    SINC: lambda x: np.sinc(x / np.pi),
    JINC: _bessel_ratio(1, 2),
    SPHERE: _bessel_ratio(1.5, 3 * np.sqrt(np.pi / 2)),
    DEBYE: _debye,
    STEP: lambda x: (x > 0) * 1.0,
}
