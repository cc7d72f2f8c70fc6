"""How far a running trial's score can be trusted, from held-out trials played through the live scorers.

The yardstick is a trial's label where it has one, and else the cluster that the finished trial falls in.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from streamgaze.data import Floats, Ints
from streamgaze.models.decision import leader
from streamgaze.models.strategy import MIN_TRANSITIONS, CalibrationBin, Checkpoint
from streamgaze.models.usual_gaze import UNLIKE
from streamgaze.training.calibration_bins import calibration_bins
from streamgaze.training.prefixes import Cuts
from streamgaze.training.strategy.playing import HeldOut, begun

_FIXATIONS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300, 500)
_CUTS = Cuts(False, _FIXATIONS)
_BIN_EDGES = (0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CONTRADICTION = 5.0  # in log odds: about 150 to 1
_ENDLESS = 1e300  # a patience that a file can hold
_LEAST_PATIENCE, _PATIENCE_UNTESTED = 2.0, 12.0


@dataclass
class EarlyScores:
    """What the scorers held in the first halves of trials: later, a score is mostly its own yardstick."""

    values: Floats
    n_transitions: Floats
    ended_in: Ints

    @classmethod
    def of(cls, held_out: HeldOut, read: Callable[[Any], list[float]], y: Ints | None = None) -> "EarlyScores":
        """With the labels `y`, all of a trial counts, and not only its first half."""
        rows = []
        for n, (model, trial) in enumerate(held_out):
            scorer = begun(model, trial)
            readings = _CUTS.follow(trial.looks, scorer.add, lambda s=scorer: (list(read(s)), s.n_transitions))  # type: ignore[misc]
            ended_in = np.argmax(scorer.probabilities()) if y is None else y[n]
            for cut, (values, count) in zip(_FIXATIONS, readings, strict=True):
                if (2 * cut if y is None else cut) <= len(trial.looks) and count >= MIN_TRANSITIONS:
                    rows.append((values, count, ended_in))
        return cls(*(np.array([row[n] for row in rows]) for n in range(3)))

    def scale(self, most: float, growths: Sequence[float] = (0.0,)) -> tuple[float, float]:
        """The scale and growth at which softmax(scale * transitions ** growth * values) best foretells the cluster."""
        if not len(self.values):
            return 1.0, 0.0
        # Scores count as under equal priors, so each cluster weighs the same.
        weights = 1 / np.bincount(self.ended_in)[self.ended_in]

        def loss(log_scale: float, growth: float) -> float:
            logs = log_softmax(np.exp(log_scale) * self.n_transitions[:, None] ** growth * self.values, axis=1)
            return float(-weights @ logs[np.arange(len(logs)), self.ended_in])

        fits = [(minimize_scalar(loss, bounds=(-5, np.log(most)), args=(growth,)), growth) for growth in growths]
        best, growth = min(fits, key=lambda fit: fit[0].fun)
        return min(float(np.exp(best.x)), most), growth


def patience(held_out: HeldOut, false_alarms: float, y: Ints | None = None) -> list[float]:
    """For each label, the least patience that keeps false changes within that share of the trials that begin in it.

    With the labels `y`, every change from a trial's label is false. Without, trials that really change must not count
    against the filter, so a change is false only if the rest of its trial contradicts it.
    """
    n_labels = len(held_out[0][0].labels)
    models = {id(model): model for model, _ in held_out}
    unchanging = {key: replace(model, patience=[_ENDLESS] * n_labels) for key, model in models.items()}
    peaks: list[list[float]] = [[] for _ in range(n_labels)]
    for n, (model, trial) in enumerate(held_out):
        scorer, doubts, logs = begun(unchanging[id(model)], trial), [], []
        for fixation in trial.looks:
            scorer.add(fixation)
            doubts.append(scorer.now.doubt)
            logs.append(scorer.logs)
        if (first := scorer.now.label) is None or (y is not None and first != y[n]):
            continue
        if y is None:
            to_come = (np.array(logs[-1]) - logs) / model.weight
            doubts = doubts * (to_come[:, first] - np.delete(to_come, first, axis=1).max(axis=1) >= _CONTRADICTION)
        peaks[first].append(max(doubts))
    # Few trials can't show that a small share is kept.
    least = [_LEAST_PATIENCE if len(own) * false_alarms >= 1 else _PATIENCE_UNTESTED for own in peaks]
    reached = (np.quantile(own or [0.0], 1 - false_alarms, method="higher") for own in peaks)
    return [max(float(peak), floor) for peak, floor in zip(reached, least, strict=True)]


def live_figures(held_out: HeldOut, y: Ints | None = None) -> dict[str, Any]:
    """The fields of StrategyValidation that describe running trials, at the default threshold."""
    seen: dict[int, list[tuple[float | None, bool, bool]]] = {n: [] for n in _FIXATIONS}
    holds, changed, unlike = [], 0, 0
    for number, (model, trial) in enumerate(held_out):
        scorer, leaders, first, used = begun(model, trial), [], None, set()
        for n, fixation in enumerate(trial.looks, 1):
            scorer.add(fixation)
            used.add(scorer.now.label)
            if first is None or n in seen:
                probabilities = scorer.probabilities()
                label = None if scorer.missing_evidence() else leader(probabilities)
                first = label if first is None else first
                if n in seen:
                    leaders.append((n, fixation.end_s, probabilities.index(max(probabilities)), label is not None))
        last = int(np.argmax(scorer.probabilities()) if y is None else y[number])
        for n, time_s, likeliest, decided in leaders:
            seen[n].append((time_s, likeliest == last, decided))
        holds += [] if first is None else [first == last]
        changed += len(used - {None}) > 1
        unlike += scorer.missing_evidence() == UNLIKE
    return {
        "decided": len(holds) / len(held_out),
        "first_decision_holds": float(np.mean(holds)) if holds else None,
        "changed": changed / len(held_out),
        "unlike": unlike / len(held_out),
        "evidence": [_evidence(n, rows) for n, rows in seen.items() if len(rows) >= max(len(held_out) / 5, 1)],
        "calibration": _calibration(EarlyScores.of(held_out, lambda scorer: scorer.probabilities(), y)),
    }


def _evidence(fixations: int, rows: list[tuple[float | None, bool, bool]]) -> Checkpoint:
    times_s, agrees, decided = zip(*rows, strict=True)
    seconds = None if None in times_s else float(np.median(times_s))
    return Checkpoint(fixations, seconds, len(rows), float(np.mean(agrees)), float(np.mean(decided)))


def _calibration(prefixes: EarlyScores) -> list[CalibrationBin]:
    if not len(prefixes.values):
        return []
    stated, right = prefixes.values.max(axis=1), prefixes.values.argmax(axis=1) == prefixes.ended_in
    return [CalibrationBin(said, was, round(n)) for said, was, n in calibration_bins(stated, right, _BIN_EDGES)]
