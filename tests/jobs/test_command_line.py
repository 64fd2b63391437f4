import json
import subprocess
import sys

import pytest

import sasweave as sw


def summary(folder):
    return json.loads((folder / "result.json").read_text())


def test_run_writes_what_python_computes(folder, cli):
    done = cli("run", "job.toml", "-o", "out", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "radius" in done.stdout
    assert "report.html" in done.stdout
    assert (
        summary(folder / "out")["parameters"]
        == sw.load_job(folder / "job.toml").run().to_dict()["parameters"]
    )


def test_bad_input_exits_with_2_and_keeps_the_earlier_result(folder, job, cli):
    cli("run", "job.toml", "-o", "out", cwd=folder)
    before = {path: path.read_bytes() for path in (folder / "out").rglob("*.*")}
    for output in ("out", "fresh"):
        done = cli("run", job("radius", "raduis"), "-o", output, cwd=folder)
        assert done.returncode == 2
        assert "Did you mean 'radius'" in done.stderr
        assert "Traceback" not in done.stderr
    assert not (folder / "fresh").exists()
    assert before == {path: path.read_bytes() for path in (folder / "out").rglob("*.*")}


def test_one_job_on_many_files_goes_on_past_a_bad_one(folder, cli):
    (folder / "empty.dat").write_text("no numbers here")
    done = cli("run", "job.toml", "r35.dat", "empty.dat", "r40.dat", "-o", "out", cwd=folder)
    files = summary(folder / "out")["files"]
    assert done.returncode == 2
    assert "1 of 3 files failed" in done.stderr
    assert files["empty.dat"]["codes"] == ["failed"]
    for radius in (35, 40):
        found = files[f"r{radius}.dat"]["values"]["radius"]
        assert found == pytest.approx(radius, abs=0.1)
        again = sw.load_job(folder / f"out/files/r{radius}/job.toml").run()
        assert again.parameters["radius"].value == found
    assert sw.load_result(folder / "out").to_dict()["files"] == files


def test_many_files_need_to_know_whose_file_to_replace(folder, job):
    path = job("[datasets.a]", '[datasets.b]\nfile = "r30.dat"\n[datasets.a]')
    with pytest.raises(sw.InputError, match="--dataset: b, a"):
        sw.run_on_files(path, [folder / "r35.dat"])
    outcomes = sw.run_on_files(path, [folder / "r30.dat", folder / "r35.dat"], dataset="a").files
    assert ["conflict" in outcome.codes for outcome in outcomes.values()] == [False, True]


def test_compare(folder, job, cli):
    job('"sphere"', '"cylinder"\nlength = { mean = 50, sd = 10 }', name="rod.toml")
    done = cli("compare", "rod.toml", "job.toml", "-o", "out", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert [m["probability"] for m in summary(folder / "out")["models"].values()] == [1, 0]
    assert list(summary(folder / "out")["models"]) == ["job", "rod"]


def test_new_never_overwrites(folder, cli):
    before = (folder / "job.toml").read_text()
    assert cli("new", "r30.dat", "-o", "job.toml", cwd=folder).returncode == 2
    assert (folder / "job.toml").read_text() == before
    assert cli("new", "r30.dat", "-o", "mine.toml", cwd=folder).returncode == 0
    assert sw.load_job(folder / "mine.toml").task == "fit"


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import sasweave.cli", "numpy"),
        (
            "import sasweave as sw; sw.ift(sw.read('r30.dat')); sw.deconvolve; sw.models.Sphere(3)",
            "numba",
        ),
    ],
)
def test_light_work_loads_no_heavy_library(folder, code, heavy):
    check = f"{code}; import sys; print({heavy!r} in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", check], cwd=folder, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "False"


def test_every_public_name_exists():
    assert [name for name in sw.__all__ if not hasattr(sw, name)] == []
