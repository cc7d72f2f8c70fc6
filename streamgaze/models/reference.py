"""Where a group of experts looked on each stimulus, to set a trainee's gaze against. It classifies nobody."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import cos, pi, sin, sqrt
from typing import Annotated, Any

from msgspec import Meta, Struct

from streamgaze.data import TrialFixation
from streamgaze.features.regions import Region, stimulus_key
from streamgaze.models.base import Model, Validation
from streamgaze.record.stimuli import for_stimulus
from streamgaze.settings.aois import Aoi
from streamgaze.settings.base import NonNegative
from streamgaze.settings.screen import Screen

REACH_SD = 2.0
_CORNERS = 40

Share = Annotated[float, Meta(ge=0, le=1)]


class PlaceNorm(Struct, frozen=True):
    """How the experts examined one AOI or region. Times are None for sequences without any.

    `dwell_s` and `first_s` are medians of those who looked. A dwell below `brief_s` is brief. By `due_s`, the model's
    `share` of all the experts had looked.
    """

    name: str
    share: Share
    dwell_s: NonNegative | None = None
    first_s: NonNegative | None = None
    brief_s: NonNegative | None = None
    due_s: NonNegative | None = None


class Step(Struct, frozen=True, array_like=True):
    """A fixation of the typical expert."""

    onset_s: float | None
    duration_s: float | None
    x_px: float | None
    y_px: float | None
    aoi: str | None


class StimulusNorm(Struct, frozen=True):
    """`places` are those that most experts examine, in the order that they are due in. `regions` are in pixels.

    Experts are late to some places too. Few have more than `usual_overdue` of them overdue by `grace_s` at once.
    """

    n_experts: int
    places: list[PlaceNorm]
    regions: list[Region] = []
    scanpath: list[Step] = []
    usual_overdue: Annotated[int, Meta(ge=0)] = 0
    grace_s: NonNegative = 0.0

    def __post_init__(self) -> None:
        if self.regions and {region.name for region in self.regions} != {place.name for place in self.places}:
            raise ValueError("the regions are not those of the places")


class ReferenceValidation(Validation, kw_only=True):
    """The mean `coverage` of each group's participants, by references that were made without them.

    `difference` is the experts' lead over all the others, with its 95% `interval`.
    """

    coverage: dict[str, float] = {}
    difference: float | None = None
    interval: tuple[float, float] | None = None


class ReferenceModel(Model, tag="reference", kw_only=True):
    """`labels` has the experts' one. Positions are pixels of a screen of `size_px`, or of any if that is unknown."""

    kind = "reference"

    validation: ReferenceValidation
    share: Share
    stimuli: Annotated[dict[str, StimulusNorm], Meta(min_length=1)]
    size_px: tuple[float, float] | None = None

    def norm_of(self, stimulus: str | None) -> StimulusNorm | None:
        """Recordings that named no stimulus serve for all."""
        return for_stimulus(self.stimuli, stimulus) or self.stimuli.get(stimulus_key(None))

    def has_pixels_of(self, screen: Screen | None) -> bool:
        return screen is None or self.size_px in (None, screen.size_px)

    def misfit(self, screen: Screen | None) -> str | None:
        if screen and self.size_px and not self.has_pixels_of(screen) and any(n.regions for n in self.stimuli.values()):
            return "has regions on a screen of {:g} x {:g} px, and this study's has {:g} x {:g}".format(
                *self.size_px, *screen.size_px
            )
        return None

    def check_inputs(self) -> list[Any]:
        return list(self.stimuli)[:3]

    def check_output(self, given: Any) -> list[float]:
        """The typical expert's dwell in each place."""
        norm = self.stimuli[given]
        dwells = Dwells(norm.regions, None)
        for step in norm.scanpath:
            dwells.add(TrialFixation(step.onset_s, step.duration_s, step.x_px, step.y_px, step.aoi, step.aoi))
        return [dwells.dwell_s.get(place.name) or 0.0 for place in norm.places]


class Dwells:
    """One trial's dwell in each place that it has looked at; None without times. Training and the engine share it.

    With `regions`, a fixation counts in each one whose outline holds it, so what is highlighted is what counts.
    `to_px` takes its position to pixels, if it is in degrees.
    """

    def __init__(self, regions: Sequence[Region], to_px: Callable[[float, float], tuple[float, float]] | None) -> None:
        self.dwell_s: dict[str, float | None] = {}
        self.has_positions = True  # until a fixation comes without one
        self._to_px = to_px
        self._ellipses = []
        for region in regions:
            scale = REACH_SD**2 * (region.xx * region.yy - region.xy**2)
            terms = region.yy / scale, -2 * region.xy / scale, region.xx / scale
            self._ellipses.append((region.name, region.x, region.y, *terms))

    def add(self, fixation: TrialFixation) -> list[str]:
        """Take a fixation, and return the places that it lay in."""
        names, duration_s = self.places_of(fixation), fixation.duration_s
        if fixation.x is None:
            self.has_positions = False
        for name in names:
            self.dwell_s[name] = None if duration_s is None else (self.dwell_s.get(name) or 0.0) + duration_s
        return names

    def places_of(self, fixation: TrialFixation) -> list[str]:
        if not self._ellipses:
            return [] if fixation.aoi is None else [fixation.aoi]
        if fixation.x is None or fixation.y is None:
            return []
        x_px, y_px = self._to_px(fixation.x, fixation.y) if self._to_px else (fixation.x, fixation.y)
        return [
            name
            for name, x, y, xx, xy, yy in self._ellipses
            if xx * (dx := x_px - x) * dx + xy * dx * (dy := y_px - y) + yy * dy * dy <= 1
        ]


def is_brief(place: PlaceNorm, dwell_s: float | None) -> bool:
    return dwell_s is not None and place.brief_s is not None and dwell_s < place.brief_s


@lru_cache(4096)
def outline_of(region: Region) -> Aoi:
    """The ellipse at `REACH_SD` standard deviations."""
    across = sqrt(region.xx)
    slant, down = region.xy / across, sqrt(region.yy - region.xy**2 / region.xx)
    turns = ((REACH_SD * cos(2 * pi * n / _CORNERS), REACH_SD * sin(2 * pi * n / _CORNERS)) for n in range(_CORNERS))
    points_px = tuple((round(region.x + across * u, 1), round(region.y + slant * u + down * v, 1)) for u, v in turns)
    return Aoi(region.name, shape="polygon", points_px=points_px)
