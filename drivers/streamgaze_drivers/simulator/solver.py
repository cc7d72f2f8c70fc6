"""Where a simulated solver looks, and for how long.

The strategies are the two that research on matrix reasoning describes: constructive matching works the answer out
from the matrix, and response elimination tries the options against it. The numbers are plausible, not fitted.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from streamgaze.errors import InputError
from streamgaze.settings.aois import Aoi
from streamgaze_drivers.simulator.eye import Gaze, TrueFixation, saccade_duration_s, sample_gaze
from streamgaze_drivers.simulator.task import ANSWER, AOIS, CELLS, MATRIX, OPTIONS, PX_PER_DEG, STIMULUS

STRATEGIES = ("constructive", "elimination")
SKILLS = ("expert", "novice")
REACTION_S = 0.7  # from a hint to the earliest fixation that it can change
RESCUED = 0.75  # the share of wrong answers that a heeded hint puts right
_SKILL_GAP = 1.1  # between the groups' means on each trait, in standard deviations between people
_MARGIN = Aoi("margin", 1400.0, 150.0, 300.0, 450.0)  # where gaze rests when it leaves the puzzle


@dataclass(frozen=True)
class Trial:
    """One puzzle, from time 0. From `change_at_s`, if there is one, the solver used the other strategy.

    From `heeded_s`, if there is one, they did as a hint said, and worked the answer out from the matrix.
    """

    name: str
    stimulus: str
    fixations: list[TrueFixation]
    correct: bool
    change_at_s: float | None
    noise_deg: float
    seed: int
    heeded_s: float | None = None

    @property
    def duration_s(self) -> float:
        return self.fixations[-1].onset_s + self.fixations[-1].duration_s

    def gaze(self, rate_hz: float = 120.0) -> Gaze:
        """The samples. Every rate shows the same fixations."""
        if not 1 <= rate_hz <= 20_000:
            raise InputError(f"Can't simulate {rate_hz} Hz. Choose a rate from 1 to 20000.")
        return sample_gaze(self.fixations, rate_hz, self.noise_deg, np.random.default_rng(self.seed))


class Solver:
    """One simulated person. Skill shifts several traits, each of which also varies widely between people.

    `heeds` is the probability that a hint turns them from elimination to constructive matching.
    """

    def __init__(self, seed: int, strategy: str = "constructive", skill: str = "expert", heeds: float = 0.0) -> None:
        if strategy not in STRATEGIES or skill not in SKILLS:
            raise InputError(f"A solver's strategy is one of {STRATEGIES}, and its skill one of {SKILLS}.")
        if not 0 <= heeds <= 1:
            raise InputError(f"A solver can't heed hints with a probability of {heeds}. Choose one from 0 to 1.")
        self.seed, self.strategy, self.skill, self.heeds = seed, strategy, skill, heeds
        rng = Random(f"solver {seed}")
        mean = _SKILL_GAP / 2 if skill == "novice" else -_SKILL_GAP / 2
        self._median_s = 0.235 * math.exp(0.12 * rng.gauss(mean, 1))
        self._refixate = _logistic(-1.5 + 0.45 * rng.gauss(mean, 1))
        self._stray = _logistic(-2.9 + 0.5 * rng.gauss(mean, 1))
        self._effort = math.exp(0.18 * rng.gauss(mean, 1))
        self._accuracy = _logistic(0.7 - 1.2 * rng.gauss(mean, 0.5))
        self._peek = _logistic(rng.gauss(-2.3, 0.5))
        self._blink = 0.04 * math.exp(rng.gauss(0, 0.4))
        self._noise_deg = 0.04 * math.exp(rng.gauss(0, 0.3))

    def trial(self, number: int = 1, change_at_s: float | None = None) -> Trial:
        """The solver's trial of that number, the same whichever others were asked for."""
        if change_at_s is not None and not 0 <= change_at_s <= 3600:
            raise InputError(f"Can't change strategy at {change_at_s} s. Choose a time from 0 to 3600.")
        rng = Random(f"solver {self.seed} trial {number}")
        correct = rng.random() < self._accuracy
        choice = ANSWER if correct else rng.choice([option for option in OPTIONS if option != ANSWER])
        plans = [self._construct, self._eliminate][:: 1 if self.strategy == "constructive" else -1]
        fixations: list[TrueFixation] = []
        if change_at_s is not None:
            first = plans.pop(0)(rng, math.inf)
            while not fixations or fixations[-1].onset_s + fixations[-1].duration_s < change_at_s:
                self._visit(next(first), fixations, rng)
        for aoi in plans[0](rng, self._effort * math.exp(rng.gauss(0, 0.2))):
            self._visit(aoi, fixations, rng)
        self._answer(choice, fixations, rng)
        return Trial(str(number), STIMULUS, fixations, correct, change_at_s, self._noise_deg, rng.getrandbits(63))

    def hinted(self, trial: Trial, hint_s: float) -> Trial:
        """The trial as it goes with a hint at `hint_s`. That is `trial` itself unless the hint is needed and heeded."""
        rng, turn_s = Random(f"solver {self.seed} trial {trial.name} hint {hint_s:.3f}"), hint_s + REACTION_S
        has_changed = trial.change_at_s is not None and turn_s >= trial.change_at_s
        eliminates = (self.strategy == "elimination") != has_changed and trial.heeded_s is None
        if not (eliminates and 0 < turn_s < trial.duration_s and rng.random() < self.heeds):
            return trial
        fixations = [fixation for fixation in trial.fixations if fixation.onset_s < turn_s]
        correct = rng.random() < RESCUED or trial.correct
        for aoi in self._construct(rng, 0.8 * self._effort * math.exp(rng.gauss(0, 0.2))):
            self._visit(aoi, fixations, rng)
        self._answer(ANSWER if correct else rng.choice([o for o in OPTIONS if o != ANSWER]), fixations, rng)
        return replace(trial, fixations=fixations, correct=correct, heeded_s=turn_s)

    def _answer(self, choice: Aoi, fixations: list[TrueFixation], rng: Random) -> None:
        for aoi in rng.choice(OPTIONS), choice, MATRIX[2][2], choice:
            self._visit(aoi, fixations, rng)

    def _construct(self, rng: Random, effort: float) -> Iterator[Aoi]:
        """Compare the cells of each row in turn, now and then of a column, then look the answer up."""
        sweeps = 0
        while sweeps < 9 * effort:
            line = MATRIX[sweeps % 3] if rng.random() < 0.85 else CELLS[rng.randrange(3) :: 3]
            steps = rng.choice([(0, 1, 2), (0, 1, 2), (0, 1, 0, 1, 2), (0, 1, 2, 1, 2), (0, 1, 2, 1, 0), (1, 0, 1, 2)])
            yield from (line[step] for step in steps)
            if rng.random() < self._peek:
                yield rng.choice(OPTIONS)
            sweeps += 1
        yield from OPTIONS[rng.randrange(2) : rng.randrange(3, 8)]

    def _eliminate(self, rng: Random, effort: float) -> Iterator[Aoi]:
        """Glance at the matrix, then carry one option after another back to it."""
        yield from rng.choice(MATRIX)[rng.randrange(2) :]
        toggles, option = 0, rng.randrange(3)
        while toggles < 10 * effort:
            for _ in range(rng.choice([1, 1, 2, 2, 3])):
                yield OPTIONS[option % 8]
                option += rng.choice([1, 1, 1, 2, 4, -1])
            if rng.random() < self._peek:
                yield from rng.choice(MATRIX)
            else:
                yield from rng.choices(CELLS, weights=(1, 1, 2, 1, 3, 4, 3, 6, 4), k=rng.choice([1, 1, 2, 2, 3]))
            toggles += 1

    def _visit(self, aoi: Aoi, fixations: list[TrueFixation], rng: Random) -> None:
        if rng.random() < self._stray:
            self._fixate(_MARGIN if rng.random() < 0.3 else rng.choice(AOIS), fixations, rng)
        self._fixate(aoi, fixations, rng)
        while rng.random() < self._refixate:
            self._fixate(aoi, fixations, rng)

    def _fixate(self, aoi: Aoi, fixations: list[TrueFixation], rng: Random) -> None:
        last = fixations[-1] if fixations else None
        while True:
            x_px = aoi.x_px + aoi.width_px * rng.triangular(0.05, 0.95)
            y_px = aoi.y_px + aoi.height_px * rng.triangular(0.1, 0.9)
            jump_px = math.hypot(x_px - last.x_px, y_px - last.y_px) if last else math.inf
            if jump_px > 1.2 * PX_PER_DEG:  # anything shorter would be part of the same fixation
                break
        onset_s = 0.0
        if last:
            gap_s = rng.uniform(0.14, 0.28) if last.blink_after else saccade_duration_s(jump_px)
            onset_s = last.onset_s + last.duration_s + gap_s
        duration_s = min(0.08 + (self._median_s - 0.08) * math.exp(rng.gauss(0, 0.5)), 1.5)
        name = None if aoi is _MARGIN else aoi.name
        fixations.append(TrueFixation(onset_s, duration_s, x_px, y_px, name, rng.random() < self._blink))


def _logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
