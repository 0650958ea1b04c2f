"""`python -m support.report FOLDER NOTEBOOK...`: executed notebooks as web pages, behind a page of verdicts."""

import json
import re
import sys
from collections import Counter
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
from support.execute import NOTEBOOKS, tags

TEMPLATES = Path(__file__).parent / "templates"
#: The manual's sections that the first page repeats. The rules come first.
NOTES = {
    "report": "How a verdict is reached",
    "protocols": "What is assumed|Deviations|Errata",
    "deep": "Differences from the paper and its code",
}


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


def topics(notebooks: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The claims that the notebooks state, by topic, each with the page and the heading that it points to."""
    found: dict[str, list[dict[str, Any]]] = {}
    for name, notebook in notebooks.items():
        home = {"home": name, "committed": notebook.metadata.committed}
        for claim in (claim for output in outputs(notebook) for claim in output.get("metadata", {}).get("claims", ())):
            page, _, start = claim["link"].rpartition("#")
            text = "\n".join(cell.source for cell in notebooks[page or name].cells if cell.cell_type == "markdown")
            if not (heading := re.search(f"^#+ ({re.escape(start)}.*)", text, re.MULTILINE)):
                raise ValueError(f"a claim of {name} points to {claim['link']!r}, and no heading starts so")
            place = {"page": page or name, "anchor": anchor(heading[1]), "section": start}
            paper = claim["where"].partition(",")[0]
            found.setdefault(claim["topic"], []).append(claim | home | place | {"paper": paper})
    return dict(sorted(found.items(), key=lambda item: item[1][0]["paper"]))


def tally(claims: list[dict[str, Any]]) -> list[tuple[str, int]]:
    return Counter(claim["verdict"] for claim in claims).most_common()


def notes() -> list[tuple[str, str]]:
    sections = []
    for page, wanted in NOTES.items():
        text, paper = Path("docs", f"{page}.md").read_text(encoding="utf-8"), "The deep agents"
        for heading, body in re.findall(r"^##+ (.*)\n((?:(?!#).*\n)*)", text, re.MULTILINE):
            paper = heading if heading.endswith("(2019)") else paper
            sections += [(f"{paper}: {heading.lower()}", body)] * bool(re.fullmatch(wanted, heading))
    return sections


def build(folder: Path, names: list[str]) -> Path:
    notebooks, site = gather(folder, names), folder / "report"
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    pages.filters.update(markdown=markdown, tally=tally, anchor=anchor)
    pages.globals.update(code_style=Markup(HtmlFormatter().get_style_defs(".highlight")))
    exporter = HTMLExporter(
        template_name="basic", template_file="cells.html.j2", extra_template_paths=[str(TEMPLATES)],
        filters={"markdown2html": markdown}, exclude_input_prompt=True, exclude_output_prompt=True,
    )  # fmt: skip
    site.mkdir(parents=True, exist_ok=True)
    for name, notebook in notebooks.items():
        for cell in notebook.cells:  # a tutorial's code is its subject
            cell.metadata["open"] = notebook.metadata.get("tutorial", False) and "injected-parameters" not in tags(cell)
        cells = Markup(exporter.from_notebook_node(notebook)[0])
        page = pages.get_template("notebook.html").render(about=notebook.metadata, cells=cells)
        (site / f"{name}.html").write_text(page, encoding="utf-8")
    index = pages.get_template("index.html").render(notebooks=notebooks, topics=topics(notebooks), notes=notes())
    (site / "index.html").write_text(index, encoding="utf-8")
    return site / "index.html"


if __name__ == "__main__":
    print(f"report: open {build(Path(sys.argv[1]), sys.argv[2:])}")
