"""Any Gymnasium environment with discrete actions, as a simulator for the tabular learner."""

import numbers
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rso.envs import instances
from rso.envs.instances import Make
from rso.envs.probe import probe
from rso.envs.simulator import Dimension, Simulator, unchanged


def dimensions(space: gym.Space[Any]) -> tuple[Dimension, ...]:
    match space:
        case spaces.Box() if space.dtype is not None and space.dtype.kind in "iub":
            bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
            return tuple(Dimension(int(low), int(high), whole=True) for low, high in bounds)
        case spaces.Box():
            # A bound of −1.2 in single precision means −1.2, or the bins' edges would shift.
            bounds = zip(space.low.ravel(), space.high.ravel(), strict=True)
            return tuple(Dimension(float(str(low)), float(str(high))) for low, high in bounds)
        case spaces.Discrete():
            return dimensions(spaces.MultiDiscrete([int(space.n)], start=[int(space.start)]))
        case spaces.MultiBinary():
            return dimensions(spaces.MultiDiscrete(np.full(space.shape, 2)))
        case spaces.MultiDiscrete():
            sizes = zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True)
            return tuple(Dimension(start, start + size - 1, size) for start, size in sizes)
        case spaces.Tuple():
            return sum(map(dimensions, space), ())
        case spaces.Dict():
            return sum((dimensions(space[key]) for key in sorted(space)), ())
    raise ValueError(
        f"a table can't be indexed by observations from a {type(space).__name__}: pass a function that wraps the "
        "environment so that it shows numbers alone, as gymnasium.wrappers.FilterObservation can"
    )


def flatten(observation: Any) -> tuple[float, ...]:
    if isinstance(observation, np.ndarray):
        return tuple(observation.ravel().tolist())
    if isinstance(observation, dict):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list):
        return sum(map(flatten, observation), ())
    return (observation,)


def is_numbered(space: gym.Space[Any]) -> bool:
    return isinstance(space, spaces.Discrete) and space.start == 0


class Session:
    """One trial's environment, drawing start states from one stream and its noise from another.

    The compiled loop doesn't check the rows that it writes to, so every state is checked here.
    """

    def __init__(self, make: Make, /, **options: Any) -> None:
        self.env = make(**options)
        self.first_action = int(getattr(self.env.action_space, "start", 0))
        space = self.env.observation_space
        self.dimensions = dimensions(space)
        self.discrete = [
            (i, range(int(low), int(high) + 1)) for i, (low, high, size, _) in enumerate(self.dimensions) if size
        ]
        self.as_state = self.as_row if is_numbered(space) else self.as_numbers
        self.rng: np.random.Generator | None = None

    def outside(self, observation: Any) -> ValueError:
        return ValueError(
            f"the environment gave the observation {observation!r}, which isn't in {self.env.observation_space}: "
            "mend the observation, or declare an observation_space that holds it"
        )

    def as_row(self, observation: Any) -> int:
        try:
            row = int(observation)
        except (TypeError, ValueError):
            raise self.outside(observation) from None
        if row != observation or row not in self.discrete[0][1]:
            raise self.outside(observation)
        return row

    def as_numbers(self, observation: Any) -> tuple[float, ...]:
        state = flatten(observation)
        if len(state) != len(self.dimensions):
            raise self.outside(observation)
        for index, values in self.discrete:
            if state[index] not in values:
                raise self.outside(observation)
        return state

    def draw_from(self, rng: np.random.Generator) -> None:
        self.rng = rng
        instances.use_generator(self.env, rng)

    def reset(self, rng: np.random.Generator) -> Any:
        if self.rng is None:  # for environments that seed a generator of their own
            instances.seeded_reset(self.env, int(rng.spawn(1)[0].integers(2**31)))
        self.draw_from(rng)
        return self.as_state(self.env.reset()[0])

    def step(self, state: Any, action: int, rng: np.random.Generator) -> tuple[Any, float, bool, bool]:
        if rng is not self.rng:
            self.draw_from(rng)
        observation, reward, terminated, truncated, _ = self.env.step(action + self.first_action)
        if reward != reward:
            raise ValueError("the environment gave a reward that is NaN")
        return self.as_state(observation), float(reward), terminated, truncated

    def close(self) -> None:
        self.env.close()


def simulator(make: Make, /, **options: Any) -> Simulator:
    with instances.global_generators(0), instances.made(make, **options) as env:
        actions, space, limit = env.action_space, env.observation_space, instances.step_limit(env)
        declared = instances.declared_limit(env)
    if not isinstance(actions, spaces.Discrete):
        raise ValueError(f"the tabular learner needs discrete actions, but the action space is {actions}")
    shape = dimensions(space)
    make, observations = probe(make, options)

    with instances.global_generators(0):
        session = Session(make, **options)
        session.close()
    for observation in observations:
        if not all(isinstance(number, numbers.Real | np.bool_) for number in flatten(observation)):
            raise session.outside(observation)
        session.as_state(observation)
    return Simulator(
        int(actions.n),
        shape,
        Session.reset,
        Session.step,
        observe=None if is_numbered(space) else unchanged,
        create=partial(Session, make),
        close=Session.close,
        compiled=False,
        limit=limit,
        least_limit=declared,
        forgetful=False,
        source=make,
    )
