"""A job's ``[series]`` table."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt, StrictInt

from sasweave import io, preparation
from sasweave.data import Curve, Series
from sasweave.errors import InputError, located
from sasweave.jobs.schema import JobTable
from sasweave.preparation.selection import on_log_x
from sasweave.toml_text import relative

_Range = tuple[StrictInt, StrictInt]


class SeriesTable(JobTable):
    """A series' files and how to read them; then the steps that prepare it, in their order."""

    file: str | list[str]
    q_unit: str | None = None
    x: str | list[float] | None = None
    x_label: str | None = None
    log_x: bool = False

    q_range: tuple[float, float] | None = None
    scale: float | list[float] | None = None
    exclude: list[StrictInt | _Range] | None = None
    buffer: str | _Range | list[_Range] | None = None
    baseline: Literal["constant", "linear"] = "constant"
    frames: _Range | list[_Range] | None = None
    dejitter: StrictInt | None = None
    reference: StrictInt | _Range | list[_Range] | None = None
    average: PositiveInt | None = None
    rebin: PositiveInt | None = None

    def load(self, folder: Path) -> Series:
        """Read and prepare the series. Paths are relative to `folder`."""
        series = preparation.crop(self._read(folder), q_range=self.q_range)
        if self.scale is not None:
            series = preparation.scale(series, self.scale)
        with located("exclude"):
            series = preparation.exclude(series, self.exclude or [])
        with located("buffer"):
            series = self._subtract_buffer(series, folder)
        # The reference may lie outside the frames that are kept, unless it is to be dejittered.
        if self.dejitter is None:
            series = self._crop(self._difference(series))
        else:
            series = preparation.dejitter(self._crop(series), degree=self.dejitter)
            series = self._difference(series)
        if self.average is not None:
            series = preparation.average_frames(series, self.average)
        return series if self.rebin is None else preparation.rebin(series, self.rebin)

    def moved(self, origin: Path, folder: Path) -> dict[str, Any]:
        """Return the table of a job in `origin` as a job in `folder` must give it."""
        table = self.model_dump(exclude_defaults=True)
        for key, path in self._paths(origin).items():
            several = isinstance(path, list)
            table[key] = [relative(p, folder) for p in path] if several else relative(path, folder)
        return table

    def _paths(self, folder: Path) -> dict[str, Any]:
        """Return, by key, the values that name files."""
        many = isinstance(self.file, list)
        paths: dict[str, Any] = {
            "file": [folder / f for f in self.file] if many else folder / str(self.file)
        }
        if isinstance(self.x, str) and ((folder / self.x).is_file() or Path(self.x).suffix):
            paths["x"] = folder / self.x
        if isinstance(self.buffer, str) and self.buffer.lower() != "auto":
            paths["buffer"] = folder / self.buffer
        return paths

    def _read(self, folder: Path) -> Series:
        paths = self._paths(folder)
        return io.read_series(paths["file"], q_unit=self.q_unit, x=paths.get("x", self.x))

    def _subtract_buffer(self, series: Series, folder: Path) -> Series:
        buffer: Curve | _Range | list[_Range] | None
        if self.buffer is None:
            if self.baseline != "constant":
                raise InputError('baseline needs a buffer. Give its frames, or "auto"')
            return series
        if path := self._paths(folder).get("buffer"):
            buffer = io.read(path, q_unit=self.q_unit)
        else:
            buffer = None if isinstance(self.buffer, str) else self.buffer
        return preparation.subtract_buffer(series, buffer, baseline=self.baseline)

    def _difference(self, series: Series) -> Series:
        if self.reference is None:
            return series
        with located("reference"):
            return preparation.difference(series, self.reference)

    def _crop(self, series: Series) -> Series:
        """Keep the frames, and only then apply log_x: a control frame may have x = 0."""
        with located("frames"):
            series = preparation.crop(series, frames=self.frames)
        series = replace(series, x_label=self.x_label or series.x_label)
        return on_log_x(series) if self.log_x else series
