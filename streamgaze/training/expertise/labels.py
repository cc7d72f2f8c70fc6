"""Matching trials with the labels of their participants."""

from collections.abc import Mapping, Sequence, Set
from typing import TypeVar

from streamgaze.data import TrialData
from streamgaze.errors import TrainingError
from streamgaze.record.near_names import near_matches, some, twins
from streamgaze.record.status import why_left_out

Label = TypeVar("Label", str, float)


def labelled(
    trials: Sequence[TrialData], labels: Mapping[str, Label], left_out: Set[str] = frozenset()
) -> tuple[list[TrialData], list[Label], list[str]]:
    """The trials that count and have fixations and a label, the label of each, and notes on who was left out.

    `left_out` are participants who had further trials, which don't count.
    """
    trials = [trial for trial in trials if trial.has_looks and not why_left_out(trial.info)]
    recorded = {trial.participant for trial in trials}
    if not recorded:
        what = (
            "counts; `streamgaze analyze` gives each one's status"
            if left_out
            else "has a fixation. See what the files hold with `streamgaze inspect`"
        )
        raise TrainingError(f"No trial {what}.")
    unlabelled, unrecorded = recorded - labels.keys(), labels.keys() - recorded - left_out
    if pairs := twins(unlabelled, unrecorded):
        raise TrainingError(
            f"The recordings have {pairs[0][0]!r}, but the labels have {pairs[0][1]!r}. Spell them alike."
        )
    if not recorded & labels.keys():
        raise TrainingError(
            f"No participant has a label. The recordings have {some(recorded)}, and the labels name "
            f"{some(labels) or 'nobody'}. Spell them alike; a file that names no participant goes by its own name."
        )
    uncounted = labels.keys() & left_out - recorded
    groups = {labels[name] for name in recorded & labels.keys()}
    if len(groups) < 2 and (emptied := {labels[name] for name in uncounted} - groups):
        raise TrainingError(
            f"No trial of the group {min(emptied)} counts, so the groups can't be compared. "
            "`streamgaze analyze` gives each trial's status."
        )
    notes = []
    if unlabelled:
        notes.append(f"Left out for want of a label: {some(unlabelled)}.{near_matches(unlabelled, unrecorded)}")
    if unrecorded:
        notes.append(f"Labelled, but without any fixation in these files: {some(unrecorded)}.")
    if uncounted:
        notes.append(f"Labelled, but without any trial that counts: {some(uncounted)}.")
    kept = [trial for trial in trials if trial.participant in labels]
    return kept, [labels[trial.participant] for trial in kept], notes
