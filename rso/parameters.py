"""Parameters as people type them. make, `papermill -p` and YAML hand over many values as text."""

import ast
import difflib
import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

#: Takes a setting's name and its value as typed. Returns the clean value, or raises.
Check = Callable[[str, Any], Any]
Settings = TypeVar("Settings")

WORDS = {"none": None, "null": None, "true": True, "yes": True, "false": False, "no": False}


def parse(value: Any) -> Any:
    """`"1e4"`, `"None"` and `"[a, b]"` become what they say. Sequences become tuples."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return tuple(map(parse, value))
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    try:
        return parse(ast.literal_eval(text))
    except (ValueError, SyntaxError):
        if "," in text or text.startswith("["):
            return tuple(parse(part) for part in text.strip("[]()").split(",") if part.strip())
        return text


def several(value: Any) -> tuple[Any, ...]:
    """A parameter that takes one item or many, as a tuple."""
    parsed = parse(value)
    return parsed if isinstance(parsed, tuple) else (parsed,)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    parsed = parse(value)
    if isinstance(parsed, bool) or not isinstance(parsed, numbers.Real) or not math.isfinite(parsed):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(parsed) <= high:
        bounds = f"at least {low:,}" if high == math.inf else f"between {low:,} and {high:,}"
        raise ValueError(f"{name} must be {bounds}, not {value}")
    return float(parsed)


def whole(name: str, value: Any, low: float = 1, high: float = math.inf) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*\d{1,3}(,\d{3})+\s*", value):
        value = value.replace(",", "")
    if not number(name, value, low, high).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value}")
    return int(parse(value))


def flag(name: str, value: Any) -> bool:
    if parse(value) not in (True, False):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return bool(parse(value))


def keywords(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(parse(value), Mapping):
        raise ValueError(f"{name} must be a dict, such as {{'name': 1}}, not {value!r}")
    return dict(parse(value))


def unknown(kind: str, value: Any, known: Iterable[str]) -> ValueError:
    names = list(known)
    close = difflib.get_close_matches(str(value).lower(), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return ValueError(f"unknown {kind} {value!r}.{hint} Choose from: {', '.join(names)}")


def spelling(text: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(text).strip().lower())


def choice(kind: str, value: Any, known: Iterable[str]) -> str:
    """One of the known names, whatever its case, and with hyphens or spaces for underscores."""
    names = list(known)
    if spelling(value) not in names:
        raise unknown(kind, value, names)
    return spelling(value)


def probability(name: str, value: Any) -> float:
    return number(name, value, 0, 1)


def optional(check: Check) -> Check:
    return lambda name, value: None if parse(value) is None else check(name, value)


def one_or_many(check: Check) -> Check:
    def each(name: str, value: Any) -> Any:
        parsed = parse(value)
        return tuple(check(name, item) for item in parsed) if isinstance(parsed, tuple) else check(name, value)

    return each


def positive(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")
    return number(name, value)


def policy(name: str, value: Any) -> tuple[Any, ...]:
    rows = one_or_many(one_or_many(probability))(name, value)
    if len({np.shape(row) for row in np.atleast_1d(np.array(rows, dtype=object))}) != 1:
        raise ValueError(f"every row of {name} must have one probability for each action")
    if np.ndim(rows) == 0 or not np.allclose(np.sum(rows, axis=-1), 1):
        raise ValueError(f"{name} must give each action a probability, and a state's must sum to 1")
    return rows


def by_state(name: str, setting: Any, states: int, shape: tuple[int, ...] = ()) -> np.ndarray:
    """A setting that has one value or one for each state, with a first axis of either length."""
    values = np.array(setting, float)
    if values.shape not in (shape, (states, *shape)):
        raise ValueError(f"{name} has shape {values.shape}, but must have {shape} or, by state, {(states, *shape)}")
    return values.reshape(-1, *shape)


def changed(settings: Settings, checks: Mapping[str, Check], changes: Mapping[str, Any]) -> Settings:
    """A copy of a dataclass of settings with some replaced, each checked. An α that is given alone is ε too."""
    for name in changes:
        if name not in checks:
            raise unknown("parameter", name, checks)
    clean = {name: checks[name](name, value) for name, value in changes.items()}
    if clean.get("alpha") is not None:
        clean.setdefault("epsilon", clean["alpha"])
    return replace(settings, **clean)  # type: ignore[type-var]
