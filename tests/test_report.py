"""The report and `make publish`, from a notebook with made-up claims."""

import json
import shutil
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from helpers import ROOT
from nbformat import v4

import rso
from rso import notebook
from support import release as publish
from support import report

LABEL = "=a_b & 50% <script> $x$ *y* [z](w)"
CLAIM = {"claim": LABEL, "published": "", "ours": "1", "topic": "A topic", "where": "Lu, here", "link": "Figure"}


def write(path, verdicts, *outputs, link="Figure"):
    claims = [CLAIM | {"verdict": verdict, "link": link} for verdict in verdicts]
    stated = v4.new_output("display_data", {"text/plain": ""}, metadata={"claims": claims})
    cells = [
        v4.new_markdown_cell("# A title\n## Figure 1: β\nWith $\\gamma < 1$."),
        v4.new_code_cell("output = 'build'", metadata={"tags": ["injected-parameters"]}),
        v4.new_code_cell("state()", outputs=[stated, *outputs]),
    ]
    nbformat.write(v4.new_notebook(cells=cells, metadata={"papermill": {}, "provenance": {"commit": "abc"}}), path)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("notebooks", "results", "build/notebooks", "build/figures", "build/tables", "build/results"):
        Path(folder).mkdir(parents=True)
    shutil.copytree(ROOT / "docs", "docs")
    Path("results/provenance.json").write_text("{}")
    for module in (report, publish):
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


def test_publishing_keeps_outputs_drops_injected_parameters_and_refreshes_the_readme(project):
    Path("build/figures/a.png").write_text("picture")
    Path("README.md").write_text("Before\n\n| paper | claims | verdicts |\n|---|---|---|\n| old |\n\nAfter\n")
    write("build/notebooks/a.ipynb", ["inconclusive", "reproduced", "reproduced"])
    publish.publish(Path("build"), ["a"])
    assert [len(cell.get("outputs", ())) for cell in nbformat.read("notebooks/a.ipynb", 4).cells] == [0, 1]
    assert Path("results/figures/a.png").read_text() == "picture"
    assert json.loads(Path("results/provenance.json").read_text()) == {"a": {"commit": "abc"}}
    row = "| Lu | [A topic](notebooks/a.ipynb) | reproduced × 2; inconclusive × 1 |"
    assert Path("README.md").read_text("utf-8").split("|---|---|---|")[1] == f"\n{row}\n\nAfter\n"
