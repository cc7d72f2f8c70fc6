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

    def __len__(self) -> int:
        return len(self._events)

    def move_last_to(self, place: int) -> None:
        self._events.insert(place, self._events.pop())

    @property
    def has_listeners(self) -> bool:
        return bool(self._listeners)

    def extend(self, events: list[Event]) -> None:
        """Emit many at once. Only for an outbox without listeners."""
        self._events += events

    def take(self) -> list[Event]:
        events, self._events = self._events, []
        return events
