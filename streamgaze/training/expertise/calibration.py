"""From held-out evidence to probabilities that mean what they say."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from streamgaze.data import Floats, Ints
from streamgaze.models.calibrated import Calibration
from streamgaze.training.folds import balanced_weights, of_people
from streamgaze.training.prefixes import Cuts

_OFFSET_PENALTY = 0.5
_LEAST_CORRELATION = 0.1
_LEAST_SCALE = 0.02  # with no sign of a signal, scores keep their order but stay within about a point of chance


def fit_scale(evidence: Floats, y: Ints, people: Ints) -> tuple[float, Floats, float]:
    """The scale and offsets that make (n, n_labels) evidence into log probabilities, and the loss that is left.

    The scale is always positive. The targets are Platt's, counted in participants, so that a few people who happen
    to be separable give no certainty.
    """
    n_labels = evidence.shape[1]
    centred = evidence - evidence.mean(axis=1, keepdims=True)
    spread = float(np.abs(centred).mean()) or 1.0
    centred, weights = centred.T / spread, balanced_weights(y, people)
    others = 1 / (np.bincount(of_people(y, people)).mean() + n_labels)
    targets = weights * np.where(np.arange(n_labels)[:, None] == y, 1 - (n_labels - 1) * others, others)

    def loss(line: Floats) -> tuple[float, Floats]:
        logs = log_softmax(line[0] * centred + line[1:, None], axis=0)
        excess = np.exp(logs) * weights - targets
        gradient = np.r_[(excess * centred).sum(), excess.sum(axis=1) + 2 * _OFFSET_PENALTY * line[1:]]
        return _OFFSET_PENALTY * line[1:] @ line[1:] - (targets * logs).sum(), gradient

    bounds = [(_LEAST_SCALE, None)] + [(None, None)] * n_labels
    best = minimize(loss, np.zeros(1 + n_labels), jac=True, bounds=bounds, method="L-BFGS-B")
    return float(best.x[0] / spread), best.x[1:], float(best.fun)


def calibrate(evidence: Floats, y: Ints, people: Ints, cuts: Cuts) -> Calibration:
    """From (n_trials, n_cuts, n_labels) evidence, each row of it from a model that had not seen its participant.

    A method that reads a complete trial in its own way gives that evidence as one more cut.
    """
    fits = (fit_scale(evidence[:, cut], y, people) for cut in range(evidence.shape[1]))
    lines = [(scale, offsets.tolist()) for scale, offsets, _ in fits]
    return calibration_of(cuts, lines, error_correlation(evidence[:, -1], y, people))


def calibration_of(cuts: Cuts, lines: list[tuple[float, list[float]]], correlation: float) -> Calibration:
    """`lines` has the scale and offsets at each cut, and perhaps those for a complete trial after them."""
    running, ended = lines[: len(cuts.at)], lines[len(cuts.at) :]
    return Calibration(
        timed=cuts.timed,
        cuts=list(cuts.at),
        scales=[scale for scale, _ in running],
        offsets=[offsets for _, offsets in running],
        ended=ended[0] if ended else None,
        correlation=correlation,
    )


def error_correlation(evidence: Floats, y: Ints, people: Ints) -> float:
    """The correlation between two trials of one participant, once the group's mean is taken out."""
    errors = evidence - evidence.mean(axis=1, keepdims=True)
    for label in np.unique(y):
        errors[y == label] -= errors[y == label].mean(axis=0)
    return correlation_within(errors, people)


def correlation_within(errors: Floats, people: Ints) -> float:
    """Of (n_trials, n_outputs) errors. It is pulled towards 1, where more trials add no confidence.

    That pull is as strong as if two more participants had shown it.
    """
    n_trials = np.bincount(people)
    squares = np.bincount(people, (errors**2).sum(axis=1))
    products = sum(np.bincount(people, column) ** 2 for column in errors.T) - squares
    several = n_trials > 1
    if not squares[several].sum():
        return 1.0
    found = (products[several] / (n_trials * (n_trials - 1))[several]).sum() / (squares / n_trials)[several].sum()
    return float(np.clip((found * several.sum() + 2) / (several.sum() + 2), _LEAST_CORRELATION, 1))
