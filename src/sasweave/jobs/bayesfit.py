"""Converting an input file of BayesFit 2.8, whose lines answer its prompts in turn."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, NamedTuple

from sasweave import io
from sasweave.errors import InputError, did_you_mean, located
from sasweave.io.decoding import read_text
from sasweave.toml_text import comment, entry, relative, table_names


class _Layout(NamedTuple):
    """The order in which a BayesFit model asks for priors, and what they are here.

    After the `shared` keys come each curve's `contrasts`, then any `late` keys, then each curve's
    scale and background, then any `last` keys. A key that ends in [] gets one more list entry.
    """

    name: str
    shared: str
    contrasts: int = 0
    curves: int = 1
    relative: bool = True  # whether a first contrast of 1 is understood
    late: str = ""
    last: str = ""
    smeared: bool = False


def _shells(count: int, **options: Any) -> _Layout:
    asked = count - options.get("relative", True)
    return _Layout("multishell", "radii[] " * count, asked, **options)


def _stack(count: int, **options: Any) -> _Layout:
    return _Layout("stacked_cylinders", "radius " + "lengths[] " * count, count - 1, **options)


_MODELS = {
    "sphere3": _Layout("sphere", "radius"),
    "cylinder": _Layout("cylinder", "radius length"),
    "ellipsoid": _Layout("ellipsoid", "equatorial_radius polar_radius"),
    "elliptical_cylinder": _Layout("cylinder", "radius length axis_ratio"),
    "hollow_cylinder": _Layout("stacked_cylinders", "hole_radius radius lengths[]"),
    "coreshell2": _shells(2, relative=False),
    "coreshell3": _shells(3, relative=False),
    "coreshell3_2": _shells(3, relative=False, curves=2),
    "coreshell4_2": _shells(4, relative=False, curves=2),
    "coreshell2_ratio": _shells(2),
    "coreshell3_ratio": _shells(3),
    "coreshell4_ratio": _shells(4),
    "coreshell4_ratio_2": _shells(4, curves=2),
    "coreshell4_ratio_3": _shells(4, curves=3),
    "coreshell4_ratio_2_res": _shells(4, curves=2, smeared=True),
    "coreshell4_ratio_2_T": _Layout("core_shell", "radius " + "thickness[] " * 3, 3, curves=2),
    "coreshell4_ratio_HS_2": _shells(4, curves=2, last="structure.volume_fraction"),
    "stacked_2cyl_sameR_ratio": _stack(2),
    "stacked_3cyl_sameR_ratio": _stack(3),
    "stacked_3cyl_sameR_ratio_2": _stack(3, curves=2),
    "stacked_3cyl_sameR_ratio_smooth": _stack(3, late="roughness"),
}
_CYLINDER_DEFAULTS = ("30 10 0", "100 20 0 180", "1 100", "0 10")  # of empty answers


class _Answers:
    """The file's lines, taken one at a time."""

    def __init__(self, text: str) -> None:
        self.lines, self.taken = text.splitlines(), 0

    def text(self, what: str, default: str | None = None) -> str:
        self.taken += 1
        line = self.lines[self.taken - 1].strip() if self.taken <= len(self.lines) else ""
        if not line and default is None:
            raise InputError(f"line {self.taken} should give {what}, but is empty or missing")
        return line or str(default)

    def numbers(self, what: str, counts: range, default: str | None = None) -> list[float]:
        line = self.text(what, default)
        try:
            values = [float(word) for word in line.replace(",", " ").split()]
        except ValueError:
            values = []
        if len(values) not in counts or any(map(math.isnan, values)):
            raise InputError(f"line {self.taken} should give {what}, not '{line}'")
        return values

    def prior(self, key: str, default: str | None = None) -> dict[str, float]:
        values = self.numbers(f"the prior of {key} (mean, sd, min, max)", range(1, 5), default)
        keys = ("mean", "sd", "min", "max") if len(values) > 1 else ("start",)
        return dict(zip(keys, values, strict=False))


