"""Hands the detector's events to the trials, and passes them on."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from streamgaze.detection.detector import PursuitLeg
from streamgaze.engine.gaze_state import GazeState
from streamgaze.engine.outbox import Outbox
from streamgaze.engine.trials import RECENT_FIXATIONS, Trials
from streamgaze.events import (
    ClockJumped,
    Fixation,
    FixationStarted,
    Pursuit,
    PursuitStarted,
    Quality,
    SaccadeStarted,
    TrackingLost,
)

_MANY = 64


def absorb(
    events: list[Any],
    gaze: GazeState,
    trials: Trials,
    outbox: Outbox,
    on_news: Callable[[Any], None],
    on_end: Callable[[Fixation | Pursuit], None] | None,
) -> None:
    """`on_news` gets each jump of the clock, loss of tracking and report of poor quality.

    `on_end` gets each fixation, leg or pursuit that has ended, once all the events of that sample have gone out.
    """
    if len(events) > _MANY and not (on_end or outbox.has_listeners) and gaze.lag_s(0.0) is None and trials.are_idle():
        events = _pass_on(events, gaze, trials, outbox)
    ended = None
    for event in events:
        if ended and on_end and event.detected_s != ended.detected_s:
            on_end(ended)
            ended = None
        kind = type(event)
        if kind is SaccadeStarted:
            outbox.emit(event, trials.info)
        elif kind is Fixation:
            trials.fixation_ended(event, gaze.undecided_reason(event.detected_s) if trials.open else None)
            ended = event
        elif kind is FixationStarted:
            trials.fixation_started(event)
        elif kind is PursuitLeg:
            trials.leg_ended(event, gaze.undecided_reason(event.detected_s))
            ended = event
        elif kind is PursuitStarted:
            event.trial = trials.running_info.trial
            outbox.emit(event, trials.running_info)
        elif kind is Pursuit:
            trials.pursuit_ended(event, gaze.undecided_reason(event.detected_s))
            ended = event
        else:
            gaze.follow(event)
            outbox.emit(event, trials.info)
            if kind is ClockJumped or kind is TrackingLost or (kind is Quality and event.problem):
                on_news(event)
                ended = None if kind is ClockJumped else ended
    if ended and on_end:
        on_end(ended)


def _pass_on(events: list[Any], gaze: GazeState, trials: Trials, outbox: Outbox) -> list[Any]:
    """Send events as they are, when there is no trial or AOI to add to them, and return those that can't go so.

    Taking them one by one would cost more than detecting them. A jump of the clock is always among the last.
    """
    rest = events[-8:]
    del events[-8:]
    latest = islice((event for event in reversed(events) if isinstance(event, Fixation)), RECENT_FIXATIONS)
    trials.remember([*latest][::-1])
    gaze.skip_to(next((event for event in reversed(events) if type(event) is Quality), None))
    outbox.extend([event for event in events if event.__class__ is not PursuitLeg])
    return rest
