"""What every task's result offers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from html import escape
from typing import Any, ClassVar

import numpy as np

from sasweave.findings import Finding
from sasweave.tables import Table

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """The outcome of a task.

    A result holds plain data only (numbers, text, arrays, tuples, mappings with text keys and
    dataclasses of these), its input data among them, so it can be stored and drawn without the
    objects that made it. Subclasses are declared with the same dataclass options as this class.

    Attributes
    ----------
    findings
        What to know before trusting the numbers.
    assumptions
        Everything that was assumed, as sentences grouped under headings.
    """

    task: ClassVar[str]
    findings: tuple[Finding, ...]
    assumptions: Mapping[str, tuple[str, ...]]

    @abstractmethod
    def tables(self) -> tuple[Table, ...]:
        """Return the numbers that a reader wants, the most important first."""

    @abstractmethod
    def _summary(self) -> dict[str, Any]:
        """Return the task's own keys of `to_dict`."""

    def to_dict(self) -> dict[str, Any]:
        """Return the content of ``result.json``. A number that is not finite becomes None."""
        summary: dict[str, Any] = plain(
            {
                "format_version": FORMAT_VERSION,
                "task": self.task,
                "findings": [asdict(finding) for finding in self.findings],
                **self._summary(),
                "assumptions": self.assumptions,
            }
        )
        return summary

    def __repr__(self) -> str:
        findings = ["\n".join(map(str, self.findings))] if self.findings else []
        return "\n\n".join([*map(str, self.tables()), *findings])

    def _repr_html_(self) -> str:
        findings = "".join(f"<p>{escape(str(finding))}</p>" for finding in self.findings)
        return findings + "".join(table._repr_html_() for table in self.tables())


def plain(value: Any) -> Any:
    """Return `value` made of the types that JSON has."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
