"""When a study's rules fire."""

from collections.abc import Callable
from math import inf

from streamgaze.engine.conditions import Situation, Test, Values
from streamgaze.engine.trial import Trial
from streamgaze.events import (
    Event,
    Fixation,
    LearnerMeasured,
    ParticipantSet,
    PatternMatched,
    Quality,
    Score,
    StrategyChanged,
    TrialStarted,
    Trigger,
)
from streamgaze.settings.triggers import TriggerSettings
from streamgaze.study import Study

CHECK_EVERY_S = 0.01
_DEFAULT_HOLD_S = 0.5
_ROUNDING_S = 1e-6


class _Rule:
    """Fires once its condition has held long enough, and again only after the condition has been false."""

    def __init__(self, name: str, settings: TriggerSettings, study: Study) -> None:
        self.name, self._settings = name, settings
        self._test = Test(settings.when, study, f"triggers.{name}")
        self._hold_s = settings.hold_s if settings.hold_s is not None else _DEFAULT_HOLD_S * self._test.flickers
        self.reset()

    def reset(self) -> None:
        self._test.reset()
        self.left, self._armed = self._settings.max_per_trial, True
        self.forget_times()

    def forget_times(self) -> None:
        self._true_since_s, self._fired_s = inf, -inf

    def check(self, at: Situation) -> Trigger | None:
        values: Values = {}
        holds, now_s = self._test(at, values), at.now_s
        if not holds:
            self._true_since_s = inf
            self._armed |= holds is False
            return None
        self._true_since_s = min(self._true_since_s, now_s)
        due_s = max(self._true_since_s + self._hold_s, self._fired_s + self._settings.cooldown_s)
        if not self._armed or now_s < due_s - _ROUNDING_S:
            return None
        self.left, self._armed, self._fired_s = self.left - 1, False, now_s
        return Trigger(now_s, now_s, self.name, at.trial.name if at.trial else None, values)


class Triggers:
    """Follows the engine's events, and checks every rule at the first sample of each `CHECK_EVERY_S`."""

    def __init__(self, study: Study) -> None:
        self._rules = [_Rule(name, settings, study) for name, settings in study.settings.triggers.items()]
        self._of_gaze = {name for name, model in study.models.items() if model.kind != "learners"}
        self._max_lag_s = study.settings.quality.max_lag_s
        self._at = Situation()
        self._trial: str | None = None
        self.due_s = -inf

    def restart(self) -> None:
        """The clock starts again."""
        self.due_s, self._at.quality, self._at.patterns = -inf, None, []
        for rule in self._rules:
            rule.forget_times()

    def observe(self, events: list[Event]) -> None:
        at = self._at
        for event in events:
            if isinstance(event, Score):
                if event.model not in self._of_gaze or event.trial == self._trial:
                    at.scores[event.model] = event
            elif isinstance(event, Quality):
                at.quality = event
            elif isinstance(event, StrategyChanged) and event.trial == self._trial:
                at.changes[event.model] = event
            elif isinstance(event, PatternMatched) and event.trial == self._trial:
                at.patterns = [*at.recent_patterns(), event]
            elif isinstance(event, LearnerMeasured):
                at.learner = event
            elif isinstance(event, TrialStarted):
                self._enter(event.trial)
                for rule in self._rules:
                    rule.reset()
            elif isinstance(event, ParticipantSet) and self._trial is None:
                self._at = at = Situation()

    def check(
        self, now_s: float, trial: Trial | None, current: Callable[[], Fixation | None], doubt: str | None, lag_s: float
    ) -> list[Event]:
        self.due_s = now_s + CHECK_EVERY_S - _ROUNDING_S
        if trial is None and self._trial is not None:
            self._enter(None)
        at = self._at
        at.now_s, at.trial, at.current, at.doubt = now_s, trial, current, doubt
        at.lag_s, at.stale = lag_s, lag_s > self._max_lag_s
        return [fired for rule in self._rules if rule.left and (fired := rule.check(at))]

    def _enter(self, trial: str | None) -> None:
        """What gaze said of the last trial says nothing of what follows it."""
        at, self._trial = self._at, trial
        at.scores = {name: score for name, score in at.scores.items() if name not in self._of_gaze}
        at.changes, at.patterns = {}, []
