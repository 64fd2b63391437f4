import tomllib

import pytest

from sasweave.toml_text import entry, table_names


@pytest.mark.parametrize(
    ("stems", "names"),
    [
        (["AOT-Core_Contrast", "AOT-Drop_Contrast"], ["Core", "Drop"]),
        (["run_1", "run_2"], ["run_1", "run_2"]),
        (["my curve"], ["my_curve"]),
        (["same", "same", "Å"], ["same", "same_1", "curve"]),
    ],
)
def test_table_names(stems, names):
    assert table_names(stems) == names


@pytest.mark.parametrize("value", ['a "b"\n', [1, float("inf")], [{"min": 0, "max": 1e-9}] * 9])
def test_entries_read_back(value):
    assert tomllib.loads(entry("key", value, "a comment")) == {"key": value}
