"""What the script that Builder writes runs for a Gaze Trial component."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

from psychopy import constants, logging

from streamgaze import DEFAULT_ADDRESS
from streamgaze.client import Client, serve
from streamgaze.errors import InputError, StreamgazeError
from streamgaze.events import Missed, Status, TrialResult, Trigger
from streamgaze.plugins.psychopy.window import Trial, Variables, WindowGaze
from streamgaze.record.variables import MAX_NAME_CHARS, MAX_VARIABLES, Value, as_variables
from streamgaze.settings.parsing import choices

Cells = dict[str, object]

_TROUBLE = ("stalled", "warning", "error", "stopped")
_TIMES = (".started", ".stopped")
_experiments: dict[object, "_Experiment"] = {}


class _Row(NamedTuple):
    """Where a trial's results go in the data, and which of that row's columns are its variables."""

    component: str
    number: int
    aois: list[str]
    patterns: Sequence[str]


def exit_calls(script: dict[str, Any]) -> list[Callable[[], object]]:
    """The list of what a script calls as its experiment ends, before it saves the data. `script` is its globals.

    PsychoPy 2024 has no such list, so it is added.
    """
    if "runAtExit" not in script:
        script["runAtExit"], end_experiment = [], script["endExperiment"]

        def end_with_calls(*arguments: Any, **options: Any) -> None:
            end_experiment(*arguments, **options)
            for call in script["runAtExit"]:
                call()

        script["endExperiment"] = end_with_calls
    return script["runAtExit"]


class GazeTrial:
    """Makes each run of its routine a trial. Components with the same service share one connection."""

    def __init__(
        self,
        win: Any,
        data: Any,
        at_exit: list[Any],
        name: str,
        *,
        participant: object,
        study: str | None,
        address: str | None,
        station: str | None,
    ) -> None:
        service = (study, address or DEFAULT_ADDRESS, station)
        if service not in _experiments:
            _experiments[service] = _Experiment(win, data, *service)
            at_exit.append(lambda: _experiments.pop(service).close() if service in _experiments else None)
        self.name, self.window = name, _experiments[service]
        self.client = self.window.client
        if participant not in (None, ""):
            self.client.set_participant(participant)

    def start(self, trial: object, stimulus: object, aois: Iterable[Any], variables: Sequence[str] = ("*",)) -> None:
        """`variables` are patterns for the columns of the loops' conditions, and of the data that the routine adds."""
        self.window.begin(self.name, trial, stimulus, list(aois), variables)

    def end(self) -> None:
        self.window.end_trial()

    def fired(self, trigger: str) -> bool:
        """Whether the trigger has fired in this trial; after its end, in the last one."""
        return self.window.fired(trigger)

    def confirm(self, trigger: str) -> None:
        """Say that the next flip shows what the trigger asked for."""
        self.window.confirm(trigger)

    def label(self, model: str) -> str | None:
        """The model's present label; None while it is undecided."""
        _check_name("model", model, list(self.window.study.models))
        score = self.client.scores.get(model)
        return score.label if score else None

    def skill(self, model: str) -> float | None:
        """A skill model's present estimate; None while it is undecided."""
        _check_name("model", model, list(self.window.study.models))
        estimate = self.client.skills.get(model)
        return estimate.value if estimate and not estimate.undecided else None

    @property
    def aoi(self) -> str | None:
        """The AOI that is being fixated."""
        return self.client.aoi


