"""A whole notebook, executed by papermill and saved with its outputs."""

import logging
import os
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
import papermill

from support.cells import KINDS, PREAMBLE, tags
from support.provenance import provenance

CLUSTER = "injected-cluster"


def run_notebook(path: Path, parameters: dict[str, Any], folder: Path, cluster_code: str) -> None:
    notebook, name = nbformat.read(path, 4), path.stem
    items = {tag for cell in notebook.cells for tag in tags(cell)} - PREAMBLE
    if cluster_code:
        notebook.cells.insert(1, nbformat.v4.new_code_cell(cluster_code, metadata={"tags": [CLUSTER]}))
    result = folder / "notebooks" / f"{name}.ipynb"
    result.parent.mkdir(parents=True, exist_ok=True)

    # The kernel is this interpreter's, whatever else is registered as python3.
    os.environ["JUPYTER_PATH"], started = str(Path(sys.prefix, "share", "jupyter")), time.monotonic()
    logging.getLogger("papermill").setLevel(logging.ERROR)  # it would repeat what the cells write
    try:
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
    except papermill.PapermillExecutionError as error:
        known = error.ename in ("ValueError", "TypeError", "OSError")
        sys.exit(f"error: {error.evalue}" if known else str(error))
    executed.cells = [cell for cell in executed.cells if CLUSTER not in tags(cell)]
    for cell in executed.cells:  # progress bars
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if "\r" not in output.get("text", "")]
    executed.metadata["provenance"] = provenance() | {"seconds": round(time.monotonic() - started)}
    # So that make runs the notebook again if a file of it goes missing:
    patterns = [f"{kind}/{stem}" for kind in KINDS for stem in (f"{name}-*", *(f"{item}.*" for item in items))]
    files = " ".join(sorted({str(file) for pattern in patterns for file in folder.glob(pattern)}))
    result.with_suffix(".d").write_text(f"{result}: {files}\n{files}:\n" if files else "")
    nbformat.write(executed, result)
