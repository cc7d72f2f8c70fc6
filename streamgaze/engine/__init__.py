"""Gaze and commands in, events out."""

from streamgaze.engine.engine import Engine

__all__ = ["Engine"]