class _Experiment(WindowGaze):
    """A result comes after the next routine has begun, and is then written into its trial's row of the data."""

    def __init__(self, win: Any, data: Any, study: str | None, address: str, station: str | None) -> None:
        with ExitStack() as stack:
            connect = partial(serve, study, history=False, address=address) if study else partial(Client, address)
            super().__init__(win, stack.enter_context(connect(station=station)))
            self._stack = stack.pop_all()
        self._data = data
        self._rows: dict[Trial, _Row] = {}
        self._own_columns: set[str] = set()
        self._fired: set[str] = set()
        self._listens = True
        self._listen()
        if self.client.health.state != "connected" and not study:
            logging.warning(f"streamgaze: {self.client.health.message}")

    def begin(self, component: str, name: object, stimulus: object, aois: list[Any], patterns: Sequence[str]) -> None:
        self.end_trial()
        conditions: Cells = {}
        for loop in self._data.loopsUnfinished:
            conditions |= current if isinstance(current := getattr(loop, "thisTrial", None), Mapping) else {}
        trial, self._fired = self.start_trial(name, stimulus, aois, self._chosen(conditions, patterns)), set()
        self._rows[trial] = _Row(component, len(self._data.entries), [aoi.name for aoi in aois], patterns)

    def end_trial(self, variables: Variables = None, abandoned: bool = False) -> None:
        if self._wanted and self._wanted is not self._running:
            del self._rows[self._wanted]  # the routine was skipped
        super().end_trial(variables, abandoned)

    def fired(self, trigger: str) -> bool:
        _check_name("trigger", trigger, self.study.triggers)
        return trigger in self._fired

    def close(self) -> None:
        """End a trial that Escape cut short, and wait for the last results."""
        with self._stack:
            self.end_trial(abandoned=True)
            self.win.flip()
            self._listens = False
            try:
                for trial in self._rows:
                    self.result(trial)
            except StreamgazeError as error:
                logging.error(f"streamgaze: {error}")
            self._write_results()

    def _final_variables(self, trial: Trial) -> dict[str, Value]:
        """By the flip after a routine, its components have all put their responses in the row."""
        if (row := self._rows.get(trial)) is None:
            return {}
        entries = self._data.entries
        cells = entries[row.number] if row.number < len(entries) else self._data.thisEntry
        return dict(list((trial.variables | self._chosen(cells, row.patterns)).items())[:MAX_VARIABLES])

    def _chosen(self, cells: Cells, patterns: Sequence[str]) -> dict[str, Value]:
        """Never the experiment's info, which describes the person, nor the times that PsychoPy logs of everything."""
        left_out = self._own_columns.union(self._data.extraInfo or (), ["thisRow.t", "notes"])
        names = [
            name
            for name in cells
            if 0 < len(str(name)) <= MAX_NAME_CHARS and name not in left_out and not str(name).endswith(_TIMES)
            if any(fnmatchcase(str(name), pattern) for pattern in patterns)
        ]
        return as_variables({name: cells[name] for name in names[:MAX_VARIABLES]})

    def _on_screen(self, stimulus: Any) -> bool:
        return bool(stimulus.status == constants.STARTED)

    def _before_flip(self) -> None:
        super()._before_flip()
        if self._listens:
            self.win.callOnFlip(self._listen)

    def _listen(self) -> None:
        for event in self.client.poll():
            if isinstance(event, Trigger):
                self._note_trigger(event)
            elif isinstance(event, Missed) or (isinstance(event, Status) and event.state in _TROUBLE):
                logging.warning(f"streamgaze: {event.message}")
        self._write_results()

    def _note_trigger(self, trigger: Trigger) -> None:
        trial = self._running
        if trial and trial is self._wanted and trial.start_s is not None and trigger.name not in self._fired:
            self._fired.add(trigger.name)
            self._write(trial, {f"trigger_s.{trigger.name}": trigger.time_s - trial.start_s})

    def _write_results(self) -> None:
        for trial in list(self._rows):
            if trial.result:
                self._write(trial, _cells(trial.result, self._rows[trial].aois))
                del self._rows[trial]

    def _write(self, trial: Trial, cells: Cells) -> None:
        component, row, *_ = self._rows[trial]
        for column, value in cells.items():
            self._own_columns.add(f"{component}.{column}")
            self._data.addData(f"{component}.{column}", value, row if row < len(self._data.entries) else None)


def _check_name(kind: str, name: str, valid: list[str]) -> None:
    if name not in valid:
        raise InputError(f"The study has no {kind} {name!r}. {choices(name, valid)}")


def _cells(result: TrialResult, aois: list[str]) -> Cells:
    _, session, trial = result.key
    cells: Cells = {"trial": trial, "session": session, "status": result.status}
    cells["loss"] = result.quality.loss if result.quality else ""
    for model, score in result.scores.items():
        cells[f"label.{model}"] = score.label or ""
        cells |= {f"probability.{model}.{label}": value for label, value in score.probabilities.items()}
        if score.current:
            cells[f"current.{model}"] = score.current_label or ""
    for model, skill in result.skills.items():
        numbers = {"skill": skill.value, "low": skill.low, "high": skill.high}
        cells |= {f"{name}.{model}": "" if skill.undecided else number for name, number in numbers.items()}
    for model, coverage in result.coverage.items():
        cells[f"coverage.{model}"] = "" if coverage.share is None else coverage.share
        cells[f"missed.{model}"] = "; ".join(place.name for place in coverage.missed)
    for name in dict.fromkeys([*aois, *result.aois]):
        measures = result.aois.get(name)
        cells[f"fixations.{name}"] = measures.fixations if measures else 0 if result.has_gaze else ""
        cells[f"dwell_s.{name}"] = measures.dwell_s if measures else 0.0 if result.has_gaze else ""
    return cells
