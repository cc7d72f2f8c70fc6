"""The page that `analyze` writes. The tables hold everything; the page sums up, and draws a few trials in full."""

from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from streamgaze._util.words import counted, in_a_row
from streamgaze.record.status import why_left_out
from streamgaze.report.analysis import figures
from streamgaze.report.analysis.coverage import coverage_sections
from streamgaze.report.analysis.effects import effect_blocks
from streamgaze.report.analysis.learning_curves import learning_section
from streamgaze.report.analysis.measured import measured_folds
from streamgaze.report.analysis.quality import quality_blocks, validations_table
from streamgaze.report.analysis.skills import skill_findings, skill_sections
from streamgaze.report.analysis.steps import next_steps
from streamgaze.report.by_stimulus import stimulus_blocks
from streamgaze.report.gaze_table import GazeTable
from streamgaze.report.left_out import first_notes
from streamgaze.report.page import Block, Page, Section, Table, percent
from streamgaze.study import Study

if TYPE_CHECKING:
    from streamgaze.analysis.tables import Analysis

_MOST_MODELS = 6
_LEARNER_TITLES = {
    "mean_correct": "Correct",
    "d_prime": "d′",
    "criterion": "Criterion",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}


def analysis_page(tables: "Analysis") -> Page:
    study, tables = tables.study, _with_sessions_in_trials(tables)
    trials, fixations = tables["trials"], tables["fixations"]
    verdicts = _verdicts(tables)
    models = verdicts["model"].unique(maintain_order=True).to_list()
    examples = figures.examples(tables)
    problems = _problems(tables)
    findings = [_finding(name, verdicts.filter(model=name)) for name in models] + skill_findings(tables)
    if study.settings.triggers or len(tables["triggers"]):
        fired = tables["triggers"]
        withheld = f"; {count:,} of these were withheld" if (count := fired["withheld"].sum()) else ""
        findings.append(
            f"Triggers fired {counted(len(fired), 'time')}, in {_n_trials(fired):,} of the trials{withheld}."
        )
    findings = [*tables.findings, *findings] if len(tables["effects"]) else [*findings, *tables.findings]
    n_fixations, pursuits = int(trials["fixations"].sum()) if len(trials) else len(fixations), len(tables["pursuits"])
    found = _found(tables, n_fixations)
    measured = trials.filter(pl.col("fixations").is_null()).height  # these came from a table of AOI measures
    if measured and not trials["fixations"].sum():
        aois = counted(tables["aoi_measures"]["aoi"].n_unique(), "AOI")
        found = f"Read the measures of {aois} in {counted(measured, 'trial')}."
    headline, *details = findings or [found]
    facts = {
        "participants": pl.concat(
            [t["participant"] for t in tables.tables.values() if "participant" in t.columns]
        ).n_unique(),
        "trials": len(trials),
        "fixations": n_fixations,
    }
    has_gaze = n_fixations or len(fixations) or pursuits or measured
    if measured and not n_fixations:
        del facts["fixations"]
    if not has_gaze and len(tables["learners"]):
        headline, details = "These files hold responses, and no gaze.", findings
    elif not has_gaze:
        headline, details = "No fixations were found.", ["`streamgaze inspect FILE` shows how a file is read."]
    gaze = GazeTable.of([trial for trial in tables.shown_trials if not trial.measures], tables.split)
    outside = {} if gaze.share_outside is None else {"of fixations outside all AOIs": percent(gaze.share_outside)}
    sections = [
        Section("Did it help?", effect_blocks(tables["effects"], tables["triggers"])),
        Section("Data quality", quality_blocks(trials, gaze.outside("participant"), study.settings.quality)),
        Section("Validations", [validations_table(tables["validations"])]),
        Section("By stimulus", _stimuli(tables, gaze)),
        *(
            Section(f"Scores: {name}", _scores(tables, name, verdicts.filter(model=name), examples))
            for name in models[:_MOST_MODELS]
        ),
        *skill_sections(tables, examples)[:_MOST_MODELS],
        *coverage_sections(tables["coverage"])[:_MOST_MODELS],
        learning_section(tables),
        Section("Participants", [_pooled(tables["participant_scores"]), _learners(tables, study)]),
        Section("Triggers and changes", _firings(tables)),
        Section("Transitions", [figures.transition_maps(tables, verdicts)]),
        Section("Trials", [figures.sequences(examples), figures.scanpaths(examples, study)]),
    ]
    page = Page("Analysis", headline, "neutral", [*details, *problems], {**facts, **outside}, sections)
    page.next_steps = next_steps(tables, gaze)
    if problems or not (has_gaze or len(tables["learners"])):
        page.tone = "warning"
    return page


