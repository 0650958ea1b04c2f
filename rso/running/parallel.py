"""joblib, with threads and worker processes that run today's code and stop when the caller does."""

import os
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import joblib
import psutil

from rso.jit.code import is_ours
from rso.running import cluster
from rso.running.progress import Progress
from rso.store.job import Job, Watch


class Task(NamedTuple):
    job: Job
    trial: int
    work: Callable[[Watch], Any]

    @property
    def name(self) -> str:
        return f"trial {self.trial} of {self.job.about.method} on {self.job.about.title}"


def _start_worker(caller: int, circumstances: Any) -> None:
    """A worker ends with its caller, which has no chance to stop it if it is killed outright.

    joblib keeps its workers from one run to the next, but replaces them when `circumstances` change.
    """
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


def _local(calls: Sequence[Callable[[], Any]], jobs: set[Job], n_jobs: int) -> Any:
    # Code that we can't vouch for may read the environment's variables or import a module, so it gets new workers.
    circumstances = uuid.uuid4().hex if any(job.doubt for job in jobs) else tuple(sys.path)
    parallel = joblib.Parallel(
        max(1, min(joblib.effective_n_jobs(n_jobs), len(calls))),
        prefer="threads" if all(job.threads for job in jobs) else "processes",
        return_as="generator_unordered",
        # A long task that shared a batch with others would wait for them before its result was stored.
        batch_size=1 if any(job.steps for job in jobs) else "auto",
        initializer=_start_worker,
        initargs=(os.getpid(), circumstances),
    )
    return parallel(joblib.delayed(call)() for call in calls)


@contextmanager
def completed(tasks: Sequence[Task], progress: Progress, n_jobs: int) -> Iterator[Iterator[tuple[int, Any]]]:
    """Run the tasks, giving `(index, result)` as each one finishes. Leaving the block stops the rest."""
    jobs, results = {task.job for task in tasks}, None
    with _by_value({home for job in jobs for home in job.homes}), progress:
        calls = [partial(_call, index, task.work, progress.watch(index)) for index, task in enumerate(tasks)]
        try:
            if backend := cluster.active_backend():
                results = cluster.results(backend, calls, [task.name for task in tasks])
            else:
                results = _local(calls, jobs, n_jobs)
            yield _raising(results, progress)
        except BaseException as error:
            progress.cancel()
            if results:
                results.throw(error)  # makes them abort at once
            raise
