"""Validation of a job's tables, with messages that name the key and the remedy."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, Protocol, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from sasweave.errors import InputError, did_you_mean
from sasweave.findings import Progress
from sasweave.results import Result


class Compute(Protocol):
    """A job's calculation, with its data already read."""

    def __call__(self, *, progress: Progress | None = None) -> Result:
        """Run it."""


class JobTable(BaseModel):
    """A table of a job file. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _spelt_as_declared(cls, table: Any) -> Any:
        """Accept keys and named choices in any letter case. Refuse other keys, and true for 1."""
        if not isinstance(table, Mapping):
            return table
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        spelt = {}
        for given, value in table.items():
            key = _matching(given, fields)
            if key not in fields:
                raise InputError(f"unknown key '{given}'. {did_you_mean(given, fields)}")
            if key in spelt:
                raise InputError(f"'{key}' is given twice, in different letter case")
            annotation = fields[key].annotation
            choices = _choices(annotation)
            if isinstance(value, bool) and _is_number(annotation):  # pydantic would take 1 or 0
                wanted = " or ".join(["a number", *map(repr, choices)])
                raise InputError(f"{key} should be {wanted}, not {str(value).lower()}")
            spelt[key] = _matching(value, choices)
        return spelt


def _matching(value: Any, choices: Collection[str]) -> Any:
    """Return the choice that `value` is but for letter case, or else `value`."""
    if not isinstance(value, str) or value in choices:
        return value
    return next((choice for choice in choices if choice.lower() == value.lower()), value)


def _choices(annotation: Any) -> list[str]:
    """Return the texts among a type's literals."""
    if isinstance(annotation, str):
        return [annotation]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _is_number(annotation: Any) -> bool:
    """Return whether a type takes a single number, and no flag."""
    parts = () if get_origin(annotation) in (list, tuple, dict) else get_args(annotation)
    return annotation in (int, float) or (bool not in parts and any(map(_is_number, parts)))


T = TypeVar("T", bound=JobTable)


def validated(schema: type[T], table: Any) -> T:
    """Return `table` checked against `schema`, or raise an `InputError` that names the key."""
    try:
        return schema.model_validate(table)
    except ValidationError as error:
        problems = [(_key_path(table, item["loc"]), item) for item in error.errors()]
        # A union reports once for each alternative: the deepest complaint is the informative one.
        path = max((path for path, _ in problems), key=len)
        items = [item for place, item in problems if place == path]
        own = [str(item["ctx"]["error"]) for item in items if item["type"] == "value_error"]
        missing = [f"'{item['loc'][-1]}' is missing" for item in items if item["type"] == "missing"]
        other = dict.fromkeys(_expectation(item) for item in items)
        message = (own or missing or [f"{', or '.join(other)}, not {items[0]['input']!r}"])[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
        raise InputError(f"{place[1:]}: {message}" if place else message) from None


def _expectation(problem: Mapping[str, Any]) -> str:
    """Return pydantic's complaint in the words of a job file."""
    if problem["type"] in ("model_type", "dict_type"):
        return "should be a table"
    if problem["type"] == "tuple_type":
        return "should be a list"
    return str(problem["msg"]).removeprefix("Input ")


def _key_path(table: Any, location: tuple[int | str, ...]) -> tuple[int | str, ...]:
    """Return the parts of pydantic's error location that are keys in the user's file."""
    path = []
    for key in location:
        key = _matching(key, table) if isinstance(table, Mapping) else key
        in_list = isinstance(table, list) and isinstance(key, int) and key < len(table)
        if in_list or (isinstance(table, Mapping) and key in table):
            path.append(key)
            table = table[key]
    return tuple(path)
