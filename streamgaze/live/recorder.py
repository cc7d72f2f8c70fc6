"""A station's recordings: a file for each session, with all that the session needs and nothing of another's."""

import threading
from bisect import insort
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from msgspec.structs import replace

from streamgaze import events as ev
from streamgaze._util.threads import in_background
from streamgaze.commands import (
    AwaitFixation,
    ClockMoved,
    Command,
    Cut,
    EndSession,
    EndTrial,
    Finish,
    Lag,
    Marker,
    ReplaceAois,
    SetAois,
    SetParticipant,
    StartTrial,
)
from streamgaze.engine import Engine
from streamgaze.engine.task_aois import AoiCommand
from streamgaze.errors import OutputError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import Layout
from streamgaze.formats.xdf.session_writer import SessionWriter

# What a task or an experimenter may have acted on. Of the scores, those that change a label are kept too.
_SENT = (
    ev.Trigger,
    ev.TriggerWithheld,
    ev.TriggerShown,
    ev.TrialEvent,
    ev.TrialExcluded,
    ev.ParticipantSet,
    ev.ParticipantScore,
    ev.ParticipantSkill,
    ev.StrategyChanged,
    ev.PatternMatched,
    ev.LearnerMeasured,
    ev.DriftChecked,
    ev.Validated,
)
_SYNC_EVERY_S = 1.0


@dataclass
class _Held:
    command: Marker
    is_in_file: bool = False


