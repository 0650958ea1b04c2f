"""The report and `make publish`, from a notebook with made-up claims."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

import rso
from rso import notebook
from support import release
from support.report import site, sources

pytestmark = pytest.mark.filterwarnings("ignore:.*myst_parser.*is deprecated")
LABEL = "=a_b & 50% <script> $x$ *y* [z](w)"
CLAIM = {"claim": LABEL, "ours": "1", "topic": "A topic", "where": "Lu, here", "link": "Figure"}


README = """# A project
## Robust stochastic operators
The first idea.
## Exploration-conscious RL
The second idea.
## Findings
<!-- findings: computed -->
old
<!-- end of findings -->
After
"""


def write(path, verdicts, *outputs, code="state()", **changes):
    """A notebook as it is committed or, under build/, as it was executed a minute ago."""
    claims = [CLAIM | {"verdict": verdict} | changes for verdict in verdicts]
    stated = v4.new_output("display_data", {"text/plain": ""}, metadata={"claims": claims})
    cells = [
        v4.new_markdown_cell("# A title\n## Figure 1: β\nWith $\\gamma < 1$, as in `docs/deep.md`."),
        v4.new_code_cell(code, outputs=[stated, *outputs], metadata={"tags": [f"{Path(path).stem}_item"]}),
    ]
    metadata = {}
    if path.startswith("build"):
        cells.insert(1, v4.new_code_cell("output = 'build'", metadata={"tags": ["injected-parameters"]}))
        start = datetime.now(UTC) - timedelta(minutes=1)
        metadata = {"papermill": {"start_time": start.isoformat()}, "provenance": {"commit": "abc"}}
    nbformat.write(v4.new_notebook(cells=cells, metadata=metadata), path)


def run(name, verdicts, *outputs, **changes):
    write(f"notebooks/{name}.ipynb", [], **changes)
    write(f"build/notebooks/{name}.ipynb", verdicts, *outputs, **changes)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("notebooks", "results/figures", "build/notebooks", "build/figures", "build/tables", "build/results"):
        Path(folder).mkdir(parents=True)
    Path("docs").mkdir()
    for name in ("deep", "protocols"):
        Path(f"docs/{name}.md").write_text(f"# {name}\n")
    Path("results/provenance.json").write_text("{}")
    Path("docs/theorems.md").write_text("# Theorems\n## Errata\nSee [it](deep.md).\n### One\nA slip.\n## More\nElse.\n")
    Path("README.md").write_text(README)
    for module in (sources, release):
        monkeypatch.setattr(module, "RESULTS", Path("results"))


def page(name):
    return BeautifulSoup(Path("build/report", name).read_text("utf-8"), "html.parser").article


def build(*names):
    site.build(Path("build"), list(names))


def test_the_report_prefers_a_run_to_committed_outputs_and_says_which(project):
    write("notebooks/a.ipynb", ["contradicted"])
    write("notebooks/b.ipynb", [])
    build("a", "b")
    assert "committed outputs" in page("claims.html").text
    assert "committed outputs" in page("notebooks/a.html").text
    assert "The second idea." in page("index.html").text

    write("build/notebooks/a.ipynb", ["reproduced"])
    unchanged = Path("build/report/docs/deep.html").stat().st_mtime_ns
    build("a", "b")
    assert {badge.text for badge in page("claims.html").select(".verdict")} == {"reproduced"}
    assert "committed outputs" not in page("claims.html").text
    assert page("notebooks/a.html").math.text == "γ<1"
    assert page("notebooks/a.html").select('a[href="../docs/deep.html"]')
    assert Path("build/report/docs/deep.html").stat().st_mtime_ns == unchanged

    build("a")
    assert not Path("build/report/notebooks/b.html").exists()


def test_a_users_label_stays_text_in_html(project):
    runs = rso.run("cart_pole", rso.RSO(1, LABEL), trials=2, episodes=3, test_episodes=1)
    shown = ({"text/markdown": f"**Finding** {notebook.named(LABEL)}"}, {"text/html": runs._repr_html_()})
    run("a", ["reproduced"], *(v4.new_output("display_data", data) for data in shown))
    build("a")
    for name, count in (("claims.html", 1), ("notebooks/a.html", 3)):
        assert page(name).text.count(LABEL) == count
        assert not page(name).script
    assert pd.read_csv("build/report/files/tables/a-shown-1.csv").iloc[0, 0] == f"'{LABEL}"


def test_figures_and_tables_link_to_their_own_files_and_show_no_nan(project):
    index = pd.MultiIndex.from_tuples([("Ant", "train"), ("Ant", "test")], names=["task", "phase"])
    table = {"text/html": pd.DataFrame({"ours": [1.5, None], "published": [2, 3]}, index).to_html()}
    outputs = [v4.new_output("display_data", data) for data in (table, {"image/png": "AAAA"})]
    run("a", [], *outputs, code='out.table("a-scores", scores); draw("curves")')
    for name in ("tables/a-scores.csv", "tables/a-scores.tex", "figures/a-curves.png", "figures/a-curves.pdf"):
        Path("build", name).write_text(name)
    Path("results/figures/a-curves.pdf").write_text("committed")
    build("a")
    shown = page("notebooks/a.html")
    assert [[cell.text for cell in row] for row in shown.select(".numbers tr")] == [
        ["task", "phase", "ours", "published"],
        ["Ant", "train", "1.5", "2"],
        ["Ant", "test", "–", "3"],
    ]
    linked = [Path("build/report/notebooks", link["href"]).read_text() for link in shown.select(".downloads a")]
    assert linked == ["tables/a-scores.csv", "tables/a-scores.tex", "figures/a-curves.pdf", "figures/a-curves.png"]


def test_a_claim_that_points_nowhere_is_an_error(project):
    write("notebooks/a.ipynb", ["reproduced"], link="Table 9")
    with pytest.raises(ValueError, match="points to 'Table 9'"):
        build("a")


def test_more_trials_give_a_second_verdict_and_no_second_claim(project):
    run("a", ["inconclusive"], claim="A wins")
    run("b", ["not matched"], claim="A wins", ours="2", more_trials="210 and 1,030")
    build("a", "b")
    assert [badge.text for badge in page("claims.html").select(".verdict")] == ["inconclusive", "not matched"]
    assert page("claims.html").text.count("A wins") == 1
    assert "With 210 and 1,030 fresh trials" in page("claims.html").text


def test_a_theorem_is_judged_as_stated_and_as_repaired_and_its_errata_are_repeated(project):
    run("a", ["counter-example"], claim="|v*| is small", repaired="If γ < 1 (holds in 2 of 2 cases)")
    build("a")
    assert "As stated: counter-example" in page("claims.html").text
    assert "As repaired: If γ < 1 (holds in 2 of 2 cases)" in page("claims.html").text
    errata = page("errata.html")
    assert "The theorems: errata" in errata.text
    assert "A slip." in errata.text
    assert "Else." not in errata.text
    assert errata.select('a[href="docs/deep.html"]')


def test_publishing_keeps_outputs_drops_injected_parameters_and_refreshes_the_readme(project):
    run("rso_theory", ["holds"], claim="|v*| is small", where="Lu, Theorem 1")
    release.publish(Path("build"), ["rso_theory"])
    published = Path("notebooks/rso_theory.ipynb")
    assert [len(cell.get("outputs", ())) for cell in nbformat.read(published, 4).cells] == [0, 1]
    assert json.loads(Path("results/provenance.json").read_text()) == {"rso_theory": {"commit": "abc"}}
    line = (
        r"- **Theorem 1 (“\|v\*\| is small”) held in every case that we tried.** ([theory](notebooks/rso_theory.ipynb))"
    )
    assert Path("README.md").read_text("utf-8") == README.replace("old", f"\nRobust stochastic operators:\n\n{line}\n")
    assert Path("build", published).stat().st_mtime >= published.stat().st_mtime


def test_publishing_removes_the_files_that_a_notebook_no_longer_makes(project):
    run("a", ["matched"])
    write("notebooks/b.ipynb", ["matched"], code='out.figure("by-name", figure)')  # it hasn't run
    for name in (
        "a-new.png",
        "a-old.png",
        "a_item.png",
        "b-own.png",
        "b_item.png",
        "by-name.png",
        "removed-notebook.png",
    ):
        Path("results/figures", name).write_text("committed")
    Path("results/a-old.csv").write_text("committed")
    for name in ("figures/a-new.png", "figures/a-old.png", "figures/b-own.png", "figures/new.png", "results/a-new.csv"):
        Path("build", name).write_text("built")
    os.utime("build/figures/a-old.png", (0, 0))  # left by an earlier run
    release.publish(Path("build"), ["a", "b"])
    assert {file.name: file.read_text() for file in Path("results").rglob("*.[cp]*")} == {
        "a-new.png": "built",
        "a-new.csv": "built",
        "new.png": "built",
        "b-own.png": "committed",
        "b_item.png": "committed",
        "by-name.png": "committed",
    }


def test_publishing_refuses_to_overwrite_an_edit_that_was_saved_while_make_ran(project):
    run("a", ["matched"])
    run("b", ["matched"])
    Path("build/figures/a-new.png").write_text("built")
    edited = nbformat.read("notebooks/b.ipynb", 4)
    edited.cells[0].source += " A new thought."
    nbformat.write(edited, "notebooks/b.ipynb")

    def committed():
        return {file: file.read_bytes() for file in Path().rglob("*.*") if file.parts[0] != "build"}

    before = committed()
    with pytest.raises(ValueError, match=r"^notebooks/b\.ipynb changed"):
        release.publish(Path("build"), ["a", "b"])
    assert committed() == before
    assert Path("build/notebooks/b.ipynb").stat().st_mtime < Path("notebooks/b.ipynb").stat().st_mtime
