"""The online detector: samples in, eye movements and data quality out. It knows nothing of trials."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from math import inf, isfinite, nan, trunc
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from streamgaze.commands import CheckDrift
from streamgaze.data import Floats, Samples
from streamgaze.detection import state as layout
from streamgaze.detection.correction import Corrector, Outcome, resting_point
from streamgaze.detection.geometry import Geometry
from streamgaze.detection.kernel import compiled
from streamgaze.detection.pupil import FIRST_PUPIL_NOISE
from streamgaze.detection.pupil_steps import PupilSteps
from streamgaze.detection.quality import Totals, doubtful_quality
from streamgaze.detection.state import (
    BLOCK,
    FULL,
    MASK,
    PUSH,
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
from streamgaze.protocol import Sample
from streamgaze.settings.detector import DetectorSettings, QualitySettings
from streamgaze.settings.screen import Screen

_EYES = {"average": layout.NEITHER, "left": layout.LEFT, "right": layout.RIGHT, "both": layout.BOTH}
_NUMBERS_AT, _KEPT_AT = State.numbers.offset // 8, State.kept.offset // 8
_LONGEST_CHECK_S = 1.0
_EDGE_PX = 1e-6  # more than rounding can move a box


class PursuitLeg(Fixation):
    """A short stretch of a pursuit, with its mean position. The engine counts it as dwell, and never sends it."""


class Woken(Event):
    """The sample that a `Watch` waited for, with NaN for lost gaze. The engine never sends it."""

    x_px: float
    y_px: float


class Watch(NamedTuple):
    """Wake at the first sample that is stamped `wake_s` or later, or that has no gaze within `box_px`.

    The box is left, top, right and bottom. Without one, wake at the first sample that has gaze.
    """

    wake_s: float
    box_px: tuple[float, float, float, float] | None = None


class Detector:
    """Its events depend on the samples and their order, never on how they were split over calls."""

    def __init__(self, screen: Screen, settings: DetectorSettings, quality: QualitySettings) -> None:
        self.geometry = geometry = Geometry(screen)
        self.corrector = Corrector(geometry, quality.max_correction_deg)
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
        state.centre_x, state.centre_y = geometry.centre_px
        state.tan_per_x, state.tan_per_y = geometry.tan_per_px
        state.distance_mm, state.nearness = screen.distance_mm or 0.0, 1.0
        state.rate_hz, state.interval_s, state.limit_s = 60.0, 1 / 60, 0.15  # until two stamps tell
        state.quick_x = state.quick_y = state.noise = FIRST_NOISE_DEG
        state.step_noise = state.jerk = FIRST_NOISE_DEG
        state.jitter_x, state.jitter_y = geometry.px_per_deg  # cautious, until it has been measured
        state.lag, state.gain_x, state.gain_y, state.pupil_noise = 1, 1.0, 1.0, FIRST_PUPIL_NOISE
        self._inbox, self._log = self._record["inbox"][0], self._record["log"][0]
        self._kinds = self._record["kinds"][0].data
        numbers: Any = iter(memory)
        self._seek, self._source_of = numbers.__setstate__, _event_sources(numbers).__getitem__
        self._log_s = self._log["time_s"].data
        self._given = self._record["given"][0].data
        self._record["given"] = 1
        self._loaded: tuple[Samples | None, int, int] = None, 0, 0
        # A method binds its first argument at less cost for each call than `partial` does.
        self._advance = MethodType(compiled(), self._record)
        # Takes the eight numbers of a sample and returns a count for `events`, with no Python frame of its own.
        self.take_one: Callable[..., int] = self._advance
        self.pupil = PupilSteps(state, self._record["pupil"][0], partial(self._do, layout.FOLLOW_PUPIL))
        self._kept: Iterator[Sample] = map(Sample, *[numbers] * len(Sample.__struct_fields__))
        self._keep: Callable[[Sample], None]
        self.watch(None)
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
        right_pupil: float = nan,
    ) -> list[Event]:
        return self.events(self.take_one(time_s, x_px, y_px, right_x_px, right_y_px, pupil, distance_mm, right_pupil))

    def keep_samples(self, keep: Callable[[Sample], None] | None) -> None:
        """Hand each accepted sample to `keep`, with NaN for what it lacks. This replaces `take_one`."""
        self._state.keeps_samples, self.take_one = keep is not None, self._advance
        if keep:
            self._keep, self.take_one = keep, self._take_and_keep

    def watch(self, watch: Watch | None) -> None:
        """Have `push` stop at a sample, which then ends its events as a `Woken`. None is for no more of that."""
        state, box = self._state, (-inf, -inf, inf, inf)
        state.is_watched, state.wake_s = watch is not None, watch.wake_s if watch else inf
        state.awaits_gaze = watch is not None and watch.box_px is None
        if watch and watch.box_px:
            (gain_x, gain_y, shift_x, shift_y), (left, top, right, bottom) = self.corrector.in_force, watch.box_px
            left, right = (left + _EDGE_PX - shift_x) / gain_x, (right - _EDGE_PX - shift_x) / gain_x
            box = left, (top + _EDGE_PX - shift_y) / gain_y, right, (bottom - _EDGE_PX - shift_y) / gain_y
        state.calm = box
        state.plain = max(box[0], 0), max(box[1], 0), min(box[2], 2 * state.centre_x), min(box[3], 2 * state.centre_y)

    def events(self, count: int) -> list[Event]:
        """Read the outbox. No Python code runs for most events, which would take longer than finding them."""
        self._seek(_NUMBERS_AT)
        if count == 1:  # as after most single samples
            return [next(self._source_of(self._kinds[0]))]
        return [*map(next, map(self._source_of, self._kinds[:count]))]

    def push(self, samples: Samples, first: int = 0, until_s: float = inf) -> tuple[list[Event], int]:
        """Take the rows from `first`, and return their events and the next row.

        It stops before a row that it believes to be stamped `until_s` or later, and after one that made the clock jump
        or was watched for. While samples are kept, it also stops every so often.
        """
        return self.push_until(samples, first, until_s)[:2]

    def push_until(self, samples: Samples, first: int, until_s: float) -> tuple[list[Event], int, bool]:
        """As `push`, and also say whether it stopped for `until_s`."""
        events: list[Event] = []
        state, total = self._state, len(samples.time_s)
        while first < total:
            loaded, start, stop = self._loaded
            if not (loaded is samples and start < first < stop):  # else it goes on where it stopped
                start, stop = self._load(samples, first)
            state.job = PUSH
            count = self._advance(until_s, 1 + first - start, 1 + stop - start, nan, nan, nan, nan, nan)
            if state.kept_count:
                self._hand_over_kept()
            if count:
                events += self.events(count)
            first = start + state.next_row - 1
            if state.halted:
                return events, first, False
            if first < stop and count < FULL:
                return events, first, True
        self._loaded = None, 0, 0
        return events, first, False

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
        x_px, y_px = state.gaze_x * state.gain_x + state.shift_x, state.gaze_y * state.gain_y + state.shift_y
        return (state.gaze_s, x_px, y_px) if state.gaze_s < inf else None

    def had_gaze_within(self, span_s: float, now_s: float) -> bool:
        return now_s - self._state.gaze_s <= span_s

    @property
    def last_s(self) -> float | None:
        """The last accepted stamp; None before the first and after `finish`."""
        return self._state.last_s if self._state.last_s < inf else None

    @property
    def has_two_eyes(self) -> bool:
        return bool(self._state.has_right)

    @property
    def pace_s(self) -> tuple[float, float]:
        """The time from one sample to the next, and the longest such step that leaves no sample out."""
        return self._state.interval_s, self._state.limit_s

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
        """Measure accuracy at a target. A correction changes the positions of later events, and no recorded sample."""
        first = self._rows_before(command.time_s - min(command.duration_s, _LONGEST_CHECK_S)).stop
        logged = self._log[np.arange(first, self._rows_before(command.time_s).stop) & MASK]
        gaze, problem = resting_point(np.column_stack([logged["x"], logged["y"]]), self.geometry)
        target, corrector = (float(command.x_px), float(command.y_px)), self.corrector
        accuracy_deg, outcome = None, Outcome(words=problem)
        if not isfinite(sum(target)):
            outcome = Outcome(words="the target is not a position")
        elif gaze is not None:
            accuracy_deg = float(self.geometry.angles_deg(np.array(target), corrector.in_force.applied(gaze)))
            if problem is None:
                outcome = corrector.take_check(command.time_s, np.array([target, gaze]), command.correct)
                self.use_correction()
        place = np.array(self.geometry.centre_px) if accuracy_deg is None else gaze
        assert place is not None
        shift_x, shift_y = (corrector.in_force.applied(place) - place).tolist()
        detected_s = max(command.time_s, self._state.last_s)  # a NaN in second place loses
        problem = None if outcome.corrected else outcome.words
        return DriftChecked(
            command.time_s, detected_s, target, accuracy_deg, outcome.corrected, (shift_x, shift_y), problem
        )

    def take_targets(self, time_s: float, targets_px: Floats, gaze_px: Floats, correct: bool) -> Outcome:
        """Take a validation's (n, 2) targets, and where gaze rested under the correction in force."""
        pairs = np.stack([targets_px, self.corrector.in_force.undone(gaze_px)], axis=1)
        outcome = self.corrector.take_targets(time_s, pairs, correct)
        self.use_correction()
        return outcome

    def use_correction(self) -> None:
        """Hand the kernel the correction that the `corrector` has in force."""
        state = self._state
        state.gain_x, state.gain_y, state.shift_x, state.shift_y = self.corrector.in_force

    def _take_and_keep(self, *numbers: float) -> int:
        count = self._advance(*numbers)
        if self._state.kept_count:
            self._state.kept_count = 0
            self._seek(_KEPT_AT)
            self._keep(next(self._kept))
        return count

    def _hand_over_kept(self) -> None:
        count, self._state.kept_count = self._state.kept_count, 0
        self._seek(_KEPT_AT)
        for sample in islice(self._kept, count):
            self._keep(sample)

    def _load(self, s: Samples, start: int) -> tuple[int, int]:
        """Copy a block into the inbox, which gives the kernel one type and layout. Row 0 belongs to `push_one`."""
        stop = min(start + BLOCK, len(s.time_s))
        columns = s.time_s, s.x_px, s.y_px, s.right_x_px, s.right_y_px, s.pupil, s.distance_mm, s.right_pupil
        for number, column in enumerate(columns):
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
        self._state.job = job
        return self._advance(time_s, nan, nan, nan, nan, nan, nan, nan)


