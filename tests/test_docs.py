"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from helpers import ROOT, examples

from rso.running.runner import checked

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


# test_cluster.py runs the example that needs a scheduler.
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.stem != "clusters"],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setattr("rso.export.ROOT", tmp_path)
    if page.stem == "deep":  # these train for hours, so they stop after the checks of their arguments
        pytest.importorskip("jax")
        monkeypatch.setattr("rso.run", lambda problem, methods=None, **settings: checked(problem, methods, **settings))
    scope = {"__name__": "__main__"}
    for block in examples(page):
        exec(block, scope)
    assert {"rso", "lander"} & scope.keys()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
