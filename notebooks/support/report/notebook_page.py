"""An executed notebook as a Markdown page, on which each figure and table links to its files."""

import base64
import re
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

from bs4 import BeautifulSoup

from rso import export
from support.cells import tags
from support.report import claims, tables
from support.report.downloads import Downloads
from support.report.markup import escaped, fenced
from support.report.sources import Notebook, shown, text

IMAGES = {"image/gif": ".gif", "image/png": ".png"}
TERMINAL_COLOURS = re.compile(r"\x1b\[[\d;]*m")


def kind_of(output: Any) -> str | None:
    """The folder that an output would be exported to."""
    if any(shown(output, image) for image in IMAGES):
        return "figures"
    return "tables" if "<table" in shown(output, "text/html") and "claims" not in output["metadata"] else None


def saving_cell(notebook: Notebook, name: str) -> int | None:
    """The number of the cell that saves a file. Its code gives the whole name, or its end, or its start."""
    kind, stem = name.partition("/")[0], PurePosixPath(name).stem
    sources = [text(cell["source"]) if cell["cell_type"] == "code" else "" for cell in notebook.cells]
    showing = [number for number, cell in enumerate(notebook.cells) if kind in map(kind_of, cell.get("outputs", ()))]
    clues = [f'"{stem}"', f'{stem}.gif"', f'"{stem.removeprefix(notebook.name + "-")}"', f'"{notebook.name}-{{']
    found = [number for clue in clues for number in showing if clue in sources[number]]
    found += [number for number, source in enumerate(sources) if clues[0] in source]
    return found[0] if found else None


class Page:
    def __init__(self, notebook: Notebook, downloads: Downloads) -> None:
        self.notebook, self.downloads = notebook, downloads
        self.heading = notebook.title
        self.unnamed: Counter[str] = Counter()
        #: For each cell's number, the images and CSV tables that it saves.
        self.saved: dict[int | None, list[str]] = {}
        for name in notebook.files:
            if re.fullmatch(r"figures/.*\.(png|gif)|tables/.*\.csv", name):
                self.saved.setdefault(saving_cell(notebook, name), []).append(name)

    def markdown(self) -> str:
        parts = []
        for number, cell in enumerate(self.notebook.cells):
            source = text(cell["source"])
            if cell["cell_type"] == "markdown":
                self.heading = [self.heading, *re.findall(r"^##+ (.*)", source, re.MULTILINE)][-1]
                parts.append(source)
            elif cell["cell_type"] == "code":
                # A tutorial's code is its subject.
                is_open = self.notebook.metadata.get("tutorial") and "injected-parameters" not in tags(cell)
                parts.append(fenced(source, "python", "open-code" if is_open else "cell-code"))
                parts += self.outputs(cell["outputs"], self.saved.get(number, []))
        title, _, opening = parts[0].partition("\n")
        return "\n\n".join([title, self.about(), opening, *parts[1:], *self.files()]) + "\n"

    def about(self) -> str:
        notebook, commit = self.notebook, escaped(self.notebook.provenance.get("commit", ""))
        if not notebook.outputs:
            origin = f"This notebook has no outputs yet: <code>make {notebook.name}</code> runs it."
        elif notebook.committed:
            origin = f"These are the committed outputs{commit and f', of commit {commit}'}."
        else:
            origin = "These are the outputs of this run."
        switch = '<label><input type="checkbox" id="show-code"> Show all the code</label>'
        download = f'<a href="{self.downloads.address(f"notebooks/{notebook.name}.ipynb")}" download>Download</a>'
        return f'<p class="about">{origin} {download} {switch}</p>'

    def files(self) -> list[str]:
        stems = dict.fromkeys(name.rpartition(".")[0] for name in self.notebook.files)
        items = "".join(f"<li>{self.downloads.links(stem)}</li>" for stem in stems)
        return ["## Files", f"<ul>{items}</ul>"] if stems else []

    def outputs(self, outputs: list[Any], saved: list[str]) -> list[str]:
        """Where a cell saves as many figures or tables as it shows, they are the same ones."""
        names: dict[int, str] = {}
        others = []
        for kind in ("figures", "tables"):
            places = [place for place, output in enumerate(outputs) if kind_of(output) == kind]
            files = [name for name in saved if name.startswith(kind)]
            # Figures are shown from their files, so their order doesn't matter. That of several tables would.
            if len(places) == len(files) and (kind == "figures" or len(files) == 1):
                names |= dict(zip(places, files, strict=True))
            else:
                others += [self.downloads.line(name.rpartition(".")[0]) for name in files]
        return [self.output(output, names.get(place)) for place, output in enumerate(outputs)] + others

    def output(self, output: Any, name: str | None) -> str:
        if stated := output.get("metadata", {}).get("claims"):
            return claims.table(stated)
        if kind_of(output) == "figures":
            return self.figure(output, name)
        if kind_of(output) == "tables":
            return self.table(shown(output, "text/html"), name)
        if formatted := shown(output, "text/markdown") or shown(output, "text/html"):
            return formatted
        plain = text(output.get("text", "")) or shown(output, "text/plain")
        return fenced(TERMINAL_COLOURS.sub("", plain), "text", "printed") if plain.strip() else ""

    def new_stem(self, kind: str) -> str:
        """For a figure or table that the notebook only shows."""
        self.unnamed[kind] += 1
        return f"{kind}/{self.notebook.name}-shown-{self.unnamed[kind]}"

    def figure(self, output: Any, name: str | None) -> str:
        if not name:
            image = next(image for image in IMAGES if shown(output, image))
            name = self.new_stem("figures") + IMAGES[image]
            self.downloads.path(name).write_bytes(base64.b64decode(shown(output, image)))
        subject = self.notebook.title.partition(":")[0]
        about = ", ".join(dict.fromkeys([subject, self.heading]))
        return self.downloads.figure(name, f"{about} ({PurePosixPath(name).stem})")

    def table(self, html: str, name: str | None) -> str:
        soup, parts = BeautifulSoup(html, "html.parser"), []
        for element in soup.select("p, table"):
            if element.name == "p":
                parts.append(f"<p>{escaped(element.get_text())}</p>")
                continue
            frame = tables.read(element)
            stem = name.removesuffix(".csv") if name else self.new_stem("tables")
            if not name:
                flat = frame.rename_axis([heading or f"row {level}" for level, heading in enumerate(frame.index.names)])
                self.downloads.path(f"{stem}.csv").write_text(export.csv(flat.reset_index()), "utf-8")
                self.downloads.path(f"{stem}.tex").write_text(export.latex(flat, self.heading), "utf-8")
            # A published number must never be in view without ours.
            stacked = any(re.search("publish|paper|verdict", heading) for heading in frame.columns)
            parts += [tables.as_html(frame, stacked), self.downloads.line(stem)]
        return "\n\n".join(parts)
