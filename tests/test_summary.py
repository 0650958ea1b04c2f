"""The findings of the README and the report follow the results, which are made up here."""

from pathlib import Path

import pandas as pd
import pytest
import yaml
from helpers import ROOT

from support import release
from support.report import budgets, picture, summary
from support.report.sources import Notebook, gather

UNTESTED = "not tested at this budget"


def notebook(name, *claims, files=None):
    usual = {"link": "Evidence", "where": "Lu, here", "topic": "A topic", "ours": "", "repaired": ""}
    cells = [
        {"cell_type": "markdown", "source": "## Evidence"},
        {"cell_type": "code", "source": "", "outputs": [{"metadata": {"claims": [usual | each for each in claims]}}]},
    ]
    made = Notebook(name, Path(), Path(), cells, {}, {})
    made.files = files or {}
    return {name: made}


@pytest.fixture
def tables(tmp_path):
    def saved(name, frames):
        for stem, columns in frames.items():
            pd.DataFrame(columns).to_csv(tmp_path / stem, index=False)
        return {f"tables/{stem}.csv": tmp_path / stem for stem in frames}

    return lambda name, frames, *claims: notebook(name, *claims, files=saved(name, frames))


def beats(name, verdict, **more):
    return {"claim": f"On {name} the RSOs beat both baselines", "name": name, "verdict": verdict} | more


def test_a_problem_is_won_only_if_all_its_claims_are():
    first = [
        beats("MountainCar", "reproduced"),
        beats("CartPole", "inconclusive"),
        beats("Acrobot in training", "matched", ours="assumed protocol"),
        beats("Acrobot in the test", "not matched", ours="assumed protocol"),
    ]
    assert summary.operators_win(notebook("lu_tables", *first)).headline == (
        "On average, RSOs beat Q-learning and the paper's other baseline on MountainCar. "
        "On CartPole our trials don't tell whether RSOs beat the paper's two baselines. "
        "On Acrobot RSOs don't beat both baselines as the paper says. We had to guess some settings of Acrobot."
    )


@pytest.mark.parametrize(
    ("second", "words", "counted"),
    [("matched", "On average, RSOs beat", True), ("not matched", "don't beat", True), (UNTESTED, "don't tell", False)],
)
def test_fresh_trials_settle_an_open_claim(second, words, counted):
    again = notebook("more_trials", beats("CartPole", second, more_trials="210 and 1,030"))
    found = summary.operators_win(notebook("lu_tables", beats("CartPole", "inconclusive")) | again)
    assert words in found.headline
    assert ("210 and 1,030 on CartPole" in found.line()) == counted


def test_scores_agree_or_differ_and_a_fitted_protocol_is_called_weak():
    verdicts = {"Acrobot": "matched", "MountainCar": "contradicted"}
    claims = [{"claim": f"{name}: published", "name": name, "verdict": verdict} for name, verdict in verdicts.items()]
    found = summary.scores_agree(notebook("lu_tables", *claims))
    assert found.headline.endswith("agree with the published ones on Acrobot, and differ from them on MountainCar.")
    assert found.details == ["On Acrobot that is weak evidence, since we chose the settings that came closest."]


def test_only_a_repair_that_held_is_said_to():
    def line(*theorems):
        claims = [
            {"claim": str(number), "where": f"Lu, Theorem {number}", "verdict": verdict, "repaired": repaired}
            for number, (verdict, repaired) in enumerate(theorems, start=1)
        ]
        return summary.theory(notebook("theory", *claims), "theory").line()

    mended, broken = ("misprint", "So (holds in 2 of 2 cases)"), ("counter-example", "So (fails in 1 of 2 cases)")
    assert "Theorems 1 and 2 fail as printed" in line(mended, broken)
    assert "A repaired version of Theorem 1 held." in line(mended, broken)
    assert "A repaired version of each held." in line(mended, mended)
    assert "held" not in line(("misprint", f"So (holds in 2 of 2 cases): {UNTESTED}"), (UNTESTED, ""))
    assert "2 theoretical claims, all held" in line(("holds", ""), ("holds", ""))


@pytest.mark.parametrize(
    ("verdict", "words"), [("matched", "agents learn faster"), ("not matched", "don't both"), (UNTESTED, "too small")]
)
def test_the_maze(verdict, words):
    claims = {"claim": "They improve faster", "verdict": verdict}, {"claim": "They stay", "verdict": "not matched"}
    found = summary.maze(notebook("cliff_walking", *claims))
    assert words in found.headline
    assert found.details[-1].endswith("“They stay”.")


