"""Signal-detection measures of yes/no responses, as in the learner-profiles paper (doi:10.3758/s13428-023-02208-z)."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import NormalDist

WINDOW = 10

#: The eight that the paper clusters. Its type I and type II errors are the last two.
CHARACTERISTICS = (
    "mean_correct",
    "cv_correct",
    "d_prime",
    "criterion",
    "sensitivity",
    "specificity",
    "false_alarm_rate",
    "miss_rate",
)
COUNTS = ("hits", "misses", "false_alarms", "correct_rejections")
MEASURES = (*CHARACTERISTICS, "kappa", "moving_average", *COUNTS)

_probit = NormalDist().inv_cdf


class Responses:
    """One participant's responses so far, in constant memory."""

    def __init__(self) -> None:
        self.counts = [0, 0, 0, 0]  # in the order of COUNTS
        self.recent: deque[bool] = deque(maxlen=WINDOW)

    @property
    def count(self) -> int:
        return sum(self.counts)

    @property
    def moving_average(self) -> float | None:
        """The share correct of the last ten, once there are ten."""
        return sum(self.recent) / WINDOW if len(self.recent) == WINDOW else None

    def add(self, signal: bool, response: bool) -> None:
        """`signal` is whether the right answer was yes, and `response` whether the answer given was."""
        self.counts[2 * (not signal) + (not response)] += 1
        self.recent.append(bool(signal) == bool(response))

    def add_earlier(self, counts: Sequence[int], recent: Sequence[bool]) -> None:
        self.counts = [own + earlier for own, earlier in zip(self.counts, counts, strict=True)]
        self.recent = deque([*recent, *self.recent], maxlen=WINDOW)

    def measures(self) -> dict[str, float | None]:
        """Every name of MEASURES, with None for those that the responses don't define yet."""
        return {
            **signal_detection(*self.counts),
            "moving_average": self.moving_average,
            **{name: float(count) for name, count in zip(COUNTS, self.counts, strict=True)},
        }


def signal_detection(
    hits: float, misses: float, false_alarms: float, correct_rejections: float
) -> dict[str, float | None]:
    """The eight characteristics of a confusion matrix, and Cohen's kappa.

    d′ and c are the standard ones; the paper's sentence on them is garbled. A positive c leans towards "no".
    """
    signals, lures, yeses = hits + misses, false_alarms + correct_rejections, hits + false_alarms
    n, correct = signals + lures, hits + correct_rejections
    found: dict[str, float | None] = dict.fromkeys((*CHARACTERISTICS, "kappa"))
    if n:
        found["mean_correct"] = correct / n
    if n > 1 and correct:
        found["cv_correct"] = math.sqrt(correct * (n - correct) / (n * (n - 1))) / (correct / n)
    if signals:
        found["sensitivity"], found["miss_rate"] = hits / signals, misses / signals
    if lures:
        found["specificity"], found["false_alarm_rate"] = correct_rejections / lures, false_alarms / lures
    if signals and lures:
        z_hits, z_false_alarms = _z(hits, signals), _z(false_alarms, lures)
        found["d_prime"], found["criterion"] = z_hits - z_false_alarms, 0 - (z_hits + z_false_alarms) / 2
        by_chance = (signals * yeses + lures * (n - yeses)) / n
        found["kappa"] = (correct - by_chance) / (n - by_chance)
    return found


def _z(yeses: float, trials: float) -> float:
    """The probit of a rate. Rates of 0 and 1 move in by half a trial, which keeps it finite."""
    return _probit(min(max(yeses, 0.5), trials - 0.5) / trials)
