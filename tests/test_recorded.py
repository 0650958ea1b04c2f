"""Results that outlive the code: stored formats, recorded runs, and publishing."""

import json
from pathlib import Path

import pytest

import rso
from rso.store.paths import RECORDED
from support import recorded


def test_format_1_opens_whole():
    runs = rso.load(Path(__file__).parent / "format1")
    assert runs.budget == "2 trials × 6 episodes; REDUCED BUDGET"
    assert runs.scores.train.tolist() == [trial.record["scores"][-2:].mean() for trial in runs.trials]
    assert runs.q("constant_1", 1, "visits").sum() == runs.trial("constant_1", 1).record["scores"].sum()
    assert runs.summary().n.tolist() == [2, 2]
    assert runs.plot().get_xlabel() == "episode"


@pytest.mark.parametrize("folder", sorted(RECORDED.glob("*")), ids=lambda folder: folder.name)
def test_recorded_runs_open_with_their_commit(folder):
    runs = rso.load(folder)
    agents = {"baseline"} if folder.name == "MinAtar-check" else {"baseline", "expected", "surrogate", "random"}
    assert agents <= set(runs.methods)
    assert runs.test_curves.step.nunique() >= 20
    assert "dirty" not in json.loads((folder / "provenance.json").read_text())["commit"]


def test_a_users_runs_take_the_place_of_the_recorded_ones(tmp_path, caplog):
    tasks = ["Hopper-v5", "Ant-v5"]
    assert "your own" not in recorded.find(tasks, tmp_path)[1]
    for steps in (20, 40):
        call = {"agent": "ddpg", "methods": "random", "trials": 1, "steps": steps}
        recorded.train({"Hopper-v5": call}, tmp_path, n_jobs=1, cache=None)
    assert "Expect about" in caplog.text
    experiments, source = recorded.find(tasks, tmp_path)
    assert [runs.about["settings"]["steps"] for runs in experiments.values()] == [40, 200_000]
    assert "your own runs (Hopper-v5)" in source
