"""The rules of LunarLander-v3 with discrete actions and no wind: terrain, engines, observation and reward."""

import math
from typing import Any

import numpy as np
from numba import njit

from rso.envs.lunar_lander.bodies import (
    EDGE_COUNT,
    EDGE_WIDTH,
    TIME_STEP,
    WORLD,
    Record,
    cross,
    dot,
    kick,
    most,
    rotation,
    scaled,
    shape_body,
    swirl,
)
from rso.envs.lunar_lander.solver import simulate
from rso.envs.simulator import Dimension, Simulator
from rso.jit.tricks import OPTIONS, compiled_once, inline

State = tuple[float, float, float, float, float, float, float, float]

NOTHING, LEFT_ENGINE, MAIN_ENGINE, RIGHT_ENGINE = range(4)
ENDINGS = ("time limit", "rest", "crash", "out of bounds")
REST, CRASH, OUT_OF_BOUNDS = 1, 2, 3

PIXEL = 1 / 30  # Gymnasium gives lengths in pixels; the physics is in metres.
WIDTH, HEIGHT = 600 * PIXEL, 400 * PIXEL
PAD_HEIGHT = HEIGHT / 4
HULL_OUTLINE = (17 - 10j, 17, 14 + 17j, -14 + 17j, -17, -17 - 10j)
LEG_OUTLINE = (-2 - 8j, 2 - 8j, 2 + 8j, -2 + 8j)
LEG_AWAY, LEG_DOWN = 20 * PIXEL, 18 * PIXEL
MAIN_POWER, SIDE_POWER, LAUNCH_FORCE = 13.0, 0.6, 1000.0


def new_world(height_scale: float = 20 / 3) -> np.ndarray:
    """The data of one trial. `height_scale` divides the observed height; Gym used 10 before August 2018."""
    if not 0 < height_scale < math.inf:
        raise ValueError(f"height_scale must be positive and finite, not {height_scale}")
    world = np.zeros(1, WORLD)
    world[0].height_scale = height_scale
    hull, *legs = world[0].bodies
    # Friction is the geometric mean of the ground's 0.1 and the body's own.
    shape_body(hull, PIXEL * np.array(HULL_OUTLINE), density=5, friction=0.1)
    for side, leg, joint in zip((-1, 1), legs, world[0].joints, strict=True):
        shape_body(leg, PIXEL * np.array(LEG_OUTLINE), density=1, friction=math.sqrt(0.1 * 0.2))
        joint.side, joint.anchor = side, complex(side * LEG_AWAY, LEG_DOWN)
        joint.motor_mass = 1 / (hull.inverse_inertia + leg.inverse_inertia)
    return world


@compiled_once
def launch(world: Record) -> None:
    """Lay out the terrain and the lander from `world.draws`. The joints pull the legs into place in the first step."""
    heights, end = world.draws, 0j
    for index in range(12):
        heights[index] = PAD_HEIGHT if 3 <= index <= 7 else HEIGHT / 2 * heights[index]
    for index in range(EDGE_COUNT + 1):
        height = 0.33 * (heights[(index - 1) % 12] + heights[index] + heights[index + 1])
        start, end = end, complex(EDGE_WIDTH * index, height)
        if index > 0:
            edge, span = world.edges[index - 1], end - start
            edge.start, edge.end, edge.top = start, end, most(start.imag, end.imag)
            edge.normal = swirl(1 / math.sqrt(dot(span, span)), span)
    for index, side in enumerate((0, -1, 1)):
        body = world.bodies[index]
        body.position = complex(WIDTH / 2 - side * LEG_AWAY, HEIGHT) - body.origin
        body.angle, body.facing = 0.05 * side, rotation(0.05 * side)
        body.velocity, body.spin = 0j, 0.0
        body.grounded = body.has_touched = body.near_ground = False
        for slot in range(2):
            body.contacts[slot].edge_index, body.contacts[slot].count = -1, 0
    for index in range(2):
        joint = world.joints[index]
        joint.impulse, joint.motor_impulse, joint.limit_impulse = 0j, 0.0, 0.0
    force = scaled(LAUNCH_FORCE, complex(2 * world.draws[12] - 1, 2 * world.draws[13] - 1))
    kick(world.bodies[0], scaled(TIME_STEP, force), 0.0)
    world.still_steps = 0


