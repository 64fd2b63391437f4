"""What commands show while they work and when they are done."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import typer

from sasweave.findings import COMPILING, Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a progress callback that draws on standard error if that is a terminal."""
    with ExitStack() as stack:
        bar: Any = None

        def show(step: str, done: int, total: int) -> None:
            nonlocal bar
            if step == COMPILING:
                typer.echo(f"{step}.", err=True)
            elif sys.stderr.isatty():
                bar = bar or stack.enter_context(_new_bar())
                # A task cannot go back from a known total to none, so each step gets its own.
                if not bar.tasks or bar.tasks[0].description != step:
                    for task in bar.task_ids:
                        bar.remove_task(task)
                    bar.add_task(step, total=None)
                bar.update(bar.task_ids[0], completed=done, total=total or None)

        yield show


def _new_bar() -> Any:
    from rich import console, progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
    )
