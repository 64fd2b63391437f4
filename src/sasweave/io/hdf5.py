"""Opening HDF5 files, and reading their text and numbers within the size limit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sasweave.errors import InputError
from sasweave.io.decoding import check_size
from sasweave.numerics.arrays import Array


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open a file for reading. Damage that shows while it is open is an `InputError`."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"the HDF5 file is damaged or incomplete ({error})") from None


def words(value: Any) -> list[str]:
    """Return the strings in an attribute or a small dataset, which writers store in many ways."""
    if isinstance(value, h5py.Dataset):
        value = value[()] if (value.size or 0) < 100 else None
    items = [] if value is None else np.ravel(value).tolist()
    return [
        item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items
    ]


def attribute(node: Any, *names: str) -> str:
    """Return the first of the named attributes that `node` has, as text."""
    return next((",".join(words(node.attrs[name])) for name in names if name in node.attrs), "")


def is_numeric(node: Any) -> bool:
    """Say whether `node` is a dataset of numbers."""
    return isinstance(node, h5py.Dataset) and node.dtype.kind in "fiub" and bool(node.size)


def numbers(dataset: Any) -> Array:
    """Return a dataset as floats."""
    check_size(dataset.size)
    return np.asarray(dataset[()], dtype=float)
