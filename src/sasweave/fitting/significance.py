"""How surprising a chi2 is."""

from __future__ import annotations

from typing import Any

SIGNIFICANT = 2.97
"""Standard deviations at which a result has a two-tailed probability of 0.003."""


def chi2_excess(chi2: Any, freedom: Any) -> Any:
    """Return by how many standard deviations `chi2` is too high (Wilson & Hilferty, 1931)."""
    variance = 2 / (9 * freedom)
    return ((chi2 / freedom) ** (1 / 3) - 1 + variance) / variance**0.5
