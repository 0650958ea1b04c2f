"""Compiling the learner, once for each combination of code and never with stale values."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba

from rso.jit.kept import Kept
from rso.jit.tricks import INLINED

_kernels: dict[Any, Callable[..., Any]] = {}
_lock = threading.Lock()


def once(key: Any, make: Callable[[], Callable[..., Any]]) -> Callable[..., Any]:
    """What `make` gave for this key, which must hold a digest of the code."""
    with _lock:
        if key not in _kernels:
            _kernels[key] = make()
        return _kernels[key]


def kernel(play: Callable[..., Any], nogil: bool = True, key: Any = None) -> Any:
    """The compiled form of a loop that allocates nothing. Without the GIL, threads run trials side by side.

    With a `key`, which must be a digest of the loop that we can vouch for, it is kept on disk for other processes.
    """
    loop = numba.njit(play, boundscheck=True, **INLINED)
    # Arguments enter through a function that counts references; without one, each generator would leak.
    entry: Any = numba.njit(lambda *arguments: loop(*arguments), nogil=nogil)
    entry._cache = Kept(key and (key, nogil))
    return entry


@contextmanager
def interruptible() -> Iterator[None]:
    """LLVM calls back into Python as it compiles, and a Ctrl-C that lands there would be dropped."""
    dropped: list[Any] = []
    hook, sys.unraisablehook = sys.unraisablehook, dropped.append
    try:
        yield
    finally:
        sys.unraisablehook = hook
        if any(error.exc_type is KeyboardInterrupt for error in dropped):
            raise KeyboardInterrupt


def typed_once(dispatcher: Any) -> Callable[..., Any]:
    """A kernel for calls whose arguments keep their types. Looking those up takes as long as 3,000 steps."""
    entries: list[Any] = []

    def call(*arguments: Any) -> Any:
        if not entries:
            with _lock, interruptible():
                types = numba.types.StarArgTuple.from_types(list(map(numba.typeof, arguments)))
                entries.append(dispatcher.compile((types,)))
        return entries[0](arguments)

    return call
