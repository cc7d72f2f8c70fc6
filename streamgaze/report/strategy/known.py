"""The report of `train strategy --labels`: how well known strategies are told apart, and by what."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from streamgaze.data import TrialData
from streamgaze.models.stacked import StackedModel
from streamgaze.models.strategy import STIMULUS
from streamgaze.report.page import Block, Page, Section, Table, name_slots, percent
from streamgaze.report.strategy import (
    UNDECIDED,
    explained_table,
    facts_of,
    figures,
    interval,
    measures,
    running_rows,
    strategy_steps,
)
from streamgaze.study import Study
from streamgaze.training.strategy.known_validation import LEAST_AUC
from streamgaze.training.strategy.variables import MOST_EXPLAINED

_SELDOM = 0.5  # of trials that reach a label
_MOST_FEATURES, _MOST_PARTICIPANTS = 4, 12


def finding(model: StackedModel) -> list[str]:
    """The result in plain words: a headline, then what it means for live use."""
    found, count = model.validation, len(model.labels)
    assert found.accuracy is not None
    if not found.reliable:
        return [f"This model can't be relied on to tell the {count} strategies apart.", found.summary, UNDECIDED]
    lines = [
        f"Gaze tells the {count} strategies apart: {percent(found.accuracy.value)} of new participants' trials were "
        f"right, where chance is {percent(1 / count)}.",
        f"While they ran, {percent(found.decided)} of those trials reached a label",
    ]
    if found.first_decision_holds is not None:
        lines[1] += f", and {percent(found.first_decision_holds)} of the first labels were right"
    lines[1] += ". So a trigger will seldom fire." if (found.decided or 0) < _SELDOM else "."
    if any(row.variable == STIMULUS and row.of_two > MOST_EXPLAINED for row in found.explained_by_variables):
        lines.append("The strategies were used on different stimuli, so the model may have learnt those instead.")
    return lines


def known_page(model: StackedModel, given: Sequence[TrialData], trials: pl.DataFrame, study: Study) -> Page:
    """`trials` is the `trial_table` of the `given` trials, with their variables."""
    names, model = model.labels, replace(model, labels=name_slots(len(model.labels)))
    trials = trials.with_columns(pl.col("cluster", "predicted").replace(names, model.labels))
    headline, *details = finding(model)
    members = {label: trials.filter(cluster=label) for label in model.labels}
    maps = figures.transition_maps(model, given, members, "strategy") if len(model.roles) > 1 else None
    sections = [
        Section("On people it had not seen", _held_out(model, members)),
        Section("What tells them apart", [_marks(model), maps]),
        Section("Typical trials", figures.typical_trials(given, members, study) if maps else []),
        Section("Measures and outcomes", measures(trials, members, "strategy")),
        Section("Participants", [_participants(trials)]),
        Section("What the variables explain", [explained_table(model.validation, "strategy")]),
    ]
    good = model.validation.reliable and (model.validation.decided or 0) >= _SELDOM
    page = Page(
        "Strategy model", headline, "good" if good else "warning", details, facts_of(model, trials), sections, names
    )
    page.next_steps = strategy_steps(model, "Check that participants followed the strategy that their label names.")
    return page


def _held_out(model: StackedModel, members: figures.Members) -> list[Block]:
    found = model.validation
    rows: list[list[str | None]] = [
        ["Trials right at their end", interval(found.accuracy, 2), "Each strategy weighs the same"],
        ["AUC, each strategy against the rest", interval(found.auc, 2), f"Its interval must lie above {LEAST_AUC}"],
        ["p of that AUC, by shuffling labels", f"{found.p_value:.3f}", "Must be under .05"],
        *running_rows(found, "First labels that are right", "False alarms, if everyone kept to their strategy"),
    ]
    confusion = [
        [label, len(own), *(percent(own.filter(predicted=other).height / len(own)) for other in members)]
        for label, own in members.items()
    ]
    return [
        "Participants were split five ways, and each part was scored by a model that was fitted on the others.",
        Table(["Figure", "Value", "Reading"], rows, "In brackets: the 95% interval, from resampling participants."),
        Table(["Label", "Trials", *(f"Taken for {label}" for label in members)], confusion),
        *figures.running_scores(found, known=True),
    ]


def _marks(model: StackedModel) -> Table:
    transitions = figures.telling_transitions(model) if model.chain_weight else [[] for _ in model.labels]
    rows = []
    for label, weights, own in zip(model.labels, model.statistic_weights, transitions, strict=True):
        strongest = sorted(weights, key=lambda name: -np.abs(weights[name]))[:_MOST_FEATURES]
        statistics = [f"{name} ({'high' if weights[name] > 0 else 'low'})" for name in strongest if weights[name]]
        rows.append([label, ", ".join(own) or None, ", ".join(statistics) or None])
    return Table(["Strategy", "Transitions that mark it", "Fixation statistics that mark it"], rows)


def _participants(trials: pl.DataFrame) -> Table:
    right = (pl.col("cluster") == pl.col("predicted")).mean().alias("right")
    people = trials.group_by("participant", "cluster").agg(pl.len(), right).sort("right", "participant", "cluster")
    rows = [[name, label, count, percent(share)] for name, label, count, share in people.rows()]
    caption = "The worst first. Someone whose trials are mostly wrong may not have followed the instruction."
    return Table(["Participant", "Label", "Trials", "Right"], rows, caption, _MOST_PARTICIPANTS)