@inline
def fire(hull: Record, action: int, along: float, across: float) -> float:
    """Fire an engine, whose nozzle is off by `along` and `across`, and return the cost of the fuel."""
    down, left = complex(hull.facing.imag, -hull.facing.real), -hull.facing
    if action == MAIN_ENGINE:
        offset = scaled(4 * PIXEL + 2 * along, down) + scaled(across, left)
        nozzle, power, fuel = offset, MAIN_POWER, 0.3
    elif action in (LEFT_ENGINE, RIGHT_ENGINE):
        offset = scaled(along, down) + scaled(3 * across + (action - 2) * 12 * PIXEL, left)
        # Gymnasium puts these nozzles 17 pixels up the hull when it works out x, and 14 when it works out y.
        nozzle, power, fuel = offset - complex(17 * PIXEL * down.real, 14 * PIXEL * down.imag), SIDE_POWER, 0.03
    else:
        return 0.0
    impulse = scaled(-power, offset)
    kick(hull, impulse, cross(hull.facing * hull.origin + nozzle, impulse))
    return fuel


@inline
def observe(world: Record) -> State:
    hull = world.bodies[0]
    origin = hull.position + hull.facing * hull.origin
    return (
        (origin.real - WIDTH / 2) / (WIDTH / 2),
        (origin.imag - (PAD_HEIGHT + LEG_DOWN)) / world.height_scale,
        hull.velocity.real * (WIDTH / 2 * TIME_STEP),
        hull.velocity.imag * (HEIGHT / 2 * TIME_STEP),
        hull.angle,
        hull.spin * (20 * TIME_STEP),
        float(world.bodies[1].grounded),
        float(world.bodies[2].grounded),
    )


@compiled_once
def advance(world: Record, action: int, first_draw: float, second_draw: float) -> None:
    fuel = fire(world.bodies[0], action, (2 * first_draw - 1) * PIXEL, (2 * second_draw - 1) * PIXEL)
    simulate(world)
    x, y, x_speed, y_speed, angle, _, first_leg, second_leg = observe(world)
    shaping = -100 * (math.sqrt(x * x + y * y) + math.sqrt(x_speed * x_speed + y_speed * y_speed) + abs(angle))
    shaping += 10 * (first_leg + second_leg)
    failed = world.bodies[0].has_touched or abs(x) >= 1
    world.reward = 100.0 if world.asleep else -100.0 if failed else shaping - world.shaping - fuel
    world.shaping, world.terminated = shaping, world.asleep or failed


@njit(**OPTIONS)
def reset(world: np.ndarray, rng: np.random.Generator) -> State:
    draws = world[0].draws
    for index in range(len(draws)):
        draws[index] = rng.random()
    launch(world[0])
    advance(world[0], NOTHING, rng.random(), rng.random())
    return observe(world[0])


@njit(**OPTIONS)
def step(world: np.ndarray, state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool, bool]:
    """Take one step. `state` is not read: the world holds more than can be observed."""
    if not NOTHING <= action <= RIGHT_ENGINE:
        raise ValueError("action must be 0, 1, 2 or 3")
    advance(world[0], int(action), rng.random(), rng.random())
    return observe(world[0]), world[0].reward, world[0].terminated != 0, False


@inline
def ending(observation: Any, reward: float) -> int:
    """How a terminated episode ended, as an index into ENDINGS, from its last observation and reward."""
    if reward > 0:
        return REST
    return OUT_OF_BOUNDS if abs(observation[0]) >= 1 else CRASH


@inline
def pilot(observation: Any) -> int:
    """Gymnasium's heuristic: lean towards the pad, and hover the higher the farther from it."""
    x, y, x_speed, y_speed, angle, spin, first_leg, second_leg = observation
    if first_leg or second_leg:
        turn, climb = 0.0, -0.5 * y_speed
    else:
        turn = 0.5 * (min(max(0.5 * x + x_speed, -0.4), 0.4) - angle) - spin
        climb = 0.5 * (0.55 * abs(x) - y) - 0.5 * y_speed
    if climb > max(abs(turn), 0.05):
        return MAIN_ENGINE
    return RIGHT_ENGINE if turn < -0.05 else LEFT_ENGINE if turn > 0.05 else NOTHING


DIMENSIONS = (*(Dimension(-end, end) for end in (2.5, 2.5, 10, 10, 2 * math.pi, 10)), *[Dimension(0, 1, 2)] * 2)
SIMULATOR = Simulator(4, DIMENSIONS, reset, step, create=new_world, ending=ending, endings=ENDINGS)
