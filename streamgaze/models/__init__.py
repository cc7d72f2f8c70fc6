"""Model files, and their live scorers."""
