"""Curves from column text: deciding which column is what."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.io import formats, fourth_column
from sasweave.io.blocks import Block, find_blocks, split_lines
from sasweave.io.formats import Format
from sasweave.io.fourth_column import Column4, follows, proportional
from sasweave.io.record import DECONVOLVED, Record
from sasweave.io.titles import Role, find_titles, roles_of
from sasweave.io.units import Unit, labelled_unit, parse_unit, stated_unit
from sasweave.numerics.arrays import Array

SEVERAL = "a table of several curves"

_PDH_UNIT = re.compile(r'<column key="X">\s*<value key="unit">([^<]*)')
_MOST_COLUMNS_OF_ONE_CURVE = 8


def read_columns(text: str, suffix: str, column4: Column4, *, wide: bool = False) -> list[Record]:
    """Return the curves in a text. With `wide`, a lone table is expected to hold several."""
    lines = split_lines(text)
    kind, first = formats.recognise(lines, suffix)
    blocks, prose = find_blocks(lines, first=first)
    if kind is formats.GNOM:
        blocks = [block for block in blocks if block.values.shape[1] == 5]
    everywhere = "\n".join(prose)
    pdh = _PDH_UNIT.search(everywhere)
    unit = labelled_unit(pdh[1], "the unit in the XML footer") if pdh else stated_unit(prose)
    if unit is None and kind.in_angstroms:
        unit = Unit("1/A", f"the format ({kind.name}) fixes it")

    records: list[Record] = []
    refusals = []
    for block in blocks:
        try:
            found = _from_block(
                block, kind, column4, wide and len(blocks) == 1 and kind is formats.PLAIN
            )
        except InputError as error:
            refusals.append(f"the table at line {block.lines[0] + 1}: {error}")
            continue
        own = stated_unit(block.heading) if len(blocks) > 1 else None
        for record in found:
            record.unit = record.unit or own or unit
            record.deconvolved = DECONVOLVED in everywhere
            if len(blocks) > 1 and not record.title:
                record.title = _caption(block)
            _describe_rows(record, block, lines)
        records += found
    if not records:
        raise InputError(
            refusals[0]
            if refusals
            else f"{'no table of numbers was found' if text.strip() else 'the file is empty'}. "
            "Give columns of q, I and sigma as text, canSAS XML or NXcanSAS"
        )
    for record in records:
        record.notes += [f"Skipped {refusal}." for refusal in refusals[:3]]
    return records


def _caption(block: Block) -> str:
    """Return the nearest line above a table that is not its titles."""
    titles = find_titles(block)
    others = [
        line for line in block.heading[-3:] if not titles or not all(t in line for t in titles)
    ]
    return others[-1].strip('#%!",; \t')[:80] if others else ""


def _describe_rows(record: Record, block: Block, lines: list[str]) -> None:
    record.notes.insert(0, f"The data are on lines {block.lines[0] + 1}-{block.lines[-1] + 1}.")
    if block.damaged:
        count, first = len(block.damaged), block.damaged[0]
        record.dropped["the line is damaged or incomplete"] = count
        message = (
            f"Left out {count} line{'s' * (count > 1)} unlike the rest of the table, starting "
            f"with line {first + 1}: {lines[first].strip()[:60]!r}."
        )
        record.findings.append(Finding("damaged_rows", message, "Check the file."))


def _from_block(block: Block, kind: Format, column4: Column4, wide: bool) -> list[Record]:
    values = block.values
    if len(values) < 2:
        raise InputError("one row is not a curve")
    if _holds_frames_in_rows(block):
        block = _transposed(block)
        values, titles, wide = block.values, list(block.heading), True
    else:
        titles = find_titles(block)
    if len(titles) < values.shape[1]:
        values = _without_empty_or_counting_columns(values)
    width = values.shape[1]
    titles = titles[:width]
    roles = roles_of(titles) + ["unknown"] * (width - len(titles))
    titles += [""] * (width - len(titles))
    layout = ("q", "model") if kind.calculated else kind.layouts.get(width)
    groups = _groups(values, roles, titles, block)
    if layout and (kind is formats.GNOM or kind.calculated or "model" not in roles):
        roles = [*layout, *["other"] * (width - len(layout))]  # type: ignore[list-item]
        like_data = [follows(column, values[:, 1]) for column in values.T[2:4]]
        if layout[2:] == ("sigma", "model") and like_data == [True, False]:  # an older order
            roles[2:4] = ["model", "sigma"]
    elif len(groups) == 1 and (wide or _is_wide(roles, titles)):
        return _side_by_side(values, roles, titles, block, column4)
    records = []
    for name, rows in groups.items():
        for record in _one_curve(values[rows], [*roles], titles, kind, column4):
            record.title, record.format = name, SEVERAL if name else record.format
            record.unit = _title_unit(titles, roles.index("q") if "q" in roles else 0, block)
            records.append(record)
    return records


def _groups(
    values: Array, roles: list[Role], titles: list[str], block: Block
) -> Mapping[str, list[int] | slice]:
    """Return the rows of each curve, where one column says which curve a row belongs to."""
    labels = list(block.labels)
    q = values[:, roles.index("q") if "q" in roles else 0]
    if not labels and "q" in roles and len(np.unique(q)) < 0.7 * len(q):
        keys = (values[:, i] for i, role in enumerate(roles) if role == "unknown" and titles[i])
        key = next((key for key in keys if 1 < len(np.unique(key)) <= len(key) / 5), ())
        labels = [f"{value:.10g}" for value in key]
    groups = defaultdict(list)
    for row, label in enumerate(labels):
        groups[label].append(row)
    return groups if 1 < len(groups) <= len(q) / 5 else {"": slice(None)}


def _title_unit(titles: list[str], column: int, block: Block) -> Unit | None:
    """Return the unit in the title of a q column, or in a row of units under the titles."""
    unit = stated_unit([titles[column]])
    if unit is None and titles[column] and block.heading:
        cells = block.dialect.split(block.heading[-1].lstrip("#%! "))
        bracket = re.search(r"[(\[]([^()\[\]]*)[)\]]", titles[column])
        for label in [*cells[column : column + 1], *(bracket.groups() if bracket else ())]:
            if parse_unit(label):
                return labelled_unit(label, "the unit of its column")
    return unit


def _without_empty_or_counting_columns(values: Array) -> Array:
    """Drop the margins of a spreadsheet, the gaps of doubled tabs and a column of row numbers."""
    filled = np.sum(~np.isnan(values), axis=0) > 0
    values, filled = values[:, filled.argmax() :], filled[filled.argmax() :]
    if len(filled) < 2 or not filled[1]:
        values = values[:, filled]
    if values.shape[1] > 2 and values[0, 0] % 1 == 0 and (np.diff(values[:, 0]) == 1).all():
        values = values[:, 1:]
    if values.shape[1] < 2:
        raise InputError("it has only one column. Give q and I side by side")
    return values


def _one_curve(
    values: Array, roles: list[Role], titles: list[str], kind: Format, column4: Column4
) -> list[Record]:
    """Return the curve in some columns. Those of unknown role get one by their place."""
    notes, findings = [], []
    if "q" not in roles:
        roles[0] = "q"
    start = roles.index("q")
    after = range(start + 1, len(roles))
    unknown = [index for index in after if roles[index] == "unknown"]
    if "intensity" not in roles and start + 1 in unknown:
        roles[unknown.pop(0)] = "intensity"
    if "intensity" not in roles and "model" not in roles:
        raise InputError(f"no column is the intensity; the titles are {', '.join(titles)}")
    intensity = values[:, roles.index("intensity" if "intensity" in roles else "model")]
    if start + 2 in unknown and "sigma" not in roles and follows(values[:, start + 2], intensity):
        roles[unknown.pop(0)] = "model"
        notes.append("Column 3 follows the intensity, so it was taken as a model, not as errors.")
    if "sigma" not in roles and unknown and unknown[0] <= start + 3:
        third = unknown.pop(0)
        if third == start + 2 or not follows(values[:, third], intensity):
            roles[third] = "sigma"
            if titles[third]:
                message = f"The column '{titles[third]}' was taken as the errors, by its place."
                findings.append(Finding("errors_by_place", message, "Title it sigma if it is."))
    if roles[start + 2 : start + 4] == ["sigma", "sigma"]:  # the second may be that of q
        roles[start + 3], titles = "unknown", [*titles[: start + 3], "", *titles[start + 4 :]]
    if start + 3 in unknown and "model" not in roles and follows(values[:, start + 3], intensity):
        roles[start + 3] = "model"
    if len(roles) == 6 and not titles[5] and _is_shadow(values, kind):
        roles[3:] = ["dq" if kind is formats.NIST else "unknown", "other", "shadow"]

    def column(role: Role) -> Array | None:
        return values[:, roles.index(role)] if role in roles else None

    record = Record(kind.name, values[:, start], intensity, column("sigma"), notes=notes)
    record.findings = findings
    record.model, record.shadow = column("model"), column("shadow")
    if record.shadow is not None and (record.shadow < 0).any():  # USANS repeats the slit there
        record.shadow = np.where(record.shadow < 0, 1.0, record.shadow)
    _check(record)
    if "model" in roles and "intensity" in roles:
        notes.append(f"Column {roles.index('model') + 1} is a calculated curve, and was not used.")
    index = roles.index("dq") if "dq" in roles else start + 3
    if index >= len(roles):
        if column4 not in ("auto", "ignore"):
            raise InputError(f"column4 is '{column4}', but there is no fourth column")
        return [record]
    if column4 == "auto" and roles[index] != "dq" and (roles[index] != "unknown" or titles[index]):
        if roles[index] == "unknown":
            findings.append(fourth_column.ignored(f"its title is '{titles[index]}'"))
        return [record]
    title = (titles[index] or "sigmaQ") if roles[index] == "dq" else ""
    return fourth_column.apply(record, values[:, index], title, column4)


def _is_shadow(values: Array, kind: Format) -> bool:
    """Say whether six untitled columns end with NIST's mean q and shadow factor."""
    q, mean_q, shadow = values[:, 0], values[:, 4], values[:, 5]
    return kind is formats.NIST or (follows(mean_q, q) and bool(np.median(shadow) == 1))


