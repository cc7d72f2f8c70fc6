"""Strategies as Markov chains over AOI roles: which one a trial follows, and whether it has just changed."""

import math
from collections.abc import Mapping
from functools import cached_property
from operator import add
from typing import Annotated

from msgspec import Meta, Struct, field

from streamgaze.data import TrialFixation
from streamgaze.events import Reason
from streamgaze.models.base import N_REASONS, GazeModel, Model, Pool, Scorer, Validation, softmax
from streamgaze.models.strategy_now import EVIDENCE_WEIGHT, FirstFormatNow, StrategyNow
from streamgaze.models.usual_gaze import ANY_GAZE, UNLIKE, UsualGaze, follow_habits
from streamgaze.record.stimuli import spelling_of
from streamgaze.record.variables import Value, comparable

START = -1  # the source of a trial's first transition
MIN_TRANSITIONS = 5  # one stray glance makes two transitions, which must be outnumbered before a trial is decided
STIMULUS = "stimulus"  # a model may be given it like a variable

_Probability = Annotated[float, Meta(gt=0, le=1)]


class Estimate(Struct):
    """A figure with its 95% interval over participants."""

    value: float
    low: float
    high: float


class Checkpoint(Struct):
    """Held-out trials that were still running after `fixations`, beside their label or their final cluster."""

    fixations: int
    seconds: float | None  # the median time that they had run for
    trials: int
    agreement: float
    decided: float


class CalibrationBin(Struct):
    stated: float
    observed: float
    scores: int


class Explained(Struct):
    """How far a trial's variable tells its cluster: as a share of the variance among all, and at most for any two."""

    variable: str
    of_all: float
    of_two: float
    within_participants: bool


class StrategyValidation(Validation, kw_only=True):
    """Figures from participants that the model was not fitted on; docs/methods.md defines each."""

    gain_bits: Estimate | None = None
    p_value: float | None = None
    stability: Estimate | None = None
    explained_by_stimulus: float | None = None
    explained_by_participant: float | None = None
    explained_by_variables: list[Explained] = field(default_factory=list)
    accuracy: Estimate | None = None
    auc: Estimate | None = None
    unlike: float | None = None
    decided: float | None = None
    first_decision_holds: float | None = None
    changed: float | None = None
    evidence: list[Checkpoint] = field(default_factory=list)
    calibration: list[CalibrationBin] = field(default_factory=list)


class Step(Struct, frozen=True, gc=False):
    """What one transition says. `logs` are each label's for the whole trial, and `likelihoods` for the strategy now."""

    number: int
    logs: list[float]
    likelihoods: list[float]
    surprise: float


class StrategyModel(GazeModel, kw_only=True):
    """A transition is a pair of places in `roles`, and `chains` holds each label's probability of each transition.

    Evidence counts at `weight`, since real fixations are less independent than a chain's. `patience` is how much
    doubt each label bears before it is given up; a file of format 1 has `switching` instead. A model that is `given`
    variables has chains for each `level_of` them.
    """

    kind = "strategy"

    validation: StrategyValidation
    repeats: bool
    transitions: list[tuple[int, int]] = field(name="steps")
    chains: list[list[_Probability]]
    weight: _Probability = 1.0
    patience: list[Annotated[float, Meta(ge=0)]] = field(default_factory=list)
    switching: list[Annotated[float, Meta(gt=0, lt=1)]] = field(default_factory=list)
    given: list[str] = field(default_factory=list)
    chains_given: dict[str, list[list[_Probability]]] = field(default_factory=dict)
    usual: UsualGaze | None = None

    def __post_init__(self) -> None:
        Model.__post_init__(self)
        if not 0 < len(self.labels) == len(self.patience or self.switching):
            raise ValueError("each label needs a patience")
        for chains in (self.chains, *self.chains_given.values()):
            if [len(chain) for chain in chains] != [len(self.transitions)] * len(self.labels):
                raise ValueError("a chain needs a probability for each transition, and each label a chain")
        if not all(
            START <= source < len(self.roles) and 0 <= target < len(self.roles) for source, target in self.transitions
        ):
            raise ValueError("a transition names no role")

    @property
    def variables(self) -> list[str]:
        return [name for name in self.given if name != STIMULUS]

    def scorer(self, stimulus: str | None) -> "ChainScorer":
        return ChainScorer(self, stimulus)

    def pool(self) -> Pool:
        return _Shares(len(self.labels))

    @cached_property
    def named_transitions(self) -> list[tuple[str | None, str]]:
        return [
            (None if source == START else self.roles[source], self.roles[target]) for source, target in self.transitions
        ]

    def chains_at(self, level: str | None) -> list[list[float]]:
        return self.chains if level is None else self.chains_given[level]

    def steps_at(self, level: str | None) -> dict[tuple[str | None, str], Step]:
        if level not in self._steps:
            steps = self._steps[level] = {}
            for number, (transition, *column) in enumerate(
                zip(self.named_transitions, *self.chains_at(level), strict=True)
            ):
                logs = [self.weight * math.log(p) for p in column]
                steps[transition] = Step(number, logs, [p**EVIDENCE_WEIGHT for p in column], -math.log(max(column)))
        return self._steps[level]

    @cached_property
    def _steps(self) -> dict[str | None, dict[tuple[str | None, str], Step]]:
        return {}

    @cached_property
    def greatest_surprise(self) -> float:
        """That of a transition which no training trial took."""
        return max([math.log(len(self.roles) or 1), *(step.surprise for step in self.steps_at(None).values())])

    @cached_property
    def known_roles(self) -> frozenset[str]:
        return frozenset(self.roles)


