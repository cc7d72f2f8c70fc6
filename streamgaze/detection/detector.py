"""The online detector: samples in, eye movements and data quality out. It knows nothing of trials."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from math import inf, nan, trunc
from typing import Any

import numpy as np

from streamgaze.commands import CheckDrift
from streamgaze.data import Samples
from streamgaze.detection import state as layout
from streamgaze.detection.drift import LONGEST_CHECK_S, check_drift
from streamgaze.detection.geometry import Geometry
from streamgaze.detection.kernel import compiled
from streamgaze.detection.quality import Totals, doubtful_quality
from streamgaze.detection.state import (
    BLOCK,
    MASK,
    PUSH,
    PUSH_ONE,
    RING,
    TOLERANCE_S,
    State,
)
from streamgaze.detection.velocity import FIRST_NOISE_DEG
from streamgaze.events import (
    Blink,
    ClockJumped,
    DriftChecked,
    Event,
    Fixation,
    FixationStarted,
    Pursuit,
    PursuitStarted,
    Quality,
    Saccade,
    SaccadeStarted,
    TrackingLost,
    TrackingResumed,
)
from streamgaze.settings.detector import DetectorSettings, QualitySettings
from streamgaze.settings.screen import Screen

_EYES = {"average": layout.NEITHER, "left": layout.LEFT, "right": layout.RIGHT, "both": layout.BOTH}
_NUMBERS_AT = State.numbers.offset // 8


class PursuitLeg(Fixation):
    """A short stretch of a pursuit, with its mean position. The engine counts it as dwell, and never sends it."""


class Detector:
    """Its events depend on the samples and their order, never on how they were split over calls."""

    def __init__(self, screen: Screen, settings: DetectorSettings, quality: QualitySettings) -> None:
        self._geometry = Geometry(screen)
        self._max_correction_deg = quality.max_correction_deg
        values = settings.resolved()

        memory = array("d", [0.0]) * (layout.LAYOUT.itemsize // 8)
        self._record: np.ndarray = np.frombuffer(memory, layout.LAYOUT)
        state = self._state = State.from_buffer(memory)
        for name, value in values.items():
            setattr(state, name, _EYES[value] if name == "eye" else value)
        state.quality_window_s, state.max_loss, state.min_rate_hz = (
            quality.window_s,
            quality.max_loss,
            quality.min_rate_hz,
        )
        state.max_off_screen, state.max_rms_deg = quality.max_off_screen, quality.max_rms_deg
        state.centre_x, state.centre_y = self._geometry.centre_px
        state.tan_per_x, state.tan_per_y = self._geometry.tan_per_px
        state.distance_mm, state.nearness = screen.distance_mm or 0.0, 1.0
        state.rate_hz, state.interval_s, state.limit_s = 60.0, 1 / 60, 0.15  # until two stamps tell
        state.quick_x = state.quick_y = state.noise = FIRST_NOISE_DEG
        state.step_noise = state.jerk = FIRST_NOISE_DEG
        state.jitter_x, state.jitter_y = self._geometry.px_per_deg  # cautious, until it has been measured
        state.lag = 1
        self._inbox, self._log = self._record["inbox"][0], self._record["log"][0]
        self._kinds = self._record["kinds"][0].data
        numbers: Any = iter(memory)
        self._seek, self._source_of = numbers.__setstate__, _event_sources(numbers).__getitem__
        self._log_s = self._log["time_s"].data
        self._given = self._record["given"][0].data
        self._record["given"] = 1
        self._loaded: tuple[Samples | None, int, int] = None, 0, 0
        self._advance = partial(compiled(), self._record)
        # Takes the seven numbers of a sample and returns a count for `events`, with no Python frame of its own.
        self.take_one: Callable[..., int] = partial(self._advance, PUSH_ONE)
        self.finish()

    def push_one(
        self,
        time_s: float,
        x_px: float,
        y_px: float,
        right_x_px: float = nan,
        right_y_px: float = nan,
        pupil: float = nan,
        distance_mm: float = nan,
    ) -> list[Event]:
        return self.events(self.take_one(time_s, x_px, y_px, right_x_px, right_y_px, pupil, distance_mm))

    def events(self, count: int) -> list[Event]:
        """Read the outbox. No Python code runs for most events, which would take longer than finding them."""
        self._seek(_NUMBERS_AT)
        return [*map(next, map(self._source_of, self._kinds[:count]))]

    def push(self, samples: Samples, first: int = 0, until_s: float = inf) -> tuple[list[Event], int]:
        """Take the rows from `first`, and return their events and the next row.

        It stops before a row that it believes to be stamped `until_s` or later, and after one that made the clock jump.
        """
        events: list[Event] = []
        state, total = self._state, len(samples.time_s)
        while first < total:
            loaded, start, stop = self._loaded
            if not (loaded is samples and start < first < stop):  # else it goes on where it stopped
                start, stop = self._load(samples, first)
            count = self._advance(PUSH, until_s, 1 + first - start, 1 + stop - start, nan, nan, nan, nan)
            if count:
                events += self.events(count)
            first = start + state.next_row - 1
            if state.jumped or (first < stop and count < layout.FULL):
                return events, first
        self._loaded = None, 0, 0
        return events, first

    def believes(self, time_s: float) -> bool:
        """Whether a sample with this stamp would count as time passing, and not as a stray."""
        return bool(self._do(layout.JUDGE, time_s))

    def interrupt(self, time_s: float) -> list[Event]:
        """Time has reached `time_s` without samples, which ends the fixation in progress."""
        return self.events(self._do(layout.INTERRUPT, time_s))

    def finish(self) -> list[Event]:
        """End the fixation in progress. The next sample may have any stamp; the noise level and rate are kept."""
        return self.events(self._do(layout.FINISH))

    def current(self) -> Fixation | None:
        """The fixation whose start has been announced, or the latest leg of a pursuit, as far as it is known."""
        events = self.events(self._do(layout.DESCRIBE))
        return events[0] if events else None  # type: ignore[return-value]

    def latest(self) -> tuple[float, float, float] | None:
        """The stamp and position of the last usable sample, with the eyes combined and drift corrected."""
        state = self._state
        x_px, y_px = state.gaze_x + state.correction_x, state.gaze_y + state.correction_y
        return (state.gaze_s, x_px, y_px) if state.gaze_s < inf else None

    @property
    def last_s(self) -> float | None:
        """The last accepted stamp; None before the first and after `finish`."""
        return self._state.last_s if self._state.last_s < inf else None

    @property
    def tracking_lost(self) -> bool:
        return bool(self._state.lost_told)

    @property
    def discarded(self) -> int:
        """How many samples were refused, for a stamp that was no number, out of order or the first of a jump."""
        return self._state.discarded

    def totals_at(self, time_s: float) -> Totals:
        """The totals over the samples before `time_s`, which may lie up to a second back. `finish` forgets the past."""
        state, rows = self._state, self._rows_before(time_s)
        precision = self._precision_at(time_s)
        if rows:
            stamp_s, x, _, interval_s, limit_s, lost, off_screen, seen_s = self._log[rows[-1] & MASK].item()
            if x == x:  # the last sample lasts until the next was due
                seen_s += time_s - stamp_s if time_s - stamp_s <= limit_s + TOLERANCE_S else interval_s
            return Totals(rows.stop, rows.stop - lost, off_screen, seen_s, *precision)
        samples = rows.start
        if samples == state.logged:
            return Totals(samples, samples - state.lost, state.off_screen, state.seen_s, *precision)
        # Before the first logged sample: its totals, without the sample itself.
        _, x, y, _, _, lost, off_screen, seen_s = self._log[samples & MASK].item()
        outside = abs(x - state.centre_x) > state.centre_x or abs(y - state.centre_y) > state.centre_y
        return Totals(samples, samples - lost + (x != x), off_screen - outside, seen_s, *precision)

    def quality_between(self, start: Totals, end: Totals, start_s: float, end_s: float, detected_s: float) -> Quality:
        self._state.asked[:] = (start_s, *start), (end_s, *end)
        (quality,) = self.events(self._do(layout.MEASURE))
        assert isinstance(quality, Quality)
        quality.detected_s = detected_s
        return quality

    def check_drift(self, command: CheckDrift) -> DriftChecked:
        """Measure accuracy at a target. A correction shifts the positions of later events, and no sample."""
        first = self._rows_before(command.time_s - min(command.duration_s, LONGEST_CHECK_S)).stop
        logged = self._log[np.arange(first, self._rows_before(command.time_s).stop) & MASK]
        gaze = np.column_stack([logged["x"], logged["y"]])
        detected_s = max(command.time_s, self._state.last_s)  # a NaN in second place loses
        checked = check_drift(
            command,
            gaze[~np.isnan(gaze[:, 0])],
            (self._state.correction_x, self._state.correction_y),
            self._geometry,
            self._max_correction_deg,
            detected_s,
        )
        self._state.correction_x, self._state.correction_y = checked.correction_px
        return checked

    def _load(self, s: Samples, start: int) -> tuple[int, int]:
        """Copy a block into the inbox, which gives the kernel one type and layout. Row 0 belongs to `push_one`."""
        stop = min(start + BLOCK, len(s.time_s))
        for number, column in enumerate((s.time_s, s.x_px, s.y_px, s.right_x_px, s.right_y_px, s.pupil, s.distance_mm)):
            if column is not None:
                self._inbox[number, 1 : 1 + stop - start] = column[start:stop]
                self._given[number] = 1
            elif self._given[number]:
                self._inbox[number, 1:] = nan
                self._given[number] = 0
        self._loaded = s, start, stop
        return start, stop

    def _precision_at(self, time_s: float) -> tuple[float, float, float]:
        """The totals that the kernel last noted before `time_s`, which it does about every 40 ms."""
        state = self._state
        for number in range(state.precisions - 1, max(state.precisions - layout.MARKS, 0) - 1, -1):
            totals = state.precision[number & layout.MARK_MASK]
            if totals.time_s < time_s - TOLERANCE_S:
                break
        return totals.steady, totals.steps, totals.spread

    def _rows_before(self, time_s: float) -> range:
        """The numbers of the logged samples that are stamped before `time_s`."""
        time_s, stop = time_s - TOLERANCE_S, self._state.logged
        first, lap = max(self._state.log_start, stop - RING), stop & ~MASK
        if first < lap and (stop == lap or self._log_s[0] >= time_s):  # the ring's earlier lap
            lap, stop = lap - RING, lap
        return range(first, lap + bisect_left(self._log_s, time_s, max(first - lap, 0), stop - lap))

    def _do(self, job: int, time_s: float = nan) -> int:
        return self._advance(job, time_s, nan, nan, nan, nan, nan, nan)


def _or_none(number: float) -> float | None:
    return number if number == number else None


def _event_sources(numbers: Iterator[float]) -> list[Iterator[Event]]:
    """For each kind of event, an iterator that makes the next one from as many of the `numbers` as it needs."""

    def made(make: Callable[..., Event], count: int, *more: Iterator[object]) -> Iterator[Event]:
        return map(make, *[numbers] * count, *more)

    sources = {
        layout.FIXATION_STARTED: made(FixationStarted, 4),
        layout.FIXATION: made(Fixation, 5, map(_or_none, numbers)),
        layout.SACCADE_STARTED: made(SaccadeStarted, 5),
        layout.SACCADE: made(Saccade, 6),
        layout.QUALITY: made(Quality, 3, map(trunc, numbers), *[numbers] * 5),
        layout.DOUBTFUL_QUALITY: made(doubtful_quality, 10),
        layout.PURSUIT_STARTED: made(PursuitStarted, 5),
        layout.PURSUIT_LEG: made(PursuitLeg, 5),
        layout.PURSUIT: made(Pursuit, 8),
        layout.BLINK: made(Blink, 3),
        layout.LOST: made(TrackingLost, 2),
        layout.RESUMED: made(TrackingResumed, 3),
        layout.JUMPED: made(ClockJumped, 3),
    }
    return [sources[kind] for kind in sorted(sources)]
