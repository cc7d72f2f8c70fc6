"""A place in a recording, with the engine as it stood there."""

from collections import deque
from collections.abc import Iterator
from itertools import chain

import numpy as np

from streamgaze import events
from streamgaze.analysis.running import Run
from streamgaze.commands import Finish
from streamgaze.data import Fixations, Floats, Samples
from streamgaze.engine import Engine
from streamgaze.events import Event
from streamgaze.formats.ordering import rows_of
from streamgaze.formats.recording import Item

_LONGEST_GAP_S = 2.0
_KEPT_LANDMARKS, _KEPT_OF_TRIAL = 1000, 30_000
# What the page still shows of a trial once the next has begun.
_LANDMARKS = (
    events.ParticipantSet,
    events.TrialStarted,
    events.TrialResult,
    events.ParticipantScore,
    events.ParticipantSkill,
    events.StrategyChanged,
    events.Trigger,
    events.Noted,
    events.DriftChecked,
)


def positioned(run: Run) -> Iterator[tuple[Floats, Item]]:
    """Each item with its rows' positions: seconds of play, which only rise and cut long gaps short.

    The items keep their own stamps, so the events are exactly those of `analyze`.
    """
    position_s, last_s = 0.0, np.nan
    for item in chain(run.items(), [Finish(0.0)]):
        if not isinstance(item, Samples | Fixations):
            yield np.array([position_s]), item
        elif len(stamps_s := _stamps_s(item)):
            steps_s = np.nan_to_num(np.diff(stamps_s, prepend=last_s)).clip(0, _LONGEST_GAP_S)
            positions_s = position_s + np.cumsum(steps_s)
            position_s, last_s = float(positions_s[-1]), stamps_s[-1]
            yield positions_s, item


def _stamps_s(gaze: Samples | Fixations) -> Floats:
    if isinstance(gaze, Samples):
        return gaze.time_s
    assert gaze.onset_s is not None and gaze.duration_s is not None, "sequences are refused at the start"
    return gaze.onset_s + gaze.duration_s


class Playhead:
    """It only moves forward. To go back, start another."""

    def __init__(self, run: Run) -> None:
        self.engine = Engine(run.study)
        self.position_s = self.time_s = 0.0
        self.samples = 0
        self._items = positioned(run)
        self._next = next(self._items, None)
        self._landmarks: deque[Event] = deque(maxlen=_KEPT_LANDMARKS)
        self._of_trial: deque[Event] = deque(maxlen=_KEPT_OF_TRIAL)

    def history(self) -> list[Event]:
        return [*self._landmarks, *self._of_trial]

    def advance(self, to_s: float) -> Iterator[Event]:
        self.position_s = to_s
        while self._next and self._next[0][0] <= to_s:
            positions_s, item = self._next
            count = int(np.searchsorted(positions_s, to_s, side="right"))
            if count < len(positions_s) and isinstance(item, Samples | Fixations):
                self._next = positions_s[count:], rows_of(item, count, len(positions_s))
                item = rows_of(item, 0, count)
            else:
                self._next = next(self._items, None)
            yield from self._feed(item)

    def _feed(self, item: Item) -> Iterator[Event]:
        if isinstance(item, Samples | Fixations):
            self.samples += len(item) if isinstance(item, Samples) else 0
            self.time_s = float(last_s) if np.isfinite(last_s := _stamps_s(item)[-1]) else self.time_s
        for event in self.engine.feed(item):
            if isinstance(event, events.TrialStarted):
                self._landmarks.extend(kept for kept in self._of_trial if isinstance(kept, _LANDMARKS))
                self._of_trial.clear()
            self._of_trial.append(event)
            yield event
