"""Where a recording's gaze and trials lie on the review's slider."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from msgspec import Struct

from streamgaze.analysis.running import Run
from streamgaze.commands import Finish
from streamgaze.data import Fixations, Floats, Samples, TrialInfo
from streamgaze.engine import Engine
from streamgaze.events import Event, TrialResult, TrialStarted
from streamgaze.formats.recording import Item
from streamgaze.settings.decisions import Decisions

REST_S = 1.0
_LONGEST_GAP_S = 2.0


class Chapter(Struct):
    """A trial plays from `position_s`. From `end_s` the review rests on its final measures for `REST_S`."""

    position_s: float
    end_s: float
    participant: str | None
    trial: str


def chapters_of(run: Run) -> tuple[list[Chapter], float]:
    """The trials as the engine finds them, and the whole length of play.

    A start marker's place in the file won't do: it may come long before its samples, or start nothing.
    """
    found: list[tuple[Event, TrialInfo]] = []

    def keep(event: Event, info: TrialInfo) -> None:
        if isinstance(event, TrialStarted | TrialResult):
            found.append((event, info))

    engine = Engine(run.study.changed(models={}, triggers={}, decisions=Decisions()), on_event=keep)
    trials: list[TrialInfo] = []
    ends_s: list[float] = []
    starts_s: list[float] = []
    last_s = 0.0
    for positions_s, item in positioned(run):
        engine.feed(item)
        for event, info in found:
            reached = stamps_s(item) >= event.detected_s if isinstance(item, Samples | Fixations) else np.ones(1, bool)
            last_s = max(last_s, float(positions_s[reached.argmax() if reached.any() else -1]))
            # A result comes a moment after its trial's end, when the next trial may have begun.
            if len(ends_s) < len(trials) and (isinstance(event, TrialStarted) or info is trials[-1]):
                ends_s.append(last_s)
            if isinstance(event, TrialStarted):
                trials.append(info)
                starts_s.append(last_s)
        found.clear()
        last_s = float(positions_s[-1])
    chapters = [
        Chapter(start_s + n * REST_S, end_s + n * REST_S, info.participant, info.key[2] or "")
        for n, (info, start_s, end_s) in enumerate(zip(trials, starts_s, ends_s, strict=True))
    ]
    return chapters, last_s + len(chapters) * REST_S


def positioned(run: Run) -> Iterator[tuple[Floats, Item]]:
    """Each item with its rows' positions: seconds of gaze, which only rise, cut long gaps short, and have no rests.

    The items keep their own stamps, so the events are exactly those of `analyze`.
    """
    position_s, last_s = 0.0, np.nan
    for item in chain(run.items(), [Finish(0.0)]):
        if not isinstance(item, Samples | Fixations):
            yield np.array([position_s]), item
        elif len(own_s := stamps_s(item)):
            steps_s = np.nan_to_num(np.diff(own_s, prepend=last_s)).clip(0, _LONGEST_GAP_S)
            positions_s = position_s + np.cumsum(steps_s)
            position_s, last_s = float(positions_s[-1]), own_s[-1]
            yield positions_s, item


def stamps_s(gaze: Samples | Fixations) -> Floats:
    if isinstance(gaze, Samples):
        return gaze.time_s
    assert gaze.onset_s is not None and gaze.duration_s is not None, "sequences are refused at the start"
    return gaze.onset_s + gaze.duration_s
