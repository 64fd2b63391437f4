"""Particles made of coaxial cylinders, with circular or elliptical cross-sections."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cache, reduce
from itertools import accumulate, combinations_with_replacement, pairwise
from typing import NamedTuple

from sasweave.errors import InputError
from sasweave.models.averages import azimuth, polar_angle
from sasweave.models.declaration import Values, declare, distance, listed, quantity
from sasweave.models.grid import Grid
from sasweave.models.particle import BALL, Form, Particle
from sasweave.models.spheres import GUINIER, LARSEN, PEDERSEN, falls, layer_names
from sasweave.numerics.expressions import Value, cos, jinc, maximum, sin, sinc, total

_DISC = "Λ(x) = 2 J₁(x) / x"
_SOLID = "π R² L Λ(q R sin θ) sinc(q L cos θ / 2)"


class Solid(NamedTuple):
    """A solid cylinder whose contrast adds to that of any that it overlaps.

    Its semi-axes are ``radius + rim`` and ``axis_ratio * radius + rim``.
    """

    contrast: Value
    radius: Value
    length: Value
    rim: Value = 0.0
    centre: Value = 0.0


@declare()
class _Coaxial(Particle):
    citation = PEDERSEN

    axis_ratio: Value | None = quantity(
        "makes the cross-section an ellipse, with the semi-axes radius and axis_ratio × radius",
        min=0,
        default=None,
        kw_only=True,
    )

    @abstractmethod
    def solids(self, contrasts: Sequence[Value]) -> list[Solid]:
        """Return solids that add up to the particle."""

    def _semi_axes(self, radius: Value, rim: Value) -> tuple[Value, Value]:
        first = radius + rim
        return first, first if self.axis_ratio is None else self.axis_ratio * radius + rim

    def _area(self, radius: Value, rim: Value) -> Value:
        a, b = self._semi_axes(radius, rim)
        return math.pi * a * b

    def _excess(self, solids: Sequence[Solid]) -> Value:
        return total([s.contrast * s.length * self._area(s.radius, s.rim) for s in solids])

    def _uniform(self) -> list[Solid]:
        return self.solids(range(1, 1 + len(self.regions())))

    def volume(self) -> Value:
        return self._excess(self.solids([1.0] * len(self.regions())))

    def elongation(self) -> Value:
        return 1.0 if self.axis_ratio is None else maximum(self.axis_ratio, 1.0)

    def diameter(self) -> Value:
        solids, stretch = self._uniform(), self.elongation()
        outlines = dict.fromkeys((s.radius, s.rim) for s in solids)
        width = 2 * reduce(maximum, [stretch * radius + rim for radius, rim in outlines])
        return (width**2 + self.height() ** 2) ** 0.5

    @abstractmethod
    def height(self) -> Value:
        """Return the extent along the axis."""

    def form(self, grid: Grid, contrasts: Sequence[Value]) -> Form:
        solids = self.solids(contrasts)
        angle = polar_angle(grid, self.diameter())
        across, along = grid.q * angle.sin, grid.q * angle.cos
        slab = cache(lambda length: sinc(along * (0.5 * length)))
        phase = cache(lambda centre: (cos(at := along * centre), sin(at)))
        # A lone solid's excess scattering length stays outside the average.
        lone, excess = len(solids) == 1, self._excess(solids)

        # The amplitude is a sum over outlines, of a radial factor times a complex axial one.
        axial: dict[tuple[Value, Value], list[Value]] = {}
        for contrast, radius, length, rim, centre in solids:
            term = slab(length)
            if not lone:
                term = contrast * length * self._area(radius, rim) * term
            sums = axial.setdefault((radius, rim), [0.0, 0.0])
            for k, by in enumerate((1.0,) if centre == 0 else phase(centre)):
                sums[k] = sums[k] + term * by
        real, imaginary = zip(*axial.values(), strict=True)

        if self.axis_ratio is None:
            radial = [jinc(across * (radius + rim)) for radius, rim in axial]
            amplitude, quadrature = _dot(radial, real), _dot(radial, imaginary)
            square = amplitude**2 + quadrature**2
        else:
            # Only the radial factors depend on the azimuth, so only their products are averaged.
            widest = reduce(maximum, dict.fromkeys(radius for radius, _ in axial))
            turn = azimuth(grid, 2 * widest * (abs(self.axis_ratio - 1) + 0.05))
            radial = [
                jinc(across * ((a * turn.sin) ** 2 + (b * turn.cos) ** 2) ** 0.5)
                for a, b in (self._semi_axes(*outline) for outline in axial)
            ]
            pairs = list(combinations_with_replacement(range(len(radial)), 2))
            products = [radial[j] ** 2 if j == k else radial[j] * radial[k] for j, k in pairs]
            means = turn.average.of(*products, *(radial if self.structure else ()))
            weights = [
                (1 if j == k else 2) * (real[j] * real[k] + imaginary[j] * imaginary[k])
                for j, k in pairs
            ]
            square, amplitude = _dot(means, weights), _dot(means[len(pairs) :], real)
        factor, forward = (excess, 1.0) if lone else (1.0, excess)
        return Form(amplitude, factor, forward, [angle.average], square)


def _dot(first: Sequence[Value], second: Sequence[Value]) -> Value:
    return total([a * b for a, b in zip(first, second, strict=False)])


@declare("cylinder")
class Cylinder(_Coaxial):
    """A uniform cylinder: a rod or a disc."""

    equation = f"F = ρ {_SOLID}, with {_DISC}"
    citation = GUINIER

    radius: Value = distance("radius R", example=20)
    length: Value = distance("length L", example=100, span=1)

    def solids(self, contrasts: Sequence[Value]) -> list[Solid]:
        return [Solid(contrasts[0], self.radius, self.length)]

    def height(self) -> Value:
        return self.length


@declare("core_shell_cylinder")
class CoreShellCylinder(_Coaxial):
    """A cylinder in one or more shells, which cover its side and its faces."""

    equation = f"F = Σ (ρ[k] − ρ[k+1]) {_SOLID}, over the R and L of each interface, with {_DISC}"

    radius: Value = distance("radius of the core", example=20)
    length: Value = distance("length of the core", example=80, span=1)
    thickness: Values = distance("thickness of each shell", holds="one or list", example=10)
    face_thickness: Values | None = distance(
        "thickness of each shell on the faces, if it differs; 0 leaves them bare",
        holds="one or list",
        default=None,
    )

    def check_sizes(self) -> None:
        if len(listed(self.face_thickness)) not in (0, len(listed(self.thickness))):
            raise InputError("face_thickness needs as many entries as thickness")

    def regions(self) -> Sequence[str]:
        return layer_names(1 + len(listed(self.thickness)))

    def _lengths(self) -> list[Value]:
        faces = listed(self.face_thickness) or listed(self.thickness)
        return list(accumulate([self.length, *(2 * face for face in faces)]))

    def solids(self, contrasts: Sequence[Value]) -> list[Solid]:
        rims = accumulate([0.0, *listed(self.thickness)])
        layers = zip(falls(contrasts), self._lengths(), rims, strict=True)
        return [Solid(fall, self.radius, length, rim) for fall, length, rim in layers]

    def height(self) -> Value:
        return self._lengths()[-1]


@declare("stacked_cylinders")
class StackedCylinders(_Coaxial):
    """Touching coaxial cylinders, which may have a hole and be wrapped in shells.

    One section with a hole is a tube. An elliptical stack in a short shell is a nanodisc. The
    shells' contrasts come after those of the sections.
    """

    equation = (
        f"F = Σ ρ {_SOLID} exp(i q z cos θ), over sections centred at z, with {_DISC}. "
        "A hole or a shell is the difference of two such terms"
    )
    citation = f"{LARSEN}; Skar-Gislinge and Arleth, doi:10.1039/c0cp01074j"

    radius: Values = distance(
        "radius R of all sections, or of each", holds="one or list", example=25
    )
    lengths: Sequence[Value] = distance(
        "length L of each section", holds="list", example=[20, 50, 30], span=1
    )
    hole_radius: Values | None = distance(
        "radius of a hole through all sections, or through each",
        holds="one or list",
        default=None,
        kw_only=True,
    )
    thickness: Values | None = distance(
        "thickness of each shell around the side", holds="one or list", default=None, kw_only=True
    )
    shell_length: Value | None = distance(
        "makes the shells a belt of this length around the middle",
        span=1,
        default=None,
        kw_only=True,
    )

    def check_sizes(self) -> None:
        for key in ("radius", "hole_radius"):
            if len(listed(getattr(self, key))) not in (0, 1, len(self.lengths)):
                raise InputError(f"{key} needs one value, or one for each of the lengths")
        if self.shell_length is not None and (
            self.thickness is None or len(listed(self.radius)) > 1
        ):
            raise InputError("shell_length needs a thickness, and one radius for all sections")

    def _each(self, values: Values | None) -> tuple[Value, ...]:
        given = listed(values) or (0.0,)
        return given * (len(self.lengths) // len(given))

    def regions(self) -> Sequence[str]:
        sections = [f"section {k}" for k in range(1, 1 + len(self.lengths))]
        return sections + layer_names(1 + len(listed(self.thickness)))[1:]

    def gaps(self) -> tuple[Value, ...]:
        pairs = dict.fromkeys(
            zip(self._each(self.radius), self._each(self.hole_radius), strict=True)
        )
        return tuple(radius - hole for radius, hole in pairs if hole != 0)

    def height(self) -> Value:
        length = total(self.lengths)
        return length if self.shell_length is None else maximum(length, self.shell_length)

    def outer_radius(self) -> Value:
        return (self._with({"hole_radius": None}).volume() / BALL) ** (1 / 3)

    def solids(self, contrasts: Sequence[Value]) -> list[Solid]:
        count, radii = len(self.lengths), self._each(self.radius)
        holes = self._each(self.hole_radius)
        sections = list(zip(contrasts, radii, holes, self.lengths, strict=False))
        whole = total(self.lengths)
        # Slabs are (sign, section, length, centre).
        slabs: list[tuple[float, int, Value, Value]] = []
        if sections == sections[::-1]:  # nested slabs about the middle need no phases
            inner: Value = self.lengths[count // 2] * (1 if count % 2 else 2)
            slabs.append((1, count // 2, inner, 0.0))
            for k in range(count // 2 + 1, count):
                slabs += [(-1, k, inner, 0.0), (1, k, inner := inner + 2 * self.lengths[k], 0.0)]
            whole = inner
        else:
            ends = pairwise(accumulate([-0.5 * whole, *self.lengths]))
            slabs += [(1, k, self.lengths[k], 0.5 * (a + b)) for k, (a, b) in enumerate(ends)]

        # Solids of one size and place are merged.
        merged: dict[tuple[Value, Value, Value, Value], Value] = {}

        def add(contrast: Value, radius: Value, length: Value, rim: Value, centre: Value) -> None:
            if radius != 0 or rim != 0:
                key = radius, length, rim, centre
                merged[key] = merged.get(key, 0.0) + contrast

        for sign, k, length, centre in slabs:
            add(sign * contrasts[k], radii[k], length, 0.0, centre)
            add(-sign * contrasts[k], holes[k], length, 0.0, centre)
        if self.thickness is not None:
            if len(set(radii)) == 1:
                slabs = [(1, 0, whole if self.shell_length is None else self.shell_length, 0.0)]
            rims = list(accumulate([0.0, *listed(self.thickness)]))
            for fall, rim in zip(falls([0.0, *contrasts[count:]]), rims, strict=True):
                for sign, k, length, centre in slabs:
                    add(sign * fall, radii[k], length, rim, centre)
        return [Solid(contrast, *key) for key, contrast in merged.items()]
