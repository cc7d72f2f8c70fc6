"""Recordings as trackers and their software export them."""
