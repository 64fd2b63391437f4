"""Scattering models. Every parameter takes a number, a prior or an expression."""

from sasweave.models.averages import azimuth, polar_angle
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
from sasweave.models.declaration import declare, distance, quantity
from sasweave.models.dispersity import GaussianSizes, LogNormalSizes, SchulzSizes
from sasweave.models.mixtures import Ensemble, Sum
from sasweave.models.model import Model
from sasweave.models.particle import Form, Particle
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
    "Form",
    "Function",
    "GaussianChain",
    "GaussianSizes",
    "HardSpheres",
    "LogNormalSizes",
    "Model",
    "Multishell",
    "Particle",
    "PowerLaw",
    "Raspberry",
    "Sasmodel",
    "SchulzSizes",
    "Sphere",
    "StackedCylinders",
    "StickySpheres",
    "Sum",
    "azimuth",
    "debye",
    "declare",
    "distance",
    "jinc",
    "molar_mass",
    "molecular_volume",
    "neutron_length",
    "neutron_sld",
    "polar_angle",
    "quantity",
    "sinc",
    "sphere",
    "water_sld",
    "xray_length",
    "xray_sld",
]
