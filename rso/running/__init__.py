"""`rso.run` and `rso.sweep`: from a call to its trials, computed by joblib."""
