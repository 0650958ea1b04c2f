"""The hinge between the hull and a leg, with its two stops and the motor that acts as a spring.

A twist is an angular impulse on the leg, anticlockwise. The motor twists with the sign of `joint.side`, inwards.
"""

import math

from rso.envs.lunar_lander.bodies import (
    SLOP,
    TIME_STEP,
    Motion,
    Record,
    clamp,
    cross,
    displace,
    dot,
    kick,
    least,
    move,
    note,
    scaled,
    swirl,
)
from rso.jit.tricks import inline

MOTOR_SPEED = 0.3
MOTOR_IMPULSE = 40 * TIME_STEP
# Gymnasium asks for 0.4 to 0.9, but Box2D counts from the 0.05 at which the legs are created.
LEAST_SPLAY, MOST_SPLAY = 0.35, 0.85
ANGULAR_SLOP = math.radians(2)
LARGEST_CORRECTION = math.radians(8)


@inline
def pin_inverse(hull: Record, leg: Record, hull_arm: complex, leg_arm: complex) -> tuple[float, float, float]:
    """The symmetric matrix (xx, xy, yy) that turns a slip at the pin into the impulse that causes it."""
    hull_term, leg_term = scaled(hull.inverse_inertia, hull_arm), scaled(leg.inverse_inertia, leg_arm)
    xx = hull.inverse_mass + leg.inverse_mass + hull_term.imag * hull_arm.imag + leg_term.imag * leg_arm.imag
    yy = hull.inverse_mass + leg.inverse_mass + hull_term.real * hull_arm.real + leg_term.real * leg_arm.real
    xy = hull_term.real * hull_arm.imag + leg_term.real * leg_arm.imag
    scale = 1 / (xx * yy - xy * xy)
    return scale * yy, scale * xy, scale * xx


@inline
def times(matrix: tuple[float, float, float], vector: complex) -> complex:
    return complex(matrix[0] * vector.real + matrix[1] * vector.imag, matrix[1] * vector.real + matrix[2] * vector.imag)


@inline
def find_stop(joint: Record, hull: Record, leg: Record) -> None:
    """Set `joint.stop` to the sign of the impulse that a stop can give, or 0 if the leg is between its stops."""
    splay = joint.side * (hull.angle - leg.angle)
    stop = -joint.side if splay <= LEAST_SPLAY else joint.side if splay >= MOST_SPLAY else 0.0
    if stop != joint.stop:
        joint.stop, joint.limit_impulse = stop, 0.0
    joint.hull_arm, joint.leg_arm = hull.facing * hull.origin, leg.facing * joint.anchor


@inline
def prepare_joint(joint: Record, hull: Record, leg: Record) -> None:
    inverse = pin_inverse(hull, leg, joint.hull_arm, joint.leg_arm)
    joint.inverse_xx, joint.inverse_xy, joint.inverse_yy = inverse
    slip = swirl(hull.inverse_inertia, joint.hull_arm) + swirl(leg.inverse_inertia, joint.leg_arm)
    joint.limit_shift = times(inverse, slip)  # The pin's answer to a unit impulse from a stop.
    joint.limit_mass = 1 / (hull.inverse_inertia + leg.inverse_inertia - dot(slip, joint.limit_shift))
    twist = joint.motor_impulse + joint.limit_impulse
    kick(hull, -joint.impulse, -twist - cross(joint.hull_arm, joint.impulse))
    kick(leg, joint.impulse, twist + cross(joint.leg_arm, joint.impulse))


@inline
def solve_joint(
    joint: Record, hull: Record, leg: Record, hull_motion: Motion, leg_motion: Motion
) -> tuple[Motion, Motion]:
    """One pass over a joint: the motor, then the pin and the stop together."""
    (hull_x, hull_y, hull_spin), (leg_x, leg_y, leg_spin) = hull_motion, leg_motion
    wanted = joint.motor_impulse + joint.motor_mass * (joint.side * MOTOR_SPEED + hull_spin - leg_spin)
    note(joint.motor_margin, MOTOR_IMPULSE - abs(wanted))
    wanted = clamp(wanted, -MOTOR_IMPULSE, MOTOR_IMPULSE)
    joint.motor_impulse, joint.motor_change = wanted, wanted - joint.motor_impulse

    lag = complex(hull_x - leg_x, hull_y - leg_y) + (swirl(hull_spin, joint.hull_arm) - swirl(leg_spin, joint.leg_arm))
    twist = joint.limit_mass * (hull_spin - leg_spin - dot(joint.limit_shift, lag))  # What would lock the leg.
    wanted = joint.limit_impulse - joint.motor_change + twist
    note(joint.limit_margin, wanted)
    if joint.stop == 0 or wanted * joint.stop <= 0:
        twist, wanted = joint.motor_change - joint.limit_impulse, 0.0
    push = times((joint.inverse_xx, joint.inverse_xy, joint.inverse_yy), lag) - scaled(twist, joint.limit_shift)
    joint.impulse, joint.change, joint.limit_impulse, joint.twist_change = joint.impulse + push, push, wanted, twist
    hull_spin -= hull.inverse_inertia * (twist + cross(joint.hull_arm, push))
    leg_spin += leg.inverse_inertia * (twist + cross(joint.leg_arm, push))
    return (
        (hull_x - hull.inverse_mass * push.real, hull_y - hull.inverse_mass * push.imag, hull_spin),
        (leg_x + leg.inverse_mass * push.real, leg_y + leg.inverse_mass * push.imag, leg_spin),
    )


@inline
def wind_up(joint: Record, passes: float, extra: float) -> None:
    """A motor that a stop holds still presses harder at each pass, and the stop makes up the difference."""
    wanted = joint.motor_impulse + extra + passes * joint.motor_mass * joint.side * MOTOR_SPEED
    wanted = clamp(wanted, -MOTOR_IMPULSE, MOTOR_IMPULSE)
    joint.motor_impulse, joint.limit_impulse = wanted, joint.limit_impulse + joint.motor_impulse - wanted


@inline
def extrapolate_joint(joint: Record, passes: int, gain: float) -> None:
    """Stand in for `passes` passes, which together change the impulses by `gain` times as much as the last."""
    joint.impulse += scaled(gain, joint.change)
    if joint.limit_impulse == 0:
        joint.motor_impulse += gain * joint.twist_change
        return
    joint.limit_impulse += gain * joint.twist_change
    if joint.motor_margin.last > 0:
        wind_up(joint, passes - gain, gain * joint.motor_change)


@inline
def close_joint(joint: Record, hull: Record, leg: Record) -> bool:
    """Move the bodies back to the stop and the pin, and say whether they were close enough already."""
    overshoot = 0.0
    if joint.stop != 0:
        splay = joint.side * (hull.angle - leg.angle)
        overshoot = splay - MOST_SPLAY if joint.stop == joint.side else LEAST_SPLAY - splay
        if overshoot > ANGULAR_SLOP:
            twist = joint.stop * joint.motor_mass * least(overshoot - ANGULAR_SLOP, LARGEST_CORRECTION)
            move(hull, 0j, -hull.inverse_inertia * twist)
            move(leg, 0j, leg.inverse_inertia * twist)
    hull_arm, leg_arm = hull.facing * hull.origin, leg.facing * joint.anchor
    gap = hull.position + hull_arm - leg.position - leg_arm
    push = times(pin_inverse(hull, leg, hull_arm, leg_arm), gap)
    displace(hull, -push, hull_arm)
    displace(leg, push, leg_arm)
    return dot(gap, gap) <= SLOP**2 and overshoot <= ANGULAR_SLOP
