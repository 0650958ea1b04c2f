"""No fault gives a wrong number or loses a finished trial, and each failure names its cause."""

import ctypes
import errno
import os
import signal
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL, assert_same, start

import rso
from rso.jit.compiling import interruptible


def stored(cache):
    return {path: path.stat().st_mtime_ns for path in cache.rglob("*.npz")}


def clean(methods, trials):
    return rso.run("cart_pole", methods, trials=trials, cache=None, **SMALL)


def test_runs_killed_at_random_moments_resume_to_the_same_bits(tmp_path, computed, caplog):
    kept = {}
    for delay in np.random.default_rng(0).uniform(0, 0.05, 3):
        script = f"rso.run('cart_pole', 'uniform_0_2', trials=10_000, cache=cache, **{SMALL})"
        process = start(script, tmp_path, len(kept) + 3)
        time.sleep(delay)
        process.kill()
        process.communicate()
        assert kept.items() < stored(tmp_path).items()
        kept = stored(tmp_path)
    trials = len(kept) + 50
    resumed = rso.run("cart_pole", "uniform_0_2", trials=trials, cache=tmp_path, **SMALL)
    assert len(computed) == trials - len(kept)
    assert not caplog.text
    assert_same(resumed, clean("uniform_0_2", trials))


@pytest.mark.parametrize("simulator", ["compiled", "gymnasium"])
def test_ctrl_c_stops_trials_that_would_run_for_hours(tmp_path, simulator):

    script = (
        "import functools, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"run = functools.partial(rso.run, 'mountain_car', 'bellman', simulator='{simulator}', cache=cache, n_jobs=2); "
        "run(trials=2, episodes=2, test_episodes=0); run(trials=4, episodes=10**7, max_steps=10**5, learning_rate=0)"
    )
    process = start(script, tmp_path, 2)
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    try:
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert len(list(tmp_path.rglob("*.npz"))) == 2


def test_a_ctrl_c_inside_a_callback_of_the_compiler_is_not_dropped():
    with pytest.raises(KeyboardInterrupt), interruptible():
        ctypes.CFUNCTYPE(None)(lambda: signal.default_int_handler(signal.SIGINT, None))()


def test_damaged_and_misplaced_files_are_computed_again(tmp_path, caplog):
    first = rso.run("cart_pole", "bellman", trials=6, cache=tmp_path, **SMALL)
    clean = rso.run("cart_pole", "bellman", trials=6, cache=None, **SMALL)
    files = [trial.path for trial in first.trials]
    files[0].write_bytes(files[0].read_bytes()[:-200])
    files[1].write_bytes(files[3].read_bytes())
    np.savez(files[2], other=[1])
    np.savez(files[3], about=np.array(b"not JSON"), record=[1])
    files[4].write_bytes(b"")
    (files[0].parent / "notes.txt").write_text("a stray file")
    assert_same(clean, rso.run("cart_pole", "bellman", trials=6, cache=tmp_path, **SMALL))
    assert caplog.text.count("computing it again") == 5


def test_any_damage_to_a_zip_directory_is_computed_again_or_harmless(tmp_path):
    def run():
        return rso.run("cart_pole", "bellman", trials=1, episodes=5, test_episodes=1, cache=tmp_path)

    path = run().trials[0].path
    whole, scores = path.read_bytes(), run().scores
    for place in range(whole.index(b"PK\x01\x02"), len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        assert run().scores.equals(scores)


def test_a_flipped_bit_in_a_table_is_never_read_as_a_number(tmp_path):
    runs = rso.run("cart_pole", "bellman", trials=1, cache=tmp_path, **SMALL)
    data = bytearray(runs.trials[0].path.read_bytes())
    data[-1_000] ^= 1
    runs.trials[0].path.write_bytes(data)
    with pytest.raises(ValueError, match=r"seed0-trial0.npz is damaged"):
        runs.q("bellman")


def test_a_full_disk_keeps_what_was_stored(tmp_path, monkeypatch, computed):
    savez = np.savez

    def until_full(file, **arrays):
        if len(stored(tmp_path)) == 3:
            file.write(b"PK half a file")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        savez(file, **arrays)

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", until_full)
        with pytest.raises(OSError, match=r"can't store a trial in .*No space left"):
            rso.run("cart_pole", "bellman", trials=6, cache=tmp_path, n_jobs=1, **SMALL)
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 3
    computed.clear()
    resumed = rso.run("cart_pole", "bellman", trials=6, cache=tmp_path, **SMALL)
    assert len(computed) == 3
    assert_same(resumed, clean("bellman", 6))


def test_a_read_only_store_gives_what_it_has_and_refuses_more(computed):
    with tempfile.TemporaryDirectory() as folder:
        first = rso.run("cart_pole", "bellman", trials=2, cache=folder, **SMALL)
        for path in [Path(folder), *Path(folder).rglob("*")]:
            path.chmod(0o555)
        computed.clear()
        user = os.geteuid()
        os.seteuid(user or 65_534)  # root may write anywhere
        try:
            assert_same(first, rso.run("cart_pole", "bellman", trials=2, cache=folder, **SMALL))
            with pytest.raises(OSError, match=r"can't store trials in .*Permission denied; pass another cache"):
                rso.run("cart_pole", "bellman", trials=3, cache=folder, **SMALL)
        finally:
            os.seteuid(user)
    assert not computed


def test_a_store_that_cannot_be_written_is_refused(tmp_path, computed):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="can't store trials in"):
        rso.run("cart_pole", "bellman", cache=tmp_path / "file" / "below")
    assert not computed


def test_two_runs_share_a_store_with_spaces_and_accents(tmp_path, caplog):
    cache = tmp_path / "mes essais, été"
    expected = clean("bellman", 300)
    other = start(f"rso.run('cart_pole', 'bellman', trials=300, n_jobs=1, cache=cache, **{SMALL})", cache, 1)
    ours = rso.run("cart_pole", "bellman", trials=300, cache=cache, **SMALL)
    assert b"again" not in other.communicate()[1]
    assert other.returncode == 0
    assert not caplog.text
    assert_same(ours, expected)
    assert_same(rso.load(cache), expected)


class Brittle(gym.Env):
    """Breaks in the trials whose first draw is below 0.2."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)
    breaks = None

    def reset(self, *, seed=None, options=None):
        if self.breaks is None and seed is None:
            self.breaks = self.np_random.random() < 0.2
        return 0, {}

    def step(self, action):
        if self.breaks:
            raise ZeroDivisionError("the axle broke")
        return 0, 1.0, True, False, {}


@pytest.mark.parametrize(
    ("n_jobs", "max_steps"), [(1, 1), (1, 100_000), (2, 1)], ids=["interpreted", "compiled", "workers"]
)
def test_a_trial_that_raises_is_named_and_earlier_ones_are_kept(tmp_path, n_jobs, max_steps):
    draws = [np.random.default_rng(np.random.SeedSequence(0, spawn_key=(trial, 0))).random() for trial in range(40)]
    broken = [trial for trial, draw in enumerate(draws) if draw < 0.2]
    assert broken[0] > 1
    sizes = {"trials": broken[0] + 1, "episodes": 1, "test_episodes": 0, "max_steps": max_steps}
    with pytest.raises(ZeroDivisionError, match="the axle broke") as caught:
        rso.run(Brittle, "bellman", cache=tmp_path, n_jobs=n_jobs, **sizes)
    assert caught.value.__notes__ == [f"This was in trial {broken[0]} of bellman on Brittle, with seed 0."]
    assert len(stored(tmp_path)) >= broken[0] - (n_jobs - 1)  # the other worker may be in the middle of one
