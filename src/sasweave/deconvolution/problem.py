"""A deconvolution as a bilinear problem, and one step of alternating least squares on it.

Symbols follow Meisburger, Xu & Ando (2021): u holds the parameters of all profiles and v those of
all concentrations. The data are projected on the bases once, so a step does not touch them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sasweave.deconvolution.balance import with_balance
from sasweave.deconvolution.basis import Basis, concentration_basis, fixed_shape, profile_basis
from sasweave.deconvolution.components import Component, MassBalance, Simple, Squared
from sasweave.deconvolution.frames import Frames
from sasweave.errors import InputError, did_you_mean, located
from sasweave.numerics.arrays import Array
from sasweave.numerics.block_system import SingularError, minimise
from sasweave.numerics.blocks import Side

MAX_COMPONENTS = 20


@dataclass(frozen=True, eq=False)
class State:
    """An iterate.

    Attributes
    ----------
    u, v
        The parameters of the profiles and of the concentrations.
    smoothing
        The penalty weights, shaped (2, K): the profiles' and then the concentrations'.
    misfit
        The weighted sum of squared residuals, NaN before the first step.
    held
        Directions of v, as columns, in which steps do not move.
    """

    u: Array
    v: Array
    smoothing: Array
    misfit: float = np.nan
    held: Array | None = None


class Problem:
    """The bases of all components, and the data projected on them.

    A mass balance adds one row to the profiles and one unnamed component, after the others.
    """

    def __init__(
        self,
        frames: Frames,
        components: Mapping[str, Component],
        balance: MassBalance | None = None,
    ) -> None:
        if not 1 <= len(components) <= MAX_COMPONENTS:
            raise InputError(f"give 1 to {MAX_COMPONENTS} components, not {len(components)}")
        self.frames, self.components, self.balance = frames, components, balance
        self.names = list(components)
        q = frames.series.q
        given = [component.profile for component in components.values()]
        profiles: list[Basis] = []
        concentrations: list[Basis] = []
        self.parents: dict[int, int] = {}
        for k, (name, component) in enumerate(components.items()):
            with located(f"component '{name}'"):
                alike = [p for p, other in zip(profiles, given, strict=False) if other == given[k]]
                profiles += alike[:1] or [profile_basis(given[k], q, frames.q_weight)]
                concentrations.append(concentration_basis(component, frames))
                if isinstance(component.kind, Squared):
                    self.parents[k] = self._parent(component.kind)
        self._ties: dict[int, Array] = {}
        if balance is not None:
            with located("mass_balance"):
                self._ties = with_balance(balance, frames, self.names, profiles, concentrations)
        self.bases: tuple[list[Basis], list[Basis]] = (profiles, concentrations)
        self.profiles = Side([basis.block for basis in profiles], len(q) + (balance is not None))
        self.concentrations = Side([basis.block for basis in concentrations], len(frames.series))
        self.sides = (self.profiles, self.concentrations)
        self._cross = self._projected(range(len(profiles)))
        self._sparsity = [getattr(part.kind, "sparsity", 0.0) for part in components.values()]
        rows, columns = frames.masked
        self._guess = frames.intensity[rows, columns] * frames.q_weight[rows]
        self._guess *= frames.frame_weight[columns]
        self.points = frames.intensity.size - len(rows)

    def _parent(self, squared: Squared) -> int:
        others = [name for name, c in self.components.items() if not isinstance(c.kind, Squared)]
        if squared.of not in others:
            raise InputError(f"cannot square '{squared.of}'. {did_you_mean(squared.of, others)}")
        return self.names.index(squared.of)

    def _projected(self, columns: Sequence[int]) -> list[Array]:
        """Return B' D' A of the components `columns`."""
        frames, crosses = self.frames, []
        parts = self.concentrations.project_rows(frames.intensity, frames.frame_weight, columns)
        for k, data in zip(columns, parts, strict=True):
            data *= frames.q_weight
            if self.balance is not None:
                data = np.hstack([data, np.zeros((len(data), 1))])
            crosses.append(self.profiles.blocks[k].project(data.T).T)
        return crosses

    @cached_property
    def _power(self) -> float:
        """The weighted sum of squares of the data."""
        data, weights = self.frames.intensity, (self.frames.q_weight, self.frames.frame_weight)
        total = sum(
            np.vecdot(data[:, run], data[:, run]) * weights[1][run.start] ** 2
            for _, run in self.frames.runs.values()
        )
        return float(np.sum(total * weights[0] ** 2))

    def start(self, concentrations: Sequence[Array] = ()) -> State:
        """Return the start values, with no smoothing. `concentrations` override the components'."""
        u, v = np.zeros(self.profiles.size), np.zeros(self.concentrations.size)
        for x, side, bases in zip((u, v), self.sides, self.bases, strict=True):
            for part, basis in zip(side.slices, bases, strict=True):
                x[part] = basis.start
        frames = self.frames
        for k, (name, component) in enumerate(self.components.items()):
            if concentrations:
                values = concentrations[k]
            elif component.start is not None:
                values = frames.per_frame(component.start, f"the start of '{name}'")
            elif k in self.parents.values():  # A flat start would equal its own square.
                values = (frames.intensity.mean(axis=1) * frames.q_weight**2) @ frames.intensity
                values /= np.abs(values).max() or 1
            else:
                continue
            v[self.concentrations.slices[k]] = self.bases[1][k].fitted(values * frames.frame_weight)
        self.square(v)
        return State(u, v, np.zeros((2, len(self._cross))))

    def square(self, v: Array) -> None:
        """Make the basis of each interparticle term the square of its species' concentration."""
        for k, parent in self.parents.items():
            weight = self.frames.frame_weight
            squared = (self.concentrations.values(v)[parent] / weight) ** 2
            self.concentrations.replace(
                k, fixed_shape(weight * squared / (squared.max() or 1)).block
            )
            (self._cross[k],) = self._projected([k])

    @cached_property
    def _outer(self) -> Array:
        """1 for the rows where the structure factor is taken to be 1, and 0 for the others.

        They lie beyond the fall of the mean frame to a fifth, at about q Rg = 2.2, and include at
        least the upper two thirds of the q range.
        """
        q, mean = self.frames.series.q, np.abs(self.frames.intensity.mean(axis=1))
        inner = q[mean > 0.2 * np.median(mean[q <= np.quantile(q, 0.05)])]
        edge = min(np.quantile(inner, 0.95), q.min() + np.ptp(q) / 3)
        return np.append(q > edge, np.zeros(self.profiles.rows - len(q)))

    def normals(self, state: State) -> Array | None:
        """Return the directions that the profiles must be orthogonal to, as columns.

        An interparticle term holds none of its species' profile in the `_outer` rows. The data
        alone leave that amount open.
        """
        if not (self.parents or self._ties):
            return None
        side, normals = self.profiles, dict(self._ties)
        for k, parent in self.parents.items():
            # The noise of the two profiles is opposed, but that of their mean over the peak is not.
            y, shares = side.values(state.u), self.concentrations.products(state.v)[parent]
            mean = y[parent] + y[k] * shares[k] / shares[parent] * np.isfinite(state.misfit)
            normals[k] = side.blocks[k].project(mean * self._outer)
        matrix = np.zeros((side.size, len(normals)))
        for column, (k, normal) in zip(matrix.T, normals.items(), strict=True):
            column[side.slices[k]] = normal
        return matrix

    def step(self, state: State) -> State:
        """Solve for the profiles, normalise them, and solve for the concentrations."""
        left, right = self.sides
        self.square(state.v)
        b = np.zeros(left.size)
        for cross, rows, columns in zip(self._cross, left.slices, right.slices, strict=True):
            np.dot(state.v[columns], cross, b[rows])
        if len(self._guess):
            b += self._masked_pull(state, 0, right.values(state.v))
        gram = right.products(state.v)
        u = minimise(left, gram, state.smoothing[0], b, state.u, self.normals(state))
        for basis, part in zip(self.bases[0], left.slices, strict=True):
            u[part] /= basis.norm(u[part]) or 1
        return self.solve_concentrations(state, u)

    def solve_concentrations(self, state: State, u: Array) -> State:
        """Return the iterate that follows `state` if the profiles are `u`."""
        left, right = self.sides
        b = np.zeros(right.size)
        for cross, rows, columns in zip(self._cross, left.slices, right.slices, strict=True):
            np.dot(cross, u[rows], b[columns])
        pull, gram = b, left.products(u)
        if len(self._guess):
            pull = pull + self._masked_pull(state, 1, left.values(u))
        if any(self._sparsity) and np.isfinite(state.misfit):
            pull = pull - self._thresholds(gram) * np.sqrt(state.misfit / self.points)
        anchor = None if state.held is None else state.v
        v = minimise(right, gram, state.smoothing[1], pull, state.v, state.held, anchor)
        misfit = self._power - 2 * b @ v + np.vdot(gram, right.products(v))
        if len(self._guess):
            misfit -= np.sum((self._masked_model(u, v) - self._guess) ** 2)
        return State(u, v, state.smoothing, max(float(misfit), 1e-14 * self._power), state.held)

    def _masked_model(self, u: Array, v: Array) -> Array:
        rows, columns = self.frames.masked
        y, c = self.profiles.values(u)[:, rows], self.concentrations.values(v)[:, columns]
        return np.asarray((y * c).sum(axis=0))

    def _masked_pull(self, state: State, side: int, other: Array) -> Array:
        """Return what a right-hand side gains when masked points take the model's values."""
        own, across = self.frames.masked[side], self.frames.masked[1 - side]
        if np.isnan(state.misfit):
            return np.zeros(self.sides[side].size)
        change = self._masked_model(state.u, state.v) - self._guess
        sums = [np.bincount(own, change * row[across], self.sides[side].rows) for row in other]
        return self.sides[side].project(np.array(sums))

    def _thresholds(self, gram: Array) -> Array:
        """Return the slope of the L1 penalty that shrinks each parameter by `sparsity` errors."""
        side = self.concentrations
        power = np.ones(side.size)
        power[: side.dense_size] = side.gram.diagonal()
        sparsity = np.resize([*self._sparsity, 0], len(gram))
        return np.asarray((sparsity * np.sqrt(gram.diagonal()))[side.owner] * np.sqrt(power))

    def objective(self, state: State) -> float:
        """Return the misfit plus the penalties."""
        parts = zip(self.sides, (state.u, state.v), state.smoothing, strict=True)
        return state.misfit + sum(float(x @ side.penalised(x, w)) for side, x, w in parts)

    def upright(self, state: State) -> State:
        """Return `state` with the signs changed wherever both sides are mostly negative."""
        y, c = self.profiles.values(state.u), self.concentrations.values(state.v)
        free = np.array([basis.unit is None for basis in self.bases[0]])
        signs = np.where(free & ((y**3).sum(axis=1) < 0) & ((c**3).sum(axis=1) < 0), -1, 1)
        u, v = state.u * signs[self.profiles.owner], state.v * signs[self.concentrations.owner]
        return replace(state, u=u, v=v)

    def noise(self, state: State) -> float:
        """Return the variance of the weighted data, as the residuals show it."""
        fitted = sum(basis.capacity for bases in self.bases for basis in bases)
        return state.misfit / max(self.points - fitted, self.points / 10)

    def columns(self, state: State) -> tuple[Array, Array]:
        """Return the named components' profiles (K, q) and concentrations (K, frame)."""
        count, frames = len(self.names), self.frames
        profiles = self.profiles.values(state.u)[:count, : len(frames.q_weight)]
        concentrations = self.concentrations.values(state.v)[:count]
        return profiles / frames.q_weight, concentrations / frames.frame_weight

    def with_profiles(self, u: Array, profiles: Array) -> Array:
        """Return `u` with the named components as near to the (K, q) `profiles` as they can be."""
        u, weighted = u.copy(), np.zeros(self.profiles.rows)
        for basis, part, profile in zip(
            self.bases[0], self.profiles.slices, profiles, strict=False
        ):
            weighted[: len(profile)] = profile * self.frames.q_weight
            u[part] = basis.fitted(weighted)
        return u

    def explain(self, error: SingularError) -> InputError:
        """Return the error that names the undetermined component and the remedy."""
        if error.column >= len(self.names):
            return InputError("mass_balance: the species in it vanish; check their ranges")
        name = self.names[error.column]
        if error.side is self.concentrations:
            what = "concentration"
            remedy = "Give it more smoothing, fewer nodes than it has frames, or another range"
        elif isinstance(self.components[name].profile, Simple):
            what = "profile"
            remedy = "Give it a range, zero_at or start that sets it apart from the others"
        else:
            what = "profile"
            remedy = "Give the profile more smoothing or fewer nodes"
        return InputError(
            f"component '{name}': the data and restraints do not determine its {what}. "
            f"{remedy}, or remove it"
        )
