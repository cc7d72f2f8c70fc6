"""A file's samples as the engine took them, each with its trial, its eye movement and its AOI.

What a sample belongs to is known only later, and a trial's key only once all files are read. So the samples wait on the
disk, and memory holds no more than the events.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import inf
from typing import IO, Any

import numpy as np
import polars as pl
from msgspec.structs import astuple

from streamgaze import events as ev
from streamgaze.commands import Finish, Respond
from streamgaze.data import Fixations, Floats, Ints, TrialData, TrialInfo
from streamgaze.formats.recording import Recording
from streamgaze.protocol import Sample

BLOCK = 1 << 16
_FIELDS = np.array(Sample.__struct_fields__)
_ROUNDING_S = 2e-6  # a trial's fixations are timed to the microsecond
# Where two overlap, the later one names the sample.
_MOVEMENTS = {ev.Saccade: "saccade", ev.Pursuit: "pursuit", ev.Fixation: "fixation", ev.Blink: "blink"}
_EVENTS = pl.Series([None, "lost", *_MOVEMENTS.values()])


@dataclass
class Span:
    """A trial on one stretch's clock. If that clock began within the trial, `before` is the span on the last one."""

    info: TrialInfo
    start_s: float
    end_s: float = inf
    before: "Span | None" = None
    fixations: list[ev.Fixation] = field(default_factory=list)
    points_px: list[tuple[Any, Any]] = field(default_factory=list)  # of fixations without times


@dataclass
class Stretch:
    """A part of a file with one session and one clock. `columns` are the fields of `Sample` that have any value."""

    records: dict[int, TrialInfo] = field(default_factory=dict)
    trials: dict[int, Span] = field(default_factory=dict)
    movements: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    responses: list[Respond] = field(default_factory=list)
    blocks: list[tuple[int, list[str]]] = field(default_factory=list)  # where each is on the disk, and its columns
    columns: set[str] = field(default_factory=set)
    first_s: float = inf
    last_s: float = -inf


