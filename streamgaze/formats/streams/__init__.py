"""Gaze streams, live on LSL or stored in XDF: what they say of themselves, and how to read them."""
