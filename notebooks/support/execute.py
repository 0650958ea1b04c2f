"""What the Makefile runs: `python -m support.execute TARGET FOLDER` executes a notebook, or the part for one figure.

Cells that make a figure or table carry its name as a tag. Parameters come in the PARAMS variable of the
environment, in papermill's syntax, so that no shell reads them, and a Dask scheduler's address in SCHEDULER.
"""

import argparse
import json
import logging
import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
import papermill
import yaml

from rso.parameters import keywords, unknown
from support.provenance import provenance

NOTEBOOKS = Path("notebooks")
#: A figure's target runs the cells with these tags before its own.
PREAMBLE = {"parameters", "setup"}
KINDS = ("figures", "tables", "results")
CLUSTER = "injected-cluster"


def tags(cell: Any) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def find(target: str) -> Path:
    """The notebook of that name, or the one with a cell tagged so."""
    homes = {path.stem: path for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    for path in [] if target in homes else list(homes.values()):
        cells = nbformat.from_dict(json.loads(path.read_bytes())).cells  # reading would validate them, which is slow
        homes |= {tag: path for cell in cells for tag in tags(cell) - PREAMBLE}
    if target not in homes:
        raise unknown("target", target, homes)
    return homes[target]


def given_parameters() -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="PARAMS", add_help=False)
    parser.add_argument("-p", "-r", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))
    parser.add_argument("-y", action="append", default=[], metavar="YAML")
    parser.add_argument("-f", action="append", default=[], metavar="FILE", type=Path)
    arguments = parser.parse_args(shlex.split(os.environ.get("PARAMS", "")))
    parameters: dict[str, Any] = {}
    for document in [*(path.read_bytes() for path in arguments.f), *arguments.y]:
        if not isinstance(loaded := yaml.safe_load(document) or {}, dict):
            raise ValueError(f"YAML parameters must be 'name: value' lines, not {loaded!r}")
        merge(parameters, loaded)
    for name, value in arguments.p:
        merge(parameters, {name: value})
    return parameters


def merge(parameters: dict[str, Any], more: dict[str, Any]) -> None:
    """A later value replaces an earlier one, but several `settings` add up."""
    earlier = parameters.get("settings", {})
    parameters |= more
    if "settings" in more:
        parameters["settings"] = earlier | keywords("settings", more["settings"])


def accepted(path: Path, parameters: dict[str, Any], shared_with: list[str]) -> dict[str, Any]:
    """Those that the notebook has. papermill would only log a misspelt one, and run at full size."""
    own = papermill.inspect_notebook(path)
    if foreign := parameters.keys() - own:
        known = own | {name: None for other in shared_with for name in papermill.inspect_notebook(find(other))}
        if misspelt := foreign - known.keys():
            raise unknown("parameter", min(misspelt), known)
    return {name: value for name, value in parameters.items() if name in own}


def execute(target: str, folder: Path, cache: str, quick: bool, train: bool, shared_with: list[str]) -> None:
    path = find(target)
    notebook = nbformat.read(path, 4)
    parameters = (notebook.metadata.get("quick", {}) if quick else {}) | accepted(path, given_parameters(), shared_with)
    parameters = {"output": str(folder), "cache": cache} | ({"train": True} if train else {}) | parameters
    items = {tag for cell in notebook.cells for tag in tags(cell)} - PREAMBLE
    if target != path.stem:
        notebook.cells = [cell for cell in notebook.cells if tags(cell) & (PREAMBLE | {target})]
    if address := os.environ.get("SCHEDULER", "").strip():
        code = f"import rso.running.cluster\nrso.running.cluster.use_cluster({address!r})"
        notebook.cells.insert(1, nbformat.v4.new_code_cell(code, metadata={"tags": [CLUSTER]}))
    result = folder / "notebooks" / f"{target}.ipynb"
    result.parent.mkdir(parents=True, exist_ok=True)

    # The kernel is this interpreter's, whatever else is registered as python3.
    os.environ["JUPYTER_PATH"], started = str(Path(sys.prefix, "share", "jupyter")), time.monotonic()
    logging.getLogger("papermill").setLevel(logging.ERROR)  # it would repeat what the cells write
    print(f"{target}: running", flush=True)
    executed = papermill.execute_notebook(
        notebook,
        None,
        parameters,
        kernel_name="python3",
        progress_bar=False,
        stdout_file=sys.stderr,
        stderr_file=sys.stderr,
        shutdown_kernel="immediate",
        extra_arguments=["--log-level=ERROR"],
    )
    executed.cells = [cell for cell in executed.cells if CLUSTER not in tags(cell)]
    for cell in executed.cells:  # progress bars
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if "\r" not in output.get("text", "")]
    executed.metadata["provenance"] = provenance() | {"seconds": round(time.monotonic() - started)}
    if target == path.stem:  # so that make runs the notebook again if a file of it goes missing
        patterns = [f"{kind}/{name}" for kind in KINDS for name in (f"{target}-*", *(f"{item}.*" for item in items))]
        files = " ".join(sorted({str(file) for pattern in patterns for file in folder.glob(pattern)}))
        result.with_suffix(".d").write_text(f"{result}: {files}\n{files}:\n" if files else "")
    nbformat.write(executed, result)
    print(f"{target}: done in {executed.metadata['provenance']['seconds']} s; its files are under {folder}/")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", required=True)
    parser.add_argument("--quick", action="store_true", help="use the small sizes in the notebook's metadata")
    parser.add_argument("--train", action="store_true", help="train the runs that the notebook summarises")
    parser.add_argument("--shared-with", nargs="*", default=[], help="other notebooks that get the same parameters")
    try:
        execute(**vars(parser.parse_args()))
    except papermill.PapermillExecutionError as error:
        known = error.ename in ("ValueError", "TypeError", "OSError")
        sys.exit(f"error: {error.evalue}" if known else str(error))
    except (ValueError, OSError, yaml.YAMLError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("stopped; finished trials are kept")


if __name__ == "__main__":
    main()
