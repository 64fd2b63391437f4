"""Real files against the values that were read from them independently."""

import json

import numpy as np
import pytest

from sasweave import InputError, io

NEEDS_UNIT = "1_33_1640_22.874115.csv"
KEYS = [
    "rows",
    "usable",
    "usable_without_sigma",
    "q_first",
    "q_last",
    "I_first",
    "sigma_first",
    "has_sigma",
    "has_dq",
    "dq_first",
    "dq_zero_rows",
    "q_increasing",
    "slit_length",
    "n_curves",
    "frames",
    "usable_per_frame",
    "q_unit_in_file",
]


@pytest.fixture
def curves(shared):
    return shared / "data" / "curves"


def differences(found, expected):
    return {
        key: (found[key], expected[key])
        for key in KEYS
        if key in expected
        and found[key] != expected[key]
        and not (isinstance(found[key], float) and np.isclose(found[key], expected[key], 1e-7, 0))
    }


def test_every_item_reads_right(curves):
    items = json.loads((curves / "expected.json").read_text())
    wrong = {}
    for name, expected in items.items():
        found = io.inspect(curves / name, q_unit="1/nm" if name == NEEDS_UNIT else None).to_dict()
        further = zip(
            found.get("further_curves", []), expected.get("further_curves", []), strict=True
        )
        wrong[name] = [d for pair in [(found, expected), *further] if (d := differences(*pair))]
    assert len(wrong) >= 31
    assert {name: found for name, found in wrong.items() if found} == {}


def test_an_ambiguous_range_asks_for_the_unit(curves):
    with pytest.raises(InputError, match=r"22\.874115\.csv.*q_unit"):
        io.read(curves / NEEDS_UNIT)


def test_the_shadow_of_the_beam_stop_is_masked(curves):
    curve = io.read(curves / "jan08002.ABS")
    assert np.flatnonzero(curve.masked).tolist() == [0, 1, 2, 3, 4, 5]
    assert curve.unmasked().q[0] == 0.03402


def test_only_doubtful_files_have_findings(curves):
    names = json.loads((curves / "expected.json").read_text()).keys() - {NEEDS_UNIT}
    codes = {name: {f.code for f in io.inspect(curves / name).findings} for name in names}
    assert {name: found for name, found in codes.items() if found} == {
        "APS_DND-CAT.TXT": {"errors_proportional", "column4_ignored"},
        "latex_smeared.xml": {"several_curves"},
    }


@pytest.mark.parametrize(
    ("name", "points", "first"),
    [
        ("crysol.int", 51, (0, 0.503777e9)),
        ("crysol.fit", 409, (0, 2.18238)),
        ("foxs.fit", 404, (0.00972485, 2.10481598)),
        ("glucose_isomerase.out", 474, (0.0100967, 0.0589055)),
    ],
)
def test_calculated_curves(curves, name, points, first):
    q, intensity, _ = io.read_calculated(curves / name)
    assert (len(q), q[0], intensity[0]) == (points, *first)


def test_a_uv_table_beside_the_frames_is_skipped(shared):
    series = io.read_series(shared / "data" / "aldolase_ovalbumin_sec" / "frames")
    assert series.intensity.shape == (1027, 242)
    assert series.intensity[0, 0] == -8.40356822e-02
    assert "PREFIX1_UV.txt" in series.source.findings[0].message


def test_matlab_axis(shared):
    series = io.read_series(shared / "data" / "regals" / "MsbA_time_resolved.mat", x="ms")
    assert (series.intensity.shape, series.x[0], series.x_label) == ((1800, 23), 20, "ms")
