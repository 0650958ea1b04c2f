"""Figures and tables as a user's paper needs them."""

import re
import shutil
import subprocess
import sys

import made_up
import matplotlib.pyplot as plt
import pandas as pd
import pytest
from helpers import ROOT, examples
from matplotlib.colors import to_hex
from matplotlib.text import Text

import rso
from rso import export, plots
from rso.notebook import score_table
from rso.results import style

SMALL = {"problem": "mountain_car", "title": "MountainCar", "paper_size": {"trials": 50}, "lower_is_better": True}
GRID = {"bins": [2, 2], "ranges": [[0, 1], [0, 1]]}
RUNS = made_up.runs({"bellman": [9, 10], "uniform_0_2": [3, 4], "ours": [2, 5]}, **SMALL, **GRID)
FIGURES = {
    "curves": RUNS.plot,
    "aggregate": rso.aggregate(RUNS).plot,
    "trial_scores": lambda **style: plots.trial_scores(RUNS, **style),
    "beside_published": lambda **style: plots.beside_published([RUNS, RUNS], **style),
    "action_gaps": lambda **style: plots.action_gaps(RUNS, **style),
    "endings": lambda **style: plots.endings(RUNS, **style),
    "policy_maps": lambda **style: plots.policy_maps(RUNS, ("x", "y"), ["left", "right"], **style),
}


@pytest.fixture(autouse=True)
def as_a_user(monkeypatch):
    """Other tests import the notebooks' support, which turns the comparison on."""
    monkeypatch.setattr("rso.results.budget.comparing_with_papers", False)
    yield
    plt.close("all")


def colours(ax):
    return {line.get_label(): to_hex(line.get_color()) for line in ax.lines}


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_takes_a_style_and_fits_a_column(name):
    with plots.printed():
        figure = FIGURES[name](labels={"Ours": "Mine, for $1"}, title="A $title$").figure
    figure.draw_without_rendering()
    texts = {text.get_text(): text.get_fontsize() for text in figure.findobj(Text) if text.get_text()}
    assert {r"Mine, for \$1", r"A \$title\$"} <= texts.keys() and "ours" not in texts
    assert min(texts.values()) > 6
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert width == 3.25 and 0 <= box.x0 < box.x1 <= width and 0 <= box.y0 < box.y1 <= height
    assert all(min(ax.bbox.size) > 0.4 * figure.dpi for ax in figure.axes)


def test_labels_colours_and_no_title():
    ax = RUNS.plot(labels={"ours": r"$\beta$"}, colors={rso.operators.bellman: "red"}, title=None, math=True)
    assert colours(ax)["Bellman"] == "#ff0000" and r"$\beta$" in colours(ax) and not ax.get_title("left")
    with pytest.raises(TypeError, match="labels must be a dictionary"):
        RUNS.plot(labels=["a", "b", "c"])


@pytest.mark.parametrize("count", [5, 9, 14])
def test_a_method_keeps_its_look_when_others_are_dropped(count):
    names = [f"method {number} of {count}" for number in range(count)]
    together = style.looks(names)
    assert len({look.colour for look in together.values()}) == min(count, 9)
    assert len({look[1:] for look in together.values()}) == count
    for first in range(count):
        assert style.looks(names[first:]).items() <= together.items()


def test_a_pdf_has_truetype_fonts_whoever_saves_it(tmp_path):
    RUNS.plot().figure.savefig(tmp_path / "direct.pdf")
    export.Output(tmp_path).figure("own", RUNS.plot(plt.subplots()[1]))
    for path in (tmp_path / "direct.pdf", tmp_path / "figures/own.pdf"):
        assert b"/FontFile2" in path.read_bytes() and b"/Type3" not in path.read_bytes()


def test_only_the_replication_speaks_of_a_reduced_budget(monkeypatch):
    overall = rso.aggregate([RUNS])
    assert RUNS.plot().get_title("left") == "MountainCar: 2 trials × 4 episodes"
    assert "REDUCED" not in overall.heading + score_table([RUNS], "test")[1]
    monkeypatch.setattr("rso.results.budget.comparing_with_papers", True)
    assert RUNS.plot().get_title("left") == "MountainCar: 2 trials × 4 episodes; REDUCED BUDGET"
    assert overall.heading == "MountainCar: 2 trials each; REDUCED BUDGET"
    script = "import support; from rso.results import budget; assert budget.comparing_with_papers"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT / "notebooks", check=True)


def test_a_caption_explains_only_the_marks_that_its_table_has():
    shown, caption, _ = score_table([RUNS], "test")
    assert re.findall(r"P\d", caption) == re.findall(r"P\d", shown.to_string()) == ["P1"]
    assert "P1" not in score_table([RUNS.select("bellman", "ours")], "test")[1]
    shown, caption, _ = score_table([RUNS], "test", paper=False)
    assert shown.columns.tolist() == ["MountainCar ↓"] and "P1" not in caption + shown.to_string()


def test_the_best_of_each_column_with_an_arrow_is_bold():
    cells = {"a ↑": ["−9.0 ± 1.0", "−10.0 ± 1.0", ""], "b ↓": ["1,000", "999 (P1)", "999"], "c": [1, 2, 3]}
    frame = pd.DataFrame(cells | {"d ↑": [0.5, None, 2.0]})
    assert export.best_cells(frame).astype(int).tolist() == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 1, 0, 1]]
    with pytest.raises(ValueError, match="end its heading with ↑"):
        export.latex(frame[["c"]], "", bold=True)


def test_a_table_takes_mathematics_only_when_asked(tmp_path):
    out, labels = export.Output(tmp_path), {"uniform_0_2": r"$\beta_k$ & co"}
    out.table("text", RUNS, labels=labels)
    out.table("math", RUNS, labels=labels, math=True, bold=True, ref="tab:x")
    text, math = ((tmp_path / f"tables/{name}.tex").read_text("utf-8") for name in ("text", "math"))
    assert r"\$\textbackslash{}beta\_k\$ \& co & 3.5" in text and "bold" not in text
    assert r"$\beta_k$ \& co & {\bfseries\boldmath 3.5" in math and r"\label{tab:x}" in math
    assert pd.read_csv(tmp_path / "tables/math.csv").method.tolist() == RUNS.methods


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex to compile the manual's page with")
def test_the_manuals_page_compiles_and_nothing_leaves_its_column(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = ROOT / "docs/presenting.md"
    exec("\n".join(examples(manual)), {"__name__": "__main__"})
    (tmp_path / "paper/page.tex").write_text(re.search(r"```latex\n(.*?)```", manual.read_text("utf-8"), re.S)[1])
    for _ in range(2):
        done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "page"], cwd="paper", capture_output=True)
        assert done.returncode == 0, done.stdout
    assert b"(1 page" in done.stdout
    assert not re.search(b"Overfull|undefined", done.stdout), done.stdout
