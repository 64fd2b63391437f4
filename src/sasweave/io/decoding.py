"""Bytes and text from a file, within the size limits of the readers."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from sasweave.errors import InputError, located

MAX_TEXT_BYTES = 250_000_000
MAX_VALUES = 200_000_000

# Text that is nearly all digits says too little to tell the one-byte code pages apart.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "latin_1"]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in any `InputError` raised inside, and turn the system's errors into one."""
    with located(path):
        try:
            yield
        except OSError as error:
            raise InputError(f"{error.strerror or error}. Check the path") from None


def read_bytes(path: Path) -> bytes:
    """Return the content of a text file."""
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("this is not a file. A folder of frames is read as a series")
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"{size / 1e6:,.0f} MB is over the limit of {MAX_TEXT_BYTES / 1e6:.0f} MB for text. "
            "Store a large series as .npz, or as one file for each frame"
        )
    return path.read_bytes()


def decode(content: bytes) -> str:
    """Return text in whatever encoding it was saved."""
    found = from_bytes(
        content,
        steps=1,
        chunk_size=256,
        threshold=100,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    return str(found.best() or "")


def read_text(path: Path) -> str:
    """Return the text of a file in whatever encoding it was saved."""
    with reading(path):
        return decode(read_bytes(path))


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_size(values: int) -> None:
    """Refuse an array that is too large, before it is read."""
    if values > MAX_VALUES:
        raise InputError(
            f"{values:,} values are over the limit of {MAX_VALUES:,}. Read the run in parts, or "
            "average its frames first"
        )
