"""One tracker's engine, recording and clients. Whatever the engine takes is recorded, in that order."""

from collections.abc import Callable
from math import inf
from time import perf_counter

import numpy as np
from pylsl import local_clock

from streamgaze.commands import Command, Finish
from streamgaze.data import Floats
from streamgaze.engine import Engine
from streamgaze.errors import OutputError
from streamgaze.events import Event, Status, TrialStarted
from streamgaze.formats.streams.layout import Layout
from streamgaze.formats.xdf.session_writer import SessionWriter
from streamgaze.live.clock import StreamClock
from streamgaze.live.lsl_out import LslOut
from streamgaze.live.publisher import Channel
from streamgaze.protocol import Gaze
from streamgaze.study import Study

_REPEAT_AFTER_S = 10.0


class Station:
    def __init__(
        self,
        study: Study,
        channel: Channel,
        writer: SessionWriter | None,
        lsl_out: LslOut | None,
        log: Callable[[str], None],
    ) -> None:
        self.name, self.channel, self.writer = channel.station, channel, writer
        self.engine = Engine(study)
        self.clock = StreamClock()
        self.samples = 0
        self.used = False  # whether there is anything worth keeping, other than samples
        self.recording_error: str | None = None
        self._lsl_out, self._log = lsl_out, log
        self._said_s: dict[str, float] = {}
        self._gaze_sent_s = -inf

    def now_s(self) -> float:
        return self.clock.now_s(local_clock())

    def sample(self, time_s: float, values: list[float], layout: Layout, offset_s: float) -> None:
        self.samples += 1
        if self.writer:
            self.writer.sample(time_s, values, offset_s)
        x_px, y_px, right_x_px, right_y_px, pupil, distance_mm = layout.point(values)  # a starred call is slower
        if events := self.engine.push(time_s, x_px, y_px, right_x_px, right_y_px, pupil, distance_mm):
            self._publish(events)

    def chunk(self, time_s: Floats, raw: np.ndarray, layout: Layout, offset_s: float) -> None:
        self.samples += len(time_s)
        if self.writer:
            self.writer.samples(time_s, raw, offset_s)
        if events := self.engine.feed(layout.samples(time_s, raw)):
            self._publish(events)

    def command(self, command: Command) -> None:
        """A command that the engine refuses raises, and is not recorded."""
        events = self.engine.feed(command)
        if self.writer:
            self.writer.command(command)
        if events:
            self.used = True
            self._publish(events)

    def status(self, state: str, message: str) -> None:
        time_s = self.now_s()
        self.channel.publish([Status(time_s, time_s, state, message)])  # type: ignore[arg-type]
        self._log(message)
        if self.writer:
            self.writer.marker(time_s, f"{state}: {message}")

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
        fixating = (fixation.aoi, fixation.duration_s) if fixation else (None, None)
        self.channel.send(Gaze(self.name, taken_s, *latest, *fixating), due)
        for subscriber in due:
            subscriber.gaze_due_s = max(subscriber.gaze_due_s + subscriber.gaze_every_s, clock_s)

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

    def _publish(self, events: list[Event]) -> None:
        self.channel.publish(events)
        if self._lsl_out:
            self._lsl_out.send(events)
        for event in events:
            if type(event) is TrialStarted and (warning := self.engine.study.missing_aois(event.stimulus)):
                self.complain("warning", warning)