class Timeline:
    """Follows one file through the engine. `store` is a temporary file, which the timelines of a job share."""

    def __init__(self, store: IO[bytes]) -> None:
        self.stretches = [Stretch()]
        self.waiting: list[Sample] = []
        self.eye: str | None = None
        self.pupil_unit: str | None = None
        self._store = store
        self._session: tuple[str | None, str] | None = None

    def follow(self, event: ev.Event, info: TrialInfo) -> None:
        if type(event) is ev.ClockJumped:
            first, running = self.waiting.pop(), self._running()  # the detector stops at the new clock's first sample
            self._cut()
            self.waiting.append(first)
            by_s = event.time_s - event.from_s
            self.stretches[-1].trials = {id(s.info): Span(s.info, s.start_s + by_s, before=s) for s in running}
        elif type(event) is ev.ParticipantSet:
            if self._session != (event.participant, event.session) and not self._running():
                self._cut()
            self._session = event.participant, event.session
        stretch = self.stretches[-1]
        stretch.records[id(info)] = info
        if kind := _MOVEMENTS.get(type(event)):
            stretch.movements[kind].append(event)
            if type(event) is ev.Fixation and id(info) in stretch.trials:
                stretch.trials[id(info)].fixations.append(event)
        elif type(event) is ev.TrialStarted:
            stretch.trials[id(info)] = Span(info, event.time_s)
        elif type(event) is ev.TrialResult:
            span = stretch.trials[id(info)]
            span.start_s, span.end_s = event.start_s, event.time_s
            if span.before:  # it may have ended just before the jump
                span.before.end_s = span.before.start_s + span.end_s - span.start_s

    def after(self, item: object) -> None:
        """Take note of an item that the engine has just taken."""
        if isinstance(item, Finish):
            self._cut()
        elif isinstance(item, Respond):
            self.stretches[-1].responses.append(item)
        elif isinstance(item, Fixations) and item.onset_s is None and item.x_px is not None and item.y_px is not None:
            for span in self._running():
                span.points_px += zip(item.x_px.tolist(), item.y_px.tolist(), strict=True)
        while len(self.waiting) >= BLOCK:
            self._put_away()

    def close(self, recording: Recording, n_discarded: int) -> None:
        """Take what is known only once the recording has been read."""
        self.eye, self.pupil_unit = recording.eye, recording.pupil_unit
        if n_discarded:
            recording.notes.add(f"Samples whose stamps are out of order or no numbers are left out: {n_discarded:,}.")

    def samples(self, stretch: Stretch) -> Iterator[dict[str, Floats]]:
        """In blocks, by the fields of `Sample`. A block lacks those that it has no value of."""
        for offset, names in stretch.blocks:
            self._store.seek(offset)
            yield dict(zip(names, np.load(self._store), strict=True))

    def labelled(
        self, stretch: Stretch, trials: Mapping[int, TrialData]
    ) -> Iterator[tuple[dict[str, Floats], Ints, pl.DataFrame]]:
        """Each block, its samples' places in `stretch.trials` (-1 between trials), and their `aoi` and `event`.

        A sample has the AOI that its fixation or pursuit was counted in, so that the samples add up to the dwell.
        """
        spans = list(stretch.trials.values())
        in_trial = _Intervals([(span.start_s, span.end_s) for span in spans], 0.0)
        looks = [
            (span.start_s + look.onset_s, span.start_s + look.end_s, look.aoi)
            for span in spans
            for look in (trials[id(span.info)].looks if id(span.info) in trials else ())
            if look.onset_s is not None and look.end_s is not None
        ]
        looks = [look for look in looks if look[0] < stretch.last_s - _ROUNDING_S]  # not those after a jump
        in_look, aois = _Intervals(looks), pl.Series([*(aoi for *_, aoi in looks), None], dtype=pl.String)
        movements = [
            _Intervals([(event.time_s, event.time_s + event.duration_s) for event in stretch.movements[kind]])
            for kind in _MOVEMENTS.values()
        ]
        for block in self.samples(stretch):
            time_s = block["time_s"]
            events = np.isnan(block.get("x_px", time_s * np.nan)).astype(np.intp)
            for number, intervals in enumerate(movements, 2):
                events[intervals.at(time_s) >= 0] = number
            labels = pl.DataFrame({"aoi": aois.gather(in_look.at(time_s)), "event": _EVENTS.gather(events)})
            yield block, in_trial.at(time_s), labels

    def _running(self) -> list[Span]:
        return [span for span in self.stretches[-1].trials.values() if span.end_s == inf]

    def _cut(self) -> None:
        """End the present stretch, because what follows may be on another clock."""
        while self.waiting:
            self._put_away()
        if self.stretches[-1].blocks or self.stretches[-1].records:
            self.stretches.append(Stretch())

    def _put_away(self) -> None:
        samples, stretch = self.waiting[:BLOCK], self.stretches[-1]
        del self.waiting[:BLOCK]
        numbers = np.fromiter(chain.from_iterable(map(astuple, samples)), float, len(samples) * len(_FIELDS))
        columns = numbers.reshape(len(samples), -1).T
        filled = ~np.isnan(columns).all(axis=1)
        stretch.blocks.append((self._store.seek(0, 2), _FIELDS[filled].tolist()))
        np.save(self._store, np.ascontiguousarray(columns[filled]))
        stretch.columns.update(stretch.blocks[-1][1])
        stretch.first_s, stretch.last_s = min(stretch.first_s, samples[0].time_s), samples[-1].time_s


class _Intervals:
    """Rows that begin with a start and an end, of which the end is left out."""

    def __init__(self, rows: Sequence[tuple[Any, ...]], rounding_s: float = _ROUNDING_S) -> None:
        starts_s, ends_s = np.array([(-inf, -inf), *(row[:2] for row in rows)]).T - rounding_s
        order = np.argsort(starts_s, kind="stable")
        self._starts_s, self._ends_s, self._rows = starts_s[order], ends_s[order], order - 1

    def at(self, time_s: Floats) -> Ints:
        """The row that each stamp lies in, or -1."""
        latest = np.searchsorted(self._starts_s, time_s, "right") - 1
        return np.where(time_s < self._ends_s[latest], self._rows[latest], -1)
