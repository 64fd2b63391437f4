"""The one exception that bad input raises."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` (a file, a table, a component) before any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest of `choices`, or else lists them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_lower_case.values())}."
