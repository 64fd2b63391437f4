"""What the user knows about each component: its two bases and their restraints."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, astuple, dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from sasweave.data import Curve
from sasweave.deconvolution.laws import law_named
from sasweave.errors import InputError, did_you_mean

Role = Literal["species", "background", "interaction"]
ENDS = ("start", "end")
MAX_NODES = 500


@dataclass(frozen=True, kw_only=True)
class Penalised:
    """The options that all adjustable bases share.

    Attributes
    ----------
    smoothing
        The weight lambda of the penalty.
    good_parameters
        The number of parameters that the data should determine, as another way to set lambda.
        With neither, lambda is chosen automatically, and a `Simple` basis is not penalised.
    non_negative
        Keep the concentration, the intensity or p(r) at or above zero.
    """

    smoothing: float | None = None
    good_parameters: float | None = None
    non_negative: bool = False

    def __post_init__(self) -> None:
        if self.smoothing is not None and self.good_parameters is not None:
            raise InputError("give smoothing or good_parameters, not both")
        if self.smoothing is not None and not 0 <= self.smoothing < math.inf:
            raise InputError(f"smoothing must be finite and not negative, not {self.smoothing}")
        if self.good_parameters is not None and not self.good_parameters > 0:
            raise InputError(f"good_parameters must be positive, not {self.good_parameters}")


@dataclass(frozen=True)
class Ranged(Penalised):
    """A basis that, as a concentration, is zero outside a range.

    Attributes
    ----------
    xmin, xmax
        The range, both ends included, in the unit of the series' x. By default the whole series.
    sparsity
        Set a concentration to zero where it is under about this many standard errors, by an L1
        penalty. It implies `non_negative`.
    """

    xmin: float | None = None
    xmax: float | None = None
    sparsity: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        low = -math.inf if self.xmin is None else self.xmin
        if not low < (math.inf if self.xmax is None else self.xmax):
            raise InputError(f"the range must run from low to high, not {self.xmin} to {self.xmax}")
        if not 0 <= self.sparsity < math.inf:
            raise InputError(f"sparsity must be finite and not negative, not {self.sparsity}")


@dataclass(frozen=True)
class Simple(Ranged):
    """One free value for each frame in the range, or for each q."""


@dataclass(frozen=True)
class Envelope:
    """The rough shape of an elution peak.

    Attributes
    ----------
    centre, width
        The x of its top, and the standard deviation there (in decades, with ``log_x``).
    front, tail
        0 for a Gaussian side. Otherwise the length, in widths, over which that side decays far
        from the top; a negative one makes it fall faster than a Gaussian.
    height
        Relative to the other peaks of the same concentration.
    """

    centre: float
    width: float
    _: KW_ONLY
    front: float = 0.0
    tail: float = 0.0
    height: float = 1.0

    def __post_init__(self) -> None:
        if not (np.isfinite(astuple(self)).all() and self.width > 0):
            raise InputError("a peak needs finite values and a positive width")


@dataclass(frozen=True)
class Smooth(Ranged):
    """Straight lines between evenly spaced nodes, with a penalty on their curvature.

    Attributes
    ----------
    nodes
        How many, both ends of the range included.
    zero_at
        Which of ``"start"`` and ``"end"`` are zero. By default, those of a concentration that
        have no other condition. A profile has no boundary conditions.
    flat_at
        Which ends have zero slope.
    value_at
        Fixed values at the ends, such as ``{"start": 2.5}``. They set the concentration's unit,
        and so the scale of the profile; two values also fix their ratio.
    peaks
        The lines multiply the sum of these shapes, so smoothing pulls the concentration towards
        that sum. It tells apart species whose windows overlap almost wholly. By default no end
        is then zero.
    """

    _: KW_ONLY
    nodes: int = 50
    zero_at: Sequence[str] | None = None
    flat_at: Sequence[str] = ()
    value_at: Mapping[str, float] = field(default_factory=dict)
    peaks: Sequence[Envelope] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_nodes(self, ("zero_at", "flat_at"))
        values = zip(_ends(list(self.value_at), "value_at"), self.value_at.values(), strict=True)
        object.__setattr__(self, "value_at", dict(values))
        if not all(value and math.isfinite(value) for value in self.value_at.values()):
            raise InputError("value_at takes finite values other than zero; for zero use zero_at")
        if both := set(self.zero_at or ()) & set(self.value_at):
            raise InputError(f"'{both.pop()}' is in both zero_at and value_at; keep one")
        if self.peaks and (self.value_at or self.flat_at):
            raise InputError("peaks cannot be combined with value_at or flat_at")
        if self.nodes < 5 and self.flat_at:
            raise InputError("flat_at needs at least 5 nodes")

    def zeros(self) -> Sequence[str]:
        """Return the ends at which a concentration is zero."""
        unset = [end for end in ENDS if end not in (*self.flat_at, *self.value_at)]
        return self.zero_at if self.zero_at is not None else () if self.peaks else unset


@dataclass(frozen=True)
class RealSpace(Penalised):
    """A profile that is the transform of a smooth p(r).

    Attributes
    ----------
    dmax
        The largest distance in A, or ``"auto"`` to choose it by the evidence.
    nodes
        The number of distances, 0 and dmax included. By default 50, or 1.5 for each Shannon
        channel up to the highest q if that is more.
    zero_at
        Where p(r) is zero: ``"start"`` is r = 0 and ``"end"`` is dmax.
    """

    dmax: float | Literal["auto"] = "auto"
    _: KW_ONLY
    nodes: int | None = None
    zero_at: Sequence[str] = ENDS

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_nodes(self, ("zero_at",))
        if self.dmax != "auto" and (isinstance(self.dmax, str) or not 0 < self.dmax < math.inf):
            raise InputError(f'dmax must be a positive length in A or "auto", not {self.dmax!r}')


@dataclass(frozen=True, eq=False)
class Known:
    """A profile or concentration whose shape is known.

    Attributes
    ----------
    values
        For a profile, a `Curve` that spans the series' q. For a concentration, one number for
        each frame, such as a UV trace.
    """

    values: Curve | ArrayLike


@dataclass(frozen=True)
class Squared:
    """The square of the concentration of the component named `of`: its interparticle term."""

    of: str


Concentration = Simple | Smooth | Known | Squared
Profile = Simple | Smooth | RealSpace | Known
BASES: dict[str, type[Any]] = {
    "simple": Simple,
    "smooth": Smooth,
    "real_space": RealSpace,
    "known": Known,
    "squared": Squared,
}


@dataclass(frozen=True, eq=False)
class Component:
    """One term of the mixture: a concentration over the frames times a profile over q.

    Attributes
    ----------
    concentration
        With several series, one basis for all, or one for each series that holds the component.
    profile
        By default one free value for each q.
    role
        By default ``"interaction"`` for a `Squared` concentration; ``"background"`` for a simple
        or smooth profile whose concentration has a free end and is smoothed, by your setting, to
        12 good parameters or fewer; and ``"species"`` otherwise.
    start
        Concentrations to start from, one for each frame.
    law
        A binding or rate law to fit to the species' fraction; see `fit_law`.
    """

    concentration: Concentration | Mapping[str, Concentration] = field(default_factory=Smooth)
    profile: Profile = field(default_factory=Simple)
    _: KW_ONLY
    role: Role | None = None
    start: ArrayLike | None = None
    law: str | None = None

    def __post_init__(self) -> None:
        given = self.concentration
        bases = list(given.values()) if isinstance(given, Mapping) else [given]
        if not bases or not all(isinstance(basis, Concentration) for basis in bases):
            raise InputError("a concentration must be Simple, Smooth, Known or Squared")
        if not isinstance(self.profile, Profile):
            raise InputError("a profile must be Simple, Smooth, RealSpace or Known")
        shared = ("smoothing", "good_parameters", "non_negative", "sparsity", "of")
        if len({(type(b), *(getattr(b, key, None) for key in shared)) for b in bases}) > 1:
            raise InputError(
                "a component has one kind of basis, smoothing and sign in all series; only its "
                "range, nodes and boundaries may differ"
            )
        for key in ("xmin", "xmax", "sparsity", "zero_at", "flat_at", "value_at", "peaks"):
            if isinstance(self.profile, Ranged) and getattr(self.profile, key, None):
                raise InputError("range, sparsity and boundaries apply to concentrations only")
        if self.law is not None:
            law_named(self.law)
        if self.role not in (None, *get_args(Role)):
            raise InputError(f"unknown role. {did_you_mean(str(self.role), get_args(Role))}")

    @property
    def kind(self) -> Concentration:
        """The concentration's basis or, with several series, the first."""
        given = self.concentration
        return next(iter(given.values())) if isinstance(given, Mapping) else given

    @property
    def peaks(self) -> Sequence[Envelope]:
        """The shapes that the concentration is smoothed towards, if any."""
        return self.kind.peaks if isinstance(self.kind, Smooth) else ()


