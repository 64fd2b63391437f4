import os
import signal
import socket
import sys

import numpy as np
import pytest

import sasweave as sw
from sasweave.studies import execution, study
from sasweave.studies.checkpoint import Checkpoint

REPLICATES = 2100  # four whole chunks and a short one


class InterruptError(Exception):
    pass


@pytest.fixture
def conditions(sphere):
    drawn = sphere.measurements["saxs"].replace(model=sw.models.Sphere(sw.Normal(40, 1)), scale=2)
    return {
        "fixed": sphere,
        "drawn": sphere.measuring(saxs=drawn).replace(draw_truth=True, alpha=1),
    }


def assert_identical(first, second):
    assert first.to_dict()["conditions"] == second.to_dict()["conditions"]
    for one, other in zip(first.conditions.values(), second.conditions.values(), strict=True):
        np.testing.assert_array_equal(*(c.parameters["radius"].estimates for c in (one, other)))


def interrupt(conditions, folder):
    def progress(step, done, total):
        if done > total / 2:
            raise InterruptError

    with pytest.raises(InterruptError):
        study(conditions, replicates=REPLICATES, checkpoint=folder, progress=progress)


def resume(conditions, folder, **options):
    """Return the result, and the number of fits that were done already."""
    done = []
    options["progress"] = lambda step, count, total: total and done.append(count)
    return study(conditions, replicates=REPLICATES, checkpoint=folder, **options), done[0]


def test_worker_processes_give_the_same_numbers(conditions):
    assert_identical(*(study(conditions, replicates=REPLICATES, workers=n) for n in (1, 2)))


def test_workers_are_started_only_for_a_long_study(conditions, monkeypatch):
    shared = []

    def here(tasks, workers):
        shared.extend(tasks)
        return ((place, execution.run_chunk(task)) for place, task in tasks)

    monkeypatch.setattr(execution, "_in_processes", here)
    monkeypatch.setattr(execution, "_WORTH_WORKERS", 1e6)
    short = study(conditions, replicates=REPLICATES)
    assert not shared
    monkeypatch.setattr(execution, "_WORTH_WORKERS", 0)
    assert_identical(short, study(conditions, replicates=REPLICATES))
    assert [place for place, _ in shared] == list(range(2, 10))


def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(conditions):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False}  # its health check still needs a port
    with (
        distributed.LocalCluster(n_workers=2, silence_logs=50, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        alive = client.run(os.getpid)
        victim = next(iter(alive))

        def progress(step, done, total):
            if done > total / 2 and victim in alive:
                os.kill(alive.pop(victim), getattr(signal, "SIGKILL", signal.SIGTERM))

        address = cluster.scheduler_address
        result = study(conditions, replicates=10_000, scheduler=address, progress=progress)
        assert victim not in alive
        assert victim not in client.nthreads()
    assert_identical(result, study(conditions, replicates=10_000, workers=1))


def test_a_scheduler_that_does_not_answer_is_named(sphere, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(execution, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(sw.InputError, match=f"no Dask scheduler answers at {address}"):
            study(sphere, scheduler=address)


def test_a_malformed_address_is_refused_and_leaves_no_checkpoint(sphere, tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(sw.InputError, match="such as tcp://HOST:8786"):
        study(sphere, scheduler="tpc://127.0.0.1:1", checkpoint=tmp_path / "checkpoint")
    assert not any(tmp_path.iterdir())


def test_a_checkpoint_that_cannot_be_written_is_named(sphere, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(sw.InputError, match="cannot keep a checkpoint in"):
        study(sphere, checkpoint=tmp_path / "file")


def test_a_scheduler_needs_the_extra(sphere, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(sw.InputError, match=r"sasweave\[cluster\]"):
        study(sphere, scheduler=object())


def test_an_interrupted_study_resumes_past_a_damaged_file(conditions, tmp_path):
    folder = tmp_path / "checkpoint"
    interrupt(conditions, folder)
    files = sorted(folder.iterdir())
    assert len(files) == 5
    files[0].write_bytes(files[0].read_bytes()[:300])
    result, done = resume(conditions, folder)
    assert done == 4 * 512
    assert result.to_dict() == study(conditions, replicates=REPLICATES).to_dict()
    assert not folder.exists()


@pytest.mark.parametrize(
    "change",
    [
        {"time": 2},
        {"weight": 2},
        {"error_factor": 2},
        {"background": 0},
        {"model": sw.models.Sphere(sw.Uniform(20, 61, 40))},
    ],
)
def test_a_changed_condition_starts_again_and_says_so(conditions, tmp_path, change):
    interrupt(conditions, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    fixed = conditions["fixed"]
    conditions["fixed"] = fixed.measuring(saxs=fixed.measurements["saxs"].replace(**change))
    result, done = resume(conditions, tmp_path)
    assert done == 2 * 512  # of the other condition
    assert "checkpoint_changed" in [finding.code for finding in result.findings]
    assert_identical(result, study(conditions, replicates=REPLICATES))
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_another_seed_reuses_nothing(conditions, tmp_path):
    interrupt(conditions, tmp_path)
    assert resume(conditions, tmp_path, seed=1)[1] == 0


def test_a_checkpoint_that_is_given_outlasts_the_study(conditions, tmp_path):
    kept = Checkpoint(tmp_path / "checkpoint")
    first, _ = resume(conditions, kept)
    second, done = resume(conditions, kept)
    assert done == 2 * REPLICATES
    assert_identical(first, second)
    kept.remove()
    assert not any(tmp_path.iterdir())
