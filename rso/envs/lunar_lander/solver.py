"""One time step of the hull and its legs, by sequential impulses, in the order in which Box2D takes them."""

import math

from .bodies import SKIN, SLOP, TIME_STEP, Record, coast, dot, motion_of, set_motion
from .collision import pose_at, time_of_impact, update_contact
from .compiling import inlined, jitable
from .contacts import prepare_contacts, push_out, save_impulses, solve_contacts
from .joints import close_joint, find_stop, prepare_joint, solve_joint

GRAVITY = -10.0
EDGE_WIDTH = 2.0
VELOCITY_PASSES, POSITION_PASSES, IMPACT_POSITION_PASSES = 180, 60, 20
MOST_IMPACTS = 9  # For one contact in one step.
STILL_SPEED, STILL_SPIN, STILL_STEPS = 0.01, math.radians(2), 25


@jitable
def watch_edges(world: Record, body: Record) -> None:
    """Keep a contact for each edge near the body's path, the newest first. No body can be near three."""
    left, right, bottom = math.inf, -math.inf, math.inf
    for index in range(body.sides):
        for vertex in (
            body.start_position + body.start_facing * body.vertices[index],
            body.position + body.facing * body.vertices[index],
        ):
            left, right, bottom = min(left, vertex.real), max(right, vertex.real), min(bottom, vertex.imag)
    margin = 0.2
    first, last = (
        max(int((left - margin) / EDGE_WIDTH), 0),
        min(int((right + margin) / EDGE_WIDTH), len(world.edges) - 1),
    )
    newer, older = body.contacts[0], body.contacts[1]
    for index in range(first, last + 1):
        edge = world.edges[index]
        if (
            index != newer.edge_index
            and index != older.edge_index
            and bottom - margin < max(edge.start.imag, edge.end.imag)
        ):
            if first <= newer.edge_index <= last or newer.count > 0:
                body.contacts[1] = newer
            newer.edge_index, newer.edge, newer.count, newer.impacts, newer.missed = index, edge, 0, 0, False


@jitable
def solve_velocities(world: Record) -> None:
    hull, first_leg, second_leg = world.bodies[0], world.bodies[1], world.bodies[2]
    for index in range(3):
        prepare_contacts(world.bodies[index], True)
    for index in range(2):
        prepare_joint(world.joints[index], hull, world.bodies[index + 1])
    middle, first, second = motion_of(hull), motion_of(first_leg), motion_of(second_leg)
    for _ in range(VELOCITY_PASSES):
        middle, second = solve_joint(world.joints[1], hull, second_leg, middle, second)
        middle, first = solve_joint(world.joints[0], hull, first_leg, middle, first)
        second = solve_contacts(second_leg, second)
        middle = solve_contacts(hull, middle)
        first = solve_contacts(first_leg, first)
    set_motion(hull, middle)
    set_motion(first_leg, first)
    set_motion(second_leg, second)
    for index in range(3):
        save_impulses(world.bodies[index])


@jitable
def solve_positions(world: Record) -> bool:
    for _ in range(POSITION_PASSES):
        solved = True
        for index in range(3):
            solved &= push_out(world.bodies[index], 0.2) <= 3 * SLOP
        for index in range(1, -1, -1):
            solved &= close_joint(world.joints[index], world.bodies[0], world.bodies[index + 1])
        if solved:
            return True
    return False


@jitable
def solve_impacts(world: Record, body: Record) -> None:
    """Stop the body where its path meets the ground, and let it go on from there. Joints play no part."""
    remaining = TIME_STEP
    for slot in range(2):
        body.contacts[slot].impacts = 0
    while True:
        watch_edges(world, body)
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
        contact.impacts += 1
        if contact.count == 0:
            contact.missed = True
            body.position, body.facing, body.angle = end
            continue
        update_contact(body, body.contacts[1 - struck])
        for _ in range(IMPACT_POSITION_PASSES):
            if push_out(body, 0.75) <= 1.5 * SLOP:
                break
        prepare_contacts(body, False)
        motion = motion_of(body)
        for _ in range(VELOCITY_PASSES):
            motion = solve_contacts(body, motion)
        set_motion(body, motion)
        remaining *= 1 - time
        coast(body, remaining)


@jitable
def simulate(world: Record) -> None:
    for index in range(3):
        body = world.bodies[index]
        body.velocity += 1j * GRAVITY * TIME_STEP
        for slot in range(2):
            update_contact(body, body.contacts[slot])
    for index in range(2):
        find_stop(world.joints[index], world.bodies[0], world.bodies[index + 1])
    solve_velocities(world)
    still = True
    for index in range(3):
        body = world.bodies[index]
        coast(body, TIME_STEP)
        still &= abs(body.spin) <= STILL_SPIN and dot(body.velocity, body.velocity) <= STILL_SPEED**2
    solved = solve_positions(world)
    world.still_steps = world.still_steps + 1 if still else 0
    world.asleep = solved and world.still_steps >= STILL_STEPS
    for index in range(3):
        if world.asleep:
            set_motion(world.bodies[index], (0.0, 0.0, 0.0))
        else:
            solve_impacts(world, world.bodies[index])
