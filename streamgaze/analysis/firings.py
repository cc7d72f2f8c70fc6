"""One file's firings, each with what followed it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from streamgaze import events as ev
from streamgaze.data import TrialInfo
from streamgaze.record.variables import ARM, Value
from streamgaze.study import Study

Strategy = tuple[str, str]  # a model and one of its labels


@dataclass
class Firing:
    """`trial` is the one that it fired in or, between trials, the next. The strategies are probabilities."""

    event: ev.Trigger | ev.TriggerWithheld
    chance: float
    trial: TrialInfo | None = None
    shown: bool = False
    strategy_before: dict[Strategy, float] = field(default_factory=dict)
    strategy_after: dict[Strategy, float] = field(default_factory=dict)

    @property
    def withheld_by(self) -> str | None:
        return self.event.reason if isinstance(self.event, ev.TriggerWithheld) else None


class FiringLog:
    """`unsent` names the triggers whose firings were worked out afterwards, and are not what the participant got.

    `at_start` has each trial's variables as it began, and `random_arm` its arm if that was drawn; both by `id`.
    """

    def __init__(self, study: Study) -> None:
        self.firings: list[Firing] = []
        self.unsent: set[str] = set()
        self.at_start: dict[int, dict[str, Value]] = {}
        self.random_arm: dict[int, Value] = {}
        self._rules = study.settings.triggers
        self._models = {name for name, m in study.models.items() if m.kind == "strategy" and m.validation.reliable}
        self._arm: Value = None
        self._between: list[Firing] = []
        self._in_trial: dict[int, list[Firing]] = defaultdict(list)
        self._scores: dict[int, list[ev.Score]] = defaultdict(list)

    def add(self, event: ev.Event, info: TrialInfo) -> None:
        if type(event) is ev.Score:
            if event.model in self._models:
                self._scores[id(info)].append(event)
        elif isinstance(event, ev.Trigger | ev.TriggerWithheld):
            self.firings.append(firing := Firing(event, self._rules[event.name].chance, info if info.trial else None))
            (self._in_trial[id(info)] if firing.trial else self._between).append(firing)
        elif isinstance(event, ev.TriggerShown):
            next(f for f in reversed(self.firings) if f.event.name == event.name and not f.withheld_by).shown = True
        elif isinstance(event, ev.ParticipantSet):
            self._arm, self._between = event.variables.get(ARM) if event.arm_is_random else None, []
        elif isinstance(event, ev.TrialStarted):
            self.at_start[id(info)] = event.variables
            while self._between:
                self._between.pop().trial = info
        elif isinstance(event, ev.TrialResult):
            self._close(info, event.time_s)

    def check_against(self, sent: Iterable[ev.Event] | None) -> None:
        """Find the `unsent`, given what the service sent, or None if that is not known."""
        if sent is None:
            self.unsent = set(self._rules)
        else:
            differing = _marks(sent) ^ _marks(firing.event for firing in self.firings)
            self.unsent = {name for name, _, _ in differing}

    def _close(self, info: TrialInfo, end_s: float) -> None:
        if self._arm is not None:
            self.random_arm[id(info)] = self._arm
        scores = self._scores.pop(id(info), [])
        for firing in self._in_trial.pop(id(info), []):
            from_s = firing.event.time_s
            until_s = min(from_s + self._rules[firing.event.name].effect_s, end_s)
            for model in sorted(self._models):
                _follow_strategy(firing, [score for score in scores if score.model == model], from_s, until_s)


def _follow_strategy(firing: Firing, scores: list[ev.Score], from_s: float, until_s: float) -> None:
    """Average each strategy's probability over the time, in which a score holds until the next."""
    ends_s = [*(score.time_s for score in scores[1:]), inf]
    spans_s = [max(min(end_s, until_s) - max(s.time_s, from_s), 0.0) for s, end_s in zip(scores, ends_s, strict=False)]
    held = [(score.current or score.probabilities, span_s) for score, span_s in zip(scores, spans_s, strict=True)]
    if held := [(probabilities, span_s) for probabilities, span_s in held if span_s]:
        for label, first in held[0][0].items():
            firing.strategy_before[scores[0].model, label] = first
            firing.strategy_after[scores[0].model, label] = sum(p[label] * s for p, s in held) / sum(spans_s)


def _marks(events: Iterable[ev.Event]) -> set[tuple[str, float, type]]:
    return {(e.name, e.time_s, type(e)) for e in events if isinstance(e, ev.Trigger | ev.TriggerWithheld)}
