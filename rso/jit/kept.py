"""Machine code that is kept on disk, under a digest of everything that went into it.

numba's own `cache=True` goes by the date of one file, and so misses an edit to anything that a function calls.
"""

import hashlib
import itertools
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize, sigutils
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from rso.jit import disk, source

# A function's symbol is its name and a serial number. If every process counted from 1, two loops from different
# processes could share a symbol, and the linker would run one in place of the other.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(62))

#: The symbols of ours that compiled code calls by address, each with the call that defines it in a new process.
LINKS: dict[str, Callable[[], Any]] = {}


def compiler(context: Any) -> tuple[Any, ...]:
    """The versions, the processor and numba's options. joblib gives its workers another number of threads."""
    options = {name: value for name, value in vars(numba.config).items() if name.isupper() and "THREAD" not in name}
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    return versions, context.codegen().magic_tuple(), sorted(options.items())


def described(kind: Any) -> Any:
    """A type's name leaves out the fields of a named tuple, whose places are compiled in."""
    if isinstance(kind, numba.types.BaseTuple):
        return str(kind), getattr(kind, "fields", ()), [described(part) for part in kind]  # type: ignore[attr-defined]
    return str(kind)


class Kept(NullCache):
    """What numba asks before and after it compiles a function. `key` stands for all the code that isn't rso's."""

    def __init__(self, key: Any) -> None:
        self.key = key

    def file_name(self, signature: Any, context: Any) -> str | None:
        ours = source.digest()  # asked even without a key, so that it sees every compilation
        if not ours or not self.key:
            return None
        arguments, _ = sigutils.normalize_signature(signature)
        parts = self.key, ours, compiler(context), [described(kind) for kind in arguments]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        name = self.file_name(sig, target_context)
        contents = name and disk.read(name)
        if not contents:
            return None
        target_context.refresh()
        try:
            links, reduced = pickle.loads(contents)
        except (ImportError, AttributeError):  # it names a user's module or class that this process lacks
            return None
        for define in links:
            define()
        result = CompileResult._rebuild(target_context, *reduced)
        # A class from a notebook comes back as a copy, which numba would take for another type.
        return result._replace(signature=result.signature.replace(args=sigutils.normalize_signature(sig)[0]))

    def save_overload(self, sig: Any, cres: Any) -> None:
        name = self.file_name(sig, cres.target_context)
        # Code that holds an address, such as that of a large array, is good for this process alone.
        if name and not cres.library.has_dynamic_globals:
            links = [LINKS[each.name] for each in cres.library._final_module.functions if each.name in LINKS]
            with suppress(pickle.PicklingError, TypeError):
                disk.write(name, serialize.dumps((links, cres._reduce())))


def on_disk(dispatcher: Any) -> Any:
    """Keep a jitted function of ours that calls nobody else's code."""
    function = dispatcher.py_func
    source.note_globals(function)
    dispatcher._cache = Kept((function.__module__, function.__qualname__))
    return dispatcher
