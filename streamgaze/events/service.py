"""What the service or the client says of itself. No replay has these events."""

from typing import Literal

from streamgaze.events.base import Event


class Status(Event):
    """The state of the source or of the recording changed, or something needs the experimenter's eye."""

    state: Literal[
        "waiting", "connected", "stalled", "recovered", "restarted", "returned", "warning", "error", "stopped"
    ]
    message: str


class Missed(Event):
    """This client lost `count` events for good. None means that the number can't be known."""

    count: int | None
    message: str
