"""Storing, judging and reporting: the work of the only process, or of xdist's controller."""
