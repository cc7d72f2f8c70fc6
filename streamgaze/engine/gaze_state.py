"""The detector's owner: what is known of the participant's gaze now, and whether a decision can rest on it."""

from collections.abc import Callable
from math import inf
from typing import NoReturn

from streamgaze.commands import CheckDrift, Lag
from streamgaze.data import Samples
from streamgaze.detection.correction import Correction
from streamgaze.detection.detector import Detector, Watch
from streamgaze.detection.quality import Totals
from streamgaze.engine.pupil import PupilState
from streamgaze.engine.trial import Trial
from streamgaze.errors import StudyError
from streamgaze.events import ClockJumped, Event, Fixation, Quality, TrackingLost, TrackingResumed
from streamgaze.protocol import Sample
from streamgaze.settings.study import StudySettings

BLIND_AFTER_S = 0.5  # longer than a blink


class GazeState:
    """A study without a screen has no detector, and takes only fixations that something else found."""

    def __init__(self, settings: StudySettings) -> None:
        self._settings = settings
        self._discarded = 0
        self._detector: Detector | None = None
        self.lag: Lag | None = None
        self._problem: str | None = None  # that of the latest Quality
        self._tracking_lost = False
        self._keepers: dict[object, Callable[[Sample], None]] = {}
        self.pupil = PupilState(settings)
        self.new_participant()

    def new_participant(self, keeps_correction: bool = False) -> None:
        settings, self._discarded, before = self._settings, self.discarded, self._detector
        self._detector = Detector(settings.screen, settings.detector, settings.quality) if settings.screen else None
        if keeps_correction and before and self._detector:
            self._detector.corrector = before.corrector
            self._detector.use_correction()
        self.pupil.steps = self._detector.pupil if self._detector else None
        self._bind()

    @property
    def detector(self) -> Detector | None:
        return self._detector

    @property
    def correction(self) -> Correction | None:
        in_force = self._detector.corrector.in_force if self._detector else None
        return None if in_force == Correction() else in_force

    def restore(self, correction: Correction) -> None:
        """Put a correction from before a restart in force, unless gaze has been measured at a target since."""
        if self._detector and not self._detector.corrector.has_measured:
            self._detector.corrector.in_force = correction
            self._detector.use_correction()

    def keep_samples(self, keep: Callable[[Sample], None] | None, owner: object = None) -> None:
        """Start or stop handing over each sample, for one of several owners."""
        self._keepers.pop(owner, None)
        if keep:
            self._keepers[owner] = keep
        self._bind()

    def watch(self, watch: Watch | None) -> None:
        if self._detector:
            self._detector.watch(watch)

    def _keep_for_all(self, sample: Sample) -> None:
        for keep in self._keepers.values():
            keep(sample)

    def _bind(self) -> None:
        if self._detector:
            only = next(iter(self._keepers.values()), None)
            self._detector.keep_samples(self._keep_for_all if len(self._keepers) > 1 else only)
        # Bound directly, since they are called so often.
        self.take_one: Callable[..., int] = self._refuse_samples
        self.events: Callable[[int], list[Event]] = self._refuse_samples  # those that `take_one` has just counted
        self.push: Callable[[Samples, int, float], tuple[list[Event], int, bool]] = self._refuse_samples
        if detector := self._detector:
            self.take_one, self.events, self.push = detector.take_one, detector.events, detector.push_until

    def believes(self, time_s: float) -> bool:
        return self._detector is not None and self._detector.believes(time_s)

    def interrupt(self, time_s: float) -> list[Event]:
        return self._detector.interrupt(time_s) if self._detector else []

    def finish(self) -> list[Event]:
        return self._detector.finish() if self._detector else []

    def check_drift(self, command: CheckDrift) -> list[Event]:
        return [self._detector.check_drift(command)] if self._detector else []

    def follow(self, event: Event) -> bool:
        """Take note of one of the detector's events, and say whether it casts doubt on the gaze or its clock.

        A `Quality` gets the lag, which the detector doesn't know.
        """
        if type(event) is Quality:
            self._problem = event.problem
            if self.lag:
                event.lag_s = self.lag_s(event.detected_s)
            return event.problem is not None
        if type(event) is ClockJumped:
            self.lag = None
            return True
        if type(event) in (TrackingLost, TrackingResumed):
            self._tracking_lost = type(event) is TrackingLost
        return type(event) is TrackingLost

    def skip_to(self, quality: Quality | None) -> None:
        """Take note of where many events that `follow` didn't see have led, given the last `Quality` among them."""
        self._tracking_lost = self._detector is not None and self._detector.tracking_lost
        if quality:
            self.follow(quality)

    def forget_problems(self) -> None:
        self._problem, self._tracking_lost = None, False

    @property
    def discarded(self) -> int:
        return self._discarded + (self._detector.discarded if self._detector else 0)

    @property
    def last_s(self) -> float:
        """The last accepted stamp, or minus infinity."""
        last_s = self._detector.last_s if self._detector else None
        return -inf if last_s is None else last_s

    def latest(self) -> tuple[float, float, float] | None:
        return self._detector.latest() if self._detector else None

    def current(self) -> Fixation | None:
        return self._detector.current() if self._detector else None

    def totals_at(self, time_s: float) -> Totals | None:
        return self._detector.totals_at(time_s) if self._detector else None

    def lag_s(self, detected_s: float) -> float | None:
        """How old a sample was when the engine took it; None for a file, which has no lag."""
        return max(self.lag.lag_s, self.lag.time_s - detected_s) if self.lag else None

    def undecided_reason(self, detected_s: float) -> str | None:
        if self.lag and (self.lag_s(detected_s) or 0.0) > self._settings.quality.max_lag_s:
            return "the data is stale"
        return "tracking is lost" if self._tracking_lost else self._problem

    def is_blind(self, now_s: float) -> bool:
        """The detector reports a gap only once it is over, and a trigger must not fire within it."""
        return self._detector is None or not self._detector.had_gaze_within(BLIND_AFTER_S, now_s)

    def quality_of(self, trial: Trial, end_s: float, detected_s: float) -> Quality | None:
        if trial.fixations_given or self._detector is None or trial.start_totals is None or end_s <= trial.start_s:
            return None
        totals = trial.start_totals, self._detector.totals_at(end_s)
        quality = self._detector.quality_between(*totals, trial.start_s, end_s, detected_s)
        quality.lag_s = self.lag_s(detected_s)
        return quality

    def _refuse_samples(self, *_: object) -> NoReturn:
        raise StudyError(
            "Finding fixations in raw samples needs the screen's geometry. "
            "Give a study file whose [screen] has size_px, size_mm and distance_mm."
        )
