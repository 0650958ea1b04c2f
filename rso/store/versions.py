"""Installed code counts as its version."""

import re
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata


@cache
def _providers() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


@cache
def version(package: str) -> str:
    """As it was when this process first asked. It is empty for code that no distribution installed."""
    if package in sys.stdlib_module_names:
        return sys.version
    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(package)
    return " ".join(map(metadata.version, _providers().get(package, ())))


@cache
def with_requirements(package: str) -> list[tuple[str, str]]:
    """The versions of a package and of what it requires, extras included: a simulator is often one of those."""
    requirements = [line for name in _providers().get(package, ()) for line in metadata.requires(name) or ()]
    names = {package, *(re.split(r"[^\w.-]", line)[0] for line in requirements)}
    return [(name, version(name)) for name in sorted(names)]
