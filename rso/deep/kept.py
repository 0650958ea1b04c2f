"""JAX's own cache of compiled programs, switched on for our programs alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache
from llvmlite.binding import get_host_cpu_name

from rso.jit import disk

_lock = threading.Lock()


def _folder() -> Path | None:
    """None if the user has a cache of their own, or ours can't be used."""
    if jax.config.values["jax_compilation_cache_dir"]:
        return None
    try:
        folder = disk.folder(f"jax-{get_host_cpu_name()}")
        disk.trim(folder, "*-cache")
    except OSError as error:
        disk.note_unusable(error)
        return None
    return folder


def _configure(settings: dict[str, object]) -> None:
    for name, value in settings.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()  # or JAX would go on as it decided at its first compilation


@contextmanager
def kept_on_disk() -> Iterator[None]:
    """JAX's settings hold for the whole process, so they are put back afterwards."""
    with _lock:
        if not (folder := _folder()):
            yield
            return
        ours = {"jax_compilation_cache_dir": str(folder), "jax_persistent_cache_min_compile_time_secs": 0.0}
        before = {name: jax.config.values[name] for name in ours}
        _configure(ours)
        try:
            yield
        finally:
            _configure(before)
