"""The size of an experiment, and each way in which it isn't the paper's. Every figure and table carries it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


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

    def __str__(self) -> str:
        notes = [self.extent]
        if self.reduced:
            notes.append("REDUCED BUDGET")
        if self.assumed:
            notes.append("assumed protocol")
        notes += [f"changed {name}" for name in self.changed]
        if self.own:
            notes.append(f"set by method: {', '.join(self.own)}")
        return "; ".join(notes)
