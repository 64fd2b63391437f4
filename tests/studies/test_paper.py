"""Larsen's study. Targets were measured with an independent implementation of his protocol."""

import importlib
import json
import sys

import pytest

import sasweave as sw
from sasweave.studies import study


@pytest.fixture
def paper(examples, monkeypatch):
    monkeypatch.syspath_prepend(examples / "paper")
    return importlib.import_module("experiments")


def scores(conditions, replicates):
    result = study(conditions, replicates=replicates, score="radii", workers=1)
    return [condition.score for condition in result.conditions.values()]


def test_row_50_400(examples, cli, tmp_path):
    done = cli("run", examples / "weights_study.toml", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    conditions = json.loads((tmp_path / "out" / "result.json").read_text())["conditions"]
    assert {name: condition["score"] for name, condition in conditions.items()} == {
        "points": pytest.approx(6.44, abs=0.5),
        "reduced": pytest.approx(7.37, abs=0.5),
        "information": pytest.approx(6.64, abs=0.5),
        "sans_only": pytest.approx(12.9, abs=1.0),
        "saxs_only": pytest.approx(19.3, abs=1.5),
    }
    assert conditions["reduced"]["score_change_interval95"][0] > 0
    assert not any(condition["failed"] for condition in conditions.values())
    joint = conditions["points"]
    for part in (joint, *joint["datasets"].values()):
        assert part["reduced_chi2"] == pytest.approx(1, abs=0.03)


def test_the_job_and_the_script_describe_one_experiment(examples, paper):
    job = sw.load_job(examples / "weights_study.toml").run(replicates=50)
    expected = [condition.score for condition in job.conditions.values()]
    assert scores(paper.weighting_schemes(paper.plain()), 50) == pytest.approx(expected, rel=1e-3)


def test_plain_weights_win_at_50_2000(paper):
    schemes = paper.weighting_schemes(paper.plain(50, 2000))
    found = scores({name: schemes[name] for name in ("points", "information", "reduced")}, 300)
    assert found == pytest.approx([4.61, 5.92, 6.92], abs=1.3)
    assert found == sorted(found)


def test_misstated_errors(paper):
    conditions = {str(factor): paper.wrong_errors("sans", factor) for factor in (0.1, 10)}
    assert scores(conditions, 2000) == pytest.approx([10.2, 15.9], abs=1.0)


def test_gaussian_priors(paper):
    assert scores({name: paper.gaussian_prior(name) for name in paper.GAUSSIAN}, 600) == [
        pytest.approx(3.65, abs=0.4),
        pytest.approx(3.19, abs=0.3),
        pytest.approx(0.43, abs=0.12),
    ]


def test_one_command_runs_every_part(paper, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["reproduce.py", "--replicates", "8", "--workers", "1"])
    importlib.import_module("reproduce").main()
    printed = capsys.readouterr().out
    assert printed.count("±") == 1 + 18 * 5 + 2 * 7 + 4 + 6
    assert printed.count("| yes |") == 4
    assert "failed" not in printed
    assert "nan" not in printed
