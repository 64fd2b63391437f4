"""The keys of a job that name and prepare data."""

import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sasweave import Curve, InputError, load_job, write
from sasweave.curve_analysis import guinier
from sasweave.jobs.curve_table import CurveTable
from sasweave.jobs.schema import validated
from sasweave.jobs.series_table import SeriesTable

Q = np.linspace(0.01, 0.08, 8)


@pytest.fixture
def load(tmp_path):
    for k in range(8):
        write(Curve(Q, 0 * Q + k**2, 0 * Q + 1), tmp_path / f"f{k}.dat")
    (tmp_path / "x.csv").write_text("frame,time\n" + "".join(f"{k},{10 * k}\n" for k in range(8)))
    return lambda **keys: validated(SeriesTable, {"file": "f*.dat", **keys}).load(tmp_path)


def test_steps_apply_in_order_and_are_noted(load):
    series = load(
        x="x.csv",
        log_x=True,
        q_range=[0.03, np.inf],
        scale=2,
        exclude=[5],
        buffer=[0, 1],
        frames=[2, 7],
        average=2,
        rebin=3,
    )
    assert_allclose(series.q, [0.04, 0.07])
    assert_allclose(series.intensity[0], [12, 31, 84])
    assert_allclose(series.x, [600**0.5, 40, 4200**0.5])
    assert (series.frames.tolist(), series.x_label) == ([2, 4, 6], "time")
    notes = " ".join(series.source.notes)
    places = [
        notes.index(word)
        for word in ("Kept q", "Scaled", "Left", "Subtr", "Kept f", "Aver", "Rebin")
    ]
    assert places == sorted(places)


def test_averaged_frames_do_not_hide_the_error_that_their_buffer_shares(load):
    series = load(buffer=[0, 0], frames=[4, 7], average=4)
    assert_allclose(series.sigma, np.sqrt(1 / 4 + 1))


def test_a_reference_or_buffer_from_outside_the_kept_frames(load):
    for keys in ({"reference": 1}, {"buffer": "f1.dat"}, {"buffer": [[1, 1]]}):
        assert_allclose(load(frames=[2, 3], **keys).intensity[0], [3, 8])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"frames": [5, 2]}, "frames: .*reversed"),
        ({"buffer": [[0, 8]]}, "buffer: .*0 to 7"),
        ({"buffer": "auto"}, "buffer: no buffer was found"),
        ({"baseline": "linear"}, "needs a buffer"),
        ({"log_x": True}, "frame 0.*positive"),
        ({"dejitter": True}, "dejitter should be a number, not true"),
        ({"x": "time"}, "neither a file nor an array"),
    ],
)
def test_bad_keys(keys, cause, load):
    with pytest.raises(InputError, match=cause):
        load(**keys)


def test_curve_table(tmp_path):
    write(Curve(Q, 1 / Q), tmp_path / "a.dat")
    table = CurveTable(file="a.dat", q_unit="1/nm", q_range=(0.002, 0.004), relative_error=0.1)
    assert_allclose(table.load(tmp_path).sigma, 0.1 / Q[1:4])


def test_dejitter_matches_the_reference_program(shared):
    table = tomllib.loads((shared / "jobs" / "msba_mixing.toml").read_text())["series"]
    after, before = (
        validated(SeriesTable, table | {"dejitter": degree}).load(shared / "jobs")
        for degree in (5, None)
    )
    golden = np.load(shared / "data" / "regals" / "golden" / "MsbA_time_resolved.npz")
    assert_allclose(after.sigma[0] / before.sigma[0], golden["frame_scale"], rtol=1e-9)


def test_bsa_with_the_given_and_the_automatic_buffer(shared, tmp_path):
    job = shared / "jobs" / "bsa_sec.toml"
    automatic = tmp_path / "job.toml"
    automatic.write_text(
        job.read_text().replace("[[18, 53]]", '"auto"').replace("..", shared.as_posix())
    )
    given, found = (load_job(path).run() for path in (job, automatic))
    assert given.to_dict()["chi2"] == pytest.approx(1.0332748, abs=5e-8)
    radii = [guinier(result.components["monomer"].profile).rg for result in (given, found)]
    assert radii[1] == pytest.approx(radii[0], abs=0.3)
