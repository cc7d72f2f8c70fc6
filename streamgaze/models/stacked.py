"""Known strategies, live: chains, AOI shares, fixation statistics and the trial's length, each at its own weight."""

import math
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from streamgaze.data import Floats, TrialFixation
from streamgaze.features.trial import N_GENERAL, TrialFeatures, Vocabulary
from streamgaze.models.base import N_REASONS, softmax
from streamgaze.models.strategy import MIN_TRANSITIONS, ChainScorer, StrategyModel
from streamgaze.models.usual_gaze import UNLIKE
from streamgaze.record.stimuli import for_stimulus

LONGEST_STEP = 8.0  # in log odds: the most that one fixation says of the strategy now
_FARTHEST_SD = 2.5  # a trial's length counts as no more unusual than this
_SETTLING_FIXATIONS = 10  # statistics over fewer vary mostly by chance

_Positive = Annotated[float, Meta(gt=0)]
Shares = dict[str, list[float]]  # what a fixation in each role adds for each label


class Lengths(Struct, frozen=True):
    """The logarithm of a trial's number of fixations, as a normal distribution for each label."""

    means: list[float]
    sds: list[_Positive]

    def logs(self, n_fixations: int, ended: bool) -> list[float]:
        """Each label's log likelihood that a trial ends after this many fixations, or else that it gets this far."""
        least = min(mean - _FARTHEST_SD * sd for mean, sd in zip(self.means, self.sds, strict=True))
        most = max(mean + _FARTHEST_SD * sd for mean, sd in zip(self.means, self.sds, strict=True))
        length = min(max(math.log(max(n_fixations - (0 if ended else 0.5), 0.5)), least), most)
        pairs = [((length - mean) / sd, sd) for mean, sd in zip(self.means, self.sds, strict=True)]
        # No label is ruled out by length alone, which a changed time limit could otherwise do.
        if ended:
            return [math.log(math.exp(-z * z / 2) / sd + 0.01 / max(self.sds)) for z, sd in pairs]
        return [math.log(math.erfc(z / math.sqrt(2)) / 2 + 0.01) for z, _ in pairs]


class StackedModel(StrategyModel, tag="stacked", kw_only=True):
    """A trial's evidence is a sum over its n fixations, and its log odds are that sum over n + `half_fixations`.

    The sum has the chains at `chain_weight`, the `shares` of its stimulus, and n times `feature_weights` on the
    standardised features plus `offsets`. The `lengths` are added at `length_weights`: while it runs, and at its end.
    The strategy now takes each fixation's part in the sum, and in the chains alone, at `now_weights`.
    """

    chain_weight: float
    shares: Shares
    stimulus_shares: dict[str, Shares]
    vocabulary: Vocabulary
    centres: list[float]
    scales: list[_Positive]
    feature_weights: list[list[float]]
    offsets: list[float]
    half_fixations: _Positive
    lengths: Lengths
    length_weights: tuple[float, float]
    positions: bool
    now_weights: tuple[float, float] = (0.0, 0.0)
    oddness_limit: float | None = None

    def __post_init__(self) -> None:
        StrategyModel.__post_init__(self)
        if any(len(row) != len(self.vocabulary.names) for row in (self.centres, self.scales, *self.feature_weights)):
            raise ValueError("the weights, centres and scales don't match the features")
        shares = (row for own in (self.shares, *self.stimulus_shares.values()) for row in own.values())
        by_label = (self.offsets, self.lengths.means, self.lengths.sds, *shares)
        if {len(self.feature_weights), *map(len, by_label)} != {len(self.labels)}:
            raise ValueError("the weights, shares and lengths don't match the labels")

    @property
    def uses_positions(self) -> bool:
        return self.positions

    def scorer(self, stimulus: str | None) -> "StackedScorer":
        return StackedScorer(self, stimulus)

    @cached_property
    def table(self) -> Floats:
        return np.array([self.centres, self.scales, *self.feature_weights], dtype=float)

    @property
    def statistic_weights(self) -> list[dict[str, float]]:
        """For each label, the weight of each fixation statistic."""
        return [dict(zip(self.vocabulary.names[:N_GENERAL], row, strict=False)) for row in self.feature_weights]

    @cached_property
    def running_logs(self) -> list[list[float]]:
        """What having come so far says, for each number of fixations until that no longer changes."""
        longest = math.exp(max(self.lengths.means) + _FARTHEST_SD * max(self.lengths.sds))
        counts = range(int(min(longest, 5000)) + 2)
        return [[self.length_weights[0] * log for log in self.lengths.logs(n, ended=False)] for n in counts]


