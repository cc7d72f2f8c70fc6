"""One tracker's engine, recording and clients. Whatever the engine takes is recorded, in that order."""

from collections.abc import Callable
from itertools import pairwise
from math import inf
from secrets import randbits
from time import perf_counter

import numpy as np
from msgspec.structs import replace

from streamgaze._util.lsl import local_clock
from streamgaze.commands import Command, Finish, Idle, MarkTrial, SetParticipant, StartTrial
from streamgaze.data import Floats
from streamgaze.engine import Engine
from streamgaze.engine.accuracy import Accuracy
from streamgaze.engine.trial_log import TrialLog
from streamgaze.errors import OutputError
from streamgaze.events import Event, ParticipantSet, Status, TrialEvent, TrialResult, TrialStarted
from streamgaze.formats.streams.layout import Layout
from streamgaze.live.arms import Arms
from streamgaze.live.clock import StreamClock
from streamgaze.live.lsl_out import LslOut
from streamgaze.live.publisher import Channel
from streamgaze.live.recorder import Recorder
from streamgaze.live.sessions import SessionNames
from streamgaze.live.tasks import Tasks
from streamgaze.protocol import Gaze, Sample
from streamgaze.record.status import EXPERIMENTER

_REPEAT_AFTER_S = 10.0
_DRAWN_EVENTS = 50_000  # over an hour of trials with two models
_SEED_BITS = 48


