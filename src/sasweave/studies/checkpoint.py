"""Finished chunks on disk, from which an interrupted study resumes."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from sasweave.errors import InputError
from sasweave.fitting.starts import draw_from_priors
from sasweave.studies.chunks import Outcome
from sasweave.studies.trial import Trial

_OWN_FILE = re.compile(r"[0-9a-f]{32}-\d+-\d+\.(npz|part)")


def fingerprint(trial: Trial, seed: int) -> str:
    """Return a digest of all that decides a trial's numbers.

    It is taken from what the models compute, so it also notices an edit to a user's model or file.
    """
    problem, truth = trial.problem, trial.simulator.unknowns
    data = trial.simulator.simulate(seed, range(2))
    x = draw_from_priors(problem, 2, np.random.default_rng(0))
    arrays = [
        *data,
        trial.truths(data.x),
        problem.system.curves(x),
        trial.linearised(x, np.ones(x.shape))[0],
        *(
            np.array([u.start, u.mean, u.precision, u.lower, u.upper])
            for u in (problem.unknowns, truth)
        ),
        problem.unknowns.automatic,
    ]
    datasets = [(name, d.weight, d.error_factor) for name, d in problem.datasets.items()]
    digest = hashlib.sha256(repr((version("sasweave"), trial.options, datasets)).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:32]


class Checkpoint:
    """A folder with one file of plain arrays for each chunk. Other files in it are left alone."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)

    def _path(self, digest: str, replicates: range) -> Path:
        return self.folder / f"{digest}-{replicates.start}-{replicates.stop}.npz"

    def _files(self) -> list[Path]:
        return [path for path in self.folder.glob("*") if _OWN_FILE.fullmatch(path.name)]

    def digests(self) -> set[str]:
        """Return the fingerprints of the conditions that have chunks here."""
        return {path.name.partition("-")[0] for path in self._files()}

    def load(self, digest: str, replicates: range) -> Outcome | None:
        """Return a chunk, or None if it is missing or damaged."""
        try:
            with self._path(digest, replicates).open("rb") as file, np.load(file) as arrays:
                return Outcome(**arrays)
        except (OSError, ValueError, EOFError, BadZipFile):
            return None

    def save(self, digest: str, replicates: range, outcome: Outcome) -> None:
        """Write a chunk, whole or not at all."""
        path = self._path(digest, replicates)
        partial = path.with_suffix(".part")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                np.savez(file, **outcome._asdict())
            partial.replace(path)
        except OSError as error:
            raise InputError(
                f"cannot keep a checkpoint in {self.folder}: {error.strerror}"
            ) from None

    def remove(self) -> None:
        """Delete the chunks, and the folder if nothing else is in it."""
        for path in self._files():
            path.unlink()
        with suppress(OSError):
            self.folder.rmdir()
