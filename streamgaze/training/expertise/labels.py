"""Matching trials with the labels of their participants."""

from collections.abc import Iterable, Mapping, Sequence

from streamgaze.data import TrialData
from streamgaze.errors import TrainingError


def labelled(trials: Sequence[TrialData], labels: Mapping[str, str]) -> tuple[list[TrialData], list[str], list[str]]:
    """The trials that have fixations and a label, the label of each, and notes on who was left out."""
    recorded = {trial.participant for trial in trials if trial.looks}
    if not recorded:
        raise TrainingError("No trial has a fixation. See what the files hold with `streamgaze inspect`.")
    if not recorded & labels.keys():
        raise TrainingError(
            f"No participant has a label. The recordings have {_some(recorded)}, and the labels name "
            f"{_some(labels) or 'nobody'}. Spell them alike; a file that names no participant goes by its own name."
        )
    unlabelled, unrecorded = recorded - labels.keys(), labels.keys() - recorded
    spelt = {_plain(name): name for name in unrecorded}
    if twins := sorted(name for name in unlabelled if _plain(name) in spelt):
        raise TrainingError(
            f"The recordings have {twins[0]!r}, but the labels have {spelt[_plain(twins[0])]!r}. Spell them alike."
        )
    notes = []
    if unlabelled:
        notes.append(f"Left out for want of a label: {_some(unlabelled)}.")
    if unrecorded:
        notes.append(f"Labelled, but without any fixation in these files: {_some(unrecorded)}.")
    kept = [trial for trial in trials if trial.looks and trial.participant in labels]
    return kept, [labels[trial.participant] for trial in kept], notes


def _plain(name: str) -> str:
    """As a spreadsheet or a hurried typist might leave it."""
    return name.casefold().lstrip("0")


def _some(names: Iterable[str], most: int = 6) -> str:
    names = sorted(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
