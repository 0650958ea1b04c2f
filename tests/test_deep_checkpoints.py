"""A deep trial that is stopped, killed or made longer loses nothing, and trains the same network."""

import time
from functools import partial

import gymnasium as gym
import numpy as np
import psutil
import pytest
from helpers import start

pytest.importorskip("jax")

from deep_helpers import BRIEF, CASES, TINY, job_for, jobs, same

import rso
from rso.deep import checkpoint, world
from rso.store.job import Cancelled, Watch


class Stop(Watch):
    def __init__(self):
        self.paused = False

    def report(self, steps, score):
        self.paused = True

    def check(self):
        if self.paused:
            raise Cancelled


def normalised_pendulum():
    return gym.wrappers.NormalizeObservation(gym.make("InvertedPendulum-v5"))


@pytest.mark.parametrize("problem", [*CASES, normalised_pendulum])
def test_a_resumed_run_equals_an_unbroken_one(problem, tmp_path, monkeypatch):
    monkeypatch.setattr(world, "LEG", 150)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    job = job_for(problem, tmp_path) if problem in CASES else jobs("ddpg", problem, "baseline", BRIEF, tmp_path)[0]
    states, save = [], checkpoint.save

    def watch(path, parts):
        save(path, parts)
        with np.load(path) as archive:
            states.append([array for array in archive.values() if array.tolist() != parts[-1].seconds])

    monkeypatch.setattr(checkpoint, "save", watch)
    job.prepare()
    unbroken = job.run(0, 0, Watch())
    job.tidy(0, 0)
    pauses = len(states)
    for _ in range(pauses):
        with pytest.raises(Cancelled):
            job.run(0, 0, Stop())
    resumed = job.run(0, 0, Watch())
    same(unbroken[0], resumed[0])
    np.testing.assert_equal(unbroken[1], resumed[1])
    np.testing.assert_equal(states[:pauses], states[pauses:])
    assert pauses > 1


@pytest.mark.parametrize(("problem", "size"), [("CartPole-v1", TINY), (normalised_pendulum, BRIEF | {"agent": "ddpg"})])
def test_a_longer_run_goes_on_from_a_kept_checkpoint(problem, size, tmp_path):
    def run(**changes):
        return rso.run(problem, "baseline", **size | {"trials": 1, "n_jobs": 1, "replay_size": 10_000} | changes)

    unbroken = run(steps=720, cache=None).trials[0]
    run = partial(run, keep="checkpoint", cache=tmp_path)
    run(steps=250)
    longer = run(steps=720)
    assert [path.name for path in tmp_path.rglob("*.checkpoint")] == ["seed0-trial0.720.checkpoint"]
    np.testing.assert_equal(dict(longer.trials[0].learned), unbroken.learned)
    for field in ("scores", "train", "best_train", "test_scores"):
        np.testing.assert_equal(longer.trials[0].record[field], unbroken.record[field])
    assert list(longer.test_curves.step) == [83, 166, 250, 480, 720]  # the first three are the shorter run's
    assert list(run(steps=720, trials=2).test_curves.step) == [480, 720]


def test_a_checkpoint_goes_only_once_its_result_is_stored(tmp_path, monkeypatch):
    def full_disk(path, trial):
        raise OSError("the disk is full")

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr("rso.store.files.write", full_disk)
        rso.run("CartPole-v1", "baseline", cache=tmp_path, **TINY)
    assert [path.name for path in tmp_path.rglob("seed*")] == ["seed0-trial0.checkpoint"]
    rso.run("CartPole-v1", "baseline", cache=tmp_path, **TINY)
    assert [path.name for path in tmp_path.rglob("seed*")] == ["seed0-trial0.npz"]


def test_workers_stop_when_their_caller_is_killed(tmp_path):
    script = "rso.run('CartPole-v1', ['random', 'baseline'], agent='ddqn', steps=1e7, trials=2, n_jobs=2, cache=cache)"
    caller = start(script, tmp_path, 2)
    workers = psutil.Process(caller.pid).children()
    caller.kill()
    caller.wait()
    deadline = time.monotonic() + 60
    while alive := [each for each in workers if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]:
        if time.monotonic() > deadline:
            for worker in alive:
                worker.kill()
            pytest.fail("the workers trained on")
        time.sleep(0.1)
    assert len(workers) >= 2


def test_a_damaged_checkpoint_restarts_the_trial(tmp_path, caplog):
    job = job_for("Hopper-v5", tmp_path)
    job.prepare()
    job.checkpoints(0, 0).running.write_bytes(b"cut short")
    same(job.run(0, 0, Watch())[0], job_for("Hopper-v5").run(0, 0, Watch())[0])
    assert "damaged" in caplog.text


def test_a_worker_without_the_stores_folder_trains_without_checkpoints(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    without, _ = job_for("Hopper-v5", tmp_path / "elsewhere").run(0, 0, Watch())
    assert "training goes on without it" in caplog.text and not (tmp_path / "elsewhere").exists()
    same(without, job_for("Hopper-v5").run(0, 0, Watch())[0])


def test_removing_a_checkpoint_spares_the_result_of_another_run(tmp_path):
    for name in ("trial.checkpoint", ".trial.checkpoint.77.part", "trial.npz", ".trial.npz.78.part"):
        (tmp_path / name).touch()
    checkpoint.remove(tmp_path / "trial.checkpoint")
    assert {path.name for path in tmp_path.iterdir()} == {"trial.npz", ".trial.npz.78.part"}
