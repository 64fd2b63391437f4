"""A measurement that is simulated instead of made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

import numpy as np

from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.fitting.dataset import Dataset
from sasweave.numerics.arrays import Array
from sasweave.studies.noise import Noise, check_positive


class _Unmeasured(Curve):
    """A grid whose intensities and errors are only stand-ins."""


@dataclass(frozen=True, eq=False)
class Measurement(Dataset):
    """A `Dataset` whose intensities are simulated from its model.

    Parameters
    ----------
    curve
        q values in 1/A, or a curve whose q, errors and resolution are used.
    model, scale, background
        A free parameter's true value is its start, which is its prior's centre unless given. The
        scale may be left out for a measured curve and a model with `contrasts`: it is then matched
        to that curve, along with a background that is left out. Otherwise that background is 0.
    noise
        The errors, by default those of `curve`.
    time
        The counting time, as a multiple of that which the errors stand for.
    sigma_factor
        The errors that the fit is told, over the true ones.
    information
        The curve's good parameters for ``weights="information"``. By default they are found afresh
        for each replicate, as in a single fit.
    """

    _: KW_ONLY
    noise: Noise | None = None
    time: float = 1.0
    sigma_factor: float = 1.0
    information: float | None = None

    def __post_init__(self) -> None:
        curve: Any = self.curve
        if isinstance(curve, np.ndarray | list | tuple):
            curve = Curve(np.asarray(curve), np.zeros(np.shape(curve)))
        if isinstance(curve, Curve) and curve.sigma is None:
            curve = _Unmeasured(**{**vars(curve), "sigma": np.ones(len(curve))})
        object.__setattr__(self, "curve", curve)
        super().__post_init__()
        if not isinstance(self.noise, Noise | None):
            raise InputError("noise must be a CountingNoise, a RelativeNoise or a PaperNoise")
        if self.noise is None and isinstance(curve, _Unmeasured):
            raise InputError("give a noise, or else a measured curve with errors")
        check_positive("time", self.time)
        check_positive("sigma_factor", self.sigma_factor)
        if self.information is not None:
            check_positive("information", self.information)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed. The parameters stay shared."""
        return replace(self, **changes)

    @property
    def matched(self) -> bool:
        """Whether the true scale is taken from the measured intensities."""
        absolute = any("sld" in slot.path for slot in self.model.slots())
        measured = not isinstance(self.curve, _Unmeasured) and self.curve.intensity.any()
        free = self.scale is None and self.model.default_scale() is None
        return free and bool(measured) and not absolute

    def sigma(self, intensity: Array) -> Array:
        """Return the true errors of noise-free curves, shaped (replicate or 1, point)."""
        curve = self.used
        with np.errstate(all="ignore"):
            sigma = curve.errors() if self.noise is None else self.noise.sigma(curve.q, intensity)
        return np.asarray(np.broadcast_to(sigma, intensity.shape) / np.sqrt(self.time))


def as_measurements(datasets: Mapping[str, Dataset]) -> dict[str, Measurement]:
    """Return named measurements. A plain dataset stands for a repeat of its own curve."""
    if not isinstance(datasets, Mapping) or not all(
        isinstance(name, str) and isinstance(dataset, Dataset) for name, dataset in datasets.items()
    ):
        raise InputError('give the measurements by name: {"saxs": Measurement(q, model), ...}')
    return {
        name: dataset
        if isinstance(dataset, Measurement)
        else Measurement(**{field.name: getattr(dataset, field.name) for field in fields(dataset)})
        for name, dataset in datasets.items()
    }
