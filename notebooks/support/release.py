"""`python -m support.release BUILD NOTEBOOK...`: copy a full run into the files that are committed."""

import json
import os
import re
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import nbformat

from rso.store.paths import RESULTS
from support import report
from support.cells import KINDS, NOTEBOOKS, PREAMBLE, tags

README = Path("README.md")
#: The first table of the README's section, and what stands before it.
README_TABLE = re.compile(r"(^## What holds\n(?:(?![|#]).*\n)*)(?:\|.*\n)+", re.MULTILINE)


def as_text(words: str) -> str:
    """Words that a cell of a Markdown table shows as they are."""
    return re.sub(r"[\\|*_<`$\[]", r"\\\g<0>", words)


def claims_table(notebooks: dict[str, Any]) -> str:
    lines = ["| claim | verdict |", "|---|---|"]
    for topic, claims in report.topics(notebooks).items():
        lines.append(f"| **{claims[0]['paper']}: [{as_text(topic)}](notebooks/{claims[0]['home']}.ipynb)** | |")
        for claim in claims:
            verdict = claim["verdict"]
            if again := claim["again"]:
                verdict += f"; with {again['more_trials']} fresh trials: {again['verdict']}"
            if claim.get("repaired"):
                verdict += f". Repaired: {claim['repaired']}"
            lines.append(f"| {as_text(claim['claim'])} | {as_text(verdict)} |")
    return "\n".join(lines) + "\n"


def source(name: str) -> Path:
    return NOTEBOOKS / f"{name}.ipynb"


def own_cells(notebook: Any) -> list[Any]:
    return [cell for cell in notebook.cells if "injected-parameters" not in tags(cell)]


def authored(notebook: Any) -> Any:
    """All of a notebook that a person writes, and that publishing would overwrite."""
    metadata = [notebook.metadata.get(key) for key in ("quick", "tutorial")]
    return metadata, [(cell.cell_type, cell.source, tags(cell)) for cell in own_cells(notebook)]


def owner(file: Path, notebooks: dict[str, Any]) -> str | None:
    """The notebook that a file is named after, or that has a cell tagged with its name."""
    for name, notebook in notebooks.items():
        items = {tag for cell in notebook.cells for tag in tags(cell)} - PREAMBLE
        if file.name.startswith(f"{name}-") or file.stem in items:
            return name
    return None


def copy_files(build: Path, notebooks: dict[str, Any], executed: dict[str, Any]) -> None:
    """Keep the files of the notebooks that haven't run, and replace all others by those that this run made.

    The build folder may hold leftovers too: they are older than the start of their notebook's run.
    """
    starts = {
        name: datetime.fromisoformat(notebook.metadata.papermill.start_time).replace(tzinfo=UTC).timestamp()
        for name, notebook in executed.items()
    }
    for kind in KINDS:
        folder, pattern = (RESULTS, "*.csv") if kind == "results" else (RESULTS / kind, "*.*")
        folder.mkdir(exist_ok=True)
        for file in list(folder.glob(pattern)):
            if owner(file, notebooks) in (None, *executed):
                file.unlink()
        for file in (build / kind).glob(pattern):
            name = owner(file, notebooks)
            start = starts.get(name) if name else min(starts.values())
            if start is not None and file.stat().st_mtime >= start:
                shutil.copy2(file, folder)


def without_run_details(notebook: Any) -> Any:
    del notebook.metadata["papermill"], notebook.metadata["provenance"]
    notebook.cells = own_cells(notebook)
    for cell in notebook.cells:
        cell.metadata = {"tags": sorted(tags(cell))} if tags(cell) else {}
    return notebook


def publish(build: Path, names: list[str]) -> None:
    """Notebooks that haven't run keep their committed outputs. Every check comes before anything is written."""
    paths = {name: path for name in names if (path := build / "notebooks" / f"{name}.ipynb").exists()}
    executed = {name: nbformat.read(path, 4) for name, path in paths.items()}
    if not executed:
        raise ValueError(f"no notebook has run into {build}, so there is nothing to publish")
    notebooks = report.gather(build, names)
    readme, tables = README_TABLE.subn(lambda found: found[1] + claims_table(notebooks), README.read_text("utf-8"))
    if not tables:
        raise ValueError(f"{README} has no table under '## What holds' to bring up to date")
    edited = [name for name, run in executed.items() if authored(nbformat.read(source(name), 4)) != authored(run)]
    for name in edited:  # its run ended after the edit, so make would take it to be up to date
        os.utime(paths[name], (0, 0))
    if edited:
        files = ", ".join(str(source(name)) for name in edited)
        raise ValueError(f"{files} changed after the run began. Nothing was published: run `make publish` again")

    copy_files(build, notebooks, executed)
    record = RESULTS / "provenance.json"
    provenance = {name: notebook.metadata.provenance for name, notebook in notebooks.items()}
    record.write_text(json.dumps(provenance, indent=1, sort_keys=True) + "\n")
    for name, notebook in executed.items():
        nbformat.write(without_run_details(notebook), source(name))
    README.write_text(readme, "utf-8")
    now = README.stat().st_mtime_ns
    for path in paths.values():  # they are still up to date, also with each other
        os.utime(path, ns=(now, now))


if __name__ == "__main__":
    try:
        publish(Path(sys.argv[1]), sys.argv[2:])
    except ValueError as error:
        sys.exit(f"error: {error}")
