"""A job's ``[series]`` table."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from sasweave import io, preparation
from sasweave.data import Series
from sasweave.jobs.schema import JobTable


class SeriesTable(JobTable):
    """A series' files, how to read them and how to prepare the frames."""

    file: str
    q_unit: str | None = None
    x: str | list[float] | None = None
    log_x: bool = False
    q_range: tuple[float, float] | None = None
    frames: tuple[int, int] | None = None
    buffer: list[tuple[int, int]] | str | None = None
    dejitter: int | None = None

    def load(self, folder: Path) -> Series:
        """Read and prepare the series. Paths are relative to `folder`."""
        series = io.read_series(folder / self.file, q_unit=self.q_unit, x=self.x)
        series = preparation.crop(series, q_range=self.q_range)
        if self.buffer is not None:
            series = preparation.subtract_buffer(
                series, None if self.buffer == "auto" else self.buffer
            )
        series = replace(preparation.crop(series, frames=self.frames), log_x=self.log_x)
        return (
            series if self.dejitter is None else preparation.dejitter(series, degree=self.dejitter)
        )
