"""What all shapes share: contrast, normalisation, dispersity, interactions and roughness."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, field
from typing import NamedTuple, Self

from sasweave.errors import InputError
from sasweave.models.averages import MAX_TERMS, Average
from sasweave.models.declaration import Values, declare, listed, mapped, quantity
from sasweave.models.dispersity import Distribution, checked_dispersity
from sasweave.models.grid import Grid, Plan
from sasweave.models.model import Model
from sasweave.models.structure import StructureFactor
from sasweave.numerics.expressions import Expression, Value, exp, minimum, repetitions, total

BALL = 4 * math.pi / 3
_PER_CM = 1e-4  # (1e-6 / A^2)^2 A^3, in 1/cm
_SLD = "1e-6/A^2"


class Form(NamedTuple):
    """The scattering of one particle, whose amplitude is ``factor * amplitude``.

    Attributes
    ----------
    amplitude
        Its real part, about the particle's centre.
    factor
        Whatever multiplies the whole amplitude, which is then kept out of the averages.
    forward
        `amplitude` at q = 0.
    over
        The averages over orientation that are still to be taken, innermost first.
    square
        The squared modulus, if that is not the square of `amplitude`.
    """

    amplitude: Value
    factor: Value = 1.0
    forward: Value = 1.0
    over: Sequence[Average] = ()
    square: Value | None = None


class Moments(NamedTuple):
    """Sums over a `number` of particles: of F^2, of F if needed, and of what divides F^2."""

    square: Value
    mean: Value | None
    norm: Value
    number: Value


@declare()
class Particle(Model):
    """A shape in solution. A subclass declares sizes and gives `form`, `volume` and `diameter`.

    With `contrasts`, the form factor is 1 at q = 0, so that a dataset's scale is I(0). With `sld`
    and `solvent_sld` it is <F^2>/<V> in 1/cm, and the scale is the particles' volume fraction.
    """

    _: KW_ONLY
    contrasts: Values | None = quantity(
        "contrast of each region, in any unit; the scale is then I(0)",
        holds="one or list",
        default=None,
        kw_only=True,
    )
    sld: Values | None = quantity(
        "scattering length density of each region; the scale is then the volume fraction",
        _SLD,
        holds="one or list",
        default=None,
        kw_only=True,
    )
    solvent_sld: Value | None = quantity(
        "scattering length density of the solvent, with sld", _SLD, default=None, kw_only=True
    )
    roughness: Value | None = quantity(
        "standard deviation of a Gaussian that blurs every interface",
        "A",
        min=0,
        default=None,
        kw_only=True,
    )
    dispersity: Mapping[str, Distribution] = field(
        default_factory=dict,
        metadata={"meaning": "a size distribution for any size in A, or for 'size', which is all"},
    )
    structure: StructureFactor | None = field(
        default=None, metadata={"meaning": "a structure factor"}
    )
    decoupling: bool = field(
        default=True,
        metadata={"meaning": "true gives <F²> + <F>² (S − 1), and false gives <F²> S"},
    )

    @abstractmethod
    def form(self, grid: Grid, contrasts: Sequence[Value]) -> Form:
        """Return the scattering of one particle, given a contrast for each region."""

    @abstractmethod
    def volume(self) -> Value:
        """Return the volume of all regions in A^3, without holes."""

    @abstractmethod
    def diameter(self) -> Value:
        """Return the largest distance within one particle in A."""

    def regions(self) -> Sequence[str]:
        """Return the name of each region that has a contrast of its own."""
        return ("particle",)

    def outer_radius(self) -> Value:
        """Return the radius of a sphere with the particle's volume, holes included."""
        return (self.volume() / BALL) ** (1 / 3)

    def elongation(self) -> Value:
        """Return the largest factor by which the shape stretches any of its declared sizes."""
        return 1.0

    def gaps(self) -> tuple[Value, ...]:
        """Return the differences between sizes that are not negative in a real particle."""
        return ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_parts()
        start = self._at(self.start())
        start.check_sizes()
        if not all(isinstance(gap, Expression) or gap >= 0 for gap in self.gaps()):
            raise InputError(f"the sizes of this {self.name} are out of order: inner exceeds outer")
        start._check_contrasts()

    def check_sizes(self) -> None:
        """Raise an `InputError` if the fields do not fit together. They hold plain numbers."""

    def _check_parts(self) -> None:
        if not isinstance(self.structure, StructureFactor | None):
            raise InputError("structure must be a structure factor, such as HardSpheres(0.2)")
        sizes = ["size", *self._sizes(), *self._size_slots("size")] if self.dispersity else []
        object.__setattr__(self, "dispersity", checked_dispersity(self.dispersity, sizes))

    def _check_contrasts(self) -> None:
        if self.sld is not None and self.contrasts is not None:
            raise InputError("give either contrasts (scale is I(0)) or sld (absolute), not both")
        if (self.sld is None) != (self.solvent_sld is None):
            raise InputError("sld and solvent_sld go together: give both, or else contrasts")
        regions, contrasts = self.regions(), self._contrasts()
        if len(contrasts) != len(regions):
            key = "contrasts" if self.sld is None else "sld"
            found = f"has {len(contrasts)}" if getattr(self, key) is not None else "is missing"
            raise InputError(
                f"{key} {found}; give {len(regions)}, one for each of: {', '.join(regions)}"
            )
        try:
            volume = self.volume()
        except OverflowError:
            volume = math.inf
        if not (isinstance(volume, float) and 0 < volume < math.inf):
            raise InputError(
                "the particle has no volume: give its sizes positive, finite (start) values"
            )
        if self.sld is not None:
            largest = max(map(abs, listed(self.sld) + listed(self.solvent_sld)))  # type: ignore[type-var]
            if largest and not 2e-4 < largest < 1e3:  # type: ignore[operator]
                raise InputError(f"sld and solvent_sld are in {_SLD}, in which D2O has 6.39")
        else:
            form = self.form(Grid([0.0], Plan({})), contrasts)
            forward, largest = form.factor * form.forward, max(map(abs, contrasts))  # type: ignore[type-var]
            if abs(forward) <= 1e-9 * volume * largest:  # type: ignore[operator]
                raise InputError(
                    "these contrasts put the particle at its match point, where I(0) is zero and "
                    "cannot be the scale. Give sld and solvent_sld instead, or other start values"
                )

    def ordering(self) -> tuple[Value, ...]:
        return self.gaps() + (self.structure.ordering() if self.structure else ())

    def size(self) -> Value:
        size = self.diameter()
        for key, distribution in self.dispersity.items():
            # Far larger particles are too rare, and too varied, to add oscillations.
            size = size + 3 * distribution.width * self._extent(key)
        if self.structure and self.structure.radius is not None:
            size = size + 2 * self.structure.radius - minimum(2 * self.structure.radius, size)
        return size

    def describe(self) -> str:
        sentences = [super().describe()]
        sentences += (f"{key} is disperse ({d.name})." for key, d in self.dispersity.items())
        if self.structure:
            how = "in the decoupling approximation" if self.decoupling else "without decoupling"
            sentences.append(f"Percus-Yevick {self.structure.name.replace('_', ' ')}, {how}.")
        if self.roughness is not None:
            sentences.append("Interfaces have Gaussian roughness.")
        scale = "I(0) of the form factor" if self.sld is None else "the volume fraction"
        return " ".join([*sentences, f"The scale is {scale}."])

    def intensity(self, grid: Grid) -> Value:
        intensity, mean, norm, count = self.moments(grid)
        if self.structure:
            radius = self.outer_radius() if self.structure.radius is None else self.structure.radius
            s = self.structure.factor(grid.q, radius)
            intensity = intensity * s if mean is None else intensity + mean**2 / count * (s - 1)
        if self.roughness is not None:
            intensity = intensity * exp(grid.q**2 * -(self.roughness**2))
        return intensity / norm

    def moments(self, grid: Grid, phase: float | None = None) -> Moments:
        """Return the sums over sizes and orientations. A `phase` replaces the shape's own."""
        shape, sizes = self, []
        # Outer layers vary in the inner loops, out of which the inner layers are then hoisted.
        for key in sorted(self.dispersity, key=self._depth, reverse=True):
            distribution = self.dispersity[key]
            if distribution.width != 0:
                width = distribution.widest(grid)
                factor, average = distribution.rule(width, phase or self.phase(grid, key))
                shape = shape.resized(key, factor)
                sizes.append(average)
        form = shape.form(grid, self._contrasts())
        curves = [form.amplitude**2 if form.square is None else form.square]
        if self.structure and self.decoupling and (sizes or form.over or form.square is not None):
            curves.append(form.amplitude)
        for average in form.over:
            curves = [*average.of(*curves)]

        norm = form.forward**2
        count: Value = 1.0
        if sizes or self.sld is not None:  # otherwise the factor cancels
            squared = form.factor**2
            curves = [by * curve for by, curve in zip((squared, form.factor), curves, strict=False)]
            norm = squared * norm if self.sld is None else shape.volume() / _PER_CM
        for average in sizes:
            norm, count, *sums = average.of(norm, count, *curves)
            curves = [*sums]
        if sizes or form.over:
            _check_affordable(curves[0], grid)
        return Moments(curves[0], curves[1] if len(curves) > 1 else None, norm, count)

    def _contrasts(self) -> Sequence[Value]:
        if self.sld is None or self.solvent_sld is None:
            return (1.0,) if self.contrasts is None else listed(self.contrasts)
        # Equal regions get one expression, by which a shape can see its symmetry.
        excess = {sld: sld - self.solvent_sld for sld in listed(self.sld)}
        return [excess[sld] for sld in listed(self.sld)]

    def _sizes(self) -> list[str]:
        return [k for k, q in self.quantities.items() if q.span and getattr(self, k) is not None]

    def _size_slots(self, key: str) -> dict[str, Value]:
        """Return the sizes that a key of `dispersity` names."""
        fields = self._sizes()
        return {
            slot.path: slot.value
            for slot in self.own_slots()
            if (name := slot.path.partition("[")[0]) in fields and key in ("size", name, slot.path)
        }

    def _depth(self, key: str) -> int:
        return list(self._size_slots("size")).index(next(iter(self._size_slots(key))))

    def _extent(self, key: str) -> Value:
        """Return how far the particle widens when the sizes that `key` names double."""
        if key == "size":
            return self.diameter()
        span = self.quantities[key.partition("[")[0]].span * self.elongation()
        sizes = list(self._size_slots(key).values())
        return span * sizes[0] if len(sizes) == 1 else minimum(span * total(sizes), self.diameter())

    def phase(self, grid: Grid, key: str) -> float:
        """Return the radians through which the intensity oscillates when these sizes double."""
        return grid.q_max * grid.bound(self._extent(key))

    def resized(self, key: str, factor: Value) -> Self:
        """Return the shape with the sizes that a key of `dispersity` names times `factor`."""
        name, _, index = key.rstrip("]").partition("[")
        if index:
            values = list(getattr(self, name))
            values[int(index)] *= factor
            return self._with({name: tuple(values)})
        fields = {name: getattr(self, name) for name in (self._sizes() if key == "size" else [key])}
        scaled = {size: size * factor for values in fields.values() for size in listed(values)}
        return self._with({k: mapped(scaled.__getitem__, values) for k, values in fields.items()})


def _check_affordable(formula: Value, grid: Grid) -> None:
    terms = repetitions(formula) * len(grid.values)
    if terms > MAX_TERMS:
        raise InputError(
            f"averaging over these sizes and orientations takes {terms:.1e} terms for one curve, "
            f"and the limit is {MAX_TERMS:.0e}. Check the units, make fewer sizes disperse, or "
            "narrow the q range"
        )
