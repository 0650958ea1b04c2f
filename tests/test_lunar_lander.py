"""The compiled LunarLander against closed forms, against its own plain passes, and against Box2D."""

import importlib.util
import math
from collections.abc import Iterator
from typing import Any

import gymnasium
import lander_parity
import numpy as np
import pytest
from numba import njit

import rso
from rso.envs.lunar_lander import ENDINGS, ending, new_world, pilot, reset, step
from rso.envs.lunar_lander.bodies import VELOCITY_PASSES, motion_of
from rso.envs.lunar_lander.collision import update_contact
from rso.envs.lunar_lander.contacts import prepare_contacts, solve_contacts
from rso.envs.lunar_lander.flight import fly
from rso.envs.lunar_lander.joints import find_stop, prepare_joint, solve_joint
from rso.envs.lunar_lander.passes import solve_velocities

needs_box2d = pytest.mark.skipif(importlib.util.find_spec("Box2D") is None, reason="Box2D is not installed")


def outlines(world: np.ndarray) -> list[np.ndarray]:
    """The vertices of the terrain, the hull and the two legs, each as rows of (x, y) in metres."""
    edges = world[0].edges
    shapes = [np.append(edges["start"], edges["end"][-1])]
    shapes += [body.position + body.facing * body.vertices[: body.sides] for body in world[0].bodies]
    return [np.column_stack([shape.real, shape.imag]) for shape in shapes]


def flight(world: np.ndarray, seed: int, action: int | None = None) -> Iterator[tuple[tuple, float]]:
    """The states and rewards of one episode, under a constant action or else the pilot."""
    rng = np.random.default_rng(seed)
    state = reset(world, rng)
    for _ in range(1000):
        state, reward, terminated, truncated = step(world, state, pilot(state) if action is None else action, rng)
        assert not truncated
        yield state, reward
        if terminated:
            return


def test_a_leg_has_the_mass_and_inertia_of_a_rectangle() -> None:
    leg, width, height = new_world()[0].bodies[1], 4 / 30, 16 / 30
    assert leg.mass == pytest.approx(width * height)
    assert leg.inertia == pytest.approx(leg.mass * (width**2 + height**2) / 12)


def test_the_hull_has_the_mass_and_centre_of_a_rectangle_under_a_trapezium() -> None:
    hull, rectangle, trapezium = new_world()[0].bodies[0], 34 * 10, (34 + 28) / 2 * 17
    centre = (rectangle * -5 + trapezium * 17 / 3 * (34 + 2 * 28) / (34 + 28)) / (rectangle + trapezium)
    assert hull.mass == pytest.approx(5 * (rectangle + trapezium) / 30**2)
    assert hull.origin == pytest.approx(-1j * centre / 30)


def test_in_free_fall_the_centre_of_mass_gains_ten_metres_a_second_each_second() -> None:
    world = new_world()
    bodies, steps = world[0].bodies, flight(world, seed=0, action=0)
    velocities = [np.average(bodies["velocity"], weights=bodies["mass"]) for _ in zip(range(30), steps, strict=False)]
    assert np.diff(velocities) == pytest.approx(np.full(29, -10j / 50), abs=1e-12)


def test_at_rest_on_the_pad_the_legs_bear_the_weight() -> None:
    world = new_world()
    *_, (state, reward) = flight(world, seed=2)
    assert (ENDINGS[ending(state, reward)], reward) == ("rest", 100)
    assert (state[2], state[3], state[5]) == (0, 0, 0)
    bodies, support = world[0].bodies, 0j
    for contact in bodies["contacts"].flat:
        for point in contact["points"][: contact["count"]]:
            support += sum(point[axis]["saved_impulse"] * point[axis]["direction"] for axis in ("normal", "tangent"))
    assert support == pytest.approx(10j / 50 * bodies["mass"].sum(), rel=0.01)
    terrain, hull, *legs = outlines(world)
    assert [shape.shape for shape in (terrain, hull, *legs)] == [(11, 2), (6, 2), (4, 2), (4, 2)]
    assert terrain[4:7] == pytest.approx(np.array([[8, 3.3], [10, 3.3], [12, 3.3]]))
    assert all(3.3 < leg[:, 1].min() < 3.32 < hull[:, 1].min() for leg in legs)


@pytest.mark.parametrize(("action", "seed", "expected"), [(0, 0, "crash"), (2, 0, "out of bounds")])
def test_failures_cost_a_hundred(action: int, seed: int, expected: str) -> None:
    *_, (state, reward) = flight(new_world(), seed, action)
    assert reward == -100
    assert ENDINGS[ending(state, reward)] == ENDINGS[ending(np.array(state, np.float32), reward)] == expected


def test_an_episode_does_not_depend_on_the_one_before() -> None:
    used = new_world()
    for seed in range(30):
        action = (None, 0, 1)[seed % 3]
        assert list(flight(used, seed, action)) == list(flight(new_world(), seed, action))


def test_the_height_scale_changes_only_the_height_and_its_reward() -> None:
    (usual, _), (old, rewards) = (
        [np.array(column) for column in zip(*flight(new_world(scale), 0, action=0), strict=True)]
        for scale in (20 / 3, 10)
    )
    assert old == pytest.approx(usual * [1, 2 / 3, 1, 1, 1, 1, 1, 1])
    cost = np.hypot(old[:, 0], old[:, 1]) + np.hypot(old[:, 2], old[:, 3]) + abs(old[:, 4])
    assert rewards[1:-1] == pytest.approx(np.diff(10 * old[:, 6:].sum(axis=1) - 100 * cost)[:-1])


def test_bad_arguments_are_refused() -> None:
    with pytest.raises(ValueError, match="height_scale"):
        new_world(0)
    world, rng = new_world(), np.random.default_rng(0)
    with pytest.raises(ValueError, match="action"):
        step(world, reset(world, rng), 4, rng)


