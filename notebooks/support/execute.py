"""What the Makefile runs: `python -m support.execute TARGET FOLDER` executes a notebook, or the part for one figure.

A figure's cells run in this process, which spares the start of a kernel. Parameters come in the PARAMS variable of the
environment, in papermill's syntax, so that no shell reads them, and a Dask scheduler's address in SCHEDULER.
"""

import argparse
import gc
import io
import linecache
import os
import shlex
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import yaml

from rso.parameters import keywords, unknown
from support.cells import PREAMBLE, find, parameter_names, read, tags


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
    own = parameter_names(path)
    if foreign := parameters.keys() - own:
        known = own + [name for other in shared_with for name in parameter_names(find(other))]
        if misspelt := foreign - set(known):
            raise unknown("parameter", min(misspelt), dict.fromkeys(known))
    return {name: value for name, value in parameters.items() if name in own}


def cluster_code() -> str:
    address = os.environ.get("SCHEDULER", "").strip()
    return address and f"import rso.running.cluster\nrso.running.cluster.use_cluster({address!r})"


def run_item(path: Path, item: str, parameters: dict[str, Any]) -> None:
    """Run the cells of one figure or table. It is wanted for its files, so what the cells display is dropped."""
    os.environ["MPLBACKEND"] = "agg"
    scope = {"__name__": "__main__", "display": print}
    exec(cluster_code(), {})
    with redirect_stdout(io.StringIO()):
        for number, cell in enumerate(read(path)["cells"], start=1):
            if cell["cell_type"] == "code" and tags(cell) & (PREAMBLE | {item}):
                name, source = f"{path.name}, cell {number}", "".join(cell["source"])
                linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name  # for tracebacks
                exec(compile(source, name, "exec"), scope)
                if "parameters" in tags(cell):
                    scope |= parameters


def execute(target: str, folder: Path, cache: str, quick: bool, train: bool, shared_with: list[str]) -> None:
    path, started = find(target), time.monotonic()
    sizes = read(path)["metadata"].get("quick", {}) if quick else {}
    parameters = {"output": str(folder), "cache": cache} | ({"train": True} if train else {})
    parameters |= sizes | accepted(path, given_parameters(), shared_with)
    print(f"{target}: running", flush=True)
    if target == path.stem:
        from support import kernel  # papermill is slow to load

        kernel.run_notebook(path, parameters, folder, cluster_code())
    else:
        run_item(path, target, parameters)
    print(f"{target}: done in {time.monotonic() - started:.0f} s; its files are under {folder}/")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", required=True)
    parser.add_argument("--quick", action="store_true", help="use the small sizes in the notebook's metadata")
    parser.add_argument("--train", action="store_true", help="train the runs that the notebook summarises")
    parser.add_argument("--shared-with", nargs="*", default=[], help="other notebooks that get the same parameters")
    gc.set_threshold(100_000)  # at Python's default, collecting garbage takes a good part of the imports' time
    try:
        execute(**vars(parser.parse_args()))
    except (ValueError, TypeError, OSError, yaml.YAMLError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("stopped; finished trials are kept")
    gc.freeze()  # or Python would go through every object again before it exits


if __name__ == "__main__":
    main()
