"""The task's side of the live service."""

import warnings
from collections.abc import Callable, Iterable
from math import inf
from time import perf_counter
from typing import Any, TypeVar

import msgspec

from streamgaze import DEFAULT_ADDRESS, protocol
from streamgaze.client.connection import Connection
from streamgaze.client.inbox import Inbox
from streamgaze.errors import ServiceError
from streamgaze.events import DriftChecked, Event, Progress, Quality, Score, TrialResult, Trigger
from streamgaze.protocol import Do, Gaze, Health, Reply, StudySummary
from streamgaze.settings.aois import Aoi

E = TypeVar("E", bound=Event)

_GAZE_LASTS_S = 0.25
_BOUNDARIES = ("StartTrial", "EndTrial")


class Client:
    """A connection to one station of `streamgaze run`, for use from one thread.

    Only connecting, closing, and the calls that return an answer wait, each for at most `timeout_s`. Other commands
    return at once and are sent again until the service acknowledges them; a refusal comes as a `Status` event.
    A command's `at_s` says when something happened, on `time.perf_counter`, if that was not now.

    Args:
        address: The service's ZeroMQ address.
        station: Which station to follow, if the service has several.
        key: The key that the service printed, if it listens beyond this machine.
        timeout_s: How long a call may wait for the service, in seconds.
        history: Start from the oldest event that the service has kept, and not from now.
        gaze_hz: How many times a second `position` is updated.
        trigger_lasts_s: A trigger that is not read within this many seconds expires, as does one whose trial ends.

    Example:
        >>> import streamgaze as sg
        >>> with sg.Client() as gaze:
        ...     gaze.start_trial(trial="7", stimulus="matrix")
        ...     gaze.end_trial().trial
        '7'
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        station: str | None = None,
        key: str | None = None,
        timeout_s: float = 5.0,
        history: bool = False,
        gaze_hz: float = 60.0,
        trigger_lasts_s: float = 1.0,
    ) -> None:
        self._timeout_s = timeout_s
        self._inbox = Inbox(trigger_lasts_s)
        self._callbacks: list[tuple[type[Event], Callable[[Any], object]]] = []
        self._restorable: dict[str, dict[str, Any]] = {}  # what a restarted service has to be told again
        hello = protocol.Hello(protocol.VERSION, station=station, since=0 if history else None, gaze_hz=gaze_hz)
        self._link = link = Connection(address, key, hello, self._inbox.add, self._acknowledged, self._restore)
        try:
            if not link.wait_until(lambda: link.welcome, timeout_s):
                raise link.no_answer()
        except BaseException:
            link.close()
            raise
        self._closed = False

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._closed:
            return
        link, self._closed = self._link, True
        if not link.wait_until(lambda: not link.pending, self._timeout_s):
            warnings.warn(f"{len(link.pending)} commands never reached the service at {link.address}.", stacklevel=2)
        link.close()

    # Events

    def poll(self, timeout_s: float = 0.0) -> list[Event]:
        """The events since the last poll, as soon as there is any. Callbacks run here."""
        inbox, link = self._inbox, self._link
        if timeout_s > 0 and not inbox.events:
            until_s = perf_counter() + timeout_s
            while not inbox.events and timeout_s > 0:
                link.receive(timeout_s)
                timeout_s = until_s - perf_counter()
        else:
            link.receive()
        events = inbox.take()
        if self._callbacks:
            for event in events:
                for kind, callback in self._callbacks:
                    if isinstance(event, kind):
                        callback(event)
        return events

    def on(self, kind: type[E], callback: Callable[[E], object]) -> None:
        """Have `poll` call `callback` with each event of this class."""
        self._callbacks.append((kind, callback))

    def triggered(self, name: str) -> Trigger | None:
        """The trigger of this name, once, if it has just fired. It needs no `poll`."""
        self._link.receive()
        return self._inbox.take_trigger(name)

    # The latest

    @property
    def position(self) -> Gaze | None:
        """Where gaze is now; None if no usable sample is younger than a quarter of a second."""
        link = self._link
        link.receive()
        return link.gaze if link.gaze and perf_counter() - link.local_s(link.gaze.clock_s) < _GAZE_LASTS_S else None

    @property
    def aoi(self) -> str | None:
        """The AOI that is being fixated."""
        position = self.position
        return position.aoi if position else None

    @property
    def scores(self) -> dict[str, Score]:
        """Each model's latest score in this trial."""
        self._link.receive()
        return dict(self._inbox.scores)

    @property
    def quality(self) -> Quality | None:
        """None while no samples arrive."""
        return self._inbox.quality if self.connected else None

    @property
    def health(self) -> Health:
        self._link.receive()
        assert self._link.health
        return self._link.health

    @property
    def connected(self) -> bool:
        """Whether the service has been heard within the last second."""
        self._link.receive()
        return self._link.connected

    @property
    def stations(self) -> list[str]:
        assert self._link.welcome
        return self._link.welcome.stations

    # Commands

    def start_trial(self, trial: object = None, stimulus: object = None, *, at_s: float | None = None) -> None:
        """Start a trial, ending the running one. Unnamed trials are numbered."""
        self._do("StartTrial", at_s, trial=_text(trial), stimulus=_text(stimulus))

    def end_trial(self, *, at_s: float | None = None, wait: bool = True) -> TrialResult | None:
        """End the trial and wait for its result, about 0.15 s. With `wait=False` it comes as an event only."""
        request = self._do("EndTrial", at_s)
        return self._outcome(request, TrialResult) if wait else None

    def set_participant(self, participant: object) -> None:
        self._do("SetParticipant", None, participant=_text(participant))

    def set_aois(self, aois: Iterable[Aoi], *, replace: bool = False, at_s: float | None = None) -> None:
        """Add or move AOIs by name until the trial ends; between trials, for the next. `replace` drops the others."""
        self._do("SetAois", at_s, aois=list(aois), replace=replace)

    def respond(self, signal: bool, response: bool, *, at_s: float | None = None) -> None:
        """Report a yes/no answer: whether the right one was yes, and whether the participant's was."""
        self._do("Respond", at_s, signal=_truth("signal", signal), response=_truth("response", response))

    def note(self, text: str, *, at_s: float | None = None) -> None:
        self._do("Note", at_s, text=str(text))

    def check_drift(
        self, x_px: float, y_px: float, *, duration_s: float = 0.5, correct: bool = False, wait: bool = True
    ) -> DriftChecked | None:
        """Say that this point was looked at for the last `duration_s`. `correct` also removes a small drift."""
        request = self._do("CheckDrift", None, x_px=x_px, y_px=y_px, duration_s=duration_s, correct=bool(correct))
        return self._outcome(request, DriftChecked) if wait else None

    # Calls that wait

    def sync(self) -> None:
        """Wait until the service has acknowledged every command so far."""
        if not self._link.wait_until(lambda: not self._link.pending, self._timeout_s):
            raise self._link.no_answer()

    def wait_for_fixation(self, aoi: str, timeout_s: float, duration_s: float = 0.1) -> Gaze | None:
        """Wait until a fixation in `aoi` has lasted `duration_s`; None if `timeout_s` passes first."""
        link = self._link
        link.receive()
        link.gaze = None  # it may be from before the AOIs were set

        def reached() -> bool:
            position = None if link.pending else self.position
            return position is not None and position.aoi == aoi and (position.fixation_s or 0.0) >= duration_s

        return link.gaze if link.wait_until(reached, timeout_s) else None

    def progress(self) -> Progress | None:
        """The running trial's measures, scores and reasons so far."""
        return self._ask("progress", Progress | None)

    def aois(self) -> list[Aoi]:
        """The AOIs as they stand now."""
        return self._ask("aois", list[Aoi])

    def study(self) -> StudySummary:
        return self._ask("study", StudySummary)

    def _ask(self, what: str, kind: Any) -> Any:
        return msgspec.json.decode(self._link.reply_to(self._link.send(what), self._timeout_s).value, type=kind)

    def _do(self, kind: str, at_s: float | None, **fields: object) -> int:
        self._link.receive()
        request = self._link.send({"type": kind, **fields}, at_s)
        if kind in _BOUNDARIES:
            self._inbox.expect_boundary(starts=kind == "StartTrial")
        return request

    def _outcome(self, request: int, kind: type[E]) -> E:
        """The event that a command causes, which bears the command's stamp."""
        inbox = self._inbox
        stamp_s = self._link.reply_to(request, self._timeout_s).time_s or -inf
        if not self._link.wait_until(
            lambda: kind in inbox.last and inbox.last[kind].time_s >= stamp_s, self._timeout_s
        ):
            raise ServiceError(f"No {kind.__name__} came within {self._timeout_s:g} s. It may still come as an event.")
        return inbox.last.pop(kind)

    def _acknowledged(self, request: Do, reply: Reply) -> None:
        command, kind = request.command, request.command["type"]
        if kind in _BOUNDARIES and request.id > 0:
            self._inbox.boundary_at(reply.time_s)
        if reply.error:
            return
        kept = self._restorable
        another = kind == "SetParticipant" and kept.get(kind, command) != command
        if another or kind == "EndTrial" or (kind == "StartTrial" and kind in kept and request.id > 0):
            kept.pop("StartTrial", None)
            kept.pop("SetAois", None)
        if kind == "SetAois" and not command["replace"] and kind in kept:
            moved = {aoi.name for aoi in command["aois"]}
            command = kept[kind] | {"aois": [*(a for a in kept[kind]["aois"] if a.name not in moved), *command["aois"]]}
        kept[kind] = command

    def _restore(self) -> list[dict[str, Any]]:
        self._inbox.restart_clock()
        self._inbox.forget_gaze_scores()
        return [self._restorable[k] for k in ("SetParticipant", "StartTrial", "SetAois") if k in self._restorable]


def _text(name: object) -> str | None:
    return None if name is None else str(name)


def _truth(name: str, value: object) -> bool:
    if value not in (0, 1):
        raise ServiceError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
