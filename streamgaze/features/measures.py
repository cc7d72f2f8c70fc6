"""Features of a complete trial from the measures of its AOIs, which is all that some tables give."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct

from streamgaze.aoi.shapes import Place
from streamgaze.aoi.tally import Tally
from streamgaze.data import Floats, MeasuredAoi, TrialData, TrialFixation
from streamgaze.features.kinds import Kind

Measure = Literal["fixations", "visits", "dwell_s", "mean_duration_s", "first_duration_s", "time_to_first_s"]

WORDS: dict[Measure, str] = {
    "fixations": "fixations",
    "visits": "visits",
    "dwell_s": "dwell",
    "mean_duration_s": "fixation duration",
    "first_duration_s": "first fixation's duration",
    "time_to_first_s": "time to the first look",
}
SUMS = ("fixations", "visits", "dwell_s")  # these are 0 for an AOI that was not seen, and the others unknown
# Added before taking logarithms, so that a zero is no outlier.
_FLOORS = {"fixations": 1, "visits": 1, "dwell_s": 0.1, "time_to_first_s": 1}
_DURATION_FLOOR_S = 0.02
_OVERALL = Kind("all AOIs together", least_sd=0.01)


class MeasurePlan(Struct, frozen=True, dict=True, tag="measures", tag_field="reads"):
    """Each measure gives a feature for all AOIs together, and one for each role."""

    measures: list[Measure]
    roles: list[str]

    @property
    def all_roles(self) -> list[str]:
        return self.roles

    @cached_property
    def names(self) -> list[str]:
        words = [WORDS[measure] for measure in self.measures]
        of_roles = (f"{measure} in {role}" for measure in words for role in self.roles)
        return ["share of AOIs seen", *(f"{measure} over all AOIs" for measure in words), *of_roles]

    @cached_property
    def kinds(self) -> list[Kind]:
        of_roles = (Kind(measure, per_aoi=True) for measure in self.measures for _ in self.roles)
        return [_OVERALL] * (1 + len(self.measures)) + list(of_roles)

    def by_role(self, aois: Iterable[MeasuredAoi]) -> Floats:
        """(n_measures, n_roles). Over the AOIs of one role, sums add up and the other measures are averaged."""
        slots = {role: slot for slot, role in enumerate(self.roles)}
        seen = [aoi for aoi in aois if aoi.was_seen and aoi.role in slots]
        slot, rows = np.array([slots[aoi.role] for aoi in seen], dtype=np.intp), []
        for measure in self.measures:
            values = np.array([getattr(aoi, measure) for aoi in seen], dtype=float)
            known = ~np.isnan(values)
            sums, counts = (np.bincount(slot[known], each, len(slots)) for each in (values[known], None))
            rows.append(sums if measure in SUMS else sums / np.where(counts, counts, np.nan))
        return np.array(rows, dtype=float)

    def vector(self, aois: Sequence[MeasuredAoi]) -> Floats:
        """In the order of the names."""
        floors = np.array([[_FLOORS.get(measure, _DURATION_FLOOR_S)] for measure in self.measures])
        values = self.by_role(aois)
        logs = np.log(values + floors)
        overall = [len({aoi.role for aoi in aois if aoi.was_seen} & {*self.roles}) / len(self.roles)]
        for measure, own, own_logs, (floor,) in zip(self.measures, values, logs, floors, strict=True):
            if measure in SUMS:
                overall.append(math.log(own.sum() + floor))
            else:
                overall.append(math.nan if np.isnan(own).all() else float(np.nanmean(own_logs)))
        return np.concatenate([overall, logs.ravel()])


class AoiMeasuring:
    """The same measures from a trial's fixations, as the engine's result has them."""

    def __init__(self) -> None:
        self._tally = Tally(window_s=0.0)

    def add(self, fixation: TrialFixation) -> None:
        aoi, role = fixation.aoi, fixation.role
        self._tally.add(fixation, None if aoi is None or role is None else Place(aoi, role, None))

    def measured(self) -> list[MeasuredAoi]:
        return [
            MeasuredAoi(place.name, place.role, **{measure: getattr(own, measure) for measure in WORDS})
            for place, own in self._tally.aois.items()
        ]


def measured_aois(trial: TrialData) -> list[MeasuredAoi]:
    if trial.measures:
        return trial.measures
    measuring = AoiMeasuring()
    for fixation in trial.looks:
        measuring.add(fixation)
    return measuring.measured()


def measures_in(aois: Iterable[MeasuredAoi]) -> set[Measure]:
    """Those that have a value for some AOI that was seen."""
    return {measure for aoi in aois if aoi.was_seen for measure in WORDS if getattr(aoi, measure) is not None}
