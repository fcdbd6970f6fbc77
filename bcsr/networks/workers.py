"""Sharing work among threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MAX_THREADS = 8  # The networks are too small to keep more busy.
_SHARING = ContextVar("sharing", default=False)


def default_threads() -> int:
    """OMP_NUM_THREADS, which torchrun sets too, or else the cores that this process may use."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(asked), 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_THREADS)


def is_sharing() -> bool:
    """Whether this thread has one share of some work, and so should keep to one core."""
    return _SHARING.get()


def side_by_side(work: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """The result of each item, with one item on each thread if there are enough to go round.

    That beats sharing each operation, as one thread's Python runs while another's network does.
    """
    if threads == 1 or len(items) < 2 * threads or is_sharing():
        return list(map(work, items))
    pool = ThreadPoolExecutor(threads, initializer=_SHARING.set, initargs=(True,))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
