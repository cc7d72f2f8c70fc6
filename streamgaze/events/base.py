"""What every event has in common."""

from msgspec import Struct


class Event(Struct, tag=True, gc=False):
    """Something that happened at `time_s` and became known with the sample or marker stamped `detected_s`."""

    time_s: float
    detected_s: float
