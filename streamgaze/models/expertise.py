"""What the expertise methods share live: learnt regions, calibration, reasons, and pooling over trials.

A method supplies raw `Evidence` for each label. Everything that turns it into probabilities is here.
"""

from bisect import bisect_left
from functools import cached_property
from typing import Any

from msgspec import Struct, field
from numpy.typing import NDArray

from streamgaze.data import TrialFixation
from streamgaze.events import Reason
from streamgaze.features.regions import Region, RegionMap, with_aoi
from streamgaze.models.base import N_REASONS, GazeModel, Pool, Scorer, Validation, softmax
from streamgaze.record.stimuli import for_stimulus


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
    trial: Metrics = Metrics()
    trial_auc_interval: tuple[float, float] = (0.0, 1.0)
    participant: Metrics = Metrics()
    participant_auc_interval: tuple[float, float] = (0.0, 1.0)
    p_value: float = 1.0
    overconfident: bool = False  # held-out labels were wrong too often to be bad luck
    by_seen: list[tuple[float, Metrics]] = field(default_factory=list)
    calibration: list[tuple[float, float, float]] = field(default_factory=list)
    calibration_error: float = 1.0


class Calibration(Struct, kw_only=True):
    """Log probabilities are `scale * evidence + offsets`, interpolated between cuts, from nothing at the start.

    `cuts` are seconds if `timed`, and numbers of fixations otherwise. `correlation` is how much of a trial's error
    a participant's other trials repeat.
    """

    timed: bool = False
    cuts: list[float] = []
    scales: list[float] = []
    offsets: list[list[float]] = []
    correlation: float = 1.0


class Evidence:
    """One method following one trial. Its memory and its cost per fixation stay flat."""

    def add(self, fixation: TrialFixation) -> None:
        raise NotImplementedError

    def values(self) -> list[float]:
        """A new list with a finite number per label, on any scale: the greater, the more like that group."""
        raise NotImplementedError

    def parts(self) -> dict[str, list[float]]:
        """What each feature, named in plain words, adds to `values`."""
        return {}

    def missing_evidence(self) -> str | None:
        """Why the values mean nothing yet."""
        return None

    def carried(self) -> Any:
        """What the participant's next trial should be given as `earlier`."""
        return None


class ExpertiseModel(GazeModel, kw_only=True):
    """`regions` holds each stimulus's learnt regions, which then stand in for the study's AOIs."""

    kind = "expertise"

    validation: ExpertiseValidation = field(
        default_factory=lambda: ExpertiseValidation(reliable=False, summary="This model has not been validated.")
    )
    calibration: Calibration = field(default_factory=Calibration)
    regions: dict[str, list[Region]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        GazeModel.__post_init__(self)
        cuts, offsets = self.calibration.cuts, self.calibration.offsets
        if not len(cuts) == len(self.calibration.scales) == len(offsets) or sorted({0, *cuts}) != [0, *cuts]:
            raise ValueError("the calibration needs rising cuts, each with a scale and offsets")
        if any(len(row) != len(self.labels) for row in offsets):
            raise ValueError("the calibration needs an offset for each label")

    def evidence(self, stimulus: str | None, earlier: Any = None) -> Evidence:
        """Begin a trial. `earlier` is what the participant's last trial carried."""
        raise NotImplementedError

    @property
    def uses_positions(self) -> bool:
        return bool(self.regions)

    def scorer(self, stimulus: str | None) -> "ExpertiseScorer":
        return ExpertiseScorer(self, stimulus, None)

    def next_scorer(self, stimulus: str | None, pool: Pool) -> "ExpertiseScorer":
        return ExpertiseScorer(self, stimulus, pool.carried)

    def pool(self) -> "ExpertisePool":
        return ExpertisePool(len(self.labels), self.calibration.correlation)

    def check_stimulus(self) -> str | None:
        return next(iter(self.regions), None)

    @cached_property
    def region_maps(self) -> dict[str, RegionMap]:
        return {stimulus: RegionMap(regions) for stimulus, regions in self.regions.items()}

    @cached_property
    def stretches(self) -> list[tuple[float, float, list[tuple[float, float]]]]:
        """Up to each cut, and then beyond the last: the scale and each offset as a line over what has been seen."""
        calibration, n_labels = self.calibration, len(self.labels)
        knots = [0.0, *calibration.cuts]
        rows = [[0.0] * (1 + n_labels)]
        rows += [[scale, *offsets] for scale, offsets in zip(calibration.scales, calibration.offsets, strict=True)]
        lines = []
        for start, end, before, after in zip(knots, knots[1:], rows, rows[1:], strict=False):
            slopes = [(b - a) / (end - start) for a, b in zip(before, after, strict=True)]
            lines.append([(a - slope * start, slope) for a, slope in zip(before, slopes, strict=True)])
        lines.append([(value, 0.0) for value in rows[-1]])
        return [(*line[0], line[1:]) for line in lines]


class ExpertiseScorer(Scorer):
    def __init__(self, model: ExpertiseModel, stimulus: str | None, earlier: Any) -> None:
        self.evidence = model.evidence(stimulus, earlier)
        self._labels, self._stretches = model.labels, model.stretches
        self._timed, self._cuts = model.calibration.timed, model.calibration.cuts
        self._has_regions = bool(model.regions)
        self._map = for_stimulus(model.region_maps, stimulus)
        self._seen = 0.0

    def add(self, fixation: TrialFixation) -> None:
        if not self._timed:
            self._seen += 1
        elif (end_s := fixation.end_s) is not None:
            self._seen = end_s
        if self._has_regions:
            fixation = self._map.place(fixation) if self._map else with_aoi(fixation, None)
        self.evidence.add(fixation)

    def probabilities(self) -> list[float]:
        seen = self._seen
        scale, slope, offsets = self._stretches[bisect_left(self._cuts, seen)]
        scale += slope * seen
        logs = self.evidence.values()
        for label, (offset, growth) in enumerate(offsets):
            logs[label] = scale * logs[label] + offset + growth * seen
        return softmax(logs)

    def missing_evidence(self) -> str | None:
        if not self._seen and self._timed:
            return "the model needs fixations with times"
        if self._has_regions and self._map is None:
            return "the model has learnt no regions for this stimulus"
        return self.evidence.missing_evidence()

    def reasons(self) -> list[Reason]:
        scale, slope, _ = self._stretches[bisect_left(self._cuts, self._seen)]
        scale += slope * self._seen
        reasons = []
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
        divisor = 1 + max(self.n_trials - 1, 0) * self._correlation
        return softmax([total / divisor for total in self.sums])


def strongest_parts(names: list[str], departures: NDArray[Any], parts: NDArray[Any]) -> dict[str, list[float]]:
    """The largest of (n_features, n_labels) parts, each named as higher or lower than is typical."""
    strongest = (parts.min(axis=1) - parts.max(axis=1)).argsort(kind="stable")[: 2 * N_REASONS]
    chosen = zip(strongest.tolist(), departures[strongest].tolist(), parts[strongest].tolist(), strict=True)
    return {f"{names[n]} ({'high' if departure > 0 else 'low'})": part for n, departure, part in chosen}
