"""The report of `train strategy`: what the clusters are, whether they are real, and how soon a trial shows its own."""

from collections.abc import Collection, Sequence

import polars as pl
from msgspec.structs import replace

from streamgaze._util.words import counted
from streamgaze.data import TrialData
from streamgaze.models.strategy import STIMULUS, Estimate, Explained, StrategyModel, StrategyValidation
from streamgaze.report.model_steps import steps_to_improve, steps_to_use
from streamgaze.report.page import Block, Page, Section, Table, name_slots, percent, shown
from streamgaze.report.strategy import figures
from streamgaze.study import Study
from streamgaze.training.strategy import Strategies
from streamgaze.training.strategy.profiles import MEASURES, mean_of
from streamgaze.training.strategy.validation import MIN_STABILITY
from streamgaze.training.strategy.variables import MOST_EXPLAINED, is_response

UNDECIDED = "Live scores from this model give probabilities, but never a label, and no trigger fires on them."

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


def finding(model: StrategyModel, not_shown: Collection[str] = ()) -> list[str]:
    """The result in plain words: a headline, then what it means for live use. Without labels, it claims no strategy."""
    found, count = model.validation, len(model.labels)
    if count == 1:
        return ["No distinct patterns were found.", found.summary, UNDECIDED]
    if not found.reliable:
        return [f"These {count} clusters can't be relied on.", found.summary, UNDECIDED]
    given = f", given {' and '.join(model.given)}" if model.given else ""
    headline = f"Gaze falls into {count} distinct patterns{given}."
    if (found.decided or 0) < _DISTINCT:
        headline = f"Gaze varies along {count} patterns{given}, but they overlap: most trials can't be placed in one."
    live = f"In participants that the model had not seen, {percent(found.decided)} of trials reached a decision"
    if found.first_decision_holds is not None:
        live += f", and {percent(found.first_decision_holds)} of those ended in the pattern first chosen"
    caution = "Whether they are strategies is for you to judge: the display can make patterns too."
    if row := _suspect(found, not_shown):
        caution = (
            f"They go with the variable {row.variable!r}, which explains {percent(row.of_two)} of the difference "
            f"between two of them. If it changes the display, they are not strategies: use --given {row.variable}."
        )
    return [headline, found.summary, live + ".", caution]


def _suspect(found: StrategyValidation, not_shown: Collection[str]) -> Explained | None:
    rows = (row for row in found.explained_by_variables if row.variable not in not_shown)
    return next((row for row in rows if row.of_two > MOST_EXPLAINED and not is_response(row.variable)), None)


def strategy_page(fitted: Strategies, given: Sequence[TrialData], trials: pl.DataFrame, study: Study) -> Page:
    """`trials` is the `trial_table` of the `given` trials, with their variables."""
    names = fitted.model_.labels
    model = replace(fitted.model_, labels=name_slots(len(names)))
    trials = trials.with_columns(pl.col("cluster").replace(names, model.labels))
    headline, *details = finding(model, fitted.not_shown)
    members = {label: trials.filter(cluster=label) for label in model.labels}
    found = model.validation
    sections = [
        Section("The clusters", [_marks(model, members, len(trials)), figures.transition_maps(model, given, members)]),
        Section("What the variables explain", _variables(found) if len(names) > 1 else []),
        Section("Typical trials", figures.typical_trials(given, members, study)),
        Section("Measures and outcomes", measures(trials, members)),
        Section("Participants", [figures.shares(model, trials)]),
        Section("How many clusters", [figures.number_of_clusters(fitted), _on_bic(fitted)]),
        Section("Validation", _validation(model)),
    ]
    good = found.reliable and (found.decided or 0) >= _DISTINCT and not _suspect(found, fitted.not_shown)
    page = Page(
        "Strategy model", headline, "good" if good else "warning", details, facts_of(model, trials), sections, names
    )
    if row := _suspect(found, fitted.not_shown):
        page.next_steps = [f"If {row.variable} changes what is shown, train again with `--given {row.variable}`."]
    page.next_steps = [
        *page.next_steps,
        *strategy_steps(model, "If you can instruct the strategies, train with `--labels`."),
    ]
    return page


def strategy_steps(model: StrategyModel, *if_unreliable: str) -> list[str]:
    if model.validation.reliable and len(model.labels) > 1:
        needs = [f"Have the task give each trial the variable `{name}` in `start_trial`." for name in model.variables]
        return [*needs, *steps_to_use(f'current = "NAME", label = "{model.labels[-1]}", above = 0.9')]
    return steps_to_improve(None, *if_unreliable)


def facts_of(model: StrategyModel, trials: pl.DataFrame) -> dict[str, object]:
    return {
        "participants": trials["participant"].n_unique(),
        "trials": len(trials),
        "AOI roles": len(model.roles),
        "method": model.__struct_config__.tag,
    }


