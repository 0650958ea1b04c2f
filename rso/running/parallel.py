"""joblib with a progress bar, and with threads that stop when the caller does."""

import sys
import traceback
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import cloudpickle
import joblib
from tqdm import tqdm

from rso.store.digest import is_ours

#: joblib kills worker processes but can't kill threads, so their tasks look here between blocks of steps.
_cancelled: set[str] = set()


def _call(batch: str, index: int, task: Callable[..., Any]) -> tuple[int, Any, str]:
    """An error comes back as a result: joblib would raise it ahead of the tasks that finished before it."""
    try:
        return index, task(cancelled=lambda: batch in _cancelled), ""
    except Exception as error:
        return index, error, traceback.format_exc()


def _raising(results: Iterable[tuple[int, Any, str]]) -> Iterator[tuple[int, Any]]:
    for index, result, trace in results:
        if trace:
            raise result from None if result.__traceback__ else RuntimeError(f"in a worker:\n{trace}")
        yield index, result


@contextmanager
def completed(
    tasks: Sequence[Callable[..., Any]], title: str, n_jobs: int, threads: bool, homes: Iterable[str]
) -> Iterator[Iterator[tuple[int, Any]]]:
    """Run the tasks, giving `(index, result)` as each one finishes. Leaving the block stops the rest."""
    batch = uuid.uuid4().hex
    with ExitStack() as stack:
        # A worker that imported the user's module earlier would run an old version, so its code travels by value.
        for name in set(homes) & sys.modules.keys() - cloudpickle.list_registry_pickle_by_value():
            if not is_ours(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        workers = max(1, min(joblib.effective_n_jobs(n_jobs), len(tasks)))
        parallel = joblib.Parallel(
            workers, prefer="threads" if threads else "processes", return_as="generator_unordered"
        )
        try:
            results = parallel(joblib.delayed(_call)(batch, index, task) for index, task in enumerate(tasks))
            stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # a notebook paints stderr red
            bar = tqdm(results, title, len(tasks), False, stream, unit="trial", smoothing=0, delay=0.5 * threads)
            yield _raising(stack.enter_context(bar))
        except BaseException as error:
            _cancelled.add(batch)
            if "results" in locals():
                results.throw(error)  # makes joblib abort at once
            raise


def use_cluster(address: str) -> None:
    """Send every later trial of this thread to a Dask scheduler's workers."""
    # A queue of batch jobs may take long to start the first worker.
    joblib.parallel_config(backend="dask", scheduler_host=address, wait_for_workers_timeout=3_600)
