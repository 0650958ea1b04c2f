"""Trials on a real Dask scheduler with two worker processes, all on loopback."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pandas as pd
import pytest
from helpers import ROOT, SMALL, assert_same, examples, make
from toys import Pay

import rso

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
NOTEBOOK_CELL = """
import rso, scipy.stats
def cap(gap):
    return min(gap, LIMIT)
@rso.operator(beta=scipy.stats.uniform(0, 2))
def clipped(t):
    return t.reward + t.discount * t.next_value - t.beta * cap(t.value - t.q)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", folder / "scheduler.json"]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder)
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, json.loads((folder / "scheduler.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def on_cluster(*arguments, **settings):
    with joblib.parallel_config(backend="dask"):
        return rso.run(*arguments, **settings)


def tasks_done(client):
    return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("problem", ["cart_pole", "FrozenLake-v1", "Blackjack-v1"])
def test_an_operator_from_a_cell_gives_the_local_bits_even_after_an_edit(cluster, problem, computed):
    scope, before = {"__name__": "__main__"}, tasks_done(cluster[0])
    exec(NOTEBOOK_CELL, scope)
    for scope["LIMIT"] in (1.0, 0.001):
        arguments = {"methods": scope["clipped"], "trials": 6, "initial_q": 1} | SMALL
        computed.clear()
        remote = on_cluster(problem, **arguments)
        assert not computed
        assert_same(remote, rso.run(problem, cache=None, n_jobs=1, **arguments))
    assert sum(tasks_done(cluster[0])) > sum(before)


def test_a_simulator_from_a_cell_gives_the_local_bits_even_after_an_edit(cluster, computed):
    scope = {"__name__": "__main__"}
    exec(examples(ROOT / "docs/environments.md")[0].partition("rso.run")[0], scope)
    arguments, scores = (scope["puddle"], "bellman"), set()
    for _ in range(2):
        scope["MOVES"] = scope["MOVES"][::-1]
        computed.clear()
        remote = on_cluster(*arguments, trials=2, episodes=20, test_episodes=0)
        assert not computed
        assert_same(remote, rso.run(*arguments, trials=2, episodes=20, test_episodes=0, cache=None, n_jobs=1))
        scores.add(remote.scores.train[0])
    assert len(scores) == 2


def test_a_deep_agent_gives_the_local_bits(cluster):
    pytest.importorskip("jax")
    arguments = {"agent": "ddqn", "trials": 2, "steps": 300, "learning_starts": 50, "evaluations": 2, "hidden": 8}
    remote, local = (
        on_cluster("CartPole-v1", "surrogate", **arguments),
        rso.run("CartPole-v1", "surrogate", cache=None, n_jobs=2, **arguments),
    )
    for trial in remote.trials + local.trials:
        del trial.record["seconds"]
    assert_same(remote, local)


def test_the_manuals_example(cluster, computed):
    exec(examples(ROOT / "docs/clusters.md")[0].replace("tcp://HOST:8786", cluster[1]), scope := {})
    assert len(scope["runs"].scores) == 50
    assert not computed


def test_make_uses_the_scheduler(cluster, tmp_path):
    client, address, _ = cluster
    before = sum(tasks_done(client))
    make(tmp_path, "lu-table2", f"SCHEDULER={address}", "PARAMS=-p trials 4 -p episodes 200 -p methods bellman")
    assert sum(tasks_done(client)) > before
    local = rso.run("cart_pole", "bellman", trials=4, episodes=200, cache=None)
    assert_same(rso.load(tmp_path / "trials"), local)
    assert pd.read_csv(tmp_path / "custom/tables/lu-table2.csv").test[0] == pytest.approx(
        local.scores.test.mean(), 1e-5
    )


def test_a_trial_that_a_worker_cannot_unpickle_is_named(cluster):
    class Fragile:
        def __reduce__(self):
            return int, ("not a number",)

    fragile = Fragile()
    with pytest.raises(RuntimeError, match=r"couldn't run trial \d of bellman on <lambda>.*not a number"):
        on_cluster(lambda: Pay(bool(fragile)), "bellman", trials=2, episodes=1)


def test_one_thread_keeps_trials_from_the_caller_a_late_worker_gets_some_and_a_lost_trial_is_named(tmp_path):
    caller = os.getpid()

    class Slow(Pay):
        def step(self, action):
            if os.getpid() != caller:
                (tmp_path / str(os.getpid())).touch()
                time.sleep(0.3 if len(list(tmp_path.glob("[0-9]*"))) < 2 else 0)
            return self.reset()[0], os.getpid(), True, False, {}

    class Deadly(Pay):
        def step(self, action):
            return super().step(action) if os.getpid() == caller else os._exit(1)

    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None, "silence_logs": 50}
    sizes = {"episodes": 1, "test_episodes": 1, "max_steps": 1, "cache": None}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, local_directory=tmp_path / "work", **options
        ) as own,
        distributed.Client(own),
        ThreadPoolExecutor() as pool,
    ):
        future = pool.submit(on_cluster, Slow, "bellman", trials=100, **sizes)
        while not list(tmp_path.glob("[0-9]*")) and not future.done():
            time.sleep(0.05)
        own.scale(2)
        workers = set(future.result(timeout=300).scores.test)
        assert len(workers) == 2 and caller not in workers
        with pytest.raises(RuntimeError, match="couldn't run trial 0 of bellman on Deadly: KilledWorker"):
            on_cluster(Deadly, "bellman", trials=1, **sizes)


def test_a_killed_worker_loses_only_its_unfinished_trials(cluster, tmp_path):
    """The last test, since it leaves one worker."""
    client, _, workers = cluster
    arguments = {"problem": "cart_pole", "methods": "bellman", "trials": 150, "test_episodes": 10}
    with ThreadPoolExecutor() as pool:
        future = pool.submit(on_cluster, cache=tmp_path, **arguments)
        while len(list(tmp_path.rglob("*.npz"))) < 5 and not future.done():
            time.sleep(0.01)
        workers[0].kill()
        before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
        remote = future.result(timeout=300)
    assert 5 <= len(before) < 150
    assert len(client.nthreads()) == 1
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert_same(remote, rso.run(cache=None, **arguments))
