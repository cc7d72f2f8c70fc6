"""The report of `train strategy`: what the clusters are, whether they are real, and how soon a trial shows its own."""

from collections.abc import Sequence

import polars as pl
from msgspec.structs import replace

from streamgaze.data import TrialData
from streamgaze.models.strategy import Estimate, StrategyModel
from streamgaze.report import strategy_figures as figures
from streamgaze.report.page import Block, Page, Section, Table, counted, name_slots, percent, shown
from streamgaze.study import Study
from streamgaze.training.strategy import Strategies
from streamgaze.training.strategy.profiles import MEASURES, mean_of
from streamgaze.training.strategy.validation import MIN_STABILITY

_DISTINCT = 0.5  # the share of trials that must reach a decision
_TITLES = {
    "fixations": "Fixations",
    "duration_ms": "Duration (ms)",
    "toggles": "Toggles between AOI groups",
    "toggle_rate_hz": "Toggles a second",
    "toggle_share": "Toggles per transition",
    "transition_entropy_bits": "Transition entropy (bits)",
    "correct": "Share correct",
}


def finding(model: StrategyModel) -> list[str]:
    """The result in plain words: a headline, then what it means for live use."""
    found, count = model.validation, len(model.labels)
    undecided = "Live scores from this model give probabilities, but never a label, and no trigger fires on them."
    if count == 1:
        return ["No distinct strategies were found.", found.summary, undecided]
    if not found.reliable:
        return [f"These {count} clusters can't be relied on as strategies.", found.summary, undecided]
    headline = f"Gaze falls into {count} distinct strategies."
    if (found.decided or 0) < _DISTINCT:
        headline = f"Gaze varies along {count} patterns, but they overlap: most trials can't be placed in one."
    live = f"In participants that the model had not seen, {percent(found.decided)} of trials reached a decision"
    if found.first_decision_holds is not None:
        live += f", and {percent(found.first_decision_holds)} of those ended in the strategy first chosen"
    return [headline, found.summary, live + "."]


def strategy_page(fitted: Strategies, given: Sequence[TrialData], trials: pl.DataFrame, study: Study) -> Page:
    """`trials` is the `trial_table` of the `given` trials, with their variables."""
    names = fitted.model_.labels
    model = replace(fitted.model_, labels=name_slots(len(names)))
    trials = trials.with_columns(pl.col("cluster").replace(names, model.labels))
    headline, *details = finding(model)
    if left_out := len(given) - len(trials):
        details.append(f"Left out for having hardly a fixation in any AOI: {counted(left_out, 'trial')}.")
    members = {label: trials.filter(cluster=label) for label in model.labels}
    facts: dict[str, object] = {
        "participants": trials["participant"].n_unique(),
        "trials": len(trials),
        "AOI roles": len(model.roles),
        "method": model.__struct_config__.tag,
    }
    sections = [
        Section("The clusters", [_marks(model, members, len(trials)), *figures.transition_maps(model, given, members)]),
        Section("Typical trials", figures.typical_trials(given, members, study)),
        Section("Measures and outcomes", _measures(trials, members)),
        Section("Participants", [figures.shares(model, trials)]),
        Section("How many clusters", [figures.number_of_clusters(fitted)]),
        Section("Validation", _validation(model)),
    ]
    distinct = model.validation.reliable and (model.validation.decided or 0) >= _DISTINCT
    return Page("Strategy model", headline, "good" if distinct else "warning", details, facts, sections, names)


def _marks(model: StrategyModel, members: dict[str, pl.DataFrame], n_trials: int) -> Table:
    rows = [
        [label, len(own), percent(len(own) / n_trials), own["participant"].n_unique(), ", ".join(marks) or None]
        for (label, own), marks in zip(members.items(), figures.telling_transitions(model), strict=True)
    ]
    return Table(["Cluster", "Trials", "Share", "Participants", "Transitions that mark it"], rows)


def _measures(trials: pl.DataFrame, members: dict[str, pl.DataFrame]) -> list[Block]:
    variables = trials.columns[trials.columns.index(MEASURES[-1]) + 1 :]
    numeric = [name for name in variables if trials.schema[name].is_numeric() or trials.schema[name] == pl.Boolean]
    outcomes = sorted(numeric, key=lambda name: not name.endswith(("correct", ".corr", ".rt")))
    columns = [name for name in (*outcomes[:12], *MEASURES) if trials[name].count()]
    rows = [[_TITLES.get(name, name), *(_interval(mean_of(own, name)) for own in members.values())] for name in columns]
    drawn = ["fixations", *(["toggles", "toggle_share"] if "toggles" in columns else ["transition_entropy_bits"])]
    return [
        Table(["Mean per trial", *members], rows, "In brackets: the 95% interval, from resampling whole participants."),
        figures.distributions(members, {name: _TITLES[name] for name in drawn}),
        None if "toggles" in columns else "To count toggles, put the AOIs in groups under [aois.groups] in the study.",
    ]


def _validation(model: StrategyModel) -> list[Block]:
    found = model.validation
    if found.gain_bits is None:
        return []
    rows: list[list[str | None]] = [
        [
            "Gain over a single pattern, in bits a transition",
            _interval(found.gain_bits, 3),
            "Above 0 if there are clusters",
        ],
        ["p of that gain, by flipping participants' signs", f"{found.p_value:.4f}", "Must be under .05"],
        ["Same cluster without the participant (kappa)", _interval(found.stability), f"Must reach {MIN_STABILITY}"],
        ["Cluster explained by the stimulus", percent(found.explained_by_stimulus), "Must not pass 50%"],
        ["Cluster explained by the participant", percent(found.explained_by_participant), "High if people keep to one"],
        ["Trials that reach a decision", percent(found.decided), "At a probability of .95"],
        ["First decisions that hold to the end", percent(found.first_decision_holds), ""],
        ["Trials with a change of strategy", percent(found.changed), "Real changes and false alarms together"],
    ]
    return [
        "Participants were split five ways, and each part was scored by clusters fitted on the others. Nobody knows "
        "the true strategies, so a running trial's score is compared with the cluster that the whole trial falls in.",
        Table(["Figure", "Value", "Reading"], rows),
        *figures.running_scores(found),
    ]


def _interval(estimate: Estimate | None, digits: int | None = None) -> str | None:
    if estimate is None:
        return None
    value, low, high = (
        f"{x:.{digits}f}" if digits else shown(x) for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} ({low} to {high})"
