"""A curve with the model that should describe it."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Literal

from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.models.model import Model
from sasweave.numerics.expressions import Expression, Value


@dataclass(frozen=True, eq=False)
class Dataset:
    """One curve of a fit, described as ``scale * model + background``.

    Parameters
    ----------
    curve
        The data, with errors. Masked points are left out.
    model
        Parameters that it has in common with other datasets' models are shared.
    scale, background
        A number, a parameter or an expression; free if left out. `scale` is I(0), unless the model
        has absolute scattering length densities.
    weight
        Multiplies this curve's chi2. 0 leaves the curve out.
    error_factor
        A number to multiply sigma by, or ``"fit"`` to find it from this curve's residuals. By
        default the fit's `errors` setting decides.
    resolution
        ``"auto"`` smears as the file says, ``"none"`` does not smear, and a number is a constant
        dq/q (a standard deviation) that replaces the file's dq.
    slit_length
        In 1/A. It replaces the file's.
    """

    curve: Curve
    model: Model
    _: KW_ONLY
    scale: Value | None = None
    background: Value | None = None
    weight: float = 1.0
    error_factor: float | Literal["fit"] | None = None
    resolution: float | Literal["auto", "none"] = "auto"
    slit_length: float | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.curve, Curve) and isinstance(self.model, Model)):
            raise InputError("a dataset takes a curve, as from sasweave.read, and then a model")
        for name in ("scale", "background"):
            value = getattr(self, name)
            if not (value is None or isinstance(value, Expression) or _between(value, -math.inf)):
                raise InputError(f"{name} must be a finite number or a parameter, not {value!r}")
        if not (self.weight == 0 or _between(self.weight, 0)):
            raise InputError(f"weight must be 0 or a positive number, not {self.weight!r}")
        if not (self.error_factor in (None, "fit") or _between(self.error_factor, 0)):
            raise InputError(
                f"error_factor must be a positive number or 'fit', not {self.error_factor!r}"
            )
        if not (self.resolution in ("auto", "none", 0) or _between(self.resolution, 0, 1)):
            raise InputError(
                "resolution must be 'auto', 'none' or dq/q as a fraction, such as 0.1, "
                f"not {self.resolution!r}"
            )
        if self.resolution == "none" and self.slit_length is not None:
            raise InputError("resolution = 'none' contradicts slit_length; remove one of them")
        if self.weight:
            self.used.errors()

    @cached_property
    def used(self) -> Curve:
        """The points that are fitted, with the resolution that is applied to them."""
        curve = self.curve.unmasked()
        if self.resolution == "none":
            return replace(curve, dq=None, slit_length=None)
        if self.resolution != "auto":
            curve = replace(curve, dq=self.resolution * curve.q)
        return curve if self.slit_length is None else replace(curve, slit_length=self.slit_length)

    def describe_resolution(self) -> str:
        """Return a sentence on the smearing."""
        curve, kinds = self.used, []
        if curve.dq is not None and curve.dq.any():
            given = self.resolution == "auto"
            kinds.append("the data's Gaussian dq" if given else f"dq/q = {self.resolution:g}")
        if curve.slit_length:
            kinds.append(f"a slit of length {curve.slit_length:g} 1/A")
        return f"Smeared with {' and '.join(kinds)}." if kinds else "Not smeared."


def _between(value: object, low: float, high: float = math.inf) -> bool:
    return isinstance(value, Real) and low < float(value) < high
