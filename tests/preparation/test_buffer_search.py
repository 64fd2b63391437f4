"""Finding the buffer in simulated runs, whose truth is known."""

import numpy as np
import pytest

from sasweave import InputError, Series
from sasweave import preparation as prep

Q = np.linspace(0.008, 0.3, 80)
PROFILE = np.exp(-((30 * Q) ** 2) / 3)


def measured(concentration, *, buffer=0.0, noise=0.003, seed=0):
    clean = np.outer(PROFILE, concentration) + buffer
    sigma = noise * np.sqrt((1 + np.abs(clean)) * 0.1 / Q[:, None])
    return Series(Q, np.random.default_rng(seed).normal(clean, sigma), sigma)


def peak(count, centre, width):
    return np.exp(-0.5 * ((np.arange(count) / count - centre) / width) ** 2)


def frames(ranges):
    return np.concatenate([np.arange(first, last + 1) for first, last in ranges])


@pytest.mark.parametrize("seed", range(60))
def test_the_buffer_holds_no_sample(seed):
    rng = np.random.default_rng(seed)
    count, height = int(rng.choice([60, 200, 1000])), 10 ** rng.uniform(-1.5, 0.5)
    centres = rng.uniform(0.4, 0.7, rng.integers(1, 4))
    sample = height * sum(
        rng.uniform(0.2, 1) * peak(count, c, rng.uniform(0.02, 0.06)) for c in centres
    )
    subtracted, drift = seed % 2 == 0, rng.choice([0, 0.1, -0.1]) * height
    baseline = (0 if subtracted else 1) + drift * np.linspace(0, 1, count)
    found = prep.find_buffer(measured(sample, buffer=baseline, seed=seed))
    chosen = frames(found.ranges)
    assert len(chosen) >= count / 10
    assert sample[chosen].mean() < 0.003 * sample.max()
    assert found.drifting or not drift
    assert drift or found.subtracted == subtracted


def test_a_steady_baseline_is_not_said_to_drift():
    found = [prep.find_buffer(measured(peak(200, 0.5, 0.03), seed=seed)) for seed in range(20)]
    assert not any(buffer.drifting for buffer in found)


def test_bubbles_masks_and_a_late_dip_are_avoided():
    sample = peak(300, 0.5, 0.04) - 0.05 * peak(300, 0.9, 0.02)
    sample[[0, 30]] = -0.5, 2
    series = measured(sample, buffer=1)
    series.intensity[:3, 40:60] = series.sigma[:3, 40:60] = np.nan
    chosen = frames(prep.find_buffer(series).ranges)
    assert len(chosen) > 50
    assert np.abs(sample[chosen]).max() < 0.001


def test_a_run_that_starts_on_its_peak_uses_the_end():
    found = prep.find_buffer(measured(peak(200, 0.1, 0.07), buffer=1))
    assert frames(found.ranges).min() > 70
    assert "after the peak" in found.reason


@pytest.mark.parametrize(
    ("concentration", "reason"),
    [
        (np.zeros(200), "no peak"),
        (np.tanh(np.linspace(-5, 5, 200)) + 1, "no peak"),
        (peak(200, 0.5, 0.3), "not flat"),
        (peak(10, 0.5, 0.1), "too few"),
    ],
)
def test_no_buffer_is_found_with_a_reason(concentration, reason):
    with pytest.raises(InputError, match=f"no buffer was found.*{reason}.*Give its frames"):
        prep.subtract_buffer(measured(concentration, buffer=1))


def test_drift_is_reported_or_removed():
    sample = peak(200, 0.5, 0.04)
    series = measured(sample, buffer=1 + np.linspace(0, 0.1, 200))
    assert prep.subtract_buffer(series).source.findings[0].code == "baseline_drifts"
    result = prep.subtract_buffer(series, baseline="linear")
    residuals = (result.intensity - np.outer(PROFILE, sample)) / result.sigma
    assert np.mean(residuals**2) == pytest.approx(1, abs=0.08)
