"""One run: its timer, trace, budget, isolation and external commands."""
