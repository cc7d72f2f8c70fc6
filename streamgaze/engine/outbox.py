"""Where the engine's parts put their events."""

from collections.abc import Callable, Iterable

from streamgaze.data import TrialInfo
from streamgaze.events import Event

Listener = Callable[[Event, TrialInfo], None]


class Outbox:
    """An event is complete when it is emitted. Each listener sees it at once, with the record of its trial."""

    def __init__(self, listeners: Iterable[Listener]) -> None:
        self._events: list[Event] = []
        self._listeners = list(listeners)

    def emit(self, event: Event, info: TrialInfo) -> None:
        self._events.append(event)
        for listener in self._listeners:
            listener(event, info)

    def take(self) -> list[Event]:
        events, self._events = self._events, []
        return events
