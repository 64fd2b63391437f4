"""Joint Bayesian fits of one model to several curves."""

from sasweave.fitting.comparison import Comparison, compare
from sasweave.fitting.dataset import Dataset
from sasweave.fitting.fit import fit, sample
from sasweave.fitting.options import AlphaGrid, Sampling
from sasweave.fitting.result import DatasetFit, Estimate, FitResult, Posterior

__all__ = [
    "AlphaGrid",
    "Comparison",
    "Dataset",
    "DatasetFit",
    "Estimate",
    "FitResult",
    "Posterior",
    "Sampling",
    "compare",
    "fit",
    "sample",
]
