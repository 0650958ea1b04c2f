"""The tabular learner: its settings and presets, the grid, the loop, and one trial."""
