"""Scattering models. Every parameter takes a number, a prior or an expression."""

from sasweave.models.contrast import (
    molar_mass,
    molecular_volume,
    neutron_length,
    neutron_sld,
    water_sld,
    xray_length,
    xray_sld,
)
from sasweave.models.custom import Function, Sasmodel
from sasweave.models.cylinders import CoreShellCylinder, Cylinder, StackedCylinders
from sasweave.models.dispersity import GaussianSizes, LogNormalSizes, SchulzSizes
from sasweave.models.mixtures import Ensemble, Sum
from sasweave.models.model import Model
from sasweave.models.polymers import GaussianChain, PowerLaw
from sasweave.models.spheres import CoreShell, Ellipsoid, Multishell, Raspberry, Sphere
from sasweave.models.structure import HardSpheres, StickySpheres
from sasweave.numerics.expressions import debye, jinc, sinc, sphere

__all__ = [
    "CoreShell",
    "CoreShellCylinder",
    "Cylinder",
    "Ellipsoid",
    "Ensemble",
    "Function",
    "GaussianChain",
    "GaussianSizes",
    "HardSpheres",
    "LogNormalSizes",
    "Model",
    "Multishell",
    "PowerLaw",
    "Raspberry",
    "Sasmodel",
    "SchulzSizes",
    "Sphere",
    "StackedCylinders",
    "StickySpheres",
    "Sum",
    "debye",
    "jinc",
    "molar_mass",
    "molecular_volume",
    "neutron_length",
    "neutron_sld",
    "sinc",
    "sphere",
    "water_sld",
    "xray_length",
    "xray_sld",
]
