"""The strategy in use now: a forward filter over each fixation's evidence, and the changes that it shows.

Training sets each strategy's limit so that at most `false_alarms` of its held-out trials report a false change. With
labels, every change from a trial's label is false. Without, a change is false only if the rest of the trial contradicts
it by 150 to 1, so the true rate can be higher.
"""

import math

SWITCHING = 0.03  # the probability of a change at any one fixation; .02 to .05 do equally well on people
EVIDENCE_WEIGHT = 0.7  # of a chain's log likelihood, since real fixations are less independent than a chain's

_SETTLED = 0.95  # how probable a strategy must have been before a trial can be said to use it


class StrategyNow:
    """`probabilities` are each label's now. `label` is the one in use, and `leads` says whether it is the likeliest.

    While another is likelier, its log odds against the one in use add up in `doubt`. The label changes when that
    passes its `patience`, so that a stray glance is no change.
    """

    def __init__(self, patience: list[float]) -> None:
        count = len(patience)
        self.probabilities = [1 / count] * count
        self.label: int | None = None
        self.leads = False
        self.doubt = 0.0
        self._patience = patience
        self._entering = SWITCHING / max(count - 1, 1)
        self._kept = 1 - SWITCHING - self._entering

    def add(self, likelihoods: list[float]) -> None:
        """Take each label's likelihood of a fixation, above 0 and up to a common factor."""
        kept, entering, before = self._kept, self._entering, self.probabilities
        if len(before) == 2:  # the usual case, at a third of the cost
            first, second = (
                (kept * before[0] + entering) * likelihoods[0],
                (kept * before[1] + entering) * likelihoods[1],
            )
            now = [first / (first + second), second / (first + second)]
            top = now[second > first]
        else:
            weights = [(kept * p + entering) * likelihood for p, likelihood in zip(before, likelihoods, strict=True)]
            total = sum(weights)
            now = [weight / total for weight in weights]
            top = max(now)
        self.probabilities = now
        if (label := self.label) is not None:
            self.leads = now[label] == top
            if self.doubt or not self.leads:
                self._weigh_doubt(label)

    def settle(self, whole: list[float]) -> None:
        """Take up a first label, if the likeliest now is probable enough: now, or by the `whole` trial so far."""
        top = max(self.probabilities)
        label = self.probabilities.index(top)
        if len(whole) > 1 and (top >= _SETTLED or whole[label] >= _SETTLED):
            self.label, self.leads = label, True

    def _weigh_doubt(self, label: int) -> None:
        now = self.probabilities
        rival = max(now[:label] + now[label + 1 :])
        self.doubt = max(self.doubt + math.log(rival / now[label]), 0.0)
        if self.doubt > self._patience[label]:
            self.label, self.leads, self.doubt = now.index(rival), True, 0.0


class FirstFormatNow(StrategyNow):
    """For a model of format 1, whose rate of false changes was set through each label's `switching` probability.

    Its label changes when the odds pass 1 that the trial has left it.
    """

    def __init__(self, switching: list[float]) -> None:
        super().__init__([math.inf] * len(switching))
        self._switching, self._odds = switching, [0.0] * len(switching)

    def add(self, likelihoods: list[float]) -> None:
        super().add(likelihoods)
        if (label := self.label) is None:
            return
        entering = self._switching[label] / (len(likelihoods) - 1)
        for other, likelihood in enumerate(likelihoods):
            if other != label:
                ratio = (likelihood / likelihoods[label]) ** (1 / EVIDENCE_WEIGHT)
                self._odds[other] = (self._odds[other] + entering) * ratio / (1 - self._switching[label])
        if max(self._odds) > 1:
            self._take_likeliest(self._odds)

    def settle(self, whole: list[float]) -> None:
        if len(whole) > 1 and max(whole) >= _SETTLED:
            self._take_likeliest(whole)

    def _take_likeliest(self, weights: list[float]) -> None:
        self.label, self._odds = weights.index(max(weights)), [0.0] * len(weights)
        self.leads = self.probabilities[self.label] == max(self.probabilities)
