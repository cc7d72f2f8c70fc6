"""Files to tables. Times are milliseconds on the input's own clock."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from streamgaze.analysis.event_tables import COLUMNS, EventTables
from streamgaze.analysis.running import Run, each_file
from streamgaze.analysis.sources import as_study, files_among, sources_of, warn
from streamgaze.arguments import Data, Out, StudyLike
from streamgaze.data import TrialData
from streamgaze.models.base import Model
from streamgaze.models.file import load_model
from streamgaze.results import Result, check_folder
from streamgaze.study import Study

if TYPE_CHECKING:
    from streamgaze.report.page import Page


@dataclass(kw_only=True, repr=False)
class Analysis(Result):
    """`study` is the one that applied to the first file.

    `sequences` has the AOI of each fixation in the files that give no times, and so have no rows in `fixations`.
    """

    study: Study
    sequences: pl.DataFrame


def analyze(
    paths: Data, study: StudyLike = None, models: Mapping[str, Model | Path | str] | None = None, *, out: Out = None
) -> Analysis:
    """Run recordings through the same engine as the live service, and give their tables and a report.

    A file that can't be read is named in a warning and in the result's `failures`, and the others are kept.

    Args:
        paths: A file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file. A recording of streamgaze's own brings one along.
        models: Further models to score with, or their files, by name.
        out: A folder to save the result to.

    Example:
        >>> import streamgaze as sg
        >>> result = sg.analyze("constructive.xdf")
        >>> result["trial_scores"].filter(model="strategy", label="constructive")["decided"].all()
        True
        >>> result.save("results")
    """
    given, failures = as_study(study), list[str]()
    sources = sources_of(paths, given)
    if out:
        check_folder(Path(out), COLUMNS, files_among(sources))
    loaded = {name: m if isinstance(m, Model) else load_model(m) for name, m in (models or {}).items()}
    parts = each_file(sources, lambda source: _analyze_one(Run.open(source, given, loaded)), failures.append)
    frames, studies, sequences, notes = zip(*parts, strict=True)
    tables = {name: pl.concat(part[name] for part in frames) for name in COLUMNS}
    warnings = list(dict.fromkeys(note for part in notes for note in part))
    if len(doubled := tables["trials"].filter(pl.struct("participant", "trial").is_duplicated())):
        participant, trial = doubled.select("participant", "trial").row(0)
        warnings.append(
            f"The participant {participant!r} has more than one trial {trial!r}. "
            "If these are different people, give their files different names."
        )

    def draw() -> "Page":
        from streamgaze.report.analysis import analysis_page

        return analysis_page(result)

    result = Analysis(tables=tables, draw=draw, study=studies[0], sequences=pl.concat(sequences))
    result.warnings, result.failures, result.inputs = warnings, failures, files_among(sources)
    warn([*warnings, *failures])
    if out:
        result.save(out)
    return result


def _analyze_one(run: Run) -> tuple[dict[str, pl.DataFrame], Study, pl.DataFrame, list[str]]:
    timed, unnamed = run.recording.kind in ("samples", "fixations"), run.recording.participant
    tables, trials = EventTables(run.study, unnamed, timed), list[TrialData]()
    deque(run.events(None if timed else trials.append, tables.add), maxlen=0)
    frames = tables.frames()
    stimuli = frames["trials"].filter(pl.col("fixations") > 0)["stimulus"].unique(maintain_order=True)
    warnings = [warning for stimulus in stimuli if (warning := run.study.missing_aois(stimulus))]
    warnings += [f"{run.recording.path}: {note}" for note in sorted(run.recording.notes)]
    rows = [(t.participant or unnamed, t.info.trial, fixation.aoi) for t in trials for fixation in t.looks]
    sequences = pl.DataFrame(rows, dict.fromkeys(["participant", "trial", "aoi"], pl.String), orient="row")
    return frames, run.study, sequences, warnings
