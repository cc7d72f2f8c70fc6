"""What a reference model tells a task: the experts' places that a trainee has missed, and an expert's scanpath."""

from msgspec import Struct

from streamgaze.settings.aois import Aoi


class ExpertPlace(Struct):
    """An AOI or a learnt region that most experts examine, and the trainee's dwell there.

    `share` of the experts looked, and most had by `due_s` into the trial. `expert_dwell_s` and `expert_first_s` are the
    medians of their dwell and of the time to their first fixation. Times are None if the data had none. `shapes` are
    in the screen's pixels, and empty if the place is not on the screen.
    """

    name: str
    share: float
    due_s: float | None
    expert_dwell_s: float | None
    expert_first_s: float | None
    dwell_s: float | None
    shapes: list[Aoi]


class Coverage(Struct):
    """The `share` of a stimulus's `n_places` that a trial has looked at. While it is None, `undecided` says why.

    `missed` were not looked at, and `brief` for much less time than experts take. Both are in the order that they are
    due in. `hidden` had no fixation either, but gaze was lost for longer than experts look at them, so the trainee may
    have seen them.
    """

    share: float | None
    n_places: int
    missed: list[ExpertPlace] = []
    brief: list[ExpertPlace] = []
    undecided: str | None = None
    hidden: list[ExpertPlace] = []

    def overdue(self, elapsed_s: float) -> list[ExpertPlace]:
        """The missed places that most experts would have examined this long into the trial."""
        return [place for place in self.missed if place.due_s is not None and place.due_s <= elapsed_s]


class ExpertFixation(Struct, gc=False):
    """A fixation of a worked example. `onset_s` counts from its first."""

    onset_s: float
    duration_s: float
    x_px: float
    y_px: float
    aoi: str | None
