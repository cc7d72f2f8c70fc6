"""Samples to eye movements, and the quality of those samples."""
