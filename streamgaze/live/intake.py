"""From a station's LSL streams to its engine, through stalls, backlogs and restarts."""

from collections.abc import Callable
from math import inf
from time import perf_counter

from streamgaze._util.lsl import local_clock
from streamgaze.commands import ClockMoved, Idle, Lag, MarkTrial
from streamgaze.detection.state import LARGEST_STAMP_S
from streamgaze.errors import StreamError
from streamgaze.formats.streams.layout import Layout
from streamgaze.live.clock import StreamClock
from streamgaze.live.discovery import USUAL_CAUSES
from streamgaze.live.finder import FoundGaze, Search
from streamgaze.live.inlets import Inlet
from streamgaze.live.losses import Losses
from streamgaze.live.markers import MarkerIntake
from streamgaze.live.station import Station
from streamgaze.protocol import EyePositions

CHUNK_SAMPLES = 2048  # the most that a flooding stream gets before the others have their turn
_WORTH_A_CHUNK = 16  # fewer samples go faster one by one
_IN_STEP_S, _RECHECK_S = 0.003, 0.045
_BATCH_IN_STEP_S = 0.02  # the samples of a batch differ in age, and so do batches
_BACKLOG_SAMPLES = 100
_PROMPT_S = 0.05  # a change of lag that the engine needn't hear of at once
_LAG_EVERY_S = 1.0
_QUIET_S = 0.5  # a silence that may be a restart, whatever the study calls a stall
_SEARCH_AFTER_QUIET_S = 2.0
_AWAY_S = 0.1
_ADVICE_AFTER_S = 15.0
_GIVEN_UP_TIMES = 3  # after this many times `late_s` of silence, no samples are expected any more
_BACK_S = 0.25  # a stamp further back than this is on a new clock
_FIRST_LATE_S = 10.0  # as is a stream's first stamp, if it is older than this
_IN_DOUBT = (
    "The stream's stamps don't keep time with LSL's clock, and trials don't count while that lasts. "
    "Restart the stream's program, and check that it stamps each sample with LSL's local_clock()."
)


