import json
import pkgutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import pytest

import sasweave as sw
from sasweave import report
from sasweave.report.storage import _CLASSES, _annotations, _dataclasses
from sasweave.results import Result

STORED = Path(__file__).with_name("stored")


def assert_same(loaded, original, place="result"):
    if is_dataclass(original):
        assert type(loaded) is type(original), place
        loaded, original = (
            {k: getattr(v, k) for k in v.__dataclass_fields__} for v in (loaded, original)
        )
    if isinstance(original, Mapping):
        assert list(loaded) == list(original), place
        for key in original:
            assert_same(loaded[key], original[key], f"{place}.{key}")
    elif isinstance(original, tuple | list):
        for pair in zip(loaded, original, strict=True):
            assert_same(*pair, place)
    else:
        np.testing.assert_array_equal(
            loaded, original, err_msg=place, strict=isinstance(original, np.ndarray)
        )


def edited(samples, path, change):
    report.save_result(samples.fit(), path)
    with h5py.File(path, "r+") as file:
        structure = json.loads(file.pop("structure")[()])
        change(file.attrs, structure["result"]["fields"])
        file["structure"] = json.dumps(structure)
    return path


def test_a_result_comes_back_exactly(result, written):
    assert_same(report.load_result(written), result)


def test_the_report_of_a_stored_result_is_the_same(written, tmp_path):
    report.rewrite_results(written / "result.h5", tmp_path)
    files = [path.relative_to(written) for path in written.rglob("*") if path.is_file()]
    assert [
        name for name in files if (written / name).read_bytes() != (tmp_path / name).read_bytes()
    ] == []


def test_every_result_class_can_be_rebuilt():
    for module in pkgutil.walk_packages(sw.__path__, "sasweave."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    waiting = [kind for kind in Result.__subclasses__() if kind.__module__.startswith("sasweave.")]
    assert {task: pkgutil.resolve_name(name) for task, name in _CLASSES.items()} == {
        kind.task: kind for kind in waiting
    }
    seen = set()
    while waiting:  # annotations that cannot be resolved at run time would raise here
        seen.add(kind := waiting.pop())
        waiting += {k for hint in _annotations(kind).values() for k in _dataclasses(hint)} - seen
    assert {sw.Curve, sw.Series, sw.Finding} < seen


def test_version_1_files_open_and_give_reports_without_numba(samples, tmp_path):
    script = (
        "import sys, pathlib; from sasweave import report\n"
        "for path in pathlib.Path(sys.argv[1]).glob('*-v1.h5'):\n"
        "    report.rewrite_results(path, report.load_result(path).task)\n"
        "assert not {'numba', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, STORED], cwd=tmp_path, check=True)
    found = {p.parent.name: json.loads(p.read_text()) for p in tmp_path.glob("*/result.json")}
    assert set(found) == set(samples.SAMPLES)
    assert found["fit"]["parameters"]["radius"]["value"] == pytest.approx(30, abs=0.1)
    assert found["ift"]["rg"] == pytest.approx(30 * 0.6**0.5, rel=0.01)
    assert found["deconvolve"]["components"]["=1+1"]["rg"] == pytest.approx(22, rel=0.05)


def test_a_file_names_no_module_or_class(written):
    with h5py.File(written / "result.h5") as file:
        assert set(file.attrs) == {"format", "format_version", "sasweave_version", "task"}
        assert '"class"' not in file["structure"].asstr()[()]


def test_fields_may_be_added_later(samples, tmp_path):
    def change(_, fields):
        del fields["posterior"]
        fields["added_in_a_later_version"] = 1

    loaded = report.load_result(edited(samples, tmp_path / "a.h5", change))
    assert_same(loaded, replace(samples.fit(), posterior=None))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda attrs, _: attrs.update(format_version=2), "newer format"),
        (lambda attrs, _: attrs.update(format="other"), "not a stored result"),
        (lambda attrs, _: attrs.update(task="fractions:Fraction"), "not a task of"),
        (lambda attrs, _: attrs.update(task="sasweave.data:Curve"), "not a task of"),
        (lambda attrs, _: attrs.update(task="ift"), "damaged"),
        (lambda _, fields: fields.update(chi2=fields["evidence"]), "damaged"),
        (lambda _, fields: fields.update(evidence={"fields": {"q": [1]}}), "damaged"),
        (lambda _, fields: fields.pop("chi2"), "chi2"),
    ],
)
def test_only_our_own_results_are_built(samples, tmp_path, change, message):
    with pytest.raises(sw.InputError, match=message):
        report.load_result(edited(samples, tmp_path / "a.h5", change))


def test_missing_and_truncated_files_get_a_clear_error(tmp_path):
    with pytest.raises(sw.InputError, match=r"result\.h5: no such file"):
        report.load_result(tmp_path)
    whole = (STORED / "ift-v1.h5").read_bytes()
    for size in range(0, len(whole), len(whole) // 7):
        (tmp_path / "cut.h5").write_bytes(whole[:size])
        with pytest.raises(sw.InputError, match=r"cut\.h5: .*damaged"):
            report.load_result(tmp_path / "cut.h5")


def test_arrays_are_where_other_programs_would_look(samples, tmp_path):
    report.save_result(samples.fit(), tmp_path / "a.h5", job_text="# Å")
    with h5py.File(tmp_path / "a.h5") as file:
        assert (file.attrs["task"], file["job"].asstr()[()]) == ("fit", "# Å")
        stored = file["result/datasets/..%2Fx/curve/intensity"][()]
    np.testing.assert_array_equal(stored, samples.fit().datasets["../x"].curve.intensity)


def test_the_report_command_keeps_the_job_and_extra_files(cli, samples, tmp_path):
    extra = {"more/notes.txt": "kept"}
    report.write_results(samples.compare(), tmp_path, job_text="a = 1\n", extra_files=extra)
    (tmp_path / "report.html").unlink()
    done = cli("report", tmp_path, "--figures", "PDF")
    assert done.stdout == f"Report: {tmp_path / 'report.html'}\n", done.stderr
    assert (tmp_path / "figures/odds.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "more/notes.txt").read_text() == "kept"
    assert (tmp_path / "job.toml").read_text() == "a = 1\n"
    refused = cli("report", tmp_path, "--figures", "pdg")
    assert (refused.returncode, "Did you mean" in refused.stderr) == (2, True)
