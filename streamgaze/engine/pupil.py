"""The pupil against each trial's baseline."""

from math import inf

from streamgaze.detection.pupil_steps import SETTLES_S, PupilSteps
from streamgaze.engine.trial import Baseline, Trial
from streamgaze.events import PupilMeasures, PupilSize
from streamgaze.settings.study import StudySettings

_HELD_S = 0.75  # the longest blink, with its edges
_TOLD_EVERY_S = 0.0999  # just under a tenth of a second, which keeps usual rates clear of ties


class PupilState:
    """`steps` are those of the present participant's detector, if there is one. `reach` has work from `due_s` on."""

    def __init__(self, settings: StudySettings) -> None:
        self.steps: PupilSteps | None = None
        self.source_unit: str | None = None
        self._settings = settings.pupil
        self._measured_from_s = max(settings.pupil.baseline_s[1], 0.0)  # after a trial's start
        self._is_told = bool(settings.tested("pupil"))
        self.forget_times()

    def forget_times(self) -> None:
        self.due_s, self._tell_s = -inf, -inf if self._is_told else inf

    def reach(self, now_s: float, trials: list[Trial], running: Trial | None) -> PupilSize | None:
        """Give each trial its baseline once that is known. If a trigger reads the pupil, return it now and then."""
        due_s, told = inf, None
        for trial in trials:
            if self.steps and trial.baseline is None:
                if (known_s := trial.start_s + self._measured_from_s + SETTLES_S - 1e-5) <= now_s:
                    trial.baseline = self._baseline(self.steps, trial)
                else:
                    due_s = min(due_s, known_s)
        if self._tell_s <= now_s:
            told, self._tell_s = self.now(running, now_s), now_s + _TOLD_EVERY_S
        self.due_s = min(due_s, self._tell_s)
        return told

    def now(self, trial: Trial | None, now_s: float) -> PupilSize | None:
        if not (self.steps and (latest := self.steps.latest())) or now_s - latest[0] > _HELD_S:
            return None
        time_s, size = latest
        if trial and trial.baseline and (baseline := trial.baseline.size):
            return PupilSize(time_s, now_s, size, size - baseline, size / baseline - 1, self._unit)
        return PupilSize(time_s, now_s, size, None, None, self._unit)

    def measures(self, trial: Trial, end_s: float) -> PupilMeasures | None:
        """Over the trial after its baseline. None if the source has given no pupil."""
        if not (self.steps and self.steps.is_given):
            return None
        baseline, seen_before_s, total_before = trial.baseline or self._baseline(self.steps, trial)
        if (span_s := end_s - trial.start_s - self._measured_from_s) <= 0:
            return PupilMeasures(baseline, None, None, None, self._unit)
        seen_s, total = self.steps.totals_before(end_s)
        mean = (total - total_before) / (seen_s - seen_before_s) if seen_s > seen_before_s else None
        change = mean - baseline if mean and baseline else None
        loss = min(max(1 - (seen_s - seen_before_s) / span_s, 0.0), 1.0)
        return PupilMeasures(baseline, mean, change, loss, self._unit)

    @property
    def _unit(self) -> str | None:
        return self._settings.unit or self.source_unit

    def _baseline(self, steps: PupilSteps, trial: Trial) -> Baseline:
        from_s, to_s = (trial.start_s + after_s for after_s in self._settings.baseline_s)
        return Baseline(steps.median_between(from_s, to_s), *steps.totals_before(trial.start_s + self._measured_from_s))
