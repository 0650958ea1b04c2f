"""Acrobot-v1 (Sutton 1996): swing a two-link pendulum up with a torque at its middle joint."""

import math

import numpy as np

from rso.envs.simulator import Dimension, Simulator
from rso.jit.tricks import inline, sincos

Pair = tuple[float, float]
Trig = tuple[float, float, float, float]
# The two angles, their rates, and their cosines and sines, which the observation and the next step share.
State = tuple[Pair, Pair, Trig]

GRAVITY, TIME_STEP = 9.8, 0.2
MAX_SPIN_1, MAX_SPIN_2 = 4 * math.pi, 9 * math.pi


@inline
def trig(angles: Pair) -> Trig:
    sin1, cos1 = sincos(angles[0])
    sin2, cos2 = sincos(angles[1])
    return cos1, sin1, cos2, sin2


@inline
def accelerations(pose: Trig, spins: Pair, torque: float) -> Pair:
    """Solve `inertia @ acceleration = force` for links of unit mass, length and moment of inertia."""
    cos1, sin1, cos2, sin2 = pose
    spin1, spin2 = spins
    inertia11, inertia12, inertia22 = 3.5 + cos2, 1.25 + 0.5 * cos2, 1.25
    weight2 = 0.5 * GRAVITY * (sin1 * cos2 + cos1 * sin2)
    force1 = spin2 * (0.5 * spin2 + spin1) * sin2 - 1.5 * GRAVITY * sin1 - weight2
    force2 = torque - (0.5 * spin1 * spin1 * sin2 + weight2)
    inverse = 4 / (11.25 - cos2 * cos2)  # of the inertia's determinant
    return (inertia22 * force1 - inertia12 * force2) * inverse, (inertia11 * force2 - inertia12 * force1) * inverse


@inline
def advance(start: Pair, rate: Pair, time: float) -> Pair:
    return start[0] + time * rate[0], start[1] + time * rate[1]


@inline
def wrap(angle: float) -> float:
    return angle - 2 * math.pi * np.rint(angle * (0.5 / math.pi))


@inline
def draw(rng: np.random.Generator) -> float:
    return np.float64(np.float32(rng.uniform(-0.1, 0.1)))  # Gymnasium rounds the start state


@inline
def reset(model: int, rng: np.random.Generator) -> State:
    angles = draw(rng), draw(rng)
    return angles, (draw(rng), draw(rng)), trig(angles)


@inline
def step(model: int, state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool, bool]:
    """Runge–Kutta of order 4, with the angles written so that they don't wait for the rates (Nyström's form)."""
    angles, spins, pose = state
    torque, half = action - 1.0, TIME_STEP / 2
    midway, coasted = advance(angles, spins, half), advance(angles, spins, TIME_STEP)
    first = accelerations(pose, spins, torque)
    second = accelerations(trig(midway), advance(spins, first, half), torque)
    third = accelerations(trig(advance(midway, first, half * half)), advance(spins, second, half), torque)
    last_pose = trig(advance(coasted, second, TIME_STEP * half))
    fourth = accelerations(last_pose, advance(spins, third, TIME_STEP), torque)

    angles = advance(advance(coasted, advance(first, second, 1), TIME_STEP**2 / 6), third, TIME_STEP**2 / 6)
    early = advance(advance(spins, advance(first, second, 2), TIME_STEP / 6), third, TIME_STEP / 3)
    spin1, spin2 = advance(early, fourth, TIME_STEP / 6)
    spins = min(max(spin1, -MAX_SPIN_1), MAX_SPIN_1), min(max(spin2, -MAX_SPIN_2), MAX_SPIN_2)
    cos1, sin1, cos2, sin2 = pose = trig(angles)
    terminated = sin1 * sin2 - cos1 * cos2 - cos1 > 1  # the tip is a link's length above the pivot
    return ((wrap(angles[0]), wrap(angles[1])), spins, pose), 0.0 if terminated else -1.0, terminated, False


@inline
def observe(state: State) -> tuple[float, ...]:
    _, spins, pose = state
    return pose + spins


DIMENSIONS = tuple(Dimension(-bound, bound) for bound in (1.0, 1.0, 1.0, 1.0, MAX_SPIN_1, MAX_SPIN_2))
SIMULATOR = Simulator(3, DIMENSIONS, reset, step, observe)
