"""Round particles: concentric spheres, ellipsoids and the raspberry."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise

from sasweave.errors import InputError
from sasweave.models.averages import polar_angle
from sasweave.models.declaration import Values, declare, distance, listed, quantity
from sasweave.models.grid import Grid
from sasweave.models.particle import BALL, Form, Moments, Particle
from sasweave.numerics.expressions import (
    Column,
    Value,
    Variable,
    cos,
    maximum,
    sin,
    sinc,
    sphere,
    step,
    total,
    variables,
)

PEDERSEN = "Pedersen, Adv. Colloid Interface Sci. 70, 171 (1997)"
GUINIER = "Guinier and Fournet, Small-Angle Scattering of X-Rays (1955)"
LARSEN = "Larsen, arXiv:2311.06408"
_PSI = "ψ(x) = 3 (sin x − x cos x) / x³"


def layer_names(count: int) -> list[str]:
    """Return the names of a core and its shells."""
    return ["core", *(f"shell {k}" for k in range(1, count))]


def falls(contrasts: Sequence[Value]) -> list[Value]:
    """Return the fall in contrast at each interface, from the centre out to the solvent."""
    return [inner - outer for inner, outer in pairwise([*contrasts, 0.0])]


def _nested(
    q: Value, radii: Sequence[Value], cubes: Sequence[Value], contrasts: Sequence[Value]
) -> Form:
    """Return the form of nested ellipsoids with these radii along q and volumes BALL * cubes."""
    if len(radii) == 1:
        return Form(sphere(q * radii[0]), BALL * contrasts[0] * cubes[0])
    weights = [fall * cube for fall, cube in zip(falls(contrasts), cubes, strict=True)]
    terms = [weight * sphere(q * radius) for weight, radius in zip(weights, radii, strict=True)]
    return Form(total(terms), BALL, total(weights))


def _without_fringes(
    grid: Grid,
    radii: Sequence[Value],
    moves: Sequence[bool],
    contrasts: Sequence[Value],
    variance: Value,
) -> tuple[Value, Value]:
    """Return <F> and <F^2> where some interfaces move together by many wavelengths.

    An interface at r adds the real part of -4 pi fall (i + q r) exp(i q r) / q^3 to F. The moving
    ones thus make a wave, whose mean square is half its squared modulus.
    """
    fixed: Value = 0.0
    parts: list[Value] = [0.0] * 4  # real and imaginary: of the wave, and of its slope in r over q
    for radius, fall, moving in zip(radii, falls(contrasts), moves, strict=True):
        x = grid.q * radius
        if moving:
            c, s = (fall, 0.0) if sum(moves) == 1 else (fall * cos(x), fall * sin(x))
            parts = [a + b for a, b in zip(parts, (x * c - s, x * s + c, c, s), strict=True)]
        else:
            fixed = fixed + BALL * fall * radius**3 * sphere(x)
    real, imaginary, c, s = parts
    modulus = real**2 + imaginary**2 + (c**2 + s**2) * variance * grid.q**2
    return fixed, fixed**2 + Column(8 * math.pi**2 / grid.values.clip(1e-12) ** 6) * modulus


class _Concentric(Particle):
    citation = PEDERSEN

    @abstractmethod
    def interfaces(self) -> Sequence[Value]:
        """Return the radius of each interface, from the inside out."""

    def form(self, grid: Grid, contrasts: Sequence[Value]) -> Form:
        radii = self.interfaces()
        return _nested(grid.q, radii, [radius**3 for radius in radii], contrasts)

    def moments(self, grid: Grid, phase: float | None = None) -> Moments:
        """Integrate over one disperse size only at the q where the fringes survive it.

        Above that their mean is known, so that large spheres need no more nodes than small ones.
        """
        sizes = [size for key in self.dispersity for size in self._size_slots(key).values()]
        if len(sizes) != 1:
            return super().moments(grid)
        ((key, distribution),) = self.dispersity.items()
        marked = self.resized(key, mark := Variable()).interfaces()
        moves = [mark in variables(radius) for radius in marked]
        slowest = 2 if all(moves) else 1  # fringe's phase, in units of q times the size
        width = distribution.widest(grid)
        fades = distribution.fades_at(width)
        # The last factor serves narrower widths, whose phase is more even across the nodes.
        enough = 2 * fades / slowest / width * math.exp(4 * width) if width > 0 else math.inf
        if grid.q_max * grid.estimate(self._extent(key)) < 1.3 * enough:
            return super().moments(grid)

        factor, average = distribution.rule(width, 0.0)
        number, first, second = average.of(1.0, factor, factor**2)
        variance = sizes[0] ** 2 * (second / number - (first / number) ** 2)
        radii = self.resized(key, first / number).interfaces()
        mean, square = _without_fringes(grid, radii, moves, self._contrasts(), variance)
        near = super().moments(grid, enough)
        far = step(grid.q * (slowest * sizes[0] * distribution.width) - fades)
        kept, replaced = 1 - far, near.number * far
        return near._replace(
            square=kept * near.square + replaced * square,
            mean=None if near.mean is None else kept * near.mean + replaced * mean,
        )

    def regions(self) -> Sequence[str]:
        return layer_names(len(self.interfaces()))

    def outer_radius(self) -> Value:
        return self.interfaces()[-1]

    def volume(self) -> Value:
        return BALL * self.outer_radius() ** 3

    def diameter(self) -> Value:
        return 2 * self.outer_radius()


@declare("sphere")
class Sphere(_Concentric):
    """A uniform sphere."""

    equation = f"F = ρ V ψ(q radius), with {_PSI}"
    citation = GUINIER

    radius: Value = distance("radius", example=40)

    def interfaces(self) -> Sequence[Value]:
        return (self.radius,)


@declare("multishell")
class Multishell(_Concentric):
    """Concentric spherical shells, given by their radii."""

    equation = f"F = Σ (ρ[k] − ρ[k+1]) V(radii[k]) ψ(q radii[k]), with {_PSI}"

    radii: Sequence[Value] = distance(
        "outer radius of the core and of each shell", holds="list", example=[20, 35, 50]
    )

    def interfaces(self) -> Sequence[Value]:
        return self.radii

    def gaps(self) -> tuple[Value, ...]:
        return tuple(outer - inner for inner, outer in pairwise(self.radii))


@declare("core_shell")
class CoreShell(_Concentric):
    """A spherical core in one or more shells, given by their thicknesses."""

    equation = "as multishell, with radii = radius, radius + thickness[0], and so on"

    radius: Value = distance("radius of the core", example=30)
    thickness: Values = distance("thickness of each shell", holds="one or list", example=12)

    def interfaces(self) -> Sequence[Value]:
        return list(accumulate([self.radius, *listed(self.thickness)]))


@declare("ellipsoid")
class Ellipsoid(Particle):
    """An ellipsoid of revolution, uniform or with shells."""

    equation = (
        "F = Σ (ρ[k] − ρ[k+1]) V[k] ψ(q √(a[k]² sin²θ + c[k]² cos²θ)), "
        f"for the semi-axes a, a, c of each interface, with {_PSI}"
    )
    citation = "Kotlarchyk and Chen, J. Chem. Phys. 79, 2461 (1983)"

    equatorial_radius: Value = distance("the core's two equal semi-axes", example=25)
    polar_radius: Value = distance("the core's semi-axis along its axis", example=60)
    thickness: Values | None = distance(
        "thickness of each shell at the equator", holds="one or list", example=10, default=None
    )
    polar_thickness: Values | None = distance(
        "thickness of each shell at the poles, if it differs", holds="one or list", default=None
    )

    def check_sizes(self) -> None:
        if len(listed(self.polar_thickness)) not in (0, len(listed(self.thickness))):
            raise InputError("polar_thickness needs as many entries as thickness")

    def _semi_axes(self) -> list[tuple[Value, Value]]:
        at_equator = listed(self.thickness)
        equatorial = accumulate([self.equatorial_radius, *at_equator])
        polar = accumulate([self.polar_radius, *(listed(self.polar_thickness) or at_equator)])
        return list(zip(equatorial, polar, strict=True))

    def form(self, grid: Grid, contrasts: Sequence[Value]) -> Form:
        axes = self._semi_axes()
        # The last term leaves a nearly round particle room to change within one plan.
        oval = reduce(maximum, [abs(a - c) for a, c in axes]) + 0.05 * axes[-1][0]
        angle = polar_angle(grid, 2 * oval)
        radii = [((a * angle.sin) ** 2 + (c * angle.cos) ** 2) ** 0.5 for a, c in axes]
        form = _nested(grid.q, radii, [a**2 * c for a, c in axes], contrasts)
        return form._replace(over=[angle.average])

    def regions(self) -> Sequence[str]:
        return layer_names(1 + len(listed(self.thickness)))

    def volume(self) -> Value:
        a, c = self._semi_axes()[-1]
        return BALL * a**2 * c

    def diameter(self) -> Value:
        return 2 * maximum(*self._semi_axes()[-1])


@declare("raspberry")
class Raspberry(Particle):
    """A sphere, uniform or with shells, that carries small spheres at random on its surface."""

    equation = (
        "<F²> = f² + N g² (1 + (N − 1) j²) + 2 N f g j, where f and g are the amplitudes of the "
        "large and of a small sphere, N = count and j = sinc(q (R + small_radius))"
    )
    citation = (
        f"Larson-Smith, Jackson and Pozzo, J. Colloid Interface Sci. 343, 36 (2010); {LARSEN}"
    )

    radii: Sequence[Value] = distance(
        "outer radius of the core and of each shell; R is the last", holds="list", example=[30, 50]
    )
    small_radius: Value = distance("radius of the small spheres", example=10, span=4)
    count: Value | None = quantity(
        "number of small spheres; by default π (R + small_radius) / small_radius",
        min=0,
        default=None,
    )

    def check_sizes(self) -> None:
        if self.count is None and self.small_radius == 0:
            raise InputError("small_radius must be positive")

    def _count(self) -> Value:
        if self.count is not None:
            return self.count
        return math.pi * (self.radii[-1] + self.small_radius) / self.small_radius

    def form(self, grid: Grid, contrasts: Sequence[Value]) -> Form:
        large = _nested(grid.q, self.radii, [radius**3 for radius in self.radii], contrasts[:-1])
        count, excess = self._count(), BALL * contrasts[-1] * self.small_radius**3
        small = excess * sphere(grid.q * self.small_radius)
        layer = small * sinc(grid.q * (self.radii[-1] + self.small_radius))
        mean = large.factor * large.amplitude + count * layer
        forward = large.factor * large.forward + count * excess
        return Form(mean, forward=forward, square=mean**2 + count * (small**2 - layer**2))

    def regions(self) -> Sequence[str]:
        return [*layer_names(len(self.radii)), "small spheres"]

    def gaps(self) -> tuple[Value, ...]:
        return tuple(outer - inner for inner, outer in pairwise(self.radii))

    def volume(self) -> Value:
        return BALL * (self.radii[-1] ** 3 + self._count() * self.small_radius**3)

    def diameter(self) -> Value:
        return 2 * self.radii[-1] + 4 * self.small_radius
