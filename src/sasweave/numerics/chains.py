"""Convergence of Markov chains, after Vehtari et al. (2021), Bayesian Analysis 16, 667."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from sasweave.numerics.arrays import Array


def convergence(draws: Array) -> tuple[float, float]:
    """Return the rank-normalised split R-hat and bulk effective size of (chain, draw) `draws`."""
    half = draws.shape[1] // 2
    split = np.vstack([draws[:, :half], draws[:, -half:]])
    if np.isnan(split).all():
        return np.nan, np.nan
    if split.min() == split.max():
        return 1.0, float(split.size)
    bulk, folded = _normal_scores(split), _normal_scores(abs(split - np.median(split)))
    return max(_r_hat(bulk), _r_hat(folded)), _effective_size(bulk)


def _normal_scores(draws: Array) -> Array:
    ranks = rankdata(draws, axis=None).reshape(draws.shape)
    return np.asarray(ndtri((ranks - 3 / 8) / (draws.size + 1 / 4)))


def _variances(draws: Array) -> tuple[float, float]:
    """Return the variance within chains, and the estimate of the whole variance."""
    within = draws.var(1, ddof=1).mean()
    return within, within * (1 - 1 / draws.shape[1]) + draws.mean(1).var(ddof=1)


def _r_hat(draws: Array) -> float:
    within, whole = _variances(draws)
    return float(np.sqrt(whole / within)) if within else np.inf


def _effective_size(draws: Array) -> float:
    length = draws.shape[1]
    spectrum = np.fft.rfft(draws - draws.mean(1, keepdims=True), 2 * length)
    autocovariance = np.fft.irfft((abs(spectrum) ** 2).mean(0))[:length] / length
    within, whole = _variances(draws)
    correlation = 1 - (within - autocovariance) / whole
    correlation[0] = 1
    pairs = correlation[: length - 1 : 2] + correlation[1::2]
    monotone = np.minimum.accumulate(pairs.clip(0))  # Geyer's initial monotone sequence
    return float(draws.size / max(2 * monotone.sum() - 1, 1 / np.log10(draws.size)))