def convert(path: Path, folder: Path) -> str:
    """Return the job, for `folder`, that does what the BayesFit input file at `path` does."""
    answers = _Answers(read_text(path))
    with located(path):
        answers.text("the output folder", "")
        (count,) = answers.numbers("the number of datasets", range(1, 2), "1")
        if count not in (1, 2, 3):
            raise InputError(
                f"line 2 gives {count:g} datasets, and models of 1 to 3 can be converted"
            )
        files = [_data_file(answers.text("a data file"), path) for _ in range(int(count))]
        name = answers.text("the model", "cylinder").replace(" ", "")
        if name not in _MODELS:
            raise InputError(
                f"the model '{name}' cannot be converted. {did_you_mean(name, _MODELS)}"
            )
        layout = _MODELS[name]
        if layout.curves != count:
            raise InputError(f"'{name}' is a model of {layout.curves} datasets, not of {count:g}")
        model, datasets = _priors(answers, layout, _CYLINDER_DEFAULTS if name == "cylinder" else ())
        settings = _alpha(answers)
        answers.text("whether to plot", "")
        answers.text("whether to plot posteriors", "")
        if count > 1:
            _add_weights(answers, datasets, files)
    lines = [
        comment(f"Converted from the BayesFit input file {path.name}."),
        "# Delete alpha, errors and each resolution to get sasweave's safer defaults.",
        *(
            entry(key, value)
            for key, value in {"task": "fit", **settings, "errors": "as_given"}.items()
        ),
        "",
        "[model]",
        *(entry(key, value) for key, value in model.items()),
    ]
    for j, (label, file) in enumerate(zip(table_names(f.stem for f in files), files, strict=True)):
        smearing = {} if layout.smeared and j else {"resolution": "none"}
        table = {"file": relative(file, folder), "q_unit": "1/A", **smearing, **datasets[j]}
        lines += ["", f"[datasets.{label}]", *(entry(key, value) for key, value in table.items())]
    return "\n".join([*lines, ""])


def _data_file(name: str, path: Path) -> Path:
    """BayesFit's paths are relative to where it was run, which is most often here or above."""
    for folder in (Path.cwd(), *path.resolve().parents):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"'{name}' was not found. Convert from the folder that BayesFit was run in")


def _priors(
    answers: _Answers, layout: _Layout, defaults: tuple[str, ...]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    model: dict[str, Any] = {"name": layout.name}
    datasets: list[dict[str, Any]] = [{} for _ in range(layout.curves)]
    fallback = iter(defaults)

    def read(table: dict[str, Any], keys: str) -> None:
        for key in keys.split():
            prior = answers.prior(key.removesuffix("[]"), next(fallback, None))
            if key.endswith("[]"):
                table.setdefault(key[:-2], []).append(prior)
            else:
                table[key] = prior

    read(model, layout.shared)
    for dataset in datasets[:2]:
        if layout.contrasts and layout.relative:
            dataset["model.contrasts"] = [1]
        read(dataset, "model.contrasts[] " * layout.contrasts)
    if layout.curves == 3:  # the third curve sees the core alone
        datasets[2]["model.contrasts"] = [1, 0, 0, 0]
    read(model, layout.late)
    for dataset in datasets:
        read(dataset, "scale background")
    if layout.last:
        model["structure.name"] = "hard_spheres"
        read(model, layout.last)
    return model, datasets


def _alpha(answers: _Answers) -> dict[str, Any]:
    values = answers.numbers("log10 alpha (min, max, steps)", range(1, 4, 2), "-5 5 15")
    if len(values) == 1:
        return {"alpha": 1, "starts": 1}
    return {"alpha": {"log10_range": values[:2], "steps": int(min(values[2], 1e9))}}


def _add_weights(answers: _Answers, datasets: list[dict[str, Any]], files: list[Path]) -> None:
    (scheme,) = answers.numbers("the weighting scheme", range(1, 2), "0")
    weights = [1.0] * len(files)
    if scheme in (1, 2):
        # Not rescaled as the named schemes are, so that the range of alpha keeps its meaning.
        for j, file in enumerate(files):
            (share,) = answers.numbers("good parameters", range(1, 2)) if scheme == 2 else (1.0,)
            weights[j] = share / len(io.read(file, q_unit="1/A"))
    elif scheme in (3, 4):
        weights[int(scheme) - 3] = 0.0
    elif scheme in range(10, 10 + len(files)):
        weights = [float(j == scheme - 10) for j in range(len(files))]
    elif scheme != 0:
        raise InputError(f"line {answers.taken}: there is no weighting scheme {scheme:g}")
    for dataset, weight in zip(datasets, weights, strict=True):
        if weight != 1:
            dataset["weight"] = weight
