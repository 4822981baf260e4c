"""Runs in a child process, which may hang or crash."""
