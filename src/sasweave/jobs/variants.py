"""The conditions of a study and the candidates of a plan: a job with some keys changed."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from sasweave.errors import InputError, did_you_mean, located
from sasweave.studies.trial import MAX_CONDITIONS

_PRIOR_KEYS = {"mean", "sd", "median", "log_sd", "min", "max", "start"}
_ENTRY = re.compile(r"(\w+)\[(\d+)\]")
_Keys = tuple[str, ...]


class Sides(NamedTuple):
    """A job's tables as they are simulated and as they are fitted."""

    truth: dict[str, Any]
    fit: dict[str, Any]


class _Route(dict[str, Any]):
    """The keys that lead to a swept value. They may lead into a prior, which a table replaces."""


def in_lower_case(job: Mapping[str, Any]) -> dict[str, Any]:
    """Return a job or a variant with its own keys and its datasets' as a schema would read them.

    Tables are merged before they are checked, so both must be spelt alike by then.
    """
    spelt = _lowered(job)
    for key in ("truth", "fit", "sweep"):
        if table := within(spelt, key):
            spelt[key] = in_lower_case(table)
    if datasets := within(spelt, "datasets"):
        spelt["datasets"] = {
            name: _lowered(table) if isinstance(table, dict) else table
            for name, table in datasets.items()
        }
    return spelt


def _lowered(table: Mapping[str, Any]) -> dict[str, Any]:
    spelt = {}
    for given, value in table.items():
        key = given if "." in given else given.lower()  # a sweep's path may hold the user's names
        if key in spelt:
            raise InputError(f"'{key}' is given twice, in different letter case")
        spelt[key] = value
    return spelt


def variants(
    named: Mapping[str, Mapping[str, Any]], sweep: Any, key: str
) -> dict[str, list[Mapping[str, Any]]]:
    """Return the changes that make each variant under the table `key`, with sweeps expanded."""
    expanded: dict[str, list[Mapping[str, Any]]] = {}
    common = list(_swept(sweep))
    for name, given in (named or ({"": {}} if common else {})).items():
        with located(f"{key}.{name}" if name else "sweep"):
            table = in_lower_case(given)
            axes = [*_swept(table.get("sweep", {})), *common]
            if len(expanded) + math.prod(len(values) for _, values in axes) > MAX_CONDITIONS:
                raise InputError(f"this makes more than {MAX_CONDITIONS:,} {key}; sweep less")
            own = {key: value for key, value in table.items() if key != "sweep"}
            for values in product(*(values for _, values in axes)):
                chosen = [(keys, value) for (keys, _), value in zip(axes, values, strict=True)]
                label = ", ".join(filter(None, [name, *(_label(*item) for item in chosen)]))
                if label in expanded:
                    raise InputError(f"'{label}' occurs twice; remove one")
                expanded[label] = [own, *(_route(*item) for item in chosen)]
    return expanded


def _swept(table: Any, keys: _Keys = ()) -> Iterator[tuple[_Keys, list[Any]]]:
    if isinstance(table, Mapping):
        for key, item in table.items():
            yield from _swept(item, (*keys, key) if keys else tuple(key.split(".")))
    elif keys and isinstance(table, list) and table:
        yield keys, table
    else:
        raise InputError(
            f"{'.'.join(('sweep', *keys))}: give a key and the list of its values, such as "
            "sweep.datasets.saxs.points = [400, 900]"
        )


def _label(keys: _Keys, value: Any) -> str:
    path = ".".join(key for key in keys if key not in ("datasets", "parameters", "model"))
    text = json.dumps(value, default=str, ensure_ascii=False).replace('"', "")
    return f"{path or keys[-1]}={text}"


def _route(keys: _Keys, value: Any) -> Any:
    return _Route({keys[0]: _route(keys[1:], value)}) if keys else value


def sides(base: Mapping[str, Any], changes: Sequence[Mapping[str, Any]]) -> Sides:
    """Return a job after `changes`.

    What stands under ``truth`` or ``fit`` changes that side alone. Any other key changes both,
    except that a prior, whether added, replaced or replacing, concerns only the fit.
    """
    truth = _merged(None, _common(base))
    fit = _merged(truth, _side(base, "fit"), ("fit",))
    for change in changes:
        truth = _changed_sample(truth, _common(change))
        fit = _merged(_merged(fit, _common(change)), _side(change, "fit"), ("fit",))
    for change in (base, *changes):
        truth = _merged(truth, _side(change, "truth"), ("truth",))
    for side in (truth, fit):
        _check_additions(base, side, [truth, fit])
    return Sides(truth, fit)


