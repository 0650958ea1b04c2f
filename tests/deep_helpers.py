import numpy as np

from rso.deep import job, training
from rso.deep.checkpoint import Checkpoints
from rso.deep.world import LEARNING
from rso.store.job import Watch
from rso.store.trial import stream

TESTS = {"evaluations": 3, "test_episodes": 2, "curve_episodes": 1, "best_episodes": 2}
BRIEF = TESTS | {"steps": 600, "max_steps": 70, "replay_size": 250}
DDQN = {"learning_starts": 50, "epsilon_steps": 100, "target_period": 30, "hidden": 8}
ATARI = {"steps": 300, "evaluations": 1, "test_episodes": 1, "convolutions": [(2, 8, 8)], "max_steps": 90}
CASES = {
    "Hopper-v5": ("ddpg", "expected", BRIEF),
    "MinAtar/Breakout-v0": ("ddqn", "uniform_0_2", BRIEF | DDQN | {"update_period": 4}),
    "BreakoutNoFrameskip-v4": ("ddqn", "surrogate", BRIEF | DDQN | ATARI),
}
#: For `rso.run`.
TINY = TESTS | DDQN | {"agent": "ddqn", "steps": 300, "trials": 1, "n_jobs": 1}


def jobs(learner, problem, methods, settings, folder=None):
    return job.jobs(learner, problem, methods, settings, folder)


def job_for(problem, folder=None):
    learner, method, settings = CASES[problem]
    return jobs(learner, problem, method, settings, folder)[0]


def new_learner(job, trial=0):
    return job.learner(job.task.make(), stream(0, trial, LEARNING))


def train(job, learner, trial=0):
    return training.train(learner, job.task, job.settings, 0, trial, Checkpoints(), Watch())


def same(first, second):
    np.testing.assert_equal(first | {"seconds": 0}, second | {"seconds": 0})


class Idle:
    """A learner that always plays 0."""

    saved, measures, frame, action = (), ("loss",), np.zeros(1, np.float32), np.zeros(1, np.float32)

    def act(self, state, rng, step):
        return self.action, self.action

    def learn(self, replay, steps):
        self.replay, self.steps = replay, steps

    def policy(self):
        return self.action

    def player(self, policy):
        return lambda state, rng: policy