class MarkovModel(StrategyModel, tag="markov", kw_only=True):
    """A mixture of the chains."""


class ChainScorer(Scorer):
    """The posterior over the chains. A transition that no training trial took is no evidence."""

    now: StrategyNow

    def __init__(self, model: StrategyModel, stimulus: str | None) -> None:
        self._model, self._stimulus, self._roles = model, stimulus, model.known_roles
        self._last: str | None = None
        self.now = StrategyNow(model.patience) if model.patience else FirstFormatNow(model.switching)
        self.habits, self._is_unlike = (model.usual or ANY_GAZE).new_habits(), False
        self.taken: dict[int, int] = {}
        self.n_transitions = 0
        self.logs = [0.0] * len(model.labels)
        self._posterior = softmax(self.logs)
        self.take_variables({})

    def take_variables(self, variables: Mapping[str, Value]) -> None:
        """Where they name no level that the model knows, the chains of all levels together give the probabilities."""
        model, self._level, self._unknown_level = self._model, None, None
        if model.given:
            level, names = level_of(model.given, self._stimulus, variables), " and ".join(model.given)
            if level in model.chains_given:
                self._level = level
            elif level is None:
                self._unknown_level = f"the model needs the trial's {names}"
            else:
                self._unknown_level = f"the model was trained on no trial with {names} = {level:.100}"
        self.steps = model.steps_at(self._level)

    def add(self, fixation: TrialFixation) -> None:
        if step := self._step_to(fixation.role):
            self.n_transitions += 1
            self.logs = [*map(add, self.logs, step.logs)]
            self._posterior = softmax(self.logs)
            now = self.now
            now.add(step.likelihoods)
            if now.label is None and self.n_transitions >= MIN_TRANSITIONS:
                now.settle(self._posterior)

    def probabilities(self) -> list[float]:
        return self._posterior

    def missing_evidence(self) -> str | None:
        if self.n_transitions < MIN_TRANSITIONS:
            return self._unknown_level or "too few fixations were in the model's AOIs"
        return self._unknown_level or (UNLIKE if self._is_unlike else None)

    def reasons(self) -> list[Reason]:
        """Each transition's part in the log odds of the leading label against the next."""
        probabilities, labels = self.probabilities(), self._model.labels
        if len(labels) < 2:
            return []
        first, second = sorted(range(len(labels)), key=lambda k: -probabilities[k])[:2]
        parts = sorted(self._parts(first, second).items(), key=lambda part: -abs(part[1]))[:N_REASONS]
        return [
            Reason(self._name(key), labels[first if part > 0 else second], abs(part)) for key, part in parts if part
        ]

    def _step_to(self, role: str | None) -> Step | None:
        """Count the transition to this role, and return it if it is evidence."""
        if role not in self._roles:
            self._is_unlike = follow_habits(self.habits, True, math.nan)
            return None
        last, model = self._last, self._model
        step = self.steps.get((last, role))
        surprise = math.nan if role == last else step.surprise if step else model.greatest_surprise
        self._is_unlike = follow_habits(self.habits, False, surprise)
        if role == last and not model.repeats:
            return None
        self._last = role
        if step:
            self.taken[step.number] = self.taken.get(step.number, 0) + 1
        return step

    def _parts(self, first: int, second: int) -> dict[int | str, float]:
        """By a transition's number, or by the name of anything else."""
        chains, weight = self._model.chains_at(self._level), self._model.weight
        return {n: count * weight * math.log(chains[first][n] / chains[second][n]) for n, count in self.taken.items()}

    def _name(self, key: int | str) -> str:
        return key if isinstance(key, str) else transition_name(*self._model.named_transitions[key])


class _Shares(Pool):
    """The share of a participant's trials in each strategy. An uncertain trial is split between them."""

    takes_priors = False  # shares of trials are counted, and a prior has no part in that

    def numbers_of(self, scorer: Scorer) -> list[float]:
        return list(scorer.probabilities())

    def probabilities(self) -> list[float]:
        return [sum_ / self.n_trials if self.n_trials else 1 / len(self.sums) for sum_ in self.sums]


def default_names(n_clusters: int) -> list[str]:
    return [f"cluster_{n + 1}" for n in range(n_clusters)]


def level_of(given: list[str], stimulus: str | None, variables: Mapping[str, Value]) -> str | None:
    """One text for the values of the `given` variables, however a task spells them. None if one is missing."""
    texts = []
    for name in given:
        value = spelling_of(stimulus).identity if name == STIMULUS and stimulus else comparable(variables.get(name))
        if value is None:
            return None
        texts.append(value if isinstance(value, str) else f"{value:.15g}")
    return ", ".join(texts)


def transition_name(source: str | None, target: str) -> str:
    return f"starts at {target}" if source is None else f"{source} → {target}"
