"""Plumbing that several parts share: child processes, parallel work, output files and numba's cache."""
