"""Did a trigger help? Its delivered firings against its withheld ones. docs/methods.md gives the method.

A firing between trials goes with the next trial. The strategy is followed after every firing. If `chance` differs among
recordings, each firing is weighted by the inverse of its side's probability. By arm, an outcome is averaged over all of
a participant's trials, since a tutor that works may leave no cause to fire.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

import polars as pl

from streamgaze.analysis.contrasts import Observation, contrast
from streamgaze.analysis.file_data import FileData
from streamgaze.analysis.firings import Firing, Strategy
from streamgaze.data import TrialInfo
from streamgaze.record.status import why_left_out
from streamgaze.record.variables import ARM, Value, comparable
from streamgaze.settings.triggers import TriggerSettings
from streamgaze.training.significance import ALPHA, holm

_MOST = 0.8
SCHEMA: dict[str, Any] = {
    **dict.fromkeys(["trigger", "design", "arms", "measure", "label"], pl.String),
    "randomised": pl.Boolean,
    **dict.fromkeys(["participants", "n_delivered", "n_withheld"], pl.Int64),
    **dict.fromkeys(["delivered", "withheld", "difference", "low", "high", "p", "p_holm"], pl.Float64),
    "claimed": pl.Boolean,
}
Row = dict[str, Any]


@dataclass
class Experiment:
    """One trigger, over the files whose study has it. `firings` are those whose trial counts."""

    name: str
    rule: TriggerSettings
    is_unsent: bool = False
    firings: list[Firing] = field(default_factory=list)
    left_out: list[Firing] = field(default_factory=list)
    trials: list[TrialInfo] = field(default_factory=list)
    random_arm: dict[int, Value] = field(default_factory=dict)
    changing: dict[str, None] = field(default_factory=dict)  # the variables that came or changed after a start

    @cached_property
    def records_of_delivery(self) -> list[str]:
        """The variables in which the task only logs the hint: true in most trials that got it, and in no other."""
        served = {id(firing.trial) for firing in self.firings if not firing.withheld_by}
        if self.rule.outcomes is not None or not 0 < len(served) < len(self.trials):
            return []
        true_in = {name: {id(t) for t in self.trials if comparable(t.variables.get(name))} for name in self.changing}
        return [name for name, own in true_in.items() if own <= served and len(own) >= _MOST * len(served)]

    @cached_property
    def outcomes(self) -> list[str]:
        """The variables that hold numbers or truth values only, of those named, or else of those that change."""
        names = self.changing if self.rule.outcomes is None else dict.fromkeys(self.rule.outcomes)
        left_out = {ARM, *self.records_of_delivery}
        kinds = {name: {type(comparable(info.variables.get(name))) for info in self.trials} for name in names}
        return [
            name for name in names if name not in left_out and str not in kinds[name] and kinds[name] - {type(None)}
        ]

    @property
    def strategies(self) -> list[Strategy]:
        """Of two labels, one says it all: the one that was less likely as the trigger fired."""
        before: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for firing in self.firings:
            for (model, label), probability in firing.strategy_before.items():
                before[model][label] += probability
        return [
            (model, label)
            for model, sums in before.items()
            for label in (sums if len(sums) > 2 else [min(sums, key=sums.__getitem__)])
        ]


def experiments_in(files: Iterable[FileData]) -> list[Experiment]:
    found: dict[str, Experiment] = {}
    for file in files:
        log, trials = file.firings, [trial.info for trial in file.trials if not why_left_out(trial.info)]
        if log is None:
            continue
        counted = set(map(id, trials))
        for name, rule in file.study.settings.triggers.items():
            experiment = found.setdefault(name, Experiment(name, rule))
            if rule.is_controlled and not experiment.rule.is_controlled:  # a pilot may have had no control
                experiment.rule = rule
            experiment.is_unsent |= name in log.unsent
            experiment.trials += trials
            experiment.random_arm |= log.random_arm
            for firing in log.firings:
                if firing.event.name == name and id(firing.trial) in file.records:
                    (experiment.firings if id(firing.trial) in counted else experiment.left_out).append(firing)
            for info in trials:
                at_start = log.at_start[id(info)]
                experiment.changing |= {
                    key: None for key, value in info.variables.items() if at_start.get(key) != value
                }
    return list(found.values())


def effects_table(experiments: list[Experiment]) -> pl.DataFrame:
    """A row for each trigger, design and measure. An effect is `claimed` only after Holm's adjustment over all."""
    sent = [experiment for experiment in experiments if not experiment.is_unsent]
    rows = [row for experiment in sent for row in (*_by_chance(experiment), *_by_arm(experiment))]
    rows = _with_shared_arms_joined(rows)
    tested = [row for row in rows if row["p"] is not None]
    for row, p_holm in zip(tested, holm([row["p"] for row in tested]).tolist(), strict=True):
        row |= {"p_holm": p_holm, "claimed": p_holm < ALPHA}
    return pl.DataFrame(rows, SCHEMA)


