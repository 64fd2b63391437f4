"""Writing, the canSAS formats and the inspect command."""

import json
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
import typer
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

from sasweave import Curve, InputError, io
from sasweave.cli.inspect import inspect


@pytest.fixture
def curves(columns):
    q, intensity, sigma, dq = columns[:, 5:] * np.pi / 3
    return {
        "plain": Curve(q, intensity, sigma, name="q (1/nm) α\nDro: Chi"),
        "pinhole": Curve(q, intensity, sigma, dq),
        "constant dq": Curve(q, intensity, sigma, 0 * dq + 0.002),
        "slit": Curve(q, intensity, sigma, slit_length=0.117),
        "no errors": Curve(q, intensity),
        "dq alone": Curve(q, intensity, dq=dq),
        "errors like the intensity": Curve(q, abs(intensity), abs(intensity)),
        "masked": Curve(q, intensity, sigma, masked=q < 0.1),
        "deconvolved": Curve(q[::-1], intensity, sigma, deconvolved=True),
    }


@pytest.mark.parametrize("suffix", [".dat", ".h5"])
def test_written_files_read_back_equal(suffix, curves, tmp_path):
    for curve in curves.values():
        io.write(curve, tmp_path / f"a{suffix}")
        back = io.read(tmp_path / f"a{suffix}")
        expected = curve.unmasked() if suffix == ".dat" else curve
        for name in ("q", "intensity", "sigma", "dq", "slit_length", "masked", "deconvolved"):
            assert_array_equal(getattr(back, name), getattr(expected, name))
    assert [path.name for path in tmp_path.iterdir()] == [f"a{suffix}"]


@pytest.mark.parametrize("suffix", [".dat", ".h5"])
@pytest.mark.parametrize("kind", ["plain", "pinhole", "slit"])
def test_sasdata_reads_our_files(kind, suffix, curves, tmp_path):
    loader = pytest.importorskip("sasdata.dataloader.loader")
    curve = curves[kind]
    io.write(curve, tmp_path / f"a{suffix}", intensity_unit="1/cm")
    (data,) = loader.Loader().load(str(tmp_path / f"a{suffix}"))
    assert not data.errors
    assert_allclose([data.x, data.y, data.dy], [curve.q, curve.intensity, curve.sigma])
    if kind == "pinhole":
        assert_allclose(data.dx, curve.dq)
    if (kind, suffix) == ("slit", ".h5"):
        assert_allclose(data.dxl, 0.117)


def test_a_failed_write_keeps_the_earlier_file(curves, saved, tmp_path):
    path = saved("earlier")
    with pytest.raises(InputError, match="NXcanSAS"):
        io.write(replace(curves["pinhole"], slit_length=0.1), path)
    assert path.read_text() == "earlier"
    for name, cause in [("a.xlsx", "suffix"), ("no/a.dat", "No such"), ("no/a.h5", "No such")]:
        with pytest.raises(InputError, match=cause):
            io.write(curves["plain"], tmp_path / name)


def test_nxcansas_with_frames_bin_edges_and_other_units(tmp_path):
    with h5py.File(tmp_path / "a.nxs", "w") as file:
        data = file.create_group("run/reduced")
        data.attrs["canSAS_class"] = np.bytes_("SASdata")
        data.update(Q=[1.0, 2, 3, 4], I=[[5.0, 6, 7], [8, 9, 10]], E=np.ones((2, 3)), R=[0.01] * 3)
        data["Q"].attrs.update(units="1/nm", resolutions="R")
        data["R"].attrs["units"] = "1/angstrom"
        data["I"].attrs["uncertainties"] = "E"
    curve = io.read(tmp_path / "a.nxs", curve=1)
    assert_allclose(
        [curve.q, curve.intensity, curve.dq], [[0.15, 0.25, 0.35], [8, 9, 10], [0.01] * 3]
    )
    assert io.read_series(tmp_path / "a.nxs").sigma.shape == (3, 2)


def test_xml_values_carry_their_own_units(saved):
    points = "".join(
        f'<Idata><Q unit="{unit}">{q}</Q><I>-2</I><Idev>1</Idev><Qdev unit="1/nm">0.05</Qdev>'
        f"<Shadowfactor>{shadow}</Shadowfactor></Idata>"
        for unit, q, shadow in [("1/nm", 0.3, 0.5), ("1/A", 0.04, 1), ("1/nm", 0.5, "")]
    )
    entry = f"<SASentry><Title>a</Title><SASdata>{points}</SASdata></SASentry>"
    curve = io.read(saved(f'<SASroot xmlns="urn:cansas1d:1.1">{entry}</SASroot>', "a.xml"))
    assert_allclose([curve.q, curve.dq], [[0.03, 0.04, 0.05], [0.005] * 3])
    assert curve.masked.tolist() == [True, False, False]


def test_inspect_command(columns, text, saved):
    app = typer.Typer()
    app.command()(inspect)
    path = saved(text(*columns[:, 5:]))

    def run(*options):
        return CliRunner().invoke(app, [str(path), *options], catch_exceptions=False).stdout

    with pytest.raises(InputError, match="--q-unit"):
        run()
    found = json.loads(run("--q-unit", "1/nm", "--json", "--curve", "0"))
    assert (found["format_version"], found["findings"], found["usable"]) == (1, [], 45)
    assert (found["q_first"], found["has_dq"]) == (pytest.approx(0.0048), True)
    assert "q was taken to be in 1/A" in run("--q-unit", "1/A")


def test_reading_text_imports_nothing_heavy(columns, text, saved):
    script = (
        f"import sys, sasweave; sasweave.read({str(saved(text(*columns)))!r});"
        "print(*{'h5py', 'scipy', 'defusedxml', 'numba', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
