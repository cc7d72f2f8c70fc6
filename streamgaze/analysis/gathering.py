"""A job's files as one set of trials. `analyze`, training and `compare` all start here, and so warn alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import IO

import polars as pl

from streamgaze.analysis.duplicates import drop_duplicates
from streamgaze.analysis.file_data import FileData, Fired, read
from streamgaze.analysis.identity import Records, by_person, settle_keys, settle_stimuli
from streamgaze.analysis.outcomes import join_outcomes
from streamgaze.analysis.running import Run, each_file
from streamgaze.analysis.sources import outcome_sources, sources_of
from streamgaze.arguments import Data
from streamgaze.data import TrialData
from streamgaze.formats.tables.outcomes import read_outcomes
from streamgaze.formats.text import Source
from streamgaze.models.base import Model
from streamgaze.record.near_names import some
from streamgaze.record.status import WORDS, reason_left_out, why_left_out
from streamgaze.record.variables import Value
from streamgaze.study import Study


@dataclass
class Gathered:
    """`trials` has each person's together and in time order. `inputs` are the sources with the outcome tables."""

    sources: list[Source]
    inputs: list[Source]
    files: list[FileData] = field(default_factory=list)
    people: dict[str, Records] = field(default_factory=dict)
    trials: list[TrialData] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def gather(
    data: Data,
    study: Study,
    outcomes: Data = None,
    others: Iterable[object] = (),
    models: Callable[[], dict[str, Model]] | None = None,
    check: Callable[[list[Source]], None] | None = None,
    store: IO[bytes] | None = None,
) -> Gathered:
    """Read every file that can be read. `others` are the job's other inputs, which are no recordings.

    With `models`, the files are scored and get their tables. `check` sees the inputs before any is read.
    With a temporary file as `store`, each file gets a `timeline` of its samples.
    """
    logs = outcome_sources(outcomes)
    sources = sources_of(data, study, [*others, *logs])
    whole = Gathered(sources, [*sources, *logs])
    if check:
        check(whole.inputs)
    tables, loaded = [read_outcomes(log) for log in logs], models() if models else None
    source_of: dict[FileData, Source] = {}

    def read_one(
        source: Source, variables: dict[int, dict[str, Value]] | None = None, fired: Fired | None = None
    ) -> FileData:
        file = read(Run.open(source, study, loaded), models is not None, len(sources) > 1, variables, store, fired)
        source_of[file] = source
        return file

    files, on_rehearsals = _without_rehearsals(list(each_file(sources, read_one, whole.failures.append)))
    _settle(whole, files)
    variables, notes = join_outcomes([trial.info for trial in whole.trials], tables) if tables else ({}, [])
    given = {file: {n: variables.get(key, {}) for key, n in file.numbers.items()} for file in files}
    named = {name for own in variables.values() for name in own}
    if models and (any(named & file.study.tested_variables for file in files) or _limits_span_files(whole)):
        # Which row is a trial's, and which of a person's files came first, is known only now.
        fired: Fired = {}
        again = {file: read_one(source_of[file], given[file], fired) for file in _in_turn(whole)}
        given = {again[file]: given[file] for file in files}
        _settle(whole, list(given))
    for file, own in given.items() if tables else ():
        for trial in file.trials:
            trial.info.variables = trial.info.variables | own[file.numbers[id(trial.info)]]
    whole.warnings += notes
    first = [*on_rehearsals, *_on_accuracy(whole)]  # a report shows only the first few
    last = [*_on_the_study(whole.files), *_on_left_out(whole.trials)]
    whole.warnings = list(dict.fromkeys([*first, *whole.warnings, *last]))
    return whole


def left_out_table(trials: Iterable[TrialData]) -> pl.DataFrame:
    trials = sorted(trials, key=_unusable_share, reverse=True)
    rows = [
        (*t.info.key, t.stimulus, status, reason_left_out(t.info)) for t in trials if (status := why_left_out(t.info))
    ]
    columns = ["participant", "session", "trial", "stimulus", "status", "reason"]
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")


