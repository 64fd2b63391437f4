"""Separating a series of frames into species, after Meisburger, Xu & Ando (2021)."""

from sasweave.deconvolution.components import (
    Component,
    Known,
    MassBalance,
    RealSpace,
    Simple,
    Smooth,
    Squared,
)
from sasweave.deconvolution.result import Deconvolution, Separated
from sasweave.deconvolution.solve import deconvolve

__all__ = [
    "Component",
    "Deconvolution",
    "Known",
    "MassBalance",
    "RealSpace",
    "Separated",
    "Simple",
    "Smooth",
    "Squared",
    "deconvolve",
]
