"""An earlier result gives way only to a complete new one, and nobody else's file is harmed."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sasweave as sw
from sasweave import report
from sasweave.report.folder import replace_files

OLD = {"result.json": "old", "fits/a.dat": "old a", "stale/b.dat": "old b", "job.toml": "a = 1\n"}
NEW = {"result.json": "new", "fits/a.dat": "new a", "fresh/c.dat": "new c", "job.toml": "a = 2\n"}


def snapshot(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def texts(folder):
    files = snapshot(folder).items()
    return {name: data.decode() for name, data in files if data and ".sasweave" not in name}


def test_a_new_result_leaves_nothing_of_the_old_but_keeps_other_files(tmp_path):
    replace_files(tmp_path, OLD)
    own = {"notes.txt": "mine", "fits/mine.dat": "mine too"}
    for name, text in own.items():
        (tmp_path / name).write_text(text)
    assert replace_files(tmp_path, NEW)[1] == ()
    assert texts(tmp_path) == NEW | own
    assert not (tmp_path / "stale").exists()


def test_edited_and_foreign_files_in_the_way_are_kept_under_another_name(tmp_path):
    replace_files(tmp_path, OLD)
    for name in ("fits/a.dat", "stale/b.dat", "fresh"):
        (tmp_path / name).write_text("mine")
    _, notes = replace_files(tmp_path, NEW)
    kept = dict.fromkeys(("fits/a.kept.dat", "stale/b.dat", "fresh.kept"), "mine")
    assert texts(tmp_path) == NEW | kept
    assert "a.kept.dat" in notes[0]

    (tmp_path / "fits/a.dat").write_text("mine again")
    replace_files(tmp_path, NEW)
    assert texts(tmp_path) == NEW | kept | {"fits/a.kept2.dat": "mine again"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_job_that_is_run_in_its_own_folder_stays_the_users(tmp_path, encoding):
    job = "a = 1  # Å\r\n".encode(encoding)
    (tmp_path / "job.toml").write_bytes(job)
    assert replace_files(tmp_path, {"job.toml": "a = 1  # Å\r\n"})[1] == ()
    _, (note,) = replace_files(tmp_path, NEW)
    assert "job.new.toml" in note
    assert (tmp_path / "job.new.toml").read_text() == NEW["job.toml"]
    replace_files(tmp_path, {"result.json": "without a job"})
    assert [path.read_bytes() for path in tmp_path.glob("*.toml")] == [job]


def test_an_earlier_result_that_is_now_the_input_is_not_removed_or_replaced(tmp_path, samples):
    report.write_results(samples.ift(), tmp_path)
    source = tmp_path / "rescaled.dat"
    before = source.read_bytes()
    curve = sw.read(source)
    output = report.write_results(sw.ift(replace(curve, sigma=5 * curve.sigma)), tmp_path)
    assert source.read_bytes() == before
    assert "rescaled.new.dat" in str(output)


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("earlier", [False, True])
def test_ctrl_c_at_any_rename_leaves_everything_as_it_was(tmp_path, monkeypatch, earlier, after):
    folder, rename = tmp_path / "deep" / "out", Path.rename
    if earlier:
        replace_files(folder, OLD)
        (folder / "fits/a.dat").write_text("edited")
        (folder / "fresh").write_text("a file where a folder is needed")
    before, countdown = snapshot(tmp_path), []

    def interrupted(source, target):
        stop = countdown and countdown.pop()
        if after or not stop:
            rename(source, target)
        if stop:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    for step in range(100):
        countdown[:] = [True, *[False] * step]
        try:
            replace_files(folder, NEW)
            break
        except KeyboardInterrupt:
            assert snapshot(tmp_path) == before
    assert step > len(NEW)
    assert NEW.items() <= texts(folder).items()


def test_a_full_disk_is_a_clear_error_and_keeps_the_earlier_result(tmp_path):
    def full(path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    replace_files(tmp_path, OLD)
    before = snapshot(tmp_path)
    with pytest.raises(sw.InputError, match="No space left"):
        replace_files(tmp_path, NEW | {"result.h5": full})
    assert snapshot(tmp_path) == before


def test_parts_that_a_later_result_lacks_are_cleared(tmp_path, samples):
    for name in "ab":
        replace_files(tmp_path / "files" / name, OLD)
    report.write_results(samples.summary(), tmp_path, parts=["files/a", "files/b"])
    assert 'href="files/b/report.html"' in (tmp_path / "report.html").read_text("utf-8")
    report.rewrite_results(tmp_path)
    assert texts(tmp_path / "files/b") == OLD
    report.write_results(samples.summary(), tmp_path, parts=["files/a"])
    assert [path.name for path in (tmp_path / "files").iterdir()] == ["a"]
    assert texts(tmp_path / "files/a") == OLD


def test_nothing_outside_the_folder_is_written_or_removed(tmp_path):
    replace_files(tmp_path, {"outside.txt": "mine"})
    listing = json.loads((tmp_path / ".sasweave-files.json").read_text())
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / ".sasweave-files.json").write_text(
        json.dumps({"../outside.txt": listing["outside.txt"]})
    )
    replace_files(folder, NEW)
    with pytest.raises(sw.InputError, match="inside the output folder"):
        replace_files(folder, {"../outside.txt": "theirs"})
    assert (tmp_path / "outside.txt").read_text() == "mine"


def test_check_output_refuses_a_file_and_creates_nothing(tmp_path):
    (tmp_path / "file").touch()
    report.check_output(tmp_path / "new" / "folder")
    for folder in ("file", "file/below"):
        with pytest.raises(sw.InputError, match="file is not a folder"):
            report.check_output(tmp_path / folder)
    assert list(snapshot(tmp_path)) == ["file"]


def test_plain_names_keep_their_file_names():
    assert report.file_names(["../x", "x", "sans-42.5", "Å", "CON"]) == {
        "../x": "x-2", "x": "x", "sans-42.5": "sans-42.5", "Å": "Å", "CON": "_CON",
    }  # fmt: skip


def test_any_names_become_safe_and_distinct(tmp_path):
    rng = np.random.default_rng(0)
    pieces = ["a", "A", ".", "..", "/", "\\", " ", "-2", ":", "\0", "\n", "*", "名" * 90, "nul"]
    names = {"".join(rng.choice(pieces, rng.integers(4))) for _ in range(500)}
    stems = report.file_names(names).values()
    assert len({stem.casefold() for stem in stems}) == len(names)
    replace_files(tmp_path, {f"{stem}.dat": "x" for stem in stems})
    assert len(list(tmp_path.glob("[!.-]*.dat"))) == len(names)


@pytest.mark.parametrize("name", ["../a.txt", "/a.txt", ".hidden.txt", "run.py"])
def test_extra_files_are_visible_data_inside_the_folder(samples, tmp_path, name):
    with pytest.raises(sw.InputError, match="cannot be an extra file"):
        report.write_results(samples.compare(), tmp_path / "out", extra_files={name: "text"})
    assert snapshot(tmp_path) == {}
