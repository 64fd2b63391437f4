"""Keeping BLAS to one thread.

NumPy and SciPy each bring a pool of threads. On many small matrices the two pools wait for each
other, which makes a deconvolution up to five times slower than one thread does.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes a millisecond


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS for the length of a block, or of a decorated function."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
