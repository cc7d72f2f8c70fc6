"""What every model is: plain data that a file can hold, and the live scorers that it makes."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta, Struct, json
from numpy.typing import ArrayLike

from streamgaze.data import Floats, MeasuredAoi, TrialFixation
from streamgaze.events import Reason
from streamgaze.features.changes import latest_change
from streamgaze.models.sizes import Sizes
from streamgaze.models.strategy_now import StrategyNow
from streamgaze.record.variables import Value
from streamgaze.settings.detector import DetectorSettings
from streamgaze.settings.screen import Screen

N_REASONS = 5
MOST_POOLED = 200  # trials; older ones would add next to nothing, and the cost of a trial has to stay flat

Label = Annotated[str, Meta(min_length=1)]


class Validation(Struct, kw_only=True):
    """How the model did on participants it had not seen. A method subclasses this to add its own figures."""

    reliable: bool
    summary: str = ""


class Match(NamedTuple):
    pattern: str
    label: str


class Scorer:
    """One model following one trial. Its memory and its cost per fixation stay flat however long the trial runs."""

    #: The label in use right now, for a method that can tell it from the whole trial's.
    now: StrategyNow | None = None

    def take_variables(self, variables: Mapping[str, Value]) -> None:
        """Take the trial's variables before its first fixation, for a model that has `variables`."""

    def add(self, fixation: TrialFixation) -> None:
        """Take the next fixation, which may lie outside all AOIs."""
        raise NotImplementedError

    def take_measures(self, aois: list[MeasuredAoi]) -> bool:
        """Take a table's measures of the whole trial in place of fixations. Return whether the model reads them."""
        return False

    def end(self) -> None:
        """The trial is complete, so its length is known. This comes once, before its final score."""

    def probabilities(self) -> list[float]:
        """One plain float per label, under equal priors, also before any fixation. The caller must not change it."""
        raise NotImplementedError

    def missing_evidence(self) -> str | None:
        """Why no label may be chosen yet, whatever the probabilities say."""
        return None

    def reasons(self) -> list[Reason]:
        """The few transitions or features that moved the score most, the strongest first."""
        return []


class Watcher:
    """One model looking for patterns in one trial."""

    def add(self, fixation: TrialFixation) -> list[Match]:
        """Take the next fixation, and return the patterns that it completed."""
        raise NotImplementedError


class Pool:
    """One model's verdict over a participant's trials: by default, the mean of the trials' log probabilities.

    If the participant has changed, as a learner should, only the trials since then count.
    """

    #: What the participant's next trial starts from, for a method that reads the earlier ones.
    carried: Any = None
    takes_priors = True

    def __init__(self, n_numbers: int) -> None:
        self._trials: Floats = np.empty((0, n_numbers))
        self._counted: tuple[int, list[float]] | None = None  # found when it is first asked for

    @property
    def trials(self) -> list[list[float]]:
        """What each one adds to `sums`."""
        return self._trials.tolist()

    @property
    def n_trials(self) -> int:
        return (self._counted or self._count())[0]

    @property
    def sums(self) -> list[float]:
        return (self._counted or self._count())[1]

    def add(self, scorer: Scorer) -> None:
        """Take a finished trial that had sound data and enough of it."""
        self._keep(self._trials, [self.numbers_of(scorer)])

    def add_earlier(self, trials: list[list[float]]) -> None:
        """Take the `trials` of this model's pool in the participant's earlier sessions."""
        if trials:
            self._keep(trials, self._trials)

    def numbers_of(self, scorer: Scorer) -> list[float]:
        return [math.log(max(p, 1e-12)) for p in scorer.probabilities()]

    def probabilities(self) -> list[float]:
        """Under equal priors, also before any trial."""
        return softmax([sum_ / max(self.n_trials, 1) for sum_ in self.sums])

    def first_counted(self, trials: Floats) -> int:
        """A change matters only if another label leads after it."""
        return latest_change(trials, lambda before, after: before.sum(axis=0).argmax() != after.sum(axis=0).argmax())

    def _keep(self, earlier: ArrayLike, later: ArrayLike) -> None:
        self._trials, self._counted = np.concatenate([earlier, later])[-MOST_POOLED:], None

    def _count(self) -> tuple[int, list[float]]:
        counted = self._trials[self.first_counted(self._trials) :]
        self._counted = len(counted), np.add.reduce(counted).tolist()
        return self._counted


