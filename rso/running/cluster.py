"""Trials on a Dask cluster, which the user chooses with `joblib.parallel_config(backend="dask")`.

They go through that backend's client. joblib itself would wait for ever for a task that Dask gives up, would run
everything in the caller if the cluster had one thread, and would send nothing to workers that join late.
"""

from collections.abc import Callable, Generator, Sequence
from itertools import islice
from typing import Any

import cloudpickle
import joblib

#: So many tasks wait at the scheduler beyond those that the workers can start.
QUEUED = 500


def use_cluster(address: str) -> None:
    """Send every later trial of this thread to a Dask scheduler's workers."""
    # A queue of batch jobs may take long to start the first worker.
    joblib.parallel_config(backend="dask", scheduler_host=address, wait_for_workers_timeout=3_600)


def active_backend() -> Any:
    """joblib's Dask backend, or None if another is in use."""
    backend, _ = joblib.parallel.get_active_backend()
    return backend if type(backend).__name__ == "DaskDistributedBackend" else None


def _unpack_and_call(packed: bytes) -> Any:
    """A worker that can't unpickle the call then fails this task like any other."""
    return cloudpickle.loads(packed)()


def results(backend: Any, calls: Sequence[Callable[[], Any]], names: Sequence[str]) -> Generator[Any, None, None]:
    """Each call's result as it finishes. Closing the iterator cancels the rest."""
    from distributed import as_completed

    client, threads = backend.client, backend.effective_n_jobs(-1)  # which waits for a first worker
    pending, places = as_completed(loop=client.loop), {}
    waiting = enumerate(calls)

    def submit(count: int) -> None:
        for place, call in islice(waiting, count):
            options = {"pure": False, "priority": -place} | backend.submit_kwargs
            future = client.submit(_unpack_and_call, cloudpickle.dumps(call), **options)
            places[future] = place
            pending.add(future)

    try:
        submit(threads + QUEUED)
        for future in pending:
            place = places.pop(future)
            try:
                result = future.result()
            except Exception as error:
                raise RuntimeError(f"the cluster couldn't run {names[place]}: {error!r}") from error
            yield result
            submit(1)
    finally:
        client.cancel(list(places))
