"""Reasons for evidence that is no sum of features, such as a distance."""

from collections import Counter

import numpy as np

from streamgaze.data import Floats
from streamgaze.models.calibrated import Evidence


class CreditedEvidence(Evidence):
    """Reads the evidence as a mean over steps, and credits each step with what it added to the total.

    The parts then add up to the values. Measuring waits for a reading, since training reads only at its cuts;
    steps between two readings share their credit equally.
    """

    def __init__(self, n_labels: int) -> None:
        self.n_steps = 0
        self._values = np.zeros(n_labels)
        self._total = np.zeros(n_labels)
        self._unread: Counter[str] = Counter()
        self._credit: dict[str, Floats] = {}

    def measure(self) -> Floats:
        """The evidence for each label as things stand. There has been a step since the last call."""
        raise NotImplementedError

    def step(self, feature: str) -> None:
        self.n_steps += 1
        self._unread[feature] += 1

    def values(self) -> list[float]:
        if self._unread:
            measured = self.measure()
            self._values = measured - measured.sum() / len(measured)
            before, self._total = self._total, self.n_steps * self._values
            each = (self._total - before) / self._unread.total()
            for feature, count in self._unread.items():
                self._credit[feature] = self._credit.get(feature, 0) + count * each
            self._unread.clear()
        return self._values.tolist()

    def parts(self) -> dict[str, list[float]]:
        self.values()
        return {feature: (credit / self.n_steps).tolist() for feature, credit in self._credit.items()}
