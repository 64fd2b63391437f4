"""The keys with which a job names one curve."""

from __future__ import annotations

from pathlib import Path

from pydantic import PositiveFloat, PositiveInt, StrictInt

from sasweave import io, preparation
from sasweave.data import Curve
from sasweave.jobs.schema import JobTable


class CurveTable(JobTable):
    """A curve's file, how to read it and how to prepare it."""

    file: str
    q_unit: str | None = None
    curve: StrictInt | str | None = None
    column4: io.Column4 = "auto"
    q_range: tuple[float, float] | None = None
    relative_error: PositiveFloat | None = None
    absolute_error: PositiveFloat | None = None
    buffer: str | None = None
    rebin: PositiveInt | None = None

    def load(self, folder: Path) -> Curve:
        """Read and prepare the curve. Paths are relative to `folder`."""
        curve = io.read(
            folder / self.file, q_unit=self.q_unit, curve=self.curve, column4=self.column4
        )
        curve = preparation.crop(curve, q_range=self.q_range)
        if self.relative_error or self.absolute_error:
            curve = preparation.assume_errors(
                curve, relative=self.relative_error or 0, absolute=self.absolute_error or 0
            )
        if self.buffer is not None:
            curve = preparation.subtract(curve, io.read(folder / self.buffer, q_unit=self.q_unit))
        return curve if self.rebin is None else preparation.rebin(curve, self.rebin)
