"""From the experts' trials of one stimulus to its places and its typical scanpath. Positions are in pixels.

A place is due at the time by which the chosen share of the experts had looked at it. A dwell is brief if it is shorter
than that of nine in ten of the experts who looked, and under half their median.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamgaze.data import Floats, TrialData
from streamgaze.features.regions import Region
from streamgaze.models.reference import Dwells, PlaceNorm, Step, StimulusNorm

MOST_STEPS = 500
_BRIEF_QUANTILE, _BRIEF_OF_MEDIAN = 0.1, 0.5
_ROUNDING = 1e-9
_A_GLANCE_S = 0.2  # added before a logarithm, so that the difference between two glances doesn't weigh much


class Looked(NamedTuple):
    """One trial's dwell in each place that it looked at, when it first did, and when its last fixation ended."""

    dwell_s: dict[str, float | None]
    first_s: dict[str, float | None]
    end_s: float | None


def looked(trial: TrialData, regions: Sequence[Region]) -> Looked:
    dwells, first_s = Dwells(regions, None), dict[str, float | None]()
    for fixation in trial.looks:
        for name in dwells.add(fixation):
            first_s.setdefault(name, fixation.onset_s)
    return Looked(dwells.dwell_s, first_s, trial.looks[-1].end_s)


def places_of(people: Sequence[str], looks: Sequence[Looked], share: float, least: float = 0.0) -> list[PlaceNorm]:
    """Every place that a share of `least` of the experts looked at, those that are due first.

    Each of the `people` has one vote, which the trials of someone who saw the stimulus again share.
    """
    n_trials = Counter(people)
    votes: dict[str, list[tuple[float, float | None, float | None]]] = {}
    for person, look in zip(people, looks, strict=True):
        weight = 1 / n_trials[person] / len(n_trials)
        for name, dwell_s in look.dwell_s.items():
            votes.setdefault(name, []).append((weight, dwell_s, look.first_s[name]))
    common = (name for name, own in votes.items() if sum(vote[0] for vote in own) >= least - _ROUNDING)
    places = [_norm(name, np.array(votes[name], dtype=float), share) for name in common]
    return sorted(places, key=lambda place: (place.due_s is None, place.due_s, -place.share, place.name))


def stimulus_norm(people: Sequence[str], looks: Sequence[Looked], regions: list[Region], share: float) -> StimulusNorm:
    places = places_of(people, looks, share, least=share)
    names = {place.name for place in places}
    return StimulusNorm(len(set(people)), places, [region for region in regions if region.name in names])


def typical_scanpath(trials: Sequence[TrialData], looks: Sequence[Looked], places: list[PlaceNorm]) -> list[Step]:
    """Of the trials that cover the most places, the one whose dwells and first looks lie nearest to the medians."""

    def rank(row: int) -> tuple[bool, int, float, float]:
        fixations, look = trials[row].looks, looks[row]
        seen = [place for place in places if place.name in look.dwell_s]
        pairs = [(look.dwell_s[p.name], p.dwell_s) for p in seen] + [(look.first_s[p.name], p.first_s) for p in seen]
        logs = np.log(np.array(pairs, dtype=float).reshape(-1, 2) + _A_GLANCE_S)
        distance = float(np.nansum(np.abs(logs[:, 0] - logs[:, 1])))
        return all(f.x is None for f in fixations), -len(seen), distance, abs(len(fixations) - usual_length)

    usual_length = float(np.median([len(trial.looks) for trial in trials]))
    fixations = trials[min(range(len(trials)), key=rank)].looks[:MOST_STEPS]
    return [Step(_to(f.onset_s, 3), _to(f.duration_s, 3), _to(f.x, 1), _to(f.y, 1), f.aoi) for f in fixations]


def _norm(name: str, votes: Floats, share: float) -> PlaceNorm:
    """`votes` has rows of a weight, a dwell and the time of the first look."""
    looking = min(round(float(votes[:, 0].sum()), 9), 1.0)
    weights, dwells_s, firsts_s = votes[~np.isnan(votes).any(axis=1)].T
    if not len(weights):
        return PlaceNorm(name, looking)
    dwell_s, first_s = _quantile(dwells_s, weights, 0.5), _quantile(firsts_s, weights, 0.5)
    brief_s = min(_quantile(dwells_s, weights, _BRIEF_QUANTILE), _BRIEF_OF_MEDIAN * dwell_s)
    due_s = _quantile(firsts_s, weights, share / looking) if looking >= share - _ROUNDING else None
    return PlaceNorm(name, looking, dwell_s, first_s, brief_s, due_s)


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    """The least value that this share of the weight lies at or below."""
    order = np.argsort(values)
    reached = np.cumsum(weights[order]) / weights.sum() >= min(share, 1.0) - 1e-6
    return round(float(values[order[reached.argmax()]]), 6)


def _to(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
