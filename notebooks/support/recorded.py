"""Deep runs, which take hours: those recorded in the repository, and those that a user has trained.

A set is the runs of one task under one protocol: the same settings, seed and revision of the agents, whatever the
commit. Runs of one set add up. Two sets are never pooled, and a smaller one never takes the place of a larger.
`python -m support.recorded FOLDER` records the user's runs that are in that folder.
"""

import hashlib
import json
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rso.results.runs import Runs
from rso.store import files
from rso.store.paths import RECORDED
from rso.store.trial import Description, Trial

#: The order in which the methods are shown.
ORDER = ("baseline", "expected", "surrogate", "uniform_0_2", "random")


def protocol(about: Description) -> str:
    """The name of a run's set."""
    settings = {name: value for name, value in about.settings.items() if name not in ("keep", "version")}
    text = json.dumps(
        [about.problem, about.learner, settings, about.seed, about.revision], sort_keys=True, default=repr
    )
    return f"{about.settings['steps']}-steps-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def place(method: str) -> int:
    return ORDER.index(method) if method in ORDER else len(ORDER)


@dataclass
class RunSet:
    #: By method and number.
    trials: dict[tuple[str, int], Trial] = field(default_factory=dict)

    @property
    def about(self) -> Description:
        return next(iter(self.trials.values())).about

    def whole_trials(self, methods: Iterable[str]) -> list[int]:
        """The numbers of the trials that every method has finished."""
        numbers = sorted({number for _, number in self.trials})
        return [number for number in numbers if all((method, number) in self.trials for method in methods)]

    def balanced(self, methods: Iterable[str]) -> Runs:
        return Runs([self.trials[method, number] for method in methods for number in self.whole_trials(methods)])

    def outweighs(self, other: "RunSet", methods: Iterable[str]) -> bool:
        """Whether its runs are at least as long as the other's, and add up to at least as many steps."""
        steps, other_steps = self.about.settings["steps"], other.about.settings["steps"]
        total, other_total = steps * len(self.whole_trials(methods)), other_steps * len(other.whole_trials(methods))
        return steps >= other_steps and total >= other_total and self.about.revision >= other.about.revision


def read(path: Path) -> Trial:
    """Runs of format 1 have their provenance in a file beside them."""
    trial, beside = files.read(path), path.parents[1] / "provenance.json"
    if not trial.about.provenance and beside.exists():
        trial.about = replace(trial.about, provenance=json.loads(beside.read_bytes()))
    return trial


def sets(task: str, own_runs: Path | None) -> dict[str, RunSet]:
    """The task's sets by name, the recorded one first."""
    name, folders = files.slug(task), [RECORDED / files.slug(task)]
    if own_runs:
        folders += [own_runs / name, *sorted(own_runs.glob(f"{name}@*"))]
    found: dict[str, RunSet] = {}
    for folder in folders:
        for trial in map(read, sorted(folder.glob("*/*.npz"))):
            run_set = found.setdefault(protocol(trial.about), RunSet())
            run_set.trials.setdefault((trial.about.method, trial.about.trial), trial)
    return found


def methods_of(found: Iterable[RunSet]) -> list[str]:
    return sorted({method for run_set in found for method, _ in run_set.trials}, key=lambda name: (place(name), name))


def largest(found: dict[str, RunSet], methods: list[str]) -> RunSet | None:
    best = None
    for run_set in found.values():
        if run_set.whole_trials(methods) and (best is None or run_set.outweighs(best, methods)):
            best = run_set
    return best


def as_member(trial: Trial, provenance: dict[str, Any]) -> Trial:
    """The set's name takes the place of the digests of the code, so that runs of several commits are one experiment."""
    settings = {name: value for name, value in trial.about.settings.items() if name != "version"} | {"keep": "policy"}
    about = replace(trial.about, settings=settings, provenance=provenance, problem_key="")
    return replace(trial, about=replace(about, key=protocol(about)))


def write(folder: Path, trial: Trial) -> Trial:
    return files.write(files.saved_path(folder, place(trial.about.method), trial.about), trial)


def add(own_runs: Path, task: str, trial: Trial) -> Trial:
    return write(own_runs / f"{files.slug(task)}@{protocol(trial.about)}", trial)


def find(tasks: Iterable[str], own_runs: Path | None) -> dict[str, Runs]:
    """For each task its largest set, without the trials that only some methods have finished."""
    experiments = {}
    for task in tasks:
        found = sets(task, own_runs)
        methods = methods_of(found.values())
        if not (best := largest(found, methods)):
            raise ValueError(f"no runs of {task} are recorded: train them first")
        experiments[task] = best.balanced(methods)
    return experiments


def is_recorded(trial: Trial) -> bool:
    return trial.path is not None and trial.path.is_relative_to(RECORDED)


def source(experiments: dict[str, Runs]) -> str:
    """A sentence that says where the runs come from."""
    trials = [trial for runs in experiments.values() for trial in runs.trials]
    commits = dict.fromkeys(trial.about.provenance["commit"] for trial in trials if is_recorded(trial))
    own = [task for task, runs in experiments.items() if not all(map(is_recorded, runs.trials))]
    sources = []
    if commits:
        sources.append(f"runs that this code recorded in `data/results/runs/` (at {', '.join(commits)})")
    if own:
        sources.append(f"your own runs ({', '.join(own)})")
    return f"The notebook summarises {' and '.join(sources)}."


def record(own_runs: Path) -> None:
    """Make each task's largest set the recorded one. Networks are left out, to keep the repository small."""
    for task in sorted({folder.name.partition("@")[0] for folder in own_runs.glob("[!.]*")}):
        found = sets(task, own_runs)
        best = largest(found, methods_of(found.values()))
        if not best:
            continue
        folder, new = RECORDED / task, [trial for trial in best.trials.values() if not is_recorded(trial)]
        adds_to_it = len(new) < len(best.trials)
        destination = folder if adds_to_it else folder.with_name(f".{task}")
        for trial in new:
            write(destination, replace(trial, learned={}))
        if not adds_to_it:
            shutil.rmtree(folder, ignore_errors=True)
            destination.rename(folder)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
