"""Scattering models. Every parameter takes a number, a prior or an expression."""

from sasweave.models.cylinders import CoreShellCylinder, Cylinder, StackedCylinders
from sasweave.models.dispersity import GaussianSizes, LogNormalSizes, SchulzSizes
from sasweave.models.model import Model
from sasweave.models.spheres import CoreShell, Ellipsoid, Multishell, Raspberry, Sphere
from sasweave.models.structure import HardSpheres, StickySpheres

__all__ = [
    "CoreShell",
    "CoreShellCylinder",
    "Cylinder",
    "Ellipsoid",
    "GaussianSizes",
    "HardSpheres",
    "LogNormalSizes",
    "Model",
    "Multishell",
    "Raspberry",
    "SchulzSizes",
    "Sphere",
    "StackedCylinders",
    "StickySpheres",
]