def _check(record: Record) -> None:
    """Refuse a table that is not a curve, and doubt errors that were not measured."""
    rows = record.usable()[0]
    if np.sum(record.q < 0) > 0.1 * len(record.q) > 500:
        raise InputError("much of column 1 is negative, as in a detector image. Reduce it to I(q)")
    if np.ptp(record.q[rows]) == 0:
        raise InputError("it has only one usable value of q. The columns must be q, I and sigma")
    sigma = record.errors()
    if sigma is not None and proportional(sigma[rows], record.intensity[rows]):
        fraction = np.max(sigma[rows]) / np.max(np.abs(record.intensity[rows]))
        message = (
            f"The errors are {fraction:.2g} of the intensity throughout, so were not measured."
        )
        remedy = "Check that this column is sigma, and do not rely on chi2."
        record.findings.append(Finding("errors_proportional", message, remedy))
    elif sigma is not None and np.mean(sigma < 0) > 0.1:
        raise InputError("its errors are often negative. The columns must be q, I and sigma")


def _is_wide(roles: list[Role], titles: list[str]) -> bool:
    """Say whether a table holds several curves."""
    if roles.count("q") > 1 or roles.count("intensity") > 1:
        return True
    if 1 < roles.count("sigma") == roles.count("unknown") + roles.count("intensity"):
        return True
    stems = Counter(re.sub(r"[-+.,\d]+", "#", title) for title in titles[1:] if title)
    if any(count > 1 for count in stems.values()) and "intensity" not in roles:
        return True
    return len(roles) > _MOST_COLUMNS_OF_ONE_CURVE and "intensity" not in roles


