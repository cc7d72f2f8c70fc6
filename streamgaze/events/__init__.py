"""The events of the engine and the service. Events compare by value; a missing value is None.

A task gets events from `Client.poll`, and offline code gets them from `Engine.push`. Each is a class in
`streamgaze.events`. Every event has `time_s`, when it happened, and `detected_s`, the time stamp of the sample or
marker that made it known. Eye movements are reported between trials too, but AOI events and scores of gaze are not.
`Status`, `Missed` and `TriggerExpired` come from the service or the client, so no replay has them.
examples/print_events.py prints events as they come.
"""

# The manual lists the events in the order of these imports, so they are not sorted.
# ruff: noqa: F401, I001

from streamgaze.events.base import Event
from streamgaze.events.movements import (
    FixationStarted,
    Fixation,
    PursuitStarted,
    Pursuit,
    Followed,
    SaccadeStarted,
    Saccade,
    Blink,
    TrackingLost,
    TrackingResumed,
    ClockJumped,
)
from streamgaze.events.quality import Quality, DriftChecked, ValidationStarted, TargetMeasured, Validated
from streamgaze.events.pupil import PupilSize, PupilMeasures
from streamgaze.events.aois import AoiEntered, AoiExited, Transition, AoiMeasures, ScanMeasures
from streamgaze.events.scores import (
    Score,
    Reason,
    ParticipantScore,
    SkillEstimate,
    ParticipantSkill,
    StrategyChanged,
    PatternMatched,
    LearnerMeasured,
)
from streamgaze.events.triggers import Trigger, TriggerWithheld, TriggerShown, TriggerExpired
from streamgaze.events.trials import (
    ParticipantSet,
    TrialEvent,
    TrialStarted,
    TrialResult,
    TrialExcluded,
    Progress,
    Noted,
)
from streamgaze.events.service import Status, Missed
