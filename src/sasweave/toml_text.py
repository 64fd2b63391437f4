"""Writing job files for people to read and edit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w


def entry(key: str, value: Any, comment: str = "") -> str:
    """Return ``key = value`` with inline tables, and a long list of them one to a line."""
    text = inline(value)
    if isinstance(value, list) and len(key) + len(text) > 70 and isinstance(value[-1], Mapping):
        text = "[\n" + "".join(f"  {inline(item)},\n" for item in value) + "]"
    first, *rest = f"{key} = {text}".split("\n")
    return "\n".join([f"{first}  # {comment}" if comment else first, *rest])


def inline(value: Any) -> str:
    """Return a value with inline tables, which the TOML writer does not offer."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")


def comment(text: str) -> str:
    """Return `text` as one comment line, whatever it holds."""
    return "# " + "".join(c if c.isprintable() else " " for c in text)


def relative(path: Path, folder: Path) -> str:
    """Return `path` as a job in `folder` should name it."""
    path, folder = path.resolve(), folder.resolve()
    return (
        Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path
    ).as_posix()


def table_names(stems: Iterable[str]) -> list[str]:
    """Return a distinct bare key for each of `stems`, without the words that all of them have."""
    words = [re.findall(r"[A-Za-z0-9]+", stem) or ["curve"] for stem in stems]
    own = [[word for word in name if not all(word in other for other in words)] for name in words]
    if all(name and name[0][0].isalpha() for name in own):
        words = own
    names: list[str] = []
    for name in map("_".join, words):
        names.append(f"{name}_{len(names)}" if name in names else name)
    return names
