"""The events of the engine and the service. Events compare by value; a missing value is None.

A task gets events from `Client.poll`, and offline code gets them from `Engine.push`. Each is a class in
`streamgaze.events`. Every event has `time_s`, when it happened, and `detected_s`, the time stamp of the sample or
marker that made it known. Eye movements are reported between trials too, but AOI events and scores of gaze are not.
`Status`, `Missed` and `TriggerExpired` come from the service or the client, so no replay has them.
examples/print_events.py prints events as they come.
"""

from typing import Literal

from msgspec import Struct

from streamgaze.feedback import Coverage
from streamgaze.record.keys import numbered
from streamgaze.record.status import TrialStatus
from streamgaze.record.validation import Eye, EyeMeasures, TargetMeasures
from streamgaze.record.variables import Value


class Event(Struct, tag=True, gc=False):
    """Something that happened at `time_s` and became known with the sample or marker stamped `detected_s`."""

    time_s: float
    detected_s: float


# Eye movements


class FixationStarted(Event):
    """Gaze has settled. The position and AOI are those of the fixation so far, which may yet turn into a pursuit."""

    x_px: float
    y_px: float
    aoi: str | None = None
    trial: str | None = None


class Fixation(Event):
    """A finished fixation: the samples with `time_s <= t < time_s + duration_s`.

    The position and the pupil are means. A fixation across the boundary of two trials is reported once and whole, with
    the AOI and the name of the later trial.
    """

    duration_s: float
    x_px: float | None  # None only for a table of fixations without positions
    y_px: float | None
    pupil: float | None = None  # the mean, in the tracker's own unit
    aoi: str | None = None
    trial: str | None = None


class PursuitStarted(Event):
    """Gaze has been following something since `time_s`, when it was at this position.

    If `time_s` is that of the last `FixationStarted`, that was no fixation, and no `Fixation` will follow it.
    """

    x_px: float
    y_px: float
    direction_deg: float
    trial: str | None = None


class Pursuit(Event):
    """A finished smooth pursuit: the samples with `time_s <= t < time_s + duration_s`.

    It ends with a saccade, a loss of gaze or a rest, so a catch-up saccade lies between two pursuits.
    """

    duration_s: float
    start_x_px: float
    start_y_px: float
    end_x_px: float
    end_y_px: float
    velocity_deg_s: float  # the mean along its path
    trial: str | None = None


class Followed(Event):
    """The part of a pursuit that lay in one AOI, or outside all, within a trial. The position is its mean."""

    duration_s: float
    x_px: float | None
    y_px: float | None
    aoi: str | None
    trial: str | None


class SaccadeStarted(Event):
    """The eye is in flight. It left this position at `time_s`, and the direction is that of its way so far.

    This is a quick guess from two samples, or from one below 167 Hz, and is never taken back. A closing lid can set it
    off and small saccades in noisy data don't, so it need not pair with a `Saccade`. A median filter delays it by half
    the filter's width.
    """

    x_px: float
    y_px: float
    direction_deg: float


class Saccade(Event):
    """The movement between two fixations or pursuits. A direction of 0° is rightward and 90° is upward.

    It runs from where gaze last rested to where it has settled, which are the points that give its amplitude.

    There is none if that takes 0.3 s or more, or if gaze was lost on the way. The peak velocity is taken over about a
    quarter of the detector's window, or over one step, so slow trackers read low and noisy ones high.
    """

    duration_s: float
    amplitude_deg: float
    direction_deg: float
    peak_velocity_deg_s: float
    start_x_px: float | None = None  # None only in events that an earlier release saved
    start_y_px: float | None = None
    end_x_px: float | None = None
    end_y_px: float | None = None


class Blink(Event):
    """A loss of gaze that was short enough to be a blink."""

    duration_s: float


class TrackingLost(Event):
    """Gaze has been missing since `time_s`, for longer than a blink."""