@dataclass(frozen=True, eq=False)
class MassBalance:
    """The named species share a conserved mass.

    I(0) per unit mass is taken to be proportional to a species' mass, as for equal contrasts.

    Attributes
    ----------
    masses
        Each species' mass, in any one unit: 1 and 2 for a monomer and its dimer.
    total
        The total mass concentration of each frame, in any unit. By default constant.
    tolerance
        The relative standard error of the total in one frame.
    """

    masses: Mapping[str, float]
    _: KW_ONLY
    total: ArrayLike | None = None
    tolerance: float = 0.01

    def __post_init__(self) -> None:
        if len(self.masses) < 2 or not all(0 < mass < math.inf for mass in self.masses.values()):
            raise InputError("a mass balance needs positive masses for two or more species")
        if not 0 < self.tolerance < 1:
            raise InputError(f"tolerance must lie between 0 and 1, not {self.tolerance}")


def _ends(ends: Sequence[str], key: str) -> tuple[str, ...]:
    ends = tuple(str(end).lower() for end in ([ends] if isinstance(ends, str) else ends))
    for end in ends:
        if end not in ENDS:
            raise InputError(f"{key}: unknown end '{end}'. {did_you_mean(str(end), ENDS)}")
    return ends


def _check_nodes(basis: Smooth | RealSpace, keys: tuple[str, ...]) -> None:
    nodes = 50 if basis.nodes is None and isinstance(basis, RealSpace) else basis.nodes
    if not (isinstance(nodes, int | np.integer) and 3 <= nodes <= MAX_NODES):
        raise InputError(f"nodes must be a whole number from 3 to {MAX_NODES}, not {basis.nodes}")
    for key in keys:
        if getattr(basis, key) is not None:
            object.__setattr__(basis, key, _ends(getattr(basis, key), key))
