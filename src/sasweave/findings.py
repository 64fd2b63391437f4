"""What an analysis tells its caller besides numbers: findings, and progress while it runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the steps finished and the steps in all (0 if unknown)."""

COMPILING = "Compiling the fitting engine. This takes some seconds, and happens only once"
"""The step that a `Progress` is told of on first use."""


@dataclass(frozen=True)
class Finding:
    """Something to know before trusting a result.

    Attributes
    ----------
    code
        A stable identifier, such as ``"misfit"``.
    message
        What was seen, and where.
    remedy
        What to do about it.
    """

    code: str
    message: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"[{self.code}] {self.message} {self.remedy}".rstrip()
