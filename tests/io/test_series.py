"""Series from folders, arrays and wide tables."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from sasweave import InputError, Series, io

COUNT = 12


@pytest.fixture
def run(columns):
    factors = np.arange(1.0, COUNT + 1)
    return columns[0], np.outer(columns[1], factors), np.outer(columns[2], factors)


@pytest.fixture
def folder(run, text, saved):
    q, intensity, sigma = run
    for k in range(COUNT):
        path = saved(f"# frame {k}\n" + text(q, intensity[:, k], sigma[:, k]), f"run [a]/f_{k}.dat")
    return path.parent


def assert_holds(series, run):
    for found, expected in zip((series.q, series.intensity, series.sigma), run, strict=True):
        assert_allclose(found, expected, rtol=1e-7)


def messages(series):
    return {finding.code: finding.message for finding in series.source.findings}


def test_folder_glob_and_list(folder, run):
    for path in (folder, folder / "f_*.dat", [folder / f"f_{k}.dat" for k in range(COUNT)]):
        series = io.read_series(path)
        assert_holds(series, run)
        assert_array_equal([series.x, series.frames], [range(COUNT)] * 2)
        assert not messages(series)


def test_other_files_are_skipped_by_name(folder, run, text):
    time = np.linspace(0.01, 2, 300)
    (folder / "f_UV.dat").write_text(text(time, time**2))
    (folder / "UV.csv").write_text(text(time, time**2, time, separator=","))
    (folder / "notes.txt").write_text("column: S200")
    (folder / "f_average.dat").write_text((folder / "f_0.dat").read_text())
    for k in range(COUNT):
        (folder / f"f_{k}.txt").write_text(f"exposure {k}")
    series = io.read_series(folder)
    assert_holds(series, run)
    assert "f_average.dat may be curves" in messages(series)["files_skipped"]


def test_two_runs_in_one_folder_need_a_glob(folder):
    for k in range(3):
        (folder / f"buffer_{k}.dat").write_text((folder / "f_0.dat").read_text())
    with pytest.raises(InputError, match=r"'f_\*.dat', 'buffer_\*.dat'"):
        io.read_series(folder)
    assert len(io.read_series(folder / "*.dat")) == COUNT + 3


def test_masked_points_do_not_break_the_rest(folder, run, text):
    q, intensity, sigma = run
    sigma[5, 3] = 0
    intensity[6, 4] = np.nan
    kept = {0: np.r_[2:20, 22:50], 3: slice(None), 4: slice(None), 7: slice(45)}
    for k, rows in kept.items():
        (folder / f"f_{k}.dat").write_text(text(q[rows], intensity[rows, k], sigma[rows, k]))
    masked = np.zeros(sigma.shape, dtype=bool)
    masked[[5, 6], [3, 4]] = masked[[0, 1, 20, 21], 0] = masked[45:, 7] = True
    intensity[masked] = sigma[masked] = np.nan
    assert_holds(io.read_series(folder), run)


def test_a_longer_frame_is_read_whole(folder, run):
    with (folder / "f_5.dat").open("a") as file:
        file.write("0.408 1 1\n")
    assert io.read_series(folder).intensity[-1, 5] == 1


def test_lost_frames_leave_the_others_their_numbers(folder, run, text):
    (folder / "f_0.dat").write_text("")
    (folder / "f_4.dat").write_text(text(run[0], 0 * run[0], 0 * run[0]))
    series = io.read_series(folder)
    assert_array_equal(series.x, [1, 2, 3, *range(5, COUNT)])
    assert "f_0.dat" in messages(series)["unreadable_frame"]
    assert "f_4.dat" in messages(series)["empty_frames"]
    (folder / "f_8.dat").unlink()
    assert "f_7.dat to f_9.dat" in messages(io.read_series(folder))["numbering_jumps"]


@pytest.mark.parametrize("change", [lambda q: q * 1.002, lambda q: q[::2], lambda q: q * 10])
def test_different_grids_are_named(change, folder, run, text):
    q = change(run[0])
    (folder / "f_7.dat").write_text(text(q, 1 / q, q))
    with pytest.raises(InputError, match=r"f_7\.dat.*q grids differ"):
        io.read_series(folder)


def test_nothing_to_read(folder, tmp_path, columns, text, saved):
    for path, cause in [
        (saved(text(*columns)), "one curve"),
        (folder / "g_*.dat", "no frame files"),
        (tmp_path / "absent", "No such file"),
        (folder / "f_0.dat", "single curve"),
    ]:
        with pytest.raises(InputError, match=cause):
            io.read_series(path)


@pytest.mark.parametrize("kind", ["npz", "npz by frame", "v5", "v5 struct", "v7.3", "hdf5"])
def test_named_arrays(kind, run, tmp_path):
    q, intensity, sigma = run
    arrays = {"q": q, "I": intensity, "sigma": sigma, "delay": 2.0 ** np.arange(COUNT)}
    path = tmp_path / ("run.npz" if "npz" in kind else "run.mat")
    if "npz" in kind:
        np.savez(
            path, notes=np.array([{}]), **{k: v.T if "by" in kind else v for k, v in arrays.items()}
        )
    elif "v5" in kind:
        savemat(path, {"run": arrays} if "struct" in kind else arrays | {"name": "abc"})
    else:
        with h5py.File(path, "w", userblock_size=512 * (kind == "v7.3")) as file:
            file.update({name: np.atleast_2d(values.T) for name, values in arrays.items()})
    series = io.read_series(path, x="delay")
    assert_holds(series, run)
    assert (series.x[3], series.x_label) == (8, "delay")
    with pytest.raises(InputError, match="offers delay"):
        io.read_series(path, x="time")


def test_an_unknown_layout_lists_what_it_holds(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["detector/image"] = np.ones((3, 3))
    with pytest.raises(InputError, match=r"unknown layout of HDF5.*detector"):
        io.read_series(tmp_path / "a.h5")


@pytest.mark.parametrize("shared_q", [True, False])
def test_raw_series_with_resolution(shared_q, run, columns, tmp_path):
    q, intensity, sigma = run
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.attrs["file_type"] = "RAW_Series"
        for k in range(COUNT):
            frame = np.column_stack([q, intensity[:, k], sigma[:, k], columns[3]])
            file[f"profiles/{k:06d}"] = frame[:, 1:3] if shared_q else frame
        if shared_q:
            file["profiles/q"] = columns[[0, 3]].T
    series = io.read_series(tmp_path / "a.hdf5")
    assert_holds(series, run)
    assert_array_equal(series.frame(3).dq, columns[3])


@pytest.mark.parametrize("layout", ["titled", "untitled", "errors last", "own q", "long"])
def test_wide_tables_with_errors(layout, run, text, saved):
    q, intensity, sigma = run
    pairs = np.stack([intensity.T, sigma.T], axis=1).reshape(-1, len(q))
    names, errors = ([f"{word}_{k}" for k in range(COUNT)] for word in ("I", "sigma"))
    titles, table = {
        "titled": (["q", *np.ravel([names, errors], "F")], [q, *pairs]),
        "untitled": ([], [q, *pairs]),
        "errors last": (["q", *names, *errors], [q, *intensity.T, *sigma.T]),
        "long": (
            ["frame", "q", "I", "sigma"],
            [np.repeat(range(COUNT), len(q)), np.tile(q, COUNT), intensity.T.flat, sigma.T.flat],
        ),
        "own q": ([], [c for k in range(COUNT) for c in (q, intensity[:, k], sigma[:, k])]),
    }[layout]
    path = saved(",".join(titles) + "\n" + text(*table, separator=","), "wide.csv")
    assert_holds(io.read_series(path), run)
    assert io.inspect(path).to_dict()["frames"] == COUNT


@pytest.mark.parametrize("corner", ["q", "", "time"])
def test_a_wide_table_without_errors_gets_them_from_its_scatter(corner, text, saved):
    q, x = np.linspace(0.01, 0.4, 600), 0.5 * np.arange(COUNT)
    sigma = np.repeat(0.01 / np.sqrt(q)[:, None], COUNT, axis=1)
    intensity = np.exp(-((9 * q) ** 2))[:, None] + np.random.default_rng(0).normal(0, sigma)
    titles, table = (q, [x, *intensity]) if corner == "time" else (x, [q, *intensity.T])
    header = text(*titles[:, None], separator=",")
    series = io.read_series(saved(f"{corner},{header}" + text(*table, separator=",")))
    assert_allclose(series.intensity, intensity, rtol=1e-7)
    assert_array_equal(series.x, x)
    assert np.mean(series.sigma / sigma) == pytest.approx(1, abs=0.04)
    assert "errors_estimated" in messages(series)


@pytest.mark.parametrize(
    "row", ["{k} {x}", "{n},{x}", "f_{k}.dat,{x}", '"f_{k}";{comma}', "{k}\t{comma}", "{x}"]
)
def test_x_from_a_file(row, folder, saved):
    x = 1.5 * np.arange(COUNT) + 0.25
    rows = [row.format(k=k, n=k + 1, x=v, comma=str(v).replace(".", ",")) for k, v in enumerate(x)]
    path = saved("\n".join(["# titles", *(rows if row == "{x}" else rows[::-1])]), "x.txt")
    assert_array_equal(io.read_series(folder, x=path).x, x)
    with pytest.raises(InputError, match="for 12 frames"):
        io.read_series(folder, x=saved("\n".join(rows[:-1]), "x.txt"))


@pytest.mark.parametrize(
    ("heading", "row", "label"),
    [
        ("c (uM),file", "{x},f_{k}.dat", "c (uM)"),
        ("c,file,remark", "{x},f_{k}.dat,checked", "c"),
        ("file,c,remark", "f_{k}.dat,{x},checked", "c"),
        ("file,c,", "f_{k}.dat,{x},", "c"),
        ("file,c\n,uM", "f_{k}.dat,{x}", "c (uM)"),
        ("file,c\n,-", "f_{k}.dat,{x}", "c"),
        ("Titration, day 2\nfile,c", "f_{k}.dat,{x}", "c"),
        (",file,c", "{k},f_{k}.dat,{x}", "c"),
        (",frame,c", "{k},{k},{x}", "c"),
        ("# frame c", "{k} {x}", "c"),
        ("# made by hand", "{k} {x}", "x"),
    ],
)
def test_x_and_its_title_are_found_among_other_columns(heading, row, label, folder, saved):
    x = 1.5 * np.arange(COUNT) + 0.25
    rows = [row.format(k=k, x=v) for k, v in enumerate(x)]
    series = io.read_series(folder, x=saved("\n".join([heading, *rows]), "x.csv"))
    assert (series.x.tolist(), series.x_label) == (x.tolist(), label)


def test_x_may_run_like_the_frame_numbers(folder, saved):
    rows = [f"{k},{k + 1},20.5" for k in range(COUNT)]
    series = io.read_series(folder, x=saved("\n".join(["frame,time,T", *rows]), "x.csv"))
    assert (series.x[0], series.x_label) == (1, "time")
    assert "'time' was used" in " ".join(series.source.notes)


def test_a_frame_that_the_x_file_lacks_is_named(folder, saved):
    rows = [f"f_{k}.dat,{'about ' * (k == 3)}{k}.5" for k in range(COUNT)]
    with pytest.raises(InputError, match=r"no number for f_3\.dat"):
        io.read_series(folder, x=saved("\n".join(rows), "x.csv"))

    with pytest.raises(InputError, match="gives them no x"):
        io.read_series(folder, x=saved("\n".join(row.split(",")[0] for row in rows), "x.csv"))


def test_x_from_a_list(folder):
    assert io.read_series(folder, x=range(10, 22)).x[1] == 11
    with pytest.raises(InputError, match="3 values for 12 frames"):
        io.read_series(folder, x=[1, 2, 3])


def test_a_series_from_arrays_is_checked_but_not_copied(run):
    q, intensity, sigma = run
    series = Series(q, intensity, sigma)
    assert series.intensity is intensity
    assert series.sigma is sigma
    assert_array_equal(series.x, range(COUNT))
    gap = np.where(q[:, None] > 0.39, np.nan, intensity)
    assert np.isnan(Series(q, gap, sigma).sigma[-1]).all()
    assert not np.isnan(sigma).any()
    assert Series(*run, dq=[0.001] * len(q)).select(rows=q < 0.2).dq.max() == 0.001
    for arguments, options, cause in [
        ((q, intensity.T, sigma.T), {}, r"shaped \(q, frame\)"),
        ((q, intensity, 0 * sigma), {}, "sigma must be positive"),
        ((q - 0.1, intensity, sigma), {}, "q must be positive"),
        (run, {"x": [1, 2]}, "2 values for 12 frames"),
        (run, {"log_x": True}, "positive for log_x"),
    ]:
        with pytest.raises(InputError, match=cause):
            Series(*arguments, **options)