class StackedScorer(ChainScorer):
    """Every fixation is evidence here, also outside the AOIs, and counts among `n_transitions`."""

    _model: StackedModel

    def __init__(self, model: StackedModel, stimulus: str | None) -> None:
        super().__init__(model, stimulus)
        self._shares = for_stimulus(model.stimulus_shares, stimulus) or model.shares
        self._features = TrialFeatures(model.vocabulary)
        self._z, self._sums = np.zeros(len(model.centres)), np.zeros(len(model.labels))
        self._nothing = [0.0] * len(model.labels)
        self.chain_logs, self._share_logs, self._length_logs = self._nothing, self._nothing, self._nothing
        self._has_times = False

    def add(self, fixation: TrialFixation) -> None:
        model, step = self._model, self._step_to(fixation.role)
        n = self.n_transitions = self.n_transitions + 1
        self._has_times |= fixation.duration_s is not None
        self._features.add(fixation)
        self._features.weigh(model.table, self._z, self._sums)
        chain, share = step.logs if step else self._nothing, self._shares.get(fixation.role or "", self._nothing)
        self._length_logs = model.running_logs[min(n, len(model.running_logs) - 1)]
        chain_logs, share_logs, logs, steps, whole = [], [], [], [], []
        of_sum, of_chain = model.now_weights
        for k, mean in enumerate(self._sums.tolist()):
            chain_logs.append(chained := self.chain_logs[k] + chain[k])
            share_logs.append(shared := self._share_logs[k] + share[k])
            logs.append(total := model.chain_weight * chained + shared + n * (mean + model.offsets[k]))
            steps.append(of_sum * (total - self.logs[k]) + of_chain * chain[k])
            whole.append(total / (n + model.half_fixations) + self._length_logs[k])
        self.chain_logs, self._share_logs, self.logs, self._posterior = chain_logs, share_logs, logs, softmax(whole)
        top = max(steps)
        self.now.add([math.exp(max(log - top, -LONGEST_STEP)) for log in steps])
        if self.now.label is None and n >= MIN_TRANSITIONS:
            self.now.settle(self._posterior)

    def end(self) -> None:
        model, n = self._model, self.n_transitions
        if n:
            self._length_logs = [model.length_weights[1] * log for log in model.lengths.logs(n, ended=True)]
            pairs = zip(self.logs, self._length_logs, strict=True)
            self._posterior = softmax([total / (n + model.half_fixations) + length for total, length in pairs])

    def oddness(self) -> float:
        """How far the fixation statistics are from those of training: their mean square, allowing for few fixations."""
        general = self._z[:N_GENERAL]
        return float(general.dot(general)) / N_GENERAL / (1 + _SETTLING_FIXATIONS / max(self.n_transitions, 1))

    def missing_evidence(self) -> str | None:
        model = self._model
        if model.vocabulary.timed and not self._has_times:
            return "the model needs fixations with times"
        if model.positions and not self._features.placed:
            return "the model needs fixations with positions"
        if self.n_transitions < MIN_TRANSITIONS:
            return self._unknown_level or "there are too few fixations"
        if reason := super().missing_evidence():
            return reason
        return UNLIKE if model.oddness_limit is not None and self.oddness() > model.oddness_limit else None

    def _parts(self, first: int, second: int) -> dict[int | str, float]:
        model, n = self._model, self.n_transitions
        parts = {key: model.chain_weight * part for key, part in super()._parts(first, second).items()}
        parts["share of fixations in each AOI"] = self._share_logs[first] - self._share_logs[second]
        features = n * (model.table[2 + first] - model.table[2 + second]) * self._z
        for index in np.argsort(-np.abs(features))[:N_REASONS].tolist():
            parts[f"{model.vocabulary.names[index]} ({'high' if self._z[index] > 0 else 'low'})"] = float(
                features[index]
            )
        parts = {key: part / (n + model.half_fixations) for key, part in parts.items()}
        return parts | {"number of fixations": self._length_logs[first] - self._length_logs[second]}
