"""Gaze and commands in, events out.

Only the samples' own stamps count. A command applies at its stamp: one that comes early waits for its samples, and one
up to 100 ms late gives the same final results, though scores that were already sent are not taken back. The same trial
started twice within 100 ms counts once. A new participant interrupts the running trial and starts from nothing.
"""

from streamgaze.engine.engine import Engine

__all__ = ["Engine"]
