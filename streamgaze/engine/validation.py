"""Validations: where their targets lie, what gaze did at each, and whether that is within the study's limits."""

from collections import deque
from collections.abc import Callable, Iterator
from math import dist
from statistics import fmean
from typing import Literal

import numpy as np

from streamgaze.commands import EndValidation, MeasureTarget, ReportValidation, StartValidation, ValidationCommand
from streamgaze.data import Floats
from streamgaze.detection.correction import Outcome, resting_point
from streamgaze.detection.detector import Detector
from streamgaze.engine.gaze_state import GazeState
from streamgaze.events import Event, Noted, TargetMeasured, Validated, ValidationStarted
from streamgaze.protocol import Sample
from streamgaze.record.validation import Eye, EyeMeasures, TargetMeasures
from streamgaze.settings.study import StudySettings
from streamgaze.settings.validation import ValidationSettings

# From the centre, as shares of the way to the outermost. The order gives the eyes no path to anticipate.
_CORNERS = [(-1, -1), (1, 1), (1, -1), (-1, 1)]
_NINE = [(0, 0), (-1, -1), (1, 0), (0, 1), (1, -1), (-1, 0), (1, 1), (0, -1), (-1, 1)]
_LAYOUTS: dict[int, list] = {
    1: [(0, 0)],
    5: [(0, 0), *_CORNERS],
    9: _NINE,
    13: [*_NINE, (0.5, -0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, 0.5)],
}
_KEPT_SAMPLES = 20_000  # the longest measurement at 2000 Hz, and as much again for a command that comes late
_SAME_TARGET_PX = 0.5
_MEASURES = ("accuracy_deg", "rms_deg", "sd_deg", "loss")


class Validations:
    """One runs at a time. Only then does the detector hand over single samples."""

    def __init__(self, settings: StudySettings, gaze: GazeState, emit: Callable[[Event], None]) -> None:
        self._settings, self._gaze, self._emit = settings, gaze, emit
        self._started: ValidationStarted | None = None
        self._measured: dict[int, list[TargetMeasures]] = {}
        self._samples: deque[Sample] = deque(maxlen=_KEPT_SAMPLES)
        self._shown_s = 0.0  # the present target can't have been shown before this

    def apply(self, command: ValidationCommand) -> None:
        time_s = command.time_s
        match command:
            case StartValidation():
                self._start(command)
            case MeasureTarget():
                self._measure(command)
            case EndValidation():
                self.end(time_s)
            case ReportValidation():
                problem = command.problem or self._problem(command.eyes, command.targets)
                self._emit(self._result(time_s, time_s, command.eyes, command.targets, problem, "tracker"))

    def end(self, time_s: float) -> None:
        """End the one that runs, if any. With targets left to show, it fails."""
        if (started := self._started) is None:
            return
        time_s = max(time_s, self._shown_s)  # without any sample, the engine knows no time
        targets = [measures for number in sorted(self._measured) for measures in self._measured[number]]
        eyes = {eye: _summary([t for t in targets if t.eye == eye]) for eye in dict.fromkeys(t.eye for t in targets)}
        outcome, count = Outcome(), len(started.targets_px)
        if len(self._measured) < count:
            problem: str | None = f"it was stopped after {len(self._measured)} of {count} targets"
        else:
            problem, outcome = self._problem(eyes, targets), self._correct(time_s, targets, started.correct)
        result = self._result(time_s, started.time_s, eyes, targets, problem, "streamgaze")
        result.corrected, result.corrected_accuracy_deg, result.correction = outcome
        self._started, self._measured = None, {}
        self._samples.clear()
        self._gaze.keep_samples(None, self)
        self._emit(result)

    def _start(self, command: StartValidation) -> None:
        time_s, settings = command.time_s, self._settings.validation
        self.end(time_s)
        if (screen := self._settings.screen) is None:
            return
        targets = command.targets
        if isinstance(targets, int):
            centre_px = np.divide(screen.size_px, 2)
            targets = (centre_px * (1 + settings.extent * np.array(_LAYOUTS[targets]))).round(2).tolist()
        targets_px = [(float(x), float(y)) for x, y in dict.fromkeys(map(tuple, targets))]
        self._started, self._shown_s = (
            ValidationStarted(time_s, time_s, targets_px, settings.target_s, command.correct),
            time_s,
        )
        self._gaze.keep_samples(self._samples.append, self)
        self._emit(self._started)

    def _measure(self, command: MeasureTarget) -> None:
        end_s, detector = command.time_s, self._gaze.detector
        targets_px = self._started.targets_px if self._started else []
        offs_px = [dist(target, (command.x_px, command.y_px)) for target in targets_px]
        if detector is None or not min(offs_px, default=np.inf) < _SAME_TARGET_PX:
            self._emit(Noted(end_s, end_s, f"no running validation has a target at {command.x_px:g}, {command.y_px:g}"))
            return
        start_s = end_s - self._settings.validation.measured_s
        start_s, self._shown_s = self._shown_s if start_s < self._shown_s < end_s else start_s, end_s
        rows = np.array([_positions(s) for s in self._samples if start_s <= s.time_s < end_s]).reshape(-1, 7)
        eyes: dict[Eye, Floats] = {"combined": rows[:, 1:3]}
        if detector.has_two_eyes:
            eyes |= {"left": rows[:, 3:5], "right": rows[:, 5:7]}
        number, shares = offs_px.index(min(offs_px)), _shares(rows[:, 0], start_s, end_s, detector)
        measures = [TargetMeasures(number + 1, eye, *targets_px[number]) for eye in eyes]
        for each, gaze_px in zip(measures, eyes.values(), strict=True):
            _fill(each, gaze_px, shares, detector)
        self._measured[number] = measures
        self._emit(TargetMeasured(end_s, max(end_s, self._gaze.last_s), measures))

    def _correct(self, time_s: float, targets: list[TargetMeasures], correct: bool) -> Outcome:
        combined = [t for t in targets if t.eye == "combined"]
        rows = np.array([(t.x_px, t.y_px, t.error_x_px, t.error_y_px) for t in combined if not t.problem], float)
        if 3 * len(rows) < 2 * len(combined) or self._gaze.detector is None:
            return Outcome(words="gaze rested on too few of the targets to correct it" if correct else None)
        return self._gaze.detector.take_targets(time_s, rows[:, :2], rows[:, :2] + rows[:, 2:], correct)

    def _judged(self, eyes: dict[Eye, EyeMeasures]) -> list[Eye]:
        """The gaze that events rest on. A tracker reports only single eyes, of which the study may use one."""
        chosen = "combined" if "combined" in eyes else self._settings.detector.eye
        return [eye for eye in eyes if eye == chosen or chosen not in eyes]

    def _problem(self, eyes: dict[Eye, EyeMeasures], targets: list[TargetMeasures]) -> str | None:
        problems = []
        for eye in self._judged(eyes):
            whose = "" if eye == "combined" else f"{eye} eye: "
            spoilt = [t for t in targets if t.eye == eye and t.problem]
            problems += [whose + words for words in _faults(eyes[eye], spoilt, self._settings.validation)]
        return "; ".join(problems) or (None if eyes else "nothing was measured")

    def _result(
        self,
        time_s: float,
        start_s: float,
        eyes: dict[Eye, EyeMeasures],
        targets: list[TargetMeasures],
        problem: str | None,
        source: Literal["streamgaze", "tracker"],
    ) -> Validated:
        judged = [eyes[eye] for eye in self._judged(eyes)]
        mean_deg = max((e.accuracy_deg for e in judged if e.accuracy_deg is not None), default=None)
        worst_deg = max((e.worst_accuracy_deg for e in judged if e.worst_accuracy_deg is not None), default=None)
        return Validated(time_s, time_s, start_s, not problem, problem, mean_deg, worst_deg, eyes, targets, source)


