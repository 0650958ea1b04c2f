"""The key under which a trial is stored. It is used again only if we, or the user, can vouch for it."""

import logging
import uuid
from collections.abc import Mapping
from typing import Any

from rso.parameters import parse
from rso.store import inert
from rso.store.digest import Digest

log = logging.getLogger("rso")


def code_name(name: str, value: Any) -> str | None:
    """The check of the setting `version`."""
    return None if parse(value) is None else str(value).strip()


def key(digest: Digest, version: str | None = None) -> str:
    """The digest if it can be vouched for, and otherwise a key that will never come up again."""
    return digest.hex if version or not digest.doubt else uuid.uuid4().hex


def for_compiled(digest: Digest) -> tuple[str, ...] | None:
    """The key under which compiled code is kept on disk, if we can vouch for it. The code names its modules."""
    return None if digest.doubt else (digest.hex, *sorted(digest.homes))


def problem_digest(problem: Any, options: Mapping[str, Any]) -> Digest:
    digest = Digest((problem, options))
    if file := inert.named_file(options):
        digest.suspect(f"its options name the file {file}")
    return digest


def note_afresh(what: str, doubt: str) -> None:
    log.warning(f"{what} is computed afresh each time, since {doubt}. To vouch for it yourself, pass version='v1'.")
