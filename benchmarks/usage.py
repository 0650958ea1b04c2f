"""The product as users call it: usage.py CASE prints one number."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import gymnasium as gym
import numpy as np
import scipy.stats
from jupyter_client.manager import run_kernel

import rso


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def rate(problem, method, **settings):
    """Steps per second on one core, once compiled."""
    for _ in range(2):
        start = time.perf_counter()
        runs = rso.run(problem, method, n_jobs=1, cache=None, **settings)
    return runs.scores.steps.sum() / (time.perf_counter() - start)


def importing():
    return seconds(subprocess.run, [sys.executable, "-c", "from rso import run"], check=True)


def new_kernels_plot(problem, episodes):
    sizes = f"trials=5, episodes={episodes}, cache=None"
    code = f"import rso; rso.run({problem!r}, rso.PAPER_METHODS[:3], {sizes}).plot()"
    start, outputs = time.perf_counter(), []
    with run_kernel() as client:
        client.execute_interactive(code, output_hook=outputs.append)
        assert any("image/png" in output["content"].get("data", {}) for output in outputs)
        return time.perf_counter() - start


def first_plot(problem, episodes, again=""):
    """Seconds from starting a kernel to the picture of a small run of three operators, on a machine that has compiled
    nothing or, `again`, has made that picture once."""
    with tempfile.TemporaryDirectory() as os.environ["RSO_COMPILED_DIR"]:
        return [new_kernels_plot(problem, episodes) for _ in range(1 + bool(again))][-1]


def made_again(target):
    """Seconds for `make target` when it has just been made. That first time fills the checkout's own build folder."""
    return [seconds(subprocess.run, ["make", "-s", target], check=True) for _ in range(2)][-1]


def ctrl_c():
    """Seconds from Ctrl-C, in the middle of Acrobot's trials, to the end of the process."""
    code = "import rso; run = lambda **k: rso.run('acrobot', 'bellman', cache=None, **k); run(episodes=1, trials=1)"
    code += "; import signal; signal.signal(signal.SIGINT, signal.default_int_handler); print(flush=True); run()"
    process = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    process.stdout.readline()
    time.sleep(0.7)
    start = time.perf_counter()
    process.send_signal(signal.SIGINT)
    process.wait()
    return time.perf_counter() - start


def large(show):
    """550 stored trials of 100,000 episodes. The episodes are one step long, which makes them no cheaper to show."""
    with tempfile.TemporaryDirectory() as cache:
        methods = [rso.RSO(1, str(number)) for number in range(11)]
        runs = rso.run("cart_pole", methods, trials=50, episodes=100_000, max_steps=1, cache=cache)
        return seconds(getattr, runs, show) if show == "episodes" else seconds(getattr(runs, show))


def tuning(cells):
    """A grid of so many cells, with one pilot trial of 10 episodes each, so that little but the overhead is timed."""
    grid = {"learning_rate": np.linspace(0.1, 1, 10), "epsilon": np.linspace(0, 1, int(cells) // 10)}
    with tempfile.TemporaryDirectory() as cache:
        sizes = {"trials": 2, "episodes": 10, "test_episodes": 2, "cache": cache}
        rso.run("cart_pole", "uniform_0_2", **sizes)
        return seconds(rso.tune, "cart_pole", "uniform_0_2", grid, pilot_trials=1, **sizes)


def diagnostics():
    """180 deep runs of 100 evaluations each, which are copies of one."""
    sizes = {"trials": 1, "steps": 200, "test_episodes": 1, "best_episodes": 1, "max_steps": 5, "learning_starts": 1}
    (one,) = rso.run("CartPole-v1", "baseline", agent="ddqn", n_jobs=1, cache=None, **sizes).trials
    abouts = [replace(one.about, method=f"method {number % 3}", trial=number // 3) for number in range(180)]
    return seconds(rso.Runs([replace(one, about=about) for about in abouts]).plot_diagnostics)


def tiny(again=""):
    with tempfile.TemporaryDirectory() as cache:
        sizes = {"trials": 20_000, "episodes": 10, "test_episodes": 2, "cache": cache}
        return [seconds(rso.run, "cart_pole", "uniform_0_2", **sizes) for _ in range(1 + bool(again))][-1]


def report():
    with tempfile.TemporaryDirectory() as build:
        return seconds(subprocess.run, ["make", "-s", "report", f"BUILD={build}"], check=True)


def own_operator():
    @rso.operator(beta=scipy.stats.uniform(0, 2))
    def copy(t):
        return t.reward + t.discount * t.next_value - t.beta * (t.value - t.q)

    return rate("mountain_car", copy, trials=8) / rate("mountain_car", "uniform_0_2", trials=8)


def own_agent():
    @rso.agent
    def q_learning(step, q):
        target = step.reward + step.discount * q[step.next_state].max()
        q[step.state, step.action] += step.rate * (target - q[step.state, step.action])

    return rate("mountain_car", q_learning, trials=8) / rate("mountain_car", "bellman", trials=8)


def own_environment(name, episodes):
    env, steps = gym.make(name).unwrapped, 50_000
    env.reset(seed=0)
    actions, start = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist(), time.perf_counter()
    for action in actions:
        if env.step(action)[2]:
            env.reset()
    bare = steps / (time.perf_counter() - start)
    return rate(name, "uniform_0_2", trials=1, episodes=episodes) / bare


def tenfold(size):
    """The time for ten times the trials or the episodes, over that for 100 trials of 1,000."""
    small = {"trials": 100, "episodes": 1_000}
    with tempfile.TemporaryDirectory() as cache:
        # Nothing is learned, so that a late episode is as long as an early one.
        fixed = {"learning_rate": 0, "first_update": "ordinary", "max_steps": 200, "test_episodes": 0, "cache": cache}
        rso.run("mountain_car", "uniform_0_2", trials=1, episodes=1, **fixed)
        one, ten = (
            seconds(
                rso.run, "mountain_car", "uniform_0_2", seed=factor, **small | {size: factor * small[size]}, **fixed
            )
            for factor in (1, 10)
        )
    return ten / one


def memory():
    """The growth of peak memory over the size of the scores, from 50 to 500 trials of 100,000 episodes."""
    peaks = []
    for trials in (50, 500):
        with tempfile.TemporaryDirectory() as cache:
            runs = rso.run("cart_pole", "bellman", trials=trials, episodes=100_000, max_steps=1, cache=cache)
            held = sum(np.asarray(value).nbytes for trial in runs.trials for value in trial.record.values())
            peaks.append((1_024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, held))
            del runs
    return np.divide(*np.subtract(*peaks))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