class Station:
    """`session` is the name of the first session, which has no participant yet, and `names` gives later ones theirs."""

    def __init__(
        self,
        engine: Engine,
        channel: Channel,
        writer: Recorder | None,
        session: str,
        names: SessionNames,
        lsl_out: LslOut | None,
        log: Callable[[str], None],
        arms: Arms | None = None,
    ) -> None:
        self.name, self.channel, self.writer, self.engine = channel.station, channel, writer, engine
        self.clock = StreamClock()
        self.tasks = Tasks(self)
        self.samples = 0
        self.too_late = 0  # how many samples came after the engine had gone on without them
        self.passed_s = -inf  # the latest start or end, of a trial or a session, that did not wait for its samples
        self.recording_error: str | None = None
        self.session_start_s = -inf
        self.owes_health = False  # whether clients should hear of a new participant before the next heartbeat
        self.last_started: TrialStarted | None = None
        self.trials = TrialLog(engine, _DRAWN_EVENTS)  # the present session's
        self.accuracy = Accuracy(engine.study.settings.validation)
        self._session, self._names = session, names
        self._is_unclaimed = True  # whether the latest session to be named has neither a participant nor a trial
        self._latest_session = session
        self._lsl_out, self._log, self._arms = lsl_out, log, arms
        self._said_s: dict[str, float] = {}
        self._gaze_sent_s = -inf
        self._unsent: list[Sample] = []  # the engine fills it only while a client wants every sample
        self._next_sample = 0
        for command in (
            SetParticipant(self.now_s(), None, session, seed=randbits(_SEED_BITS)),
            Finish(self.now_s()),
        ):  # the second applies the first
            engine.feed(command)
            if writer:
                writer.command(command)

    def now_s(self) -> float:
        return self.clock.now_s(local_clock())

    @property
    def samples_taken(self) -> int:
        """How many the engine has accepted."""
        return self.samples - self.engine.discarded - self.too_late

    def send_every_sample(self) -> None:
        """From now on, and for as long as any subscriber wants them."""
        self._next_sample = self.samples_taken
        self.engine.keep_samples(self._unsent.append)

    def sample(self, time_s: float, values: list[float], layout: Layout, offset_s: float) -> None:
        self.samples += 1
        try:
            x, y, right_x, right_y, pupil, distance_mm, right_pupil = layout.point(values)  # a starred call is slower
            if events := self.engine.push(time_s, x, y, right_x, right_y, pupil, distance_mm, right_pupil):
                self._publish(events)
            if self._unsent:
                self._send_samples()
        finally:  # last, since the sample may have begun another session
            if self.writer:
                self.writer.file.sample(time_s, values, offset_s)

    def chunk(self, time_s: Floats, raw: np.ndarray, layout: Layout, offset_s: float) -> None:
        if self.writer and (time_s >= self.writer.next_change_s).any():
            for stamp_s, values in zip(time_s.tolist(), raw.tolist(), strict=True):
                self.sample(stamp_s, values, layout, offset_s)
            return
        self.samples += len(time_s)
        try:
            if events := self.engine.feed(layout.samples(time_s, raw)):
                self._publish(events)
            if self._unsent:
                self._send_samples()
        finally:
            if self.writer:
                self.writer.file.samples(time_s, raw, offset_s)

    def late_sample(self, time_s: float, values: list[float], offset_s: float) -> None:
        """One stamped before `passed_s` would count in the wrong trial now. It is recorded, if its session still is."""
        self.samples += 1
        self.too_late += 1
        if self.writer and time_s >= self.session_start_s:
            self.writer.file.sample(time_s, values, offset_s)

    def command(self, command: Command) -> None:
        """A command that the engine refuses raises, and is not recorded."""
        if isinstance(command, SetParticipant):
            command, self.owes_health = self._with_session(command), True
            command.seed = randbits(_SEED_BITS) if command.seed is None else command.seed
        events = self.engine.feed(command)
        if self.writer and isinstance(command, SetParticipant):
            self.writer.expect(command)
        try:
            if events:
                self._publish(events)
        finally:
            if self.writer and not isinstance(command, SetParticipant):
                self.writer.command(command)
        if isinstance(command, Idle):
            boundaries_s = (event.time_s for event in events if isinstance(event, TrialEvent | ParticipantSet))
            self.passed_s = max([self.passed_s, *boundaries_s])
        elif isinstance(command, StartTrial):
            self._is_unclaimed = False
            if self.clock.in_doubt:
                self.command(MarkTrial(command.time_s, "clock_drift"))

    def with_arm(self, command: SetParticipant) -> SetParticipant:
        """For a participant who is really there. One in a replay takes no place in an arm."""
        command.arm_is_random = False
        if self._arms:
            self._arms.place(command, self.status)
        return command

    def status(self, state: str, message: str) -> None:
        time_s = self.now_s()
        self.channel.publish([Status(time_s, time_s, state, message)])  # type: ignore[arg-type]
        self._log(message)
        if self.writer:
            self.writer.status(time_s, f"{state}: {message}")

    def complain(self, state: str, message: str, topic: str | None = None) -> bool:
        """A status that may keep coming, and is repeated only now and then. False if it was held back."""
        now_s, topic = perf_counter(), topic or message
        if due := now_s - self._said_s.get(topic, -inf) > _REPEAT_AFTER_S:
            self._said_s = {key: at_s for key, at_s in self._said_s.items() if now_s - at_s <= _REPEAT_AFTER_S}
            self._said_s[topic] = now_s
            self.status(state, message)
        return due

    def send_gaze(self, clock_s: float) -> None:
        due = [subscriber for subscriber in self.channel.subscribers if subscriber.gaze_due_s <= clock_s]
        latest = self.engine.latest_gaze() if due else None
        if latest is None or latest[0] == self._gaze_sent_s:
            return
        self._gaze_sent_s, fixation = latest[0], self.engine.fixating()
        taken_s = clock_s - max(self.clock.age_s(latest[0], local_clock()), 0.0)
        aoi, fixation_s = (fixation.aoi, fixation.duration_s) if fixation else (None, None)
        self.channel.send(Gaze(self.name, taken_s, *latest, aoi, fixation_s, self.engine.pupil()), due)
        for subscriber in due:
            subscriber.had_gaze(clock_s)

    def flush(self) -> None:
        if self.writer is None:
            return
        try:
            self.writer.flush()
        except OutputError as error:
            self.recording_error = str(error)
            self.complain("error", f"NOT RECORDING. {error}", topic="recording")
        else:
            if self.recording_error:
                self.recording_error = None
                self.status("recovered", f"Recording to {self.writer.path} again.")

    def finish(self) -> None:
        self.command(Finish(self.now_s()))

    def _send_samples(self) -> None:
        if not self.channel.publish_samples(self._next_sample, self._unsent):
            self.engine.keep_samples(None)
        self._next_sample += len(self._unsent)
        self._unsent.clear()

    def _with_session(self, command: SetParticipant) -> SetParticipant:
        """Name the session that may start. The gaze from before a name was given, such as a calibration, joins it."""
        before = self.engine.info_at(command.time_s).participant
        if before is None and command.participant is None and not command.new_session:
            return replace(command, session=None)  # nothing changes
        if not self._is_unclaimed:
            self._latest_session = self._names.new()
        self._is_unclaimed = command.participant is None
        return replace(command, session=self._latest_session)

    def _publish(self, events: list[Event]) -> None:
        if ParticipantSet in map(type, events):
            changes = [number for number, event in enumerate(events) if type(event) is ParticipantSet]
            for first, stop in pairwise(sorted({0, *changes, len(events)})):
                self._send(events[first:stop])
        else:
            self._send(events)

    def _send(self, events: list[Event]) -> None:
        first, starts_session = events[0], False
        if type(first) is ParticipantSet:
            self.owes_health, starts_session = True, first.session != self._session
            if starts_session:
                self._session, self.session_start_s, self.last_started = first.session, first.time_s, None
                self.channel.begin_history()
                self.trials = TrialLog(self.engine, _DRAWN_EVENTS)
                self.accuracy = Accuracy(self.engine.study.settings.validation)
        self.channel.publish(events)
        if writer := self.writer:
            file = writer.file
            writer.sent(events, starts_session)
            if writer.file is not file:
                self._log(f"Recording to {writer.path}")
        if self._lsl_out:
            self._lsl_out.send(events)
        for event in events:
            self.trials.take(event)
            self.accuracy.take(event)
            if type(event) is TrialStarted:
                self.last_started = event
                is_meant = event.stimulus is None and event.started_by == EXPERIMENTER
                if not is_meant and (warning := self.engine.study.missing_aois(event.stimulus)):
                    self.complain("warning", warning)
            if type(event) is TrialResult and (warning := self.engine.study.missing_variables(event.variables)):
                self.complain("warning", warning)
