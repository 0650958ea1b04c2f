"""JAX's programs are kept on disk, with the same numbers and without a trace in the user's own settings."""

import subprocess
import sys

import jax
import pytest

from rso.deep.fast import compiled
from rso.deep.kept import kept_on_disk
from rso.jit import disk


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(disk.VARIABLE, str(tmp_path / "compiled"))
    monkeypatch.setattr(disk, "_noted", set())
    return tmp_path / "compiled"


def doubled():
    with kept_on_disk():
        return compiled(lambda x: 2 * x, 3.0)(3.0)


def test_only_our_programs_are_kept(folder):
    before = dict(jax.config.values)
    assert doubled() == 6
    kept = set(folder.glob("*/*"))
    assert kept
    assert jax.jit(lambda x: 7 * x)(1.0) == 7
    assert (set(folder.glob("*/*")), jax.config.values) == (kept, before)


def test_a_users_own_cache_is_left_in_charge(folder, tmp_path):
    jax.config.update("jax_compilation_cache_dir", str(tmp_path / "own"))
    try:
        with kept_on_disk():
            assert jax.config.values["jax_compilation_cache_dir"] == str(tmp_path / "own")
    finally:
        jax.config.update("jax_compilation_cache_dir", None)
    assert not folder.exists()


def test_a_damaged_program_is_compiled_again(folder):
    doubled()
    for file in folder.glob("*/*"):
        file.write_bytes(file.read_bytes()[:-9])
    with pytest.warns(UserWarning, match="persistent compilation cache"):
        assert doubled() == 6


def test_a_folder_that_cannot_be_made_costs_a_warning(folder, caplog):
    folder.write_text("a file in its place stops root too")
    assert doubled() == 6
    assert disk.VARIABLE in caplog.text


TRAINING = """
import hashlib, jax, rso
events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
sizes = {"steps": 200, "max_steps": 20, "evaluations": 1, "test_episodes": 1, "hidden": 8}
runs = rso.run("Pendulum-v1", "expected", agent="ddpg", trials=1, n_jobs=1, cache=None, **sizes)
print(hashlib.sha256(runs.trials[0].learned["policy"]).hexdigest())
print(*(events.count(f"/jax/compilation_cache/cache_{kind}") > 0 for kind in ("hits", "misses")))
"""


def test_a_new_process_loads_the_programs_and_learns_the_same_bits():
    command = [sys.executable, "-c", TRAINING]
    first, second = (subprocess.run(command, check=True, capture_output=True, text=True).stdout.split() for _ in "12")
    assert first[2] == "True"
    assert second == [first[0], "True", "False"]
