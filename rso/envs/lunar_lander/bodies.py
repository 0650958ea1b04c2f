"""Rigid bodies in the plane. Vectors are complex numbers, so that a rotation is a product."""

import math
from typing import Any

import numpy as np

from rso.jit.tricks import inline

Record = Any  # One element of a structured array; compiled code passes it by address.
Motion = tuple[float, float, float]  # Velocity in x and y, and spin.

TIME_STEP = 1 / 50
VELOCITY_PASSES = 180
EDGE_COUNT, EDGE_WIDTH = 10, 2.0
SLOP = 0.005  # Overlap that is left uncorrected, so that resting contacts persist.
SKIN = 0.02  # Shapes touch at this distance: polygons and edges each have a margin of half of it.


def layout(reals: str = "", vectors: str = "", integers: str = "", **nested: Any) -> np.dtype:
    kinds = ((reals, float), (vectors, complex), (integers, np.int64))
    fields = [(name, kind) for names, kind in kinds for name in names.split()]
    return np.dtype((np.record, fields + list(nested.items())), align=True)


# How far a constraint was from switching between free and clamped, in the last two passes.
MARGIN = layout("last before")
# One direction in which the ground can push at a point, with the impulse that it has given so far.
# A unit impulse changes the body's velocity by `shift` and its spin by `twist`.
AXIS = layout("lever mass twist impulse change saved_impulse", "direction shift", margin=MARGIN)
POINT = layout(vectors="anchor", integers="key", normal=AXIS, tangent=AXIS)
EDGE = layout("top", "start end normal")
# The plane belongs to the edge and the points' anchors to the body, or the reverse if `on_face`.
CONTACT = layout(
    "coupling",
    "plane_point plane_normal",
    "edge_index count solved_count on_face impacts missed",
    edge=EDGE,
    points=(POINT, 2),
)
# Vertices run anticlockwise about the centre of mass and end on the first again. `facing` is exp(i angle).
# `origin` is where the outline has its zero, which on the hull is the observed point and the pin of both joints.
BODY = layout(
    "angle spin start_angle inverse_mass inverse_inertia mass inertia friction radius",
    "position facing velocity start_position start_facing origin",
    "sides grounded has_touched near_ground",
    vertices=(complex, 7),
    normals=(complex, 6),
    contacts=(CONTACT, 2),
)
JOINT = layout(
    "side motor_mass motor_impulse limit_impulse inverse_xx inverse_xy inverse_yy limit_mass motor_change twist_change",
    "anchor hull_arm leg_arm impulse change limit_shift",
    "stop",
    motor_margin=MARGIN,
    limit_margin=MARGIN,
)
WORLD = layout(
    "height_scale shaping reward",
    integers="touching still_steps asleep terminated",
    draws=(float, 14),
    edges=(EDGE, EDGE_COUNT),
    bodies=(BODY, 3),
    joints=(JOINT, 2),
)


def shape_body(body: Record, outline: np.ndarray, density: float, friction: float) -> None:
    """Give `body` the form and mass of a uniform convex polygon, whose `outline` runs anticlockwise."""
    following = np.roll(outline, -1)
    areas = (outline.conj() * following).imag / 2  # Of the triangles that fan out from the origin.
    centre = (areas * (outline + following)).sum() / (3 * areas.sum())
    moments = areas * (abs(outline) ** 2 + abs(following) ** 2 + (outline.conj() * following).real) / 6
    body.mass = density * areas.sum()
    body.inertia = density * moments.sum() - body.mass * abs(centre) ** 2
    body.inverse_mass, body.inverse_inertia = 1 / body.mass, 1 / body.inertia
    body.sides, body.friction, body.origin, body.radius = len(outline), friction, -centre, abs(outline - centre).max()
    body.vertices[: body.sides + 1] = np.append(outline, outline[0]) - centre
    body.normals[: body.sides] = -1j * (following - outline) / abs(following - outline)


@inline
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inline
def cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@inline
def scaled(factor: float, vector: complex) -> complex:
    """`factor * vector`, without the four products of a complex multiplication."""
    return complex(factor * vector.real, factor * vector.imag)


@inline
def swirl(spin: float, arm: complex) -> complex:
    """The velocity that `spin` gives to the point at `arm`."""
    return complex(-spin * arm.imag, spin * arm.real)


@inline
def least(a: float, b: float) -> float:
    return a if a < b else b


@inline
def most(a: float, b: float) -> float:
    return a if a > b else b


@inline
def clamp(value: float, low: float, high: float) -> float:
    return least(most(value, low), high)


@inline
def note(margin: Record, value: float) -> None:
    margin.last, margin.before = value, margin.last


@inline
def rotation(angle: float) -> complex:
    """exp(i angle). Nearly all turns are small, where a series is within 2e-9 and saves a fifth of a step's time."""
    if abs(angle) > 0.1:
        return complex(math.cos(angle), math.sin(angle))
    square = angle * angle
    return complex(1 - square * (1 / 2 - square * (1 / 24)), angle - angle * square * (1 / 6 - square * (1 / 120)))


@inline
def move(body: Record, shift: complex, turn: float) -> None:
    body.position += shift
    body.angle += turn
    body.facing *= rotation(turn)


@inline
def displace(body: Record, push: complex, arm: complex) -> None:
    """Move `body` as far as the impulse `push`, given at `arm` from its centre, would in unit time."""
    move(body, scaled(body.inverse_mass, push), body.inverse_inertia * cross(arm, push))


@inline
def kick(body: Record, impulse: complex, angular_impulse: float) -> None:
    body.velocity += scaled(body.inverse_mass, impulse)
    body.spin += body.inverse_inertia * angular_impulse


@inline
def coast(body: Record, duration: float) -> None:
    """Move at constant velocity, and remember from where: impacts are sought along this path."""
    body.start_position, body.start_angle, body.start_facing = body.position, body.angle, body.facing
    if duration**2 * dot(body.velocity, body.velocity) > 4:  # Box2D allows 2 m and a quarter turn in a step.
        body.velocity = scaled(2 / duration / abs(body.velocity), body.velocity)
    if duration * abs(body.spin) > math.pi / 2:
        body.spin = math.copysign(math.pi / 2 / duration, body.spin)
    move(body, scaled(duration, body.velocity), duration * body.spin)


@inline
def motion_of(body: Record) -> Motion:
    return body.velocity.real, body.velocity.imag, body.spin


@inline
def set_motion(body: Record, motion: Motion) -> None:
    body.velocity, body.spin = complex(motion[0], motion[1]), motion[2]
