"""The pages that make up the replication paper. Their prose is in `pages/`, and what is computed fills its gaps."""

import re
from pathlib import Path

import pandas as pd

from rso.export import Output
from support.report import budgets, claims, picture, summary, tables
from support.report.downloads import Downloads
from support.report.markup import as_text, sections
from support.report.sources import Notebooks

PAGES = Path(__file__).parent / "pages"
#: The sections of the manual that the errata repeat, by page, under the name of their subject. A heading of the page
#: that names a paper replaces that name.
NOTES = {
    "theorems": ("The theorems", ["Errata"]),
    "protocols": ("The protocols", ["Errata", "What is assumed", "Deviations"]),
    "deep": ("The deep agents", ["Differences from the paper and its code"]),
}
#: Their files, and what they show to someone who can't see them.
KEY_FIGURES = {
    "lu_figure": (
        "lu-figure1b",
        "Training curves on MountainCar, for the two baselines and four RSOs",
        "Training on MountainCar, as in the paper's Figure 1b. A weak car must rock its way out of a valley, in as few "
        "steps as it can. *Bellman* is ordinary Q-learning, and each RSO is named after the distribution of its β.",
    ),
    "shani_figure": (
        "shani-figure1",
        "The error of each agent's policy over the steps of training in the maze",
        "Learning in the maze, as in the paper's Figure 1. The error is the value that a policy loses against the "
        "optimal one. Solid lines act greedily, and dashed ones go on exploring. On the right the agents explore less "
        "near the maze's narrow passage.",
    ),
    "race_figure": (
        "fair_race-overall",
        "Each tuned method's score across the problems, and its chance to beat Q-learning",
        "The fair race. Every method had the same search over its settings, and was then run on fresh seeds.",
    ),
}
PICTURE = "ours-against-published"
PICTURE_CAPTION = (
    "Each point is one method's mean score, with our 95% interval over trials. A point on the grey line has exactly "
    "the published score. Deep runs appear only if they have the paper's length."
)


def filled(page: str, parts: dict[str, str]) -> str:
    return re.sub(r"\{\{ (\w+) \}\}", lambda gap: parts[gap[1]], (PAGES / page).read_text("utf-8"))


def captioned(downloads: Downloads, stem: str, description: str, caption: str) -> str:
    figure = downloads.figure(f"figures/{stem}.png", description)
    return figure and f"{figure}\n\n{{.legend}}\n{caption}"


def notice(notebooks: Notebooks) -> str:
    """Sizes that aren't the notebooks' own must not pass for the full run."""
    given = {name for each in notebooks.values() for name in each.metadata.get("papermill", {}).get("parameters", ())}
    if given <= {"output", "cache", "n_jobs"}:
        return ""
    return "```{warning}\nThis run had other parameters than the full one, so its findings are not the project's.\n```"


def ideas() -> dict[str, str]:
    """The README explains each paper once, under a heading that starts with its subject."""
    found, readme = {}, sections(Path("README.md").read_text("utf-8"))
    for part in ("lu", "shani"):
        if not (bodies := [body for heading, body in readme if heading.startswith(summary.SUBJECTS[part])]):
            raise ValueError(f"README.md has no heading that starts with {summary.SUBJECTS[part]!r}")
        found[f"{part}_idea"] = bodies[0]
    return found


def index(notebooks: Notebooks, downloads: Downloads) -> str:
    if panels := picture.points(notebooks):
        Output(downloads.folder).figure(PICTURE, picture.draw(panels))
    parts = ideas() | {key: captioned(downloads, *figure) for key, figure in KEY_FIGURES.items()}
    for part, found in summary.findings(notebooks).items():
        parts[f"{part}_summary"] = " ".join(as_text(finding.headline) for finding in found) or "Nothing has run yet."
        parts[f"{part}_findings"] = summary.lines(found)
    parts["picture"] = captioned(downloads, PICTURE, "Our scores against the published ones", PICTURE_CAPTION)
    parts["lu_budgets"] = tables.as_html(budgets.first_paper(notebooks), stacked=True)
    parts["shani_budgets"] = tables.as_html(budgets.second_paper(notebooks), stacked=True)
    return filled("index.md", parts | {"notice": notice(notebooks)})


def every_claim(notebooks: Notebooks) -> str:
    topics: dict[str, list[claims.Claim]] = {}
    for claim in sorted(claims.first_claims(notebooks), key=lambda claim: claim["paper"]):
        topics.setdefault(f"{claim['paper']}: {claim['topic']}", []).append(claim)
    parts = []
    for topic, group in topics.items():
        origin = '<p class="about">From the committed outputs.</p>' if notebooks[group[0]["home"]].committed else ""
        parts += [f"## {as_text(topic)}", origin, claims.table(group)]
    return filled("claims.md", {"notice": notice(notebooks), "claims": "\n\n".join(parts)})


def errata() -> str:
    parts = []
    for page, (subject, wanted) in NOTES.items():
        for heading, body in sections(Path("docs", f"{page}.md").read_text("utf-8")):
            if heading.endswith("(2019)"):
                subject = heading
            elif heading in wanted:
                body = re.sub(r"\]\((?!http)", "](docs/", body.replace("](#", f"]({page}.md#"))
                parts += [f"## {subject}: {heading.lower()}", body]
    return filled("errata.md", {"notes": "\n\n".join(parts)})


def provenance(notebooks: Notebooks) -> str:
    runs = pd.DataFrame([each.provenance for each in notebooks.values()], list(notebooks), dtype=object).fillna("")
    when = ["commit", "date", "seconds"]
    history = runs.reindex(columns=when, fill_value="").rename(columns={"date": "finished"}).rename_axis("notebook")
    history.insert(0, "outputs", ["committed" if each.committed else "this run" for each in notebooks.values()])
    setups: dict[str, list[str]] = {}
    for name, each in notebooks.items():
        if setup := ", ".join(f"{key} {value}" for key, value in sorted(each.provenance.items()) if key not in when):
            setups.setdefault(setup, []).append(f"`{name}`")
    machines = "\n".join(f"- {', '.join(names)}: {as_text(setup)}." for setup, names in setups.items())
    return filled("provenance.md", {"runs": tables.as_html(history), "machines": machines})
