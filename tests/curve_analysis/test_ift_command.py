import json
from dataclasses import replace

import numpy as np
import pytest

from sasweave.curve_analysis import ift
from sasweave.io import read, write
from sasweave.report.gnom import gnom_text


@pytest.fixture
def file(curve, tmp_path):
    write(replace(curve, sigma=curve.sigma / 2), tmp_path / "protein.dat")
    return tmp_path / "protein.dat"


def test_json_and_rescaled_curve(cli, file, curve, globule, tmp_path):
    done = cli("ift", file, "--json", "--rescaled", "-o", tmp_path / "out")
    summary = json.loads(done.stdout)
    assert summary == json.loads((tmp_path / "out" / "result.json").read_text())
    assert summary["rg"] == pytest.approx(globule.rg, abs=3 * summary["rg_sd"])
    assert summary["dmax_interval95"][0] < summary["dmax"] < summary["dmax_interval95"][1]
    assert (summary["i0"], summary["error_factor"]) == pytest.approx((1, 2), rel=0.08)
    assert 4 < summary["good_parameters"] < 15
    assert read(tmp_path / "out" / "rescaled.dat").sigma == pytest.approx(curve.sigma, rel=0.08)


def test_many_files_give_one_table_and_a_bad_one_stops_nothing(cli, file, tmp_path):
    (tmp_path / "b").mkdir()
    twin = tmp_path / "b" / file.name
    twin.write_bytes(file.read_bytes())
    done = cli("ift", file, tmp_path / "absent.dat", twin, "--dmax", 85, "-o", tmp_path / "out")
    assert done.returncode == 2
    assert "absent.dat was not analysed" in done.stdout
    summary = json.loads((tmp_path / "out" / "result.json").read_text())
    assert [row["dmax"] for row in summary["curves"]] == [85, 85]
    assert len(list(tmp_path.glob("out/files/*/result.json"))) == 2


def test_bad_input_writes_nothing(cli, file, tmp_path):
    done = cli("ift", file, "--q-range", 1, 2, "-o", tmp_path / "out")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "usable values of q" in done.stderr
    assert not (tmp_path / "out").exists()


def test_gnom_file_is_consistent_and_reads_back(curve, rng, tmp_path):
    result = ift(replace(curve.select(rng.permutation(400)), name="1 2 3\n4 5 é"))
    text = gnom_text(result)
    tables = {2: [], 3: [], 5: []}
    for line in text.splitlines():
        if line.strip()[:1].isdigit():
            tables[len(line.split())].append([float(word) for word in line.split()])
    head, real, data = map(np.array, tables.values())
    r, p, _ = real.T
    assert (r[0], p[0], r[-1], p[-1]) == (0, 0, pytest.approx(result.dmax), 0)
    assert np.sqrt(r**2 @ p / (2 * p.sum())) == pytest.approx(result.rg, rel=2e-3)
    assert head[0] == pytest.approx([0, 4 * np.pi * np.trapezoid(p, r)], abs=2e-3)
    assert np.all(np.diff(np.append(head[:, 0], data[:, 0])) > 0)
    assert data[:, 3] == pytest.approx(data[:, 4], abs=1e-6)
    for needed in ("Total Estimate:", "Current ALPHA:", "Real space Rg:", "Real space range:"):
        assert needed in text
    (tmp_path / "p.out").write_text(text, encoding="ascii")
    assert read(tmp_path / "p.out").intensity == pytest.approx(curve.intensity, rel=1e-6)
