"""Strategies as Markov chains over AOI roles: which one a trial follows, and whether it has just changed."""

import math
from functools import cached_property
from operator import add
from typing import Annotated

from msgspec import Meta, Struct, field

from streamgaze.data import TrialFixation
from streamgaze.events import Reason
from streamgaze.models.base import N_REASONS, GazeModel, Model, Pool, Scorer, Validation, softmax

START = -1  # the source of a trial's first transition
MIN_TRANSITIONS = 5  # one stray glance makes two transitions, which must be outnumbered before a trial is decided

_SETTLED = 0.95  # how probable a strategy must have been before a trial can be said to leave it
_Probability = Annotated[float, Meta(gt=0, le=1)]


class Estimate(Struct):
    """A figure with its 95% interval over participants."""

    value: float
    low: float
    high: float


class Checkpoint(Struct):
    """Held-out trials that were still running after `fixations`, beside the cluster that each ended in."""

    fixations: int
    seconds: float | None  # the median time that they had run for
    trials: int
    agreement: float
    decided: float


class CalibrationBin(Struct):
    stated: float
    observed: float
    scores: int


class StrategyValidation(Validation, kw_only=True):
    """Figures from participants that the clusters were not fitted on; docs/methods.md defines each."""

    gain_bits: Estimate | None = None
    p_value: float | None = None
    stability: Estimate | None = None
    explained_by_stimulus: float | None = None
    explained_by_participant: float | None = None
    decided: float | None = None
    first_decision_holds: float | None = None
    changed: float | None = None
    evidence: list[Checkpoint] = field(default_factory=list)
    calibration: list[CalibrationBin] = field(default_factory=list)


class StrategyModel(GazeModel, kw_only=True):
    """A transition is a pair of places in `roles`, and `chains` holds each label's probability of each transition.

    Evidence counts at `weight`, since real fixations are less independent than a chain's.
    `switching` is each label's probability of being given up at any one transition.
    """

    kind = "strategy"

    validation: StrategyValidation
    repeats: bool
    transitions: list[tuple[int, int]] = field(name="steps")
    chains: list[list[_Probability]]
    switching: list[Annotated[float, Meta(gt=0, lt=1)]]
    weight: _Probability = 1.0

    def __post_init__(self) -> None:
        Model.__post_init__(self)
        if not 0 < len(self.labels) == len(self.chains) == len(self.switching):
            raise ValueError("each label needs a chain and a switching probability")
        if any(len(chain) != len(self.transitions) for chain in self.chains):
            raise ValueError("a chain needs a probability for each transition")
        if not all(
            START <= source < len(self.roles) and 0 <= target < len(self.roles) for source, target in self.transitions
        ):
            raise ValueError("a transition names no role")

    def scorer(self, stimulus: str | None) -> "ChainScorer":
        return ChainScorer(self)

    def pool(self) -> Pool:
        return _Shares(len(self.labels))

    @cached_property
    def named_transitions(self) -> list[tuple[str | None, str]]:
        return [
            (None if source == START else self.roles[source], self.roles[target]) for source, target in self.transitions
        ]

    @cached_property
    def lookup(self) -> dict[tuple[str | None, str], tuple[int, list[float], list[float]]]:
        """For each transition: its number, and each label's likelihood of it, as a weighted logarithm and as it is."""
        return {
            transition: (number, [self.weight * math.log(p) for p in column], column)
            for number, (transition, *column) in enumerate(zip(self.named_transitions, *self.chains, strict=True))
        }

    @cached_property
    def known_roles(self) -> frozenset[str]:
        return frozenset(self.roles)


class MarkovModel(StrategyModel, tag="markov", kw_only=True):
    """A mixture of the chains."""


class ChainScorer(Scorer):
    """The posterior over the chains. A transition that no training trial took is no evidence."""

    def __init__(self, model: StrategyModel) -> None:
        self._model = model
        self._last: str | None = None
        self._odds: list[float] = []
        self.taken: dict[int, int] = {}
        self.n_transitions = 0
        self.logs = [0.0] * len(model.labels)
        self._posterior = softmax(self.logs)

    def add(self, fixation: TrialFixation) -> None:
        role, last, model = fixation.role, self._last, self._model
        if role not in model.known_roles or (role == last and not model.repeats):
            return
        self._last = role
        known = model.lookup.get((last, role))
        self._took(last, known and known[0])
        if known:
            number, logs, likelihoods = known
            self.taken[number] = self.taken.get(number, 0) + 1
            self.n_transitions += 1
            self.logs = list(map(add, self.logs, logs))
            self._posterior = softmax(self.logs)
            self._follow(likelihoods)

    def probabilities(self) -> list[float]:
        return self._posterior

    def missing_evidence(self) -> str | None:
        return None if self.n_transitions >= MIN_TRANSITIONS else "too few fixations were in the model's AOIs"

    def reasons(self) -> list[Reason]:
        """Each transition's part in the log odds of the leading label against the next."""
        probabilities, labels = self.probabilities(), self._model.labels
        if len(labels) < 2:
            return []
        first, second = sorted(range(len(labels)), key=lambda k: -probabilities[k])[:2]
        parts = sorted(self._parts(first, second).items(), key=lambda part: -abs(part[1]))[:N_REASONS]
        return [
            Reason(
                transition_name(*self._model.named_transitions[number]),
                labels[first if part > 0 else second],
                abs(part),
            )
            for number, part in parts
            if part
        ]

    def _took(self, source: str | None, number: int | None) -> None:
        """For a method that keeps more about each transition than the chains need."""

    def _parts(self, first: int, second: int) -> dict[int, float]:
        ours, theirs, weight = self._model.chains[first], self._model.chains[second], self._model.weight
        return {n: count * weight * math.log(ours[n] / theirs[n]) for n, count in self.taken.items()}

    def _follow(self, likelihoods: list[float]) -> None:
        """A forward filter on the odds that the trial has left its strategy for each other one.

        It starts afresh after a change, so that going back takes as much evidence, and labels don't flicker.
        """
        current = self.current
        if current is None:
            if self.n_transitions >= MIN_TRANSITIONS and len(self._posterior) > 1 and max(self._posterior) >= _SETTLED:
                self._settle(self._posterior)
            return
        switching = self._model.switching[current]
        entering, staying = switching / (len(likelihoods) - 1), (1 - switching) * likelihoods[current]
        odds, changed = self._odds, False
        for label, likelihood in enumerate(likelihoods):
            if label != current:
                odds[label] = (odds[label] + entering) * likelihood / staying
                changed |= odds[label] > 1
        if changed:
            self._settle(odds)

    def _settle(self, weights: list[float]) -> None:
        self.current, self._odds = weights.index(max(weights)), [0.0] * len(weights)


class _Shares(Pool):
    """The share of a participant's trials in each strategy. An uncertain trial is split between them."""

    takes_priors = False  # shares of trials are counted, and a prior has no part in that

    def add(self, scorer: Scorer) -> None:
        self.n_trials += 1
        self.sums = list(map(add, self.sums, scorer.probabilities()))

    def probabilities(self) -> list[float]:
        return [sum_ / self.n_trials if self.n_trials else 1 / len(self.sums) for sum_ in self.sums]


def transition_name(source: str | None, target: str) -> str:
    return f"starts at {target}" if source is None else f"{source} → {target}"
