"""The simulated solver can't see the screen, so it learns from the service what the task shows."""

import threading
from contextlib import AbstractContextManager, suppress
from functools import partial
from queue import SimpleQueue

from streamgaze._util.threads import in_background
from streamgaze.client import Client
from streamgaze.errors import ServiceError
from streamgaze.events import Event, TrialResult, TrialStarted, Trigger

_CONNECT_S, _POLL_S = 0.5, 0.1


def watching(address: str, station: str | None, seen: SimpleQueue[Event]) -> AbstractContextManager[None]:
    """Put the trials' starts and ends, and the triggers, in `seen`. It stays empty while there is no service."""
    connect = partial(Client, address, station=station, timeout_s=_CONNECT_S, gaze_hz=0)

    def follow(client: Client, stopping: threading.Event) -> None:
        while not stopping.is_set():
            for event in client.poll(_POLL_S):
                if isinstance(event, TrialStarted | TrialResult | Trigger):
                    seen.put(event)

    def watch(stopping: threading.Event) -> None:
        while not stopping.is_set():
            # With the history, a trial that began while this was connecting is known too.
            with suppress(ServiceError), connect(history=True, experimenter=True) as client:
                follow(client, stopping)
            stopping.wait(_POLL_S)

    return in_background(watch, daemon=True)