class Intake:
    """`state` is "waiting" until there is a stream, and then "connected" or "stalled".

    `before_backlog` is called before any samples that may have been waiting.
    """

    def __init__(self, station: Station, search: Search, before_backlog: Callable[[], None]) -> None:
        self.station, self.search, self._before_backlog = station, search, before_backlog
        self.state, self.message = "waiting", ""
        self.inlet: Inlet | None = None
        self.lag_s: float | None = None
        self.losses = Losses()
        self._layout: Layout
        self._checked_values: list[float] | None = None
        self.markers = MarkerIntake(station, search)
        service = station.engine.study.settings.service
        self._stall_s, self._late_s = service.stall_s, service.late_s
        self._has_sent = self._told_idle = False
        self._heard_local_s = self._quiet_local_s = self._watched_local_s = self._lag_local_s = -inf
        self._advise_local_s = local_clock() + _ADVICE_AFTER_S
        self._last_s = self._checked_age_s = self._recheck_s = -inf
        self._told_lost = self._told_discarded = self._told_late = 0
        wanted = search.source.stream_name
        self._enter(
            "waiting", f"Waiting for {f'the LSL stream {wanted!r}' if wanted else 'a gaze stream on this machine'}."
        )

    def read(self) -> bool:
        """Take what has come, and say whether a backlog is left."""
        if (inlet := self.inlet) is None:
            return False
        # A clock that follows the stamps needs the youngest sample of every batch.
        leeway_s = 0.0 if self.station.clock.follows else _BATCH_IN_STEP_S
        for _ in range(_WORTH_A_CHUNK):
            if not (first := inlet.pull(0.0)):
                return False
            if not self._take_next(inlet, first, perf_counter(), leeway_s):
                break
        return inlet.waiting() > _BACKLOG_SAMPLES

    def follow(self, for_s: float) -> None:
        """Wake for each sample, for about this long."""
        inlet, now_s = self.inlet, perf_counter()
        until_s = now_s + for_s
        while inlet and now_s < until_s and (first := inlet.pull(for_s)):
            self._take_next(inlet, first, now_s := perf_counter(), _IN_STEP_S)

    def watch(self) -> None:
        """Notice new streams and silence. Call it every 50 ms."""
        if not self.search.found.empty():
            self._take(self.search.found.get())
        station, inlet, local_s = self.station, self.inlet, local_clock()
        ended = self.markers.replay_length == self.losses.expected is not None
        if ended and inlet and not inlet.lost:
            inlet.close()
        if local_s - self._watched_local_s > max(self._stall_s / 2, _AWAY_S) and self.state == "connected":
            self._heard_local_s = local_s  # it was we who were away, and LSL may not have caught up yet
        self._watched_local_s = local_s
        silent_s = (local_s - self._heard_local_s) * min(station.clock.speed, 1.0)
        if silent_s > _QUIET_S:
            self._quiet_local_s = local_s
        if silent_s > self._stall_s and not (inlet and inlet.waiting()):
            if self.state == "connected":
                self._told_idle = False
                cause = f"No sample has come for {self._stall_s:g} s. Check the tracker and its driver."
                self._enter("stalled", "The replay has ended." if ended else cause)
            self._go_on_without_samples(silent_s - self._stall_s, local_s)
        # Samples that come again may be those of a successor that liblsl took before we could refuse it.
        self.search.wants_gaze = local_s - self._quiet_local_s < _SEARCH_AFTER_QUIET_S

    def review(self) -> None:
        """What can wait for the heartbeat."""
        if self.inlet:
            self.inlet.review()
            self.losses.count += self.inlet.take_stranded()
        elif local_clock() > self._advise_local_s:
            self._advise_local_s = inf
            self.station.status("waiting", f"There is still no stream. The usual causes:\n{USUAL_CAUSES}")
        self.markers.review()
        self.station.tasks.review()
        station, lost, discarded = self.station, self.losses.count, self.station.engine.discarded
        message = f"{lost} samples were sent and never arrived."
        if lost > self._told_lost and station.complain("warning", message, topic="lost"):
            self._told_lost = lost
        message = f"{discarded} samples had stamps that were out of order or no time at all. They are only recorded."
        if discarded > self._told_discarded and station.complain("warning", message, topic="stamps"):
            self._told_discarded = discarded
        message = f"{station.too_late} samples came too late for their trials' live results. See [service] late_s."
        if station.too_late > self._told_late and station.complain("warning", message, topic="too late"):
            self._told_late = station.too_late

    def eye_positions(self) -> EyePositions | None:
        values = self._checked_values if self.state == "connected" else None
        return self._layout.eye_positions(values) if values else None

    def drain(self) -> None:
        """Take what is already waiting, and no more than that from a stream that floods."""
        self.markers.read()
        until = self.station.samples + (self.inlet.waiting() if self.inlet else 0)
        while self.station.samples < until and self.inlet and self.inlet.waiting():
            self.read()

    def close(self) -> None:
        """Let go of the streams before their driver stops, which liblsl would log as an error."""
        self.inlet = self.search.gaze = None
        self.markers.use_own(None)
        self.search.retired.clear()

    def _go_on_without_samples(self, stalled_s: float, local_s: float) -> None:
        """The engine's time stays `late_s` behind while samples may still be on their way, so that they count."""
        station = self.station
        may_come = self.inlet is not None and not self.inlet.lost
        behind_s = self._late_s if may_come and stalled_s < _GIVEN_UP_TIMES * self._late_s else 0.0
        time_s = station.clock.now_s(local_s - behind_s / min(station.clock.speed, 1.0))
        if stalled_s >= behind_s and (station.engine.next_due_s() <= time_s or (self.inlet and not self._told_idle)):
            self._told_idle = True
            station.command(Idle(time_s))

    def _after_late_samples(self, inlet: Inlet, first: tuple[list, float] | None) -> tuple[list, float] | None:
        """Set aside those from before a start or end that has gone ahead without them, and return the next."""
        station, local_s = self.station, local_clock()
        earliest_s = self._last_s - _BACK_S if self._has_sent else local_s - _FIRST_LATE_S
        while first:
            values, time_s = first
            if station.clock.follows or not earliest_s < time_s < station.passed_s:
                station.passed_s = -inf if abs(time_s) < LARGEST_STAMP_S else station.passed_s
                return first
            self._keep_time(time_s, time_s, local_s, drained=not inlet.waiting(), count=1)
            station.late_sample(time_s, values, inlet.offset_s)
            self.losses.see(values, values, 1)
            self._recheck_s, first = -inf, inlet.pull(0.0)
        return None

    def _take_next(self, inlet: Inlet, first: tuple[list, float], now_s: float, leeway_s: float) -> bool:
        """True if the sample was taken alone, with no look at the clocks.

        A sample as old as the last two that were checked, to within `leeway_s`, tells of no backlog, lag or jump.
        """
        values, time_s = first
        in_step = -leeway_s < now_s - time_s - self._checked_age_s < leeway_s
        if in_step and now_s < self._recheck_s:
            self._last_s = time_s
            self.station.sample(time_s, values, self._layout, inlet.offset_s)
            self.losses.see(values, values, 1)
            return True
        self._checked_age_s, self._recheck_s = now_s - time_s, now_s + _RECHECK_S * in_step
        self._take_from(inlet, first)
        return False

    def _take_from(self, inlet: Inlet, first: tuple[list, float]) -> None:
        """Take a sample and any backlog behind it, with a look at the clocks."""
        self._before_backlog()
        if self.station.passed_s > -inf:
            if (in_time := self._after_late_samples(inlet, first)) is None:
                return
            first = in_time
        values, time_s = first
        self._checked_values = values  # this runs every 45 ms at least, so no other sample need be kept
        station, local_s = self.station, local_clock()
        if (waiting := inlet.waiting()) < 2:
            self._keep_time(time_s, time_s, local_s, drained=True, count=1)
            station.sample(time_s, values, self._layout, inlet.offset_s)
            self.losses.see(values, values, 1)
            return
        self.markers.read()
        times_s, raw = inlet.pull_more(first, CHUNK_SAMPLES)
        drained = len(raw) < CHUNK_SAMPLES
        if not self._keep_time(time_s, float(times_s[-1]), local_s, drained, len(raw)):
            sound_s = times_s[abs(times_s) < LARGEST_STAMP_S].tolist() or [inf]
            self._keep_time(sound_s[0], sound_s[-1], local_s, drained, len(raw))
        if waiting < _WORTH_A_CHUNK:
            for time_s, values in zip(times_s.tolist(), raw.tolist(), strict=True):
                station.sample(time_s, values, self._layout, inlet.offset_s)
        else:
            station.chunk(times_s, raw, self._layout, inlet.offset_s)
        self.losses.see(raw[0], raw[-1], len(raw))

    def _keep_time(self, oldest_s: float, newest_s: float, local_s: float, drained: bool, count: int) -> bool:
        """Tell the engine how stale the samples that follow are. Without usable stamps they count as silence."""
        if not abs(oldest_s) < LARGEST_STAMP_S > abs(newest_s):
            return False
        self._heard_local_s, self._has_sent = local_s, True
        self.search.heard_local_s = local_s if self.station.clock.follows else min(newest_s, local_s)
        if self.state != "connected":
            self._enter("connected", "Samples are arriving again.", status="recovered")
        station, clock, self._last_s = self.station, self.station.clock, newest_s
        followed, doubted, slips = clock.follows, clock.in_doubt, clock.slips
        if by_s := clock.see(newest_s, local_s, drained, station.samples + count):
            station.command(ClockMoved(newest_s, by_s))
        if clock.follows and not followed:
            station.status("warning", "The stream's stamps are not on LSL's clock. Markers now follow the stamps.")
        if clock.slips > slips or clock.in_doubt > doubted:
            for time_s in (newest_s, station.now_s()):
                station.command(MarkTrial(time_s, "clock_drift"))
        if clock.in_doubt > doubted:
            station.complain("warning", _IN_DOUBT)
        oldest_age_s = clock.age_s(oldest_s, local_s)
        if abs(oldest_age_s - (self.lag_s or 0.0)) > _PROMPT_S or local_s - self._lag_local_s > _LAG_EVERY_S:
            self.lag_s, self._lag_local_s = max(clock.age_s(newest_s, local_s), 0.0), local_s
            station.command(Lag(min(oldest_s, newest_s) + oldest_age_s, self.lag_s))
            if oldest_age_s > station.engine.study.settings.quality.max_lag_s:
                message = f"Samples are arriving {oldest_age_s:.1f} s late. Nothing is decided on them."
                station.complain("warning", message, topic="lag")
        return True

    def _take(self, found: FoundGaze | Inlet | Exception) -> None:
        if isinstance(found, Inlet):
            self.markers.use_named(found)
        elif isinstance(found, FoundGaze):
            self._connect(found)
        else:
            if self.state != "connected" and isinstance(found, StreamError):
                self.message = str(found)
            raise found

    def _connect(self, found: FoundGaze) -> None:
        self.drain()
        station, earlier, description = self.station, self.inlet, found.inlet.description
        if earlier and earlier.description.source_id == description.source_id and self.state == "connected":
            found.inlet.skip_until_s = self._last_s
        else:
            speed = _speed_of(description.text("streamgaze/speed"))
            if speed or station.clock.replay or not station.clock.follows:  # a restarted tracker keeps its own clock
                station.clock = StreamClock(speed, found.layout.own_clock, description.rate_hz, self._late_s)
            self._has_sent = False
            if earlier and found.own_markers and earlier.description.source_id != description.source_id:
                station.finish()  # another replay, on another time line
        self.inlet, self._layout, self._heard_local_s = found.inlet, found.layout, local_clock()
        self._checked_values = None
        self.search.retired.append(earlier)
        self.losses.follow(found.layout)
        station.engine.set_pupil_unit(description.pupil_unit(found.layout.pupil))
        self.markers.use_own(found.own_markers)
        if station.writer:
            station.writer.begin_stream(description, found.layout)
        how = "" if found.layout.profile == "streamgaze" else f" as {found.layout.profile}"
        reading = f"Reading {description.name!r}{how}."
        message = f"The source restarted. {reading}" if earlier else reading
        self._enter("connected", message, status="restarted" if earlier else None)
        if found.layout.caution:
            station.status("warning", found.layout.caution)

    def _enter(self, state: str, message: str, status: str | None = None) -> None:
        self.state, self.message = state, message
        self.station.status(status or state, message)


def _speed_of(text: str) -> float | None:
    try:
        return speed if 0 < (speed := float(text)) < inf else None
    except ValueError:
        return None
