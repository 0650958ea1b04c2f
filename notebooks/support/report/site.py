"""The report's pages in the layout of the repository, so that their links hold, and Sphinx's run over them."""

import os
import re
import shutil
import sys
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from support.report import paper
from support.report.downloads import Downloads
from support.report.notebook_page import Page
from support.report.sources import Notebooks, all_files, gather

HERE = Path(__file__).parent
#: The sidebar's groups of notebooks. Any other is a study.
GROUPS = {
    "The first paper": ["lu_tables", "mountain_car", "cart_pole", "acrobot", "lunar_lander", "rso_theory", "protocols"],
    "The second paper": ["cliff_walking", "exploration_theory", "mujoco", "atari"],
}
OTHER_PAGES = ["README.md", "notebooks/README.md", "data/published/README.md", "CHANGELOG.md"]
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


def manual() -> dict[str, str]:
    """Its pages, in the order of the README's table."""
    listed = re.findall(r"^\| \[.*?\]\((docs/[\w-]+\.md)\)", Path("README.md").read_text("utf-8"), re.MULTILINE)
    paths = [*map(Path, listed), *sorted(Path("docs").glob("*.md")), *map(Path, OTHER_PAGES)]
    return {path.as_posix(): path.read_text("utf-8") for path in paths if path.exists()}


def sidebar(notebooks: Notebooks, manual_pages: list[str]) -> str:
    def entries(names: list[str]) -> list[str]:
        return [f"{notebooks[name].title.partition(':')[0]} <notebooks/{name}>" for name in names if name in notebooks]

    tutorials = [name for name, notebook in notebooks.items() if notebook.metadata.get("tutorial")]
    placed = [*tutorials, *(name for names in GROUPS.values() for name in names)]
    groups = {
        "The replication": ["Summary <self>", "claims", "errata", "provenance"],
        **{caption: entries(names) for caption, names in GROUPS.items()},
        "Beyond the papers": entries([name for name in notebooks if name not in placed]),
        "Manual": [
            "Getting started <README>",
            *entries(tutorials),
            *(page for page in manual_pages if page != "README.md"),
        ],
    }
    return "".join(
        "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```\n"])
        for caption, pages in groups.items()
    )


def linked(name: str, page: str) -> str:
    """Links to notebooks lead to their pages, and so does the bare name of a page of the manual."""
    page = RELATIVE_LINK.sub(lambda link: re.sub(r"\.ipynb$", ".md", link[0]), page)
    up = "../" * name.count("/")
    return re.sub(r"(?<!\[)`(docs/[\w-]+\.md)`", rf"[`\1`]({up}\1)", page)


def attachments(pages: dict[str, str]) -> dict[str, bytes]:
    """The other files of the repository that pages link to, such as the licence."""
    targets = {
        os.path.normpath(Path(name).parent / target)
        for name, page in pages.items()
        for target in RELATIVE_LINK.findall(page) + re.findall(r'^<img src="([^"]+)"', page, re.MULTILINE)
    }
    inside = [Path(target) for target in targets - pages.keys() if not target.startswith(("..", "/"))]
    return {path.as_posix(): path.read_bytes() for path in inside if path.is_file()}


def write_changed(folder: Path, files: dict[str, bytes]) -> None:
    """Sphinx reads again only the pages whose files are new."""
    for name, contents in files.items():
        path = folder / name
        if not path.exists() or path.read_bytes() != contents:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)


def build(folder: Path, names: list[str]) -> Path:
    notebooks, manual_pages = gather(folder, names), manual()
    report, work = folder / "report", folder / "sphinx"
    contents = sidebar(notebooks, list(manual_pages))

    # Every page shows the sidebar, and Sphinx neither redraws it in an unchanged page nor removes a page that is gone.
    frame = contents.encode() + (HERE / "conf.py").read_bytes()
    is_current = (work / "frame").exists() and (work / "frame").read_bytes() == frame
    for stale in [report / "files"] if is_current and report.exists() else [report, work]:
        shutil.rmtree(stale, ignore_errors=True)

    downloads = Downloads(report)
    downloads.copy(all_files(notebooks) | {f"notebooks/{name}.ipynb": each.path for name, each in notebooks.items()})
    pages = manual_pages | {
        "index.md": paper.index(notebooks, downloads) + contents,
        "claims.md": paper.every_claim(notebooks),
        "errata.md": paper.errata(),
        "provenance.md": paper.provenance(notebooks),
    }
    for name, notebook in notebooks.items():
        pages[f"notebooks/{name}.md"] = Page(notebook, Downloads(report, root="../")).markdown()
    pages = {name: linked(name, page) for name, page in pages.items()}
    write_changed(work / "pages", attachments(pages) | {name: page.encode() for name, page in pages.items()})

    with patch_docutils(HERE), docutils_namespace():
        Sphinx(work / "pages", HERE, report, work / "parsed", "html", status=None, warning=sys.stderr).build()
    (work / "frame").write_bytes(frame)
    (report / "index.html").touch()  # its date tells make that the report is whole
    return report / "index.html"
