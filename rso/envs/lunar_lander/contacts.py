"""The ground's constraints on one body: no sinking, and Coulomb friction."""

from rso.envs.lunar_lander.bodies import (
    SKIN,
    SLOP,
    Motion,
    Record,
    clamp,
    cross,
    displace,
    dot,
    kick,
    least,
    most,
    note,
    scaled,
)
from rso.jit.tricks import compiled_once, inline


@inline
def locate(body: Record, contact: Record, point: Record) -> tuple[complex, complex, float]:
    """A contact point's arm from the body's centre, the direction in which the ground pushes, and the gap."""
    if contact.on_face:
        arm, normal = point.anchor - body.position, -body.facing * contact.plane_normal
        return arm, normal, dot(normal, body.facing * contact.plane_point - arm)
    arm = body.facing * point.anchor
    return arm, contact.plane_normal, dot(contact.plane_normal, body.position + arm - contact.plane_point)


@inline
def prepare_axis(body: Record, axis: Record, arm: complex, direction: complex) -> None:
    axis.direction, axis.lever, axis.impulse = direction, cross(arm, direction), 0.0
    axis.shift, axis.twist = scaled(body.inverse_mass, direction), body.inverse_inertia * axis.lever
    axis.mass = 1 / (body.inverse_mass + axis.twist * axis.lever)


@compiled_once
def prepare_contacts(body: Record, warm_start: bool) -> None:
    for slot in range(2):
        contact = body.contacts[slot]
        contact.solved_count = contact.count
        for index in range(contact.count):
            point = contact.points[index]
            arm, normal, gap = locate(body, contact, point)
            arm += scaled(gap / 2 if contact.on_face else -gap / 2, normal)  # Midway between the two surfaces.
            prepare_axis(body, point.normal, arm, normal)
            prepare_axis(body, point.tangent, arm, complex(normal.imag, -normal.real))
        if contact.count == 2:
            first, second = contact.points[0].normal, contact.points[1].normal
            contact.coupling = body.inverse_mass + first.twist * second.lever
            if 1 / first.mass**2 >= 1000 * (1 / (first.mass * second.mass) - contact.coupling**2):
                contact.solved_count = 1  # The two points are too close together to solve for both.
        for index in range(contact.solved_count if warm_start else 0):
            for axis in (contact.points[index].normal, contact.points[index].tangent):
                axis.impulse = axis.saved_impulse
                kick(body, scaled(axis.impulse, axis.direction), axis.impulse * axis.lever)


@inline
def save_impulses(body: Record) -> None:
    for slot in range(2):
        for index in range(body.contacts[slot].solved_count):
            point = body.contacts[slot].points[index]
            point.normal.saved_impulse, point.tangent.saved_impulse = point.normal.impulse, point.tangent.impulse


@inline
def speed_along(axis: Record, motion: Motion) -> float:
    return axis.direction.real * motion[0] + axis.direction.imag * motion[1] + axis.lever * motion[2]


@inline
def set_impulse(axis: Record, impulse: float, motion: Motion) -> Motion:
    change = impulse - axis.impulse
    axis.impulse, axis.change = impulse, change
    return motion[0] + change * axis.shift.real, motion[1] + change * axis.shift.imag, motion[2] + change * axis.twist


@inline
def rub(point: Record, friction: float, motion: Motion) -> Motion:
    axis, grip = point.tangent, friction * point.normal.impulse
    wanted = axis.impulse - axis.mass * speed_along(axis, motion)
    note(axis.margin, grip - abs(wanted))
    return set_impulse(axis, clamp(wanted, -grip, grip), motion)


@inline
def solve_contact(contact: Record, friction: float, motion: Motion) -> Motion:
    """One pass over a contact: friction at each point, then the normal impulses of both together."""
    if contact.solved_count == 0:
        return motion
    first, second = contact.points[0].normal, contact.points[1].normal
    motion = rub(contact.points[0], friction, motion)
    if contact.solved_count == 1:
        wanted = first.impulse - first.mass * speed_along(first, motion)
        note(first.margin, wanted)
        return set_impulse(first, most(wanted, 0.0), motion)
    motion = rub(contact.points[1], friction, motion)
    # What each point would need if the other gave nothing, and how much each relieves the other.
    first_alone = first.impulse + first.mass * (contact.coupling * second.impulse - speed_along(first, motion))
    second_alone = second.impulse + second.mass * (contact.coupling * first.impulse - speed_along(second, motion))
    first_relief, second_relief = first.mass * contact.coupling, second.mass * contact.coupling
    first_shared, second_shared = first_alone - first_relief * second_alone, second_alone - second_relief * first_alone
    if first_shared >= 0 and second_shared >= 0:
        scale = 1 / (1 - first_relief * second_relief)
        impulses = scale * first_shared, scale * second_shared
    elif first_alone >= 0 and second_shared <= 0:
        impulses = first_alone, 0.0
    else:
        impulses = 0.0, most(second_alone, 0.0)
    note(first.margin, first_shared if impulses[1] > 0 else first_alone)
    note(second.margin, second_shared if impulses[0] > 0 else second_alone)
    return set_impulse(second, impulses[1], set_impulse(first, impulses[0], motion))


@inline
def solve_contacts(body: Record, motion: Motion) -> Motion:
    for slot in range(2):
        motion = solve_contact(body.contacts[slot], body.friction, motion)
    return motion


@compiled_once
def push_out(body: Record, fraction: float) -> float:
    """Undo a fraction of the overlap at each point, and return the deepest overlap met."""
    deepest = 0.0
    for slot in range(2):
        contact = body.contacts[slot]
        for index in range(contact.count):
            arm, normal, gap = locate(body, contact, contact.points[index])
            deepest = most(deepest, SKIN - gap)
            correction = least(fraction * (SKIN - gap - SLOP), 0.2)
            if correction > 0:
                softness = body.inverse_mass + body.inverse_inertia * cross(arm, normal) ** 2
                displace(body, scaled(correction / softness, normal), arm)
    return deepest
