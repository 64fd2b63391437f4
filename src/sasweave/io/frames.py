"""A series from one file a frame: which files are frames, their order, and reading them fast."""

from __future__ import annotations

import glob
import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.io.blocks import Block, find_blocks, split_lines
from sasweave.io.columns import SEVERAL
from sasweave.io.curves import read_records
from sasweave.io.decoding import decode, read_bytes, reading
from sasweave.io.record import Record
from sasweave.io.stack import Stack, some, stack_records

MAX_FRAMES = 200_000

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
_NEVER_FRAMES = {".log", ".tif", ".tiff", ".cbf", ".edf", ".png", ".jpg", ".pdf", ".toml", ".json"}


def read_folder(path: Path) -> Stack:
    """Read the frames in a folder, or those that a glob pattern matches."""
    if path.is_dir():
        found = list(path.iterdir())
    else:
        # The part that exists is meant literally, whatever brackets its name has.
        root = next(parent for parent in path.parents if parent.is_dir())
        found = [root / name for name in glob.glob(str(path.relative_to(root)), root_dir=root)]  # noqa: PTH207
    if len(found) > MAX_FRAMES:
        raise InputError(f"{len(found):,} files are over the limit of {MAX_FRAMES:,}. Use a glob")
    files = [file for file in found if not file.name.startswith(".") and file.is_file()]
    files.sort(key=_natural_order)
    frames, curves = _choose(files, by_pattern=not path.is_dir())
    stack = read_frames(frames)
    stack.notes.insert(
        0, f"The frames are {frames[0].name} to {frames[-1].name}, in natural order."
    )
    taken = set(frames)
    if skipped := [file.name for file in files if file not in taken]:
        message = f"Skipped files that are not frames: {some(skipped)}."
        if curves:
            message += f" Of these, {some([file.name for file in curves])} may be curves."
        stack.findings.append(
            Finding("files_skipped", message, "To choose, give a glob or a list.")
        )
    stack.findings += _gaps(frames)
    return stack


def _natural_order(file: Path) -> tuple[list[str | float], str]:
    parts = _NUMBER.split(str(file).casefold())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)], str(file)


def _choose(files: list[Path], *, by_pattern: bool) -> tuple[list[Path], list[Path]]:
    """Return the frames, and other curves that are left out.

    Files whose names differ only in their numbers form a family, and the largest family of curves
    is the run. Other curves of its kind are frames too if a glob asks for them, or if no family
    is large enough to be a run.
    """
    families = defaultdict(list)
    for file in files:
        if file.suffix.lower() not in _NEVER_FRAMES:
            families[_NUMBER.sub("*", file.name.lower())].append(file)
    problems: list[str] = []
    kinds = {name: kind for name, family in families.items() if (kind := _kind(family, problems))}
    if not kinds:
        cause = f"no file holds a frame ({problems[0]})" if problems else "no frame files are there"
        raise InputError(f"{cause}. Give a folder of curves, or a glob such as 'frames/*.dat'")
    run = max(kinds, key=lambda name: (kinds[name][0], len(families[name])))
    alike = [name for name in kinds if kinds[name] == kinds[run] and name != run]
    others = [file for name in alike for file in families[name]]
    if by_pattern or len(families[run]) < 3:
        return sorted(families[run] + others, key=_natural_order), []
    if rivals := [name for name in alike if len(families[name]) >= 3]:
        runs = [f"'{_NUMBER.sub('*', families[name][0].name)}'" for name in (run, *rivals)]
        raise InputError(f"the folder holds several runs: {some(runs)}. Choose with a glob")
    return families[run], others


