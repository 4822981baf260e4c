"""Small, real algorithms for the example experiments."""
