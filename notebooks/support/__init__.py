"""What only the replication needs: the notebooks' shared tables, recorded runs, and what the Makefile runs."""

import sys

from rso.results.budget import compare_with_papers

# Here, so that no notebook of the replication can forget to say that it ran below the paper's budget.
compare_with_papers()

# nbformat imports jsonschema, which takes over a second to build this optional grammar. No notebook's schema uses it.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
