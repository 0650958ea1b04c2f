"""The user's folder of compiled code. Whatever goes wrong with it costs a compilation, and nothing else."""

import hashlib
import logging
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

log = logging.getLogger("rso")
VARIABLE = "RSO_COMPILED_DIR"
#: For each compiler's folder. A tabular loop takes a few hundred kilobytes.
MAX_BYTES = 256 * 2**20
_noted: set[str] = set()


def folder(compiler: str) -> Path:
    """Its files are run as code, so nobody else may write there."""
    root = Path(os.environ.get(VARIABLE, "").strip() or platformdirs.user_cache_dir("rso"))
    path = root.expanduser().absolute() / compiler
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = path.stat()
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(f"other users can write to {path}")
    return path


def note_unusable(error: OSError) -> None:
    if (reason := error.strerror or str(error)) not in _noted:
        _noted.add(reason)
        log.warning(f"Compiled code can't be kept for next time ({reason}). Set {VARIABLE} to a folder of your own.")


def _checksum(name: str, contents: bytes) -> bytes:
    return hashlib.sha256(name.encode() + contents).digest()


def read(name: str) -> bytes | None:
    """None if the file is missing or damaged. Damaged machine code could crash Python, or give wrong numbers."""
    try:
        path = folder("numba") / f"{name}.code"
        stored = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # `trim` goes by the last use
    checksum, contents = stored[:32], stored[32:]
    return contents if checksum == _checksum(name, contents) else None


def write(name: str, contents: bytes) -> None:
    """The file gets its name only when it is whole, so processes can share the folder without a lock."""
    try:
        place = folder("numba")
        with tempfile.NamedTemporaryFile(dir=place, suffix=".code", delete=False) as file:
            file.write(_checksum(name, contents) + contents)
        os.replace(file.name, place / f"{name}.code")
        trim(place, "*.code")
    except OSError as error:
        note_unusable(error)


def trim(place: Path, pattern: str) -> None:
    """Keep the newest files, up to `MAX_BYTES`."""
    files, total = [], 0
    for path in place.glob(pattern):
        with suppress(FileNotFoundError):  # another process has just removed it
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
