"""Where the time of a DDPG step goes: deep_profile.py prints a Markdown table, in microseconds for each step."""

import time

import numpy as np

from rso.deep.job import jobs
from rso.deep.replay import Replay
from rso.deep.world import World

STEPS = 10_000


def profile(task, method):
    (job,), rng = jobs("ddpg", task, method, {}, None), np.random.default_rng(0)
    world = World(job.task, 0, 0)
    learner = job.learner(world.env, rng)
    replay, clock = Replay(2 * STEPS, learner.frame, learner.action, 1), time.perf_counter
    replay.begin(world.start())
    sample, sampling, stamps = replay.sample, [], []

    def timed_sample(*arguments):
        start, batches = clock(), sample(*arguments)
        sampling.append(clock() - start)
        return batches

    replay.sample = timed_sample
    for step in range(STEPS):
        start = clock()
        played, stored = learner.act(replay.latest(), rng, step)
        acted = clock()
        frame, reward, terminal, over = world.step(played)
        first_frame = world.next_episode() if over else None
        simulated = clock()
        replay.add(stored, reward, terminal, frame)
        if over:
            replay.begin(first_frame)
        added = clock()
        learner.learn(replay, step + 1)
        stamps.append((start, acted, simulated, added, clock()))
    acting, simulator, adding, learning = np.diff(stamps).sum(axis=0)
    return 1e6 / STEPS * np.array([simulator, acting, adding + sum(sampling), learning - sum(sampling)])


if __name__ == "__main__":
    print("\n| µs a step | simulator | acting | replay | update | in all |\n|---|---|---|---|---|---|")
    for task in ("HalfCheetah-v5", "Humanoid-v5"):
        for method in ("baseline", "expected"):
            parts = profile(task, method)
            print(f"| {task}, {method} |", " | ".join(f"{part:.0f}" for part in (*parts, parts.sum())), "|", flush=True)
