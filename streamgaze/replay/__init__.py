"""Recordings played again, with faults on request."""
