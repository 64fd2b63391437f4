"""The [parameters] table of a job, and the ways in which a job writes one value."""

from __future__ import annotations

import keyword
import math
from collections.abc import Mapping
from typing import Any

from pydantic import StrictFloat

from sasweave.errors import InputError, located
from sasweave.jobs.expression_text import parse
from sasweave.jobs.schema import JobTable, validated
from sasweave.numerics.expressions import Expression, Value
from sasweave.parameters import LogNormal, Normal, Parameter, Uniform

_FORMS = (
    "a number, { mean, sd }, { min, max, start }, { median, log_sd } or an expression in quotes"
)


class _Prior(JobTable):
    mean: StrictFloat | None = None
    sd: StrictFloat | None = None
    median: StrictFloat | None = None
    log_sd: StrictFloat | None = None
    min: StrictFloat | None = None
    max: StrictFloat | None = None
    start: StrictFloat | None = None


class Parameters:
    """The named values of a job. They may refer to each other in any order.

    Attributes
    ----------
    named
        The value of every entry.
    derived
        The entries that are expressions of free parameters.
    """

    def __init__(self, table: Mapping[str, Any] | None = None) -> None:
        self._table = {} if table is None else table
        if not isinstance(self._table, Mapping):
            raise InputError("parameters must be a table: write [parameters] above its entries")
        self.named: dict[str, Value] = {}
        self._texts: dict[str, Value] = {}
        self._open: list[str] = []
        for name in self._table:
            if not name.isidentifier() or keyword.iskeyword(name):
                raise InputError(
                    f"parameters: '{name}' cannot be used in expressions. Choose another name, of "
                    "letters, digits and _, that starts with a letter"
                )
            self._look_up(name)
        self.derived: dict[str, Expression] = {
            name: value
            for name, spec in self._table.items()
            if isinstance(spec, str) and isinstance(value := self.named[name], Expression)
        }

    def value(self, spec: Any, name: str) -> Value:
        """Return the value that `spec` stands for. A new free parameter is called `name`.

        Errors start with `name`.
        """
        with located(name):
            return self._value(spec, name)

    def _look_up(self, name: str) -> Value:
        if name not in self.named:
            if name in self._open:
                circle = " -> ".join([*self._open[self._open.index(name) :], name])
                raise InputError(f"these definitions go round in a circle: {circle}")
            self._open.append(name)
            with located(f"parameters.{name}"):
                self.named[name] = self._value(self._table[name], name)
            self._open.pop()
        return self.named[name]

    def _value(self, spec: Any, name: str) -> Value:
        if isinstance(spec, str):
            if spec not in self._texts:
                self._texts[spec] = parse(spec, self._table, self._look_up)
            return self._texts[spec]
        if isinstance(spec, Mapping):
            return _free(validated(_Prior, spec).model_dump(exclude_none=True), name)
        if isinstance(spec, int | float) and not isinstance(spec, bool) and math.isfinite(spec):
            return float(spec)
        raise InputError(f"give {_FORMS}, not {spec!r}")


def _free(given: dict[str, Any], name: str) -> Parameter:
    match sorted(given.keys() - {"min", "max", "start"}):
        case ["mean", "sd"]:
            return Normal(**given, name=name)
        case ["log_sd", "median"]:
            return LogNormal(**given, name=name)
        case []:
            return Uniform(**given, name=name)
        case keys:
            raise InputError(f"a prior with {' and '.join(keys)} is incomplete. Give {_FORMS}")
