"""`python -m support.release BUILD NOTEBOOK...`: copy a full run into the files that are committed."""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import nbformat

from rso.store.paths import RESULTS
from support.cells import KINDS, NOTEBOOKS, tags
from support.report import summary
from support.report.sources import Notebooks, all_files, exported, gather

README = Path("README.md")
#: The findings stand between two comments, which GitHub doesn't show.
FINDINGS = re.compile(r"(<!-- findings: .*? -->\n).*?(?=\n<!-- end of findings -->)", re.DOTALL)


def with_findings(readme: str, notebooks: Notebooks) -> str:
    readme, places = FINDINGS.subn(lambda found: found[1] + summary.for_readme(notebooks), readme)
    if not places:
        raise ValueError(f"{README} lacks the comments '<!-- findings: ... -->' and '<!-- end of findings -->'")
    return readme


def source(name: str) -> Path:
    return NOTEBOOKS / f"{name}.ipynb"


def own_cells(notebook: Any) -> list[Any]:
    return [cell for cell in notebook.cells if "injected-parameters" not in tags(cell)]


def authored(notebook: Any) -> Any:
    """All of a notebook that a person writes, and that publishing would overwrite."""
    metadata = [notebook.metadata.get(key) for key in ("quick", "tutorial")]
    return metadata, [(cell.cell_type, cell.source, tags(cell)) for cell in own_cells(notebook)]


def copy_files(build: Path, notebooks: Notebooks) -> None:
    """Keep the files of the notebooks that haven't run, and replace all others by those that this run made.

    The build folder may hold leftovers too: they are older than the start of their notebook's run.
    """
    wanted = all_files(notebooks)
    first_start = min(notebook.started for notebook in notebooks.values() if not notebook.committed)
    for kind in KINDS:
        folder = RESULTS if kind == "results" else RESULTS / kind
        folder.mkdir(exist_ok=True)
        for file in set(exported(RESULTS, kind)) - set(wanted.values()):
            file.unlink()
        for file in exported(build, kind):
            has_owner = any(notebook.owns(file) for notebook in notebooks.values())
            if file in wanted.values() or (not has_owner and file.stat().st_mtime >= first_start):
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
    notebooks = gather(build, names)
    readme = with_findings(README.read_text("utf-8"), notebooks)
    edited = [name for name, run in executed.items() if authored(nbformat.read(source(name), 4)) != authored(run)]
    for name in edited:  # its run ended after the edit, so make would take it to be up to date
        os.utime(paths[name], (0, 0))
    if edited:
        files = ", ".join(str(source(name)) for name in edited)
        raise ValueError(f"{files} changed after the run began. Nothing was published: run `make publish` again")

    copy_files(build, notebooks)
    record = RESULTS / "provenance.json"
    provenance = {name: notebook.provenance for name, notebook in notebooks.items()}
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
