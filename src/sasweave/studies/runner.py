"""Running a simulation study."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from sasweave.errors import InputError, located
from sasweave.findings import Finding, Progress
from sasweave.fitting.problem import announce_compilation
from sasweave.studies.assumptions import study_assumptions
from sasweave.studies.checkpoint import Checkpoint, fingerprint
from sasweave.studies.chunks import Outcome, Task, chunk_size, joined
from sasweave.studies.condition import Condition
from sasweave.studies.diagnostics import study_findings
from sasweave.studies.execution import run_tasks
from sasweave.studies.result import StudyResult
from sasweave.studies.scores import Scorer
from sasweave.studies.simulation import check_whole
from sasweave.studies.trial import Trial, prepare_trials, scored_names

REPLICATES = 1000
MAX_ESTIMATES = 500_000_000  # 4 GB
MAX_CHUNKS = 2_000_000  # weeks of CPU time
ONLY_CONDITION = "study"


def study(
    conditions: Mapping[str, Condition] | Condition,
    *,
    replicates: int = REPLICATES,
    score: Sequence[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    checkpoint: str | PathLike[str] | Checkpoint | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Simulate each condition many times, fit every replicate, and compare with the truth.

    All conditions get the same random numbers, so that their differences are known better than
    their scores. The result does not depend on `workers`, `scheduler` or interruptions.

    Parameters
    ----------
    conditions
        By name. Each score is also compared with the first one's.
    replicates
        For each condition.
    score
        The parameters and derived quantities in the score; a list's name, such as ``"radii"``,
        stands for its entries. By default, the sizes that every condition fits.
    seed
        Of the noise, drawn truths and the bootstrap.
    workers
        The number of processes. By default all cores, unless the study is done within seconds.
    scheduler
        The address of a Dask scheduler, or a client, to run on instead.
    checkpoint
        A folder for finished work, from which the same call resumes. It is removed on success.
        A `Checkpoint` is kept, for the caller to remove once the result is safely stored.
    progress
        Called with the fits that are done.

    Raises
    ------
    InputError
        If a condition or setting cannot be used.
    """
    if isinstance(conditions, Condition):
        conditions = {ONLY_CONDITION: conditions}
    check_whole("replicates", replicates, 1)
    check_whole("seed", seed, 0)
    if workers is not None:
        check_whole("workers", workers, 1, 4096)
        if scheduler is not None:
            raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    announce_compilation(progress)
    trials = prepare_trials(conditions, "condition")
    scored = scored_names(trials, score, "condition")
    for name, trial in trials.items():
        with located(f"condition '{name}'"):
            _check_truths(trial, scored, seed)
    chunks = _chunks(trials, replicates)

    store = checkpoint if isinstance(checkpoint, Checkpoint | None) else Checkpoint(checkpoint)
    digests = {name: fingerprint(trial, seed) for name, trial in trials.items()} if store else {}
    findings = [_changed(store.folder)] if store and store.digests() - {*digests.values()} else []
    finished: dict[str, dict[int, Outcome]] = {name: {} for name in trials}
    missing = []
    for name, part in chunks:
        if store and (outcome := store.load(digests[name], part)):
            finished[name][part.start] = outcome
        else:
            missing.append((name, part))

    total = replicates * len(trials)
    done = total - sum(len(part) for _, part in missing)
    step = "Resuming the simulated fits" if done else "Fitting simulated data"
    if progress:
        progress(step, done, total)
    tasks = [Task(conditions[name], seed, part) for name, part in missing]
    with closing(run_tasks(tasks, workers, scheduler)) as outcomes:
        for place, outcome in outcomes:
            name, part = missing[place]
            finished[name][part.start] = outcome
            if store:
                store.save(digests[name], part, outcome)
            done += len(part)
            if progress:
                progress(step, done, total)

    scorer, results, reasons = Scorer(scored, replicates, seed), {}, {}
    for name, trial in trials.items():
        outcome = joined([chunk for _, chunk in sorted(finished.pop(name).items())])
        results[name], reasons[name] = scorer.summary(trial, outcome), str(outcome.reason)
    result = StudyResult(
        findings=(*study_findings(trials, results, reasons, scored), *findings),
        assumptions=study_assumptions(trials, replicates, seed),
        conditions=results,
        scored=scored,
        replicates=int(replicates),
        seed=int(seed),
    )
    if store and store is not checkpoint:
        store.remove()
    return result


def _check_truths(trial: Trial, scored: Sequence[str], seed: int) -> None:
    """Raise an `InputError` now, not hours later, if the data or the score cannot be computed."""
    truths = trial.truths(trial.simulator.simulate(seed, range(1)).x)[0]
    for name in scored:
        if truths[trial.names.index(name)] == 0:
            raise InputError(
                f"'{name}' is 0 in truth, so it has no relative error; set 'score' to other names"
            )


def _chunks(trials: Mapping[str, Trial], replicates: int) -> list[tuple[str, range]]:
    """Return the chunks, mixed so that the conditions advance together."""
    sizes = {name: chunk_size(trial) for name, trial in trials.items()}
    kept = sum(len(t.names) * (1 + t.condition.draw_truth) for t in trials.values())
    most = int(min(MAX_ESTIMATES / kept, MAX_CHUNKS / sum(1 / size for size in sizes.values())))
    if replicates > most:
        raise InputError(
            f"these conditions can have up to {most:,} replicates, not {replicates:,}. Use fewer, "
            "or run the conditions as separate studies"
        )
    chunks = [
        (name, range(start, min(start + size, replicates)))
        for name, size in sizes.items()
        for start in range(0, replicates, size)
    ]
    return sorted(chunks, key=lambda chunk: chunk[1].start)


def _changed(folder: Path) -> Finding:
    return Finding(
        "checkpoint_changed",
        f"The checkpoint in {folder} held work on conditions that have changed since. That work "
        "was not used: the changed conditions were run from the start.",
    )
