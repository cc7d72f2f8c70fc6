"""The trials' variables: those that a model is given, and those that explain its clusters."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from streamgaze.data import Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.strategy import STIMULUS, Explained, level_of
from streamgaze.record.near_names import some
from streamgaze.record.variables import comparable
from streamgaze.settings.parsing import choices
from streamgaze.training.folds import codes
from streamgaze.training.strategy.validation import explained

MOST_EXPLAINED = 0.5

_LEAST_TRIALS_TO_A_LEVEL = 5
_MOST_CATEGORIES = 8  # a variable with more numbers than this is a quantity, and is cut at its quartiles
_MOST_LISTED = 30
_ALPHA = 0.01
_RESPONSE = re.compile(r"(^|[\W_])(correct|corr|acc|accuracy|rt|response|keys|choice|answer)($|[\W_])", re.IGNORECASE)


def check_names(trials: Sequence[TrialData], names: Sequence[str]) -> None:
    known = sorted({STIMULUS}.union(*(trial.info.variables for trial in trials)))
    for name in names:
        if name not in known:
            raise TrainingError(
                f"No trial has the variable {name!r}. {choices(name, known)} A table of variables goes in --outcomes."
            )


def levels_of(trials: Sequence[TrialData], given: Sequence[str]) -> list[str | None]:
    """Each trial's values of the `given` variables as one text, which is empty without any; None if it lacks one."""
    check_names(trials, given)
    levels = [level_of(list(given), trial.stimulus, trial.info.variables) for trial in trials]
    sizes = Counter(level for level in levels if level is not None)
    if given and (not sizes or np.median(list(sizes.values())) < _LEAST_TRIALS_TO_A_LEVEL):
        raise TrainingError(
            f"{' and '.join(given)} takes {len(sizes):,} values in {len(trials):,} trials ({some(sizes) or 'none'}), "
            f"and each needs about {_LEAST_TRIALS_TO_A_LEVEL} trials or more. Give a variable with a few values."
        )
    return levels


def explained_by_variables(trials: Sequence[TrialData], found: Ints, given: Collection[str]) -> list[Explained]:
    """What the stimulus and each variable say of the clusters `found`, the most telling first."""
    names = dict.fromkeys([STIMULUS, *(name for trial in trials for name in trial.info.variables)])
    people = codes([trial.participant for trial in trials])
    pairs = [np.isin(found, pair) for pair in combinations(np.unique(found), 2)]
    rows = []
    for name in names:
        if name in given or (of_all := explained(found, values := _categories(trials, name))) is None:
            continue
        alpha = _ALPHA / len(names) / len(pairs)
        of_two = max(_beyond_chance(found[pair], values[pair], alpha) for pair in pairs)
        varies = np.bincount(np.unique(np.c_[people, values], axis=0)[:, 0]) > 1
        rows.append(Explained(name, of_all, of_two, bool(varies.mean() >= 0.5)))
    return sorted(rows, key=lambda row: (-row.of_two, -row.of_all))[:_MOST_LISTED]


def display_objection(rows: list[Explained], trials: Sequence[TrialData], not_shown: Collection[str]) -> str | None:
    """Clusters that change with a condition, within the same people, follow the display until it is known not to be.

    A response, or a quantity such as a time, is more likely to follow the strategy.
    """
    for row in rows:
        name = row.variable
        is_condition = row.within_participants and not is_response(name) and not _is_quantity(trials, name)
        if row.of_two > MOST_EXPLAINED and is_condition and name not in not_shown:
            return (
                f"They follow the variable {name!r}, which explains {row.of_two:.0%} of the difference between two of "
                f"them, and a display is not a strategy. Train again with --given {name}. If it is an instruction, "
                f"use --labels; if it is neither shown nor told, --not-shown {name}."
            )
    return None


def is_response(name: str) -> bool:
    return bool(_RESPONSE.search(name))


def _is_quantity(trials: Sequence[TrialData], name: str) -> bool:
    values = {comparable(trial.info.variables.get(name)) for trial in trials} - {None}
    return len(values) > _MOST_CATEGORIES and not any(isinstance(value, str) for value in values)


def _categories(trials: Sequence[TrialData], name: str) -> Ints:
    """A missing value is a category of its own."""
    if name != STIMULUS and _is_quantity(trials, name):
        values = np.array([comparable(trial.info.variables.get(name)) for trial in trials], dtype=float)
        return np.where(np.isnan(values), 4, np.digitize(values, np.nanquantile(values, [0.25, 0.5, 0.75])))
    return codes([level_of([name], trial.stimulus, trial.info.variables) or "" for trial in trials])


def _beyond_chance(found: Ints, values: Ints, alpha: float) -> float:
    """The share that is explained of two clusters, or 0 if a chi-squared test leaves it to chance."""
    share, freedom = explained(found, values) or 0.0, len(set(values.tolist())) - 1
    chi_squared = len(found) * (1 - (1 - share) * (1 - freedom / (len(found) - 1)))
    return share if share and chdtrc(freedom, chi_squared) < alpha else 0.0
