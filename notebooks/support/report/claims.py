"""The claims that the notebooks state, and their table."""

import re
from typing import Any

from docutils.nodes import make_id

from support.report.markup import escaped, link
from support.report.sources import Notebooks

Claim = dict[str, Any]


def stated(notebooks: Notebooks) -> list[Claim]:
    """Each has its `home`, and the `page` and the `heading` that it points to."""
    claims = []
    for name, notebook in notebooks.items():
        for claim in (claim for output in notebook.outputs for claim in output.get("metadata", {}).get("claims", ())):
            page, _, start = claim["link"].rpartition("#")
            prose = notebooks[page or name].source("markdown")
            if not (heading := re.search(f"^#+ ({re.escape(start)}.*)", prose, re.MULTILINE)):
                raise ValueError(f"a claim of {name} points to {claim['link']!r}, and no heading starts so")
            place = {"home": name, "page": page or name, "heading": heading[1]}
            claims.append(claim | place | {"paper": claim["where"].partition(",")[0]})
    return claims


def first_claims(notebooks: Notebooks) -> list[Claim]:
    """One that is stated with `more_trials` is no new claim: it becomes the first one's `again`."""
    claims = stated(notebooks)
    again = {claim["claim"]: claim for claim in claims if claim.get("more_trials")}
    return [claim | {"again": again.get(claim["claim"])} for claim in claims if not claim.get("more_trials")]


def _judgement(claim: Claim) -> str:
    parts = [f'<span class="verdict {make_id(claim["verdict"])}">{escaped(claim["verdict"])}</span>']
    if claim.get("more_trials"):
        parts.insert(0, f"With {escaped(claim['more_trials'])} fresh trials:")
    elif claim.get("repaired"):
        parts.insert(0, "As stated:")
    parts.append(escaped(claim["ours"]))
    if "page" in claim:
        parts.append(f"({link('evidence', 'notebooks/' + claim['page'] + '.html#' + make_id(claim['heading']))})")
    repair = f"<p>As repaired: {escaped(claim['repaired'])}</p>" if claim.get("repaired") else ""
    return f"<p>{' '.join(parts)}</p>{repair}"


def table(claims: list[Claim]) -> str:
    rows = []
    for claim in claims:
        judgements = "".join(_judgement(each) for each in (claim, claim.get("again")) if each)
        rows.append(f"<tr><td>{escaped(claim['claim'])} <small>{escaped(claim['where'])}</small></td>")
        rows.append(f"<td>{judgements}</td></tr>")
    head = "<thead><tr><th>The paper says</th><th>We find</th></tr></thead>"
    return f'<table class="claims">{head}<tbody>{"".join(rows)}</tbody></table>'
