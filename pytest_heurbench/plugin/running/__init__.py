"""One item's runs, seed by seed."""
