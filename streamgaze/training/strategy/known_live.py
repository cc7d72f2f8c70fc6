"""What a model of known strategies needs live, from held-out trials: the strategy now, and what gaze is odd."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.models.stacked import LONGEST_STEP, StackedModel, StackedScorer
from streamgaze.models.strategy_now import EVIDENCE_WEIGHT, SWITCHING
from streamgaze.training.strategy.playing import begun
from streamgaze.training.strategy.usual_gaze import SHARE_WITHIN

HeldOut = Sequence[tuple[StackedModel, TrialData]]

_MOST_SPLICES, _MOST_FIXATIONS = 1000, 80
_ODDNESS_ROOM = 1.25


def oddness_limit(held_out: HeldOut) -> float | None:
    values = []
    for model, trial in held_out:
        scorer = _begun(model, trial)
        for fixation in trial.looks:
            scorer.add(fixation)
            values.append(scorer.oddness())
    return _ODDNESS_ROOM * float(np.quantile(values, SHARE_WITHIN)) or None


def now_weights(held_out: HeldOut, y: Ints, random: np.random.Generator) -> tuple[float, float]:
    """The weights at which the filter best follows trials that go on with a trial of another strategy."""
    held_out, y = held_out[:_MOST_SPLICES], y[:_MOST_SPLICES]
    steps = [_steps(model, trial) for model, trial in held_out]
    longest, n_labels = 2 * max(map(len, steps)), len(held_out[0][0].labels)
    evidence = np.zeros((2, longest, n_labels, len(steps)))
    truth = np.zeros((longest, n_labels, len(steps)))
    for n, own in enumerate(steps):
        other = random.choice(np.flatnonzero(y != y[n])) if len(set(y.tolist())) > 1 else n
        end = len(own) + len(steps[other])
        evidence[:, :end, :, n] = np.r_[own, steps[other]].transpose(1, 0, 2)
        truth[: len(own), y[n], n] = truth[len(own) : end, y[other], n] = 1
    truth /= np.maximum(truth.sum(axis=(0, 2), keepdims=True), 1) * n_labels
    # A fixation's part in the sum comes to about `half_fixations` times its worth in log odds.
    units = np.array([1 / np.mean([model.half_fixations for model, _ in held_out]), EVIDENCE_WEIGHT])

    def loss(weights: Floats) -> float:
        return float(-(truth * np.log(_filtered(np.tensordot(weights * units, evidence, 1)))).sum())

    best = minimize(loss, [0.3, 0.3], bounds=[(0.01, 10), (0, 1 / EVIDENCE_WEIGHT)], options={"ftol": 1e-5}).x * units
    return float(best[0]), float(best[1])


def _begun(model: StackedModel, trial: TrialData) -> StackedScorer:
    scorer = begun(model, trial)
    assert isinstance(scorer, StackedScorer)
    return scorer


def _steps(model: StackedModel, trial: TrialData) -> Floats:
    """(fixations, 2, labels): what each of the first fixations adds to the whole sum, and to the chains alone."""
    scorer = _begun(model, trial)
    sums = [(scorer.logs, scorer.chain_logs)]
    for fixation in trial.looks[:_MOST_FIXATIONS]:
        scorer.add(fixation)
        sums.append((scorer.logs, scorer.chain_logs))
    return np.diff(sums, axis=0)


def _filtered(logs: Floats) -> Floats:
    """What `StrategyNow` makes of (fixations, labels, trials) log likelihoods, for all trials at once."""
    likelihoods = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -LONGEST_STEP))
    now, entering = np.full(logs.shape[1:], 1 / logs.shape[1]), SWITCHING / (logs.shape[1] - 1)
    for row in likelihoods:
        row *= (1 - SWITCHING - entering) * now + entering
        row /= row.sum(axis=0)
        now = row
    return likelihoods
