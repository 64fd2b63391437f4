"""Replacing the result in a folder, completely or not at all, and with no harm to other files.

A hidden list in the folder holds the checksum of each file that sasweave wrote. Only a file that
still matches it is ever replaced or removed.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from sasweave.errors import InputError

Content = str | Callable[[Path], object]
"""The text of a file, or a function that writes it to a given path."""

JOB = "job.toml"
_LISTING = ".sasweave-files.json"
_PART = "folder"  # in the list, in place of a checksum
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Return for each name a file name that is safe, and distinct, on every operating system."""
    stems = {
        name: re.sub(r"[^\w.+-]+", "_", name)[:48].strip("._+-") or "unnamed" for name in names
    }
    taken: set[str] = set()
    for name in sorted(stems, key=lambda name: stems[name] != name):  # safe names keep theirs
        stem = free = f"_{stems[name]}" if _DEVICES.match(stems[name]) else stems[name]
        numbers = count(2)
        while free.casefold() in taken:
            free = f"{stem}-{next(numbers)}"
        taken.add(free.casefold())
        stems[name] = free
    return stems


def check_output(folder: str | os.PathLike[str]) -> None:
    """Check that results can be written to `folder`, which need not exist. Nothing is changed.

    Raises
    ------
    InputError
        If it is a file, lies below a file, or cannot be written to.
    """
    folder = Path(folder)
    with _refusing(folder):
        nearest = next(path for path in (folder, *folder.parents) if _present(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a folder. Name a folder for the results")
        tempfile.TemporaryFile(dir=nearest).close()


def replace_files(
    folder: Path,
    files: Mapping[str, Content],
    *,
    inputs: Collection[Path] = (),
    parts: Collection[str] = (),
) -> tuple[dict[str, Path], tuple[str, ...]]:
    """Make `files` the result in `folder`. Return their paths, and a sentence on each clash.

    `inputs` and a user's ``job.toml`` stay as they are, and the new file takes another name. Any
    other file of the user's that is in the way is renamed. `parts` are folders below, with results
    of their own that go when a later result no longer lists them.
    """
    check_output(folder)
    for name in (*files, *parts):
        if not _inside(name):
            raise InputError(f"'{name}' must be a relative name inside the output folder")
    with _refusing(folder), _Moves() as moves:
        moves.make_folder(folder)
        staging = moves.staging = Path(tempfile.mkdtemp(prefix=".sasweave-", dir=folder))
        staged = {name: staging / f"{n}{Path(name).suffix}" for n, name in enumerate(files)}
        for name, content in files.items():
            write_file(staged[name], content)

        earlier = _earlier_files(folder, parts)
        read = {path.resolve() for path in inputs}
        for n, path in enumerate(earlier):
            if read.isdisjoint({path.resolve(), path.resolve().parent} - {folder.resolve()}):
                moves.move(path, staging / f"earlier-{n}")

        paths = {name: folder / name for name in files}
        notes, listing = [], dict.fromkeys(parts, _PART)
        for name, path in staged.items():
            target, checksum = folder / name, _checksum(path)
            if target.is_file() and _same(target, path):
                continue  # the user's own, such as the job that is being run: it is not listed
            if _present(target) and (name == JOB or target.resolve() in read):
                target = paths[name] = _free_name(target, "new")
                notes.append(f"{folder / name} was left as it is; the new one is {target.name}.")
            for place in (*(folder / part for part in reversed(Path(name).parents)), target):
                if _present(place) and (place == target or not place.is_dir()):
                    kept = _free_name(place, "kept")
                    moves.move(place, kept)
                    notes.append(f"{place} is yours or was edited, so it is kept as {kept.name}.")
            moves.make_folder(target.parent)
            moves.move(path, target)
            listing[target.relative_to(folder).as_posix()] = checksum

        write_file(staging / "listing", json.dumps(listing, indent=0))
        if _present(folder / _LISTING):
            moves.move(folder / _LISTING, staging / "earlier-listing")
        moves.move(staging / "listing", folder / _LISTING)
    emptied = {folder / part for path in earlier for part in path.relative_to(folder).parents}
    _remove_empty(emptied - {folder})
    return paths, tuple(notes)


def write_file(path: Path, content: Content) -> None:
    """Write `content` to `path`; text as UTF-8, with its line ends as they are."""
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", errors="replace", newline="")
    else:
        content(path)


def replace_file(path: Path, content: Content) -> None:
    """Write one file, so that an earlier one is replaced only by a complete new one."""
    with _refusing(path), tempfile.TemporaryDirectory(prefix=".sasweave-", dir=path.parent) as work:
        write_file(Path(work, path.name), content)
        Path(work, path.name).replace(path)


class _Moves:
    """Renames and new folders, which are all undone if anything interrupts them."""

    def __init__(self) -> None:
        self.staging: Path | None = None
        self._moves: list[tuple[Path, Path]] = []
        self._folders: list[Path] = []

    def move(self, source: Path, target: Path) -> None:
        self._moves.append((source, target))  # first, since Ctrl-C may come between the two
        source.rename(target)

    def make_folder(self, folder: Path) -> None:
        self._folders += [path for path in (folder, *folder.parents) if not _present(path)]
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> _Moves:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            for source, target in reversed(self._moves):
                _remove_empty({source} & {*self._folders})  # made where a file had been
                if _present(target) and not _present(source):
                    target.rename(source)
        if self.staging:
            shutil.rmtree(self.staging, ignore_errors=True)
        if failure:
            _remove_empty(self._folders)


@contextmanager
def _refusing(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write to {place}: {error.strerror or error}. Close any program that has its "
            "files open, or choose another folder"
        ) from None


def _earlier_files(folder: Path, parts_kept: Collection[str] = ()) -> list[Path]:
    """Return the files of an earlier result and its parts that nobody has changed since."""
    try:
        listing = dict(json.loads((folder / _LISTING).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return []
    found = []
    for name, checksum in listing.items():
        path = folder / str(name)
        if not _inside(str(name)) or path.is_symlink():
            continue
        if checksum == _PART and name not in parts_kept and (path / _LISTING).is_file():
            found += [*_earlier_files(path), path / _LISTING]
        elif path.is_file() and _checksum(path) == checksum:
            found.append(path)
    return found


def _inside(name: str) -> bool:
    path = Path(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _present(path: Path) -> bool:
    return os.path.lexists(path)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _same(theirs: Path, ours: Path) -> bool:
    """Whether a file says what ours does. A job may have been saved in another encoding."""
    if theirs.name == JOB:
        from sasweave.io.decoding import read_text

        return read_text(theirs).splitlines() == ours.read_text(encoding="utf-8").splitlines()
    return _checksum(theirs) == _checksum(ours)


def _free_name(path: Path, tag: str) -> Path:
    names = (path.with_stem(f"{path.stem}.{tag}{n if n > 1 else ''}") for n in count(1))
    return next(name for name in names if not _present(name))


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
