"""How participants whom a reference was made without fare against it, and whether experts fare better."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from streamgaze.data import Floats, TrialData
from streamgaze.models.reference import StimulusNorm, is_brief
from streamgaze.training.reference.norms import Looked

MEASURES = ("coverage", "in_time", "brief")
LEAST_COVERAGE = 0.5
_ALPHA = 0.05 / 2  # a lead in coverage or in `in_time` counts, so each gets half
_LEAST_PEOPLE = 3
_FALSE_ALARMS = 0.1  # the share of experts' trials in which a bare `missed` condition may be true


class HeldOut(NamedTuple):
    """One trial against its fold's reference. `first_s` is when it first looked at each place; infinite for never.

    `is_late` says whether a bare `missed` condition was true, with bounds from the experts of the other folds.
    """

    trial: TrialData
    label: str
    coverage: float
    brief: float | None
    first_s: Floats
    due_s: Floats
    end_s: float | None
    is_late: bool | None = None

    @property
    def is_timed(self) -> bool:
        return self.end_s is not None and not np.isnan(self.due_s).any()

    @property
    def in_time(self) -> float | None:
        """The share of the places that it looked at before they were due."""
        return float(np.mean(self.first_s <= self.due_s)) if self.is_timed else None

    def most_overdue(self, after_s: float = 0.0) -> int:
        """The greatest number of places that were overdue at once, by `after_s` or more."""
        since_s = self.due_s + after_s
        moments_s = since_s[since_s <= (self.end_s or 0.0), None]
        return int(((since_s <= moments_s) & (moments_s < self.first_s)).sum(axis=1).max(initial=0))

    def lateness_s(self, above: int) -> float:
        """The longest that more than `above` places were overdue together."""
        is_due = self.due_s <= self.due_s[:, None]
        until_s = np.sort(np.where(is_due, self.first_s, -np.inf), axis=1)[:, -1 - above] if above < len(is_due) else 0
        return float(np.max(np.minimum(until_s, self.end_s or 0.0) - self.due_s, initial=0.0))


def allowance(experts: Sequence[HeldOut], n_places: int) -> tuple[int, float]:
    """How many places may be overdue, and by how long, so that about one new expert in ten is past that.

    The count allows for the places that experts never look at, and the time for those that they reach late.
    """
    if not (timed := [result for result in experts if result.is_timed]):
        return 0, 0.0
    rank = min(ceil((1 - _FALSE_ALARMS) * (len(timed) + 1)), len(timed)) - 1
    above = min(sorted(int(np.isinf(result.first_s).sum()) for result in timed)[rank], n_places - 1)
    return above, round(sorted(result.lateness_s(above) for result in timed)[rank] + 0.001, 3)


class Lead(NamedTuple):
    """The experts' mean less that of all the others, with Welch's 95% interval over participants."""

    difference: float
    low: float
    high: float
    p_value: float

    @property
    def is_clear(self) -> bool:
        return self.p_value <= _ALPHA


def held_out(trial: TrialData, label: str, look: Looked, norm: StimulusNorm) -> HeldOut:
    first_s = np.array([look.first_s.get(place.name, np.inf) for place in norm.places], dtype=float)
    due_s = np.array([place.due_s for place in norm.places], dtype=float)
    brief = np.mean([is_brief(place, look.dwell_s.get(place.name)) for place in norm.places])
    is_timed = look.end_s is not None and not np.isnan(due_s).any()
    coverage = float(np.mean(~np.isinf(first_s)))
    return HeldOut(trial, label, coverage, float(brief) if is_timed else None, first_s, due_s, look.end_s)


def trial_table(results: Sequence[HeldOut]) -> pl.DataFrame:
    rows = [
        (*r.trial.info.key, r.trial.stimulus, r.label, len(r.due_s), r.coverage, r.in_time, r.brief, r.end_s)
        for r in results
    ]
    texts = dict.fromkeys(["participant", "session", "trial", "stimulus", "label"], pl.String)
    schema = pl.Schema({**texts, "n_places": pl.Int64, **dict.fromkeys([*MEASURES, "duration_s"], pl.Float64)})
    return pl.DataFrame(rows, schema, orient="row")


def participant_table(trials: pl.DataFrame) -> pl.DataFrame:
    means = pl.col(*MEASURES, "duration_s").mean()
    return trials.group_by("participant", "label", maintain_order=True).agg(pl.len().alias("n_trials"), means)


def lead_in(measure: str, trials: pl.DataFrame, experts: str) -> Lead | None:
    """Each trial counts as its distance from its stimulus's mean, so that a hard stimulus is not held against a group.

    Only the stimuli that both sides saw take part.
    """
    is_expert, value = pl.col("label") == experts, pl.col(measure)
    shared = trials.drop_nulls(measure).filter(is_expert.n_unique().over("stimulus") == 2)
    centred = shared.with_columns(value - value.mean().over("stimulus"))
    people = centred.group_by("participant", "label", maintain_order=True).agg(value.mean().round(9))
    ours, others = (people.filter(side)[measure].to_numpy() for side in (is_expert, ~is_expert))
    if min(len(ours), len(others)) < _LEAST_PEOPLE:
        return None
    difference = float(ours.mean() - others.mean())
    parts = np.array([side.var(ddof=1) / len(side) for side in (ours, others)])
    if (error := float(np.sqrt(parts.sum()))) < 1e-9:  # everyone on each side is alike
        return Lead(difference, difference, difference, float(abs(difference) < 1e-9))
    t = stats.t(error**4 / (parts**2 / [len(ours) - 1, len(others) - 1]).sum())
    margin = float(t.ppf(0.975)) * error
    return Lead(difference, difference - margin, difference + margin, 2 * float(t.sf(abs(difference) / error)))
