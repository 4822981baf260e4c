"""Pure functions from runs to gaps, distributions, fits and rankings."""
