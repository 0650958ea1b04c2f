"""Trials on disk: one `.npz` file each, written atomically. docs/results.md describes the format."""

import json
import logging
import os
import re
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from rso.store.trial import Description, Trial

FORMAT = 2

log = logging.getLogger("rso")


class Unreadable(ValueError):
    pass


def slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_+-]+", "_", text)[:60]


def file_name(seed: int, trial: int) -> str:
    return f"seed{seed}-trial{trial}.npz"


def job_folder(root: Path, about: Description, key: str) -> Path:
    return root / slug(about.problem) / f"{slug(about.method)}-{key[:16]}"


def saved_path(root: Path, place: int, about: Description) -> Path:
    """Where `Runs.save` puts a trial. Its method's place among the others keeps their order."""
    return root / f"{place:03}-{slug(about.method)}" / file_name(about.seed, about.trial)


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except Exception as error:  # zipfile and NumPy have no one kind of error for a damaged archive
            raise Unreadable(f"{path} is damaged or is not a stored trial: {error}") from None


def names(archive: zipfile.ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist()]


def array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    return np.lib.format.read_array(archive.open(f"{name}.npy"))


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        with partial.open("wb") as file:
            yield file
        os.replace(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()


class Members(Mapping[str, np.ndarray]):
    """Some arrays of an archive, each read when it is asked for."""

    def __init__(self, path: Path, names: list[str]) -> None:
        self.path, self.names = path, names

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.names:
            raise KeyError(name)
        with opened(self.path) as archive:
            return array(archive, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def from_format_1(about: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no `learner`: a deep trial gave it as its `agent`."""
    if about["agent"] in ("ddqn", "ddpg"):
        return about | {"learner": about["agent"], "agent": "", "revision": 1}
    return about | {"learner": "tabular"}


def read(path: Path) -> Trial:
    with opened(path) as archive:
        text, packed = array(archive, "about"), array(archive, "record")
        learned = Members(path, [name for name in names(archive) if name not in ("about", "record")])
    try:
        fields = dict(json.loads(text.item()))
        version = fields.pop("format")
        about = None if version > FORMAT else Description(**(from_format_1(fields) if version == 1 else fields))
    except (ValueError, TypeError, KeyError):
        raise Unreadable(f"{path} is not a stored trial") from None
    if about is None:
        raise Unreadable(f"{path} has format {version}, which needs a later release of rso")
    return Trial(about, {name: packed[name][()] for name in packed.dtype.names or ()}, learned, path)


def find(path: Path, wanted: Description) -> Trial | None:
    """The stored trial under the wanted labels, which aren't in the key; or None if it has to be computed."""
    try:
        found = read(path)
        if (found.about.key, found.about.seed, found.about.trial) != (wanted.key, wanted.seed, wanted.trial):
            raise Unreadable(f"{path} holds another trial")
        if set(found.learned) != ({"policy", "actions"} if wanted.deep else {"table"}):
            raise Unreadable(f"{path} is damaged")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except Unreadable as reason:
        log.warning(f"{reason}; computing it again")
        return None
    return Trial(wanted, found.record, found.learned, path)


def write(path: Path, trial: Trial) -> Trial:
    values = {name: np.asarray(value) for name, value in trial.record.items()}
    packed = np.array(tuple(values.values()), [(name, value.dtype, value.shape) for name, value in values.items()])
    about = np.array(json.dumps(vars(trial.about) | {"format": FORMAT}, default=repr).encode())
    # Compressing would take longer than many a tabular trial.
    save: Any = np.savez_compressed if trial.about.deep else np.savez
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            save(file, about=about, record=packed, **trial.learned)
    except OSError as error:
        raise OSError(error.errno, f"can't store a trial in {path.parent}: {error.strerror}") from None
    return Trial(trial.about, trial.record, Members(path, list(trial.learned)), path)


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (probe := folder / f".{uuid.uuid4().hex}.part").write_bytes(b"rso")
        probe.unlink()
    except OSError as error:
        advice = "pass another cache folder, or cache=None"
        raise OSError(error.errno, f"can't store trials in {folder}: {error.strerror}; {advice}") from None
