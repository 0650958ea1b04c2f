"""Our classic-control simulators against Gymnasium's."""

import math
import subprocess
import sys

import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rso  # noqa: F401  (registers the environments)
from rso.jit import tricks as fast

#: Ours, the original, and a policy that reaches the end of an episode and the limits of the state.
PAIRS = {
    "rso/MountainCar-v0": ("MountainCar-v0", lambda o: 2 * int(o[1] >= 0)),
    "rso/CartPole-v0": ("CartPole-v1", lambda o: int(o[2] + 0.05 * o[3] > 0)),
    "rso/Acrobot-v0": ("Acrobot-v1", lambda o: 2 * int(o[5] >= 0)),
}


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("randomness", [0.0, 0.4, 1.0])
def test_episodes_match_gymnasium_to_the_last_step(name, randomness):
    original, policy = PAIRS[name]
    ours, theirs = gym.make(name, max_episode_steps=200), gym.make(original, max_episode_steps=200)
    rng, terminations = np.random.default_rng(0), 0
    for seed in range(12):
        observation = ours.reset(seed=seed)[0]
        np.testing.assert_allclose(observation, theirs.reset(seed=seed)[0], atol=1e-7)
        ends = False, False
        while not any(ends):
            action = int(rng.integers(ours.action_space.n)) if rng.random() < randomness else policy(observation)
            observation, reward, *ends, _ = ours.step(action)
            expected, *outcome, _ = theirs.step(action)
            np.testing.assert_allclose(observation, expected, atol=1e-6)
            assert [reward, *ends] == outcome
        terminations += ends[0]
    assert terminations or randomness != 0.4


def test_acrobot_matches_at_its_speed_limits():
    ours, theirs = gym.make("rso/Acrobot-v0").unwrapped, gym.make("Acrobot-v1").unwrapped
    ours.reset(), theirs.reset()
    for a, b, c, d in np.random.default_rng(0).uniform(-1, 1, (200, 4)) * [3.14, 3.14, 12.5, 28]:
        theirs.state = np.array([a, b, c, d])
        ours.state = (a, b), (c, d), (math.cos(a), math.sin(a), math.cos(b), math.sin(b))
        got, expected = ours.step(2), theirs.step(2)
        np.testing.assert_allclose(got[0], expected[0], atol=1e-5)
        assert got[1:3] == expected[1:3]


@pytest.mark.filterwarnings("ignore:.*Box observation space")
@pytest.mark.parametrize("name", [*PAIRS, "rso/LunarLander-v0"])
def test_check_env(name):
    env = gym.make(name).unwrapped
    check_env(env, skip_render_check=True)
    with pytest.raises(ValueError, match="action"):
        env.step(7)


def test_decay_is_as_good_as_the_library_until_it_is_too_small_to_matter():
    distances = np.r_[0, np.random.default_rng(0).uniform(0, 40, 2_000)]
    np.testing.assert_allclose([fast.decay(distance) for distance in distances], np.exp(-distances), rtol=2e-14)
    assert fast.decay(0.0) == 1 and 1 + fast.decay(41.0) == 1 + fast.decay(math.inf) == 1


def test_sincos_is_as_good_as_the_library():
    angles = np.random.default_rng(0).uniform(-10, 10, 5_000)
    np.testing.assert_allclose([fast.sincos(a) for a in angles], np.c_[np.sin(angles), np.cos(angles)], atol=3e-15)


def test_compiled_rolls_are_numpys():
    seed, roll = np.random.SeedSequence(5), numba.njit(lambda state: fast.roll(state))
    state = fast.dice(seed, compiled=True)
    assert [roll(state) for _ in range(100)] == np.random.Generator(np.random.SFC64(seed)).random(100).tolist()


def test_import_loads_neither_jax_nor_a_simulator():
    heavy = "jax", "Box2D", "ale_py", "mujoco", "rso.envs.acrobot", "rso.envs.lunar_lander", "seaborn"
    subprocess.run([sys.executable, "-c", f"import rso, sys; assert not set({heavy}) & set(sys.modules)"], check=True)
