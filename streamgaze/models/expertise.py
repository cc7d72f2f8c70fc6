"""What the expertise methods share live: probabilities from their evidence, reasons, and pooling over trials."""

from bisect import bisect_left

from msgspec import Struct, field

from streamgaze.events import Reason
from streamgaze.models.base import N_REASONS, Pool, Scorer, Validation, softmax
from streamgaze.models.calibrated import CalibratedModel, CalibratedScorer, repeated


class Metrics(Struct, kw_only=True, frozen=True):
    """How good held-out scores were, with equal weight for each group and for each participant within it."""

    auc: float = 0.5
    accuracy: float = 0.0
    brier: float = 1.0
    decided: float = 0.0  # the share that reached the default threshold
    right_when_decided: float | None = None
    participants_decided: int = 0


class ExpertiseValidation(Validation, kw_only=True):
    """`trial` judges whole trials, `participant` the pooled scores, and `by_seen` each trial up to a cut.

    A row of `calibration` is a bin's mean probability, how often that label was true, and the bin's share of scores.
    The defaults are those of a model that has not been validated, and claim nothing.
    """

    participants: dict[str, int] = field(default_factory=dict)
    n_trials: int = 0
    n_folds: int = 0
    n_repeats: int = 1  # how often the participants were dealt into folds
    trial: Metrics = Metrics()
    trial_auc_interval: tuple[float, float] = (0.0, 1.0)
    participant: Metrics = Metrics()
    participant_auc_interval: tuple[float, float] = (0.0, 1.0)
    p_value: float = 1.0
    overconfident: bool = False  # held-out labels were wrong too often to be bad luck
    by_seen: list[tuple[float, Metrics]] = field(default_factory=list)
    calibration: list[tuple[float, float, float]] = field(default_factory=list)
    calibration_error: float = 1.0


class ExpertiseModel(CalibratedModel, kw_only=True):
    """Log probabilities are the calibration's `scale * evidence + offsets`."""

    kind = "expertise"

    validation: ExpertiseValidation = field(
        default_factory=lambda: ExpertiseValidation(reliable=False, summary="This model has not been validated.")
    )

    def scorer(self, stimulus: str | None) -> "ExpertiseScorer":
        return ExpertiseScorer(self, stimulus, None)

    def next_scorer(self, stimulus: str | None, pool: Pool) -> "ExpertiseScorer":
        return ExpertiseScorer(self, stimulus, pool.carried)

    def pool(self) -> "ExpertisePool":
        return ExpertisePool(len(self.labels), self.calibration.correlation)


class ExpertiseScorer(CalibratedScorer):
    def probabilities(self) -> list[float]:
        seen = self._seen
        scale, slope, offsets = self._stretches[bisect_left(self._cuts, seen)]
        scale += slope * seen
        logs = self.evidence.values()
        for label, (offset, growth) in enumerate(offsets):
            logs[label] = scale * logs[label] + offset + growth * seen
        return softmax(logs)

    def reasons(self) -> list[Reason]:
        scale, reasons = self._scale(), []
        for feature, part in self.evidence.parts().items():
            best = max(part)
            lead = best - (sum(part) - best) / (len(part) - 1)
            reasons.append(Reason(feature, self._labels[part.index(best)], scale * lead))
        return sorted((reason for reason in reasons if reason.weight > 1e-9), key=lambda r: -r.weight)[:N_REASONS]


class ExpertisePool(Pool):
    """Adds up the trials' log probabilities, counting n trials as n / (1 + (n - 1) * correlation) independent ones."""

    def __init__(self, n_labels: int, correlation: float) -> None:
        super().__init__(n_labels)
        self._correlation = correlation

    def add(self, scorer: Scorer) -> None:
        assert isinstance(scorer, ExpertiseScorer)
        super().add(scorer)
        self.carried = scorer.evidence.carried()

    def probabilities(self) -> list[float]:
        divisor = repeated(self.n_trials, self._correlation)
        return softmax([total / divisor for total in self.sums])
