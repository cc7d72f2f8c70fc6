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

_PATTERN_LASTS_S = 1.0
_HYSTERESIS_SHARE = 0.1
_LEAST_SPAN_S = 2.0  # a rate or an entropy over less is mostly chance
_LEAST_FIXATIONS = 5
_REMEASURE_S = 0.095
_PUPIL_LASTS_S = 0.15  # a little longer than from one `PupilSize` to the next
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

    def recent_patterns(self) -> list[PatternMatched]:
        self.patterns = [match for match in self.patterns if self.now_s - match.detected_s <= _PATTERN_LASTS_S]
        return self.patterns


class Test:
    """A condition with its memory: once true, it stays so until its value is past the bound by the hysteresis."""

    def __init__(self, condition: Condition, study: Study, key: str) -> None:
        self._rule, self._kind = condition, condition.kind
        self._parts = [Test(part, study, key) for part in condition.parts]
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
        trusted = at.undecided_reason is None or self._kind in _NEED_NO_GAZE or self._parts or self._rule.pooled
        holds: bool | None = self._test(at, values) if trusted else None
        self._was = self._was if holds is None else holds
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
        dwell_s = at.trial.dwell_s(self._subject, at.current(), at.now_s, bool(self._rule.total))
        values[f"dwell_s {self._subject}"] = dwell_s
        return dwell_s >= self._after_s

    def _unseen(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None or not at.trial.scene.has(self._subject):
            return None
        elapsed_s = values[f"unseen_s {self._subject}"] = at.now_s - max(at.trial.start_s, at.blind_until_s)
        if at.trial.has_seen(self._subject) or at.trial.dwell_s(self._subject, at.current(), at.now_s, total=True):
            return False
        return elapsed_s >= self._after_s

    def _sample_in(self, at: Situation, values: Values) -> bool | None:
        """It rests on one sample, so poor data in the seconds before is no reason to leave a display unchanged."""
        if at.trial is None or at.trial.info.status != "running" or at.sample is None or at.stale:
            return None
        values["x_px"], values["y_px"] = at.sample.x_px, at.sample.y_px
        return self._subject in at.sample.inside if at.trial.scene.has(self._subject) else None

    def _pupil(self, at: Situation, values: Values) -> bool | None:
        is_fresh = at.pupil is not None and at.now_s - at.pupil.detected_s < _PUPIL_LASTS_S
        value = values[f"pupil {self._subject}"] = getattr(at.pupil, self._subject) if is_fresh else None
        return None if value is None else self._within(value)

    def _missed(self, at: Situation, values: Values) -> bool | None:
        names = at.trial.overdue(self._subject, at.now_s - self._after_s, at.current()) if at.trial else None
        if names is None:
            return None
        names = [name for name in names if self._rule.name in (None, name)]
        values[f"missed {self._subject}"], values[f"places {self._subject}"] = len(names), "; ".join(names)
        return len(names) > (self._rule.above or 0)

    def _measure(self, at: Situation, values: Values) -> bool | None:
        if at.trial is None or at.now_s - at.trial.start_s < _LEAST_SPAN_S:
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
            return self._bounded(at.lag_s, values)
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
