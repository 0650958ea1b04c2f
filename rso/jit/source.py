"""A digest of rso's own source, for as long as that source is what this process runs."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]


def _stamps() -> dict[Path, int]:
    # An editor's lock file may be a link to nowhere.
    return {path: path.stat().st_mtime_ns for path in sorted(PACKAGE.rglob("*.py")) if path.is_file()}


_at_import = _stamps()
#: By module and name, the globals of our compiled functions: the module's variables, and the value at import.
_globals: dict[tuple[str, str], tuple[dict[str, Any], Any]] = {}
_altered = False


def note_globals(function: Callable[..., Any]) -> None:
    """numba freezes these at the function's first use, so a value that is replaced may live on in later loops."""
    scope = function.__globals__
    if function.__module__.startswith("rso."):
        for name in scope.keys() & function.__code__.co_names:
            _globals.setdefault((function.__module__, name), (scope, scope[name]))


@cache
def _digest() -> str:
    files = [(path.relative_to(PACKAGE).as_posix(), path.read_bytes()) for path in _at_import]
    return hashlib.sha256(repr(files).encode()).hexdigest()


def digest() -> str | None:
    """None from the time that a file is found edited since `import rso`, or one of those globals replaced."""
    global _altered
    replaced = any(scope.get(name) is not value for (_, name), (scope, value) in list(_globals.items()))
    _altered = _altered or replaced or _stamps() != _at_import
    return None if _altered else _digest()
