"""The arguments of `rso.run` for each recorded deep experiment, from a notebook's parameters."""

from pathlib import Path
from typing import Any

from rso.deep.settings import GAMES, PAPER_OPTIONS
from rso.parameters import parse, several, spelling, whole
from rso.store.paths import located

Calls = dict[str, dict[str, Any]]

METHODS = "baseline, expected, surrogate, random"
#: Freeway's episodes are long, and at its script's step size it had learned nothing after 300,000 steps.
MINATAR: Calls = {
    "Breakout": {"steps": 120_000},
    "Freeway": {"steps": 160_000, "test_episodes": 3, "curve_episodes": 1, "best_episodes": 3, "learning_rate": 2e-3},
}
#: The baseline alone on MinAtar Breakout, for as long as Young and Tian's plot shows.
CHECK = "MinAtar-check"


def own_folder(own_runs: Any) -> Path | None:
    return None if parse(own_runs) is None else located(own_runs)


def names(given: Any, known: Any) -> list[str]:
    """Names as typed, with the known ones in their proper case."""
    proper = {spelling(name): name for name in known}
    return [] if parse(given) is None else [proper.get(spelling(name), str(name)) for name in several(given)]


def mujoco(tasks: list[str], trials: Any, steps: Any, settings: dict[str, Any]) -> Calls:
    call = {"agent": "ddpg", "methods": METHODS, "trials": trials, "steps": steps}
    ids = [task if "-v" in task else f"{task}-v5" for task in tasks]
    return {task: call | {"options": PAPER_OPTIONS.get(task, {})} | settings for task in ids}


def chosen_games(games: Any, minatar_games: Any) -> tuple[list[str], list[str]]:
    """The Atari and the MinAtar games that were named or, if none was, all the recorded ones."""
    chosen = names(games, GAMES), names(minatar_games, MINATAR)
    return chosen if any(chosen) else (list(GAMES), list(MINATAR))


def atari(games: list[str], steps: Any, other_steps: Any, settings: dict[str, Any]) -> Calls:
    """ε falls over a tenth of a run, and at most over the paper's 1,000,000 steps."""
    calls = {}
    for game in games:
        length = whole("steps", steps if game == "Breakout" else other_steps)
        sizes = {"steps": length, "epsilon_steps": min(1_000_000, length // 10), "curve_episodes": 1}
        calls[f"{game}NoFrameskip-v4"] = {"agent": "ddqn", "methods": METHODS} | sizes | settings
    return calls


def minatar(games: list[str], steps: Any, check_steps: Any, settings: dict[str, Any]) -> Calls:
    calls = {}
    for game in games:
        call = {"agent": "ddqn", "methods": "baseline, expected, surrogate, uniform_0_2, random"}
        length = {} if parse(steps) is None else {"steps": steps}
        calls[f"MinAtar/{game}-v0"] = call | MINATAR.get(game, MINATAR["Breakout"]) | length | settings
    if "Breakout" in games:
        call = {"problem": "MinAtar/Breakout-v0", "agent": "ddqn", "methods": "baseline", "steps": check_steps}
        calls[CHECK] = call | settings
    return calls
