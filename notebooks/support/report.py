"""`python -m support.report FOLDER NOTEBOOK...`: executed notebooks as web pages, behind a page of verdicts."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

from rso.store.paths import RESULTS
from support.cells import NOTEBOOKS, tags

TEMPLATES = Path(__file__).parent / "templates"
#: The manual's sections that the first page repeats, by page, under the name of their subject. A heading of the page
#: that names a paper replaces that name.
NOTES = {
    "protocols": ("The protocols", ["What is assumed", "Deviations", "Errata"]),
    "theorems": ("The theorems", ["Errata"]),
    "deep": ("The deep agents", ["Differences from the paper and its code"]),
}
RULES = "How a verdict is reached"


def anchor(heading: str) -> str:
    return re.sub(r"\W+", "-", heading, flags=re.ASCII).strip("-").lower()


class Renderer(IPythonRenderer):
    """Mathematics becomes MathML, which a browser draws with no script or download."""

    def inline_math(self, body: str) -> str:
        return convert(body)

    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def heading(self, text: str, level: int, **attributes: Any) -> str:
        return f'<h{level} id="{anchor(Markup(text).striptags())}">{text}</h{level}>'

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if re.match(r"[\w./-]*\.md(#|$)", url):  # the manual's pages aren't part of the report
            return text
        return super().link(text, re.sub(r"^(?:\.\./notebooks/)?(\w+)\.ipynb", r"\1.html", url), title)


def markdown(text: str) -> Markup:
    return Markup(MarkdownWithMath(renderer=Renderer(escape=False)).render(text))


def outputs(notebook: Any) -> list[Any]:
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def gather(folder: Path, names: list[str]) -> dict[str, Any]:
    """Each notebook as it was executed into the folder or, failing that, as it is committed."""
    recorded, notebooks = json.loads((RESULTS / "provenance.json").read_text()), {}
    for name in names:
        own = folder / "notebooks" / f"{name}.ipynb"
        notebooks[name] = notebook = nbformat.read(own if own.exists() else NOTEBOOKS / own.name, 4)
        texts = [output.get("data", {}).get("text/markdown", "") for output in outputs(notebook)]
        notebook.metadata.update(
            title=notebook.cells[0].source.partition("\n")[0].removeprefix("# "),
            committed=not own.exists(),
            provenance=notebook.metadata.get("provenance") or recorded.get(name, {}),
            findings=[text for text in texts if text.startswith(("**Finding", "**Answer"))],
        )
    return notebooks


def stated(notebooks: dict[str, Any]) -> list[dict[str, Any]]:
    """The claims that the notebooks state, each with its home, and the page and the heading that it points to."""
    claims = []
    for name, notebook in notebooks.items():
        home = {"home": name, "committed": notebook.metadata.committed}
        for claim in (claim for output in outputs(notebook) for claim in output.get("metadata", {}).get("claims", ())):
            page, _, start = claim["link"].rpartition("#")
            text = "\n".join(cell.source for cell in notebooks[page or name].cells if cell.cell_type == "markdown")
            if not (heading := re.search(f"^#+ ({re.escape(start)}.*)", text, re.MULTILINE)):
                raise ValueError(f"a claim of {name} points to {claim['link']!r}, and no heading starts so")
            place = {"page": page or name, "anchor": anchor(heading[1]), "section": start}
            claims.append(claim | home | place | {"paper": claim["where"].partition(",")[0]})
    return claims


def topics(notebooks: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The claims by topic. One stated with `more_trials` is no new claim: it becomes the first one's `again`."""
    claims = stated(notebooks)
    again = {claim["claim"]: claim for claim in claims if claim.get("more_trials")}
    found: dict[str, list[dict[str, Any]]] = {}
    for claim in sorted(claims, key=lambda claim: claim["paper"]):
        if not claim.get("more_trials"):
            found.setdefault(claim["topic"], []).append(claim | {"again": again.get(claim["claim"])})
    return found


def sections(page: str) -> list[tuple[str, str]]:
    """Each heading of a page of the manual, with the text under it and under its subheadings."""
    text = Path("docs", f"{page}.md").read_text(encoding="utf-8")
    headings, found = list(re.finditer(r"^(##+) (.*)\n", text, re.MULTILINE)), []
    for index, heading in enumerate(headings):
        ends = (later.start() for later in headings[index + 1 :] if len(later[1]) <= len(heading[1]))
        found.append((heading[2], text[heading.end() : next(ends, None)]))
    return found


def notes() -> list[tuple[str, str]]:
    found = []
    for page, (subject, wanted) in NOTES.items():
        for heading, body in sections(page):
            if heading.endswith("(2019)"):
                subject = heading
            elif heading in wanted:
                found.append((f"{subject}: {heading.lower()}", body))
    return found


def build(folder: Path, names: list[str]) -> Path:
    notebooks, site = gather(folder, names), folder / "report"
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    pages.filters.update(markdown=markdown, anchor=anchor)
    pages.globals.update(code_style=Markup(HtmlFormatter().get_style_defs(".highlight")))
    exporter = HTMLExporter(
        template_name="basic",
        template_file="cells.html.j2",
        extra_template_paths=[str(TEMPLATES)],
        filters={"markdown2html": markdown},
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    site.mkdir(parents=True, exist_ok=True)
    for name, notebook in notebooks.items():
        for cell in notebook.cells:  # a tutorial's code is its subject
            cell.metadata["open"] = notebook.metadata.get("tutorial", False) and "injected-parameters" not in tags(cell)
        cells = Markup(exporter.from_notebook_node(notebook)[0])
        page = pages.get_template("notebook.html").render(about=notebook.metadata, cells=cells)
        (site / f"{name}.html").write_text(page, encoding="utf-8")
    index = pages.get_template("index.html").render(
        notebooks=notebooks, topics=topics(notebooks), notes=notes(), rules=dict(sections("report"))[RULES]
    )
    (site / "index.html").write_text(index, encoding="utf-8")
    return site / "index.html"


if __name__ == "__main__":
    print(f"report: open {build(Path(sys.argv[1]), sys.argv[2:])}")
