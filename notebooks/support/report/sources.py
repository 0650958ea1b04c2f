"""What the report and the README are made from: each notebook's outputs and files, fresh or as committed."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from rso.store.paths import RESULTS
from support.cells import KINDS, NOTEBOOKS, PREAMBLE, read, tags


def text(lines: str | list[str]) -> str:
    """A notebook's file may split any text into lines."""
    return "".join(lines)


def shown(output: Any, kind: str) -> str:
    return text(output.get("data", {}).get(kind, ""))


def exported(folder: Path, kind: str) -> list[Path]:
    """The files of one kind. The committed results lie beside the folders of figures and tables, not in a third."""
    if kind == "results":
        return sorted((folder if folder == RESULTS else folder / kind).glob("*.csv"))
    return sorted((folder / kind).glob("*.*"))


@dataclass
class Notebook:
    name: str
    path: Path
    #: Where its figures, tables and results are.
    folder: Path
    cells: list[Any]
    metadata: dict[str, Any]
    provenance: dict[str, Any]

    @property
    def committed(self) -> bool:
        return self.folder == RESULTS

    @property
    def title(self) -> str:
        return text(self.cells[0]["source"]).partition("\n")[0].removeprefix("# ")

    @property
    def outputs(self) -> list[Any]:
        return [output for cell in self.cells for output in cell.get("outputs", ())]

    @property
    def sentences(self) -> list[str]:
        """The Markdown that its cells computed."""
        return [words for output in self.outputs if (words := shown(output, "text/markdown"))]

    @property
    def started(self) -> float:
        if self.committed:
            return 0
        return datetime.fromisoformat(self.metadata["papermill"]["start_time"]).replace(tzinfo=UTC).timestamp()

    def source(self, kind: str) -> str:
        return "\n".join(text(cell["source"]) for cell in self.cells if cell["cell_type"] == kind)

    def owns(self, file: Path) -> bool:
        """Whether the file is named after this notebook, or after a cell's tag, or a cell saves it by name."""
        items = {tag for cell in self.cells for tag in tags(cell)} - PREAMBLE
        saved = any(f'out.{how}("{file.stem}"' in self.source("code") for how in ("figure", "table"))
        return file.name.startswith(f"{self.name}-") or file.stem in items or saved

    @cached_property
    def files(self) -> dict[str, Path]:
        """By a name such as "tables/lu-table1.csv". A file that is older than the run is a leftover."""
        return {
            f"{kind}/{file.name}": file
            for kind in KINDS
            for file in exported(self.folder, kind)
            if self.owns(file) and file.stat().st_mtime >= self.started
        }


Notebooks = dict[str, Notebook]


def gather(folder: Path, names: list[str]) -> Notebooks:
    """Each notebook as it was executed into the folder or, failing that, as it is committed."""
    recorded, notebooks = json.loads((RESULTS / "provenance.json").read_bytes()), {}
    for name in names:
        path, home = folder / "notebooks" / f"{name}.ipynb", folder
        if not path.exists():
            path, home = NOTEBOOKS / path.name, RESULTS
        contents = read(path)
        provenance = contents["metadata"].get("provenance") or recorded.get(name, {})
        notebooks[name] = Notebook(name, path, home, contents["cells"], contents["metadata"], provenance)
    return notebooks


def all_files(notebooks: Notebooks) -> dict[str, Path]:
    return {name: file for notebook in notebooks.values() for name, file in notebook.files.items()}


def numbers(notebooks: Notebooks, name: str) -> pd.DataFrame | None:
    """An exported CSV file, if some notebook has made it."""
    file = all_files(notebooks).get(name)
    return pd.read_csv(file) if file else None