def _unusable_share(trial: TrialData) -> float:
    """The share of the trial's time in which gaze was lost or off the screen."""
    if trial.info.status == "no_gaze" or trial.quality is None:
        return float(trial.info.status == "no_gaze")
    return 1 - (1 - (trial.quality.loss or 0)) * (1 - (trial.quality.off_screen or 0))


def _settle(whole: Gathered, files: list[FileData]) -> None:
    whole.files = files
    whole.warnings = [*(note for file in files for note in file.notes), *drop_duplicates(files)]
    whole.people = by_person(files)
    whole.warnings += settle_keys(whole.people)
    settle_stimuli(files)
    trials = {id(trial.info): trial for file in files for trial in file.trials}
    records = (info for own in whole.people.values() for infos in own.values() for info in infos)
    whole.trials = [trials[id(info)] for info in records if id(info) in trials]


def _limits_span_files(whole: Gathered) -> bool:
    """Whether a rule with a limit for each participant was worked out for someone who is in several files."""
    later = (file for own in whole.people.values() for file in list(own)[1:] if not file.as_recorded)
    return any(rule.max_per_participant for file in later for rule in file.study.settings.triggers.values())


def _in_turn(whole: Gathered) -> list[FileData]:
    """Everyone's first files, then their second, and so on."""
    turns = dict.fromkeys(whole.files, 0)
    for own in whole.people.values():
        turns |= {file: max(turn, turns[file]) for turn, file in enumerate(own)}
    return sorted(turns, key=turns.__getitem__)


def _without_rehearsals(files: list[FileData]) -> tuple[list[FileData], list[str]]:
    """The service records a replay, the simulator and the mouse into the same folder as its participants."""
    rehearsals = [f"{file.path.name} ({file.stand_in})" for file in files if file.stand_in]
    if not (rehearsals and any(trial.has_looks for file in files if not file.stand_in for trial in file.trials)):
        return files, []
    note = f"Left out, since their gaze is not from a tracker: {some(rehearsals)}. To use them, give them alone."
    return [file for file in files if not file.stand_in], [note]


def _on_the_study(files: list[FileData]) -> Iterable[str]:
    variables = {name for file in files for trial in file.trials for name in trial.info.variables}
    for file in files:
        stimuli = dict.fromkeys(trial.stimulus for trial in file.trials if trial.looks)
        yield from filter(None, map(file.study.missing_aois, stimuli))
        if file.trials and file.tables and (warning := file.study.missing_variables(variables)):
            yield warning


def _on_accuracy(whole: Gathered) -> list[str]:
    failed = {key for file in whole.files for key, (_, problem) in file.accuracy.items() if problem}
    names = [name for trial, name in _named(whole.trials) if id(trial.info) in failed and not why_left_out(trial.info)]
    warning = (
        f"A validation or drift check had failed before {len(names):,} of {len(whole.trials):,} trials "
        f"({some(names)}). They count, and their AOIs may be wrong. `analyze` gives each one's validation_problem."
    )
    return [warning] if names else []


def _named(trials: list[TrialData]) -> Iterable[tuple[TrialData, str]]:
    n_sessions = Counter(person for person, _ in {trial.info.key[:2] for trial in trials})
    for trial in trials:
        person, session, name = trial.info.key
        yield trial, f"{person} trial {name}" + f" of {session}" * (n_sessions[person] > 1)


def _on_left_out(trials: list[TrialData]) -> list[str]:
    by_reason = defaultdict(list)
    for trial, name in _named(trials):
        if status := why_left_out(trial.info):
            by_reason[status].append(name)
    return [
        f"Left out of pooled scores, training and comparisons because {WORDS[status]}: "
        f"{len(names):,} of {len(trials):,} trials ({some(names)})."
        for status, names in by_reason.items()
    ]
