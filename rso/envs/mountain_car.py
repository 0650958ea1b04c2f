"""MountainCar-v0 (Moore 1990): rock an underpowered car out of a valley."""

import numpy as np

from rso.envs.simulator import Dimension, Simulator
from rso.jit.tricks import inline, sincos

State = tuple[float, float]  # position, velocity

LEFT, RIGHT, GOAL = -1.2, 0.6, 0.5
MAX_SPEED, FORCE, GRAVITY = 0.07, 0.001, 0.0025


@inline
def reset(model: int, rng: np.random.Generator) -> State:
    return rng.uniform(-0.6, -0.4), 0.0


@inline
def step(model: int, state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool, bool]:
    position, velocity = state
    _, slope = sincos(3 * position)
    velocity = min(max(velocity + ((action - 1) * FORCE - slope * GRAVITY), -MAX_SPEED), MAX_SPEED)
    position = min(max(position + velocity, LEFT), RIGHT)
    if position == LEFT and velocity < 0:
        velocity = 0.0
    return (position, velocity), -1.0, position >= GOAL and velocity >= 0, False


SIMULATOR = Simulator(3, (Dimension(LEFT, RIGHT), Dimension(-MAX_SPEED, MAX_SPEED)), reset, step)
