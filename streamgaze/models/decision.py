"""The one rule for when a score gets a label. Live scoring and the validation of models both use it."""

from collections.abc import Callable

from streamgaze.errors import StudyError
from streamgaze.models.base import Model
from streamgaze.settings.decisions import Decisions

DEFAULT_THRESHOLD = Decisions().threshold
UNRELIABLE = "the model failed its validation"
UNSURE = "no label is probable enough"


def leader(probabilities: list[float], threshold: float = DEFAULT_THRESHOLD) -> int | None:
    """The index of the label that is probable enough to be chosen, if any."""
    top = max(probabilities)
    return probabilities.index(top) if top >= threshold else None


class DecisionRule:
    """The rule for the model that a study calls `name`, with the study's threshold and priors."""

    def __init__(self, name: str, model: Model, decisions: Decisions) -> None:
        self.name, self.labels, self.reliable = name, model.labels, model.validation.reliable
        self._threshold = decisions.threshold
        priors = decisions.priors.get(name)
        if priors is not None and set(priors) != set(model.labels):
            raise StudyError(
                f"decisions.priors.{name} names {', '.join(priors) or 'no label'}. "
                f"Give a weight to each of the model's labels: {', '.join(model.labels)}."
            )
        self.by_label = _by_label(model.labels)
        self._priors = priors and [priors[label] for label in model.labels]

    def decide(
        self, probabilities: list[float], undecided_reason: str | None, with_priors: bool = True
    ) -> tuple[dict[str, float], str | None, str | None]:
        """The probabilities by label, the label, and the reason if there is none."""
        if self._priors and with_priors:
            weights = [p * prior for p, prior in zip(probabilities, self._priors, strict=True)]
            total = sum(weights)
            probabilities = [weight / total for weight in weights]
        by_label = self.by_label(probabilities)
        if undecided_reason or not self.reliable:
            return by_label, None, undecided_reason or UNRELIABLE
        chosen = leader(probabilities, self._threshold)
        return (by_label, None, UNSURE) if chosen is None else (by_label, self.labels[chosen], None)


def _by_label(labels: list[str]) -> Callable[[list[float]], dict[str, float]]:
    """A function that names probabilities. Two labels are the usual case, and cost a quarter as much this way."""
    if len(labels) == 2:
        first, second = labels
        return lambda probabilities: {first: probabilities[0], second: probabilities[1]}
    return lambda probabilities: dict(zip(labels, probabilities, strict=True))
