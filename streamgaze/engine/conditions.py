"""The conditions of triggers. Each is true, false, or None while it can't be known, which `not` leaves unknown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from streamgaze.engine.trial import Trial
from streamgaze.errors import StudyError
from streamgaze.events import (
    Fixation,
    LearnerMeasured,
    ParticipantSkill,
    PatternMatched,
    PupilSize,
    Quality,
    Score,
    SkillEstimate,
    StrategyChanged,
)
from streamgaze.features.responses import MEASURES
from streamgaze.models.reference import ReferenceModel
from streamgaze.record.stimuli import spelling_of
from streamgaze.record.variables import comparable
from streamgaze.settings.parsing import choices
from streamgaze.settings.triggers import Condition
from streamgaze.study import Study

Values = dict[str, float | str | None]

ROUNDING_S = 1e-6
_PATTERN_LASTS_S = 1.0
_HYSTERESIS_SHARE = 0.1
_LEAST_SPAN_S = 2.0  # a rate or an entropy over less is mostly chance
_LEAST_FIXATIONS = 5
_REMEASURE_S = 0.095
_PUPIL_LASTS_S = 0.15  # a little longer than from one `PupilSize` to the next
_QUALITY_EVERY_S = 0.51  # just after the next one is due
SOON_S, _AT_ONCE_S = 0.05, 0.01  # until the next look at what may change at any moment
_NEED_NO_GAZE = ("quality", "sample_in", "stimulus", "variable")
_MODEL_KINDS = {
    "score": ("strategy", "expertise", "learners"),
    "current": ("strategy",),
    "skill": ("skill",),
    "changed": ("strategy",),
    "pattern": ("patterns",),
    "missed": ("reference",),
}


class Crossing(NamedTuple):
    """The names, roles and groups that hold the latest sample, and the position at which these last changed."""

    inside: set[str | None]
    x_px: float
    y_px: float


@dataclass(slots=True)
class Situation:
    """What the conditions see."""

    now_s: float = 0.0
    trial: Trial | None = None
    current: Callable[[], Fixation | None] = lambda: None
    undecided_reason: str | None = None
    lag_s: float = 0.0
    stale: bool = False
    blind_until_s: float = -inf  # nobody knows what was seen while tracking was lost
    quality: Quality | None = None
    learner: LearnerMeasured | None = None
    pupil: PupilSize | None = None
    sample: Crossing | None = None  # None while gaze is lost
    scores: dict[str, Score] = field(default_factory=dict)
    skills: dict[str, SkillEstimate] = field(default_factory=dict)
    pooled_skills: dict[str, ParticipantSkill] = field(default_factory=dict)
    changes: dict[str, StrategyChanged] = field(default_factory=dict)
    patterns: list[PatternMatched] = field(default_factory=list)
    wake_s: float = inf  # when the conditions that were tested have to be tested again

    def wake_in(self, span_s: float) -> None:
        if self.now_s + span_s < self.wake_s:
            self.wake_s = self.now_s + span_s

    def wake_after_quality(self) -> None:
        """Just after the next `Quality` is due."""
        last = self.quality
        self.wake_in(max(last.detected_s + _QUALITY_EVERY_S - self.now_s, _AT_ONCE_S) if last else SOON_S)

    def recent_patterns(self) -> list[PatternMatched]:
        self.patterns = [match for match in self.patterns if self.now_s - match.detected_s <= _PATTERN_LASTS_S]
        return self.patterns


class Test:
    """A condition with its memory: once true, it stays so until its value is past the bound by the hysteresis.

    Most change only with an event or a command. One that time alone can change tells the situation when, by `wake_s`.
    It need only tell of a change towards firing, which under `not` is the one from true to false.
    """

    def __init__(self, condition: Condition, study: Study, key: str, negated: bool = False) -> None:
        self._rule, self._kind, self._negated = condition, condition.kind, negated
        self._parts = [Test(part, study, key, negated != (self._kind == "not_")) for part in condition.parts]
        self._needs_gaze = not (self._kind in _NEED_NO_GAZE or self._parts or condition.pooled)
        self._study = study
        self._subject = "" if self._parts else getattr(condition, self._kind)
        self._test = getattr(self, f"_{self._kind}")  # each kind of condition has a method below
        self._after_s = 0.0 if condition.after_s is None else condition.after_s
        self._was = False
        self._measured: float | None = None
        self._measured_s = -inf
        self.kinds: set[str] = {self._kind}.union(*(part.kinds for part in self._parts))
        self._check_names(study, key)

    def __call__(self, at: Situation, values: Values) -> bool | None:
        if self._needs_gaze and at.undecided_reason is not None:
            return None
        holds: bool | None = self._test(at, values)
        if holds is not None:
            self._was = holds
        return holds

    def reset(self) -> None:
        self._was = False
        for part in self._parts:
            part.reset()

    def _all(self, at: Situation, values: Values) -> bool | None:
        results = [part(at, values) for part in self._parts]
        return False if False in results else None if None in results else True

    def _any(self, at: Situation, values: Values) -> bool | None:
        results = [part(at, values) for part in self._parts]
        return True if True in results else None if None in results else False

    def _not_(self, at: Situation, values: Values) -> bool | None:
        holds = self._parts[0](at, values)
        return None if holds is None else not holds

    def _score(self, at: Situation, values: Values) -> bool | None:
        score = at.scores.get(self._subject)
        if score is None or score.label is None:
            return None
        probability = score.probabilities[self._rule.label or ""]
        values[f"score {self._subject}"], values[f"probability {self._rule.label}"] = score.label, probability
        return score.label == self._rule.label and (self._rule.above is None or self._within(probability))

    def _current(self, at: Situation, values: Values) -> bool | None:
        score = at.scores.get(self._subject)
        if score is None or score.current is None or score.current_label is None:
            return None
        probability = score.current[self._rule.label or ""]
        values[f"current {self._subject}"], values[f"probability {self._rule.label} now"] = (
            score.current_label,
            probability,
        )
        return score.current_label == self._rule.label and (self._rule.above is None or self._within(probability))

    def _skill(self, at: Situation, values: Values) -> bool | None:
        """Known only once the whole interval lies on one side of the bound."""
        rule = self._rule
        estimate = (at.pooled_skills if rule.pooled else at.skills).get(self._subject)
        if estimate is None or estimate.undecided:
            return None
        name = f"{'pooled ' if rule.pooled else ''}skill {self._subject}"
        values[name], values[f"{name} low"], values[f"{name} high"] = estimate.value, estimate.low, estimate.high
        bound = rule.above if rule.above is not None else rule.below or 0.0
        if estimate.low <= bound <= estimate.high:
            return None
        return (estimate.low > bound) == (rule.above is not None)

    def _changed(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None:
            return None
        change = at.changes.get(self._subject)
        values[f"changed {self._subject}"] = change.to_label if change else None
        return change is not None and self._rule.label in (None, change.to_label)

    def _pattern(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None:
            return None
        for match in at.recent_patterns():
            if (
                match.model == self._subject
                and self._rule.label in (None, match.label)
                and self._rule.name in (None, match.pattern)
            ):
                values[f"pattern {self._subject}"] = match.pattern
                return True
        return False

    def _dwell(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None:
            return None
        total, after_s = bool(self._rule.total), self._after_s
        dwell_s = values[f"dwell_s {self._subject}"] = at.trial.dwell_s(
            self._subject, current := at.current(), at.now_s, total
        )
        if dwell_s >= after_s:  # gaze may leave, and soon have been back for long enough
            at.wake_in(inf if total else _AT_ONCE_S if self._negated else max(after_s / 2, _AT_ONCE_S))
        else:
            # A fixation that lies elsewhere can count only if its mean or the AOI moves.
            least_s = max(min(SOON_S, after_s), after_s / 8, _AT_ONCE_S) if current and not dwell_s else _AT_ONCE_S
            at.wake_in(max(after_s - at.trial.most_dwell_s(self._subject, at.now_s, total), least_s))
        return dwell_s >= after_s

    def _unseen(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None or not at.trial.scene.has(self._subject):
            return None
        elapsed_s = values[f"unseen_s {self._subject}"] = at.now_s - max(at.trial.start_s, at.blind_until_s)
        if at.trial.has_seen(self._subject):
            return False
        is_there = at.trial.dwell_s(self._subject, at.current(), at.now_s, total=True) > 0
        if elapsed_s < self._after_s - ROUNDING_S:
            at.wake_in(self._after_s - elapsed_s)
            return False
        at.wake_in(SOON_S if is_there else _AT_ONCE_S if self._negated else inf)
        return not is_there

    def _sample_in(self, at: Situation, values: Values) -> bool | None:
        """It rests on one sample, so poor data in the seconds before is no reason to leave a display unchanged."""
        if at.trial is None or at.trial.info.status != "running" or at.sample is None or at.stale:
            return None
        values["x_px"], values["y_px"] = at.sample.x_px, at.sample.y_px
        return self._subject in at.sample.inside if at.trial.scene.has(self._subject) else None

    def _pupil(self, at: Situation, values: Values) -> bool | None:
        is_fresh = at.pupil is not None and at.now_s - at.pupil.detected_s < _PUPIL_LASTS_S
        at.wake_in(_PUPIL_LASTS_S if is_fresh else inf)
        value = values[f"pupil {self._subject}"] = getattr(at.pupil, self._subject) if is_fresh else None
        return None if value is None else self._within(value)

    def _missed(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None:
            return None
        model, rule = self._study.models[self._subject], self._rule
        norm = model.norm_of(at.trial.info.stimulus) if isinstance(model, ReferenceModel) else None
        is_bare = rule.above is None and rule.after_s is None and rule.name is None
        above, after_s = (norm.usual_overdue, norm.grace_s) if norm and is_bare else (rule.above or 0, self._after_s)
        if (names := at.trial.overdue(self._subject, at.now_s, after_s, at.current())) is None:
            return None
        elapsed_s = at.now_s - after_s - at.trial.start_s
        dues_s = (place.due_s for place in norm.places if place.due_s is not None) if norm else ()
        at.wake_in(next((due_s - elapsed_s + 2 * ROUNDING_S for due_s in dues_s if due_s > elapsed_s), inf))
        at.wake_in(SOON_S if names and self._negated else inf)
        names = [name for name in names if self._rule.name in (None, name)]
        values[f"missed {self._subject}"], values[f"places {self._subject}"] = len(names), "; ".join(names)
        return len(names) > above

    def _measure(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None:
            return None
        at.wake_in(max(at.trial.start_s + _LEAST_SPAN_S - at.now_s, 2 * SOON_S))  # its window moves on
        if at.now_s - at.trial.start_s < _LEAST_SPAN_S - ROUNDING_S:
            return None
        if not 0 <= at.now_s - self._measured_s < _REMEASURE_S:
            scan = at.trial.scan(at.now_s, whole=bool(self._rule.total))
            self._measured_s = at.now_s
            self._measured = (
                getattr(scan, self._subject) if scan.fixations + scan.followed >= _LEAST_FIXATIONS else None
            )
        return self._bounded(self._measured, values)

    def _learner(self, at: Situation, values: Values) -> bool | None:
        return self._bounded(at.learner.measures[self._subject] if at.learner else None, values)

    def _quality(self, at: Situation, values: Values) -> bool | None:
        if self._subject == "lag_s":
            at.wake_in(SOON_S if at.lag_s else inf)
            return self._bounded(at.lag_s, values)
        at.wake_after_quality()
        return self._bounded(getattr(at.quality, self._subject) if at.quality and not at.stale else None, values)

    def _stimulus(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None:
            return None
        shown = values["stimulus"] = at.trial.info.stimulus
        return shown is not None and self._identity(shown) in map(self._identity, _listed(self._subject))

    def _identity(self, stimulus: str) -> str:
        return self._study.known_stimulus(stimulus) or spelling_of(stimulus).identity

    def _variable(self, at: Situation, values: Values) -> bool | None:
        value = at.trial.info.variables.get(self._subject) if at.trial else None
        values[f"variable {self._subject}"] = str(value).lower() if isinstance(value, bool) else value
        if (value := comparable(value)) is None:
            return None
        if self._rule.equals is not None:
            return value in map(comparable, _listed(self._rule.equals))
        self._was = False  # a variable doesn't flicker, so it has no hysteresis
        return None if isinstance(value, str) else self._within(value)

    def _bounded(self, value: float | None, values: Values) -> bool | None:
        values[self._subject] = value
        return None if value is None else self._within(value)

    def _within(self, value: float) -> bool:
        rule = self._rule
        bound = rule.above if rule.above is not None else rule.below or 0.0
        slack = 0.0 if not self._was else abs(bound) * _HYSTERESIS_SHARE if rule.hysteresis is None else rule.hysteresis
        return value > bound - slack if rule.above is not None else value < bound + slack

    def _check_names(self, study: Study, key: str) -> None:
        def known(what: str, name: str | None, valid: list[str], advice: str = "") -> None:
            if name is not None and name not in valid:
                raise StudyError(f"{key}: the study has no {what} {name!r}. {choices(name, valid)}{advice}")

        if kinds := _MODEL_KINDS.get(self._kind):
            fitting = [name for name, model in study.models.items() if model.kind in kinds]
            known(f"{' or '.join(kinds)} model", self._subject, fitting)
            known("label", self._rule.label, study.models[self._subject].labels)
            if isinstance(model := study.models[self._subject], ReferenceModel):
                places = sorted({place.name for norm in model.stimuli.values() for place in norm.places})
                known("experts' place", self._rule.name, places)
        elif self._kind in ("dwell", "unseen", "sample_in"):
            advice = " List the AOIs that a task sets in aois.from_task."
            known("AOI, role or group", self._subject, study.aoi_names, advice)
        elif self._kind == "learner":
            known("learner measure", self._subject, list(MEASURES))
        elif self._kind == "stimulus":
            for name in _listed(self._subject):
                if warning := study.missing_aois(name):
                    raise StudyError(f"{key}: {warning}")


def _listed(one_or_more: Any) -> list[Any]:
    return one_or_more if isinstance(one_or_more, list) else [one_or_more]
