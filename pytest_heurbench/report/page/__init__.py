"""Sections as HTML: report.html, and an experiment in a notebook."""
