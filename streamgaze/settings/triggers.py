"""[triggers.NAME]: rules that tell a task when to adapt. They are data, never evaluated."""

from typing import Annotated, Literal

from msgspec import Meta

from streamgaze.record.variables import Value
from streamgaze.settings.base import Coordinate, NonNegative, Positive, Section, Share

ScanMeasure = Literal["toggle_rate_hz", "stationary_entropy_bits", "transition_entropy_bits", "coefficient_k"]
QualityMeasure = Literal["loss", "rate_hz", "rms_deg", "sd_deg", "off_screen", "lag_s"]
PupilMeasure = Literal["size", "change", "relative_change"]

# The key that names a condition's kind, and the keys that may go with it.
_BOUNDS = ("above", "below", "hysteresis")
_KINDS = {
    "score": ("label", "above", "hysteresis"),
    "current": ("label", "above", "hysteresis"),
    "skill": ("above", "below", "pooled"),
    "changed": ("label",),
    "pattern": ("label", "name"),
    "dwell": ("after_s", "total"),
    "unseen": ("after_s",),
    "missed": ("above", "after_s", "name"),
    "sample_in": (),
    "pupil": _BOUNDS,
    "measure": (*_BOUNDS, "total"),
    "learner": _BOUNDS,
    "quality": _BOUNDS,
    "stimulus": (),
    "variable": ("equals", "above", "below"),
    "all": (),
    "any": (),
    "not_": (),
}
_NEEDS = {"score": "label", "current": "label", "dwell": "after_s", "unseen": "after_s"}


class Condition(Section, frozen=True, rename={"not_": "not"}):
    score: str | None = None
    skill: str | None = None
    changed: str | None = None
    pattern: str | None = None
    dwell: str | None = None
    unseen: str | None = None
    measure: ScanMeasure | None = None
    learner: str | None = None
    quality: QualityMeasure | None = None
    stimulus: str | Annotated[list[str], Meta(min_length=1)] | None = None
    variable: str | None = None
    all: "Annotated[list[Condition], Meta(min_length=1)] | None" = None
    any: "Annotated[list[Condition], Meta(min_length=1)] | None" = None
    not_: "Condition | None" = None
    label: str | None = None
    name: str | None = None
    after_s: Positive | None = None
    total: bool | None = None
    pooled: bool | None = None
    above: Coordinate | None = None
    below: Coordinate | None = None
    hysteresis: NonNegative | None = None
    equals: Value | Annotated[list[Value], Meta(min_length=1)] = None
    current: str | None = None
    missed: str | None = None
    sample_in: str | None = None
    pupil: PupilMeasure | None = None

    def __post_init__(self) -> None:
        given = [key for key in self.__struct_fields__ if getattr(self, key) is not None]
        kinds = [key for key in given if key in _KINDS]
        if len(kinds) != 1:
            raise ValueError(f"a condition has exactly one of {', '.join(key.rstrip('_') for key in _KINDS)}")
        kind = kinds[0]
        if strays := [key for key in given if key not in (kind, *_KINDS[kind])]:
            raise ValueError(f"{kind} takes {', '.join(_KINDS[kind]) or 'no other key'}, not {strays[0]}")
        if kind in _NEEDS and _NEEDS[kind] not in given:
            raise ValueError(f"{kind} needs {_NEEDS[kind]}")
        if kind == "missed" and self.above is not None and (self.above < 0 or self.above % 1 or self.name):
            raise ValueError("with missed, above is a whole number of places, and doesn't go with name")
        if kind == "variable" and len(given) != 2:
            raise ValueError("variable needs one of equals, above and below")
        if kind != "variable" and "below" in _KINDS[kind] and (self.above is None) == (self.below is None):
            raise ValueError(f"{kind} needs either above or below")

    @property
    def kind(self) -> str:
        return next(key for key in _KINDS if getattr(self, key) is not None)

    @property
    def parts(self) -> "list[Condition]":
        return self.all or self.any or ([self.not_] if self.not_ else [])

    def subjects(self, kind: str) -> set[str]:
        """What its conditions of one kind name."""
        own = getattr(self, kind)
        return {own} if own else set().union(*(part.subjects(kind) for part in self.parts))


class TriggerSettings(Section, frozen=True):
    """A rule that tells the task when to adapt. See docs/adaptive-tasks.md, and docs/randomised-hints.md.

    Attributes:
        when: The condition.
        hold_s: How long the condition must be true without a break. The default is 0.5 for conditions that can flicker,
            which are `score`, `current`, `skill`, `pupil`, `measure` and `quality`, and 0 for the others.
        cooldown_s: The least time between two firings in a trial.
        max_per_trial: The most firings from one trial's start to the next one's.
        max_per_participant: The most firings over all of a participant's sessions, withheld ones included.
        chance: The probability that a firing reaches the task.
        arm: The arm, or a list of arms, whose firings may reach the task. By default everyone's may.
        outcomes: The variables by which `analyze` judges whether the trigger helped. They must be numbers or truth
            values. The default is all that are set or changed after a trial's start, except one that only logs the
            delivery.
        effect_s: For how long after a firing `analyze` follows the strategy.
    """

    when: Condition
    hold_s: NonNegative | None = None
    cooldown_s: NonNegative = 5.0
    max_per_trial: Annotated[int, Meta(ge=1)] = 1
    max_per_participant: Annotated[int, Meta(ge=1)] | None = None
    chance: Share = 1.0
    arm: str | Annotated[list[str], Meta(min_length=1)] | None = None
    outcomes: list[str] | None = None
    effect_s: Positive = 10.0

    @property
    def arms(self) -> list[str]:
        return [self.arm] if isinstance(self.arm, str) else self.arm or []

    @property
    def is_controlled(self) -> bool:
        """Whether some of its firings may be withheld."""
        return self.chance < 1 or bool(self.arms)