def test_the_account_of_the_deep_runs_and_the_picture_follow_what_is_recorded(tables):
    sizes = {"Ant": "5 trials × 200,000 steps", "Hopper": "3 trials × 2,000,000 steps; REDUCED BUDGET"}
    scores = {"method": "baseline", "phase": "train", "published": 9, "best": 7, "best_low": 6, "best_high": 8}
    table = {"shani-table2": {"task": list(sizes), "budget": list(sizes.values())} | scores}
    notebooks = tables("mujoco", table, {"claim": "A wins", "verdict": UNTESTED})
    assert "MuJoCo and Atari are too few or too short" in summary.deep(notebooks).headline
    assert "at that length we have 3 on Hopper." in summary.deep(notebooks).line()
    assert budgets.second_paper(notebooks).loc["MuJoCo: Ant"].tolist() == ["10 trials × 2,000,000 steps", sizes["Ant"]]
    ((heading, points),) = picture.points(notebooks).items()
    assert heading.endswith("\nHopper (n = 3)")
    assert picture.draw({heading: points}).axes[0].lines[0].get_xydata().tolist() == [[9, 7]]

    judged = {"claim": "A wins", "verdict": "matched"}, {"claim": "B wins", "verdict": "not matched"}
    line = summary.deep(tables("mujoco", table, *judged)).line()
    assert "On MuJoCo our runs support 1 of the paper's 2 claims. Our runs on Atari are too few" in line
    assert "They support “A wins” on MuJoCo. They go against “B wins” on MuJoCo." in line


@pytest.mark.parametrize(("low", "words"), [(0.51, "RSO β = 1 still beats"), (0.5, "no RSO clearly beats")])
def test_the_fair_race_counts_only_rsos_as_rsos(tables, low, words):
    overall = {
        "method": ["bellman", "constant_1", "speedy"],
        "improvement": [None, 0.6, 0.8],
        "improvement_low": [None, low, 0.7],
        "improvement_high": [None, 0.7, 0.9],
    }
    gains = {"method": ["RSO β = 1", "Speedy Q-learning"], "Acrobot": ["3 ▲", "1"], "CartPole": ["−2 ▼", "4 ▲"]}
    found = summary.fair_race(tables("fair_race", {"fair_race-overall": overall, "fair_race-gains": gains}))
    assert words in found.headline
    assert "Of its 2 rivals, Speedy Q-learning" in found.details[0]
    assert "0.80 (0.70 to 0.90)" in found.details[0]
    assert found.headline.endswith("ahead only on Acrobot.")


@pytest.mark.parametrize("wins", [0, 3])
def test_the_other_studies(tables, wins):
    counts = {"random β, low": [f"{wins} ▲ and 1 ▼ of 12"], "random β, high": ["0 ▲ and 1 ▼ of 8"], "other": ["0 of 5"]}
    found = summary.randomness(tables("randomness", {"randomness-counts": counts}))
    assert ("never" in found.headline) == (not wins)
    assert f"better in {wins} of 20 comparisons, and clearly worse in 2." in found.line()
    gains = {"operator_or_exploration-epsilon-greedy": {"Acrobot": ["3 ▲" if wins else "3"], "CartPole": ["−1 ▼"]}}
    found = summary.exploration(tables("operator_or_exploration", gains))
    assert found.headline.startswith("RSOs do more" if wins else "Nothing shows")
    assert "loses at some ε on CartPole." in found.line()


def test_a_notebook_without_outputs_has_no_finding():
    assert summary.for_readme(notebook("fair_race") | notebook("lu_tables")) == ""


def test_the_readme_has_the_findings_of_the_committed_results(tmp_path):
    readme = (ROOT / "README.md").read_text("utf-8")
    notebooks = gather(tmp_path, [path.stem for path in (ROOT / "notebooks").glob("*.ipynb")])
    assert release.with_findings(readme, notebooks) == readme
    assert [len(found) for found in summary.findings(notebooks).values()][:2] == [3, 3]


def test_the_two_citations_agree():
    cited, readme = yaml.safe_load((ROOT / "CITATION.cff").read_bytes()), (ROOT / "README.md").read_text("utf-8")
    assert all(f"= {{{cited[field]}}}," in readme for field in ("title", "version"))
