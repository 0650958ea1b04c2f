"""One time step of the hull and its legs, by sequential impulses, in the order in which Box2D takes them."""

import math

from rso.envs.lunar_lander.bodies import SLOP, TIME_STEP, VELOCITY_PASSES, Record, coast, dot, motion_of, set_motion
from rso.envs.lunar_lander.collision import pose_at, time_of_impact, update_contact, watch_edges
from rso.envs.lunar_lander.contacts import prepare_contacts, push_out, solve_contacts
from rso.envs.lunar_lander.flight import fly
from rso.envs.lunar_lander.joints import close_joint, find_stop
from rso.envs.lunar_lander.passes import solve_velocities
from rso.jit.tricks import compiled_once, inline

GRAVITY = -10.0
POSITION_PASSES, IMPACT_POSITION_PASSES = 60, 20
MOST_IMPACTS = 9  # For one contact in one step.
STILL_SPEED, STILL_SPIN, STILL_STEPS = 0.01, math.radians(2), 25


@inline
def solve_positions(world: Record) -> bool:
    for _ in range(POSITION_PASSES):
        solved = True
        for index in range(3 if world.touching else 0):
            solved &= push_out(world.bodies[index], 0.2) <= 3 * SLOP
        for index in range(1, -1, -1):
            solved &= close_joint(world.joints[index], world.bodies[0], world.bodies[index + 1])
        if solved:
            return True
    return False


@inline
def rebound(body: Record) -> None:
    """Solve one body's contacts at the moment of an impact. Joints play no part, and no impulse is kept."""
    for _ in range(IMPACT_POSITION_PASSES):
        if push_out(body, 0.75) <= 1.5 * SLOP:
            break
    prepare_contacts(body, False)
    motion = motion_of(body)
    for _ in range(VELOCITY_PASSES):
        old, motion = motion, solve_contacts(body, motion)
        if abs(motion[0] - old[0]) + abs(motion[1] - old[1]) + abs(motion[2] - old[2]) < 1e-6:
            break  # A lone body does converge, in about eight passes.
    set_motion(body, motion)


@compiled_once
def solve_impacts(world: Record, body: Record) -> None:
    """Take the body back to where its path first meets the ground, and let it go on from there, until it is clear."""
    remaining = TIME_STEP
    body.contacts[0].impacts = body.contacts[1].impacts = 0
    while True:
        time, struck = 1.0, 0
        for slot in range(2):
            contact = body.contacts[slot]
            if contact.edge_index >= 0 and not contact.missed and contact.impacts < MOST_IMPACTS:
                impact = time_of_impact(body, contact.edge)
                if impact < time:
                    time, struck = impact, slot
        if time == 1:
            return
        contact, end = body.contacts[struck], (body.position, body.facing, body.angle)
        body.position, body.facing = pose_at(body, time)
        body.angle = body.start_angle + time * (body.angle - body.start_angle)
        update_contact(body, contact)
        contact.impacts, contact.missed = contact.impacts + 1, contact.count == 0
        if contact.missed:
            body.position, body.facing, body.angle = end
        else:
            update_contact(body, body.contacts[1 - struck])
            rebound(body)
            remaining *= 1 - time
            coast(body, remaining)
            watch_edges(world, body)


@compiled_once
def simulate(world: Record) -> None:
    world.touching, still = False, True
    for index in range(3):
        body = world.bodies[index]
        body.velocity += 1j * GRAVITY * TIME_STEP
        for slot in range(2 if body.near_ground else 0):
            update_contact(body, body.contacts[slot])
            world.touching |= body.contacts[slot].count > 0
    for index in range(2):
        find_stop(world.joints[index], world.bodies[0], world.bodies[index + 1])
    if world.touching or not fly(world):
        solve_velocities(world)
    for index in range(3):
        body = world.bodies[index]
        coast(body, TIME_STEP)
        still &= abs(body.spin) <= STILL_SPIN and dot(body.velocity, body.velocity) <= STILL_SPEED**2
    world.still_steps = world.still_steps + 1 if still else 0
    world.asleep = solve_positions(world) and world.still_steps >= STILL_STEPS
    for index in range(3):
        body = world.bodies[index]
        watch_edges(world, body)
        if world.asleep:
            set_motion(body, (0.0, 0.0, 0.0))
        elif body.near_ground:
            solve_impacts(world, body)
