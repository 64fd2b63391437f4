"""Starter jobs, and jobs converted from BayesFit."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

import sasweave as sw
from sasweave.jobs import bayesfit
from sasweave.jobs.starter import starter_job


def run(text, folder):
    (folder / "made.toml").write_text(text, encoding="utf-8")
    return sw.load_job(folder / "made.toml").run()


@pytest.mark.parametrize("model", ["sphere", "core_shell", "multishell", "ellipsoid"])
def test_starter_job_fits_as_written(folder, model):
    (folder / "jobs").mkdir()
    odd = (folder / "r35.dat").rename(folder / 'my "curve" #1.dat')
    result = run(starter_job([odd, odd], folder / "jobs", model=model), folder / "jobs")
    assert list(result.datasets) == ["my_curve_1", "my_curve_1_1"]
    assert result.reduced_chi2 < 1.3
    if model == "sphere":
        assert result.parameters["radius"].value == pytest.approx(35, abs=0.1)


def test_the_commented_lines_of_a_starter_job_are_valid(folder):
    lines = starter_job([folder / "r30.dat"], folder).splitlines()
    enabled = [
        line[2:] if line.startswith("# ") and line.split()[2] == "=" else line for line in lines
    ]
    result = run("\n".join(enabled), folder)
    assert {"dispersity.size.width", "structure.volume_fraction"} < set(result.parameters)


def test_starter_job_for_a_series_deconvolves(folder):
    assert tomllib.loads(starter_job([folder], folder)) == {
        "task": "deconvolve",
        "series": {"file": "."},
    }


def converted(folder, *lines):
    (folder / "input.txt").write_text("\n".join(lines))
    return bayesfit.convert(folder / "input.txt", folder)


def test_converted_job_equals_the_reference_job(shared, tmp_path):
    data = [str(shared / f"data/bayesfit/coreshell_{name}.dat") for name in ("saxs", "sans")]
    priors = "10 5 0;30 10 0;50 15 0;70 20 0;2 .2;3 .3;4 .4;-.1 .01;.1 .01;.05 .005;.5 .05 0"
    priors += ";1e-4, 1e-2;.8 .08 0;1e-4 1e-2"
    text = converted(
        tmp_path,
        "out",
        "2",
        *data,
        "coreshell4_ratio_2",
        *priors.split(";"),
        "-2 10 20",
        "y",
        "n",
        "0",
    )
    ours, expected = run(text, tmp_path), sw.load_job(shared / "jobs/coreshell.toml").run()
    np.testing.assert_allclose(ours.covariance, expected.covariance, rtol=1e-6)
    assert ours.chi2 == pytest.approx(expected.chi2)


@pytest.mark.parametrize("name", bayesfit._MODELS)
def test_every_convertible_model_loads(folder, name):
    layout = bayesfit._MODELS[name]
    count = len(f"{layout.shared} {layout.late}".split()) + layout.contrasts * min(layout.curves, 2)
    priors = [f"{10 + 5 * k} 1" for k in range(count + 2 * layout.curves)] + ["0.2 0.01"] * bool(
        layout.last
    )
    result = run(
        converted(folder, "", str(layout.curves), *["r30.dat"] * layout.curves, name, *priors, "1"),
        folder,
    )
    assert sorted(e.prior.centre for e in result.parameters.values()) == sorted(
        float(p.split()[0]) for p in priors
    )


@pytest.mark.parametrize(
    ("scheme", "weights"),
    [
        (["1"], [1 / 150, 1 / 150]),
        (["2", "15", "3"], [0.1, 0.02]),
        (["11"], [0, 1]),
        (["4"], [1, 0]),
    ],
)
def test_weighting_schemes(folder, scheme, weights):
    lines = ["", "2", "r30.dat", "r35.dat", "coreshell3_2", *["5 1"] * 13, "", "", "", *scheme]
    tables = tomllib.loads(converted(folder, *lines))["datasets"].values()
    assert [table.get("weight", 1) for table in tables] == pytest.approx(weights)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["", "1", "r30.dat", "torus"], "'torus' cannot be converted"),
        (["", "1", "r30.dat", "coreshell3_2"], "model of 2 datasets"),
        (["", "1", "absent.dat"], "'absent.dat' was not found"),
        (["", "1", "r30.dat", "sphere3", "30 5", "one"], "line 6 should give the prior of scale"),
    ],
)
def test_a_bad_input_file_is_explained(folder, lines, message):
    with pytest.raises(sw.InputError, match=f"{Path('input.txt')}: .*{message}"):
        converted(folder, *lines)
