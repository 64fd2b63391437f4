"""Each step against values worked out by hand, and its errors against simulated scatter."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sasweave import Curve, InputError, Series
from sasweave import preparation as prep

Q = np.array([0.01, 0.02, 0.03, 0.04, 0.05])


@pytest.fixture
def series():
    intensity = np.add.outer(100 * Q, 10.0 * np.arange(6))
    return Series(Q, intensity, np.full(intensity.shape, 2.0))


def test_crop_includes_both_ends_and_keeps_frame_numbers(series):
    part = prep.crop(prep.crop(series, q_range=(0.02, 0.04), frames=(2, 5)), frames=(3, 4))
    assert_array_equal(part.intensity, series.intensity[1:4, 3:5])
    assert_array_equal([part.frames, part.x], [[3, 4]] * 2)
    assert np.shares_memory(part.intensity, series.intensity)
    assert len(part.source.notes) == 3
    assert prep.exclude(series, [0, (2, 3)]).frames.tolist() == [1, 4, 5]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"frames": (4, 2)}, "reversed"),
        ({"q_range": (0.04, 0.02)}, "reversed"),
        ({"frames": (2, 6)}, "run from 0 to 5"),
        ({"frames": (1, 2, 3)}, "not a range"),
        ({"frames": [(1, 2), 3]}, "not a range"),
        ({"q_range": (0.2, 3)}, "in 1/A"),
    ],
)
def test_bad_ranges(options, cause, series):
    with pytest.raises(InputError, match=cause):
        prep.crop(series, **options)


def test_rebin():
    curve = Curve(Q[::-1], [5, 4, 3, 2, 1], [1, 4, 3, 4, 3], dq=[0.012] * 5)
    binned = prep.rebin(curve, 2)
    assert_allclose(binned.q, [0.015, 0.035, 0.05])
    assert_allclose([binned.intensity, binned.sigma], [[1.5, 3.5, 5], [2.5, 2.5, 1]])
    assert_allclose(binned.dq, [0.013, 0.013, 0.012])
    assert_allclose(prep.rebin(curve, per_decade=2).q, [0.02, 0.045])
    assert_allclose(prep.rebin(replace(curve, masked=curve.q < 0.015), 4).q, [0.035])


def test_subtract_and_scale(series):
    background = Curve(Q[1:], [1, 1, 2, 2], [0.75] * 4)
    result = prep.subtract(series.frame(0), background, factor=2)
    assert_allclose([result.q, result.intensity, result.sigma], [Q[1:], [0, 1, 0, 1], [2.5] * 4])
    assert_allclose(prep.scale(result, -2).sigma, 5)
    assert_allclose(prep.scale(series, range(1, 7)).sigma[0], 2 * np.arange(1, 7))
    with pytest.raises(InputError, match="q grids differ"):
        prep.subtract(series, Curve(1.01 * Q, Q, Q))
    with pytest.raises(InputError, match="one for each frame"):
        prep.scale(series, [1, 2])


def test_averages_skip_masked_points(series):
    series.intensity[0, 0] = series.sigma[0, 0] = np.nan
    mean = prep.average(series, frames=[(0, 1), (4, 5)])
    assert_allclose([mean.intensity[:2], mean.sigma[:2]], [[1 + 100 / 3, 27], [2 / 3**0.5, 1]])
    of_curves = prep.average([series.frame(k) for k in (1, 0, 4, 5)])
    assert_allclose([of_curves.intensity, of_curves.sigma], [mean.intensity, mean.sigma])
    groups = prep.average_frames(prep.exclude(series, [3]), 2)
    assert_allclose([groups.frames, groups.x], [[0, 2, 4], [0.5, 2, 4.5]])
    assert_allclose(groups.intensity[0], [11, 21, 46])


def test_a_masked_point_leaves_no_step_in_the_trace(series):
    series.intensity[0, 2] = series.sigma[0, 2] = np.nan
    assert_allclose(prep.trace(series), 3 + 10 * np.arange(6))
    assert_allclose(prep.trace(series, q_range=(0.05, 1))[0], 5)


def test_difference(series):
    change = prep.difference(series, 1)
    assert_allclose(change.intensity[2], 10 * np.arange(-1, 5))
    assert_allclose(change.sigma[:, 0], 8**0.5)


def test_a_linear_baseline_removes_linear_drift(series):
    series.intensity[0, 0] = series.sigma[0, 0] = np.nan
    series.intensity[:, 3] += 7
    result = prep.subtract_buffer(series, [(0, 1), (5, 5)], baseline="linear")
    assert_allclose(result.intensity[:, 1:], [[0, 0, 7, 0, 0]] * 5, atol=1e-12)
    assert result.source.subtracted


def test_an_earlier_buffer_and_its_error_cancel_in_a_linear_baseline(series):
    once, twice = (
        prep.subtract_buffer(data, [(0, 1), (4, 5)], baseline="linear")
        for data in (series, prep.subtract_buffer(series, 2))
    )
    assert_allclose([twice.intensity, twice.sigma], [once.intensity, once.sigma], atol=1e-12)


def test_dejitter_recovers_a_smooth_total(series):
    jitter = 1 + 0.05 * np.array([1, -1, -1, 1, 1, -1])
    sums = prep.dejitter(prep.scale(series, jitter), degree=1).intensity.sum(axis=0)
    assert_allclose(np.diff(sums, 2), 0, atol=1e-10)
    with pytest.raises(InputError, match="from 0 to 4"):
        prep.dejitter(series, degree=5)


def test_assumed_errors():
    curve = Curve(Q, [30, -30, 0, 0, 0])
    assert_allclose(prep.assume_errors(curve, relative=0.1, absolute=4).sigma, [5, 5, 4, 4, 4])
    with pytest.raises(InputError, match="absolute"):
        prep.assume_errors(curve, relative=0.1)


@pytest.mark.parametrize("baseline", ["constant", "linear"])
def test_errors_match_the_scatter_after_a_chain_of_steps(baseline):
    rng = np.random.default_rng(0)
    sigma = rng.uniform(0.5, 2, (20_000, 9))
    noise = Series(np.linspace(0.01, 0.4, len(sigma)), rng.normal(0, sigma), sigma)
    noise = prep.rebin(prep.scale(noise, np.linspace(1, 3, 9)), 2)
    noise = prep.subtract_buffer(noise, [(0, 1), (5, 6)], baseline=baseline)
    outside = prep.crop(noise, frames=[(2, 4), (7, 8)])
    assert_allclose(np.std(outside.intensity / outside.sigma, axis=0), 1, atol=0.03)
    mean = prep.average(outside, frames=(2, 4))
    assert np.std(mean.intensity / mean.sigma) == pytest.approx(1, abs=0.03)


def test_the_error_of_a_buffer_cancels_in_a_difference(series):
    change = prep.difference(prep.subtract_buffer(series, 0), 1)
    assert_allclose(change.sigma[:, 2:], 8**0.5)


def test_frames_can_be_averaged_twice_around_one_that_was_left_out():
    ones = np.ones((3, 41))
    series = prep.exclude(Series(np.array([0.1, 0.2, 0.3]), ones, ones), [21])
    twice = prep.average_frames(prep.average_frames(series, 4), 2)
    assert twice.frames.tolist() == [0, 8, 16, 22, 30, 38]
