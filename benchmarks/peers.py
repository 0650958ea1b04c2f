"""Steps per second of the fastest outside ways to do our work. Runs in the peers' environment: peers.py CASE."""

import sys
import time

import numpy as np

#: Gymnasium's name, bins, and the grid's corners.
GRIDS = {
    "mountain_car": ("MountainCar-v0", (40, 40), [-1.2, -0.07], [0.6, 0.07]),
    "cart_pole": ("CartPole-v1", (8, 10, 8, 10), [-2.4, -2, -1, -3.5], [2.4, 2, 1, 3.5]),
    "acrobot": ("Acrobot-v1", (10, 10, 10, 10, 8, 8), [-1] * 4 + [-12.57, -28.27], [1] * 4 + [12.57, 28.27]),
}
TOY_TEXT = {"frozen_lake": "FrozenLake-v1", "taxi": "Taxi-v4"}


def best_vectorised(trial, sizes):
    """The best rate of `trial(key, steps)` over some (trials, steps) batch sizes, without compilation."""
    import jax

    rates = []
    for trials, steps in sizes:
        run = jax.jit(jax.vmap(lambda key, steps=steps: trial(key, steps)))
        keys = jax.random.split(jax.random.key(0), trials)
        run(keys).block_until_ready()
        start = time.perf_counter()
        run(keys).block_until_ready()
        rates.append(trials * steps / (time.perf_counter() - start))
    return max(rates)


def gymnax_learner(problem):
    """Q-learning with U[0,2) and the problem's exploration rule, many trials at once."""
    import gymnax
    import jax
    import jax.numpy as jnp

    name, bins, low, high = GRIDS[problem]
    env, params = gymnax.make(name)
    actions, low, high = env.num_actions, jnp.array(low), jnp.array(high)

    def cell(observation):
        places = ((observation - low) / (high - low) * jnp.array(bins)).astype(int)
        return jnp.ravel_multi_index(tuple(places), bins, mode="clip")

    def act(row, draws):
        if problem == "mountain_car":
            softmax = (jnp.cumsum(jax.nn.softmax(row))[:-1] < draws[2]).sum()
            return jnp.where(draws[0] < 0.02, (draws[2] * actions).astype(int), softmax)
        return (row + (draws[0] < 0.1) * jnp.abs(row).max() * (draws[2:] - 0.5)).argmax()

    def step(carry, noise):
        (q, state, world), (key, draws) = carry, noise
        row = q[state]
        action = act(row, draws)
        observation, world, reward = env.step(key, world, action, params)[:3]
        following = cell(observation)
        target = reward + 0.9 * q[following].max() - 2 * draws[1] * (row.max() - row[action])
        return (q.at[state, action].add(0.5 * (target - row[action])), following, world), None

    def trial(key, steps):
        observation, world = env.reset(key, params)
        noise = jax.random.split(key, steps), jax.random.uniform(key, (steps, 2 + actions))
        q = jnp.zeros((int(np.prod(bins)), actions))
        return jax.lax.scan(step, (q, cell(observation), world), noise)[0][0].sum()

    return best_vectorised(
        trial, [(128, 20_000), (32, 40_000)] if problem == "acrobot" else [(512, 10_000), (128, 20_000)]
    )


def cliff_learner(agent):
    """Q-learning, Expected or Surrogate at α = 0.3 on a 4 × 12 cliff, with our learner's ties, limit and counts."""
    import jax
    import jax.numpy as jnp

    rows, columns = np.divmod(np.arange(48), 12)
    moves = [(-1, 0), (0, 1), (1, 0), (0, -1)]
    moved = np.stack([np.clip(rows + dy, 0, 3) * 12 + np.clip(columns + dx, 0, 11) for dy, dx in moves], 1)
    following, pay = jnp.array(moved), jnp.array(np.where(moved == 47, 1.0, -1.0 * (moved > 36)))
    alpha = 0.0 if agent == "bellman" else 0.3

    def step(carry, draws):
        q, other, visits, state, length, total = carry
        row, explored = q[state], draws[0] < 0.3
        best = row == row.max()
        chosen = (jnp.cumsum(best) <= draws[1] * best.sum()).sum()
        action = jnp.where(explored, (draws[0] / 0.3 * 4).astype(int), chosen)
        there, reward = following[state, action], pay[state, action]
        discount = 0.99 * (there <= 36)
        if agent == "surrogate":
            targets = jnp.where(explored | (jnp.arange(4) == chosen), reward + discount * other[there].max(), row)
            other = other.at[state].add(0.1 * (targets - other[state]))
        target = reward + discount * ((1 - alpha) * q[there].max() + alpha * q[there].mean())
        q, visits = q.at[state, action].add(0.1 * (target - row[action])), visits.at[state, action].add(1)
        going = (there <= 36) & (length < 999)
        carry = q, other, visits, jnp.where(going, there, 36), going * (length + 1), going * (total + reward)
        return carry, jnp.where(going, 0, total + reward)

    def trial(key, steps):
        start = jnp.zeros((48, 4)), jnp.zeros((48, 4)), jnp.zeros((48, 4)), 36, 0, 0.0
        (q, other, visits, *_), returns = jax.lax.scan(step, start, jax.random.uniform(key, (steps, 2)))
        return q.sum() + other.sum() + visits.max() + returns.sum()

    return best_vectorised(trial, [(128, 40_000), (512, 10_000), (2_000, 4_000)])


def envpool_lander():
    """EnvPool's bare `step` under a random policy. It also stands for the pilot, which could only slow it."""
    import envpool

    env = envpool.make("LunarLander-v3", env_type="gymnasium", num_envs=50, num_threads=1, max_episode_steps=200)
    env.reset()
    actions = np.random.default_rng(0).integers(0, 4, (4_000, 50))
    start = time.perf_counter()
    for row in actions:
        env.step(row)
    return actions.size / (time.perf_counter() - start)


def gymnasium_step(case, steps=200_000):
    """The unwrapped environment's bare `step` under random actions, with its resets. It runs in our environment."""
    import gymnasium as gym
    import puddle

    env = puddle.PuddleWorld() if case == "puddle" else gym.make(TOY_TEXT[case]).unwrapped
    env.reset(seed=0)
    actions, start = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist(), time.perf_counter()
    for action in actions:
        if env.step(action)[2]:
            env.reset()
    return steps / (time.perf_counter() - start)


def measure(case):
    if case in (*TOY_TEXT, "puddle"):
        return gymnasium_step(case)
    if case in GRIDS:
        return gymnax_learner(case)
    return envpool_lander() if case == "lunar_lander" else cliff_learner(case)


if __name__ == "__main__":
    print(measure(sys.argv[1]))
