"""When a study's rules fire."""

from collections.abc import Mapping
from math import inf

from streamgaze.data import TrialInfo
from streamgaze.detection.detector import Watch
from streamgaze.engine.conditions import Crossing, Situation, Test, Values
from streamgaze.engine.gaze_state import GazeState
from streamgaze.engine.trial import Trial
from streamgaze.events import (
    Event,
    LearnerMeasured,
    ParticipantSet,
    ParticipantSkill,
    PatternMatched,
    PupilSize,
    Quality,
    Score,
    SkillEstimate,
    StrategyChanged,
    TrackingResumed,
    TrialStarted,
    Trigger,
)
from streamgaze.settings.triggers import TriggerSettings
from streamgaze.study import Study

_CHECK_DWELL_EVERY_S, _CHECK_EVERY_S = 0.01, 0.05
_DEFAULT_HOLD_S = 0.5
_ROUNDING_S = 1e-6
_OBSERVED = {
    ParticipantSet,
    PupilSize,
    Score,
    SkillEstimate,
    ParticipantSkill,
    Quality,
    StrategyChanged,
    PatternMatched,
    LearnerMeasured,
    TrackingResumed,
    TrialStarted,
}


class _Rule:
    """Fires once its condition has held long enough, and again only after the condition has been false."""

    def __init__(self, name: str, settings: TriggerSettings, study: Study) -> None:
        self.name, self._settings = name, settings
        self._test = Test(settings.when, study, f"triggers.{name}")
        flickers = not self._test.kinds.isdisjoint(("score", "current", "skill", "measure", "quality", "pupil"))
        self._hold_s = _DEFAULT_HOLD_S * flickers if settings.hold_s is None else settings.hold_s
        self.every_s = _CHECK_DWELL_EVERY_S if self._test.kinds & {"dwell", "unseen"} else _CHECK_EVERY_S
        self.reads_samples = "sample_in" in self._test.kinds
        self.forget_participant()

    def forget_participant(self) -> None:
        self._fired_in_all, self._lacks_history = 0, False
        self.reset()

    def reset(self) -> None:
        self._test.reset()
        self._fired_in_trial, self._armed = 0, True
        self._count_left()
        self.forget_times()

    def take_history(self, firings: int | None) -> None:
        """How often it fired in the participant's earlier sessions. None means that this is not known yet."""
        self._fired_in_all, self._lacks_history = self._fired_in_all + (firings or 0), firings is None
        self._count_left()

    def _count_left(self) -> None:
        self.left = self._settings.max_per_trial - self._fired_in_trial
        if most := self._settings.max_per_participant:
            self.left = 0 if self._lacks_history else min(self.left, max(most - self._fired_in_all, 0))

    def forget_times(self) -> None:
        self._true_since_s, self._fired_s = inf, -inf

    @property
    def due_s(self) -> float:
        """When it fires if its condition goes on holding."""
        return max(self._true_since_s + self._hold_s, self._fired_s + self._settings.cooldown_s) if self._armed else inf

    def check(self, at: Situation) -> Trigger | None:
        values: Values = {}
        holds, now_s = self._test(at, values), at.now_s
        if not holds:
            self._true_since_s = inf
            self._armed |= holds is False
            return None
        self._true_since_s = min(self._true_since_s, now_s)
        if now_s < self.due_s - _ROUNDING_S:
            return None
        self._armed, self._fired_s = False, now_s
        self._fired_in_trial, self._fired_in_all = self._fired_in_trial + 1, self._fired_in_all + 1
        self._count_left()
        return Trigger(now_s, now_s, self.name, at.trial.info.trial if at.trial else None, values)


