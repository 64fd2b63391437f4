"""Model-free analysis of a single curve."""

from sasweave.curve_analysis.error_assessment import ErrorAssessment, assess_errors
from sasweave.curve_analysis.guinier_fit import Guinier, guinier
from sasweave.curve_analysis.ift_result import IftResult, IftTable, ift_table
from sasweave.curve_analysis.indirect_transform import ift
from sasweave.curve_analysis.invariants import Estimate, Kratky, Masses, kratky, masses

__all__ = [
    "ErrorAssessment",
    "Estimate",
    "Guinier",
    "IftResult",
    "IftTable",
    "Kratky",
    "Masses",
    "assess_errors",
    "guinier",
    "ift",
    "ift_table",
    "kratky",
    "masses",
]
