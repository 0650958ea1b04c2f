"""A method has one label, colour and line everywhere. The colours are Paul Tol's and Okabe and Ito's."""

import zlib
from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

from rso.parameters import flag, spelling


class Look(NamedTuple):
    label: str
    colour: str
    #: Lines differ in their dashes too, for print and for colour-blind readers.
    line: Any


#: Publishers refuse matplotlib's usual Type 3 fonts. Type 42 is TrueType.
TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}
DASHED, DOTTED, MIXED = (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1))

LOOKS = {
    "bellman": Look("Bellman", "#000000", "-"),
    "consistent": Look("consistent Bellman", "#808080", DASHED),
    "uniform_0_2": Look("RSO U[0,2)", "#D55E00", "-"),
    "uniform_0_1": Look("RSO U[0,1)", "#E69F00", DOTTED),
    "constant_1": Look("RSO β = 1", "#0072B2", MIXED),
    "alternating": Look("RSO 0.5, 1.5, …", "#009E73", DASHED),
    "uniform_05_15": Look("RSO U[0.5,1.5)", "#999933", MIXED),
    "beta_2_3": Look("RSO Beta(2,3)", "#56B4E9", "-"),
    "beta_2_7": Look("RSO Beta(2,7)", "#CC79A7", "-"),
    "pareto_2": Look("RSO Pareto(2)", "#882255", DOTTED),
    "pareto_3": Look("RSO Pareto(3)", "#332288", DASHED),
    "baseline": Look("baseline", "#000000", "-"),
    "expected": Look("Expected", "#0077BB", DASHED),
    "surrogate": Look("Surrogate", "#CC3311", MIXED),
    "naive_surrogate": Look("naive surrogate", "#EE7733", DOTTED),
    "sarsa": Look("SARSA", "#117733", "-"),
    "double": Look("Double Q-learning", "#6F4C9B", DASHED),
    "speedy": Look("Speedy Q-learning", "#4EB265", MIXED),
    "random": Look("random play", "#999999", DOTTED),
}
#: For methods that have no look of their own.
SPARE_COLOURS = ("#33BBEE", "#994455", "#EE8866", "#44AA99", "#EE3377", "#DDAA33", "#004488", "#8C510A", "#228833")
SPARE_LINES = ("-", DASHED, MIXED, DOTTED)
#: For each figure of this session, the numbers of the spare looks that its methods had.
_drawn: list[dict[str, int]] = []


def label(method: str) -> str:
    return LOOKS[method].label if method in LOOKS else method


def name_of(method: Any) -> str:
    """The name of a method that is given as itself, as its function or as text."""
    return str(getattr(method, "name", None) or getattr(method, "__name__", method))


def spare_numbers(names: set[str]) -> dict[str, int]:
    """A spare look for each name, with different colours as far as they go round.

    Names that were drawn together keep their looks. A new name's follows from its letters, so that it tends to be the
    same in every session; if another name here has that colour, it takes the next.
    """
    for together in reversed(_drawn):
        if names <= together.keys():
            return together
    earlier, numbers = ChainMap(*reversed(_drawn)), dict[str, int]()
    colours, count = len(SPARE_COLOURS), len(SPARE_COLOURS) * len(SPARE_LINES)
    for name in sorted(names, key=lambda name: (name not in earlier, name)):
        wanted, used = earlier.get(name, zlib.crc32(name.encode())), list(numbers.values())
        choices = [(wanted + step) % count for step in range(count)]
        if len(used) < colours:
            choices = [number for number in choices if all((number - other) % colours for other in used)]
        numbers[name] = min(choices, key=used.count)
    _drawn.append(numbers)
    return numbers


def looks(methods: Iterable[str]) -> dict[str, Look]:
    """How to draw each method, where the user asks for nothing else."""
    return Style().looks(methods)


def by_method(option: str, given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{option} must be a dictionary by method, as in {{'bellman': ...}}, not {given!r}")
    return {name_of(method): value for method, value in (given or {}).items()}


def given_for(method: str, given: dict[str, Any]) -> Any:
    """A method's entry, under its name as people type it or under its usual label. None if it has none."""
    spelled = {spelling(name): value for name, value in given.items()}
    return given.get(method, given.get(label(method), spelled.get(method)))


class Styling(TypedDict, total=False):
    """The keywords that every figure takes. docs/presenting.md explains them."""

    labels: Mapping[Any, str] | None
    colors: Mapping[Any, Any] | None
    title: str | bool | None
    math: bool


class Style:
    """What a user asked of a figure. Entries for methods that it lacks are ignored, so one style serves a paper."""

    def __init__(self, labels: Any = None, colors: Any = None, title: str | bool | None = True, math: bool = False):
        self.labels, self.colours = by_method("labels", labels), by_method("colors", colors)
        self.own_title, self.math = title, flag("math", math)

    def text(self, text: Any) -> str:
        """Dollars are escaped unless mathematics was asked for, since matplotlib reads it between them."""
        return str(text) if self.math else str(text).replace("$", r"\$")

    def label(self, method: str) -> str:
        return str(given_for(method, self.labels) or label(method))

    def title(self, heading: str) -> str:
        return heading if self.own_title is True else str(self.own_title or "")

    def looks(self, methods: Iterable[str]) -> dict[str, Look]:
        names, found = list(methods), {}
        spares = {
            name: Look(name, SPARE_COLOURS[number % len(SPARE_COLOURS)], SPARE_LINES[number % len(SPARE_LINES)])
            for name, number in spare_numbers(set(names) - LOOKS.keys()).items()
        }
        for name in names:
            usual, colour = LOOKS.get(name) or spares[name], given_for(name, self.colours)
            found[name] = Look(self.text(self.label(name)), usual.colour if colour is None else colour, usual.line)
        return found