def explained_table(found: StrategyValidation, noun: str = "cluster") -> Table | None:
    rows = [
        [
            row.variable,
            "within people" if row.within_participants else "between people",
            percent(row.of_all),
            percent(row.of_two),
        ]
        for row in found.explained_by_variables
    ]
    caption = (
        f"The share of the variance in a trial's {noun} that each variable explains: among all trials, and among those "
        "of the two that it tells apart best. The second is 0 where it could be chance."
    )
    return Table(["Variable", "Varies", "Explains of all", "Explains of two"], rows, caption) if rows else None


def _variables(found: StrategyValidation) -> list[Block]:
    has_none = all(row.variable == STIMULUS for row in found.explained_by_variables)
    advice = (
        "If the display varies between trials, give that as a variable, through --outcomes, to see what it explains."
    )
    return [explained_table(found), advice if has_none else None]


def _on_bic(fitted: Strategies) -> str | None:
    """The ring is drawn on every curve, so a reader must be told why it is not at the lowest BIC."""
    lowest, chosen = min(fitted.candidates_, key=lambda candidate: candidate.bic).n_clusters, fitted.n_clusters_
    if lowest == chosen:
        return None
    why = "was asked for" if fitted.is_number_given else "was chosen by the held-out gain"
    if lowest < chosen:
        limit = "charges for every transition of every cluster, so with many AOIs or few trials it finds too few"
    else:
        limit = "takes a person's trials as independent, so it also counts clusters that don't carry over to new people"
    return (
        f"BIC is lowest at {counted(lowest, 'cluster')}, and {chosen} {why}. BIC {limit}. Go by the validation below."
    )


def _marks(model: StrategyModel, members: dict[str, pl.DataFrame], n_trials: int) -> Table:
    rows = [
        [label, len(own), percent(len(own) / n_trials), own["participant"].n_unique(), ", ".join(marks) or None]
        for (label, own), marks in zip(members.items(), figures.telling_transitions(model), strict=True)
    ]
    return Table(["Cluster", "Trials", "Share", "Participants", "Transitions that mark it"], rows)


def measures(trials: pl.DataFrame, members: dict[str, pl.DataFrame], noun: str = "cluster") -> list[Block]:
    variables = trials.columns[trials.columns.index(MEASURES[-1]) + 1 :]
    numeric = [name for name in variables if trials.schema[name].is_numeric() or trials.schema[name] == pl.Boolean]
    outcomes = sorted(numeric, key=lambda name: not name.endswith(("correct", ".corr", ".rt")))
    columns = [name for name in (*outcomes[:12], *MEASURES) if trials[name].count()]
    rows = [[_TITLES.get(name, name), *(interval(mean_of(own, name)) for own in members.values())] for name in columns]
    drawn = ["fixations", *(["toggles", "toggle_share"] if "toggles" in columns else ["transition_entropy_bits"])]
    return [
        Table(["Mean per trial", *members], rows, "In brackets: the 95% interval, from resampling whole participants."),
        figures.distributions(members, {name: _TITLES[name] for name in drawn}, noun),
        None if "toggles" in columns else "To count toggles, put the AOIs in groups under [aois.groups] in the study.",
    ]


def _validation(model: StrategyModel) -> list[Block]:
    found = model.validation
    if found.gain_bits is None:
        return []
    rows: list[list[str | None]] = [
        [
            "Gain over a single pattern, in bits a transition",
            interval(found.gain_bits, 3),
            "Above 0 if there are clusters",
        ],
        ["p of that gain, by flipping participants' signs", f"{found.p_value:.4f}", "Must be under .05"],
        ["Same cluster without the participant (kappa)", interval(found.stability), f"Must reach {MIN_STABILITY}"],
        ["Cluster explained by the stimulus", percent(found.explained_by_stimulus), "Must not pass 50%"],
        ["Cluster explained by the participant", percent(found.explained_by_participant), "High if people keep to one"],
        *running_rows(found, "First decisions that hold to the end", "Real changes and false alarms together"),
    ]
    return [
        "Participants were split five ways, and each part was scored by clusters fitted on the others. Nobody knows "
        "the true strategies, so a running trial's score is compared with the cluster that the whole trial falls in.",
        Table(["Figure", "Value", "Reading"], rows),
        *figures.running_scores(found),
    ]


def running_rows(found: StrategyValidation, first: str, changes: str) -> list[list[str | None]]:
    return [
        ["Trials that reach a decision", percent(found.decided), "At a probability of .95"],
        [first, percent(found.first_decision_holds), ""],
        ["Trials with a change of strategy", percent(found.changed), changes],
        ["Trials that end undecided, as unlike any", percent(found.unlike), "Such gaze gets no label"],
    ]


def interval(estimate: Estimate | None, digits: int | None = None) -> str | None:
    if estimate is None:
        return None
    value, low, high = (
        f"{x:.{digits}f}" if digits else shown(x) for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} ({low} to {high})"
