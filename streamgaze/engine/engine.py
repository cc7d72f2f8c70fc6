"""The engine: no I/O and no clock. Its events depend on its inputs and their order, never on chunking."""

from collections.abc import Callable, Iterable, Mapping
from math import inf, nan

from numpy.typing import ArrayLike

from streamgaze import commands
from streamgaze.commands import Command, Marker
from streamgaze.data import Fixations, Measures, Samples, TrialInfo
from streamgaze.detection.correction import Correction
from streamgaze.engine.core import EngineCore
from streamgaze.engine.coverage import reference_named
from streamgaze.engine.inputs import as_samples
from streamgaze.engine.trials import FinalAois
from streamgaze.engine.triggers import Triggers
from streamgaze.events import Event, Progress, PupilSize
from streamgaze.feedback import ExpertPlace
from streamgaze.protocol import Sample
from streamgaze.record.variables import as_variables
from streamgaze.settings.aois import Aoi


class Engine(EngineCore):
    """Turns gaze and trial markers into events, in this process and with no LSL.

    Args:
        study: The screen, AOIs, models and triggers.
        on_trial: Gets each finished trial with its fixations, as training needs them.
        on_event: Gets each event as it is made, with the record of the trial that it belongs to.
        unnamed: What the triggers' chances are drawn from while there is neither a seed nor a participant.

    Example:
        >>> import streamgaze as sg
        >>> engine = sg.Engine(sg.Study.load("study.toml"))
        >>> engine.start_trial(0.0, trial="1", stimulus="matrix")
        >>> events = engine.push([n / 100 for n in range(50)], [700] * 50, [200] * 50) + engine.finish()
        >>> [round(event.duration_s, 1) for event in events if isinstance(event, sg.events.Fixation)]
        [0.5]
    """

    def push(
        self,
        time_s: ArrayLike,
        x_px: ArrayLike,
        y_px: ArrayLike,
        right_x_px: ArrayLike = nan,
        right_y_px: ArrayLike = nan,
        pupil: ArrayLike = nan,
        distance_mm: ArrayLike = nan,
        right_pupil: ArrayLike = nan,
    ) -> list[Event]:
        """Take one sample as numbers, or many as arrays, and return the events that they cause.

        Args:
            time_s: The sample's own stamp, in seconds on any clock.
            x_px, y_px: Gaze in pixels from the screen's top left; with two eyes, the left one. NaN is lost gaze.
            right_x_px, right_y_px: The right eye.
            pupil, right_pupil: The pupil's size, in the tracker's own unit; with two, the first is the left one.
            distance_mm: From the eyes to the screen, if the tracker measures it.
        """
        if isinstance(time_s, float):
            if (due := time_s >= self._alarm_s) and self._gaze.believes(time_s):
                self._reach(time_s)
            take = self._gaze.take_one
            try:
                count = take(time_s, x_px, y_px, right_x_px, right_y_px, pupil, distance_mm, right_pupil)
            except (TypeError, ValueError):  # not plain numbers: the general way converts them, or says what is wrong
                pass
            else:
                if count:
                    self._absorb(self._gaze.events(count))
                elif not due:
                    return []
                return self._outbox.take()
        return self.feed(as_samples(time_s, x_px, y_px, right_x_px, right_y_px, pupil, distance_mm, right_pupil))

    def start_trial(
        self,
        time_s: float,
        trial: object = None,
        stimulus: object = None,
        *,
        variables: Mapping[str, object] | None = None,
        aois: Iterable[Aoi] = (),
    ) -> None:
        """Start a trial, ending the running one. Its events come with those of the next call."""
        name, shown = None if trial is None else str(trial), None if stimulus is None else str(stimulus)
        self._submit(commands.StartTrial(float(time_s), name, shown, False, as_variables(variables), list(aois)))
        self._set_alarm()

    def end_trial(self, time_s: float, *, variables: Mapping[str, object] | None = None) -> list[Event]:
        """End the running trial. Its result follows once samples are 0.12 s past it, or at `finish`."""
        return self.feed(commands.EndTrial(float(time_s), as_variables(variables)))

    def finish(self) -> list[Event]:
        """End the fixation and the trial in progress, as `end_trial` would. What follows may start at any time."""
        self._apply_until(inf)
        self._restart(interrupts=False)
        return self._outbox.take()

    def feed(self, item: Samples | Fixations | Measures | Command) -> list[Event]:
        """Take any input, as a recording's `items()` gives them."""
        if isinstance(item, Samples):
            self._take_samples(item)
        elif isinstance(item, Fixations):
            self._take_fixations(item)
        elif isinstance(item, Measures):
            if trial := self._untimed_trial():
                trial.take_measures(item.aois)
        else:
            self._submit(item)
        self._set_alarm()
        return self._outbox.take()

    def keep_samples(self, keep: Callable[[Sample], None] | None) -> None:
        """Hand `keep` each sample from now on, corrected and with its eyes combined. What it lacks is NaN."""
        self._gaze.keep_samples(keep)

    def keep_final_aois(self) -> FinalAois:
        """From now on, the AOIs that each trial ends with go into this dict, for its caller to take out."""
        if self._trials.final_aois is None:
            self._trials.final_aois = {}
        return self._trials.final_aois

    def exclude(self, reasons: Mapping[tuple[str, str | None], str]) -> None:
        """Have these trials, by session and name in tables, end as excluded."""
        self._trials.excluded = reasons

    def expect_histories(self) -> None:
        """From now on each named participant gets a `History`, and rules with a limit over sessions wait for it."""
        if isinstance(self._triggers, Triggers):
            self._triggers.expects_histories = True

    def count_firings(self, earlier: Callable[[str], Mapping[str, int]]) -> None:
        """As each session starts, ask `earlier` how often each rule has fired for its participant so far."""
        if isinstance(self._triggers, Triggers):
            self._triggers.earlier_firings = earlier

    @property
    def correction(self) -> Correction | None:
        """The correction of gaze that is in force."""
        return self._gaze.correction

    @property
    def participant(self) -> str | None:
        return self._trials.participant.info.participant

    def latest_gaze(self) -> tuple[float, float, float] | None:
        """The stamp in seconds and the position in pixels of the last usable sample."""
        return self._gaze.latest()

    def pupil(self) -> PupilSize | None:
        """The pupil now. It holds its last clean size through a blink."""
        return self._gaze.pupil.now(self._trials.running, self._reached_s())

    def set_pupil_unit(self, unit: str | None) -> None:
        """Say what the source measures the pupil in. The study's own `[pupil] unit` wins."""
        self._gaze.pupil.source_unit = unit

    @property
    def discarded(self) -> int:
        """How many samples were refused for their stamps, over all participants."""
        return self._gaze.discarded

    def waiting(self) -> list[Marker]:
        """The commands that wait for their samples, in order."""
        return list(self._schedule)

    def info_at(self, time_s: float) -> TrialInfo:
        """Whose turn it will be, and which trial of which sender will run, once the waiting commands have applied."""
        return self._schedule.foreseen(self.info, time_s)

    def trial_runs_at(self, time_s: float) -> bool:
        return self.info_at(time_s).trial is not None

    def aois(self) -> list[Aoi]:
        """The AOIs as they stand now."""
        return self._trials.scene.aois_at(self._trial_time_s())

    def progress(self) -> Progress | None:
        """The running trial's measures, scores and reasons so far. Asking changes nothing."""
        if (trial := self._trials.running) is None:
            return None
        now_s, current = max(self._reached_s(), trial.start_s), self._gaze.current()
        aoi = trial.visiting
        dwell_s = trial.dwell_s(aoi, current, now_s, total=False) if aoi else 0.0
        quality = self._gaze.quality_of(trial, now_s, now_s)
        so_far = trial.result(now_s, now_s, quality, self._gaze.undecided_reason(now_s), current)
        so_far.pupil = self._gaze.pupil.measures(trial, now_s)
        return Progress(so_far, trial.scan(now_s, whole=False), aoi, dwell_s)

    def missed_places(self, model: str | None = None) -> list[ExpertPlace]:
        """The places that most experts would have examined by now, and this trial has not. Empty if that is unknown."""
        name, _ = reference_named(self.study, model)
        trial, now_s = self._trials.running, self._reached_s()
        if trial is None or (self._gaze.is_blind(now_s) and not trial.fixations_given):
            return []
        coverage = trial.coverage(name, now_s, self._gaze.current(), self._gaze.undecided_reason(now_s))
        return coverage.overdue(now_s - trial.start_s)