def _positions(s: Sample) -> tuple[float | None, ...]:
    return s.time_s, s.x_px, s.y_px, s.left_x_px, s.left_y_px, s.right_x_px, s.right_y_px


def _shares(time_s: Floats, start_s: float, end_s: float, detector: Detector) -> Floats:
    """The share of the time that each sample stands for. Where rows are absent, they add up to less than 1."""
    interval_s, longest_s = detector.pace_s
    spans_s = np.diff(time_s, append=end_s)
    spans_s[spans_s > longest_s] = interval_s
    if len(time_s) and time_s[0] - start_s <= longest_s:
        spans_s[0] += time_s[0] - start_s
    return spans_s / (end_s - start_s)


def _fill(measures: TargetMeasures, gaze_px: Floats, shares: Floats, detector: Detector) -> None:
    angles_deg, is_seen = detector.geometry.angles_deg, ~np.isnan(gaze_px[:, 0])
    measures.loss = round(max(0.0, 1 - float(shares[is_seen].sum())), 6)
    centre, measures.problem = resting_point(gaze_px, detector.geometry)
    if centre is None:
        return
    target = np.array([measures.x_px, measures.y_px])
    measures.error_x_px, measures.error_y_px = (centre - target).tolist()
    measures.accuracy_deg = float(angles_deg(target, centre))
    measures.rms_deg = _rms(angles_deg(gaze_px[:-1], gaze_px[1:])[is_seen[:-1] & is_seen[1:]])
    measures.sd_deg = _rms(angles_deg(gaze_px[is_seen], gaze_px[is_seen].mean(axis=0)))


def _rms(values: Floats) -> float | None:
    return float(np.sqrt(np.mean(values**2))) if len(values) else None


def _summary(targets: list[TargetMeasures]) -> EyeMeasures:
    summary = EyeMeasures()
    for name in _MEASURES:
        if values := [value for target in targets if (value := getattr(target, name)) is not None]:
            setattr(summary, name, fmean(values))
            setattr(summary, f"worst_{name}", max(values))
    return summary


def _faults(eye: EyeMeasures, spoilt: list[TargetMeasures], limits: ValidationSettings) -> Iterator[str]:
    for problem in dict.fromkeys(target.problem for target in spoilt):
        numbers = [str(target.target) for target in spoilt if target.problem == problem]
        yield f"{problem} at target{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
    for what, value, most in (
        ("the mean error", eye.accuracy_deg, limits.max_accuracy_deg),
        ("the worst error", eye.worst_accuracy_deg, limits.max_worst_accuracy_deg),
        ("the RMS noise", eye.rms_deg, limits.max_rms_deg),
    ):
        if value is not None and value > most:
            yield f"{what} is {value:.2f}°, over {most:g}°"
    if eye.loss is not None and eye.loss > limits.max_loss:
        yield f"{eye.loss:.0%} of the gaze was lost, over {limits.max_loss:.0%}"
