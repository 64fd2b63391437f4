"""Colours that colour-blind readers can tell apart."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

INK, GREY, PALE = "#1a1a1a", "#808080", "#c8c8c8"
# From Okabe and Ito's set, without the yellow, which is lost on white.
BLUE, RED, GREEN, PINK, ORANGE, SKY = _DISTINCT = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
)  # fmt: skip
SEQUENTIAL = (  # viridis
    "#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30",
    "#fde725",
)  # fmt: skip
DIVERGING = ("#053061", "#2f79b5", "#9bc9e0", "#f7f7f7", "#f7b799", "#c43c3c", "#67001f")
MOST_DISTINCT = len(_DISTINCT)


def ramp(anchors: tuple[str, ...], count: int) -> NDArray[np.uint8]:
    """Return `count` colours, as rows of red, green and blue, that run through `anchors`."""
    channels = np.array([list(bytes.fromhex(anchor[1:])) for anchor in anchors]).T
    at = np.linspace(0, len(anchors) - 1, count)
    rows = np.column_stack([np.interp(at, range(len(anchors)), channel) for channel in channels])
    return rows.round().astype(np.uint8)


def ordered_colours(count: int) -> tuple[str, ...]:
    """Return colours from dark to light, for curves that have an order."""
    return tuple(f"#{row.tobytes().hex()}" for row in ramp(SEQUENTIAL[:-1], count))


def colours(count: int) -> tuple[str, ...]:
    """Return a colour for each of `count` curves."""
    return _DISTINCT[:count] if count <= MOST_DISTINCT else ordered_colours(count)


def in_groups(names: Sequence[str]) -> dict[str, list[str]]:
    """Split names evenly into groups that each have distinct colours, by a suffix for each."""
    groups = np.array_split(range(len(names)), math.ceil(len(names) / MOST_DISTINCT))
    return {
        f"-{number}" if len(groups) > 1 else "": [names[n] for n in group]
        for number, group in enumerate(groups, 1)
    }
