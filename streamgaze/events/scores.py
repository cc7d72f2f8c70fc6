"""What the models make of a trial, or of a participant's trials."""

from typing import Literal

from msgspec import Struct

from streamgaze.events.base import Event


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
