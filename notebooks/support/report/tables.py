"""Tables that stay readable when they are long, or on a narrow screen."""

import re

import pandas as pd
from bs4 import Tag

from support.report.markup import escaped

#: What pandas prints for a value that is missing.
MISSING = {"NaN", "nan", "None", "<NA>"}
#: A cell with more characters is prose, which may wrap.
LONGEST_NUMBER = 28


def _grid(rows: list[Tag]) -> list[list[str]]:
    """The cells' texts. One that spans rows or columns is repeated in each."""
    texts: dict[tuple[int, int], str] = {}
    for row, cells in enumerate(rows):
        column = 0
        for cell in cells.find_all(["th", "td"]):
            while (row, column) in texts:
                column += 1
            words = cell.get_text().strip()
            for down in range(int(str(cell.get("rowspan", "1")))):
                for across in range(int(str(cell.get("colspan", "1")))):
                    texts[row + down, column + across] = "" if words in MISSING else words
    width = 1 + max((column for _, column in texts), default=0)
    return [[texts.get((row, column), "") for column in range(width)] for row in range(len(rows))]


def read(table: Tag) -> pd.DataFrame:
    """The texts of a table that pandas wrote. Its rows of headings become one, so that each is next to its numbers."""
    head, body = table.select("thead tr"), table.select("tbody tr")
    grid = _grid([*head, *body])
    headings = [", ".join(filter(None, column)) for column in zip(*grid[: len(head)], strict=True)]
    levels = len(body[0].find_all("th")) if body else 1
    rows = grid[len(head) :]
    index = pd.MultiIndex.from_tuples([tuple(row[:levels]) for row in rows], names=headings[:levels])
    return pd.DataFrame([row[levels:] for row in rows], index, headings[levels:])


def _style(cells: list[str], is_index: bool) -> str:
    if any(len(cell) > LONGEST_NUMBER for cell in cells):
        return "prose"
    return "words" if is_index or any(re.search("[a-z]{3}", cell) for cell in cells) else "number"


def as_html(frame: pd.DataFrame, stacked: bool = False) -> str:
    """On a narrow screen a `stacked` table shows each cell under its heading, and none is out of view."""
    levels, headings = frame.index.nlevels, [name or "" for name in frame.index.names] + list(frame.columns)
    rows = [[str(cell) for cell in row] for row in frame.reset_index(allow_duplicates=True).to_numpy()]
    styles = [_style([row[column] for row in rows], column < levels) for column in range(len(headings))]
    lines = []
    for above, row in zip([[], *rows], rows, strict=False):
        cells = []
        for column, (heading, style, cell) in enumerate(zip(headings, styles, row, strict=True)):
            if column >= levels:
                cells.append(f'<td class="{style}" data-heading="{escaped(heading)}">{escaped(cell or "–")}</td>')
            else:
                repeated = " repeated" if above[: column + 1] == row[: column + 1] else ""
                cells.append(f'<th scope="row" class="{style}{repeated}">{escaped(cell)}</th>')
        lines.append(f"<tr>{''.join(cells)}</tr>")
    head = "".join(f'<th class="{style}">{escaped(name)}</th>' for name, style in zip(headings, styles, strict=True))
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(lines)}</tbody></table>"
    return f'<div class="numbers{" stacked" if stacked else ""}" tabindex="0">{table}</div>'
