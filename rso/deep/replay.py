"""Experience replay that keeps each frame once."""

from typing import Any, NamedTuple

import numpy as np


class Batch(NamedTuple):
    states: Any  #: by transition and stacked frame
    actions: Any
    rewards: Any
    terminals: Any
    next_states: Any


def padded(frames: list[np.ndarray], stack: int) -> np.ndarray:
    """The state after an episode's frames so far. As in `Replay`, the first stands in for those before it."""
    return np.array(frames[:1] * (stack - len(frames)) + frames[-stack:])


class Replay:
    """A ring of frames, each with the action taken at it and the outcome. The next frame is in the next slot.

    An episode's last frame has a slot with no action, so a time limit can bootstrap and nothing spans two episodes.
    """

    saved = ("filled", "count")

    def __init__(self, size: int, frame: np.ndarray, action: np.ndarray, stack: int) -> None:
        self.size, self.back = size + stack + 1, np.arange(stack)[::-1]
        self.frames = np.zeros((self.size, *frame.shape), frame.dtype)
        self.actions = np.zeros((self.size, *action.shape), action.dtype)
        self.rewards, self.terminals = np.zeros(self.size, np.float32), np.zeros(self.size, bool)
        self.ages = np.zeros(self.size, np.int32)  # each frame's place in its episode
        self.arrays = self.frames, self.actions, self.rewards, self.terminals, self.ages
        self.count = 0

    @property
    def filled(self) -> tuple[np.ndarray, ...]:
        """The slots in use. They fit the larger ring of a longer run too."""
        return tuple(array[: self.count] for array in self.arrays)

    @filled.setter
    def filled(self, parts: tuple[np.ndarray, ...]) -> None:
        for array, part in zip(self.arrays, parts, strict=True):
            array[: len(part)] = part

    def begin(self, frame: np.ndarray, age: int = 0) -> None:
        slot = self.count % self.size
        self.frames[slot], self.ages[slot] = frame, age
        self.count += 1

    def add(self, action: Any, reward: float, terminal: bool, next_frame: np.ndarray) -> None:
        slot = (self.count - 1) % self.size
        self.actions[slot], self.rewards[slot], self.terminals[slot] = action, reward, terminal
        self.begin(next_frame, self.ages[slot] + 1)

    def states(self, slots: Any) -> np.ndarray:
        if len(self.back) > 1:
            slots = (slots[..., None] - np.minimum(self.back, self.ages[slots][..., None])) % self.size
            return self.frames.take(slots, axis=0)
        return self.frames.take(slots[..., None], axis=0)

    def latest(self) -> np.ndarray:
        slot = (self.count - 1) % self.size
        return self.frames[slot : slot + 1] if len(self.back) == 1 else self.states(np.array(slot))

    def sample(self, rng: np.random.Generator, *shape: int) -> Batch:
        """Transitions drawn uniformly, with replacement."""
        # Once the ring has turned, the oldest frames have lost those that they are stacked on.
        first = 0 if self.count <= self.size else self.count - self.size + len(self.back) - 1
        slots = rng.integers(first, self.count - 1, shape) % self.size
        while (last := self.ages[(slots + 1) % self.size] == 0).any():
            slots[last] = rng.integers(first, self.count - 1, np.count_nonzero(last)) % self.size
        outcome = self.actions.take(slots, axis=0), self.rewards[slots], self.terminals[slots]
        return Batch(self.states(slots), *outcome, self.states((slots + 1) % self.size))
