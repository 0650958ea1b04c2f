"""The report and `make publish`, from a notebook with made-up claims."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from helpers import ROOT
from nbformat import v4

import rso
from rso import notebook
from support import release, report

LABEL = "=a_b & 50% <script> $x$ *y* [z](w)"
CLAIM = {"claim": LABEL, "ours": "1", "topic": "A topic", "where": "Lu, here", "link": "Figure"}


README = "## What holds\n\nBefore\n\n| old |\n|---|\n| old |\n\nAfter\n\n| another |\n"


def write(path, verdicts, *outputs, **changes):
    """A notebook as it is committed or, under build/, as it was executed a minute ago."""
    claims = [CLAIM | {"verdict": verdict} | changes for verdict in verdicts]
    stated = v4.new_output("display_data", {"text/plain": ""}, metadata={"claims": claims})
    cells = [
        v4.new_markdown_cell("# A title\n## Figure 1: β\nWith $\\gamma < 1$."),
        v4.new_code_cell("state()", outputs=[stated, *outputs], metadata={"tags": [f"{Path(path).stem}_item"]}),
    ]
    metadata = {}
    if path.startswith("build"):
        cells.insert(1, v4.new_code_cell("output = 'build'", metadata={"tags": ["injected-parameters"]}))
        start = datetime.now(UTC) - timedelta(minutes=1)
        metadata = {"papermill": {"start_time": start.isoformat()}, "provenance": {"commit": "abc"}}
    nbformat.write(v4.new_notebook(cells=cells, metadata=metadata), path)


def run(name, verdicts, **changes):
    write(f"notebooks/{name}.ipynb", [])
    write(f"build/notebooks/{name}.ipynb", verdicts, **changes)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("notebooks", "results/figures", "build/notebooks", "build/figures", "build/tables", "build/results"):
        Path(folder).mkdir(parents=True)
    shutil.copytree(ROOT / "docs", "docs")
    Path("results/provenance.json").write_text("{}")
    Path("docs/theorems.md").write_text("# Theorems\n## Errata\nSee [it](deep.md).\n### One\nA slip.\n## More\nElse.\n")
    Path("README.md").write_text(README)
    for module in (report, release):
        monkeypatch.setattr(module, "RESULTS", Path("results"))


def page(name):
    return BeautifulSoup(Path("build/report", name).read_text("utf-8"), "html.parser")


def test_the_report_prefers_a_run_to_committed_outputs_and_says_which(project):
    write("notebooks/a.ipynb", ["contradicted"])
    report.build(Path("build"), ["a"])
    assert "committed outputs" in page("index.html").text
    assert "committed outputs" in page("a.html").text

    write("build/notebooks/a.ipynb", ["reproduced"])
    report.build(Path("build"), ["a"])
    assert {badge.text for badge in page("index.html").select(".verdict")} == {"reproduced"}
    assert "committed outputs" not in page("index.html").text
    assert page("a.html").math.text == "γ<1"


def test_a_users_label_stays_text_in_html(project):
    runs = rso.run("cart_pole", rso.RSO(1, LABEL), trials=2, episodes=3, test_episodes=1)
    shown = ({"text/markdown": f"**Finding** {notebook.named(LABEL)}"}, {"text/html": runs._repr_html_()})
    write("build/notebooks/a.ipynb", ["reproduced"], *(v4.new_output("display_data", data) for data in shown))
    report.build(Path("build"), ["a"])
    for name in ("index.html", "a.html"):
        assert page(name).text.count(LABEL) == 2
        assert not page(name).script


def test_a_claim_that_points_nowhere_is_an_error(project):
    write("notebooks/a.ipynb", ["reproduced"], link="Table 9")
    with pytest.raises(ValueError, match="points to 'Table 9'"):
        report.build(Path("build"), ["a"])


def test_more_trials_give_a_second_verdict_and_no_second_claim(project):
    run("a", ["inconclusive"], claim="A wins")
    run("b", ["not matched"], claim="A wins", ours="2", more_trials="1,000")
    report.build(Path("build"), ["a", "b"])
    assert [badge.text for badge in page("index.html").select(".verdict")] == ["inconclusive", "not matched"]
    assert page("index.html").text.count("A wins") == 1
    assert "with 1,000 fresh trials" in page("index.html").text
    release.publish(Path("build"), ["a", "b"])
    assert "| A wins | inconclusive; with 1,000 fresh trials: not matched |\n\nAfter" in Path("README.md").read_text()


def test_a_theorem_has_two_columns_and_its_errata_are_repeated(project):
    run("a", ["counter-example"], claim="|v*| is small", repaired="If γ < 1 (holds in 2 of 2 cases)")
    report.build(Path("build"), ["a"])
    text = page("index.html").text
    assert "as statedas repaired" in text
    assert "If γ < 1 (holds in 2 of 2 cases)" in text
    assert "The theorems: errata" in text
    assert "A slip." in text
    assert "Else." not in text
    assert not page("index.html").select('a[href$=".md"]')
    release.publish(Path("build"), ["a"])
    row = r"| \|v\*\| is small | counter-example. Repaired: If γ \< 1 (holds in 2 of 2 cases) |"
    assert row in Path("README.md").read_text("utf-8")


def test_publishing_keeps_outputs_drops_injected_parameters_and_refreshes_the_readme(project):
    run("a", ["matched"], claim="A wins")
    release.publish(Path("build"), ["a"])
    assert [len(cell.get("outputs", ())) for cell in nbformat.read("notebooks/a.ipynb", 4).cells] == [0, 1]
    assert json.loads(Path("results/provenance.json").read_text()) == {"a": {"commit": "abc"}}
    table = "| claim | verdict |\n|---|---|\n| **Lu: [A topic](notebooks/a.ipynb)** | |\n| A wins | matched |\n"
    assert Path("README.md").read_text("utf-8") == README.replace("| old |\n|---|\n| old |\n", table)
    assert Path("build/notebooks/a.ipynb").stat().st_mtime >= Path("notebooks/a.ipynb").stat().st_mtime


def test_publishing_removes_the_files_that_a_notebook_no_longer_makes(project):
    run("a", ["matched"])
    write("notebooks/b.ipynb", ["matched"])  # it hasn't run
    for name in ("a-new.png", "a-old.png", "a_item.png", "b-own.png", "b_item.png", "removed-notebook.png"):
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