def _check_additions(base: Mapping[str, Any], side: dict[str, Any], both: list[Any]) -> None:
    """Refuse a new name that looks like a slip, since it would leave the job as it was."""
    datasets, parameters = within(base, "datasets"), within(base, "parameters")
    for name in within(side, "datasets").keys() - datasets.keys():
        if not within(side, "datasets", name).keys() & {"file", "q_range"}:
            raise InputError(
                f"datasets.{name}: a new dataset needs a file or a q_range. "
                + did_you_mean(name, datasets)
            )
    for name, value in within(side, "parameters").items():
        if name not in parameters and not isinstance(value, str) and name not in _words(both):
            choices = did_you_mean(name, parameters) if parameters else "Write model.KEY instead."
            raise InputError(f"parameters.{name} is new, and nothing uses it. {choices}")


def _words(value: Any) -> Iterator[str]:
    """Yield the names in all expressions within `value`."""
    if isinstance(value, str):
        yield from re.findall(r"\w+", value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)


def _common(change: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in change.items() if key not in Sides._fields}


def _side(change: Mapping[str, Any], side: str) -> Mapping[str, Any]:
    table = change.get(side, {})
    if not isinstance(table, Mapping) or table.keys() - {"parameters", "model", "datasets"}:
        raise InputError(f"{side} is a table that may hold parameters, model and datasets only")
    return table


def _changed_sample(job: dict[str, Any], change: Mapping[str, Any]) -> dict[str, Any]:
    """Return the simulated side after a change to both sides."""
    changed: dict[str, Any] = _merged(job, change, sample=True)
    # A dataset's new key changes what it took from [model], and so may change nothing.
    shared = within(changed, "model")
    for name in within(job, "datasets"):
        for inner, inherited in (((), {"scale", "background"}), (("model",), set(shared))):
            keys = ("datasets", name, *inner)
            table = within(changed, *keys)
            for key in (table.keys() - within(job, *keys).keys()) & inherited & shared.keys():
                table[key] = _merged(shared[key], table[key], (*keys, key), sample=True)
                if table[key] == shared[key]:
                    del table[key]
    return changed


def within(table: Any, *keys: str) -> dict[str, Any]:
    """Return the table under `keys`, or an empty one if there is none."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def _is_prior(value: Any, keys: _Keys) -> bool:
    """Return whether `value` is a prior, or the route to one of a prior's numbers."""
    holds_names = not keys or keys[-1] in ("parameters", "datasets", "model", "weights")
    given = {key.lower() for key in value} if isinstance(value, dict) else set()
    return bool(given) and given <= _PRIOR_KEYS and not holds_names


def _merged(old: Any, new: Any, keys: _Keys = (), *, sample: bool = False) -> Any:
    """Return a copy of `old` with `new` laid over it. In the `sample`, priors stay as they were."""
    prior = _is_prior(old, keys) or _is_prior(new, keys)
    another = "model" in keys and _is_another_model(old, new, keys)
    if sample and old is not None:
        if prior:
            return old
        if another:
            place = ".".join(keys)
            raise InputError(
                f"{place} makes another model. Write fit.{place} to fit with it, truth.{place} to "
                "simulate with it, or both"
            )
        if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            return [_merged(*pair, keys, sample=True) for pair in zip(old, new, strict=True)]
    if not isinstance(new, dict):
        return new
    whole = (another or prior or keys[-1:] == ("noise",)) and not isinstance(new, _Route)
    table = dict(old) if isinstance(old, dict) and not whole else {}
    extends_sample = sample and old is not None and keys != ("parameters",)
    for key, value in new.items():
        if (entry := _ENTRY.fullmatch(key)) and keys[-1:] != ("dispersity",):
            key, index = entry[1], int(entry[2])
            items = table.get(key)
            if not (isinstance(items, list) and index < len(items)):
                raise InputError(f"{'.'.join(keys)} has no {entry[0]} to change")
            item = _merged(items[index], value, (*keys, key), sample=sample)
            table[key] = [*items[:index], item, *items[index + 1 :]]
        elif not (extends_sample and key not in table and _is_prior(value, (*keys, key))):
            absent: Any = {} if extends_sample and key == "model" else None
            table[key] = _merged(table.get(key, absent), value, (*keys, key), sample=sample)
    return table


def _is_another_model(old: Any, new: Any, keys: _Keys) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return "name" in old and "name" in new and old["name"] != new["name"]
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new)
    return keys[-1] == "name" and bool(old != new)
