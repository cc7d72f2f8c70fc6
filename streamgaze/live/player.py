"""A time line to LSL, at its own pace or another."""

import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from math import inf

import msgspec
import numpy as np

from streamgaze._util.interrupts import uninterrupted
from streamgaze._util.lsl import pylsl
from streamgaze.commands import EndTrial, Marker, Note, SetParticipant, SetVariables, StartTrial
from streamgaze.data import Samples
from streamgaze.errors import FileFormatError
from streamgaze.formats.recording import Recording
from streamgaze.live.inlets import END_OF_REPLAY
from streamgaze.replay.faults import Faults
from streamgaze.replay.timeline import Timed, shifted
from streamgaze_drivers.outlet import SAMPLE_COLUMNS, GazeOutlet

# Markers travel in a stream of their own, so they go this much earlier than the samples of their time.
_LEAD_S = 0.25
_LEAST_SLEEP_S, _LONGEST_SLEEP_S = 0.001, 0.05


class Player:
    """Participants become `replay-1`, `replay-2` and so on, and notes stay behind: LSL is open to the network.

    A variable may say who someone is, so only those in `variables` are sent.
    """

    def __init__(
        self,
        name: str,
        speed: float,
        markers: bool,
        recording: Recording,
        faults: Faults,
        variables: Collection[str] = (),
    ) -> None:
        self.sent, self._variables = 0, variables
        self._name, self._speed, self._recording, self._faults = name, speed, recording, faults
        self._id = f"streamgaze-replay-{os.urandom(6).hex()}"
        info = pylsl.StreamInfo(f"{name}-markers", "Markers", 1, pylsl.IRREGULAR_RATE, "string", f"{self._id}-markers")
        self._markers, self._with_markers = pylsl.StreamOutlet(info, max_buffered=3600), markers
        self._commands: deque[Marker] = deque()
        self._samples: deque[Samples] = deque()
        self._read_s = -inf  # how far the time line has been read

    def play(self, items: Iterable[Timed], wait_s: float, log: Callable[[str], None]) -> None:
        """Wait up to `wait_s` for a consumer, so that it gets the first sample, and then send everything."""
        self._items: Iterator[Timed] | None = _anonymous(items, self._variables)
        while self._items and not self._samples:
            self._read_until(self._read_s)
        if not self._samples:
            raise FileFormatError("There are no samples to replay. Check the participant, trial and range.")
        steps_s = np.diff(self._samples[0].time_s)
        self._rate_hz = round(min(1 / np.median(steps_s[steps_s > 0]), 10_000), 1) if (steps_s > 0).any() else 0.0
        self._gaze = self._open()
        try:
            log(f"Waiting up to {wait_s:g} s for a consumer of {self._name!r}.")
            until_s = time.monotonic() + wait_s
            while not self._gaze.have_consumers() and time.monotonic() < until_s:
                time.sleep(0.01)
            if self._with_markers and self._gaze.have_consumers():
                self._markers.wait_for_consumers(1.0)
            log("Playing.")
            self._pace()
        finally:
            self._markers.push_sample([f"{END_OF_REPLAY}{self._gaze.sent}"])
            self._gaze.close()

    def _pace(self) -> None:
        began_s, speed = pylsl.local_clock() + _LEAD_S, self._speed
        jump_s = self._faults.clock_jump[0] if self._faults.clock_jump else inf
        away_s, away_for_s = self._faults.disconnection or (inf, 0.0)
        while self._items or self._samples or self._commands:
            now_s = (pylsl.local_clock() - began_s) * speed
            self._read_until(now_s + _LEAD_S * speed)
            markers_until_s = now_s + _LEAD_S * speed if now_s > jump_s else min(now_s + _LEAD_S * speed, jump_s)
            while self._commands and self._commands[0].time_s <= markers_until_s:
                self._send_marker(shifted(self._faults.jumped(self._commands.popleft()), began_s))
            next_s = self._send_samples(now_s, began_s)
            if now_s >= away_s:
                self._reconnect_at(began_s + (away_s + away_for_s) / speed)
                away_s = inf
            time.sleep(min(max((next_s - now_s) / speed, _LEAST_SLEEP_S), _LONGEST_SLEEP_S))

    def _read_until(self, time_s: float) -> None:
        while self._items and self._read_s <= time_s:
            item = next(self._items, None)
            if item is None:
                self._items = None
            elif isinstance(item, Samples):
                self._samples.append(item)
                self._read_s = max(self._read_s, float(item.time_s[-1]))
            else:
                self._commands.append(item)

    def _send_samples(self, now_s: float, began_s: float) -> float:
        """Send those that are due, and return when the next one is."""
        while self._samples:
            samples = self._samples[0]
            ahead_s = samples.time_s[:4096] - now_s
            later = np.flatnonzero(ahead_s > 0)
            count = later[0] if len(later) else len(ahead_s)
            if count:
                due = samples[:count]
                columns = (
                    due.x_px,
                    due.y_px,
                    due.right_x_px,
                    due.right_y_px,
                    due.pupil,
                    due.distance_mm,
                    due.right_pupil,
                )
                rows = np.column_stack([np.full(count, np.nan) if column is None else column for column in columns])
                with uninterrupted():  # the service knows the replay's end only by the exact number of its samples
                    self._gaze.push_chunk(rows, self._faults.jumped(due).time_s + began_s)
                    self.sent += count
            if count == len(samples):
                self._samples.popleft()
                continue
            self._samples[0] = samples[count:]
            if len(later):
                return float(samples.time_s[count])
        return inf

    def _send_marker(self, command: Timed) -> None:
        if self._with_markers:
            fields = msgspec.to_builtins(command)
            stamp_s = fields.pop("time_s")
            self._markers.push_sample([msgspec.json.encode(fields).decode()], stamp_s)

    def _reconnect_at(self, local_s: float) -> None:
        self._gaze.close()
        time.sleep(max(local_s - pylsl.local_clock(), 0.0))
        self._gaze = self._open()

    def _open(self) -> GazeOutlet:
        return GazeOutlet(
            self._name,
            unit="pixels",
            channels=SAMPLE_COLUMNS,
            rate_hz=self._rate_hz,
            pupil_unit=self._recording.pupil_unit or "",
            scene_camera=self._recording.scene_camera,
            source_id=self._id,
            extra={"speed": self._speed, "markers": f"{self._id}-markers"},
        )


def _anonymous(items: Iterable[Timed], variables: Collection[str]) -> Iterator[Timed]:
    aliases: dict[str | None, str] = {}
    yield SetParticipant(0.0, None)  # whoever was replayed before is forgotten
    for item in items:
        if isinstance(item, SetParticipant):
            alias = aliases.setdefault(item.participant, f"replay-{len(aliases) + 1}") if item.participant else None
            tested = {name: value for name, value in item.variables.items() if name in variables}
            yield SetParticipant(item.time_s, alias, new_session=item.new_session, variables=tested, seed=item.seed)
        elif isinstance(item, StartTrial | EndTrial | SetVariables):
            yield msgspec.structs.replace(item, variables={k: v for k, v in item.variables.items() if k in variables})
        elif not isinstance(item, Note):
            yield item