class Model(Struct, kw_only=True, tag_field="method", forbid_unknown_fields=True, dict=True):
    """The fields of every model file. A method adds its arrays, and checks their shapes in `__post_init__`.

    `roles` are those that a study must have. `detector` is None when something else detected the fixations.
    `geometry` says whether positions were degrees, or a file's own numbers. A model that reads degrees has `sizes`.
    """

    kind: ClassVar[str]

    labels: list[Label]
    validation: Validation
    roles: list[str] = []
    detector: DetectorSettings | None = None
    geometry: bool = False
    sizes: Sizes | None = None

    def __post_init__(self) -> None:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("two labels are the same")

    @classmethod
    def migrated(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """The fields of a file, which an earlier release may have written, as this class takes them."""
        return fields

    @cached_property
    def digest(self) -> str:
        """Tells this model from any other, and from the same one trained again."""
        return hashlib.sha256(json.encode(self, order="deterministic")).hexdigest()[:16]

    @property
    def uses_positions(self) -> bool:
        """Whether `geometry` binds: a model that reads roles alone serves with a screen or without."""
        return False

    @property
    def variables(self) -> list[str]:
        """The names of the trial's variables that its scores depend on."""
        return []

    def misfit(self, screen: Screen | None) -> str | None:
        """Why it can't serve on this screen, as the rest of a sentence about the model."""
        return None

    def check_inputs(self) -> list[Any]:
        """A few inputs, as JSON's own types, whose outputs the file keeps."""
        raise NotImplementedError

    def check_output(self, given: Any) -> list[float]:
        raise NotImplementedError


class GazeModel(Model, kw_only=True):
    """A model that scores a trial by its fixations."""

    def scorer(self, stimulus: str | None) -> Scorer:
        raise NotImplementedError

    def next_scorer(self, stimulus: str | None, pool: Pool) -> Scorer:
        """A scorer that may read, and never change, what `pool` holds of the participant's earlier trials."""
        return self.scorer(stimulus)

    def pool(self) -> Pool:
        return Pool(len(self.labels))

    def check_stimulus(self) -> str | None:
        """A stimulus that the model knows, if it is tied to some."""
        return None

    def check_inputs(self) -> list[Any]:
        roles: Sequence[str | None] = self.roles or [None]
        trials = []
        for length in (1, 4, 9):
            fixations = []
            for n in range(length):
                role = roles[(n * n + length) % len(roles)]
                fixations.append([n / 2, 0.125 * (1 + n % 3), 3.0 * (n % 4) - 4, 2.0 * (n % 3) - 1, role, role])
            trials.append({"stimulus": self.check_stimulus(), "looks": fixations})
        return trials

    def check_output(self, given: Any) -> list[float]:
        scorer = self.scorer(given["stimulus"])
        for fixation in given["looks"]:
            scorer.add(TrialFixation(*fixation))
        if given.get("ended"):
            scorer.end()
        return self.output_of(scorer)

    def output_of(self, scorer: Scorer) -> list[float]:
        return scorer.probabilities()


class WatchingModel(Model, kw_only=True):
    """A model that reports patterns in a trial's fixations, and gives no score."""

    kind = "patterns"

    def watcher(self, stimulus: str | None) -> Watcher:
        raise NotImplementedError

    def check_output(self, given: Any) -> list[float]:
        watcher = self.watcher(given["stimulus"])
        return [sum(len(watcher.add(TrialFixation(*fixation))) for fixation in given["looks"])]


class ResponseModel(Model, kw_only=True):
    """A model that scores the measures of a participant's yes/no responses."""

    kind = "learners"

    def probabilities(self, measures: dict[str, float | None], n_responses: int) -> list[float]:
        """Under equal priors. A measure that can't be had yet is None."""
        raise NotImplementedError

    def missing_evidence(self, measures: dict[str, float | None], n_responses: int) -> str | None:
        return None

    def check_output(self, given: Any) -> list[float]:
        return self.probabilities(given["measures"], given["n_responses"])


def softmax(logs: Sequence[float]) -> list[float]:
    """Probabilities from their logarithms, given up to a constant."""
    if len(logs) == 2 and -700 < (lead := logs[1] - logs[0]) < 700:  # the usual case, at a quarter of the cost
        odds = math.exp(lead)
        return [1 / (1 + odds), odds / (1 + odds)]
    top = max(logs)
    weights = [math.exp(log - top) for log in logs]
    total = sum(weights)
    return [weight / total for weight in weights]
