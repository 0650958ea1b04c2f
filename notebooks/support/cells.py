"""What the notebooks' files say of their cells. Those that make a figure or table carry its name as a tag."""

import ast
import json
from pathlib import Path
from typing import Any

from rso.parameters import unknown

NOTEBOOKS = Path("notebooks")
#: A figure's target runs the cells with these tags before its own.
PREAMBLE = {"parameters", "setup"}
#: The folders that the cells write to.
KINDS = ("figures", "tables", "results")


def read(path: Path) -> dict[str, Any]:
    """As plain JSON, since nbformat is slow to load and to validate."""
    return json.loads(path.read_bytes())


def tags(cell: Any) -> set[str]:
    return set(cell["metadata"].get("tags", ()))


def find(target: str) -> Path:
    """The notebook of that name, or the one with a cell tagged so."""
    homes = {path.stem: path for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    for path in [] if target in homes else list(homes.values()):
        homes |= {tag: path for cell in read(path)["cells"] for tag in tags(cell) - PREAMBLE}
    if target not in homes:
        raise unknown("target", target, homes)
    return homes[target]


def parameter_names(path: Path) -> list[str]:
    source = "".join(line for cell in read(path)["cells"] if "parameters" in tags(cell) for line in cell["source"])
    names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]
