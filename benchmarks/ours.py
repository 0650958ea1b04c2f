"""Our side of each benchmark: ours.py CASE [CORES] prints one number. Rates leave out compilation, as the peers' do."""

import sys
import tempfile
import time

import gymnasium as gym
import numba
import numpy as np
import puddle

import rso
from rso.envs import lunar_lander as lander
from rso.tabular.grid import Grid
from rso.tabular.job import WORTH_COMPILING
from rso.tabular.presets import PRESETS

#: Trials for each core: a few seconds of each problem at the paper's size.
TRIALS = {"mountain_car": 30, "cart_pole": 200, "acrobot": 3, "lunar_lander": 8}
CLIFF = rso.MDP.from_grid(("." * 12 + "\n") * 3 + "S" + "C" * 10 + "G")
#: Problems that users bring: compiled, the same on Gymnasium's `step`, and their settings.
BROUGHT = {
    "frozen_lake": ("FrozenLake-v1", lambda: gym.make("FrozenLake-v1").unwrapped, {"max_steps": 100}),
    "taxi": ("Taxi-v4", lambda: gym.make("Taxi-v4").unwrapped, {"max_steps": 200}),
    "puddle": (puddle.simulator, puddle.PuddleWorld, {"bins": 20}),
}
#: The networks, batches and update ratios of deep_peers.py.
DQN = {"agent": "ddqn", "learning_starts": 100, "epsilon_steps": 0, "max_steps": 200}
DEEP = {
    "half_cheetah": ("HalfCheetah-v5", {"agent": "ddpg", "steps": 20_000}),
    "minatar": ("MinAtar/Breakout-v0", DQN | {"steps": 10_000}),
    "atari": ("BreakoutNoFrameskip-v4", DQN | {"steps": 3_000}),
}


def through_run(problem, method, trials, cores, **settings):
    """Steps per second of wall time, with the checks, the test phase and the store."""
    # On Gymnasium's `step`, a trial of fewer steps would compile nothing.
    warm_up = {"steps": WORTH_COMPILING} if "steps" in settings else {"episodes": 50}
    rso.run(problem, method, trials=1, cache=None, **settings | warm_up)
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        runs = rso.run(problem, method, trials=trials * cores, seed=1, n_jobs=cores, cache=cache, **settings)
        return runs.scores.steps.sum() / (time.perf_counter() - start)


def brought(case, cores, steps=1_000_000):
    """A hundred compiled trials, or under `gymnasium_CASE` one of half their length on Gymnasium's `step`."""
    compiled, make, settings = BROUGHT[case.removeprefix("gymnasium_")]
    problem, trials, steps = (compiled, 100, steps) if case in BROUGHT else (make, 1, steps // 2)
    return through_run(problem, "uniform_0_2", trials, cores, steps=steps, **settings)


def deep(case):
    problem, settings = DEEP[case]
    runs = rso.run(
        problem, "baseline", trials=1, n_jobs=1, cache=None, evaluations=1, test_episodes=1, best_episodes=1, **settings
    )
    return settings["steps"] / runs.scores.seconds[0]


@numba.njit
def fly(world, rng, episodes, piloted):
    steps = 0
    for _ in range(episodes):
        state = lander.reset(world, rng)
        for _ in range(200):
            action = lander.pilot(state) if piloted else int(4 * rng.random())
            state, _, terminated, _ = lander.step(world, state, action, rng)
            steps += 1
            if terminated:
                break
    return steps


def bare_lander(piloted):
    world, rng = lander.new_world(), np.random.default_rng(0)
    fly(world, rng, 1, piloted)
    start = time.perf_counter()
    return fly(world, rng, 20_000, piloted) / (time.perf_counter() - start)


def python_loop(problem, steps=30_000):
    """ε-greedy Q-learning with NumPy on Gymnasium: the kind of script that the paper ran."""
    preset, rng = PRESETS[problem], np.random.default_rng(0)
    env = gym.make(preset.original, max_episode_steps=200)
    grid = Grid.over(rso.envs.load(problem).dimensions, preset.settings.bins, preset.settings.ranges)
    low, scale, bins, _ = np.transpose(grid.axes)
    q = np.zeros((*grid.bins, env.action_space.n))

    def cell(observation):
        return tuple(np.clip((observation - low) * scale, 0, bins - 1).astype(int))

    state, start = cell(env.reset(seed=0)[0]), time.perf_counter()
    for _ in range(steps):
        row = q[state]
        action = int(rng.integers(len(row)) if rng.random() < 0.1 else row.argmax())
        observation, reward, terminated, truncated, _ = env.step(action)
        state = cell(observation)
        target = reward + 0.9 * q[state].max() - rng.uniform(0, 2) * (row.max() - row[action])
        row[action] += 0.5 * (target - row[action])
        if terminated or truncated:
            state = cell(env.reset()[0])
    return steps / (time.perf_counter() - start)


def measure(case, cores="1"):
    if case in TRIALS:
        return through_run(case, "uniform_0_2", TRIALS[case], int(cores))
    if case in ("bellman", "expected", "surrogate"):
        return through_run(CLIFF, case, 300, int(cores), steps=500_000, epsilon=0.3, test_episodes=0)
    if case.removeprefix("gymnasium_") in BROUGHT:
        return brought(case, int(cores))
    if case.startswith("python_"):
        return python_loop(case.removeprefix("python_"))
    if case.startswith("lander_"):
        return bare_lander(case == "lander_pilot")
    return deep(case)


if __name__ == "__main__":
    print(measure(*sys.argv[1:]))
