import csv

import pandas as pd

import rso
from rso import export, notebook

LABEL = "=a_b & 50% <c> $\\frac$"


def test_a_users_label_stays_text(tmp_path, monkeypatch):
    monkeypatch.setattr("rso.results.budget.comparing_with_papers", True)
    runs = rso.run("mountain_car", ["bellman", rso.RSO(1, LABEL)], trials=2, episodes=6, test_episodes=1)
    out = export.Output(tmp_path)
    ax = runs.plot()
    out.figure("figure", ax)  # matplotlib raises if it reads the label as mathematics
    assert len(ax.get_legend().get_texts()) == 2
    assert "REDUCED BUDGET" in ax.get_title("left")

    out.table("table", *notebook.score_table([runs], "test"))
    with (tmp_path / "tables" / "table.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["method"], row["published"]) for row in rows] == [("bellman", "131.2"), ("'" + LABEL, "")]
    text = (tmp_path / "tables" / "table.tex").read_text(encoding="utf-8")
    assert r"=a\_b \& 50\% $<$c$>$ \$\textbackslash{}frac\$ & 200.0 $\pm$ 0.0" in text
    assert "REDUCED BUDGET" in text
    assert text.isascii()


def test_showing_runs_leaves_pandas_alone_and_a_label_text():
    html = rso.run("mountain_car", rso.RSO(1, LABEL), trials=2, episodes=6, test_episodes=1)._repr_html_()
    assert "&lt;c&gt;" in html and "mathjax_ignore" in html
    assert pd.get_option("display.html.use_mathjax")


def test_a_heading_stays_text_in_csv():
    assert export.csv(pd.DataFrame({"=1+1": [1], 2: [3]})) == "'=1+1,2\n1,3\n"


def test_a_relative_folder_is_in_the_working_folder_but_the_notebooks_share_one(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    assert export.Output("out").folder == tmp_path / "work/out"
    assert export.Output("build/lab").folder == tmp_path / "build/lab"  # the checkout, in these tests
    runs = rso.run("mountain_car", "bellman", trials=1, episodes=1, cache="mine")
    assert runs.trials[0].path.is_relative_to(tmp_path / "work/mine")


def test_negative_numbers_stay_numbers_in_csv():
    assert export.csv(pd.DataFrame({"name": ["-x"], "score": [-1.5]})) == "name,score\n'-x,-1.5\n"