def _holds_frames_in_rows(block: Block) -> bool:
    """Say whether the line above a wide table lists q, while its first column does not."""
    if not block.heading or block.values.shape[1] <= _MOST_COLUMNS_OF_ONE_CURVE:
        return False
    corner, *cells = block.dialect.split(block.heading[-1].lstrip("#"))
    q = np.array([block.dialect.number(cell) for cell in cells], dtype=float)
    if (
        len(q) != block.values.shape[1] - (not block.labels)
        or not (np.diff(q) > 0).all()
        or not (q % 1).any()
    ):
        return False
    return bool(
        block.labels or re.match(r"(?i)frame|time|t\b", corner) or not any(block.values[:, 0] % 1)
    )


def _transposed(block: Block) -> Block:
    """Return a table of frames in rows as one of frames in columns, with its titles as heading."""
    q = [block.dialect.number(cell) for cell in block.dialect.split(block.heading[-1])[1:]]
    values = np.column_stack([np.array(q, dtype=float), block.values[:, -len(q) :].T])
    names = block.labels or map(str, block.values[:, 0])
    return replace(block, values=values, heading=("q", *names), labels=())


def _side_by_side(
    values: Array, roles: list[Role], titles: list[str], block: Block, column4: Column4
) -> list[Record]:
    """Return the curves of a table with one q column for all, or one for each."""
    if not any(titles) and block.heading:
        cells = block.dialect.split(block.heading[-1])
        titles = cells if len(cells) == len(titles) else titles
    if "q" not in roles:
        repeats = (values == values[:, :1]).sum(axis=0) == np.isfinite(values[:, 0]).sum()
        roles = ["q" if repeat else "unknown" for repeat in repeats]
        roles[0] = "q"
    starts = [index for index, role in enumerate(roles) if role == "q"]
    if len(starts) > 1:
        records = []
        for low, high in zip(starts, [*starts[1:], len(roles)], strict=True):
            group = values[~np.isnan(values[:, low:high]).all(axis=1), low:high]
            for record in _one_curve(
                group, roles[low:high], titles[low:high], formats.PLAIN, column4
            ):
                record.format, record.title = SEVERAL, titles[low + 1]
                record.unit = _title_unit(titles, low, block)
                records.append(record)
        return records

    rest = [i for i, role in enumerate(roles) if role in ("intensity", "sigma", "unknown", "other")]
    rest = [i for i in rest if titles[i] or (i > starts[0] and not np.isnan(values[:, i]).all())]
    errors = [i for i in rest if roles[i] == "sigma"]
    notes = []
    if not errors and _alternate(values[:, rest]):
        errors = rest[1::2]
        notes.append("The columns after q were taken as intensity and error in turn.")
    if not errors and len(rest) < 6 and not any(titles) and _alternate(values[:, rest[:2]]):
        raise InputError("it looks like one curve with errors. If it is a series, title its frames")
    intensities = sorted(set(rest) - set(errors))
    if errors and len(errors) != len(intensities):
        raise InputError(
            f"it has {len(intensities)} columns of intensity and {len(errors)} of errors. Give "
            "each curve one of each"
        )
    unit = _title_unit(titles, starts[0], block)
    q = values[:, starts[0]]
    records = [
        Record(SEVERAL, q, values[:, i], title=titles[i], unit=unit, notes=[*notes])
        for i in intensities
    ]
    for record, index in zip(records, errors, strict=False):
        record.sigma = values[:, index]
    return records


def _alternate(values: Array) -> bool:
    """Say whether untitled columns are intensity, error, intensity, error and so on."""
    if values.shape[1] % 2 or not values.size or (values[:, 1::2] < 0).any():
        return False
    sizes = np.nansum(np.abs(values), axis=0)
    intensities, errors = sizes[::2], sizes[1::2]
    # Errors are far below their intensities or else, around zero, the only ones never negative.
    return bool(np.mean(errors < 0.5 * intensities) > 0.9 or np.mean(values[:, ::2] < 0) > 0.02)
