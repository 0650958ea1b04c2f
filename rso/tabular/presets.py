"""The four problems of Lu et al. (2019), with the paper's sizes. docs/protocols.md gives the sources."""

from dataclasses import dataclass, replace

from rso.tabular.settings import TabularSettings

PAPER_TRIALS = 50


@dataclass(frozen=True)
class Preset:
    title: str
    #: The Gymnasium environment that our simulator of the same name as the preset reproduces.
    original: str
    settings: TabularSettings
    #: Whether the protocol is our guess, because the paper and its sources don't give it.
    assumed: bool = False

    @property
    def paper_size(self) -> dict[str, int]:
        return {
            "trials": PAPER_TRIALS,
            "episodes": self.settings.episodes,
            "test_episodes": self.settings.test_episodes,
        }


def mountain_car_rate(episode: int) -> float:
    return max(0.003, 0.85 ** (episode // 100))


_COMMON = TabularSettings(test_episodes=1_000, max_steps=200, bootstrap_terminal=True)

#: The learners of the two public scripts that the paper ran.
SOFTMAX_LEARNER = replace(
    _COMMON,
    learning_rate=mountain_car_rate,
    discount=1.0,
    exploration="softmax",
    epsilon=0.02,
    test_policy="first_greedy",
)
PERTURBED_LEARNER = replace(_COMMON, learning_rate=0.5, discount=0.9, exploration="perturbed", first_update="reward")

PRESETS = {
    "mountain_car": Preset(
        "MountainCar",
        "MountainCar-v0",
        SOFTMAX_LEARNER.changed(episodes=10_000, bins=40, score="steps_to_goal"),
    ),
    "cart_pole": Preset(
        "CartPole",
        "CartPole-v1",
        PERTURBED_LEARNER.changed(
            episodes=3_000,
            bins=(8, 10, 8, 10),
            ranges=((-2.4, 2.4), (-2, 2), (-1, 1), (-3.5, 3.5)),
            last_reward=-200,
            score="steps_survived",
        ),
    ),
    "acrobot": Preset(
        "Acrobot",
        "Acrobot-v1",
        PERTURBED_LEARNER.changed(
            episodes=100_000, bins=(10, 10, 10, 10, 8, 8), test_policy="exploring", score="steps_to_goal"
        ),
        assumed=True,
    ),
    "lunar_lander": Preset(
        "LunarLander",
        "LunarLander-v3",
        PERTURBED_LEARNER.changed(
            episodes=12_000,
            bins=4,
            ranges=((-2.4, 2.4), (-2, 2), (-1, 1), (-3.5, 3.5), (-3.5, 3.5), (-3.5, 3.5), None, None),
            terminal_reward=-200,  # the script's cut at 200 steps comes before Gym's own limit, so it pays nothing
            options={"height_scale": 10},  # Gym's, until August 2018
        ),
        assumed=True,
    ),
}
