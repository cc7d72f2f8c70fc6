"""Participants, trials and their results."""

from msgspec import Struct

from streamgaze.events.aois import AoiMeasures, ScanMeasures
from streamgaze.events.base import Event
from streamgaze.events.pupil import PupilMeasures
from streamgaze.events.quality import Quality
from streamgaze.events.scores import Reason, Score, SkillEstimate
from streamgaze.feedback import Coverage
from streamgaze.record.keys import numbered
from streamgaze.record.status import TrialStatus
from streamgaze.record.variables import Value


class ParticipantSet(Event):
    """A participant's session has started, and each of their trials will start with the `variables`.

    `arm_is_random` says that the service drew their arm.
    """

    participant: str | None
    session: str = "1"
    variables: dict[str, Value] = {}
    arm_is_random: bool = False


class TrialEvent(Event):
    """The base of the events that carry a trial's whole record.

    `trial` is the task's own name for it, and `repeat` counts the session's trials of that name. `started_by` tells
    one client, or one run of a task that sends markers, from another.
    """

    trial: str
    stimulus: str | None
    participant: str | None
    session: str = "1"
    repeat: int = 1
    status: TrialStatus = "running"
    variables: dict[str, Value] = {}
    started_by: str | None = None

    @property
    def key(self) -> tuple[str | None, str, str]:
        """The participant, session and trial as tables give them. No two trials have the same."""
        return self.participant, self.session, numbered(self.trial, self.repeat)


class TrialStarted(TrialEvent):
    """A trial has started. docs/trials.md explains its fields."""


class TrialResult(TrialEvent, kw_only=True):
    """A trial's measures and scores up to `time_s`. The one sent as an event, at its end, is final.

    It comes once samples are 120 ms past the trial's end. `aois` has the AOIs that were looked at, and `unseen` names
    the others. `scores`, `reasons`, `skills` and `coverage` are keyed by model.
    """

    start_s: float
    aois: dict[str, AoiMeasures]  # only those that were looked at
    scan: ScanMeasures
    quality: Quality | None
    scores: dict[str, Score]
    reasons: dict[str, list[Reason]]
    unseen: list[str] = []  # the trial's other AOIs; without gaze, nobody knows whether they were looked at
    pupil: PupilMeasures | None = None
    skills: dict[str, SkillEstimate] = {}
    coverage: dict[str, Coverage] = {}  # by reference model

    @property
    def has_gaze(self) -> bool:
        return bool(self.scan.fixations or (self.quality and self.quality.rate_hz))


class TrialExcluded(Event):
    """The experimenter excluded a finished trial or, with no `reason`, took that back. `trial` is as in tables."""

    session: str
    trial: str
    reason: str | None


class Progress(Struct, gc=False):
    """The running trial, on request. Only the dwell in progress counts the fixation in progress."""

    so_far: TrialResult
    window: ScanMeasures
    aoi: str | None
    dwell_in_progress_s: float


class Noted(Event):
    """A note from the experimenter, or a marker that means nothing else."""

    text: str
