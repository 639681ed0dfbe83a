"""Share out chunks of compiled work among threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import get_ident
from typing import TypeVar

from joblib import cpu_count

from sksupclust._progress import progress

T = TypeVar("T")
R = TypeVar("R")

_N_JOBS: ContextVar[int] = ContextVar("n_jobs", default=-1)
_count_cores = cache(cpu_count)


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Set the number of threads: -1 for every core, -2 for one less; None keeps it."""
    token = _N_JOBS.set(n_jobs or _N_JOBS.get())
    try:
        yield
    finally:
        _N_JOBS.reset(token)


def count_threads() -> int:
    """Return the number of threads that ``run_all`` uses."""
    n_jobs = _N_JOBS.get()
    return n_jobs if n_jobs > 0 else max(_count_cores() + 1 + n_jobs, 1)


def once_per_thread(make: Callable[[], R]) -> Callable[[], R]:
    """Keep a large table's working arrays, which take longer to clear than a task."""
    make_for = cache(lambda _: make())
    return lambda: make_for(get_ident())


def cut(count: int, size: int) -> list[slice]:
    """Cut a range into chunks."""
    return [slice(at, min(at + size, count)) for at in range(0, count, size)]


def run_all(
    work: Callable[[T], R], tasks: Sequence[T], description: str | None = None
) -> list[R]:
    """Return each task's result. Ctrl-C waits only for those that have begun."""

    def collect(results: Iterator[R]) -> list[R]:
        steps = progress(tasks, description) if description else tasks
        return [next(results) for _ in steps]

    if len(tasks) < 2 or count_threads() < 2:
        return collect(map(work, tasks))
    pool = ThreadPoolExecutor(count_threads())
    try:
        return collect(pool.map(work, tasks))
    finally:
        pool.shutdown(cancel_futures=True)
