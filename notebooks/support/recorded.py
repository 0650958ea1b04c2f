"""Deep runs, which take hours: those recorded in the repository, and those that a user has trained in their place."""

import json
import logging
import math
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import joblib

from rso.parameters import parse, whole
from rso.results.runs import Runs, load
from rso.running.runner import run
from rso.store.files import slug
from rso.store.paths import RECORDED, ROOT
from support.provenance import provenance

log = logging.getLogger("rso")


def expected_hours(calls: Mapping[str, dict[str, Any]], n_jobs: Any) -> float:
    """From the recorded runs' time for each step that learns. A task without any counts as the mean of the others."""
    seconds = []
    for task, call in calls.items():
        if (RECORDED / slug(task)).is_dir():
            runs = load(RECORDED / slug(task))
            recorded, idle = runs.about["settings"]["steps"], runs.about["settings"].get("learning_starts", 0)
            scale = whole("trials", call["trials"]) * max(0, whole("steps", call["steps"]) - idle) / (recorded - idle)
            seconds.append(scale * runs.scores.groupby("method").seconds.mean().sum())
    cores = joblib.effective_n_jobs(whole("n_jobs", n_jobs, low=-1_000))
    return sum(seconds) / len(seconds) * len(calls) / 3_600 / cores if seconds else math.nan


def keep(runs: Runs, folder: Path, origin: dict[str, Any]) -> None:
    """Replace the folder's runs, once the new ones are whole. The old ones' trials remain in the store."""
    new = folder.with_name(f".{folder.name}")
    shutil.rmtree(new, ignore_errors=True)
    runs.save(new)
    (new / "provenance.json").write_text(json.dumps(origin, indent=1) + "\n")
    shutil.rmtree(folder, ignore_errors=True)
    new.rename(folder)


def train(calls: Mapping[str, dict[str, Any]], own_runs: Any, **common: Any) -> tuple[dict[str, Runs], str]:
    """`rso.run` for each task, which is the problem unless its call names one.

    The results go under `own_runs`, unless that is None.
    """
    hours = expected_hours(calls, common["n_jobs"])
    wait = f"{hours:,.1f} hours" if hours > 1 else f"{max(1, 60 * hours):.0f} min"
    log.warning(
        "No recorded run tells how long this will take." if math.isnan(hours) else f"Expect about {wait} of training."
    )
    experiments = {}
    for task, call in calls.items():
        arguments: dict[str, Any] = {"problem": task} | call
        experiments[task] = run(**arguments, **common)
        if parse(own_runs) is not None:
            keep(experiments[task], ROOT / own_runs / slug(task), provenance())
    return experiments, "These runs were trained by this notebook."


def find(tasks: Any, own_runs: Any) -> tuple[dict[str, Runs], str]:
    """For each task the user's runs, or else the recorded ones, and a sentence that says which."""
    experiments, sources = {}, dict[str, list[str]]()
    for task in tasks:
        own = parse(own_runs) is not None and (ROOT / own_runs / slug(task)).is_dir()
        folder = (ROOT / own_runs if own else RECORDED) / slug(task)
        experiments[task], commit = load(folder), json.loads((folder / "provenance.json").read_text())["commit"]
        source = "your own runs" if own else f"runs that this code recorded in `data/results/runs/` at commit {commit}"
        sources.setdefault(source, []).append(task)
    parts = [f"{source} ({', '.join(names)})" if len(sources) > 1 else source for source, names in sources.items()]
    return experiments, f"**Nothing is trained here.** The notebook summarises {' and '.join(parts)}."
