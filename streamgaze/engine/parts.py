"""The parts of fixations and pursuits that lie in a trial.

A pursuit arrives in short legs. Each is placed in the AOI that was there at its moment, and the legs that follow one
another in one AOI are joined into a stay, which a trial then counts much as it counts a fixation.
"""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from streamgaze.aoi.shapes import Place
from streamgaze.data import TrialFixation
from streamgaze.events import Fixation

LEAST_OVERLAP_S = 1e-6  # less is rounding
_TOUCHING_S = 1e-5
_MOST_LEGS = 2000  # at least a minute; an endless stay would need endless memory


class Part(Struct, gc=False):
    """The part of the `whole` fixation that lies in a trial. `given_aoi` is the AOI that a table named for it.

    Of a stay, `whole` spans the `legs`, which are kept so that a late marker can place them anew.
    """

    whole: Fixation
    given_aoi: str | None
    onset_s: float
    duration_s: float
    counted: TrialFixation
    place: Place | None
    legs: list[Fixation] | None = None

    @property
    def end_s(self) -> float:
        """That of the whole, on the samples' clock."""
        return self.whole.time_s + self.whole.duration_s

    def join(self, other: "Part") -> bool:
        """Lengthen a stay by a leg that continues it, and say whether `other` is one."""
        if not (self.legs and other.legs and self.place == other.place and len(self.legs) < _MOST_LEGS):
            return False
        if abs(other.whole.time_s - self.end_s) > _TOUCHING_S:
            return False
        self.legs += other.legs
        self.duration_s = round(other.onset_s + other.duration_s - self.onset_s, 6)
        share = other.duration_s / self.duration_s

        def mean(mine: float | None, theirs: float | None) -> float | None:
            return None if mine is None or theirs is None else mine + share * (theirs - mine)

        whole, counted = self.whole, self.counted
        x_px, y_px = mean(whole.x_px, other.whole.x_px), mean(whole.y_px, other.whole.y_px)
        self.whole = replace(whole, duration_s=other.end_s - whole.time_s, x_px=x_px, y_px=y_px)
        x, y = mean(counted.x, other.counted.x), mean(counted.y, other.counted.y)
        self.counted = replace(counted, duration_s=self.duration_s, x=x, y=y)
        return True


def joined(parts: Iterable[Part]) -> list[Part]:
    """The same parts, with legs joined into stays."""
    result: list[Part] = []
    for part in parts:
        if not (result and result[-1].join(part)):
            result.append(part)
    return result
