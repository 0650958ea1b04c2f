"""Everything that we ask of numba."""