def test_a_compiled_loop_that_cannot_allocate_flies_the_same_episode() -> None:
    options: Any = {"nogil": True, "_nrt": False}

    @njit(**options)
    def land(world: np.ndarray, rng: np.random.Generator) -> tuple[float, int]:
        state, total, reward, terminated = reset(world, rng), 0.0, 0.0, False
        while not terminated:
            state, reward, terminated, _ = step(world, state, pilot(state), rng)
            total += reward
        return total, ending(state, reward)

    expected = sum(reward for _, reward in flight(new_world(), 1))
    assert land(new_world(), np.random.default_rng(1)) == (pytest.approx(expected), ENDINGS.index("rest"))


@njit
def shortcut_error(worlds: np.ndarray) -> tuple[bool, float]:
    """From two copies of a world: whether it flies, and how far the shortcut puts the hull from all the passes."""
    for world in worlds:
        world.touching = False
        for body in world.bodies:
            body.velocity -= 0.2j
            for contact in body.contacts:
                update_contact(body, contact)
                world.touching |= contact.count > 0
        for index in range(2):
            find_stop(world.joints[index], world.bodies[0], world.bodies[index + 1])
    flying = not worlds[0].touching and fly(worlds[0])
    if not flying:
        solve_velocities(worlds[0])

    bodies, joints = worlds[1].bodies, worlds[1].joints
    for body in bodies:
        prepare_contacts(body, True)
    for index in range(2):
        prepare_joint(joints[index], bodies[0], bodies[index + 1])
    motions = [motion_of(body) for body in bodies]
    for _ in range(VELOCITY_PASSES):
        for leg in range(2, 0, -1):
            motions[0], motions[leg] = solve_joint(joints[leg - 1], bodies[0], bodies[leg], motions[0], motions[leg])
        for index in range(3):
            motions[index] = solve_contacts(bodies[index], motions[index])
    (x, y, spin), plain = motion_of(worlds[0].bodies[0]), motions[0]
    return flying, abs(x - plain[0]) + abs(y - plain[1]) + abs(spin - plain[2])


def test_the_shortcuts_agree_with_taking_every_pass() -> None:
    world = new_world()
    results = [shortcut_error(world.repeat(2)) for seed in range(10) for _ in flight(world, seed)]
    in_flight = [error for flying, error in results if flying]
    on_ground = [error for flying, error in results if not flying]
    assert min(len(in_flight), len(on_ground)) > 300
    assert np.quantile(in_flight, 0.99) < 1e-5
    assert np.quantile(on_ground, 0.9) < 1e-4


@needs_box2d
def test_the_bodies_weigh_what_they_do_in_box2d() -> None:
    env: Any = gymnasium.make("LunarLander-v3").unwrapped
    env.reset(seed=0)
    for ours, theirs in zip(new_world()[0].bodies, env.drawlist, strict=True):
        inertia = theirs.inertia - theirs.mass * theirs.localCenter.lengthSquared
        assert (ours.mass, ours.inertia) == pytest.approx((theirs.mass, inertia), rel=1e-5)


@needs_box2d
def test_the_pilot_is_gymnasiums_heuristic() -> None:
    from gymnasium.envs.box2d.lunar_lander import heuristic

    env, rng = gymnasium.make("LunarLander-v3"), np.random.default_rng(0)
    observations = np.hstack([rng.normal(0, 0.3, (5000, 6)), rng.random((5000, 2)) < 0.2]).astype(np.float32)
    actions = [pilot(observation) for observation in observations]
    assert actions == [heuristic(env, observation) for observation in observations]
    assert set(actions) == {0, 1, 2, 3}


@needs_box2d
@pytest.mark.parametrize(
    ("policy", "required", "largest_bias"),
    [
        ("random", (0.99, 0.99, 0.98, 0.965), 0.5),
        ("pilot", (0.95, 0.975, 0.91, 0.87), 2),
        ("pilot, 20% random", (0.985, 0.99, 0.97, 0.91), 1.5),
    ],
)
def test_episodes_agree_with_box2d(policy: str, required: tuple[float, ...], largest_bias: float) -> None:
    """The requirements are for 500 seeds, so this smaller sample may fall two standard errors short."""
    count = 100
    parity = lander_parity.compare(range(count), lander_parity.POLICIES[policy], cap=200)
    measured = (parity.first_contact, parity.outcome, parity.length, parity.return_within_one)
    for share, least in zip(measured, required, strict=True):
        assert share >= least - 2 * math.sqrt(least * (1 - least) / count)
    assert abs(parity.mean_return_difference) < largest_bias * math.sqrt(500 / count)
    assert parity.flight_errors[50] < 2e-5
    assert parity.flight_errors[100] < 1e-4


@needs_box2d
def test_the_lander_falls_asleep_when_box2ds_does() -> None:
    parity = lander_parity.compare(range(40), lander_parity.POLICIES["pilot"], cap=1000)
    assert parity.outcome >= 0.85
    assert parity.length >= 0.6


@pytest.mark.parametrize("options", [{}, {"height_scale": 10}])
def test_the_learner_meets_the_same_flights_on_box2d(options):
    pytest.importorskip("Box2D")
    settings = {"trials": 1, "episodes": 20, "test_episodes": 0, "max_steps": 40, "options": options, "n_jobs": 1}
    ours, theirs = (
        rso.run("lunar_lander", "bellman", simulator=name, **settings) for name in ("compiled", "gymnasium")
    )
    np.testing.assert_allclose(ours.trials[0].record["scores"], theirs.trials[0].record["scores"], atol=0.01)
    np.testing.assert_allclose(ours.q("bellman"), theirs.q("bellman"), atol=0.01)
