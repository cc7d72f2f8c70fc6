"""Where the engine's parts put their events."""

from collections.abc import Callable, Mapping
from typing import Any

from streamgaze.data import TrialInfo
from streamgaze.events import Event

Listener = Callable[[Event, TrialInfo], None]
Observers = Mapping[type[Event], Callable[[Any, TrialInfo], None]]


class Outbox:
    """An event is complete when it is emitted. Each listener sees it at once, with the record of its trial."""

    def __init__(self, on_event: Listener | None, observers: Observers) -> None:
        """`on_event` gets all events, and before it each of the `observers` gets those of its kind."""
        self.events: list[Event] = []  # one that no listener gets may be put here directly
        self.reports_all = on_event is not None
        self.has_listeners = self.reports_all or bool(observers)
        self._on_event, self._observers = on_event, observers

    def emit(self, event: Event, info: TrialInfo) -> None:
        self.events.append(event)
        if (kind := type(event)) in self._observers:
            self._observers[kind](event, info)
        if self._on_event:
            self._on_event(event, info)

    def __len__(self) -> int:
        return len(self.events)

    def move_last_to(self, place: int) -> None:
        self.events.insert(place, self.events.pop())

    def take(self) -> list[Event]:
        events, self.events = self.events, []
        return events