def _event_sources(numbers: Iterator[float]) -> list[Iterator[Event]]:
    """For each kind of event, an iterator that makes the next one from as many of the `numbers` as it needs."""

    def made(make: Callable[..., Event], count: int, *more: Iterator[object]) -> Iterator[Event]:
        return map(make, *[numbers] * count, *more)

    sources = {
        layout.FIXATION_STARTED: made(FixationStarted, 4),
        layout.FIXATION: made(Fixation, 5),
        layout.FIXATION_WITH_PUPIL: made(Fixation, 6),
        layout.SACCADE_STARTED: made(SaccadeStarted, 5),
        layout.SACCADE: made(Saccade, 10),
        layout.QUALITY: made(Quality, 3, map(trunc, numbers), *[numbers] * 5),
        layout.DOUBTFUL_QUALITY: made(doubtful_quality, 10),
        layout.PURSUIT_STARTED: made(PursuitStarted, 5),
        layout.PURSUIT_LEG: made(PursuitLeg, 5),
        layout.PURSUIT: made(Pursuit, 8),
        layout.BLINK: made(Blink, 3),
        layout.LOST: made(TrackingLost, 2),
        layout.RESUMED: made(TrackingResumed, 3),
        layout.JUMPED: made(ClockJumped, 3),
        layout.WOKEN: made(Woken, 4),
    }
    return [sources[kind] for kind in sorted(sources)]
