"""Trackers to LSL."""