def _found(tables: "Analysis", n_fixations: int) -> str:
    """If there are trials, what lies between them is not counted."""
    trials, pursuits = tables["trials"], tables["pursuits"]
    found = counted(n_fixations, "fixation")
    if n_pursuits := pursuits["trial"].count() if len(trials) else len(pursuits):
        found += f" and {counted(n_pursuits, 'pursuit')}"
    verb = "Read" if tables["fixations"].is_empty() and n_fixations else "Found"  # bare sequences have no rows there
    return f"{verb} {found} in {counted(len(trials), 'trial')}." if len(trials) else f"{verb} {found}, and no trials."


def _with_sessions_in_trials(tables: "Analysis") -> "Analysis":
    """The page names a trial by its participant and itself, so for someone who returned it needs the session too."""
    sessions = tables["trials"].group_by("participant").agg(pl.n_unique("session"))
    returned = pl.col("participant").is_in(sessions.filter(pl.col("session") > 1)["participant"].to_list())
    trial = pl.when(returned).then(pl.format("{} of {}", "trial", "session")).otherwise("trial").alias("trial")
    named = {name: t.with_columns(trial) if "trial" in t.columns else t for name, t in tables.tables.items()}
    return replace(tables, tables=named, sequences=tables.sequences.with_columns(trial))


def _verdicts(tables: "Analysis") -> pl.DataFrame:
    """A row for each trial and model, with its leading label."""
    keys = "participant", "trial", "model"
    return tables["trial_scores"].group_by(keys, maintain_order=True).agg(pl.all().get(pl.col("probability").arg_max()))


def _finding(model: str, verdicts: pl.DataFrame) -> str:
    counts = verdicts.filter("decided").group_by("label").len().sort("len", "label", descending=[True, False])
    if counts.is_empty():
        why = verdicts["undecided"].mode().sort()[0]
        mostly = ", mostly" if verdicts["undecided"].n_unique() > 1 else ""
        return f"No trial got a label from “{model}”{mostly} because {why}."
    if len(verdicts) == 1:
        return f"The model “{model}” calls this trial {counts['label'][0]}."
    parts = [f"{label} in {count:,}" for label, count in counts.rows()]
    if undecided := len(verdicts) - int(counts["len"].sum()):
        parts.append(f"no decision in {undecided:,}")
    return f"Of {len(verdicts):,} trials, the model “{model}” finds {in_a_row(parts)}."


def _problems(tables: "Analysis") -> list[str]:
    notes = first_notes([*(f"Not read: {failure}" for failure in tables.failures), *tables.warnings])
    if poor := tables["trials"]["problem"].count():
        notes.append(f"The data was poor in {counted(poor, 'trial')}; see Data quality.")
    return notes


def _scores(tables: "Analysis", model: str, verdicts: pl.DataFrame, examples: list[figures.Example]) -> list[Block]:
    rows = [
        [*whose, label, probability, f"Undecided: {undecided}" if undecided else _chief_reason(reasons, label)]
        for *whose, label, probability, undecided, reasons in verdicts.select(
            "participant", "trial", "label", "probability", "undecided", "reasons"
        ).rows()
    ]
    return [
        figures.scores_over_time(tables, model, examples),
        figures.decisions(tables["scores"].filter(model=model)) if len(verdicts) >= 10 else None,
        Table(["Participant", "Trial", "Leading label", "Probability", "Chief reason"], rows, most_rows=10),
    ]


