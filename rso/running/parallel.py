"""joblib, with threads and worker processes that stop when the caller does."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import cloudpickle
import joblib
import psutil

from rso.jit.code import is_ours
from rso.running.progress import Progress
from rso.store.job import Job, Watch

#: A piece of work, and the job that it belongs to.
Task = tuple[Job, Callable[[Watch], Any]]


def _end_with(caller: int) -> None:
    """Each worker process starts with this. A caller that is killed outright has no chance to stop them."""

    parent = os.getppid()

    def wait() -> None:
        while os.getppid() == parent and psutil.pid_exists(caller):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _call(index: int, work: Callable[[Watch], Any], watch: Watch) -> tuple[int, Any, str]:
    """An error comes back as a result: joblib would raise it ahead of the tasks that finished before it."""
    try:
        return index, work(watch), ""
    except Exception as error:
        return index, error, traceback.format_exc()


def _raising(results: Iterable[tuple[int, Any, str]], progress: Progress) -> Iterator[tuple[int, Any]]:
    for index, result, trace in results:
        if trace:
            raise result from None if result.__traceback__ else RuntimeError(f"in a worker:\n{trace}")
        progress.finish(index)
        yield index, result


@contextmanager
def _by_value(modules: set[str]) -> Iterator[None]:
    """A worker that imported the user's module earlier would run an old version, so its code travels by value."""
    with ExitStack() as stack:
        for name in modules & sys.modules.keys() - cloudpickle.list_registry_pickle_by_value():
            if not is_ours(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield


@contextmanager
def completed(tasks: Sequence[Task], progress: Progress, n_jobs: int) -> Iterator[Iterator[tuple[int, Any]]]:
    """Run the tasks, giving `(index, result)` as each one finishes. Leaving the block stops the rest."""
    jobs = {job for job, _ in tasks}
    parallel = joblib.Parallel(
        max(1, min(joblib.effective_n_jobs(n_jobs), len(tasks))),
        prefer="threads" if all(job.threads for job in jobs) else "processes",
        return_as="generator_unordered",
        # A long task that shared a batch with others would wait for them before its result was stored.
        batch_size=1 if any(job.steps for job in jobs) else "auto",
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    calls = (joblib.delayed(_call)(index, work, progress.watch(index)) for index, (_, work) in enumerate(tasks))
    results = None
    with _by_value({home for job in jobs for home in job.homes}), progress:
        try:
            results = parallel(calls)
            yield _raising(results, progress)
        except BaseException as error:
            progress.cancel()
            if results:
                results.throw(error)  # makes joblib abort at once
            raise


def use_cluster(address: str) -> None:
    """Send every later trial of this thread to a Dask scheduler's workers."""
    # A queue of batch jobs may take long to start the first worker.
    joblib.parallel_config(backend="dask", scheduler_host=address, wait_for_workers_timeout=3_600)
