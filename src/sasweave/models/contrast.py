"""Scattering lengths and their densities, from chemical formulas and sequences.

A substance is written as periodictable reads it: a formula such as ``"C32H64NO8P"``, optionally
with its density in g/cm^3, as in ``"D2O@1.107"``, or a sequence after ``aa:``, ``dna:`` or
``rna:``, whose volume is then known. ``H[1]`` marks a hydrogen that exchanges with the solvent.
Every other argument may be a free parameter or an expression.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

from sasweave.errors import InputError
from sasweave.numerics.expressions import Expression, Value

AVOGADRO = 6.02214076e23
ELECTRON_RADIUS = 2.8179403262  # fm
_FM_PER_A3 = 10.0  # in 1e-6/A^2
_WATER = "H[1]2O@0.9982"  # at 20 C; heavy water has the same molecular volume to 0.4 %


def neutron_length(
    substance: str, *, d2o: Value = 0.0, deuteration: Value = 0.0, exchange: Value = 1.0
) -> Value:
    """Return the coherent neutron scattering length of one molecule, in fm.

    Parameters
    ----------
    d2o
        The solvent's fraction of D2O.
    deuteration
        The fraction of the hydrogens that do not exchange, written ``H``, that are deuterium.
    exchange
        The fraction of the exchangeable hydrogens that the solvent reaches.
    """
    import periodictable

    for name, fraction in (("d2o", d2o), ("deuteration", deuteration), ("exchange", exchange)):
        if not isinstance(fraction, Expression) and not 0 <= fraction <= 1:
            raise InputError(f"{name} is a fraction from 0 to 1, not {fraction:g}")
    atoms, hydrogen = _formula(substance).atoms, periodictable.H
    if unknown := [str(atom) for atom in atoms if atom.neutron.b_c is None]:
        raise InputError(f"the neutron scattering length of {unknown[0]} is not known")
    length: float = sum(count * atom.neutron.b_c for atom, count in atoms.items())
    for light, replaced in ((hydrogen, deuteration), (hydrogen[1], d2o * exchange)):
        gain = atoms.get(light, 0) * (periodictable.D.neutron.b_c - light.neutron.b_c)
        length = length + gain * replaced
    return length


def xray_length(substance: str, *, energy: float | None = None) -> float:
    """Return the forward X-ray scattering length of one molecule, in fm.

    That is its electrons times the classical electron radius. An `energy` in keV adds the real part
    of the anomalous correction.
    """
    atoms = _formula(substance).atoms
    if energy is None:
        electrons = sum(count * (atom.number - atom.charge) for atom, count in atoms.items())
    elif isinstance(energy, Expression) or not 0.03 <= energy <= 30:
        raise InputError("energy must be a fixed number from 0.03 to 30 (keV)")
    else:
        electrons = sum(
            count * ((atom.xray.scattering_factors(energy=energy)[0] or math.nan) - atom.charge)
            for atom, count in atoms.items()
        )
        if math.isnan(electrons):
            raise InputError(f"'{substance}' has an element without tables at this energy")
    return float(ELECTRON_RADIUS * electrons)


def molar_mass(substance: str) -> float:
    """Return the molar mass in g/mol."""
    return float(_formula(substance).mass)


def molecular_volume(substance: str, *, density: Value | None = None) -> Value:
    """Return the volume of one molecule in A^3, from the density in g/cm^3 of it as written."""
    density = _formula(substance).density if density is None else density
    if density is None:
        raise InputError(
            f"give the density or the volume of '{substance[:40]}'. A protein's sequence needs "
            "neither, but must start with aa:"
        )
    return molar_mass(substance) * 1e24 / AVOGADRO / _positive("density", density)


def neutron_sld(
    substance: str,
    *,
    density: Value | None = None,
    volume: Value | None = None,
    d2o: Value = 0.0,
    deuteration: Value = 0.0,
    exchange: Value = 1.0,
) -> Value:
    """Return the neutron scattering length density in 1e-6/A^2.

    Give the `density` in g/cm^3 or the molecular `volume` in A^3; replacing hydrogen by deuterium
    keeps the volume. The other arguments are those of `neutron_length`.
    """
    length = neutron_length(substance, d2o=d2o, deuteration=deuteration, exchange=exchange)
    return _FM_PER_A3 * length / _volume(substance, density, volume)


def xray_sld(
    substance: str,
    *,
    density: Value | None = None,
    volume: Value | None = None,
    energy: float | None = None,
) -> Value:
    """Return the X-ray scattering length density in 1e-6/A^2. See `neutron_sld`, `xray_length`."""
    return _FM_PER_A3 * xray_length(substance, energy=energy) / _volume(substance, density, volume)


def water_sld(d2o: Value) -> Value:
    """Return the neutron scattering length density in 1e-6/A^2 of water with this D2O fraction."""
    return neutron_sld(_WATER, d2o=d2o)


def _volume(substance: str, density: Value | None, volume: Value | None) -> Value:
    if volume is None:
        return molecular_volume(substance, density=density)
    if density is not None:
        raise InputError("give the density or the volume, not both")
    return _positive("volume", volume)


def _positive(name: str, value: Value) -> Value:
    if not isinstance(value, Expression) and not 0 < value < math.inf:
        raise InputError(f"{name} must be positive, not {value:g}")
    return value


@lru_cache(maxsize=256)
def _formula(substance: str) -> Any:
    import periodictable

    kind, colon, letters = str(substance).strip().partition(":")
    text = f"{kind.lower()}:{''.join(letters.split()).upper()}" if colon else kind
    try:
        formula = periodictable.formula(text)
    except Exception as error:  # its parser has several kinds of its own
        raise InputError(
            f"cannot read '{text[:40]}' ({error}). Write a formula such as C6H12O6, or a sequence "
            "such as aa:MKVLA"
        ) from None
    if not formula.atoms:
        raise InputError("the formula is empty")
    return formula
