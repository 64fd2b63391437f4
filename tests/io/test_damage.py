"""Whatever is done to a file, reading gives data or an InputError that names the file."""

import contextlib
import zipfile

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from sasweave import Curve, InputError, io

pytestmark = pytest.mark.filterwarnings("error")

PIECES = [
    *(bytes([byte]) for byte in b'\n\r\t ,;"#-.e0\x00\xff|'),
    *(b"nan", b"inf", b"1e308", b"-1e308", b"1e-320", b"q", b"I", b"dq", b"\n\n", b"(", b"1/nm"),
]


@pytest.fixture
def samples(columns, text):
    q, intensity, sigma, dq = columns
    frames = [values * k for k in range(1, 7) for values in (intensity, sigma)]
    titles = ",".join(f"I{k},err{k}" for k in range(6))
    return [
        sample.encode()
        for sample in (
            "# q (1/A) I sigma dq\n" + text(*columns, form="{:.7e}") + "# end\n",
            "Titel;;\nq;I;Fehler\n" + text(q, intensity, sigma, separator=";").replace(".", ","),
            f"MON CNT\n1e8 6 25\n{text(*columns, q, q**0, separator=chr(9))}",
            f"# a\n{text(*columns[:3, :12])}\n# b\n{text(*columns[:2, :12])}",
            f"q,{titles}\n" + text(*(c[:8] for c in (q, *frames)), separator=","),
            "q,a,err,q,b,err\n" + text(*columns[:3, :8], *columns[:3, :8], separator=","),
            f"frame,{text(*q[:25, None], separator=',')}"
            + text(range(6), *np.outer(dq[:25], q[:6]), separator=","),
            "<?xml version='1.0'?><SASroot><SASentry><SASdata>"
            + "".join(
                f"<Idata><Q unit='1/A'>{a}</Q><I>{b}</I><Idev>1</Idev></Idata>"
                for a, b in columns[:2, :4].T
            )
            + "</SASdata></SASentry></SASroot>",
        )
    ]


def damaged(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice([1, 2, 5, 40])):
        start = int(rng.integers(len(data) + 1) * rng.random())
        stop = start + int(rng.choice([0, 1, 3, 30, 300]))
        options = [PIECES[rng.integers(len(PIECES))], b"", data[start:stop] * 3, rng.bytes(2)]
        data[start:stop] = options[rng.choice([0, 0, 0, 1, 2, 3])]
    return bytes(data[: rng.integers(len(data) + 1)] if rng.random() < 0.3 else data)


def read_in_every_way(path):
    """Return how many of the readers gave data."""
    successes = 0
    for reader in (io.read, io.read_series, io.read_calculated, io.inspect):
        try:
            result = reader(path)
        except InputError as error:
            assert str(error).startswith(str(path))
        else:
            successes += 1
            assert reader is io.inspect or np.isfinite(result.q).all()
            assert reader is not io.inspect or (result.to_dict() and repr(result))
    return successes


@pytest.mark.parametrize("seed", range(4))
def test_corruption(seed, samples, saved):
    rng = np.random.default_rng(seed)
    outcomes = [read_in_every_way(saved(damaged(s, rng))) for s in samples for _ in range(30)]
    assert 0 < np.count_nonzero(outcomes) < len(outcomes)


def test_every_truncation_gives_true_rows_or_an_error(columns, text, saved):
    content = "# q (1/A) I sigma\n" + text(*columns[:3, :12], form="{:.7e}")
    lengths = set()
    for size in range(len(content)):
        with contextlib.suppress(InputError):
            curve = io.read(saved(content[:size]))
            lengths.add(len(curve))
            rows = [curve.q, curve.intensity, curve.sigma]
            np.testing.assert_array_equal(rows, columns[:3, : len(curve)])
    assert lengths == set(range(2, 13))


@pytest.mark.parametrize("name", ["a.h5", "a.npz", "a.mat"])
def test_truncated_binary_files(name, columns, tmp_path):
    path = tmp_path / name
    arrays = {"q": columns[0], "I": columns[1:].T, "sigma": abs(columns[1:].T)}
    if name == "a.h5":
        io.write(Curve(*columns), path)
    else:
        np.savez(path, **arrays) if name == "a.npz" else savemat(path, arrays)
    assert read_in_every_way(path)
    content = path.read_bytes()
    for size in range(0, len(content), len(content) // 40):
        path.write_bytes(content[:size])
        read_in_every_way(path)


@pytest.mark.parametrize(
    "line",
    ["1" * 200_000, "1 " * 100_000, "(" * 200_000, '"' * 200_000, " " * 200_000, "q " * 100_000],
    ids=lambda line: line[:2],
)
def test_a_very_long_line_above_the_table(line, columns, text, saved):
    assert len(io.read(saved(f"{line}\n{text(*columns[:3])}"))) == 50


def test_limits_refuse_before_reading(tmp_path, saved):
    with (tmp_path / "large.dat").open("wb") as file:
        file.truncate(251_000_000)
    with pytest.raises(InputError, match="limit of 250 MB"):
        io.read(tmp_path / "large.dat")
    with pytest.raises(InputError, match="limit of 1,000,000 lines"):
        io.read(saved("1 2\n" * 1_000_001))
    with h5py.File(tmp_path / "large.h5", "w") as file:
        file["q"] = np.linspace(0.01, 0.3, 1000)
        file.create_dataset("I", (1000, 10**7), float, chunks=(100, 100))
    with pytest.raises(InputError, match="limit of 200,000,000"):
        io.read_series(tmp_path / "large.h5")


def test_files_that_are_not_data(tmp_path, saved):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    for path, cause in [
        (tmp_path / "absent.dat", "No such file"),
        (tmp_path, "not a file"),
        (saved(""), "empty"),
        (tmp_path / "book.xlsx", "as CSV"),
        (saved('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "a.xml"), "XML"),
    ]:
        with pytest.raises(InputError, match=cause):
            io.read(path)
