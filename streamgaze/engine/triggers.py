"""When a study's rules fire.

A rule is tested as a fixation ends, if it reads what the models make of that, and otherwise only when it could fire.
The detector runs ahead of its events, up to the stamp `due_s`. So that stamp is always set in time for the earliest
firing that those events could lead to, and no event moves it. That keeps the result the same for any chunking.
"""

from collections.abc import Callable, Mapping
from math import inf, nextafter

from streamgaze.data import TrialInfo
from streamgaze.detection.detector import Watch
from streamgaze.engine.conditions import ROUNDING_S, SOON_S, Crossing, Situation, Test, Values
from streamgaze.engine.gaze_state import BLIND_AFTER_S, GazeState
from streamgaze.engine.outbox import Observers
from streamgaze.engine.trial import Trial
from streamgaze.events import (
    Fixation,
    LearnerMeasured,
    ParticipantSet,
    ParticipantSkill,
    PatternMatched,
    PupilSize,
    Pursuit,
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

_LONGEST_RUN_S = 2.0  # of the detector; a rule that is unknown through poor data is taken up again by then
_FOLLOW_FIXATIONS = {"score", "current", "skill", "changed", "pattern"}
_DEFAULT_HOLD_S = 0.5


class _Rule:
    """Fires once its condition has held long enough, and again only after the condition has been false."""

    def __init__(self, name: str, settings: TriggerSettings, study: Study) -> None:
        self.name, self._settings = name, settings
        self._test = Test(settings.when, study, f"triggers.{name}")
        flickers = not self._test.kinds.isdisjoint(("score", "current", "skill", "measure", "quality", "pupil"))
        self._hold_s = _DEFAULT_HOLD_S * flickers if settings.hold_s is None else settings.hold_s
        self.follows_fixations = not self._test.kinds.isdisjoint(_FOLLOW_FIXATIONS)
        # A fixation may start its hold at any moment, or fire it and so start its cooldown.
        waits_s = self._hold_s or (settings.cooldown_s if settings.max_per_trial > 1 else 0.0) or inf
        self.notice_s = min(max(waits_s, SOON_S) if self.follows_fixations else inf, _LONGEST_RUN_S)
        self.reads_samples, self.reads_pupil = "sample_in" in self._test.kinds, "pupil" in self._test.kinds
        self.forget_participant()

    def forget_participant(self) -> None:
        self._fired_in_all, self._lacks_history = 0, False
        self.reset()

    def reset(self) -> None:
        self._test.reset()
        self._fired_in_trial, self.armed = 0, True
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
        self.true_since_s, self._fired_s = inf, -inf
        self.wake_s = -inf  # when it has to be tested again, if no fixation ends before

    @property
    def due_s(self) -> float:
        """When it fires if its condition goes on holding."""
        return max(self.true_since_s + self._hold_s, self._fired_s + self._settings.cooldown_s) if self.armed else inf

    def check(self, at: Situation, may_fire: bool = True) -> Trigger | None:
        values: Values = {}
        now_s, at.wake_s = at.now_s, inf
        if at.undecided_reason:  # which may end with the next report of quality, or with no event at all
            at.wake_after_quality()
            at.wake_in(SOON_S)
        holds = self._test(at, values)
        self.wake_s = at.wake_s - ROUNDING_S
        if not holds:
            self.true_since_s = inf
            self.armed |= holds is False
            return None
        self.true_since_s = min(self.true_since_s, now_s)
        if now_s < (due_s := self.due_s) - ROUNDING_S or not may_fire:
            self.wake_s = min(self.wake_s, due_s - ROUNDING_S)
            return None
        self.armed, self._fired_s = False, now_s
        self._fired_in_trial, self._fired_in_all = self._fired_in_trial + 1, self._fired_in_all + 1
        self._count_left()
        return Trigger(now_s, now_s, self.name, at.trial.info.trial if at.trial else None, values)


class Triggers:
    """Follows the engine's events. Call `check` before the first sample that is stamped `due_s` or later."""

    def __init__(self, study: Study) -> None:
        self._rules = [_Rule(name, settings, study) for name, settings in study.settings.triggers.items()]
        self._max_lag_s = study.settings.quality.max_lag_s
        self.boundaries = frozenset(study.settings.tested("sample_in"))
        self._sample_rules = [rule for rule in self._rules if rule.reads_samples]
        self._pupil_rules = [rule for rule in self._rules if rule.reads_pupil]
        self._at = Situation()
        self._trial: TrialInfo | None = None
        self._whose: tuple[str | None, str] | None = None  # the participant and the session
        self.expects_histories = False
        self.earlier_firings: Callable[[str], Mapping[str, int]] = lambda participant: {}
        self.due_s = -inf

    def forget_participant(self) -> None:
        self._at, self._trial = Situation(), None
        for rule in self._rules:
            rule.forget_participant()

    def take_history(self, firings: Mapping[str, int]) -> None:
        self.look_again()
        for rule in self._rules:
            rule.take_history(firings.get(rule.name, 0))

    def restart(self) -> None:
        """The clock starts again."""
        self.due_s = self._at.blind_until_s = -inf
        self._at.quality, self._at.patterns = None, []
        self._at.pupil = self._at.sample = None
        for rule in self._rules:
            rule.forget_times()

    def observers(self) -> Observers:
        """What takes each kind of event. Those of the last trial still come for a moment after the next has started."""
        return {
            Score: self._note_score,
            Quality: self._note_quality,
            PupilSize: self._note_pupil,
            SkillEstimate: self._note_skill,
            ParticipantSkill: self._note_pooled_skill,
            StrategyChanged: self._note_change,
            PatternMatched: self._note_pattern,
            LearnerMeasured: self._note_learner,
            TrackingResumed: self._note_resumed,
            ParticipantSet: self._note_participant,
            TrialStarted: self._note_start,
        }

    def check(self, now_s: float, trial: Trial | None, gaze: GazeState, blind: bool) -> list[Trigger]:
        """The rules that fire now. While the engine is `blind`, no gaze is arriving."""
        self.due_s = inf
        return self._check(self._rules, now_s, trial, gaze, blind, regardless=blind)

    def look_again(self) -> None:
        """Have every rule tested before the next sample, since what they read may have changed."""
        self.due_s = -inf
        for rule in self._rules:
            rule.wake_s = -inf

    def after_fixation(self, ended: Fixation | Pursuit, trial: Trial | None, gaze: GazeState) -> list[Trigger]:
        """The rules that fire with the sample at which a fixation, or a part of a pursuit, was found to have ended.

        They are stamped a hair after that sample, which tells a recording to repeat them after its events.
        """
        at, fired = self._at, []
        for rule in self._rules:
            # A fixation's end may make a rule true, break its hold, or let it fire again.
            if rule.left > 0 and (rule.follows_fixations or rule.true_since_s < inf or not rule.armed):
                blind = ended.detected_s - ended.time_s - ended.duration_s > BLIND_AFTER_S
                self._look(nextafter(ended.detected_s, inf), trial, gaze, blind)
                at.current = _none
                if trigger := rule.check(at):
                    fired.append(trigger)
        return fired

    def after_doubt(self, now_s: float, trial: Trial | None, gaze: GazeState) -> None:
        """Tracking was lost or the data has turned poor, which breaks the hold of each rule that needs gaze."""
        self._look(now_s, trial, gaze, blind=False)
        for rule in self._rules:
            if rule.left:
                rule.check(self._at, may_fire=False)

    @property
    def awaits_samples(self) -> bool:
        return any(rule.left for rule in self._sample_rules)

    def check_sample(self, now_s: float, trial: Trial, gaze: GazeState, sample: Crossing | None) -> list[Trigger]:
        """The rules that fire with the sample stamped `now_s`, which is None if it has no gaze."""
        before = self._at.sample
        if (before and sample and before.inside == sample.inside) or before is sample:
            return []
        self._at.sample = sample
        return self._check(self._sample_rules, now_s, trial, gaze, blind=False, regardless=True)

    def _check(
        self, rules: list[_Rule], now_s: float, trial: Trial | None, gaze: GazeState, blind: bool, regardless: bool
    ) -> list[Trigger]:
        """Test the rules that are awake, or all of them `regardless`."""
        at, fired, due_s = self._at, [], self.due_s
        if blind:
            at.blind_until_s, at.sample = now_s, None
            if self._sample_rules:
                gaze.watch(Watch(-inf))
        for rule in rules:
            if rule.left and (regardless or rule.wake_s <= now_s):
                self._look(now_s, trial, gaze, blind)
                at.current = gaze.current
                if trigger := rule.check(at):
                    fired.append(trigger)
            if rule.left:
                noticed_s = now_s + rule.notice_s - ROUNDING_S
                rule_s = rule.wake_s if rule.wake_s < noticed_s else noticed_s
                due_s = rule_s if rule_s < due_s else due_s
        self.due_s = due_s if due_s > now_s else nextafter(now_s, inf)
        return fired

    def _look(self, now_s: float, trial: Trial | None, gaze: GazeState, blind: bool) -> None:
        if trial is None and self._trial is not None:
            self._enter(None)
        at = self._at
        at.now_s, at.trial = now_s, trial
        reason = "no gaze is arriving" if blind else gaze.undecided_reason(now_s)
        at.undecided_reason = reason or (trial.undecided_reason(now_s) if trial else None)
        if gaze.lag or at.lag_s:  # a file is never late
            at.lag_s = gaze.lag_s(now_s) or 0.0
            at.stale = at.lag_s > self._max_lag_s

    def _note_score(self, score: Score, info: TrialInfo) -> None:
        if info is self._trial or score.basis == "responses":
            self._at.scores[score.model] = score

    def _note_quality(self, quality: Quality, _: TrialInfo) -> None:
        self._at.quality = quality

    def _note_pupil(self, size: PupilSize, _: TrialInfo) -> None:
        self._at.pupil, self.due_s = size, -inf
        for rule in self._pupil_rules:
            rule.wake_s = -inf

    def _note_skill(self, estimate: SkillEstimate, info: TrialInfo) -> None:
        if info is self._trial:
            self._at.skills[estimate.model] = estimate

    def _note_pooled_skill(self, estimate: ParticipantSkill, _: TrialInfo) -> None:
        self._at.pooled_skills[estimate.model] = estimate
        self.look_again()

    def _note_change(self, change: StrategyChanged, info: TrialInfo) -> None:
        if info is self._trial:
            self._at.changes[change.model] = change

    def _note_pattern(self, match: PatternMatched, info: TrialInfo) -> None:
        if info is self._trial:
            self._at.patterns = [*self._at.recent_patterns(), match]

    def _note_learner(self, measured: LearnerMeasured, _: TrialInfo) -> None:
        self._at.learner = measured

    def _note_resumed(self, resumed: TrackingResumed, _: TrialInfo) -> None:
        self._at.blind_until_s = resumed.time_s

    def _note_participant(self, change: ParticipantSet, _: TrialInfo) -> None:
        before, self._whose = self._whose, (change.participant, change.session)
        if change.participant is not None and self._whose != before:
            earlier = self.earlier_firings(change.participant)
            for rule in self._rules:
                rule.take_history(None if self.expects_histories else earlier.get(rule.name, 0))

    def _note_start(self, _: TrialStarted, info: TrialInfo) -> None:
        self._enter(info)
        self.due_s = -inf
        for rule in self._rules:
            rule.reset()

    def _enter(self, trial: TrialInfo | None) -> None:
        """What gaze said of the last trial says nothing of what follows it."""
        at, self._trial = self._at, trial
        at.pupil = at.sample = None
        at.scores = {name: score for name, score in at.scores.items() if score.basis == "responses"}
        at.skills, at.changes, at.patterns = {}, {}, []


def _none() -> None:
    """No fixation is in progress as one ends. The detector can't be asked, since it has gone on."""
