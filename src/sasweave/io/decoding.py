"""Text from a file."""

from __future__ import annotations

from pathlib import Path

from charset_normalizer import from_bytes

from sasweave.errors import InputError


def read_text(path: Path) -> str:
    """Return the text of a file in whatever encoding it was saved."""
    try:
        return str(from_bytes(path.read_bytes()).best() or "")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path") from None
