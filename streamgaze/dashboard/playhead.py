"""A place in a recording, with the engine as it stood there."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from streamgaze import events
from streamgaze.analysis.running import Run
from streamgaze.dashboard.chapters import REST_S, Chapter, positioned, stamps_s
from streamgaze.data import Fixations, Samples, TrialInfo
from streamgaze.engine import Engine
from streamgaze.engine.trial_log import TrialLog
from streamgaze.events import Event
from streamgaze.formats.ordering import rows_of

_STEP_S = 0.02
_ROUNDING_S = 1e-6  # taking the rests off a position must not leave the last sample behind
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
    events.TriggerWithheld,
    events.TriggerShown,
    events.Noted,
    events.DriftChecked,
    events.Validated,
    events.TrialExcluded,
)


class Playhead:
    """It only moves forward. To go back, start another.

    A trial's result is known only after the next trial may have begun. So the engine runs ahead to it, and the next
    trial's events are held back until the rest on that result is over.
    """

    def __init__(self, run: Run, chapters: Sequence[Chapter]) -> None:
        self.engine = Engine(run.study, on_event=self._hold)
        self.log = TrialLog(self.engine, max_events=0)
        self.position_s = self.time_s = 0.0
        self.samples = 0
        self.info = self.engine.info  # the record of what the page shows, which the engine may have left behind
        self.is_resting = False
        self._chapters = chapters
        self._items = positioned(run)
        self._next = next(self._items, None)
        self._fed_s = 0.0
        self._shown = 0  # the number of the first trial whose rest is not over
        self._trials: list[TrialInfo] = []
        self._numbers: dict[int, int] = {}
        self._n_results = 0
        self._held: list[tuple[int, Event, TrialInfo]] = []
        self._landmarks: deque[Event] = deque(maxlen=_KEPT_LANDMARKS)
        self._of_trial: deque[Event] = deque(maxlen=_KEPT_OF_TRIAL)

    @property
    def is_ahead(self) -> bool:
        """Whether the engine's present measures and gaze are not those of the trial that the page shows."""
        return self.is_resting or len(self._trials) > self._shown + 1

    def history(self) -> list[Event]:
        return [*self._landmarks, *self._of_trial]

    def advance(self, to_s: float) -> Iterator[Event]:
        self.position_s, self.is_resting = to_s, False
        while self._shown < len(self._chapters):
            chapter = self._chapters[self._shown]
            self._feed_to(min(to_s, chapter.end_s) - self._shown * REST_S)
            if to_s >= chapter.position_s:
                self._feed_until(lambda: len(self._trials) > self._shown)
            if to_s >= chapter.end_s:
                self._feed_until(lambda: self._n_results > self._shown)
            yield from self._release()
            is_last = self._shown + 1 == len(self._chapters)
            if to_s < chapter.end_s + REST_S and (is_last or to_s < self._chapters[self._shown + 1].position_s):
                self.is_resting = to_s >= chapter.end_s
                return
            self._shown += 1
        self._feed_to(to_s - self._shown * REST_S + _ROUNDING_S)
        yield from self._release()

    def _feed_until(self, is_done: Callable[[], bool]) -> None:
        while self._next and not is_done():
            self._feed_to(max(self._fed_s + _STEP_S, self._next[0][0]))

    def _feed_to(self, to_s: float) -> None:
        self._fed_s = max(self._fed_s, to_s)
        while self._next and self._next[0][0] <= to_s:
            positions_s, item = self._next
            count = int(np.searchsorted(positions_s, to_s, side="right"))
            if count < len(positions_s) and isinstance(item, Samples | Fixations):
                self._next = positions_s[count:], rows_of(item, count, len(positions_s))
                item = rows_of(item, 0, count)
            else:
                self._next = next(self._items, None)
            if isinstance(item, Samples | Fixations):
                self.samples += len(item) if isinstance(item, Samples) else 0
                self.time_s = float(last_s) if np.isfinite(last_s := stamps_s(item)[-1]) else self.time_s
            self.engine.feed(item)

    def _hold(self, event: Event, info: TrialInfo) -> None:
        """Keep it with the number of its trial. What happens between two trials goes with the second."""
        if isinstance(event, events.TrialStarted):
            self._numbers[id(info)] = len(self._trials)
            self._trials.append(info)
        self._n_results += isinstance(event, events.TrialResult)
        present = len(self._trials) - (self.engine.info.trial is not None)
        self._held.append((self._numbers.get(id(info), present), event, info))

    def _release(self) -> Iterator[Event]:
        held, self._held = self._held, [entry for entry in self._held if entry[0] > self._shown]
        for number, event, info in held:
            if number > self._shown:
                continue
            if isinstance(event, events.TrialStarted):
                self._landmarks.extend(kept for kept in self._of_trial if isinstance(kept, _LANDMARKS))
                self._of_trial.clear()
            if isinstance(event, events.TrialStarted | events.ParticipantSet):
                self.info = info
            self._of_trial.append(event)
            self.log.take(event)
            yield event
