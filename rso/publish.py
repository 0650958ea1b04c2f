"""`python -m rso.publish BUILD`: copy a full run into the files that are committed."""

import json
import shutil
import sys
from pathlib import Path

import nbformat

from rso.make import NOTEBOOKS, tags

RESULTS = Path("data/results")


def publish(build: Path, names: list[str]) -> None:
    record = RESULTS / "provenance.json"
    provenance = json.loads(record.read_text()) if record.exists() else {}
    for name in names:
        executed = build / "notebooks" / f"{name}.ipynb"
        notebook = nbformat.read(executed, 4)
        provenance[name] = notebook.metadata.pop("provenance")
        del notebook.metadata["papermill"]
        notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in tags(cell)]
        for cell in notebook.cells:
            cell.metadata = {"tags": sorted(tags(cell))} if tags(cell) else {}
        nbformat.write(notebook, NOTEBOOKS / executed.name)
        executed.touch()  # it is still up to date
    for kind, destination in (("figures", "figures"), ("tables", "tables"), ("results", "")):
        shutil.copytree(build / kind, RESULTS / destination, dirs_exist_ok=True)
    for own in (build / "runs").glob("[!.]*"):
        shutil.rmtree(RESULTS / "runs" / own.name, ignore_errors=True)
        shutil.copytree(own, RESULTS / "runs" / own.name)
    record.write_text(json.dumps(provenance, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    publish(Path(sys.argv[1]), sys.argv[2:])
