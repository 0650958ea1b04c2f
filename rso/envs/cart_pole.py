"""CartPole (Barto, Sutton and Anderson 1983): balance a pole by pushing its cart left or right."""

import math

import numpy as np

from rso.envs.simulator import Dimension, Simulator
from rso.jit.tricks import inline, sincos

State = tuple[float, float, float, float]  # position, velocity, angle, angular velocity

GRAVITY, FORCE, TIME_STEP = 9.8, 10.0, 0.02
MASS, POLE_MASS, HALF_LENGTH = 1.1, 0.1, 0.5
POLE_SHARE = POLE_MASS * HALF_LENGTH / MASS
MAX_POSITION, MAX_ANGLE = 2.4, math.radians(12)


@inline
def reset(model: int, rng: np.random.Generator) -> State:
    return rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05)


@inline
def step(model: int, state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool, bool]:
    position, velocity, angle, spin = state
    sine, cosine = sincos(angle)
    push = (2 * action - 1) * (FORCE / MASS) + POLE_SHARE * spin * spin * sine
    # The reciprocal doesn't depend on the action, so the division overlaps with choosing it.
    mobility = 1 / (HALF_LENGTH * 4 / 3 - POLE_SHARE * cosine * cosine)
    angular_acceleration = (GRAVITY * sine - cosine * push) * mobility
    acceleration = push - POLE_SHARE * cosine * angular_acceleration
    position, velocity = position + TIME_STEP * velocity, velocity + TIME_STEP * acceleration
    angle, spin = angle + TIME_STEP * spin, spin + TIME_STEP * angular_acceleration
    return (position, velocity, angle, spin), 1.0, abs(position) > MAX_POSITION or abs(angle) > MAX_ANGLE, False


DIMENSIONS = tuple(Dimension(-bound, bound) for bound in (2 * MAX_POSITION, math.inf, 2 * MAX_ANGLE, math.inf))
SIMULATOR = Simulator(2, DIMENSIONS, reset, step)
