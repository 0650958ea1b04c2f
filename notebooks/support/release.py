"""`python -m support.release BUILD NOTEBOOK...`: copy a full run into the files that are committed."""

import json
import re
import shutil
import sys
from pathlib import Path

import nbformat

from rso.store.paths import RESULTS
from support import report
from support.execute import KINDS, NOTEBOOKS, tags

README = Path("README.md")


def short_table(names: list[str], build: Path) -> str:
    lines = ["| paper | claims | verdicts |", "|---|---|---|"]
    for topic, claims in report.topics(report.gather(build, names)).items():
        verdicts = "; ".join(f"{verdict} × {count}" for verdict, count in report.tally(claims))
        paper, home = claims[0]["paper"], claims[0]["home"]
        lines.append(f"| {paper} | [{topic}](notebooks/{home}.ipynb) | {verdicts} |")
    return "\n".join(lines)


def publish(build: Path, names: list[str]) -> None:
    """Notebooks that haven't run keep their committed outputs."""
    record, table = RESULTS / "provenance.json", short_table(names, build)
    provenance = json.loads(record.read_text())
    for executed in filter(Path.exists, (build / "notebooks" / f"{name}.ipynb" for name in names)):
        notebook = nbformat.read(executed, 4)
        provenance[executed.stem] = notebook.metadata.pop("provenance")
        del notebook.metadata["papermill"]
        notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in tags(cell)]
        for cell in notebook.cells:
            cell.metadata = {"tags": sorted(tags(cell))} if tags(cell) else {}
        nbformat.write(notebook, NOTEBOOKS / executed.name)
        executed.touch()  # it is still up to date
    for kind in KINDS:
        shutil.copytree(build / kind, RESULTS if kind == "results" else RESULTS / kind, dirs_exist_ok=True)
    for own in (build / "runs").glob("[!.]*"):
        shutil.rmtree(RESULTS / "runs" / own.name, ignore_errors=True)
        shutil.copytree(own, RESULTS / "runs" / own.name)
    record.write_text(json.dumps(provenance, indent=1, sort_keys=True) + "\n")
    readme = re.sub(r"^\| paper \| claims .*(\n\|.*)*", lambda _: table, README.read_text("utf-8"), flags=re.MULTILINE)
    README.write_text(readme, "utf-8")


if __name__ == "__main__":
    publish(Path(sys.argv[1]), sys.argv[2:])
