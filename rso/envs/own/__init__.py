"""`rso.Simulator`: a user's own `reset` and `step`, with their checks, their compiled form and a Gymnasium view."""
