"""Scaling and subtracting, and errors for a curve that has none."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sasweave.data import Curve, Series, match_q
from sasweave.errors import InputError, located
from sasweave.numerics.arrays import Array, Flags, Indices
from sasweave.preparation.selection import Data, changed


def matching_rows(data: Curve | Series, other: Curve) -> tuple[Flags, Indices]:
    """Return the rows of `data` whose q `other` has too, and the rows of `other` that hold them."""
    with located(f"{other.name} and {data.name}"):
        return match_q(data.q, other.q)


def scale(data: Data, factor: float | Sequence[float] | Array) -> Data:
    """Multiply intensity and errors by an exact factor: one number, or one for each frame."""
    factors = np.asarray(factor, dtype=float)
    if factors.ndim and not (isinstance(data, Series) and factors.shape == (len(data),)):
        raise InputError(
            f"{factors.size} scale factors do not suit {data.name}. Give one number or, for a "
            "series, one for each frame"
        )
    if not (np.isfinite(factors).all() and factors.all()):
        raise InputError("a scale factor must be finite and not zero")
    span = f"{factors.min():.6g} to {factors.max():.6g}, frame by frame"
    return _scaled(data, factors, f"Scaled by {span if factors.ndim else format(factors, '.6g')}.")


def _scaled(data: Data, factors: Array, note: str) -> Data:
    errors = {name: getattr(data, name, None) for name in ("sigma", "shared_sigma")}
    scaled = {name: sd * np.abs(factors) for name, sd in errors.items() if sd is not None}
    return changed(data, note, intensity=data.intensity * factors, **scaled)


def subtract(data: Data, background: Curve, *, factor: float = 1.0) -> Data:
    """Subtract `factor` times a curve from a curve, or from every frame of a series.

    Errors add in quadrature; a background without errors counts as exact. Points that the
    background lacks or masks are left out.
    """
    background = background.unmasked()
    rows, others = matching_rows(data, background)
    times = "" if factor == 1 else f"{factor:g} times "
    origin = background.source
    note = f"Subtracted {times}{background.name}"
    if origin and origin.sha256 and (not data.source or origin.path != data.source.path):
        note += f" ({origin.path}, SHA-256 {origin.sha256})"
    note += ", taken as exact." if background.sigma is None else "; errors add in quadrature."
    if not rows.all():
        note += f" It lacks {np.sum(~rows)} q values, which were left out."
        data = data.select(rows=rows)
    shape = (-1, 1) if isinstance(data, Series) else (-1,)
    fields = {"intensity": data.intensity - factor * background.intensity[others].reshape(shape)}
    if data.sigma is not None and background.sigma is not None:
        fields |= with_error(data, abs(factor) * background.sigma[others].reshape(shape))
    return changed(data, note, **fields)


def with_error(data: Curve | Series, error: Array) -> dict[str, Array]:
    """Return the error fields of `data` after adding an error that any frames have in common."""
    sigma = np.square(data.errors() if isinstance(data, Curve) else data.sigma)
    sigma += error**2
    fields = {"sigma": np.sqrt(sigma, out=sigma)}
    if isinstance(data, Series):
        shared = error if data.shared_sigma is None else np.hypot(data.shared_sigma, error)
        fields["shared_sigma"] = np.broadcast_to(shared, sigma.shape)
    return fields


def dejitter(series: Series, *, degree: int = 5) -> Series:
    """Remove frame-to-frame jumps in overall intensity, such as a flickering beam causes.

    A polynomial in x (in log x if ``series.log_x``) is fitted to the frames' sums over q, and
    each frame is scaled onto it. That suits a total intensity that truly changes slowly: it would
    flatten an elution peak. Only the q values that every frame has are summed.
    """
    x = np.log10(series.x) if series.log_x else series.x
    if not 0 <= degree < len(np.unique(x)) - 1:
        raise InputError(
            f"dejitter needs a degree from 0 to {len(np.unique(x)) - 2} for these frames, "
            f"not {degree}"
        )
    sums = series.intensity[~np.isnan(series.sigma).any(axis=1)].sum(axis=0)
    smooth = np.polynomial.Legendre.fit(x, sums, degree)(x)
    if not (sums * smooth > 0).all():
        raise InputError(
            f"dejitter cannot scale frame {series.frames[np.argmin(sums * smooth)]}, whose summed "
            "intensity is close to zero. Use it before subtracting, or leave it out"
        )
    factors = smooth / sums
    return _scaled(
        series,
        factors,
        f"Scaled the frames by {factors.min():.4g} to {factors.max():.4g}, which puts their sums "
        f"on a polynomial of degree {degree} in {'log ' * series.log_x}{series.x_label}.",
    )


def assume_errors(curve: Curve, *, relative: float = 0.0, absolute: float = 0.0) -> Curve:
    """Give a curve the errors sqrt((relative I)^2 + absolute^2), in place of any that it has."""
    sigma = np.hypot(relative * curve.intensity, absolute)
    if min(relative, absolute) < 0 or not sigma.all():
        raise InputError(
            f"{curve.name}: assumed errors must be positive. Where the intensity is zero, that "
            "takes an absolute error as well as a relative one"
        )
    parts = [f"{100 * relative:g} % of the intensity"] * (relative > 0)
    parts += [f"{absolute:g}"] * (absolute > 0)
    instead = "" if curve.sigma is None else ", in place of those given"
    note = f"Errors were assumed to be {' in quadrature with '.join(parts)}{instead}."
    return changed(curve, note, sigma=sigma)
