"""What the velocity passes come to when nothing touches the ground, in closed form.

The three bodies hang on one pin, so only the legs' swing (their spin relative to the hull) is left to find. A leg at
its inner stop has none. A free leg approaches the motor's speed geometrically, and is 0.2% short after the last pass.
A random policy's episodes run nearly three times as fast as with the passes, and agree as well with Box2D.
"""

from rso.envs.lunar_lander.bodies import VELOCITY_PASSES, Record, cross, dot, scaled, swirl
from rso.envs.lunar_lander.joints import MOTOR_IMPULSE, MOTOR_SPEED, wind_up
from rso.jit.tricks import inline

LATER_PASSES = VELOCITY_PASSES - 1


@inline
def about_pin(body: Record, arm: complex, mean_arm: complex, drift: complex) -> tuple[float, float]:
    """The body's share of the lander's moment of inertia and angular momentum. Arms lead from a centre to the pin."""
    inertia = body.inertia + body.mass * dot(arm, arm - mean_arm)
    return inertia, body.inertia * body.spin + body.mass * cross(arm, drift - body.velocity)


@inline
def leftover(inertia: float, motor_mass: float) -> float:
    """The error in swing that the passes after the first leave of a unit error in the motor's impulse."""
    return (1 - motor_mass / inertia) ** LATER_PASSES / inertia


@inline
def motor_error(joint: Record, hull: Record, leg: Record, needed: float) -> float:
    """How far the motor's impulse is from what is `needed` after the first pass, which follows the warm start."""
    spin = leg.spin + leg.inverse_inertia * (joint.motor_impulse + cross(joint.leg_arm, joint.impulse))
    impulse = joint.motor_impulse + joint.motor_mass * (joint.side * MOTOR_SPEED + hull.spin - spin)
    return impulse - needed if joint.stop == 0 else 0.0


@inline
def bears(joint: Record, twist: float) -> bool:
    """Whether the joint can give `twist` without its motor giving way or its leg leaving the inner stop."""
    if joint.stop == 0:
        return abs(twist) < MOTOR_IMPULSE
    return joint.stop == -joint.side and (twist - joint.motor_impulse) * joint.stop > 0


@inline
def settle(joint: Record, leg: Record, pin_velocity: complex, spin: float, twist: float) -> None:
    velocity = pin_velocity - swirl(spin, joint.leg_arm)
    joint.impulse, leg.velocity, leg.spin = scaled(leg.mass, velocity - leg.velocity), velocity, spin
    if joint.stop == 0:
        joint.motor_impulse = twist
    else:
        joint.limit_impulse = twist - joint.motor_impulse
        wind_up(joint, float(VELOCITY_PASSES), 0.0)


@inline
def fly(world: Record) -> bool:
    """Set the velocities and impulses, or change nothing and return False if a joint would give way."""
    hull, first_leg, second_leg = world.bodies[0], world.bodies[1], world.bodies[2]
    first, second = world.joints[0], world.joints[1]
    leg_share = first_leg.mass / (hull.mass + 2 * first_leg.mass)
    drift = hull.velocity + scaled(leg_share, first_leg.velocity + second_leg.velocity - scaled(2.0, hull.velocity))
    mean_arm = first.hull_arm + scaled(leg_share, first.leg_arm + second.leg_arm - scaled(2.0, first.hull_arm))
    hull_inertia, hull_momentum = about_pin(hull, first.hull_arm, mean_arm, drift)
    first_inertia, first_momentum = about_pin(first_leg, first.leg_arm, mean_arm, drift)
    second_inertia, second_momentum = about_pin(second_leg, second.leg_arm, mean_arm, drift)
    softness = 1 / (hull_inertia + first_inertia + second_inertia)
    spin = softness * (hull_momentum + first_momentum + second_momentum)
    first_twist, second_twist = first_inertia * spin - first_momentum, second_inertia * spin - second_momentum
    first_swing = second_swing = 0.0
    if first.stop == 0 or second.stop == 0:
        # The twists are linear in the swings, through a symmetric matrix: each leg's own inertia, and a mutual one.
        own = first_leg.inertia + first_leg.mass * (1 - leg_share) * dot(first.leg_arm, first.leg_arm)
        first_own, second_own = own - softness * first_inertia**2, own - softness * second_inertia**2
        mutual = -first_leg.mass * leg_share * dot(first.leg_arm, second.leg_arm)
        mutual -= softness * first_inertia * second_inertia
        first_swing = first.side * MOTOR_SPEED if first.stop == 0 else 0.0
        second_swing = second.side * MOTOR_SPEED if second.stop == 0 else 0.0
        first_error = motor_error(first, hull, first_leg, first_twist + first_own * first_swing + mutual * second_swing)
        second_needed = second_twist + second_own * second_swing + mutual * first_swing
        second_error = motor_error(second, hull, second_leg, second_needed)
        # The errors' sum and difference each decay at a rate of their own.
        own, coupling = (first_own + second_own) / 2, mutual if first.stop == second.stop else 0.0
        together = leftover(own + coupling, first.motor_mass) * (first_error + second_error) / 2
        apart = leftover(own - coupling, first.motor_mass) * (first_error - second_error) / 2
        first_swing, second_swing = first_swing + together + apart, second_swing + together - apart
        first_twist += first_own * first_swing + mutual * second_swing
        second_twist += second_own * second_swing + mutual * first_swing
        spin -= softness * (first_inertia * first_swing + second_inertia * second_swing)
    if not (bears(first, first_twist) and bears(second, second_twist)):
        return False
    swinging = swirl(first_swing, first.leg_arm) + swirl(second_swing, second.leg_arm)
    pin_velocity = drift + swirl(spin, mean_arm) + scaled(leg_share, swinging)
    hull.velocity, hull.spin = pin_velocity - swirl(spin, first.hull_arm), spin
    settle(first, first_leg, pin_velocity, spin + first_swing, first_twist)
    settle(second, second_leg, pin_velocity, spin + second_swing, second_twist)
    return True
