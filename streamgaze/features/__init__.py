"""What models and comparisons compute from a trial's fixations."""
