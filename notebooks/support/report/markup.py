"""Small pieces of HTML and Markdown. HTML stays on one line, since an empty line would end it in Markdown."""

import html
import re
from collections.abc import Iterable


def escaped(words: object) -> str:
    return html.escape(str(words)).replace("\n", " ")


def as_text(words: str) -> str:
    """Words that Markdown shows as they are."""
    return re.sub(r"[\\|*_<`$\[\]]", r"\\\g<0>", words)


def link(words: str, address: str) -> str:
    return f'<a href="{escaped(address)}">{escaped(words)}</a>'


def listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def fenced(code: str, language: str, style: str) -> str:
    fence = "`" * (3 + max(map(len, re.findall("`+", code)), default=0))
    return f"{{.{style}}}\n{fence}{language}\n{code.rstrip()}\n{fence}"


def sections(page: str) -> list[tuple[str, str]]:
    """Each heading of a Markdown text, with the text under it and under its subheadings."""
    headings, found = list(re.finditer(r"^(##+) (.*)\n", page, re.MULTILINE)), []
    for index, heading in enumerate(headings):
        ends = (later.start() for later in headings[index + 1 :] if len(later[1]) <= len(heading[1]))
        found.append((heading[2], page[heading.end() : next(ends, None)].strip()))
    return found
