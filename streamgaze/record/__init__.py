"""The parts of a trial's record that need rules of their own: its key, stimulus, variables and status."""
