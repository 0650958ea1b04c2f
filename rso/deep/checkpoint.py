"""A running trial on disk, as one `.npz` file. Each part of a trial names its changing attributes in `saved`."""

import json
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rso.store import files

SECONDS_BETWEEN = 120.0
log = logging.getLogger("rso")


def _flat(part: Any) -> tuple[list[Any], Any]:
    return jax.tree.flatten(tuple(getattr(part, name) for name in part.saved), lambda node: isinstance(node, list))


def _packed(value: Any) -> np.ndarray:
    return np.asarray(json.dumps(value.bit_generator.state) if isinstance(value, np.random.Generator) else value)


def _unpacked(array: np.ndarray, like: Any) -> Any:
    if isinstance(like, np.random.Generator):
        like.bit_generator.state = json.loads(array.item())
        return like
    if isinstance(like, jax.Array):
        return jax.numpy.array(array)
    if isinstance(like, np.ndarray):
        return array
    return list(array) if isinstance(like, list) else array.item()


def save(path: Path, parts: list[Any]) -> None:
    """A checkpoint only saves time, and a worker on another machine may lack the folder, so a failure isn't fatal."""
    arrays = [_packed(leaf) for part in parts for leaf in _flat(part)[0]]
    try:
        with files.replacing(path) as file:
            np.savez(file, *arrays)
    except OSError as error:
        log.warning(f"can't write a checkpoint in {path.parent}: {error.strerror}; training goes on without it")


def load(path: Path, parts: list[Any]) -> bool:
    """Put the parts in their saved state, or leave them alone and return False if there is none."""
    try:
        with files.opened(path) as archive:
            arrays = iter([files.array(archive, name) for name in files.names(archive)])
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False
    except files.Unreadable:
        log.warning(f"{path} is damaged; training goes on without it")
        return False
    for part in parts:
        leaves, structure = _flat(part)
        values = jax.tree.unflatten(structure, [_unpacked(next(arrays), leaf) for leaf in leaves])
        for name, value in zip(part.saved, values, strict=True):
            setattr(part, name, value)
    return True


def remove(path: Path) -> None:
    """Delete the checkpoint, and any part of one that a killed process left."""
    with suppress(OSError):
        for file in (*path.parent.glob(f".{path.name}.*.part"), path):
            file.unlink()


class Checkpoints:
    """A trial's files: `running` until its result is stored and, if asked for, `kept` for a longer run to go on from.

    A kept file's name ends in its number of steps, as in `seed0-trial0.10000.checkpoint`.
    """

    def __init__(self, running: Path | None = None, kept: Path | None = None) -> None:
        self.running, self.kept = running, kept
        self.loaded: Path | None = None
        self.saved_at = time.monotonic()

    def shorter(self) -> list[Path]:
        """The kept files of this trial with fewer steps, the longest first."""
        if not self.kept:
            return []
        trial, steps, _ = self.kept.name.split(".")
        lengths = {int(path.name.split(".")[1]): path for path in self.kept.parent.glob(f"{trial}.*.checkpoint")}
        return [lengths[length] for length in sorted(lengths, reverse=True) if length < int(steps)]

    def load(self, parts: list[Any]) -> bool:
        self.loaded = next((path for path in (self.running, *self.shorter()) if path and load(path, parts)), None)
        return self.loaded is not None

    def discard(self) -> None:
        if self.loaded:
            remove(self.loaded)

    def save_if_due(self, parts: list[Any]) -> None:
        if self.running and time.monotonic() - self.saved_at >= SECONDS_BETWEEN:
            save(self.running, parts)
            self.saved_at = time.monotonic()

    def keep(self, parts: list[Any]) -> None:
        if self.kept:
            save(self.kept, parts)

    def tidy(self) -> None:
        """Delete what the stored result and the newest kept file have made needless."""
        if self.running:
            remove(self.running)
        if self.kept and self.kept.exists():
            for path in self.shorter():
                remove(path)
