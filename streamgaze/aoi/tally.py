"""What a trial's fixations add up to, AOI by AOI and over a sliding window."""

from collections import deque

from msgspec.structs import replace

from streamgaze.aoi.scan import Moments, Scan
from streamgaze.aoi.shapes import Place
from streamgaze.data import TrialFixation
from streamgaze.events import AoiMeasures, ScanMeasures


class Tally:
    """A visit is a run of fixations or pursuit in one AOI; either of them anywhere else, even in no AOI, ends it."""

    def __init__(self, window_s: float) -> None:
        self.scan = Scan()
        self.aois: dict[Place, AoiMeasures] = {}
        self._window_s = window_s
        self._window: deque[tuple[float, TrialFixation, Place | None]] = deque()
        self._visiting: Place | None = None

    def add(self, fixation: TrialFixation, place: Place | None) -> None:
        self.scan.add(fixation, place)
        if fixation.onset_s is not None and fixation.duration_s is not None:
            window, end_s = self._window, fixation.onset_s + fixation.duration_s
            window.append((end_s, fixation, place))
            while window[0][0] < end_s - self._window_s:
                window.popleft()
        if place is not None:
            self.aois[place] = self._with(self.aois.get(place), fixation, place)
        self._visiting = place

    def by_name(self, stay: TrialFixation | None = None, place: Place | None = None) -> dict[str, AoiMeasures]:
        """Each AOI's measures, with the stay of a pursuit in progress."""
        measures = {each.name: replace(measured) for each, measured in self.aois.items()}
        if stay and place:
            measures[place.name] = self._with(measures.get(place.name), stay, place)
        return measures

    def window(self, now_s: float, norm: Moments) -> ScanMeasures:
        """The measures of the fixations that ended within the window before `now_s`."""
        scan = Scan()
        for end_s, fixation, place in self._window:
            if end_s >= now_s - self._window_s:
                scan.add(fixation, place)
        return scan.measures(min(now_s, self._window_s), norm)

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
