"""What a trial's fixations add up to, AOI by AOI and over a sliding window."""

from collections import deque
from copy import copy

from streamgaze.aoi.scan import Moments, Scan
from streamgaze.aoi.shapes import Place
from streamgaze.data import TrialFixation
from streamgaze.events import AoiMeasures, ScanMeasures


class Tally:
    """A visit is a run of fixations in one AOI; a fixation anywhere else, even outside all AOIs, ends it."""

    def __init__(self, window_s: float) -> None:
        self.scan = Scan()
        self.aois: dict[Place, AoiMeasures] = {}
        self._window_s = window_s
        self._window: deque[tuple[float, TrialFixation, Place | None]] = deque()
        self._visiting: Place | None = None

    def add(self, fixation: TrialFixation, place: Place | None) -> None:
        self.scan.add(fixation, place)
        onset_s, duration_s = fixation.onset_s, fixation.duration_s
        if (end_s := fixation.end_s) is not None:
            self._window.append((end_s, fixation, place))
            while self._window[0][0] < end_s - self._window_s:
                self._window.popleft()
        if place is not None:
            measures = self.aois.get(place)
            if measures is None:
                measures = self.aois[place] = AoiMeasures(first_duration_s=duration_s, time_to_first_s=onset_s)
            measures.fixations += 1
            if place != self._visiting:
                measures.revisits = measures.visits
                measures.visits += 1
            if duration_s is not None:
                measures.dwell_s = (measures.dwell_s or 0.0) + duration_s
                measures.mean_duration_s = measures.dwell_s / measures.fixations
        self._visiting = place

    def by_name(self) -> dict[str, AoiMeasures]:
        return {place.name: copy(measures) for place, measures in self.aois.items()}

    def window(self, now_s: float, norm: Moments) -> ScanMeasures:
        """The measures of the fixations that ended within the window before `now_s`."""
        scan = Scan()
        for end_s, fixation, place in self._window:
            if end_s >= now_s - self._window_s:
                scan.add(fixation, place)
        return scan.measures(min(now_s, self._window_s), norm)
