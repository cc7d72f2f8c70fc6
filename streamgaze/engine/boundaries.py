"""Triggers on single samples. The kernel stops only at a sample that may have crossed one of their AOIs' outlines."""

from collections.abc import Callable
from math import inf, isnan
from typing import Any

from streamgaze.aoi.boundaries import sides_of
from streamgaze.detection.detector import Watch
from streamgaze.engine.conditions import Crossing
from streamgaze.engine.delivery import Delivery
from streamgaze.engine.gaze_state import GazeState
from streamgaze.engine.outbox import Outbox
from streamgaze.engine.trials import Trials
from streamgaze.engine.triggers import Triggers

_EARLY_S = 1e-6  # so that rounding never takes a sample past a key frame


class Boundaries:
    def __init__(self, rules: Triggers, gaze: GazeState, outbox: Outbox, delivery: Delivery) -> None:
        self._rules, self._gaze, self._outbox, self._delivery = rules, gaze, outbox, delivery

    def look_again(self) -> None:
        """The trial, its AOIs or the correction of gaze may have changed, so the next sample must be looked at."""
        self._gaze.watch(Watch(-inf))

    def wake(self, events: list[Any], absorb: Callable[[list[Any]], None], trials: Trials) -> None:
        """Take the detector's events, of which the last is the sample that it stopped at.

        Its triggers go out ahead of its other events, which is where a recording repeats them.
        """
        sample, own = events.pop(), len(events)
        while own and events[own - 1].detected_s == sample.time_s:
            own -= 1
        absorb(events[:own])
        place = len(self._outbox)
        absorb(events[own:])
        if (trial := trials.running) is None or not self._rules.awaits_samples:
            self._gaze.watch(None)
            return
        crossing, watch = None, Watch(inf)
        if not isnan(sample.x_px):
            trial_time_s = max(sample.time_s - trial.start_s, 0.0)
            sides = sides_of(trial.scene, self._rules.boundaries, sample.x_px, sample.y_px, trial_time_s)
            crossing = Crossing(sides.inside, sample.x_px, sample.y_px)
            watch = Watch(trial.start_s + sides.until_s - _EARLY_S, sides.box_px)
        self._gaze.watch(watch)
        for number, trigger in enumerate(self._rules.check_sample(sample.time_s, trial, self._gaze, crossing)):
            self._outbox.emit(self._delivery.deliver(trigger, trial.info, is_recorded=False), trial.info)
            self._outbox.move_last_to(place + number)