class TrackingResumed(Event):
    """Gaze is back after a `TrackingLost`."""

    lost_s: float


class ClockJumped(Event):
    """The stamps went back from `from_s` to `time_s`, and detection started afresh."""

    from_s: float


# Data quality


class Quality(Event):
    """The data's quality over the `duration_s` before `time_s`. `problem` says why it is poor, if it is.

    It comes twice a second, and each trial's result has one for the whole trial. `loss` is the share of the time
    without gaze, blinks included, and `rate_hz` counts the samples with gaze. `rms_deg` is the root mean square of the
    steps between samples, and `sd_deg` that of their distance from the fixation's centre so far. Both are taken inside
    fixations, after any median filter. `off_screen` is the share of gaze outside the screen, and `lag_s` is how old
    live samples were on arrival.
    """

    duration_s: float
    samples: int
    loss: float  # the share of the time without gaze, whether flagged or absent
    rate_hz: float | None  # usable samples a second
    rms_deg: float | None
    sd_deg: float | None
    off_screen: float | None  # a share of the usable samples
    problem: str | None = None
    lag_s: float | None = None


class DriftChecked(Event):
    """How far gaze was from a known target, and the correction in force afterwards."""

    target_px: tuple[float, float]
    accuracy_deg: float | None
    corrected: bool
    correction_px: tuple[float, float]
    problem: str | None = None


class ValidationStarted(Event):
    """These targets are to be shown in turn, each for `target_s`."""

    targets_px: list[tuple[float, float]]
    target_s: float
    correct: bool


class TargetMeasured(Event):
    """What gaze did at one target of the running validation, for the eyes together and for each."""

    measures: list[TargetMeasures]


class Validated(Event):
    """The result of the validation that began at `start_s`. If it has not `passed`, `problem` says why.

    The measures are of gaze as it was. A new correction leaves `corrected_accuracy_deg` at targets left out of its fit,
    and `correction` says what was done, or why nothing was.
    """

    start_s: float
    passed: bool
    problem: str | None
    accuracy_deg: float | None
    worst_accuracy_deg: float | None
    eyes: dict[Eye, EyeMeasures]
    targets: list[TargetMeasures]
    source: Literal["streamgaze", "tracker"]
    corrected: bool = False
    corrected_accuracy_deg: float | None = None
    correction: str | None = None


# The pupil


class PupilSize(Event):
    """The pupil without blinks and their edges, as last seen at `time_s`. The changes are from the trial's baseline."""

    size: float
    change: float | None
    relative_change: float | None
    unit: str | None


class PupilMeasures(Struct, gc=False):
    """A trial's pupil. `mean`, its `change` from the baseline, and `loss` are over the time after the baseline."""

    baseline: float | None
    mean: float | None
    change: float | None
    loss: float | None
    unit: str | None


# Areas of interest


class AoiEntered(Event):
    """A fixation has started in this AOI after gaze was elsewhere, or a pursuit has entered it."""

    aoi: str
    trial: str | None


class AoiExited(Event):
    """Gaze has left this AOI, after a visit with this much dwell."""

    aoi: str
    trial: str | None
    dwell_s: float


class Transition(Event):
    """A finished fixation or `Followed` lay in another AOI than the last one that lay in any."""

    from_aoi: str
    to_aoi: str
    trial: str | None


class AoiMeasures(Struct, gc=False):
    """One AOI in one trial. Times are None for a sequence without durations."""

    fixations: int = 0
    visits: int = 0
    revisits: int = 0
    dwell_s: float | None = None
    mean_duration_s: float | None = None
    first_duration_s: float | None = None
    time_to_first_s: float | None = None
    pursuit_s: float = 0.0  # the part of the dwell that was spent following


