"""One deep trial: the training loop that every agent shares, and its evaluations."""

import time
from typing import Any, Protocol

import numpy as np

from rso.deep.checkpoint import Checkpoints
from rso.deep.history import WINDOW, History
from rso.deep.replay import Replay
from rso.deep.settings import Settings
from rso.deep.tasks import Task
from rso.deep.testing import Player, Test, at_random
from rso.deep.world import BEST_TEST, EXPLORATION, TEST, World, as_trained, globals_seed
from rso.envs.instances import Env, global_generators
from rso.store.job import Watch
from rso.store.trial import Learned, Record, mean, stream

#: Steps between two looks at the clock and at whether the trial is still wanted.
PAUSE = 100
#: Stands for play at random, which is all that is left of a network that has diverged.
NO_POLICY = np.empty(0, np.float32)


class Learner(Protocol):
    saved: tuple[str, ...]
    measures: tuple[str, ...]  #: the names of what `learn` returns, the loss first
    frame: np.ndarray  #: shows the shape and type in which an observation is kept
    action: np.ndarray  #: likewise

    def act(self, state: np.ndarray, rng: np.random.Generator, step: int) -> tuple[Any, Any]:
        """The action to play, a_env, and the action to store."""

    def learn(self, replay: Replay, steps: int) -> np.ndarray | None:
        """Make the updates that are due after so many steps, if any. A loss that isn't finite means divergence."""

    def policy(self) -> np.ndarray:
        """A copy of all that acting needs, as one vector."""

    def player(self, policy: np.ndarray) -> Player:
        """How such a policy plays in a test."""


def player_for(learner: Learner, policy: np.ndarray, env: Env) -> Player:
    return learner.player(policy) if len(policy) else at_random(env.action_space)


class Training:
    """A trial under way. It must be made and used inside the trial's `global_generators`."""

    saved = ("rng",)

    def __init__(self, learner: Learner, task: Task, settings: Settings, seed: int, trial: int, watch: Watch) -> None:
        self.learner, self.task, self.settings, self.watch = learner, task, settings, watch
        self.seed, self.trial, self.rng = seed, trial, stream(seed, trial, EXPLORATION)
        self.world, self.history = World(task, seed, trial), History(learner.measures)
        self.replay = Replay(settings.replay_slots, learner.frame, learner.action, task.stack)
        self.parts = [self, learner, self.world, self.replay, self.history]
        self.best_env: Env | None = None  # the environment as it was at the best evaluation

    def start(self, checkpoints: Checkpoints) -> None:
        if not checkpoints.load(self.parts):
            self.replay.begin(self.world.start())
            return
        observation = np.asarray(self.world.repeat(self.world.actions), self.learner.frame.dtype)
        if not np.array_equal(observation, self.replay.latest()[-1], equal_nan=True):
            checkpoints.discard()
            raise RuntimeError(
                "can't resume: the environment doesn't repeat itself under one seed. Run again to restart"
            )

    def play_until(self, end: int) -> None:
        learner, world, replay, history = self.learner, self.world, self.replay, self.history
        random_action, started = at_random(world.env.action_space), time.process_time()
        for step in range(history.steps, end):
            state, healthy = replay.latest(), history.diverged_at < 0
            if healthy:
                played, stored = learner.act(state, self.rng, step)
            else:
                played = stored = random_action(state, self.rng)
            frame, reward, terminal, over = world.step(played)
            replay.add(stored, reward, terminal, frame)
            if over:
                replay.begin(world.next_episode())
            if healthy and (measures := learner.learn(replay, step + 1)) is not None:
                history.add_update(step, measures)
        history.steps = end
        history.seconds += time.process_time() - started

    def policy(self) -> np.ndarray:
        return self.learner.policy() if self.history.diverged_at < 0 else NO_POLICY

    def test(self, env: Env, policy: np.ndarray, episodes: int, *purpose: int) -> np.ndarray:
        test = Test(self.task, env, player_for(self.learner, policy, env), stream(self.seed, self.trial, *purpose))
        scores = test.scores(episodes, self.watch)
        self.history.test_steps += test.steps
        return scores

    def evaluate(self) -> None:
        history, settings, policy = self.history, self.settings, self.policy()
        episodes = settings.test_episodes if history.steps == settings.steps else settings.curve_episodes
        history.add_evaluation(policy, self.test(self.world.copy(), policy, episodes, TEST, history.steps))
        if history.best_step == history.steps:
            if self.best_env:
                self.best_env.close()
            self.best_env = self.world.copy()

    def finish(self) -> tuple[Record, Learned]:
        """The best evaluation won partly by luck, so its policy is tested again, on fresh episodes."""
        world, history = self.world, self.history
        actions = np.array([] if self.task.forgetful else world.actions, self.learner.action.dtype)
        env = self.best_env or as_trained(self.task, self.seed, self.trial, actions[: history.best_step])
        best_scores = self.test(env, history.best_policy, self.settings.best_episodes, BEST_TEST)
        world.env.close()
        return history.record(world.scores, world.lengths, best_scores), {"policy": self.policy(), "actions": actions}


def train(
    learner: Learner, task: Task, settings: Settings, seed: int, trial: int, checkpoints: Checkpoints, watch: Watch
) -> tuple[Record, Learned]:
    """Train and evaluate, from a checkpoint if there is one."""
    with global_generators(globals_seed(seed, trial)):
        training = Training(learner, task, settings, seed, trial, watch)
        training.start(checkpoints)
        history = training.history
        for evaluate_at in settings.evaluation_steps:
            while history.steps < evaluate_at:
                training.play_until(min(history.steps + PAUSE, evaluate_at))
                if history.steps == evaluate_at:
                    training.evaluate()
                checkpoints.save_if_due(training.parts)
                watch.report(history.steps, mean(training.world.scores[-WINDOW:]))
                watch.check()
        checkpoints.keep(training.parts)
        return training.finish()


def play_at_random(task: Task, settings: Settings, seed: int, trial: int, watch: Watch) -> tuple[Record, Learned]:
    """The floor. Nothing is learned, so one sample of episodes gives each score, and the curves are flat."""
    samples, steps = [], 0
    for purpose in ((EXPLORATION,), (TEST, settings.steps)):
        env = as_trained(task, seed, trial, ())
        test = Test(task, env, at_random(env.action_space), stream(seed, trial, *purpose))
        samples.append(test.scores(settings.test_episodes, watch))
        steps += test.steps
    train_score, test_score = np.mean(samples, axis=1)
    record = {
        "train": train_score,
        "test": test_score,
        "best_train": train_score,
        "best_test": test_score,
        "steps": steps,
        "diverged_at": -1,
        "seconds": 0.0,
        "evaluation_steps": np.array(settings.evaluation_steps),
        "period_scores": np.full(settings.evaluations, train_score),
        "period_test_scores": np.full(settings.evaluations, test_score),
        "test_scores": samples[1],
    }
    return record, {"policy": NO_POLICY, "actions": np.empty(0)}
