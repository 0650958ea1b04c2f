"""The velocity passes over joints and contacts, most of which are extrapolated instead of taken.

On the ground 180 passes often don't converge, and what they leave is part of the task, so neither an exact solution
nor an early exit will do. But while no constraint switches between free and clamped, each pass soon repeats the
change of the one before, times a ratio, and a run of passes is a geometric sum. The pilot's landings take about 35
passes a step this way, and its episodes run three times as fast.
"""

import math

from rso.envs.lunar_lander.bodies import (
    VELOCITY_PASSES,
    Motion,
    Record,
    clamp,
    dot,
    least,
    motion_of,
    scaled,
    set_motion,
)
from rso.envs.lunar_lander.contacts import prepare_contacts, save_impulses, solve_contacts
from rso.envs.lunar_lander.joints import extrapolate_joint, prepare_joint, solve_joint
from rso.jit.tricks import compiled_once, inline

SETTLING_PASSES = 3  # Taken before and after each skip, so that the legs' quick transients die away.
SHORTEST_SKIP, LONGEST_SKIP = 4.0, 60.0
TOLERANCE = 1e-4  # In N s, for one skip. Ten times as much costs two points of agreement with Box2D's returns.


@inline
def until_switch(margin: Record, passes: float) -> float:
    if margin.last * (margin.last + passes * (margin.last - margin.before)) < 0:
        return margin.last / (margin.before - margin.last)
    return passes


@inline
def skip_ahead(world: Record, ratio: float, passes: float) -> tuple[int, float]:
    """Extrapolate the impulses by up to `passes`. Return how many, and their sum as a multiple of the last pass."""
    for index in range(2):
        joint = world.joints[index]
        if joint.stop != 0:
            passes = until_switch(joint.limit_margin, passes)
        if joint.limit_impulse == 0 or joint.motor_margin.last < 0:  # Winding up against a stop moves nothing.
            passes = until_switch(joint.motor_margin, passes)
    for index in range(6):
        contact = world.bodies[index // 2].contacts[index % 2]
        for number in range(contact.solved_count):
            point = contact.points[number]
            passes = until_switch(point.normal.margin, until_switch(point.tangent.margin, passes))
    skipped = int(passes)
    gain = ratio * (1 - ratio**skipped) / (1 - ratio)
    for index in range(2):
        extrapolate_joint(world.joints[index], skipped, gain)
    for index in range(6):
        contact = world.bodies[index // 2].contacts[index % 2]
        for number in range(contact.solved_count):
            point = contact.points[number]
            point.normal.impulse += gain * point.normal.change
            point.tangent.impulse += gain * point.tangent.change
    return skipped, gain


@inline
def ahead(old: Motion, new: Motion, gain: float) -> Motion:
    return new[0] + gain * (new[0] - old[0]), new[1] + gain * (new[1] - old[1]), new[2] + gain * (new[2] - old[2])


@inline
def fit_ratio(first_old: complex, second_old: complex, first: complex, second: complex) -> tuple[float, float]:
    """The ratio that best takes the pins' older changes of impulse to their newest, and the size of what it misses."""
    size = dot(first_old, first_old) + dot(second_old, second_old) + 1e-30
    ratio = clamp((dot(first, first_old) + dot(second, second_old)) / size, 0.0, 0.99999)
    first, second = first - scaled(ratio, first_old), second - scaled(ratio, second_old)
    return ratio, math.sqrt(dot(first, first) + dot(second, second)) + 1e-30


@compiled_once
def solve_velocities(world: Record) -> None:
    hull, first_leg, second_leg = world.bodies[0], world.bodies[1], world.bodies[2]
    first_joint, second_joint = world.joints[0], world.joints[1]
    for index in range(3):
        prepare_contacts(world.bodies[index], True)
    for index in range(2):
        prepare_joint(world.joints[index], hull, world.bodies[index + 1])
    middle, first, second = motion_of(hull), motion_of(first_leg), motion_of(second_leg)
    passes_left, taken = VELOCITY_PASSES, 0
    while passes_left > 0:
        old, first_change, second_change = (middle, first, second), first_joint.change, second_joint.change
        middle, second = solve_joint(second_joint, hull, second_leg, middle, second)
        middle, first = solve_joint(first_joint, hull, first_leg, middle, first)
        second = solve_contacts(second_leg, second)
        middle = solve_contacts(hull, middle)
        first = solve_contacts(first_leg, first)
        passes_left, taken = passes_left - 1, taken + 1
        if taken < SETTLING_PASSES or passes_left <= SETTLING_PASSES:
            continue
        ratio, misfit = fit_ratio(first_change, second_change, first_joint.change, second_joint.change)
        if misfit * SHORTEST_SKIP**2 < TOLERANCE:  # A skip's error grows with the square of its length.
            allowed = least(least(math.sqrt(TOLERANCE / misfit), LONGEST_SKIP), float(passes_left - SETTLING_PASSES))
            skipped, gain = skip_ahead(world, ratio, allowed)
            middle, first, second = ahead(old[0], middle, gain), ahead(old[1], first, gain), ahead(old[2], second, gain)
            passes_left, taken = passes_left - skipped, 0
    for index, motion in enumerate((middle, first, second)):
        set_motion(world.bodies[index], motion)
        save_impulses(world.bodies[index])