class Recorder:
    """Takes each of the engine's inputs just after the events that it caused. Samples go straight to `file`.

    A `SetParticipant` waits in the engine for the samples before it. Until it applies, it is held back with the
    commands stamped after it, since they may belong in another file. `path_of` gives a session's file; without it,
    all sessions go into the first.
    """

    def __init__(self, engine: Engine, station: str, path: Path, path_of: Callable[[str], Path] | None) -> None:
        self._engine, self._station, self._path_of = engine, station, path_of
        self.file = self._new_file(path)
        self.file.create()
        self.is_used = False  # whether the file has any event, which makes it worth keeping without gaze
        self._ended: deque[SessionWriter] = deque()  # the files of earlier sessions, until the disk has taken them
        self._to_close: deque[SessionWriter] = deque()
        self._sync_error: OutputError | None = None
        self._held: list[_Held] = []
        self._markers: list[tuple[float, float, str]] = []  # the time that decides the file, the stamp and the text
        self._labels: dict[str, str | None] = {}
        # What the engine carries from one session into the next, which the next file must therefore repeat.
        self._stream: tuple[StreamDescription, Layout] | None = None
        self._lag: Lag | None = None
        self._next_aois: dict[tuple[str, str], AoiCommand] | None = {}  # by what each was last to say; None in a trial

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def next_change_s(self) -> float:
        """The stamp from which samples may belong in another file."""
        return self._held[0].command.time_s if self._held else inf

    def begin_stream(self, description: StreamDescription, layout: Layout) -> None:
        self._stream = description, layout
        self.file.begin_stream(description, layout)

    def marker(self, time_s: float, text: str) -> None:
        """An LSL marker as it came. It may name the next participant, so it too waits for its file."""
        self._markers.append((time_s, time_s, text))

    def status(self, time_s: float, text: str) -> None:
        """What the service said, which is of the last participant that it has heard of."""
        changes_s = [held.command.time_s for held in self._held if isinstance(held.command, SetParticipant)]
        self._markers.append((max(changes_s, default=-inf), time_s, text))

    def expect(self, command: SetParticipant) -> None:
        """Take a `SetParticipant`. Unlike other commands, it comes before its events."""
        time_s, next_s = command.time_s, self.next_change_s
        self._held[:0] = [_Held(other, True) for other in self._engine.waiting() if time_s < other.time_s < next_s]
        insort(self._held, _Held(command), key=_time_of)

    def command(self, command: Command) -> None:
        if isinstance(command, Marker) and command.time_s >= self.next_change_s:
            insort(self._held, _Held(command), key=_time_of)
            return
        if isinstance(command, ClockMoved):
            for held in self._held:
                held.command = replace(held.command, time_s=held.command.time_s + command.by_s)
        self._write(command)

    def sent(self, events: list[ev.Event], starts_session: bool) -> None:
        """Take events that went to clients. Only the first may be a `ParticipantSet`."""
        if isinstance(first := events[0], ev.ParticipantSet):
            self._release(first, starts_session)
        self.is_used = True
        for event in events:
            if type(event) is ev.Score:
                if event.label != self._labels.get(event.model):
                    self._labels[event.model] = event.label
                    self.file.sent(event)
            elif isinstance(event, _SENT):
                self._labels = {} if type(event) is ev.TrialStarted else self._labels
                self.file.sent(event)

    def flush(self) -> None:
        """Hand everything to the system. What doesn't fit on the disk waits in memory for the next call."""
        if self._held and not any(isinstance(command, SetParticipant) for command in self._engine.waiting()):
            self._write_held(lambda _: False)  # it changed nothing, and so made no event
        self._write_markers(self.next_change_s)
        try:
            while self._ended:
                self._ended[0].flush()
                self._to_close.append(self._ended.popleft())
        finally:
            self.file.flush()
        if self._sync_error:
            raise self._sync_error

    def sync(self) -> None:
        """Wait for the disk, which takes too long for the thread that reads gaze."""
        try:
            while self._to_close:
                self._to_close.popleft().close()
            self.file.sync()
        except OutputError as error:
            self._sync_error = error
        else:
            self._sync_error = None

    def close(self) -> None:
        """Close every file, and then raise for all that could not be finished."""
        self._write_markers(inf)
        failures = []
        for file in (*self._to_close, *self._ended, self.file):
            try:
                file.close()
            except OutputError as error:
                failures.append(str(error))
        if failures:
            raise OutputError("\n".join(failures))

    def _release(self, event: ev.ParticipantSet, starts_session: bool) -> None:
        """Write the `SetParticipant` that has just applied, and what was held behind it up to the next."""
        self._write_held(lambda command: isinstance(command, SetParticipant) and command.time_s >= event.time_s)
        change = self._held.pop(0).command
        if starts_session and self._path_of:
            self._begin_session(self._path_of(event.session), event.time_s)
            self._write(replace(change, new_session=True))
            self._write(Finish(event.time_s))  # applies it, so that no late command can get ahead of it
        else:
            self._write(change)
        self._write_held(lambda command: isinstance(command, SetParticipant))

    def _write_held(self, stops_at: Callable[[Marker], bool]) -> None:
        while self._held and not stops_at(self._held[0].command):
            if not (held := self._held.pop(0)).is_in_file:
                self._write(held.command)

    def _begin_session(self, path: Path, time_s: float) -> None:
        self._write_markers(time_s)
        self.file.command(EndSession(time_s))
        self._ended.append(self.file)
        self.file, self._labels = self._new_file(path), {}
        with suppress(OutputError):  # `flush` tries again, and reports it
            self.file.create()
        if self._stream:
            self.file.begin_stream(*self._stream)
        aois = {id(command): command for command in (self._next_aois or {}).values()}.values()
        for command in (*aois, *([self._lag] if self._lag else [])):
            self.file.command(command)
        self._next_aois = self._next_aois or {}
        for held in self._held:
            held.is_in_file = False

    def _write(self, command: Command) -> None:
        self.file.command(command)
        if isinstance(command, Lag):
            self._lag = command
        elif isinstance(command, StartTrial):
            self._next_aois = None
        elif isinstance(command, EndTrial | Finish | Cut):
            self._next_aois = self._next_aois or {}
        elif isinstance(command, ReplaceAois) and self._next_aois:
            self._next_aois = {}
        elif isinstance(command, SetAois | AwaitFixation) and self._next_aois is not None:
            if isinstance(command, AwaitFixation):
                subjects = [("awaited", command.aoi)]
            else:
                subjects = [("replaced", "")] * command.replace + [("set", aoi.name) for aoi in command.aois]
            for subject in subjects:  # popped first, so that the commands stay in order
                self._next_aois.pop(subject, None)
                self._next_aois[subject] = command

    def _write_markers(self, until_s: float) -> None:
        for whose_s, time_s, text in self._markers:
            if whose_s < until_s:
                self.file.marker(time_s, text)
        self._markers = [marker for marker in self._markers if marker[0] >= until_s]

    def _new_file(self, path: Path) -> SessionWriter:
        return SessionWriter(path, self._engine.study.to_json(), self._station, keeps_sent=True)


def syncing(recorders: list[Recorder]) -> AbstractContextManager[None]:
    """Put the recordings on the disk once a second, in a thread of its own."""

    def sync(stopping: threading.Event) -> None:
        while not stopping.wait(_SYNC_EVERY_S):
            for recorder in recorders:
                recorder.sync()

    return in_background(sync)


def _time_of(held: _Held) -> float:
    return held.command.time_s
