"""What to do next after an analysis, the most pressing first."""

from typing import TYPE_CHECKING

import polars as pl

from streamgaze._util.words import counted
from streamgaze.formats.pictures import picture_of
from streamgaze.record.near_names import some
from streamgaze.report.analysis.quality import bad_trials
from streamgaze.report.gaze_table import MUCH_OUTSIDE, GazeTable
from streamgaze.report.page import percent

if TYPE_CHECKING:
    from streamgaze.analysis.tables import Analysis


def next_steps(tables: "Analysis", gaze: GazeTable) -> list[str]:
    steps = []
    if tables.failures:
        steps.append("Run `streamgaze inspect FILE` on the files that were not read, and analyse again.")
    if tables["fixations"].is_empty() and gaze.fixations.is_empty():
        if len(tables["learners"]):
            return [*steps, "To find profiles among these learners, run `streamgaze train learners` on the same files."]
        if tables["trials"]["fixations"].has_nulls():  # a table of AOI measures
            return [*steps, "To tell groups apart by these measures, run `streamgaze train expertise` on this table."]
        return [*steps, "Check the columns, units and screen that `streamgaze inspect FILE` shows."]
    if tables["trials"].is_empty():
        return [*steps, "Have the task mark its trials. AOI measures and scores are made for each trial."]
    if doubtful := tables["trials"].filter(status="complete")["validation_problem"].count():
        steps.append(
            f"Decide whether to keep the {counted(doubtful, 'trial')} with a validation_problem in trials.csv."
        )
    steps += [*_on_bad_trials(tables["trials"]), *_on_stimuli(tables, gaze), *_on_questions(tables, gaze)]
    return [*steps, "For statistics, take the complete trials of trials.csv and aoi_measures.csv to R or the like."]


def _on_bad_trials(trials: pl.DataFrame) -> list[str]:
    if (bad := bad_trials(trials)).is_empty():
        return []
    step = f"Decide whether to repeat the {counted(len(bad), 'trial')} under Data quality."
    is_badly_tracked = pl.col("status").is_in(["poor_data", "no_gaze"])
    shares = trials.group_by("participant", maintain_order=True).agg(is_badly_tracked.mean())
    if mostly := shares.filter(pl.col("status") > 0.5)["participant"].to_list():
        step += f" Most trials of {some(mostly)} were badly tracked, so check the calibration and the seating."
    return [f"{step} `streamgaze dashboard FILE` plays a recording back."]


def _on_stimuli(tables: "Analysis", gaze: GazeTable) -> list[str]:
    study, steps = tables.study, []
    if not gaze.with_aois:
        steps.append("Draw AOIs with `streamgaze dashboard --study STUDY`, and analyse again to get their measures.")
    elif missed := {name: share for name, share in gaze.outside("stimulus").items() if share > MUCH_OUTSIDE}:
        worst = max(sorted(missed), key=missed.__getitem__)
        steps.append(
            f"Compare the heat maps with the AOIs: {f'on {worst}, ' * bool(worst)}{percent(missed[worst])} of the "
            "fixations lie outside all of them. If gaze lies just beside AOIs, set `[aois] margin_deg`. If it is all "
            "shifted, check the `[screen]` and the calibration."
        )
    if gaze.fixations["x_px"].count():
        pictures = [picture_of(study.settings, study.folder, name or None) for name in gaze.trials["stimulus"].unique()]
        steps += sorted(picture.problem for picture in pictures if picture and picture.problem)[:1]
        if not any(pictures):
            steps.append("List the pictures under `[stimuli]` in the study, to see the gaze on top of them.")
    return steps


def _on_questions(tables: "Analysis", gaze: GazeTable) -> list[str]:
    steps = []
    if gaze.split.title.startswith("group"):
        steps.append("To test whether the groups differ, run `streamgaze compare` with the same files and `--labels`.")
    elif not gaze.split.title and len(gaze.data) > 1:
        first = gaze.data[0].info.variables
        varying = (name for name in first if any(t.info.variables.get(name) != first[name] for t in gaze.data))
        steps.append(
            f"To see conditions side by side, add `--by {next(varying, 'VARIABLE')}`; for groups, add `--labels CSV`."
        )
    if gaze.with_aois and not tables.study.models:
        steps.append("To score gaze live, train a model on these files with `streamgaze train`.")
    return steps
