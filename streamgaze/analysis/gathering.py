"""A job's files as one set of trials. `analyze`, training and `compare` all start here, and so warn alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl

from streamgaze.analysis.duplicates import drop_duplicates
from streamgaze.analysis.event_tables import COLUMNS, variable_name
from streamgaze.analysis.file_data import FileData, read
from streamgaze.analysis.identity import Records, by_person, settle_keys, settle_stimuli
from streamgaze.analysis.outcomes import join_outcomes
from streamgaze.analysis.running import Run, each_file
from streamgaze.analysis.sources import outcome_sources, sources_of
from streamgaze.arguments import Data
from streamgaze.data import GazeQuality, TrialData
from streamgaze.errors import FileFormatError
from streamgaze.formats.tables.outcomes import read_outcomes
from streamgaze.formats.text import Source
from streamgaze.models.base import Model
from streamgaze.record.near_names import some
from streamgaze.record.status import WORDS, reason_left_out, why_left_out
from streamgaze.record.variables import Value
from streamgaze.study import Study

_OWN_COLUMNS = set(COLUMNS["trials"].split())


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

    def read_one(source: Source, variables: dict[int, dict[str, Value]] | None = None) -> FileData:
        file = read(Run.open(source, study, loaded), models is not None, len(sources) > 1, variables, store)
        _take_up_analysis(file)
        source_of[file] = source
        return file

    _settle(whole, list(each_file(sources, read_one, whole.failures.append)))
    if tables:
        variables, notes = join_outcomes([trial.info for trial in whole.trials], tables)
        given = [{n: variables.get(key, {}) for key, n in file.numbers.items()} for file in whole.files]
        named = {name for own in variables.values() for name in own}
        if models and any(named & file.study.tested_variables for file in whole.files):
            # Which row is a trial's is known only now, and the triggers and models have to see it.
            _settle(whole, [read_one(source_of[file], own) for file, own in zip(whole.files, given, strict=True)])
        for file, own in zip(whole.files, given, strict=True):
            for trial in file.trials:
                trial.info.variables = trial.info.variables | own[file.numbers[id(trial.info)]]
        whole.warnings += notes
    whole.warnings = list(dict.fromkeys([*whole.warnings, *_on_the_study(whole.files), *_on_left_out(whole.trials)]))
    return whole


def left_out_table(trials: Iterable[TrialData]) -> pl.DataFrame:
    trials = sorted(trials, key=_unusable_share, reverse=True)
    rows = [
        (*t.info.key, t.stimulus, status, reason_left_out(t.info)) for t in trials if (status := why_left_out(t.info))
    ]
    columns = ["participant", "session", "trial", "stimulus", "status", "reason"]
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")


def _unusable_share(trial: TrialData) -> float:
    """Of the trial's time: lost, or off the screen."""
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


def _take_up_analysis(file: FileData) -> None:
    """The fixations.csv of an analysis gets its trials' variables and data quality from the trials.csv beside it."""
    beside = Path(file.path.with_name("trials.csv"))
    if file.path.name != "fixations.csv" or not (beside.is_file() and beside.with_name("aoi_measures.csv").is_file()):
        return
    try:
        rows = read_outcomes(beside).rows
    except FileFormatError as error:
        file.notes.append(f"The trials' variables are left out. {error}")
        return
    by_key = {tuple(map(row.keys.get, ("participant", "session", "trial"))): row.values for row in rows}
    for trial in file.trials:
        values = by_key.get(trial.info.key, {})
        own = {variable_name(name): value for name, value in values.items() if name not in _OWN_COLUMNS}
        trial.info.variables = own | trial.info.variables
        measures = [values.get(name) for name in GazeQuality._fields]
        if "loss" in values and not any(isinstance(measure, str) for measure in measures):
            trial.quality = GazeQuality(*measures)  # type: ignore[arg-type]


def _on_the_study(files: list[FileData]) -> Iterable[str]:
    variables = {name for file in files for trial in file.trials for name in trial.info.variables}
    for file in files:
        stimuli = dict.fromkeys(trial.stimulus for trial in file.trials if trial.looks)
        yield from filter(None, map(file.study.missing_aois, stimuli))
        if file.trials and file.tables and (warning := file.study.missing_variables(variables)):
            yield warning


def _on_left_out(trials: list[TrialData]) -> list[str]:
    by_reason = defaultdict(list)
    n_sessions = Counter(person for person, _ in {trial.info.key[:2] for trial in trials})
    for trial in trials:
        if status := why_left_out(trial.info):
            person, session, name = trial.info.key
            by_reason[status].append(f"{person} trial {name}" + f" of {session}" * (n_sessions[person] > 1))
    return [
        f"Left out of pooled scores, training and comparisons because {WORDS[status]}: "
        f"{len(names):,} of {len(trials):,} trials ({some(names)})."
        for status, names in by_reason.items()
    ]
