"""An experiment and its analysis: one row of a study, or one candidate of a plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from statistics import fmean
from typing import Any, Self

import numpy as np

from sasweave.errors import InputError, did_you_mean
from sasweave.fitting.dataset import Dataset
from sasweave.fitting.options import FitOptions
from sasweave.numerics.expressions import Value
from sasweave.studies.measurement import Measurement, as_measurements


@dataclass(frozen=True)
class Condition(FitOptions):
    """What is simulated, and how it is fitted.

    Parameters
    ----------
    measurements
        The truth, by name. They are also what is fitted, unless `fit` says otherwise.
    fit
        Measurements to fit in place of those of the same name: another model, other priors or
        another weight on the same q. Their noise, time and sigma_factor play no part.
    leave_out
        Names of measurements that are not fitted.
    draw_truth
        Whether each replicate's truth is drawn from the priors of `measurements`. A flat prior
        with an open end has no distribution, and stays at its start.
    derived
        Expressions of the fitted parameters to follow as well, by name.
    compare_with
        What to compare an estimate with, by name, as a number or an expression of the true
        parameters. The default is the value in the same place of the true model. This does not
        change the simulated data.
    alpha, weights, errors, starts, intervals, seed
        As in `sasweave.fit`, with the same defaults. `seed` is that of the starts.
    """

    measurements: Mapping[str, Dataset]
    _: KW_ONLY
    fit: Mapping[str, Dataset] = field(default_factory=dict)
    leave_out: Sequence[str] = ()
    draw_truth: bool = False
    derived: Mapping[str, Value] = field(default_factory=dict)
    compare_with: Mapping[str, Value] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.leave_out, str):
            object.__setattr__(self, "leave_out", (self.leave_out,))
        truth, fit = as_measurements(self.measurements), as_measurements(self.fit)
        object.__setattr__(self, "measurements", truth)
        object.__setattr__(self, "fit", fit)
        for name in (*fit, *self.leave_out):
            if name not in truth:
                raise InputError(f"there is no dataset '{name}'. {did_you_mean(name, truth)}")
        for name, measurement in truth.items():
            if name in fit and not np.array_equal(fit[name].used.q, measurement.used.q):
                raise InputError(f"'{name}' must have the same q in the fit as in the simulation")
            has_scale = measurement.scale is not None or measurement.model.default_scale()
            if not (has_scale or measurement.matched):
                raise InputError(f"'{name}' needs a scale to be simulated: a number or a prior")
        self.fitting()

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return replace(self, **changes)

    def measuring(self, **measurements: Dataset) -> Self:
        """Return a copy with more measurements. One with a name in use takes that one's place."""
        fit = {name: dataset for name, dataset in self.fit.items() if name not in measurements}
        return replace(self, measurements={**self.measurements, **measurements}, fit=fit)

    @property
    def truth(self) -> dict[str, Measurement]:
        """The measurements that are simulated."""
        return as_measurements(self.measurements)

    def fitting(self) -> tuple[dict[str, Measurement], FitOptions]:
        """Return what is fitted and how. Those left out have no weight."""
        datasets = {
            name: dataset.replace(weight=0) if name in self.leave_out else dataset
            for name, dataset in as_measurements({**self.measurements, **self.fit}).items()
        }
        options = FitOptions(**{f.name: getattr(self, f.name) for f in fields(FitOptions)})
        used = {name: dataset for name, dataset in datasets.items() if dataset.weight}
        if not used:
            raise InputError("there is nothing to fit: keep at least one dataset")
        known = {name: d.information for name, d in used.items() if d.information is not None}
        if self.weights != "information" or not known:
            return datasets, options
        if missing := sorted(used.keys() - known):
            raise InputError(
                f"give 'information' for every dataset or none; '{missing[0]}' lacks it"
            )
        # Known information turns the weights 1 / points into information / points.
        for name, information in known.items():
            weight = used[name].weight * information / fmean(known.values())
            datasets[name] = used[name].replace(weight=weight)
        return datasets, replace(options, weights="reduced")
