"""What expertise and skill models share live: learnt regions, and a calibration for how much of a trial was seen.

A method supplies raw `Evidence`. The scorers here follow a trial, and know how far to trust that evidence by now.
"""

from bisect import bisect_left
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from streamgaze.data import MeasuredAoi, TrialFixation
from streamgaze.features.regions import Region, RegionMap, with_aoi
from streamgaze.models.base import GazeModel, Scorer
from streamgaze.record.stimuli import for_stimulus

# The scale and its slope over what has been seen, and the same for each offset.
Stretch = tuple[float, float, list[tuple[float, float]]]


class Calibration(Struct, kw_only=True, dict=True):
    """A scale for the evidence and some offsets, interpolated between cuts, from nothing at the start.

    `cuts` are seconds if `timed`, and numbers of fixations otherwise. A method that reads a complete trial in its own
    way has a scale and offsets for that in `ended`. `correlation` is how much of a trial's error a participant's
    other trials repeat.
    """

    timed: bool = False
    cuts: list[float] = []
    scales: list[float] = []
    offsets: list[list[float]] = []
    ended: tuple[float, list[float]] | None = None
    correlation: float = 1.0

    def check(self, n_offsets: int) -> None:
        cuts, rows = self.cuts, [*self.offsets, *(self.ended[1:] if self.ended else ())]
        if not len(cuts) == len(self.scales) == len(self.offsets) or sorted({0, *cuts}) != [0, *cuts]:
            raise ValueError("the calibration needs rising cuts, each with a scale and offsets")
        if any(len(row) != n_offsets for row in rows):
            raise ValueError("the calibration needs an offset for each label")

    def stretches(self, n_offsets: int) -> list[Stretch]:
        """One up to each cut, and one beyond the last."""
        knots = [0.0, *self.cuts]
        rows = [[0.0] * (1 + n_offsets)]
        rows += [[scale, *offsets] for scale, offsets in zip(self.scales, self.offsets, strict=True)]
        lines = []
        for start, end, before, after in zip(knots, knots[1:], rows, rows[1:], strict=False):
            slopes = [(b - a) / (end - start) for a, b in zip(before, after, strict=True)]
            lines.append([(a - slope * start, slope) for a, slope in zip(before, slopes, strict=True)])
        lines.append([(value, 0.0) for value in rows[-1]])
        return [(*line[0], line[1:]) for line in lines]


def repeated(n_trials: Any, correlation: float) -> Any:
    """How many times over the sum of a participant's trials counts its evidence, because their errors are alike."""
    return 1 + (n_trials - 1) * (n_trials > 0) * correlation


class Evidence:
    """One method following one trial. Its memory and its cost per fixation stay flat."""

    def add(self, fixation: TrialFixation) -> None:
        raise NotImplementedError

    def take_measures(self, aois: list[MeasuredAoi]) -> bool:
        """As in `Scorer`."""
        return False

    def end(self) -> None:
        """The trial is complete."""

    def values(self) -> list[float]:
        """A new list with a finite number per label, on any scale: the greater, the more like that group."""
        raise NotImplementedError

    def parts(self) -> dict[str, list[float]]:
        """What each feature, named in plain words, adds to `values`."""
        return {}

    def missing_evidence(self) -> str | None:
        """Why the values mean nothing yet."""
        return None

    def carried(self) -> Any:
        """What the participant's next trial should be given as `earlier`."""
        return None


class CalibratedModel(GazeModel, kw_only=True):
    """`regions` holds each stimulus's learnt regions, which then stand in for the study's AOIs."""

    calibration: Calibration = field(default_factory=Calibration)
    regions: dict[str, list[Region]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        GazeModel.__post_init__(self)
        self.calibration.check(self.n_offsets)

    @property
    def n_offsets(self) -> int:
        return len(self.labels)

    def evidence(self, stimulus: str | None, earlier: Any = None) -> Evidence:
        """Begin a trial. `earlier` is what the participant's last trial carried."""
        raise NotImplementedError

    @property
    def uses_positions(self) -> bool:
        return bool(self.regions)

    def check_stimulus(self) -> str | None:
        return next(iter(self.regions), None)

    def check_inputs(self) -> list[Any]:
        running = GazeModel.check_inputs(self)
        return [*running, running[-1] | {"ended": True}]

    @cached_property
    def region_maps(self) -> dict[str, RegionMap]:
        return {stimulus: RegionMap(regions) for stimulus, regions in self.regions.items()}

    @cached_property
    def stretches(self) -> list[Stretch]:
        return self.calibration.stretches(self.n_offsets)


class CalibratedScorer(Scorer):
    def __init__(self, model: CalibratedModel, stimulus: str | None, earlier: Any = None) -> None:
        self.evidence = model.evidence(stimulus, earlier)
        self._labels, self._stretches = model.labels, model.stretches
        self._timed, self._cuts, self._ended = model.calibration.timed, model.calibration.cuts, model.calibration.ended
        self._has_regions = bool(model.regions)
        self._map = for_stimulus(model.region_maps, stimulus)
        self._seen = 0.0

    def add(self, fixation: TrialFixation) -> None:
        if not self._timed:
            self._seen += 1
        elif fixation.onset_s is not None and fixation.duration_s is not None:
            self._seen = fixation.onset_s + fixation.duration_s
        if self._has_regions:
            fixation = self._map.place(fixation) if self._map else with_aoi(fixation, None)
        self.evidence.add(fixation)

    def take_measures(self, aois: list[MeasuredAoi]) -> bool:
        return self.evidence.take_measures(aois)

    def end(self) -> None:
        self.evidence.end()
        if self._ended:
            scale, offsets = self._ended
            self._cuts, self._stretches = [], [(scale, 0.0, [(offset, 0.0) for offset in offsets])]

    def missing_evidence(self) -> str | None:
        if not self._seen and self._timed:
            return "the model needs fixations with times"
        if self._has_regions and self._map is None:
            return "the model has learnt no regions for this stimulus"
        return self.evidence.missing_evidence()

    def _scale(self) -> float:
        scale, slope, _ = self._stretches[bisect_left(self._cuts, self._seen)]
        return scale + slope * self._seen
