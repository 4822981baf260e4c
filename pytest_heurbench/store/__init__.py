"""Runs on disk: results folders, baselines, CSV and IOHprofiler."""
