"""Spreading work: over threads where compiled code does it, and over joblib's workers for whole jobs."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from numbers import Integral

import joblib
from tqdm.auto import tqdm

from beliefs.errors import HawkdoveError
from inference.compiling import keep_compiled_code, refuse_fork

MOST_JOBS = 1024
_TRACING = threading.Lock()
"""NumPyro's handlers share one stack, so jobs in one process take turns."""


def in_threads[S, T](work: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """Map over the items in order, a thread to a core. The first runs alone, so that code compiles once."""
    (first, *rest), cores = items, joblib.cpu_count()
    yield work(first)
    pool = ThreadPoolExecutor(cores)
    try:
        for some in batched(rest, 8 * cores):  # so that results do not pile up ahead of a slow reader
            yield from pool.map(work, some)
    finally:
        pool.shutdown(cancel_futures=True)


def _in_turn[T](job: Callable[[], T]) -> T:
    refuse_fork()
    keep_compiled_code()
    with _TRACING:
        return job()


def parallel_map[T](
    work: Sequence[Callable[[], T]], jobs: int | None = None, progress: bool = False, title: str = ""
) -> list[T]:
    """The results in order, from joblib's active back end. Without one, ``jobs=None`` runs them here."""
    if not isinstance(jobs, Integral | None) or jobs == 0 or (jobs or 0) > MOST_JOBS:
        raise HawkdoveError(f"jobs is up to {MOST_JOBS:,} workers, or -1 for all cores, not {jobs!r}.")
    refuse_fork()
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(jobs, return_as="generator" if streams else "list", batch_size=1)
    with warnings.catch_warnings():
        # loky takes the memory of compiled code for a leak, and replaces the worker between two jobs.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        results = parallel(joblib.delayed(_in_turn)(job) for job in work)
        return list(tqdm(results, title, len(work), leave=False, disable=not progress))
