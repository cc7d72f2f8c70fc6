"""Skill as a number, live: an estimate with an interval, from a weighted sum of the trial's features.

Skill is modelled as a normal score, with a standard normal prior. What a trial shows of it is its `Support`.
"""

import math
from bisect import bisect_left
from statistics import NormalDist
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, field

from streamgaze.data import Floats
from streamgaze.errors import StudyError
from streamgaze.events import Reason
from streamgaze.features.changes import latest_change
from streamgaze.models.base import N_REASONS, Pool, Scorer, Validation
from streamgaze.models.calibrated import CalibratedModel, CalibratedScorer, Evidence, repeated
from streamgaze.models.decision import DEFAULT_THRESHOLD, UNRELIABLE
from streamgaze.models.linear import Linear
from streamgaze.settings.decisions import Decisions


class Support(NamedTuple):
    """A Gaussian likelihood: `information` is one over its variance, and `pull` is that times its mean."""

    pull: float
    information: float


class SkillMetrics(Struct, kw_only=True, frozen=True):
    """How good held-out estimates were, with equal weight for each participant. Sizes are in the skill's unit."""

    concordance: float = 0.5  # how often the more skilled of two people gets the higher estimate
    correlation: float = 0.0  # Spearman's
    error: float | None = None  # the mean absolute one
    covered: float | None = None  # the share of the intervals, at the default threshold, that hold the true skill
    width: float | None = None


class SkillValidation(Validation, kw_only=True):
    """`trial` judges whole trials, `participant` the pooled estimates, and `by_seen` each trial up to a cut.

    `error_of_guess` is that of giving everyone the median skill of the others.
    """

    n_participants: int = 0
    n_trials: int = 0
    n_folds: int = 0
    n_repeats: int = 1
    trial: SkillMetrics = SkillMetrics()
    participant: SkillMetrics = SkillMetrics()
    concordance_interval: tuple[float, float] = (0.0, 1.0)
    error_of_guess: float | None = None
    p_value: float = 1.0
    overconfident: bool = False  # held-out intervals missed too often to be bad luck
    by_seen: list[tuple[float, SkillMetrics]] = field(default_factory=list)


class SkillScale(Struct):
    """From normal scores to the skill's own unit: straight between the knots, and beyond them by `slope`."""

    scores: list[float]
    values: list[float]
    slope: float
    least: float | None = None
    most: float | None = None

    def __post_init__(self) -> None:
        if not self.scores or len(self.scores) != len(self.values) or self.scores != sorted(set(self.scores)):
            raise ValueError("the scale needs rising scores, each with a value")

    def value(self, score: float) -> float:
        scores, values = self.scores, self.values
        knot = bisect_left(scores, score)
        if knot == 0:
            value = values[0] + self.slope * (score - scores[0])
            return value if self.least is None else max(value, self.least)
        if knot == len(scores):
            value = values[-1] + self.slope * (score - scores[-1])
            return value if self.most is None else min(value, self.most)
        share = (score - scores[knot - 1]) / (scores[knot] - scores[knot - 1])
        return values[knot - 1] + share * (values[knot] - values[knot - 1])


class SkillModel(CalibratedModel, tag="skill", kw_only=True):
    """Its one label is the skill's name. The calibration's offsets are that of the pull, and the information.

    `widening` makes the intervals allow for a calibration on few people.
    """

    kind = "skill"

    validation: SkillValidation = field(
        default_factory=lambda: SkillValidation(reliable=False, summary="This model has not been validated.")
    )
    linear: Linear
    scale: SkillScale
    widening: Annotated[float, Meta(ge=1)]

    def __post_init__(self) -> None:
        CalibratedModel.__post_init__(self)
        self.linear.check(1)

    @property
    def n_offsets(self) -> int:
        return 2

    @property
    def uses_positions(self) -> bool:
        return self.linear.positions

    def evidence(self, stimulus: str | None, earlier: Any = None) -> Evidence:
        return self.linear.evidence(stimulus)

    def scorer(self, stimulus: str | None) -> "SkillScorer":
        return SkillScorer(self, stimulus)

    def pool(self) -> "SkillPool":
        return SkillPool(self.calibration.correlation)

    def output_of(self, scorer: Scorer) -> list[float]:
        assert isinstance(scorer, SkillScorer)
        return list(Estimates(self.scale, self.widening).of(scorer.support()))


class Estimates:
    """Makes intervals whose ends each hold with the probability `threshold`."""

    def __init__(self, scale: SkillScale, widening: float, threshold: float = DEFAULT_THRESHOLD) -> None:
        self._value, self._reach = scale.value, widening * NormalDist().inv_cdf(min(threshold, 1 - 1e-12))

    def of(self, support: Support) -> tuple[float, float, float]:
        """The median, and the low and the high end."""
        pull, information = support
        mean, reach = pull / (1 + information), self._reach / math.sqrt(1 + information)
        return self._value(mean), self._value(mean - reach), self._value(mean + reach)


class SkillRule:
    """When the estimate of the model that a study calls `name` may be acted on, and how wide its interval is."""

    def __init__(self, name: str, model: SkillModel, decisions: Decisions) -> None:
        if name in decisions.priors:
            raise StudyError(f"decisions.priors.{name} is for a skill model, which has no labels to weigh. Remove it.")
        self.name, self._estimates = name, Estimates(model.scale, model.widening, decisions.threshold)
        self._unreliable = None if model.validation.reliable else UNRELIABLE

    def decide(self, support: Support, undecided_reason: str | None) -> tuple[float, float, float, str | None]:
        """The value, the low and the high end, and the reason if they may not be acted on."""
        return *self._estimates.of(support), undecided_reason or self._unreliable


class SkillScorer(CalibratedScorer):
    def support(self) -> Support:
        seen = self._seen
        scale, slope, ((offset, drift), (information, growth)) = self._stretches[bisect_left(self._cuts, seen)]
        pull = (scale + slope * seen) * self.evidence.values()[0] + offset + drift * seen
        return Support(pull, information + growth * seen)

    def reasons(self) -> list[Reason]:
        """A weight is how far the feature moves the estimate, in standard deviations of skill."""
        scale = self._scale() / (1 + self.support().information)
        moves = ((feature, scale * part) for feature, (part,) in self.evidence.parts().items())
        reasons = [Reason(name, "higher" if by > 0 else "lower", abs(by)) for name, by in moves if abs(by) > 1e-9]
        return sorted(reasons, key=lambda reason: -reason.weight)[:N_REASONS]


class SkillPool(Pool):
    """Adds up the trials' support, counting n trials as n / (1 + (n - 1) * correlation) independent ones."""

    def __init__(self, correlation: float) -> None:
        super().__init__(len(Support._fields))
        self._correlation = correlation

    def numbers_of(self, scorer: Scorer) -> list[float]:
        assert isinstance(scorer, SkillScorer)
        return list(scorer.support())

    def first_counted(self, trials: Floats) -> int:
        """Any change in the trials' own estimates matters."""
        return latest_change(trials[:, :1] / (1 + trials[:, 1:]), lambda *_: True)

    def support(self) -> Support:
        return Support(*(total / repeated(self.n_trials, self._correlation) for total in self.sums))
