"""Hands the detector's events to the trials, and passes them on."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from streamgaze.detection.detector import PursuitLeg
from streamgaze.engine.gaze_state import GazeState
from streamgaze.engine.outbox import Outbox
from streamgaze.engine.trials import RECENT_FIXATIONS, Trials
from streamgaze.events import (
    Blink,
    ClockJumped,
    Fixation,
    FixationStarted,
    Pursuit,
    PursuitStarted,
    Quality,
    Saccade,
    SaccadeStarted,
)

_MANY = 64
_NO_KINDS, _UNOBSERVED = frozenset[type](), frozenset({SaccadeStarted, Saccade, Blink})
_OF_PURSUIT = frozenset({PursuitStarted, PursuitLeg, Pursuit})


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
    if len(events) > _MANY and not (on_end or outbox.has_listeners) and gaze.lag is None and trials.are_idle():
        events = _pass_on(events, gaze, trials, outbox)
    # Saccades and blinks are half of all events, and only a listener to everything has to see them.
    unheard, append = _NO_KINDS if outbox.reports_all else _UNOBSERVED, outbox.events.append
    ended = None
    for event in events:
        kind = type(event)
        if ended is not None and event.detected_s != ended.detected_s:
            if on_end:
                on_end(ended)
            ended = None
        if kind in unheard:
            append(event)
        elif kind is Fixation:
            trials.fixation_ended(event, gaze.undecided_reason(event.detected_s))
            ended = event
        elif kind is FixationStarted:
            trials.fixation_started(event)
        elif kind not in _OF_PURSUIT:
            is_news = gaze.follow(event)
            outbox.emit(event, trials.info)
            if is_news:
                on_news(event)
                ended = None if kind is ClockJumped else ended
        elif kind is PursuitLeg:
            trials.leg_ended(event, gaze.undecided_reason(event.detected_s))
            ended = event
        elif kind is PursuitStarted:
            event.trial = trials.running_info.trial
            outbox.emit(event, trials.running_info)
        else:
            trials.pursuit_ended(event, gaze.undecided_reason(event.detected_s))
            ended = event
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
    outbox.events += [event for event in events if event.__class__ is not PursuitLeg]
    return rest