def _chief_reason(reasons: str | None, label: str) -> str | None:
    """The strongest reason for this label. One against it may be stronger, and outweighed by many small ones."""
    towards = f" (towards {label})"
    return next((each.removesuffix(towards) for each in (reasons or "").split("; ") if each.endswith(towards)), None)


def _pooled(scores: pl.DataFrame) -> Table | None:
    last = scores.unique(["participant", "model", "label"], keep="last", maintain_order=True)
    people = last.group_by("participant", "model", maintain_order=True).agg(pl.last("n_trials"), "label", "probability")
    if people.is_empty() or people["n_trials"].max() == 1:
        return None
    rows = [
        [*whose, " · ".join(f"{label} {percent(p)}" for label, p in zip(labels, probabilities, strict=True))]
        for *whose, labels, probabilities in people.rows()
    ]
    caption = "For a strategy model, the share of trials in each strategy; for others, the pooled probability. "
    caption += "For someone who changed, only the trials since then are used."
    return Table(["Participant", "Model", "Trials used", "Over these trials"], rows, caption, most_rows=12)


def _learners(tables: "Analysis", study: Study) -> Table | None:
    measures = tables["learners"].filter(pl.col("measure").is_in(list(_LEARNER_TITLES)))
    if measures.is_empty():
        return None
    last = measures.filter(pl.col("n_responses") == pl.max("n_responses").over("participant"))
    people = last.pivot("measure", index=["participant", "n_responses"], values="value", aggregate_function="last")
    header = ["Participant", "Responses", *(_LEARNER_TITLES[name] for name in people.columns[2:])]
    rows = [list(row) for row in people.rows()]
    for name in (name for name, model in study.models.items() if model.kind == "learners"):
        scores = tables["scores"].filter(model=name).unique(["participant", "label"], keep="last")
        chosen = dict(scores.filter("decided", pl.col("probability") > 0.5).select("participant", "label").rows())
        header.append(f"Profile by “{name}”")
        rows = [[*row, chosen.get(row[0], "undecided")] for row in rows]
    return Table(header, rows, "Signal-detection measures after the last response.", most_rows=20)


def _firings(tables: "Analysis") -> list[Block]:
    named = {
        "triggers": pl.format(
            "trigger {}{}", "trigger", pl.when("withheld").then(pl.lit(", withheld")).otherwise(pl.lit(""))
        ),
        "strategy_changes": pl.format("{}: from {} to {}", "model", "from_label", "to_label"),
        "patterns": pl.format("{}: a pattern of {}", "model", "label"),
    }
    events = pl.concat(
        tables[name].select("participant", "trial", "time_ms", what=what) for name, what in named.items()
    )
    if events.is_empty():
        return []
    events = figures.in_trial_time(events, tables["trials"])
    kinds = events.group_by("what", maintain_order=True).agg(
        pl.len(), pl.struct("participant", "trial").n_unique().alias("trials"), pl.median("time_s")
    )
    listed = events.filter(pl.col("what").str.starts_with("trigger ")).select("participant", "trial", "what", "time_s")
    return [
        Table(["Event", "Times", "Trials", "Median time into the trial (s)"], kinds.rows(), most_rows=20),
        Table(["Participant", "Trial", "Event", "Time (s)"], listed.rows(), most_rows=12) if len(listed) else None,
    ]


def _stimuli(tables: "Analysis", gaze: GazeTable) -> list[Block]:
    shown = tables.shown_trials
    blocks = stimulus_blocks(gaze, tables.study, tables.stimuli)
    blocks += measured_folds([trial for trial in shown if trial.measures], tables.split, tables.stimuli)
    if len(shown) < len(tables.trial_data):
        return ["Only the complete trials are summed here.", *blocks]
    is_poor = any(why_left_out(trial.info) for trial in shown)
    return ["No trial counts, so the bad ones are shown." * is_poor, *blocks]


def _n_trials(table: pl.DataFrame) -> int:
    return table.n_unique(["participant", "trial"])
