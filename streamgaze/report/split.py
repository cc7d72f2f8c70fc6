"""Dividing trials into the groups that a report shows side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

import polars as pl

from streamgaze.data import TrialData
from streamgaze.errors import InputError
from streamgaze.record.near_names import some
from streamgaze.record.variables import Value
from streamgaze.report.figures import most_used
from streamgaze.settings.parsing import choices

MOST_GROUPS = 10
_MOST_NUMBERS = 6  # a variable with more is a measure, and is cut at its median

Key = tuple[str | None, str, str | None]


class Split(NamedTuple):
    """`group_of` has each trial's key. Without a split it is empty, and `groups` has one empty name."""

    title: str = ""
    groups: Sequence[str] = ("",)
    group_of: Mapping[Key, str] = {}


def split_trials(
    trials: Sequence[TrialData], labels: Mapping[str, str] | None, by: str | None, scores: pl.DataFrame
) -> Split:
    """By the participants' labels, by what `by` names, or by both. `scores` is the table `trial_scores`."""
    columns = {}
    if labels is not None:
        if trials and labels.keys().isdisjoint(trial.participant for trial in trials):
            raise InputError(
                f"No participant has a label. The recordings have {some({trial.participant for trial in trials})}, "
                f"and the labels name {some(labels)}. Spell them alike."
            )
        columns["group"] = [labels.get(trial.participant, "(no label)") for trial in trials]
    if by is not None:
        columns[f"“{by}”"] = _levels(by, _values(trials, by, scores))
    if not (columns and trials):
        return Split()
    names = [", ".join(parts) for parts in zip(*columns.values(), strict=True)]
    counts: Counter[str | None] = Counter(names)
    groups = most_used(counts, MOST_GROUPS - (len(counts) > MOST_GROUPS))
    rest = f"({len(counts) - len(groups):,} others)"
    group_of = {t.info.key: name if name in groups else rest for t, name in zip(trials, names, strict=True)}
    return Split(" and ".join(columns), [*groups, rest][: len(counts)], group_of)


def _values(trials: Sequence[TrialData], by: str, scores: pl.DataFrame) -> list[Value]:
    variables = dict.fromkeys(name for trial in trials for name in trial.info.variables)
    if by in variables:
        return [trial.info.variables.get(by) for trial in trials]
    if by in (models := scores["model"].unique(maintain_order=True).to_list()):
        likeliest_last = scores.filter("decided", model=by).sort("probability")
        label_of = {row[:3]: row[3] for row in likeliest_last["participant", "session", "trial", "label"].rows()}
        return [label_of.get(trial.info.key, "(undecided)") for trial in trials]
    if by in ("participant", "session"):
        return [getattr(trial.info, by) for trial in trials]
    valid = choices(by, [*variables, *models, "participant", "session"])
    raise InputError(f"The report can't be split by {by!r}, since no trial has such a variable or score. {valid}")


def _levels(name: str, values: list[Value]) -> list[str]:
    numbers = [value for value in values if isinstance(value, int | float)]
    cut = None
    if len(set(numbers)) > _MOST_NUMBERS:
        cut = min(median(numbers), sorted(set(numbers))[-2])  # most trials may have the highest value

    def level(value: Value) -> str:
        if value is None:
            return f"(no {name})"
        if isinstance(value, str):
            return value
        if isinstance(value, bool):
            return f"{name} {str(value).lower()}"
        return f"{name} {value:.12g}" if cut is None else f"{name} {'above' if value > cut else 'up to'} {cut:g}"

    return list(map(level, values))
