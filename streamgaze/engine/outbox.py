"""Where the engine's parts put their events."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from streamgaze.data import TrialInfo
from streamgaze.events import Event

Listener = Callable[[Event, TrialInfo], None]


class Outbox:
    """An event is complete when it is emitted. Each listener sees it at once, with the record of its trial."""

    def __init__(self, on_event: Listener | None, observer: Listener | None, observed: Iterable[type[Event]]) -> None:
        """`on_event` gets all events, and before it the `observer` gets those of the `observed` kinds."""
        self.events: list[Event] = []  # one that no listener gets may be put here directly
        self.reports_all = on_event is not None
        self.has_listeners = self.reports_all or observer is not None
        self._listeners = defaultdict[type[Event], list[Listener]](lambda: [on_event] if on_event else [])
        for kind in observed:
            self._listeners[kind] = [*filter(None, [observer, on_event])]

    def emit(self, event: Event, info: TrialInfo) -> None:
        self.events.append(event)
        for listener in self._listeners[type(event)]:
            listener(event, info)

    def __len__(self) -> int:
        return len(self.events)

    def move_last_to(self, place: int) -> None:
        self.events.insert(place, self.events.pop())

    def take(self) -> list[Event]:
        events, self.events = self.events, []
        return events