def _kind(family: list[Path], problems: list[str]) -> tuple[bool, str] | None:
    """Return whether a family's curves have errors, and their suffix; None if it has none."""
    kinds = []
    for file in dict.fromkeys([family[len(family) // 2], family[0], family[-1]]):
        try:
            with reading(Path(file.name)):
                record = _read_frame(file)
        except InputError as error:
            problems.append(str(error))
            continue
        kinds.append((record.errors() is not None, _NUMBER.sub("", file.suffix.lower())))
        if kinds[-1][0]:
            break
    return max(kinds, default=None)


def _read_frame(file: Path) -> Record:
    records = read_records(file)
    if len(records) > 1 or records[0].format == SEVERAL:
        raise InputError(f"it holds {len(records)} curves, where a frame has one")
    return records[0]


def _gaps(frames: list[Path]) -> list[Finding]:
    """Return a finding if the counter in the names skips or starts again."""
    counters = [re.findall(r"\d+", file.stem)[-1:] for file in frames]
    steps = np.diff([float(counter[0]) for counter in counters if counter])
    if len(steps) != len(frames) - 1 or not len(steps) or not 0.6 < np.mean(steps == 1) < 1:
        return []
    index = int(np.argmax(steps != 1))
    message = (
        f"The numbering of the files jumps from {frames[index].name} to {frames[index + 1].name}."
    )
    remedy = "Frames are counted by position. If some are missing, give x."
    return [Finding("numbering_jumps", message, remedy)]


def read_frames(files: Sequence[Path]) -> Stack:
    """Read the given files as frames. One that is unreadable is left out, keeping its number."""
    digest = hashlib.sha256()
    template = None
    problems = []

    def load(index: int) -> Record | None:
        nonlocal template
        file = files[index]
        with reading(Path(file.name)):
            content = read_bytes(file)
        digest.update(content)
        if template and (record := template.read(content)):
            return record
        try:
            record = _read_frame(file)
        except InputError as error:
            problems.append(f"{file.name}: {error}.")
            return None
        if index & (index - 1) == 0:  # ever more rarely, in case the frames all differ
            template = _Template.of(content, record) or template
        return record

    stack = stack_records([file.name for file in files], load)
    if len(problems) > len(files) / 2:
        raise InputError(f"most frames cannot be read. {problems[0]}")
    stack.format, stack.sha256 = f"{len(files)} frames of {stack.format}", digest.hexdigest()
    stack.findings += [
        Finding("unreadable_frame", text, "It was left out.") for text in problems[:5]
    ]
    return stack


@dataclass(frozen=True, eq=False)
class _Template:
    """How one frame was read. Another with the very same q column is read alike, unsearched."""

    record: Record
    block: Block
    opening: str
    columns: tuple[int, ...]

    @classmethod
    def of(cls, content: bytes, record: Record) -> _Template | None:
        """Return the template of a frame whose columns are those of one unbroken table."""
        if record.shadow is not None or "canSAS" in record.format:
            return None
        lines = split_lines(decode(content))
        for block in find_blocks(lines)[0]:
            columns = [
                [np.array_equal(column, wanted, equal_nan=True) for column in block.values.T]
                for wanted in (record.q, record.intensity, record.sigma)
                if wanted is not None
            ]
            if all(sum(matches) == 1 for matches in columns) and not block.damaged:
                line = lines[block.lines[0]]
                opening = "".join(line.partition(next(filter(None, block.dialect.split(line))))[:2])
                return cls(record, block, opening, tuple(found.index(True) for found in columns))
        return None

    def read(self, content: bytes) -> Record | None:
        """Return the frame in `content`, or None if it is laid out in any other way."""
        lines = split_lines(decode(content))
        dialect, shape = self.block.dialect, self.block.values.shape
        low = next((i for i, line in enumerate(lines) if line.startswith(self.opening)), len(lines))
        high = low + shape[0]
        if high >= len(lines) or any(
            len(dialect.row(lines[i])) == shape[1] for i in (low - 1, high)
        ):
            return None
        values = dialect.table(lines[low:high])
        if values is None or values.shape != shape:
            return None
        q, intensity, *sigma = (values[:, column] for column in self.columns)
        if not (q == self.record.q).all():
            return None
        return replace(self.record, intensity=intensity, sigma=sigma[0] if sigma else None)
