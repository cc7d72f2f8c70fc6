"""Ridge regression in which each kind of feature gets its own penalty, so that many weak ones can't drown a few good.

A weight's prior variance grows with how well its feature, and the features of its kind on average, follow the target
over participants. A kind shares its variance among its features. One solve gives the fit, so folds are cheap to repeat.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve
from scipy.sparse import csr_array

from streamgaze.data import Floats, Ints
from streamgaze.features.kinds import Kind
from streamgaze.training.folds import Fold, codes

_KIND_VARIANCE = 0.08  # of all the weights of a kind, for each unit of squared z-score
_LEAST_SIZE = 2
# A score rests on one trial, so what varies from trial to trial counts for more than what varies between people.
_WITHIN_PEOPLE = 2.0


def kindwise_ridge(
    Z: Floats, targets: Floats, people: Ints, weights: Floats, kinds: Sequence[Kind], folds: Sequence[Fold]
) -> tuple[Floats, Floats]:
    """(n_targets, n_features) coefficients, and each row's values from a fit that left its fold out.

    `Z` is standardised, `targets` are the same in all rows of a participant, and `weights` add up to the number of
    participants. The test rows of the `folds` hold each participant once.
    """
    people = codes(people)
    of_person = np.bincount(people, weights).astype(float)
    averaging = csr_array((weights / of_person[people], (people, np.arange(len(people)))))
    used = np.flatnonzero(np.ptp(Z, axis=0) > 0)
    coefficients, held_out = np.zeros((targets.shape[1], Z.shape[1])), np.zeros(targets.shape)
    if not len(used):
        return coefficients, held_out
    Z = Z[:, used]
    means, person_targets = averaging @ Z, averaging @ targets
    departures = (Z - means[people]) * np.sqrt(_WITHIN_PEOPLE * weights)[:, None]
    scatters = [(own := departures[test]).T @ own for _, test in folds]
    whole = np.sum(scatters, axis=0)
    kind = codes([kinds[column].name for column in used])
    priors = _KIND_VARIANCE * np.array([kinds[column].prior for column in used])
    priors /= np.maximum(np.bincount(kind), _LEAST_SIZE)[kind]
    for (known, test), scatter in zip(folds, scatters, strict=True):
        who = np.unique(people[known])
        fit = _fit(means[who], person_targets[who], of_person[who], whole - scatter, kind, priors)
        held_out[test] = Z[test] @ fit
    coefficients[:, used] = _fit(means, person_targets, of_person, whole, kind, priors).T
    return coefficients, held_out


def _fit(means: Floats, targets: Floats, weights: Floats, within: Floats, kind: Ints, priors: Floats) -> Floats:
    """From a row for each participant, and the scatter of their trials around those rows."""
    total = weights.sum()
    means, targets = means - weights @ means / total, targets - weights @ targets / total
    targets = targets / np.sqrt(np.maximum(weights @ targets**2 / total, 1e-12))
    weighted = means.T * weights
    between, products = weighted @ means, weighted @ targets
    squared_z = (products**2).mean(axis=1) / (weights @ weights * between.diagonal() / total + 1e-12)
    of_kind = (np.bincount(kind, squared_z) / np.bincount(kind))[kind]
    sd = np.sqrt(priors * (squared_z + of_kind) / 2)[:, None]
    system = (between + within) * sd * sd.T
    system.flat[:: len(system) + 1] += 1
    return sd * solve(system, sd * products, assume_a="pos", overwrite_a=True, check_finite=False)
