"""A method has one label, colour and line everywhere. The colours are Paul Tol's and Okabe and Ito's."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any, NamedTuple


class Look(NamedTuple):
    label: str
    colour: str
    #: Lines differ in their dashes too, for print and for colour-blind readers.
    line: Any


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
SPARE_COLOURS = ("#44AA99", "#EE3377", "#AA4499", "#DDAA33", "#004488", "#663333", "#225522")


def label(method: str) -> str:
    return LOOKS[method].label if method in LOOKS else method


def looks(methods: Iterable[str]) -> dict[str, Look]:
    """How to draw each method. A user's label is escaped, or matplotlib would read dollars as mathematics."""
    spares = zip(cycle(SPARE_COLOURS), cycle(("-", DASHED, MIXED, DOTTED)))
    return {name: LOOKS.get(name) or Look(name.replace("$", r"\$"), *next(spares)) for name in methods}