class ScanMeasures(Struct, gc=False):
    """How gaze moved among the AOIs, over a trial or a sliding window."""

    fixations: int
    transitions: dict[str, dict[str, int]]  # from, to, count; the diagonal holds the repeats
    stationary_entropy_bits: float | None
    transition_entropy_bits: float | None
    toggles: int
    toggle_rate_hz: float | None
    coefficient_k: float | None
    followed: int = 0  # the stays of pursuits, which enter the sequence as fixations do

    def matrix(self, aois: list[str], repeats: bool = True) -> list[list[int]]:
        """The transition counts among `aois`: rows are the AOI left, columns the AOI entered."""
        rows = [(left, self.transitions.get(left, {})) for left in aois]
        return [[row.get(to, 0) if repeats or to != left else 0 for to in aois] for left, row in rows]


# Scores


class Score(Event):
    """A model's verdict on the whole trial so far. While `label` is None, `undecided` says why.

    A strategy model also gives each strategy's probability now, in `current`. `current_label` is the strategy in use,
    and None while that is unknown or in doubt.
    """

    model: str
    trial: str | None
    n_fixations: int
    probabilities: dict[str, float]
    label: str | None
    undecided: str | None = None
    basis: Literal["gaze", "responses"] = "gaze"  # a score of responses outlasts the trial
    current: dict[str, float] | None = None
    current_label: str | None = None


class Reason(Struct, gc=False):
    """A transition or feature that moved a score towards `label`, by `weight` in log odds.

    A skill's reasons favour `higher` or `lower`, and weigh in standard deviations of skill.
    """

    feature: str
    label: str
    weight: float


class ParticipantScore(Event):
    """A model's verdict over all of the participant's trials so far; for a strategy, the share of each."""

    model: str
    participant: str | None
    n_trials: int
    probabilities: dict[str, float]
    label: str | None
    undecided: str | None = None


class SkillEstimate(Event):
    """A skill model's estimate from the trial so far, in the unit that it was trained on.

    The skill is above `low`, and likewise below `high`, with the probability of the study's threshold. While the
    estimate can't be acted on, `undecided` says why.
    """

    model: str
    trial: str | None
    n_fixations: int
    value: float
    low: float
    high: float
    undecided: str | None = None


class ParticipantSkill(Event):
    """A skill model's estimate over all of the participant's trials so far."""

    model: str
    participant: str | None
    n_trials: int
    value: float
    low: float
    high: float
    undecided: str | None = None


class StrategyChanged(Event):
    """`Score.current` has favoured another strategy for long enough, which is now the `current_label`."""

    model: str
    trial: str | None
    n_fixations: int
    from_label: str
    to_label: str


class PatternMatched(Event):
    """Gaze has just run through a pattern that sets the group `label` apart."""

    model: str
    trial: str | None
    pattern: str
    label: str


class LearnerMeasured(Event):
    """The signal-detection measures of the participant's responses so far."""

    participant: str | None
    n_responses: int
    measures: dict[str, float | None]


class Trigger(Event):
    """A rule of the study fired. `values` holds what its conditions saw."""

    name: str
    trial: str | None
    values: dict[str, float | str | None]


class TriggerWithheld(Event):
    """A rule fired, and its `chance` or its `arm` kept that from the task. Only the experimenter's clients get this."""

    name: str
    trial: str | None
    values: dict[str, float | str | None]
    reason: Literal["chance", "arm"]


class TriggerShown(Event):
    """The task has confirmed that it acted on the trigger that fired at `fired_s`."""

    name: str
    trial: str | None
    fired_s: float


class TriggerExpired(Event):
    """Stands in for a `Trigger` that the client read too late to act on."""

    name: str
    trial: str | None


# Trials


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


# The service


class Status(Event):
    """The state of the source or of the recording changed, or something needs the experimenter's eye."""

    state: Literal[
        "waiting", "connected", "stalled", "recovered", "restarted", "returned", "warning", "error", "stopped"
    ]
    message: str


class Missed(Event):
    """This client lost `count` events for good. None means that the number can't be known."""

    count: int | None
    message: str
