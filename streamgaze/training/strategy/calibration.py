"""How far a running trial's score can be trusted, from held-out trials played through the live scorers.

The yardstick is the cluster that the finished trial falls in, since its true strategy is unknown.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from streamgaze.data import Floats, TrialData
from streamgaze.models.decision import leader
from streamgaze.models.strategy import MIN_TRANSITIONS, CalibrationBin, Checkpoint, StrategyModel
from streamgaze.training.calibration_bins import calibration_bins
from streamgaze.training.prefixes import Cuts
from streamgaze.training.strategy.transition_counts import Ints

HeldOut = Sequence[tuple[StrategyModel, TrialData]]  # each trial with a model that never saw its participant

_FIXATIONS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300, 500)
_CUTS = Cuts(False, _FIXATIONS)
_BIN_EDGES = (0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_SWITCHINGS = np.geomspace(0.01, 1e-9, 120)
_CONTRADICTION = 5.0  # in log odds: about 150 to 1


@dataclass
class EarlyScores:
    """What the scorers held in the first halves of trials: later, a score is mostly its own yardstick."""

    values: Floats
    n_transitions: Floats
    ended_in: Ints

    @classmethod
    def of(cls, held_out: HeldOut, read: Callable[[Any], list[float]]) -> "EarlyScores":
        rows = []
        for model, trial in held_out:
            scorer = model.scorer(trial.stimulus)
            readings = _CUTS.follow(trial.looks, scorer.add, lambda s=scorer: (list(read(s)), s.n_transitions))  # type: ignore[misc]
            ended_in = np.argmax(scorer.probabilities())
            for cut, (values, count) in zip(_FIXATIONS, readings, strict=True):
                if 2 * cut <= len(trial.looks) and count >= MIN_TRANSITIONS:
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


def switching(held_out: HeldOut, false_alarms: float) -> list[float]:
    """For each label, the greatest switching probability that keeps false changes within that share of its trials.

    A stray glance can look like another strategy, more often than a chain expects. Trials that really change
    must not count against the filter, so a change is false only if the rest of its trial contradicts it.
    """
    n_labels = len(held_out[0][0].labels)
    trials, false = np.zeros(n_labels), np.zeros((n_labels, len(_SWITCHINGS)))
    for model, trial in held_out:
        scorer, first, logs = model.scorer(trial.stimulus), None, {}
        for fixation in trial.looks:
            scorer.add(fixation)
            if scorer.current is not None:
                first = scorer.current if first is None else first
                logs[scorer.n_transitions] = scorer.logs
        if first is None or len(logs) < 2:
            continue
        sums = np.array(list(logs.values())) / model.weight
        sums = np.delete(sums - sums[:, [first]], first, axis=1)
        # The scorer's odds over the switching probability, which is small: the statistic of Shiryaev and Roberts.
        odds = sums[1:] + np.logaddexp.accumulate(-sums[:-1]) - np.log(n_labels - 1)
        alarms = np.searchsorted(np.maximum.accumulate(odds.max(axis=1)), -np.log(_SWITCHINGS))
        stands = (sums[-1] > sums[1:] - _CONTRADICTION)[np.arange(len(odds)), odds.argmax(axis=1)]
        trials[first] += 1
        false[first] += ~np.append(stands, True)[alarms]
    worst = np.maximum.accumulate(false[:, ::-1], axis=1)[:, ::-1]
    # Few trials can't show that a small share is kept, so the filter is then held to what theory allows.
    most = np.where(trials * false_alarms >= 1, _SWITCHINGS[0], false_alarms / 4)
    allowed = (worst <= false_alarms * trials[:, None]) & (most[:, None] >= _SWITCHINGS)
    return np.where(allowed, _SWITCHINGS, _SWITCHINGS[-1]).max(axis=1).tolist()


def live_figures(held_out: HeldOut) -> dict[str, Any]:
    """The fields of StrategyValidation that describe running trials, at the default threshold."""
    seen: dict[int, list[tuple[float | None, bool, bool]]] = {n: [] for n in _FIXATIONS}
    holds, changed = [], 0
    for model, trial in held_out:
        scorer, leaders, first, used = model.scorer(trial.stimulus), [], None, set()
        for n, fixation in enumerate(trial.looks, 1):
            scorer.add(fixation)
            used.add(scorer.current)
            if first is None or n in seen:
                probabilities = scorer.probabilities()
                label = None if scorer.missing_evidence() else leader(probabilities)
                first = label if first is None else first
                if n in seen:
                    leaders.append((n, fixation.end_s, probabilities.index(max(probabilities)), label is not None))
        last = int(np.argmax(scorer.probabilities()))
        for n, time_s, likeliest, decided in leaders:
            seen[n].append((time_s, likeliest == last, decided))
        holds += [] if first is None else [first == last]
        changed += len(used - {None}) > 1
    return {
        "decided": len(holds) / len(held_out),
        "first_decision_holds": float(np.mean(holds)) if holds else None,
        "changed": changed / len(held_out),
        "evidence": [_evidence(n, rows) for n, rows in seen.items() if len(rows) >= max(len(held_out) / 5, 1)],
        "calibration": _calibration(EarlyScores.of(held_out, lambda scorer: scorer.probabilities())),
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