class Triggers:
    """Follows the engine's events, and checks the rules at steps of sample time, which no chunking can change."""

    def __init__(self, study: Study) -> None:
        self._rules = [_Rule(name, settings, study) for name, settings in study.settings.triggers.items()]
        self._max_lag_s = study.settings.quality.max_lag_s
        self.boundaries = frozenset(study.settings.tested("sample_in"))
        self._sample_rules = [rule for rule in self._rules if rule.reads_samples]
        self._at = Situation()
        self._trial: TrialInfo | None = None
        self._whose: tuple[str | None, str] | None = None  # the participant and the session
        self.expects_histories = False
        self.due_s = -inf

    def forget_participant(self) -> None:
        self._at, self._trial = Situation(), None
        for rule in self._rules:
            rule.forget_participant()

    def take_history(self, firings: Mapping[str, int]) -> None:
        self.due_s = -inf
        for rule in self._rules:
            rule.take_history(firings.get(rule.name, 0))

    def restart(self) -> None:
        """The clock starts again."""
        self.due_s = self._at.blind_until_s = -inf
        self._at.quality, self._at.patterns = None, []
        self._at.pupil = self._at.sample = None
        for rule in self._rules:
            rule.forget_times()

    def observe(self, event: Event, info: TrialInfo) -> None:
        """Take in an event. Those of the last trial still come for a moment after the next has started."""
        if type(event) not in _OBSERVED:
            return
        at, is_current = self._at, info is self._trial
        if isinstance(event, Score):
            if is_current or event.basis == "responses":
                at.scores[event.model] = event
        elif isinstance(event, Quality):
            at.quality = event
        elif isinstance(event, SkillEstimate) and is_current:
            at.skills[event.model] = event
        elif isinstance(event, ParticipantSkill):
            at.pooled_skills[event.model] = event
        elif isinstance(event, StrategyChanged) and is_current:
            at.changes[event.model] = event
        elif isinstance(event, PatternMatched) and is_current:
            at.patterns = [*at.recent_patterns(), event]
        elif isinstance(event, LearnerMeasured):
            at.learner = event
        elif isinstance(event, PupilSize):
            at.pupil = event
        elif isinstance(event, TrackingResumed):
            at.blind_until_s = event.time_s
        elif isinstance(event, ParticipantSet):
            before, self._whose = self._whose, (event.participant, event.session)
            if self.expects_histories and event.participant is not None and self._whose != before:
                for rule in self._rules:
                    rule.take_history(None)
        elif isinstance(event, TrialStarted):
            self._enter(info)
            self.due_s = -inf
            for rule in self._rules:
                rule.reset()

    def check(self, now_s: float, trial: Trial | None, gaze: GazeState, blind: bool) -> list[Trigger]:
        """The rules that fire now. While the engine is `blind`, no gaze is arriving."""
        self.due_s = inf
        return self._check(self._rules, now_s, trial, gaze, blind)

    @property
    def awaits_samples(self) -> bool:
        return any(rule.left for rule in self._sample_rules)

    def check_sample(self, now_s: float, trial: Trial, gaze: GazeState, sample: Crossing | None) -> list[Trigger]:
        """The rules that fire with the sample stamped `now_s`, which is None if it has no gaze."""
        before = self._at.sample
        if (before and sample and before.inside == sample.inside) or before is sample:
            return []
        self._at.sample = sample
        return self._check(self._sample_rules, now_s, trial, gaze, blind=False)

    def _check(
        self, rules: list[_Rule], now_s: float, trial: Trial | None, gaze: GazeState, blind: bool
    ) -> list[Trigger]:
        if trial is None and self._trial is not None:
            self._enter(None)
        at = self._at
        at.now_s, at.trial, at.current = now_s, trial, gaze.current
        if blind:
            at.blind_until_s, at.sample = now_s, None
            if self._sample_rules:
                gaze.watch(Watch(-inf))
        reason = "no gaze is arriving" if blind else gaze.undecided_reason(now_s)
        at.undecided_reason = reason or (trial.undecided_reason(now_s) if trial else None)
        lag_s = gaze.lag_s(now_s)
        at.lag_s = 0.0 if lag_s is None else lag_s  # a file is never late
        at.stale = at.lag_s > self._max_lag_s
        events = []
        every_s = inf
        for rule in rules:
            if rule.left and (fired := rule.check(at)):
                events.append(fired)
            if rule.left and rule.every_s < every_s:
                every_s = rule.every_s
            if rule.reads_samples and rule.left:  # a boundary's hold is a few milliseconds
                every_s = min(every_s, rule.due_s - now_s)
        self.due_s = min(self.due_s, now_s + every_s - _ROUNDING_S)
        return events

    def _enter(self, trial: TrialInfo | None) -> None:
        """What gaze said of the last trial says nothing of what follows it."""
        at, self._trial = self._at, trial
        at.pupil = at.sample = None
        at.scores = {name: score for name, score in at.scores.items() if score.basis == "responses"}
        at.skills, at.changes, at.patterns = {}, {}, []
