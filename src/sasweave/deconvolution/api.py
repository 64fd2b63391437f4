"""`deconvolve`: with the user's components, or with those that it finds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

from sasweave.data import Series
from sasweave.deconvolution.components import Component, MassBalance
from sasweave.deconvolution.dmax import fit_with_dmax
from sasweave.deconvolution.frames import frames_of
from sasweave.deconvolution.result import Deconvolution
from sasweave.deconvolution.solve import solve
from sasweave.deconvolution.threads import one_thread
from sasweave.errors import InputError
from sasweave.findings import Progress

MAX_ITERATIONS = 1_000_000
SET_UP = "Automatic set-up"


@one_thread()
def deconvolve(
    series: Series | Mapping[str, Series],
    components: Mapping[str, Component] | None = None,
    *,
    iterations: int | None = None,
    start: Literal["efa"] | None = None,
    mass_balance: MassBalance | None = None,
    progress: Progress | None = None,
) -> Deconvolution:
    """Separate a series of frames into components, each a profile times a concentration.

    Parameters
    ----------
    series
        One series, or several named ones on one q grid, which then share the profiles.
    components
        By name. Without them, `set_up` finds the buffer and the components of a single series.
    iterations
        Take exactly this many plain steps, as the REGALS program does. By default the fit
        converges, and the evidence chooses any smoothing that is left out.
    start
        ``"efa"`` starts from the leading factors, rotated to fit the components' ranges.
    mass_balance
        Species whose total mass is known.
    progress
        Told of each stage.

    Raises
    ------
    InputError
        If the data and restraints do not determine a component. The message names it.
    """
    tell = progress or (lambda *_: None)
    if iterations is not None and not 1 <= iterations <= MAX_ITERATIONS:
        raise InputError(f"iterations must be from 1 to {MAX_ITERATIONS}, not {iterations}")
    if start not in (None, "efa"):
        raise InputError(f'start must be "efa" or left out, not {start!r}')
    setup = None
    if components is None:
        from sasweave.deconvolution.automatic import set_up

        if not isinstance(series, Series) or (iterations, start, mass_balance) != (None,) * 3:
            raise InputError(
                "name the components: automatic set-up takes one series, and no iterations, start "
                "or mass balance"
            )
        tell("Finding the components", 0, 0)
        setup = set_up(series)
        series, components = setup.series, setup.components
    if not all(isinstance(part, Component) for part in components.values()):
        raise InputError("each component must be a Component, such as Component(Smooth(10, 50))")
    tell("Deconvolving", 0, 0)
    frames = frames_of(series)
    fit = partial(solve, frames, start=start, balance=mass_balance)
    result = fit_with_dmax(frames, components, fit, iterations)
    if setup is None:
        return result
    return replace(
        result,
        findings=setup.findings + result.findings,
        assumptions={SET_UP: setup.reasons, **result.assumptions},
        chosen=setup.tables(),
    )
