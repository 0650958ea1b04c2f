"""The size of an experiment, and each way in which it isn't the paper's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

#: Whether headings say how a run differs from the paper's. Those of a user's own experiment give just its size.
comparing_with_papers = False


def compare_with_papers() -> None:
    """From now on, figures and tables say how their run differs from the paper's, as in "REDUCED BUDGET"."""
    global comparing_with_papers
    comparing_with_papers = True


@dataclass(frozen=True)
class Budget:
    trials: int
    length: int  #: of training, in `unit`
    unit: str  #: "episodes" or "steps"
    reduced: bool = False  #: whether it is smaller than the paper's in any way
    assumed: bool = False  #: whether the paper's settings are our guess
    changed: tuple[str, ...] = ()
    own: tuple[str, ...] = ()  #: the settings that some method has for itself

    @classmethod
    def of(
        cls,
        trials: int,
        settings: Mapping[str, Any],
        paper_size: Mapping[str, int],
        assumed: bool = False,
        changed: Sequence[str] = (),
    ) -> "Budget":
        sizes = {"trials": trials, **settings}
        unit = "steps" if sizes.get("steps") else "episodes"
        reduced = any(sizes[name] < size for name, size in paper_size.items())
        return cls(trials, sizes[unit], unit, reduced, assumed, tuple(changed))

    @property
    def extent(self) -> str:
        """The size alone, as in "50 trials × 3,000 episodes"."""
        return f"{self.trials:,} {'trial' if self.trials == 1 else 'trials'} × {self.length:,} {self.unit}"

    @property
    def stated(self) -> str:
        """As a heading gives it."""
        return str(self) if comparing_with_papers else self.extent

    def __str__(self) -> str:
        return "; ".join([self.extent, *departures([self])])


def departures(sizes: Sequence[Budget]) -> list[str]:
    """Each way in which any of some runs isn't the paper's."""
    notes = []
    if any(size.reduced for size in sizes):
        notes.append("REDUCED BUDGET")
    if any(size.assumed for size in sizes):
        notes.append("assumed protocol")
    notes += dict.fromkeys(f"changed {name}" for size in sizes for name in size.changed)
    if own := dict.fromkeys(name for size in sizes for name in size.own):
        notes.append(f"set by method: {', '.join(own)}")
    return notes
