"""The sections of a study file, as typed data."""
