"""Samples of learners who form no types, to judge a real sample's clusters against.

In one crowd, the probits of people's true hit and false alarm rates follow one normal distribution, and each answer is
a draw at those rates. So on an easy task the crowd piles up against the ceiling, just as real people do. A normal
distribution of the measures themselves lacks that skew, which k-means would then take for types.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from streamgaze.data import Floats, Ints

_FITTING_ROUNDS, _FITTING_PEOPLE = 20, 5000


def samples_of_one_crowd(counts: Ints, n_samples: int, seed: int | None) -> Ints:
    """From (people, 4) hits, misses, false alarms and correct rejections: (n_samples, people, 4) of the same.

    Chance widens the spread of observed rates, and a ceiling narrows it. So the crowd is adjusted until its observed
    probits have the real ones' mean and covariance.
    """
    random, asked = np.random.default_rng(seed), counts[:, ::2] + counts[:, 1::2]

    def yeses(mean: Floats, covariance: Floats, times: int) -> Ints:
        probits = random.multivariate_normal(mean, covariance, (times, len(asked)), check_valid="ignore")
        return random.binomial(asked, ndtr(probits))

    def moments(said: Ints) -> tuple[Floats, Floats]:
        probits = ndtri(said.clip(0.5, asked - 0.5) / asked).reshape(-1, 2)
        return probits.mean(axis=0), np.cov(probits.T)

    mean, covariance = real_mean, real_covariance = moments(counts[:, ::2])
    for _ in range(_FITTING_ROUNDS):
        found_mean, found_covariance = moments(yeses(mean, covariance, -(-_FITTING_PEOPLE // len(asked))))
        variances, axes = np.linalg.eigh(covariance + real_covariance - found_covariance)
        mean, covariance = mean + real_mean - found_mean, axes * variances.clip(0) @ axes.T
    said = yeses(mean, covariance, n_samples)
    return np.stack([said, asked - said], axis=-1).reshape(n_samples, -1, 4)
