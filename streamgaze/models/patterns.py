"""Contrast patterns that `compare` found, watched for live."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from streamgaze.data import TrialFixation
from streamgaze.features.graphs import Matching, stops_of
from streamgaze.features.patterns import MAX_BINS, Matcher, bins_of, padded, pattern_name
from streamgaze.features.regions import Region, RegionMap, stimulus_key
from streamgaze.models.base import Match, Watcher, WatchingModel
from streamgaze.record.stimuli import for_stimulus
from streamgaze.settings.base import Positive

ANY_STIMULUS = stimulus_key(None)


class Pattern(Struct, frozen=True):
    """An AOI for each bin. The supports are the shares of trials that have it, in its group and in the others."""

    aois: Annotated[list[str], Meta(min_length=1, max_length=MAX_BINS)]
    label: str
    support: float
    support_elsewhere: float
    p_value: float


class _Watch:
    """One stimulus's patterns, ready to be searched for."""

    def __init__(self, patterns: list[Pattern], edits: int) -> None:
        self.symbols = {aoi: n for n, aoi in enumerate(sorted({aoi for pattern in patterns for aoi in pattern.aois}))}
        rows = padded([[self.symbols[aoi] for aoi in pattern.aois] for pattern in patterns])
        self.matcher = Matcher(rows, len(self.symbols), edits)
        self.matches = [Match(pattern_name(pattern.aois), pattern.label) for pattern in patterns]


class PatternsModel(WatchingModel, tag="patterns", kw_only=True):
    """`patterns` are by stimulus; those of no stimulus are watched for on all. `regions` stand in for AOIs."""

    bin_s: Positive
    edits: Annotated[int, Meta(ge=0, lt=MAX_BINS)]
    match: Matching
    patterns: dict[str, list[Pattern]]
    regions: dict[str, list[Region]]

    def __post_init__(self) -> None:
        WatchingModel.__post_init__(self)
        if any(pattern.label not in self.labels for patterns in self.patterns.values() for pattern in patterns):
            raise ValueError("a pattern has an unknown label")

    @property
    def uses_positions(self) -> bool:
        return bool(self.regions)

    @cached_property
    def _watches(self) -> dict[str, tuple[_Watch, RegionMap | None]]:
        return {
            key: (_Watch(patterns, self.edits), RegionMap(self.regions[key]) if self.regions else None)
            for key, patterns in self.patterns.items()
        }

    def watcher(self, stimulus: str | None) -> Watcher:
        found = for_stimulus(self._watches, stimulus) or self._watches.get(ANY_STIMULUS)
        return _Watcher(self, *(found or (_Watch([], self.edits), None)))

    def check_inputs(self) -> list[Any]:
        """Each of a few stimuli's first pattern, acted out."""
        trials: list[Any] = [{"stimulus": None, "looks": []}]
        for key, patterns in list(self.patterns.items())[:3]:
            places = {region.name: (region.x, region.y) for region in self.regions.get(key, [])}
            aois = [aoi for pattern in patterns[:1] for aoi in pattern.aois]
            fixations = [[None, None, *places.get(aoi, (None, None)), aoi, aoi] for aoi in aois]
            trials.append({"stimulus": key, "looks": fixations})
        return trials


class _Watcher(Watcher):
    def __init__(self, model: PatternsModel, watch: _Watch, regions: RegionMap | None) -> None:
        self._model, self._watch, self._regions = model, watch, regions
        self._state = watch.matcher.begin()
        self._matching: np.ndarray = np.zeros(len(watch.matches), dtype=bool)

    def add(self, fixation: TrialFixation) -> list[Match]:
        """A pattern that goes on matching from one fixation to the next is reported once."""
        model, watch = self._model, self._watch
        fixations = self._regions.placed([fixation]) if self._regions else [fixation]
        for aoi, dwell_s in stops_of(fixations, model.match, model.bin_s):
            symbol = watch.symbols.get(aoi, len(watch.symbols))
            symbols = np.full(bins_of(dwell_s, model.bin_s), symbol, dtype=np.int32)
            before, self._matching = self._matching, watch.matcher.completed(self._state, symbols)
            return [watch.matches[n] for n in np.flatnonzero(self._matching & ~before)]
        return []