def _by_chance(experiment: Experiment) -> Iterator[Row]:
    """A trial's outcome goes with its first firing, since whether it has others may depend on that one."""
    drawn = [firing for firing in experiment.firings if 0 < firing.chance < 1 and firing.withheld_by != "arm"]
    firsts = {id(firing.trial): firing for firing in reversed(drawn)}.values()

    def observed(values: Iterable[tuple[Firing, float | None]]) -> list[Observation]:
        return [
            Observation(_person(f.trial), not f.withheld_by, value, 1 / (1 - f.chance if f.withheld_by else f.chance))
            for f, value in values
            if value is not None
        ]

    design = {"trigger": experiment.name, "design": "chance", "randomised": True}
    for name in experiment.outcomes:
        yield from _compared(design, name, observed((firing, _outcome(firing.trial, name)) for firing in firsts))
    for strategy in experiment.strategies:
        yield from _compared(design, strategy, observed((f, f.strategy_after.get(strategy)) for f in drawn))


def _by_arm(experiment: Experiment) -> Iterator[Row]:
    """All of a participant's trials count, since a tutor that works may leave no cause to fire."""
    served = set(map(comparable, experiment.rule.arms))
    # Someone whose arm was chosen, such as a tester, would spoil a comparison of the others.
    arms = experiment.random_arm or {id(info): info.variables.get(ARM) for info in experiment.trials}
    trials: dict[Value, list[TrialInfo]] = defaultdict(list)
    for info in experiment.trials if served else ():
        if (arm := comparable(arms.get(id(info)))) is not None:
            trials[arm].append(info)
    for with_it, without in ((a, b) for a in trials if a in served for b in trials if b not in served):
        sides = {id(info): arm == with_it for arm in (with_it, without) for info in trials[arm]}
        pair = " against ".join(str(arms[id(trials[arm][0])]) for arm in (with_it, without))
        design = {"trigger": experiment.name, "design": "arm", "arms": pair, "randomised": bool(experiment.random_arm)}
        for name in experiment.outcomes:
            values = ((info, _outcome(info, name)) for info in experiment.trials)
            yield from _compared(design, name, _each_person_alike(values, sides))
        for strategy in experiment.strategies:
            after = ((firing.trial, firing.strategy_after.get(strategy)) for firing in experiment.firings)
            yield from _compared(design, strategy, _each_person_alike(after, sides))


def _each_person_alike(
    values: Iterable[tuple[TrialInfo | None, float | None]], sides: dict[int, bool]
) -> list[Observation]:
    """The participant is what was assigned, so each has one observation: their mean."""
    own: dict[tuple[str, bool], list[float]] = defaultdict(list)
    for info, value in values:
        if value is not None and id(info) in sides:
            own[_person(info), sides[id(info)]].append(value)
    return [Observation(person, treated, fmean(numbers)) for (person, treated), numbers in own.items()]


def _compared(design: Row, measure: str | Strategy, observations: list[Observation]) -> Iterator[Row]:
    n_delivered = sum(observation.treated for observation in observations)
    if 0 < n_delivered < len(observations):
        found = contrast(observations)
        yield design | {
            "measure": measure if isinstance(measure, str) else measure[0],
            "label": None if isinstance(measure, str) else measure[1],
            "participants": len({observation.participant for observation in observations}),
            "n_delivered": n_delivered,
            "n_withheld": len(observations) - n_delivered,
            "delivered": found.treated,
            "withheld": found.untreated,
            "difference": found.difference,
            "low": found.low,
            "high": found.high,
            "p": found.p if design["randomised"] else None,
            "claimed": False,
        }


def _with_shared_arms_joined(rows: list[Row]) -> list[Row]:
    """An arm's effect on an outcome is that of all its triggers together, so it is tested once."""
    joined: dict[object, Row] = {}
    for number, row in enumerate(rows):
        is_shared = row["design"] == "arm" and row["label"] is None
        first = joined.setdefault((row["arms"], row["measure"]) if is_shared else number, row)
        if first is not row:
            first["trigger"] += f" + {row['trigger']}"
    return list(joined.values())


def _person(info: TrialInfo | None) -> str:
    return (info.participant if info else None) or ""


def _outcome(info: TrialInfo | None, name: str) -> float | None:
    value = comparable(info.variables.get(name)) if info else None
    return None if value is None else float(value)
