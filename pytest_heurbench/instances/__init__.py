"""Problem instances: by hand, generated, or read from files with their bounds."""
