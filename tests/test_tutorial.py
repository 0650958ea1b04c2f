"""The tutorial's sentences and files stay true of its numbers, under the edits that a newcomer makes."""

import html
import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from scipy.stats import ttest_rel

import rso
from rso.export import Output
from rso.notebook import explain
from rso.results.style import label

CELLS = json.loads((ROOT / "notebooks/your_own_operator.ipynb").read_bytes())["cells"]
CODE = ["".join(cell["source"]) for cell in CELLS if cell["cell_type"] == "code"]
METHODS = '["bellman", "uniform_0_2", clipped, rso.method(clipped, limit=0.3)]'
#: Each problem's title, and the sign of a better score.
PROBLEMS = {"mountain_car": ("MountainCar", -1), "cart_pole": ("CartPole", 1), "FrozenLake-v1": ("FrozenLake-v1", 1)}


class Tutorial:
    """The notebook's cells, which can be edited and run in any order, as in JupyterLab."""

    def __init__(self, folder):
        self.cells, self.said = list(CODE), []
        self.scope = {"__name__": "__main__", "display": lambda shown: None}
        self.run("problem =", "import rso")
        self.scope |= {"trials": 6, "episodes": 300, "n_jobs": 1, "output": folder}
        self.scope["say"] = lambda *sentences: self.said.append(" ".join(sentences))

    def edit(self, old, new):
        """An edit of one cell: nobody hunts through the others."""
        (place,) = [place for place, cell in enumerate(self.cells) if old in cell]
        self.cells[place] = self.cells[place].replace(old, new)

    def run(self, *parts):
        for part in parts:
            exec(next(cell for cell in self.cells if part in cell), self.scope)
        plt.close("all")

    def run_all(self):
        self.run(*self.cells[2:])


@pytest.fixture
def tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rso.results.budget.comparing_with_papers", False)  # other tests import `support`
    return Tutorial(tmp_path / "out")


def holm(p_values):
    ordered = sorted(p_values, key=p_values.get)
    corrected = np.maximum.accumulate([(len(ordered) - rank) * p_values[name] for rank, name in enumerate(ordered)])
    return dict(zip(ordered, corrected.clip(max=1), strict=True))


def check(text, runs, problem, names):
    """Check each sentence against SciPy's test of the trials' scores, and give what it says of each later method."""
    text, (title, sign) = html.unescape(re.sub("</?span>", "", text)), PROBLEMS[problem]
    assert f"{title}: 6 trials" in text and f"{'higher' if sign > 0 else 'lower'} is better" in text
    assert "REDUCED" not in text
    scores, (first, *others) = runs.scores.pivot(index="trial", columns="method", values="test"), names
    lines = re.findall(r"^- \*\*(.*)\*\* scores ([\d.]*\d)(.*)", text, re.MULTILINE)
    assert [line[0] for line in lines] == [label(name) for name in names]
    np.testing.assert_allclose([float(line[1]) for line in lines], scores[names].mean(), atol=0.051)
    same = {name: scores[name].equals(scores[first]) for name in others}
    p_values = holm({name: 1.0 if same[name] else ttest_rel(scores[name], scores[first]).pvalue for name in others})
    found = []
    for name, (_, _, rest) in zip(others, lines[1:], strict=True):
        if p_values[name] >= 0.05:
            found.append("not clearly different from")
        elif sign * (scores[name].mean() - scores[first].mean()) > 0:
            found.append("clearly better than")
        else:
            found.append("clearly worse than")
        assert rest == f", which is {found[-1]} {label(first)} (p = {p_values[name]:.2g})."
    return found


def test_another_preset_order_and_name_and_a_dropped_method(tutorial):
    tutorial.scope["problem"] = "cart_pole"
    tutorial.edit(METHODS, '[clipped, "bellman", rso.method(clipped, name="*mine* <2>", limit=0.3)]')
    tutorial.edit("clipped", "capped")
    tutorial.run_all()
    race, pair, tuned, other = tutorial.said
    scope, names = tutorial.scope, ["capped", "bellman", "*mine* <2>"]
    check(race, scope["race"], "cart_pole", names)
    check(pair, scope["race"], "cart_pole", names[1:])
    check(tuned, scope["tuned"].runs, "cart_pole", names)
    check(other, scope["other"], "FrozenLake-v1", names)
    assert "<2>" not in race and "MountainCar" not in " ".join(tutorial.said)


def test_a_clear_difference_is_called_better_or_worse_whichever_method_is_first(tutorial):
    tutorial.scope["episodes"] = 10_000
    tutorial.edit(METHODS, '["bellman", rso.method("bellman", name="idle", learning_rate=1e-9)]')
    tutorial.run("methods =", "race =")
    assert check(tutorial.said[-1], tutorial.scope["race"], "mountain_car", ["bellman", "idle"]) == [
        "clearly worse than"
    ]
    tutorial.scope["methods"].reverse()
    tutorial.run("race =")
    assert check(tutorial.said[-1], tutorial.scope["race"], "mountain_car", ["idle", "bellman"]) == [
        "clearly better than"
    ]


def test_the_files_are_of_the_latest_race_and_their_paths_are_printed(tutorial, monkeypatch, capsys):
    drawn, save = [], Output.figure
    monkeypatch.setattr(Output, "figure", lambda out, name, ax: (drawn.append(ax), save(out, name, ax)))
    tutorial.edit(METHODS, '["bellman"]')
    tutorial.run("methods =", "race =", "select(", "out.table")
    check(tutorial.said[0], tutorial.scope["race"], "mountain_car", ["bellman"])

    tutorial.scope["problem"] = "cart_pole"
    capsys.readouterr()
    tutorial.run("race =", "out.table")
    paths = {Path(line).suffix: Path(line) for line in re.findall("wrote (.*)", capsys.readouterr().out)}
    assert paths.keys() == {".png", ".pdf", ".tex", ".csv"} and all(path.stat().st_size for path in paths.values())
    race = tutorial.scope["race"]
    assert "CartPole" in paths[".tex"].read_text("utf-8")
    assert pd.read_csv(paths[".csv"]).test[0] == pytest.approx(race.scores.test.mean(), rel=1e-5)
    np.testing.assert_array_equal(drawn[-1].lines[0].get_ydata(), race.curves.score)


def test_one_trial_settles_nothing_and_a_run_without_a_test_is_told_by_its_training():
    methods = ["bellman", rso.method("bellman", name="fast", learning_rate=1)]
    runs = rso.run("cart_pole", methods, trials=1, episodes=60, test_episodes=0, n_jobs=1)
    text = explain(runs)
    assert "in training, and higher is better" in text
    assert f"**fast** scores {runs.scores.train[1]:.1f}. One trial can't tell" in text


def test_no_cell_writes_into_the_output_of_another():
    """A saved notebook forgets which outputs may be updated, so after a reload such an answer would stay stale."""
    assert not re.search("answer_here|display_id", "\n".join(CODE))


def test_the_fields_of_a_transition_are_listed():
    text = "\n".join("".join(cell["source"]) for cell in CELLS if cell["cell_type"] == "markdown")
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", text, re.MULTILINE)))
    assert sorted(listed) == sorted(set(rso.Transition._fields) - {"parameters"})
