"""LSL in, events out."""
