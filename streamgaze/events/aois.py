"""Gaze entering and leaving areas of interest, and the measures of that."""

from msgspec import Struct

from streamgaze.events.base import Event


class AoiEntered(Event):
    """A fixation has started in this AOI after gaze was elsewhere, or a pursuit has entered it."""

    aoi: str
    trial: str | None


class AoiExited(Event):
    """Gaze has left this AOI, after a visit with this much dwell."""

    aoi: str
    trial: str | None
    dwell_s: float


class Transition(Event):
    """A finished fixation or `Followed` lay in another AOI than the last one that lay in any."""

    from_aoi: str
    to_aoi: str
    trial: str | None


class AoiMeasures(Struct, gc=False):
    """One AOI in one trial. Times are None for a sequence without durations."""

    fixations: int = 0
    visits: int = 0
    revisits: int = 0
    dwell_s: float | None = None
    mean_duration_s: float | None = None
    first_duration_s: float | None = None
    time_to_first_s: float | None = None
    pursuit_s: float = 0.0  # the part of the dwell that was spent following


class ScanMeasures(Struct, gc=False):
    """How gaze moved among the AOIs, over a trial or a sliding window."""

    fixations: int
    transitions: dict[str, dict[str, int]]  # from, to, count; the diagonal holds the repeats
    stationary_entropy_bits: float | None
    transition_entropy_bits: float | None
    toggles: int
    toggle_rate_hz: float | None
    coefficient_k: float | None
    followed: int = 0  # the stays of pursuits, which enter the sequence as fixations do

    def matrix(self, aois: list[str], repeats: bool = True) -> list[list[int]]:
        """The transition counts among `aois`: rows are the AOI left, columns the AOI entered."""
        rows = [(left, self.transitions.get(left, {})) for left in aois]
        return [[row.get(to, 0) if repeats or to != left else 0 for to in aois] for left, row in rows]
