"""Files to tables. Times are milliseconds on the input's own clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from streamgaze.analysis.aoi_tables import aoi_bins, with_roles
from streamgaze.analysis.effect_words import findings_on, warnings_on
from streamgaze.analysis.effects import effects_table, experiments_in
from streamgaze.analysis.event_tables import COLUMNS, EventTables, variable_columns
from streamgaze.analysis.gathering import Gathered, gather
from streamgaze.analysis.identity import Records
from streamgaze.analysis.pooling import pooled_again
from streamgaze.analysis.sources import as_study, files_among, warn
from streamgaze.arguments import Data, Out, StudyLike
from streamgaze.data import TrialData
from streamgaze.errors import InputError
from streamgaze.formats.tables import read_labels
from streamgaze.formats.text import Source
from streamgaze.models.base import Model
from streamgaze.models.file import load_model
from streamgaze.record.status import why_left_out
from streamgaze.record.stimuli import Stimuli
from streamgaze.report.split import Split, split_trials
from streamgaze.results import Result, check_folder
from streamgaze.settings.parsing import choices
from streamgaze.study import Study

if TYPE_CHECKING:
    from streamgaze.report.page import Page

_Models = Mapping[str, Model | Path | str] | Sequence[Path | str] | Path | str | None


@dataclass(kw_only=True, repr=False)
class Analysis(Result):
    """`study` is the one that applied to the first file.

    `sequences` has the AOI of each fixation in the files that give no times, and so have no rows in `fixations`.
    The report shows the groups of `split` side by side, and draws only the `stimuli`, if there are any.
    """

    study: Study
    sequences: pl.DataFrame
    trial_data: Sequence[TrialData] = ()
    split: Split = Split()  # noqa: RUF009 (a tuple)
    stimuli: Sequence[str] = ()

    @property
    def shown_trials(self) -> Sequence[TrialData]:
        """The trials that count, or all trials if none does."""
        return [trial for trial in self.trial_data if not why_left_out(trial.info)] or self.trial_data


def analyze(
    paths: Data,
    study: StudyLike = None,
    models: _Models = None,
    *,
    outcomes: Data = None,
    labels: Data = None,
    by: str | None = None,
    stimuli: Sequence[str] = (),
    bin_ms: float | None = None,
    out: Out = None,
) -> Analysis:
    """Run recordings through the same engine as the live service, and give their tables and a report.

    A file that can't be read is named in a warning and in the result's `failures`, and the others are kept.

    Args:
        paths: A file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file. A recording of streamgaze's own brings one along.
        models: Further models to score with, or their files, by name. Files without a name are called by their own.
        outcomes: Tables with a row for each trial, such as PsychoPy's logs. Their columns become variables.
        labels: A table of participant and label. The report shows these groups side by side.
        by: Split the report by this trial variable, by a model's labels, or by `participant` or `session`.
        stimuli: Draw only these in the report, and so in full where there are many.
        bin_ms: The width of the time bins in `aoi_bins`; by default 250 ms, or more in a large study.
        out: A folder to save the result to.

    Example:
        >>> import streamgaze as sg
        >>> result = sg.analyze("constructive.xdf")
        >>> result["trial_scores"].filter(model="strategy", label="constructive")["decided"].all()
        True
        >>> result.save("results")
    """

    def loaded() -> dict[str, Model]:
        return {name: m if isinstance(m, Model) else load_model(m) for name, m in _by_name(models).items()}

    def check(inputs: list[Source]) -> None:
        if out:
            check_folder(Path(out), [*COLUMNS, "effects"], files_among([*inputs, labels]))

    def draw() -> "Page":
        from streamgaze.report.analysis import analysis_page

        return analysis_page(result)

    if bin_ms is not None and not 1 <= bin_ms <= 1e9:
        raise InputError(f"Time bins can't be {bin_ms} ms wide. Give a width of 1 ms or more.")
    label_of = None if labels is None else read_labels(labels)
    whole = gather(paths, as_study(study), outcomes, [labels], models=loaded, check=check)
    result = Analysis(tables=_tables(whole, bin_ms), draw=draw, study=whole.files[0].study, sequences=_sequences(whole))
    result.warnings, result.failures = whole.warnings, whole.failures
    result.inputs, result.trial_data = files_among([*whole.inputs, labels]), whole.trials
    result.split = split_trials(result.shown_trials, label_of, by, result["trial_scores"])
    result.stimuli = _as_spelt([stimuli] if isinstance(stimuli, str) else stimuli, result.shown_trials)
    _add_effects(result, whole)
    warn([*result.warnings, *whole.failures])
    if out:
        result.save(out)
    return result


def _by_name(models: _Models) -> Mapping[str, Model | Path | str]:
    if isinstance(models, Mapping):
        return models
    files = [models] if isinstance(models, Path | str | Model) else models or []
    if not all(isinstance(file, Path | str) for file in files):
        raise InputError("A model that is not in a file needs a name, as in models={'strategy': model}.")
    if len(named := {Path(file).stem: file for file in files}) < len(files):
        raise InputError("Models are named after their files, and two of these have one name. Rename one.")
    return named


def _tables(whole: Gathered, bin_ms: float | None) -> dict[str, pl.DataFrame]:
    for file in whole.files:
        if file.tables:
            file.tables.keep(file.records)
    tables = EventTables.frames(*(file.tables for file in whole.files if file.tables))
    if returning := [person for person, own in whole.people.items() if _has_returned(person, own)]:
        tables = _across_sessions(whole, tables, returning)
    tables["aoi_measures"] = measures = with_roles(tables["aoi_measures"], whole.trials)
    shared = [name for name in tables["aoi_bins"].columns if name in measures.columns]
    tables["aoi_bins"] = aoi_bins(measures.select(shared), whole.trials, bin_ms).select(tables["aoi_bins"].columns)
    records = {id(trial.info): trial.info for trial in whole.trials}
    variables = variable_columns([records[key] for key in tables["trials"]["record"]])
    accuracy = {key: found for file in whole.files for key, found in file.accuracy.items()}
    columns = tables["trials"].select("validation_deg", "validation_problem").schema
    validated = pl.DataFrame([accuracy[key] for key in tables["trials"]["record"]], columns, orient="row")
    tables["trials"] = tables["trials"].with_columns(validated)
    tables = {name: table.drop("record") for name, table in tables.items()}
    return tables | {"trials": tables["trials"].hstack(variables)}


def _add_effects(result: Analysis, whole: Gathered) -> None:
    """A delivered firing that was not confirmed went unseen, if the task confirms that trigger at all."""
    is_known = pl.col("withheld") | pl.col("shown").any().over("trigger")
    result.tables["triggers"] = result["triggers"].with_columns(
        pl.when(is_known).then(pl.col("shown").fill_null(False))
    )
    experiments = experiments_in(whole.files)
    result.tables["effects"] = effects_table(experiments)
    result.findings = [*result.findings, *findings_on(experiments, result["effects"])]
    result.warnings = [*result.warnings, *warnings_on(experiments)]


def _as_spelt(stimuli: Sequence[str], trials: Sequence[TrialData]) -> list[str]:
    shown = sorted({trial.stimulus for trial in trials if trial.stimulus})
    found = dict(zip(stimuli, map(Stimuli(shown).find, stimuli), strict=True))
    if unknown := [name for name, known in found.items() if known is None]:
        raise InputError(f"No trial that counts showed the stimulus {unknown[0]!r}. {choices(unknown[0], shown)}")
    return list(dict.fromkeys(filter(None, found.values())))


def _has_returned(person: str, own: Records) -> bool:
    return len(own) > 1 or any(file.turns[person] > 1 for file in own)


def _across_sessions(whole: Gathered, tables: dict[str, pl.DataFrame], people: list[str]) -> dict[str, pl.DataFrame]:
    """Pool these people over all their sessions, and put each person's rows together, in time order."""
    trials: dict[str, list[TrialData]] = {person: [] for person in whole.people}
    for trial in whole.trials:
        trials[trial.participant].append(trial)
    again = EventTables.frames(*(pooled_again(person, whole.people[person], trials[person]) for person in people))
    learners = [name for file in whole.files for name, model in file.study.models.items() if model.kind == "learners"]
    theirs = pl.col("participant").is_in(people)
    replaced = dict.fromkeys(["participant_scores", "participant_estimates", "learners"], theirs)
    replaced["scores"] = theirs & pl.col("model").is_in(learners)
    for name, rows in replaced.items():
        tables[name] = pl.concat([tables[name].filter(~rows), again[name]])
    turns = (records for own in whole.people.values() for records in own.values())
    places = {id(info): place for place, records in enumerate(turns) for info in records}
    order = pl.col("record").replace_strict(places, return_dtype=pl.Int64)
    return {name: table.sort(order, maintain_order=True) for name, table in tables.items()}


def _sequences(whole: Gathered) -> pl.DataFrame:
    untimed = (trial for file in whole.files if file.kind == "sequences" for trial in file.trials)
    rows = [(*trial.info.key, fixation.aoi) for trial in untimed for fixation in trial.looks]
    return pl.DataFrame(rows, dict.fromkeys(["participant", "session", "trial", "aoi"], pl.String), orient="row")
