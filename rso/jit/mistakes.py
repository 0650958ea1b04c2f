"""A slip in a user's operator as a short message: their line, and what to write instead."""

import linecache
import os
import re
import traceback
from pathlib import Path
from typing import Any

from rso.jit.code import LIBRARIES

#: What to write instead, for the first pattern that the compiler's message or the user's line matches.
ADVICE = {
    # numba's own typing fails on `row -= 1` for a read-only row, with that last message.
    r"read-?only|no attribute 'args'": "The rows are the table itself: change a copy, as in row = t.next_row.copy().",
    r"np\.clip": "For one number, write min(max(x, low), high).",
    r"""f-string|\bf["']|\.format\(|\bstr\(""": "Leave text out. For a look at a value, print(t.q).",
    r"got None|'NoneType' and": "End every path through the operator with `return` and the target.",
    r"(?i)\blist\b|[=(,] *\[": "Use a tuple or a NumPy array in place of a list.",
    r"out of bounds": "The actions are numbered from 0 to len(t.row) - 1.",
}
GENERAL = "Keep to arithmetic, math and NumPy, or pass simulator='gymnasium' to run it interpreted."


def is_users(file: str) -> bool:
    ours = str(Path(__file__).parents[1]) + os.sep
    return not any(name.startswith((*LIBRARIES, ours)) for name in (file, os.path.abspath(file)))


def explained(headline: str, error: BaseException, function: Any, advice: str | None = None) -> Exception:
    """The place is the last of the user's that the traceback or numba's message names, or else the function's start."""
    message = re.sub(r"\x1b\[\d*m", "", str(error))
    raised = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    mentions = re.findall(r'File "(.+?)", line (\d+)', message) + re.findall(r"Raised from (.+) \((\d+)\)", message)
    named = [(file, int(line)) for file, line in mentions]
    code = getattr(function, "__code__", None)
    places = [(code.co_filename, code.co_firstlineno)] if code else [("?", 0)]
    file, number = (places + [place for place in raised + named[::-1] if is_users(place[0])])[-1]
    # numba gives a relative path, and a notebook keeps a cell's lines under the absolute one.
    line = (linecache.getline(file, number) or linecache.getline(os.path.abspath(file), number)).strip()

    said = [text.strip() for text in message.splitlines() if text.strip() and "Failed in nopython" not in text]
    cause = said[0].partition(" Raised from")[0][:160] if said else type(error).__name__
    evidence = f"{line}\n{cause}\n{' '.join(re.findall(r'read-?only', message))}"
    advice = advice or next((text for pattern, text in ADVICE.items() if re.search(pattern, evidence)), GENERAL)
    kind = IndexError if isinstance(error, IndexError) else TypeError
    return kind(f"{headline}: {cause}\n  line {number}: {line}\n{advice}")
