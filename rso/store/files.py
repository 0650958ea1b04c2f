"""Trials on disk: one `.npz` file each, written atomically. docs/results.md describes the format."""

import json
import logging
import os
import re
import uuid
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = 1
log = logging.getLogger("rso")


class Unreadable(ValueError):
    pass


@dataclass
class Trial:
    about: dict[str, Any]
    record: dict[str, Any]
    #: The visited rows of the table, or the file that holds them: hundreds of tables needn't be in memory.
    source: np.ndarray | Path

    @property
    def table(self) -> np.ndarray:
        return member(self.source, "table")[0] if isinstance(self.source, Path) else self.source


def slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_+-]+", "_", text)[:60]


def location(root: Path, about: dict[str, Any], key: str, seed: int, trial: int) -> Path:
    return root / slug(about["problem"]) / f"{slug(about['method'])}-{key[:16]}" / f"seed{seed}-trial{trial}.npz"


def member(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [np.lib.format.read_array(archive.open(f"{name}.npy")) for name in names]
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise Unreadable(f"{path} is damaged or is not a stored trial: {error}") from None


def read(path: Path) -> Trial:
    text, packed = member(path, "about", "record")
    try:
        about = json.loads(text.item())
        later = about["format"] > FORMAT
    except (ValueError, TypeError, KeyError):
        raise Unreadable(f"{path} is not a stored trial") from None
    if later:
        raise Unreadable(f"{path} has format {about['format']}, which needs a later release of rso")
    return Trial(about, {name: packed[name][()] for name in packed.dtype.names or ()}, path)


def find(path: Path, key: str, seed: int, trial: int) -> Trial | None:
    """The stored trial, or None if it has to be computed."""
    try:
        found = read(path)
        if (found.about["key"], found.about["seed"], found.about["trial"]) != (key, seed, trial):
            raise Unreadable(f"{path} holds another trial")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except Unreadable as reason:
        log.warning(f"{reason}; computing it again")
        return None
    return found


def write(path: Path, trial: Trial) -> Trial:
    values = {name: np.asarray(value) for name, value in trial.record.items()}
    packed = np.array(tuple(values.values()), [(name, value.dtype, value.shape) for name, value in values.items()])
    about = json.dumps(trial.about | {"format": FORMAT}, default=repr).encode()
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            np.savez(file, about=np.array(about), record=packed, table=trial.table)
        os.replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, f"can't store a trial in {path.parent}: {error.strerror}") from None
    finally:
        if os.path.exists(partial):
            partial.unlink()
    return Trial(trial.about, trial.record, path)


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (probe := folder / f".{uuid.uuid4().hex}.part").write_bytes(b"rso")
        probe.unlink()
    except OSError as error:
        advice = "pass another cache folder, or cache=None"
        raise OSError(error.errno, f"can't store trials in {folder}: {error.strerror}; {advice}") from None
