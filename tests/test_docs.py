"""The manual's examples run and give results, its links lead somewhere, and editors see the API."""

import ast
import re
from dataclasses import fields

import numpy as np
import pytest
from helpers import ROOT, examples

import rso
from rso.deep.settings import DDPGSettings, DDQNSettings
from rso.running.runner import Experiment, checked
from rso.tabular.settings import TabularSettings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "CHANGELOG.md"]
#: The deep examples train for hours, so they run at this size once their own has passed the checks.
BRIEF = {
    "trials": 1,
    "n_jobs": 1,
    "steps": 120,
    "evaluations": 2,
    "test_episodes": 1,
    "best_episodes": 1,
    "max_steps": 9,
}


def briefly(problem, methods=None, **settings):
    checked(problem, methods, **settings)
    learning = {"learning_starts": 110} if settings["agent"] == "ddqn" else {}
    return checked(problem, methods, **settings | BRIEF | learning).run()


# test_cluster.py runs the example that needs a scheduler.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page.stem != "clusters"], ids=lambda page: page.name
)
def test_examples_give_results(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if page.stem == "deep":
        pytest.importorskip("jax")
        monkeypatch.setattr("rso.run", briefly)
    made, run = [], Experiment.run
    monkeypatch.setattr(Experiment, "run", lambda self: made.append(run(self)) or made[-1])
    scope, text = {"__name__": "__main__"}, "\n".join(examples(page))
    exec(text, scope)

    assert len(made) >= len(re.findall(r"rso\.(?:run|sweep)\(", text))
    for runs in made:
        assert np.isfinite(runs.scores[["train", "test"]]).all(axis=None) and not runs.scores.diverged.any()
        assert runs.about.deep or all(np.ptp(runs.q(method)) > 0 for method in runs.methods)
    printed = capsys.readouterr().out
    promised = re.findall(r"print\(.*\)  # (\w+)$", text, re.M)
    assert made or promised
    assert all(word in printed.split() for word in promised)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading_in_it(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), (target, anchor)


@pytest.mark.parametrize(
    ("settings", "page"), [(TabularSettings, "api"), (DDPGSettings, "deep"), (DDQNSettings, "deep")]
)
def test_help_and_the_manual_name_every_setting(settings, page):
    names = {field.name for field in fields(settings)}
    assert names <= set(re.findall(r"\w+", rso.run.__doc__))
    assert names <= set(re.findall(r"`(\w+)`", (ROOT / f"docs/{page}.md").read_text("utf-8")))


def test_the_stub_shows_editors_every_name_that_the_manual_uses():
    stub = ast.parse((ROOT / "rso/__init__.pyi").read_text())
    seen = {name.asname for line in stub.body if isinstance(line, ast.ImportFrom) for name in line.names}
    used = {name for page in PAGES for block in examples(page) for name in re.findall(r"(?<!from )\brso\.(\w+)", block)}
    assert used <= seen == set(rso.__all__)
    assert all(rso.__version__ in (ROOT / name).read_text("utf-8") for name in ("README.md", "CITATION.cff"))
    assert f"## {rso.__version__}" in (ROOT / "CHANGELOG.md").read_text("utf-8")
