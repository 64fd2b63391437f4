"""Components that the data are no evidence for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from sasweave.deconvolution.feasible import is_difference, species_of
from sasweave.deconvolution.mixing import Modes
from sasweave.deconvolution.problem import Problem
from sasweave.deconvolution.result import Separated
from sasweave.findings import Finding
from sasweave.numerics.arrays import Array

_Q_BINS = 50
_CLEAR = 1.7  # A real factor is this many times the largest that noise makes.


def spurious(problem: Problem, parts: Mapping[str, Separated], modes: Modes) -> Iterator[Finding]:
    """Name the components that only fit noise, and species that are another's square."""
    names, roles = list(parts), [part.role for part in parts.values()]
    extra = _Rank(problem, parts, modes).extra()
    for k in extra:
        message = (
            f"'{names[k]}' adds nothing above the noise that the other components could not "
            "describe, so the data are no evidence for it."
        )
        yield Finding("spurious_component", message, "Remove it.")
    species = [k for k in species_of(roles) if k not in extra]
    for pair in combinations(species, 2):
        # The two may be mixed, but what they add up to is the concentration. The square is briefer.
        y, c = modes.y[[*pair]], modes.c[[*pair]]
        total = (y @ y.T @ c.sum(axis=1)) @ c
        k, m = sorted(pair, key=lambda k: np.abs(modes.c[k]).sum() / np.linalg.norm(modes.c[k]))
        diluted = np.abs(total).min() < 0.5 * np.abs(total).max()
        if diluted and _is_square(modes.c[k], total) and not is_difference(modes, roles):
            message = (
                f"'{names[k]}' follows the square of the concentration of '{names[m]}', as an "
                "interparticle effect does. It is no species, unless a dimer in fast exchange."
            )
            remedy = f'Give it concentration = {{ basis = "squared", of = "{names[m]}" }}.'
            yield Finding("spurious_component", message, remedy)


class _Rank:
    """The factors of the fitted model, in units of what noise could give."""

    def __init__(self, problem: Problem, parts: Mapping[str, Separated], modes: Modes) -> None:
        self._tested = [k for k, part in enumerate(parts.values()) if part.role != "background"]
        # Real profiles are smooth in q and noise is not, so coarse bins keep the signal alone.
        size = -(-modes.y.shape[1] // _Q_BINS)
        self._y = np.add.reduceat(modes.y, np.arange(0, modes.y.shape[1], size), axis=1)
        good = [part.good_parameters for part in parts.values()]
        edges = [min(g["profile"], _Q_BINS) ** 0.5 + g["concentration"] ** 0.5 for g in good]
        # A peak of a given shape has no freedom to follow weak systematic errors.
        shaped = [bool(part.peaks) for part in problem.components.values()]
        self._edges = np.where(shaped, 1, _CLEAR) * edges * np.sqrt(size * modes.noise)
        self._products = modes.c @ modes.c.T
        amounts = np.abs(modes.c[: len(parts)])
        present = 1.0 * (np.where(shaped, 0.1, 0) * amounts.max(axis=1) < amounts.T).T
        self._shared = present @ present.T / present.sum(axis=1, keepdims=True)

    def extra(self) -> list[int]:
        """Return as many components as the model lacks factors: those most easily done without.

        Only components that are present together can stand in for each other.
        """
        dropped: list[int] = []
        for _ in range(self._lacking(self._tested)):
            groups = {
                k: [m for m in self._tested if self._shared[k, m] > 0.2] for k in self._tested
            }
            losses = {
                k: self._loss(group, [m for m in group if m != k and m not in dropped])
                for k, group in groups.items()
                if k not in dropped and self._lacking(group) > len({*group} & {*dropped})
            }
            if not losses:
                break
            least = max(2 * min(losses.values()), 1)
            easy = [k for k, loss in losses.items() if loss <= least]
            # Of those, the one that lies most wholly within another's frames.
            dropped.append(max(easy, key=lambda k: (self._within(k, dropped), -losses[k])))
        return sorted(dropped)

    def _factors(self, group: list[int], y: Array) -> Array:
        squares = np.linalg.eigvals(y @ y.T @ self._products[np.ix_(group, group)]).real
        return np.asarray(np.sqrt(np.abs(squares)) / self._edges[group].min(initial=np.inf))

    def _lacking(self, group: list[int]) -> int:
        return int(np.sum(self._factors(group, self._y[group]) < 1)) if group else 0

    def _loss(self, group: list[int], kept: list[int]) -> float:
        """Return the largest factor of `group` that the profiles of `kept` cannot describe."""
        y, axes = self._y[group], np.linalg.qr(self._y[kept].T)[0]
        return float(self._factors(group, y - y @ axes @ axes.T).max())

    def _within(self, k: int, dropped: list[int]) -> float:
        others = [m for m in self._tested if m != k and m not in dropped]
        return float(self._shared[k, others].max(initial=0))


def _is_square(candidate: Array, parent: Array) -> bool:
    """Return whether the square of `parent` explains what `parent` leaves of `candidate`."""
    shapes = np.array([candidate, parent**2, parent**0])
    rests = shapes - np.outer(shapes @ parent, parent) / (parent @ parent)
    square, constant = (rests[1:] @ rests[0]) ** 2 / (np.vecdot(rests[1:], rests[1:]) + 1e-300)
    return bool(square > max(0.9 * rests[0] @ rests[0], constant))
