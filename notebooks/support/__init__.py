"""What only the replication needs: the notebooks' shared tables, recorded runs, and what the Makefile runs."""
