"""What a trial's fixations add up to, AOI by AOI and over a sliding window."""

from collections import deque

from msgspec.structs import replace

from streamgaze.aoi.scan import Look, Moments, Scan
from streamgaze.aoi.shapes import Place
from streamgaze.data import TrialFixation
from streamgaze.events import AoiMeasures, ScanMeasures

_AT_ONCE = 64


class Tally:
    """A visit is a run of fixations or pursuit in one AOI; either of them anywhere else, even in no AOI, ends it.

    Fixations wait to be added up until somebody asks, since many at once cost half as much.
    """

    def __init__(self, window_s: float) -> None:
        self.last_aoi: str | None = None
        self._scan = Scan()
        self._aois: dict[Place, AoiMeasures] = {}
        self._waiting: list[Look] = []
        self._window_s = window_s
        self._window: deque[Look] = deque()
        self._visiting: Place | None = None

    def add(self, fixation: TrialFixation, place: Place | None) -> None:
        if place is not None:
            self.last_aoi = place.name
        self._waiting.append((fixation, place))
        if len(self._waiting) >= _AT_ONCE:
            self._catch_up()

    @property
    def scan(self) -> Scan:
        if self._waiting:
            self._catch_up()
        return self._scan

    @property
    def aois(self) -> dict[Place, AoiMeasures]:
        if self._waiting:
            self._catch_up()
        return self._aois

    def by_name(self, stay: TrialFixation | None = None, place: Place | None = None) -> dict[str, AoiMeasures]:
        """Each AOI's measures, with the stay of a pursuit in progress."""
        measures = {each.name: replace(measured) for each, measured in self.aois.items()}
        if stay and place:
            measures[place.name] = self._with(measures.get(place.name), stay, place)
        return measures

    def window(self, now_s: float, norm: Moments) -> ScanMeasures:
        """The measures of the fixations that ended within the window before `now_s`."""
        self._catch_up()
        scan, from_s = Scan(), max(now_s, self._last_end_s()) - self._window_s
        scan.add([look for look in self._window if (end_s := look[0].end_s) is not None and end_s >= from_s])
        return scan.measures(min(now_s, self._window_s), norm)

    def _catch_up(self) -> None:
        looks, self._waiting, window = self._waiting, [], self._window
        self._scan.add(looks)
        for fixation, place in looks:
            if place is not None:
                self._aois[place] = self._with(self._aois.get(place), fixation, place)
            self._visiting = place
        window += looks
        if len(window) > _AT_ONCE:
            from_s = self._last_end_s() - self._window_s
            while window and ((end_s := window[0][0].end_s) is None or end_s < from_s):
                window.popleft()

    def _last_end_s(self) -> float:
        return (self._window and self._window[-1][0].end_s) or 0.0

    def _with(self, measures: AoiMeasures | None, fixation: TrialFixation, place: Place) -> AoiMeasures:
        duration_s = fixation.duration_s
        if measures is None:
            measures = AoiMeasures(time_to_first_s=fixation.onset_s)
        if place != self._visiting:
            measures.revisits = measures.visits
            measures.visits += 1
        measures.fixations += not fixation.pursuit
        if duration_s is not None:
            measures.dwell_s = (measures.dwell_s or 0.0) + duration_s
            if fixation.pursuit:
                measures.pursuit_s += duration_s
            else:
                measures.mean_duration_s = (measures.dwell_s - measures.pursuit_s) / measures.fixations
                if measures.fixations == 1:
                    measures.first_duration_s = duration_s
        return measures
