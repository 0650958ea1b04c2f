"""A running trial on disk, as one `.npz` file. Each part of a trial names its changing attributes in `saved`."""

import json
import logging
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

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
    return array if isinstance(like, np.ndarray) else list(array) if isinstance(like, list) else array.item()


def save(path: Path, parts: list[Any]) -> None:
    """A checkpoint only saves time, and a worker on another machine may lack the folder, so a failure isn't fatal."""
    partial = path.with_suffix(f".{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            np.savez(file, *(_packed(leaf) for part in parts for leaf in _flat(part)[0]), allow_pickle=False)
        os.replace(partial, path)
    except OSError as error:
        log.warning(f"can't write a checkpoint in {path.parent}: {error.strerror}; training goes on without it")
        with suppress(OSError):
            partial.unlink()


def load(path: Path, parts: list[Any]) -> bool:
    """Put the parts in their saved state, or leave them alone and return False if there is none."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = iter([archive[name] for name in archive.files])
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        log.warning(f"{path} is damaged ({error}); starting its trial again")
        return False
    for part in parts:
        leaves, structure = _flat(part)
        values = jax.tree.unflatten(structure, [_unpacked(next(arrays), leaf) for leaf in leaves])
        vars(part).update(zip(part.saved, values, strict=True))
    return True


def remove(path: Path) -> None:
    """Delete the checkpoint, and any part of one that a killed process left."""
    with suppress(OSError):
        for file in (*path.parent.glob(f"{path.stem}.*.part"), path):
            file.unlink()
