"""Compare the compiled LunarLander with Gymnasium's Box2D one, episode by episode.

Run as a script, this prints the parity table as Markdown: `python tests/lander_parity.py FIRST_SEED`.
"""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import gymnasium
import numpy as np

from rso.envs import lunar_lander

POLICIES = {"random": 1.0, "pilot": 0.0, "pilot, 20% random": 0.2}  # The share of actions that are random.
FLIGHT_STEPS = (50, 100, 200)

Step = Callable[[int], tuple[np.ndarray, float, bool]]


@dataclass(frozen=True)
class Episode:
    observations: np.ndarray  # Row t follows t steps.
    total_reward: float
    ending: int

    @property
    def first_contact(self) -> int:
        """The first step at which a leg touches or the hull crashes; one past the end if there is none."""
        touching = self.observations[:, 6:].sum(axis=1) > 0
        touching[-1] |= lunar_lander.ENDINGS[self.ending] == "crash"
        return int(touching.argmax()) if touching.any() else len(touching)


@dataclass(frozen=True)
class Parity:
    """Shares of episodes that agree, then differences (ours minus Box2D's)."""

    first_contact: float
    outcome: float
    length: float
    return_within_one: float
    mean_return_difference: float
    flight_errors: dict[int, float]  # By step: the median of the largest observation error, before any contact.


def play(observation: np.ndarray, step: Step, seed: int, randomness: float, cap: int) -> Episode:
    """The pilot reads the simulator that it flies; the random actions depend on the seed alone."""
    rng = np.random.default_rng([seed, 1])
    observations, total_reward = [observation], 0.0
    for _ in range(cap):
        chance, random_action = rng.random(), int(rng.integers(4))
        observation, reward, terminated = step(
            random_action if chance < randomness else lunar_lander.pilot(observation)
        )
        observations.append(observation)
        total_reward += reward
        if terminated:
            return Episode(np.array(observations), total_reward, lunar_lander.ending(observation, reward))
    return Episode(np.array(observations), total_reward, 0)


def compiled_episode(seed: int, randomness: float, cap: int) -> Episode:
    world, rng = lunar_lander.new_world(), np.random.default_rng(seed)
    state = lunar_lander.reset(world, rng)

    def step(action: int) -> tuple[np.ndarray, float, bool]:
        nonlocal state
        state, reward, terminated, _ = lunar_lander.step(world, state, action, rng)
        return np.array(state, np.float32), reward, terminated

    return play(np.array(state, np.float32), step, seed, randomness, cap)


def box2d_episode(seed: int, randomness: float, cap: int) -> Episode:
    env = gymnasium.make("LunarLander-v3").unwrapped

    def step(action: int) -> tuple[np.ndarray, float, bool]:
        observation, reward, terminated, _, _ = env.step(action)
        return observation, float(reward), terminated

    return play(env.reset(seed=seed)[0], step, seed, randomness, cap)


def agreement(pairs: list[tuple[Episode, Episode]]) -> Parity:
    differences = np.array([ours.total_reward - theirs.total_reward for ours, theirs in pairs])
    flight_errors = {}
    for step in FLIGHT_STEPS:
        flying = [pair for pair in pairs if min(episode.first_contact for episode in pair) > step]
        errors = [abs(ours.observations[step] - theirs.observations[step]).max() for ours, theirs in flying]
        if errors:
            flight_errors[step] = float(np.median(errors))

    def share(measure: Callable[[Episode], int]) -> float:
        return float(np.mean([measure(ours) == measure(theirs) for ours, theirs in pairs]))

    return Parity(
        first_contact=share(lambda episode: episode.first_contact),
        outcome=share(lambda episode: episode.ending),
        length=share(lambda episode: len(episode.observations)),
        return_within_one=float(np.mean(abs(differences) <= 1)),
        mean_return_difference=float(differences.mean()),
        flight_errors=flight_errors,
    )


def compare(seeds: Iterable[int], randomness: float, cap: int) -> Parity:
    return agreement(
        [(compiled_episode(seed, randomness, cap), box2d_episode(seed, randomness, cap)) for seed in seeds]
    )


def markdown(results: dict[str, Parity]) -> str:
    columns = results.values()
    rows = {
        "agreement": list(results),
        "---": ["---"] * len(results),
        "first-contact step": [f"{parity.first_contact:.1%}" for parity in columns],
        "outcome": [f"{parity.outcome:.1%}" for parity in columns],
        "episode length": [f"{parity.length:.1%}" for parity in columns],
        "return within 1": [f"{parity.return_within_one:.1%}" for parity in columns],
        "mean return difference": [f"{parity.mean_return_difference:+.2f}" for parity in columns],
    }
    for step in FLIGHT_STEPS:
        rows[f"median flight error, step {step}"] = [
            f"{parity.flight_errors[step]:.1e}" if step in parity.flight_errors else "none flying" for parity in columns
        ]
    return "\n".join(f"| {' | '.join([name, *cells])} |" for name, cells in rows.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("--seeds", type=int, default=500, help="episodes for each policy")
    parser.add_argument("--cap", type=int, default=200, help="most steps in an episode")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(markdown({name: compare(seeds, randomness, options.cap) for name, randomness in POLICIES.items()}))
