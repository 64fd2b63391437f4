"""Where chunks run: in this process, in worker processes or on a Dask cluster."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from itertools import islice
from typing import Any

from threadpoolctl import threadpool_limits

from sasweave.errors import InputError
from sasweave.studies.chunks import Outcome, Task, run_chunk

_WORTH_WORKERS = 4.0  # seconds of work left, at which workers gain more than their start costs
_CONNECT_SECONDS = 15


def run_tasks(
    tasks: Sequence[Task], workers: int | None, scheduler: Any
) -> Generator[tuple[int, Outcome]]:
    """Yield each task's place in `tasks` and its outcome, in any order."""
    if scheduler is not None:
        yield from _on_cluster(tasks, scheduler)
        return
    # The first task always runs here. It compiles the engine, which workers then load from disk.
    began = 0.0
    with threadpool_limits(1):
        for done, task in enumerate(tasks):
            left = len(tasks) - done
            if workers is None and done > 1:
                share = left * (time.perf_counter() - began) / (done - 1) > _WORTH_WORKERS
            else:
                share = done > 0 and workers not in (None, 1)
            if share and left > 1:
                break
            yield done, run_chunk(task)
            began = began or time.perf_counter()
        else:
            return
    yield from _in_processes(list(enumerate(tasks))[done:], workers)


def _numbered(place: int, task: Task) -> tuple[int, Outcome]:
    return place, run_chunk(task)


def _in_processes(
    tasks: list[tuple[int, Task]], workers: int | None
) -> Iterator[tuple[int, Outcome]]:
    import joblib

    count = min(workers or joblib.cpu_count(), len(tasks))
    with joblib.parallel_config(backend="loky", inner_max_num_threads=1):
        pool = joblib.Parallel(count, return_as="generator_unordered", max_nbytes=None)
    with threadpool_limits(1):
        yield from pool(joblib.delayed(_numbered)(*task) for task in tasks)


def _client(scheduler: Any) -> AbstractContextManager[Any]:
    """Return a new client for an address. A client that is given stays open."""
    try:
        import distributed
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'sasweave[cluster]'") from None
    if isinstance(scheduler, distributed.Client):
        return nullcontext(scheduler)
    try:
        distributed.comm.get_address_host_port(scheduler)  # a client hangs on a malformed address
        return closing(
            distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        )
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://HOST:8786"
        ) from None


def _on_cluster(tasks: Sequence[Task], scheduler: Any) -> Iterator[tuple[int, Outcome]]:
    """Run the tasks on Dask, which repeats those of a worker that is lost."""
    with _client(scheduler) as client, ExitStack() as stack:
        import distributed

        waiting = enumerate(tasks)
        running = distributed.as_completed(loop=client.loop)
        stack.callback(lambda: client.cancel(list(running.futures)))

        def submit(count: int, **where: Any) -> None:
            for place, task in islice(waiting, max(count, 0)):
                running.add(client.submit(_numbered, place, task, pure=False, **where))

        # One worker on each machine goes first, and compiles the engine for the others.
        hosts = {
            distributed.comm.get_address_host(address): address for address in client.nthreads()
        }
        for address in hosts.values() or [None]:
            submit(1, workers=address, allow_other_workers=address is not None)
        first = running.count()
        for done, future in enumerate(running, 1):
            yield future.result()
            if done >= first and (done - first) % 4 == 0:
                submit(8 + 4 * sum(client.nthreads().values()) - running.count())
