"""Figures and tables, and their renderers."""
