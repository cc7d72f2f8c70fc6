"""Learning strategies that are known, as from a pilot in which they were instructed."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.stacked import StackedModel
from streamgaze.record.status import why_left_out
from streamgaze.training.folds import codes, participant_folds
from streamgaze.training.provenance import with_provenance
from streamgaze.training.quality_confound import quality_confound
from streamgaze.training.strategy.calibration import live_figures, patience
from streamgaze.training.strategy.known_live import now_weights, oddness_limit
from streamgaze.training.strategy.known_validation import objection, tested
from streamgaze.training.strategy.playing import final_probabilities, sample_of
from streamgaze.training.strategy.stack import Stack
from streamgaze.training.strategy.usual_gaze import usual_gaze
from streamgaze.training.strategy.variables import explained_by_variables, levels_of

_FOLDS = 5
_LEAST_PARTICIPANTS = 2  # to a strategy: one to learn from, and one to test on
_MOST_PLAYED_FIXATIONS = 25_000


@dataclass(eq=False, repr=False)
class KnownStrategies(ClassifierMixin, BaseEstimator):
    """`X` is a list of trials, and `y` has the strategy of each, which may vary within a participant.

    The chains are fitted for each value of the variables `given`. `false_alarms` is the share of trials in which a
    change from their strategy may be reported. After `fit`: a validated `model_`, `labels_` with each trial's place in
    the model's labels, or -1 if it was left out, and `probabilities_` from models that had not seen its participant.
    """

    _: KW_ONLY
    given: Sequence[str] = ()
    repeats: bool = True
    false_alarms: float = 0.02
    random_state: int = 0

    def fit(self, X: Sequence[TrialData], y: ArrayLike) -> "KnownStrategies":
        if np.shape(y) != (len(X),):
            raise TrainingError(f"y needs one label for each of the {len(X)} trials, but its shape is {np.shape(y)}.")
        levels = levels_of(X, self.given)
        usable = [n for n, t in enumerate(X) if t.looks and levels[n] is not None and not why_left_out(t.info)]
        trials = [X[n] for n in usable]
        self.classes_, y = np.unique(np.asarray(y)[usable], return_inverse=True)
        labels, people = [str(label) for label in self.classes_], codes([trial.participant for trial in trials])
        _check_sizes(labels, y, people)
        random = np.random.default_rng(self.random_state)
        folds = [unseen for _, unseen in participant_folds(_kinds_of_people(y, people), people, _FOLDS, random)]
        model, fitted = _nested_fits(Stack(trials, y, self.given, self.repeats, self.random_state), folds, labels)

        fold_of, unseen = np.zeros_like(y), np.zeros((len(y), len(labels)))
        for number, fold in enumerate(folds):
            fold_of[fold], unseen[fold] = number, final_probabilities(fitted[number], [trials[n] for n in fold])
        sample = sample_of(trials, random, _MOST_PLAYED_FIXATIONS)

        def held_out(fields: dict[str, Any]) -> list[tuple[StackedModel, TrialData]]:
            models = [replace(each, **fields) for each in fitted]
            return [(models[fold_of[n]], trials[n]) for n in sample]

        live: dict[str, Any] = {"usual": usual_gaze(held_out({})), "oddness_limit": oddness_limit(held_out({}))}
        live["now_weights"] = now_weights(held_out(live), y[sample], random)
        live["patience"] = patience(held_out(live), self.false_alarms, y[sample])
        figures = replace(
            tested(unseen, y, people, random),
            explained_by_variables=explained_by_variables(trials, y, ()),
            **live_figures(held_out(live), y[sample]),
        )
        failure = objection(figures, int(people.max()) + 1) or quality_confound(trials, [labels[k] for k in y])
        summary = failure or "It tells them apart in participants that it has not seen, beyond chance."
        model = replace(model, **live, validation=replace(figures, reliable=not failure, summary=summary))
        self.model_ = with_provenance(model, trials)
        self.labels_, self.probabilities_ = np.full(len(X), -1), np.full((len(X), len(labels)), np.nan)
        self.labels_[usable], self.probabilities_[usable] = y, unseen
        return self

    def predict_proba(self, trials: Sequence[TrialData]) -> Floats:
        """(trials, strategies): each trial's final score, under equal priors."""
        check_is_fitted(self)
        return final_probabilities(self.model_, trials)

    def predict(self, trials: Sequence[TrialData]) -> NDArray[Any]:
        best = self.predict_proba(trials).argmax(axis=1)
        return self.classes_[best]


def _check_sizes(labels: list[str], y: Ints, people: Ints) -> None:
    if len(labels) < 2:
        have = f"Every trial with fixations is labelled {labels[0]}" if labels else "No labelled trial has a fixation"
        raise TrainingError(f"{have}. Two strategies or more are needed.")
    sizes = np.bincount(np.unique(np.c_[y, people], axis=0)[:, 0])
    if small := [f"{label} has {n}" for label, n in zip(labels, sizes, strict=True) if n < _LEAST_PARTICIPANTS]:
        raise TrainingError(
            f"Each strategy needs trials from at least {_LEAST_PARTICIPANTS} participants, but {', '.join(small[:8])}. "
            "Record more people, or take those labels out."
        )


def _kinds_of_people(y: Ints, people: Ints) -> Ints:
    """For each trial, a number for the set of strategies that its participant used. Folds share each set out evenly."""
    used = np.zeros((people.max() + 1, y.max() + 1), dtype=bool)
    used[people, y] = True
    return np.unique(used, axis=0, return_inverse=True)[1].ravel()[people]


def _nested_fits(stack: Stack, folds: list[Ints], labels: list[str]) -> tuple[StackedModel, list[StackedModel]]:
    """The model, and one for each fold that has learnt nothing from it: neither its parts, nor their weights."""
    everyone = np.arange(len(stack.trials))
    outer = [stack.parts(np.setdiff1d(everyone, fold)) for fold in folds]
    inner: list[list[tuple[Ints, Floats]]] = [[] for _ in folds]
    for a, b in combinations(range(len(folds)), 2):
        # With two participants in all, nobody would be left.
        parts = stack.parts(known) if len(known := np.setdiff1d(outer[a].known, folds[b])) else outer[a]
        inner[a].append(stack.evidence(parts, folds[b]))
        inner[b].append(stack.evidence(parts, folds[a]))
    held_out = [stack.evidence(parts, fold) for parts, fold in zip(outer, folds, strict=True)]
    fitted = [stack.model(parts, own, labels) for parts, own in zip(outer, inner, strict=True)]
    return stack.model(stack.parts(everyone), held_out, labels), fitted
