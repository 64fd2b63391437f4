"""Separating a series of frames into species, after Meisburger, Xu & Ando (2021)."""

from sasweave.deconvolution.api import deconvolve
from sasweave.deconvolution.components import (
    Component,
    Envelope,
    Known,
    MassBalance,
    RealSpace,
    Simple,
    Smooth,
    Squared,
)
from sasweave.deconvolution.factors import evolving_factors, factor_analysis, rotate
from sasweave.deconvolution.laws import fit_law
from sasweave.deconvolution.result import Deconvolution, Separated

__all__ = [
    "Component",
    "Deconvolution",
    "Envelope",
    "Known",
    "MassBalance",
    "RealSpace",
    "Separated",
    "Simple",
    "Smooth",
    "Squared",
    "deconvolve",
    "evolving_factors",
    "factor_analysis",
    "fit_law",
    "rotate",
]
