"""What only the replication needs: the notebooks' shared tables, recorded runs, and what the Makefile runs."""

from rso.results.budget import compare_with_papers

# Here, so that no notebook of the replication can forget to say that it ran below the paper's budget.
compare_with_papers()
