"""The sizes that a model's stimuli had in training. One that reads degrees gives wrong answers at any other."""

from itertools import islice
from statistics import median

from msgspec import Struct

from streamgaze.data import DisplaySize

_CLEARLY = 1.25  # sitting 10 cm farther off than 60 cm is a factor of 1.17
_COMPARED_AOIS = 15

Span = tuple[float, float]  # the least and the greatest


class Sizes(Struct, frozen=True):
    """In degrees: the screen's diagonal, and the width and the height of each role's AOI."""

    screen_deg: Span
    aois_deg: dict[str, tuple[Span, Span]]

    def mismatch(self, shown: DisplaySize) -> str | None:
        """How a display differs, if it clearly does. AOIs tell where there are any in common, and else the screen."""
        shared = ((self.aois_deg[role], size) for role, size in shown.aois_deg.items() if role in self.aois_deg)
        factors = [tuple(map(_factor, size, spans)) for spans, size in islice(shared, _COMPARED_AOIS)]
        if factors:
            # A longer line of text is only wider. A change of scale shows in both directions.
            what, factor = "the AOIs are", median([1.0, *map(median, zip(*factors, strict=True))])
        else:
            what, factor = "the screen is", _factor(shown.screen_deg, self.screen_deg)
        if 1 / _CLEARLY < factor < _CLEARLY:
            return None
        return f"in degrees, {what} {factor:.2g} times the size that the model was trained on"


class SizeCheck:
    """Which models a display doesn't suit. Trial after trial shows the same one, so the last answer is kept."""

    def __init__(self, by_model: dict[str, Sizes]) -> None:
        self._by_model = by_model
        self._shown: DisplaySize | None = None
        self._mismatches: dict[str, str] = {}

    def mismatches(self, shown: DisplaySize) -> dict[str, str]:
        if shown is not self._shown:
            self._shown = shown
            self._mismatches = {name: said for name, own in self._by_model.items() if (said := own.mismatch(shown))}
        return self._mismatches


def _factor(size: float, span: Span) -> float:
    return size / min(max(size, span[0]), span[1])
