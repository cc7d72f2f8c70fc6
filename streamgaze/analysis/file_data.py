"""What one file holds once it has been through the engine."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, groupby
from math import inf
from pathlib import Path
from typing import IO

import numpy as np

from streamgaze import events as ev
from streamgaze.analysis.event_tables import EventTables
from streamgaze.analysis.firings import FiringLog
from streamgaze.analysis.read_back import EarlierTrials
from streamgaze.analysis.running import Run
from streamgaze.analysis.timeline import Timeline
from streamgaze.commands import EndSession, ExcludeTrial, Finish, History, Respond, SetParticipant
from streamgaze.data import Floats, GazeQuality, TrialData, TrialInfo
from streamgaze.engine import Engine
from streamgaze.engine.accuracy import Accuracy
from streamgaze.formats.recording import Kind
from streamgaze.record.variables import Value
from streamgaze.settings.decisions import Decisions
from streamgaze.study import Study

_IN_NO_TABLE = {ev.FixationStarted, ev.AoiEntered, ev.AoiExited, ev.Transition, ev.Quality}  # most of all events

Fired = dict[str, Counter[str]]  # how often each trigger has fired for each person


@dataclass(eq=False)
class FileData:
    """`records` has each trial's, and those of the times between. The tables read them last, so they can be revised.

    `unnamed` is the participant where the file names none. `gaze` has rows of onset_s, end_s, x_px and y_px.
    `accuracy` has the error of the validation that each trial started under, and why that or a drift check failed.
    """

    path: Path
    kind: Kind
    study: Study
    unnamed: str
    is_ours: bool
    started: datetime | None
    as_recorded: bool = False  # whether its study is the recording's own
    stand_in: str | None = None
    sitting: History | None = None  # what a restart takes up; None if the service went on to another participant
    tables: EventTables | None = None
    timeline: Timeline | None = None
    firings: FiringLog | None = None
    notes: list[str] = field(default_factory=list)
    trials: list[TrialData] = field(default_factory=list)
    records: dict[int, TrialInfo] = field(default_factory=dict)
    responses: dict[str, list[Respond]] = field(default_factory=lambda: defaultdict(list))
    response_records: dict[str, list[TrialInfo]] = field(default_factory=lambda: defaultdict(list))
    turns: Counter[str] = field(default_factory=Counter)  # how often the engine started afresh with each person
    named_sessions: set[str] = field(default_factory=set)
    gaze: dict[int, Floats] = field(default_factory=dict)
    accuracy: dict[int, tuple[float | None, str | None]] = field(default_factory=dict)
    start_s: dict[int, float] = field(default_factory=dict)
    numbers: dict[int, int] = field(default_factory=dict)  # each trial's place among those that the file starts

    @property
    def people(self) -> list[str]:
        return list(dict.fromkeys([*(info.participant or "" for info in self.records.values()), *self.responses]))

    def drop(self, records: set[int]) -> None:
        self.trials = [trial for trial in self.trials if id(trial.info) not in records]
        self.records = {key: info for key, info in self.records.items() if key not in records}


def read(
    run: Run,
    tabled: bool,
    compared: bool,
    variables: dict[int, dict[str, Value]] | None = None,
    store: IO[bytes] | None = None,
    fired: Fired | None = None,
) -> FileData:
    """Only a file that is `tabled` is scored. One that is `compared` with others keeps its `gaze`.

    `variables` are given to the trials as they start, by their `numbers`. With a `store`, it gets a `timeline`.
    `fired` has the firings in each person's earlier files, and those in this one are added to it.
    """
    fired = {} if fired is None else fired
    recording = run.recording
    study = run.study if tabled else run.study.changed(models={}, triggers={}, decisions=Decisions())
    is_ours = recording.study_json is not None
    data = FileData(recording.path, recording.kind, run.study, recording.participant, is_ours, recording.started)
    data.as_recorded, data.stand_in = run.as_recorded, recording.stand_in
    earlier = EarlierTrials(recording.path, recording.notes)
    tables = data.tables = EventTables(study, timed=data.kind in ("samples", "fixations")) if tabled else None
    firings = data.firings = FiringLog(study) if study.settings.triggers else None
    gaze: dict[int, list[tuple[float | None, ...]]] = defaultdict(list)
    timeline = data.timeline = Timeline(store) if store else None
    sessions: list[tuple[str, str]] = []
    qualities: dict[int, GazeQuality] = {}
    accuracy = Accuracy(study.settings.validation)

    def follow(event: ev.Event, info: TrialInfo) -> None:
        nonlocal accuracy
        if type(event) in _IN_NO_TABLE:
            return
        data.records[id(info)] = info
        if type(event) is ev.Fixation:
            if compared:
                gaze[id(info)].append((event.time_s, event.time_s + event.duration_s, event.x_px, event.y_px))
        elif type(event) is ev.TrialStarted:
            data.start_s[id(info)], data.numbers[id(info)] = event.time_s, len(data.numbers)
            data.accuracy[id(info)] = earlier.accuracy(info.key) or (accuracy.validation_deg, accuracy.problem)
            if variables:
                info.variables = info.variables | variables.get(data.numbers[id(info)], {})
        elif type(event) is ev.TrialResult and (quality := event.quality):
            qualities[id(info)] = GazeQuality(quality.loss, quality.rate_hz, quality.rms_deg, quality.off_screen)
        elif type(event) is ev.ParticipantSet:
            # The gaze from before a session's participant was named, such as a validation, is theirs.
            if sessions and sessions[-1] not in ((data.unnamed, event.session), (event.participant, event.session)):
                accuracy = Accuracy(study.settings.validation)
            sessions.append((event.participant or data.unnamed, event.session))
        elif type(event) is ev.Validated or type(event) is ev.DriftChecked:
            accuracy.take(event)
        elif (type(event) is ev.Trigger or type(event) is ev.TriggerWithheld) and info.participant:
            fired.setdefault(info.participant, Counter())[event.name] += 1
        elif type(event) is ev.LearnerMeasured and not isinstance(item, History):
            data.response_records[info.participant or data.unnamed].append(info)
        if tables:
            tables.add(event, info)
        if timeline:
            timeline.follow(event, info)
        if firings:
            firings.add(event, info)

    engine = Engine(study, data.trials.append, follow, data.unnamed)
    # An exclusion is recorded after its trial, which by then would have its labels and be in the pooled scores.
    engine.exclude(dict(recording.exclusions().items()))
    known, has_moved_on = set(fired), False
    if not run.as_recorded:
        engine.count_firings(lambda person: fired.setdefault(person, Counter()))
    if timeline:
        engine.keep_samples(timeline.waiting.append)
    # A trial that is still running at the end was cut short with its file.
    for item in chain(earlier.restored(run.items()), [Finish(0.0)]):
        if isinstance(item, ExcludeTrial):
            continue
        if isinstance(item, SetParticipant) and item.session:
            data.named_sessions.add(item.session)
        elif isinstance(item, EndSession):
            has_moved_on = True
        elif isinstance(item, History):
            accuracy.restore(item)
            if (person := engine.info_at(inf).participant or "") in known:  # its count is of the triggers as they were
                item.firings = {}
            fired.setdefault(person, Counter()).update(item.firings)
        elif isinstance(item, Respond):
            data.responses[engine.info_at(inf).participant or data.unnamed].append(item)
        if tabled or not isinstance(item, Respond):
            engine.feed(item)
        if timeline:
            timeline.after(item)
    if timeline:
        timeline.close(recording, engine.discarded)
    if not has_moved_on:
        data.sitting = History(0.0, correction=engine.correction and (*engine.correction,))
        data.sitting.accuracy_problem, data.sitting.validation_deg = accuracy.problem, accuracy.validation_deg
    for info in data.records.values() if recording.not_variables else ():
        info.variables = {name: value for name, value in info.variables.items() if name not in recording.not_variables}
    for trial in data.trials:
        trial.quality = qualities.get(id(trial.info)) or earlier.quality(trial.info.key)
        if tables:
            tables.add_measures(trial)
    is_as_sent = run.as_recorded and recording.keeps_sent
    if firings and not is_as_sent and any(rule.is_controlled for rule in study.settings.triggers.values()):
        firings.check_against(recording.sent() if recording.keeps_sent else None)
    data.turns.update(person for (person, _), _ in groupby(sessions))
    _name_the_unnamed(data)
    data.gaze = {key: np.array(rows, dtype=float) for key, rows in gaze.items()}
    if run.as_recorded and recording.release is None and study.settings.triggers:
        recording.notes.add(
            "Its format, version 1, doesn't keep the triggers that were sent. They are worked out again, and may "
            "differ from those that the participant got."
        )
    data.notes = [f"{recording.path}: {note}" for note in sorted(recording.notes)]
    return data


def _name_the_unnamed(data: FileData) -> None:
    """The gaze from before a session's participant was named, such as a calibration, is theirs."""
    owners = {info.session: info.participant for info in data.records.values() if info.participant}
    for info in data.records.values():
        is_theirs = data.is_ours and info.trial is None and info.session in data.named_sessions
        info.participant = info.participant or (owners.get(info.session) if is_theirs else None) or data.unnamed
