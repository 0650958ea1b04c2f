"""Compiled code is loaded by later processes, and never when anything that went into it has changed."""

import os
import shutil
import subprocess
import sys
from collections import namedtuple

import numba
import numpy as np
import pytest
from numba.core.codegen import JITCPUCodegen

import rso
from rso.jit import compiling, disk, source
from rso.jit.tricks import sincos


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty folder, so that these tests really compile."""
    monkeypatch.setenv(disk.VARIABLE, str(tmp_path / "compiled"))
    monkeypatch.setattr(source, "_altered", False)
    monkeypatch.setattr(compiling, "_kernels", {})
    monkeypatch.setattr(disk, "_noted", set())
    return tmp_path / "compiled" / "numba"


def call(function=lambda x: x + 1, argument=1, key="key"):
    """The result of a new kernel, and whether its code came from the disk."""
    kernel = compiling.kernel(function, key=key)
    return kernel(argument), bool(kernel.stats.cache_hits)


def start(script, cwd, *arguments):
    command = [sys.executable, "-B", "-c", script, *arguments]
    return subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True)


def printed(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output.split()


def test_code_is_loaded_for_the_same_key_and_types_alone(folder):
    assert [call(), call()] == [(2, False), (2, True)]
    assert call(argument=0.5) == (1.5, False)
    assert call(lambda x: x + 2, key="other") == (3, False)
    assert call() == (2, True)
    assert folder.stat().st_mode & 0o077 == 0


def test_the_fields_of_a_named_tuple_count():
    first, second = namedtuple("Pair", "a b")(a=1, b=2), namedtuple("Pair", "b a")(a=1, b=2)
    results = [call(lambda pair: pair.a, pair) for pair in (first, second, first)]
    assert results == [(1, False), (1, False), (1, True)]


@pytest.mark.parametrize(
    "change",
    [
        (numba, "__version__", "99.0"),
        (np, "__version__", "99.0"),
        (numba.config, "LOOP_VECTORIZE", 0),
        (JITCPUCodegen, "_get_host_cpu_name", lambda self: "another processor"),
    ],
    ids=lambda change: change[1],
)
def test_another_compiler_or_processor_compiles_again(change, monkeypatch):
    call()
    monkeypatch.setattr(*change)
    assert call() == (2, False)


@pytest.mark.parametrize("damage", [lambda code: b"", lambda code: code[:-99], lambda code: code.replace(b"a", b"b")])
def test_a_damaged_file_is_replaced(folder, damage):
    call()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [call(), call()] == [(2, False), (2, True)]


def test_a_folder_that_cannot_be_made_costs_one_warning(folder, caplog):
    folder.parent.write_text("a file in its place stops root too")
    assert [call(), call()] == [(2, False), (2, False)]
    assert caplog.text.count(disk.VARIABLE) == 1


def test_a_folder_that_others_can_write_is_not_used(folder, caplog):
    call()
    folder.chmod(0o777)
    assert call() == (2, False)
    assert "other users can write" in caplog.text


def test_the_files_unused_for_longest_make_room(folder, monkeypatch):
    monkeypatch.setattr(disk, "MAX_BYTES", 2_500)
    for date, name in enumerate(["read again", "forgotten"]):
        disk.write(name, bytes(1_000))
        os.utime(folder / f"{name}.code", (date, date))
    disk.read("read again")
    disk.write("new", bytes(1_000))
    assert {file.stem for file in folder.iterdir()} == {"read again", "new"}


def test_code_that_holds_an_address_is_not_kept(folder):
    large = np.ones(200_000)
    assert call(lambda x: large[x]) == (1, False)
    assert not list(folder.iterdir())


def test_nothing_is_kept_once_a_constant_of_ours_has_been_replaced(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sincos.__globals__, "_ANGLES", 4)
        call(key=None)
    assert [call(), call()] == [(2, False), (2, False)]


def test_an_operator_is_kept_only_if_we_can_vouch_for_it(folder):
    def sweep(operator):
        compiling._kernels.clear()
        return rso.exact.iterate(rso.MDP.from_arrays([[[1.0]]], [[0.0]], 0.5), operator, 1)[1, 0, 0]

    def constant(value):
        return lambda t: value

    assert [sweep(constant(value)) for value in (1.0, 2.0, 1.0)] == [1, 2, 1]
    assert len(list(folder.iterdir())) == 2
    assert sweep(lambda t: float(os.EX_USAGE)) == os.EX_USAGE
    assert len(list(folder.iterdir())) == 2


RETURNING = """
import sys, numba
from rso.jit import compiling
def returning(number):
    @numba.njit
    def helper(depth):  # being recursive, it stays a function with a symbol of its own
        return number if depth < 2 else max(helper(depth - 1), helper(depth - 2))
    return compiling.kernel(lambda depth: helper(depth), key=str(number))
for kernel in [returning(int(number)) for number in sys.argv[1:]]:
    print(kernel(9), len(kernel.stats.cache_hits))
"""


def test_processes_write_at_once_and_their_code_keeps_apart(folder, tmp_path):
    """Each gives its kernels the same names in the same order, so only the serial numbers tell them apart."""
    writers = [start(RETURNING, tmp_path, first, "3") for first in "12"]
    assert [printed(writer)[::2] for writer in writers] == [["1", "3"], ["2", "3"]]
    assert len(list(folder.iterdir())) == 3
    assert printed(start(RETURNING, tmp_path, "1", "2", "3")) == ["1", "1", "2", "1", "3", "1"]


ROLLING = """
import sys, pathlib, numpy as np
from rso.jit import compiling, tricks
if sys.argv[1:]:
    file = pathlib.Path(tricks.__file__)
    file.write_text(file.read_text().replace("* 2.0**-53", "* 2.0**-52"))
print(compiling.kernel(lambda words: tricks.roll(words), key="same")(np.array([2**63, 0, 0, 0], np.uint64)))
"""


def test_an_edit_in_another_file_is_seen_even_if_an_older_process_was_running(tmp_path):
    """The edit is to an overload, which no digest of the calling function reaches."""
    shutil.copytree(source.PACKAGE, tmp_path / "rso")
    results = [printed(start(ROLLING, tmp_path, *arguments)) for arguments in ([], ["edit after the import"], [])]
    assert results == [["0.5"], ["0.5"], ["1.0"]]


RUNNING = """
import numba.core.event, rso, rso.tabular.job
rso.tabular.job.WORTH_COMPILING = 0
(job,) = rso.tabular.job.jobs("Blackjack-v1", "bellman", {"max_steps": 20})
assert job.phases.train.compiled and not job.problem.simulator.compiled
with numba.core.event.install_recorder("numba:compile") as compilations:
    for problem, settings in ("lunar_lander", {}), ("Blackjack-v1", {"max_steps": 20}):
        runs = rso.run(problem, "bellman", trials=1, episodes=9, test_episodes=0, n_jobs=1, cache=None, **settings)
        print(runs.trials[0].table["q"].sum())
print(len(compilations.buffer))
"""


def test_a_new_process_compiles_nothing_for_the_lander_or_a_gymnasium_environment(tmp_path, monkeypatch):
    """Both reach code by its address. The folder is the usual one, since the lander takes long to compile."""
    monkeypatch.undo()
    first, second = (printed(start(RUNNING, tmp_path)) for _ in range(2))
    assert second == [*first[:2], "0"]
