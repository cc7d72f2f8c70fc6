"""Each trial's known strategy, from a table of labels by participant, or by trial, session or stimulus too."""

from streamgaze.analysis.collect import Collected
from streamgaze.analysis.outcomes import join_outcomes
from streamgaze.arguments import Data
from streamgaze.data import TrialData
from streamgaze.errors import FileFormatError
from streamgaze.formats.tables import check_spelling, read_labels
from streamgaze.formats.tables.outcomes import Outcomes, read_outcomes
from streamgaze.formats.text import key_of, source_of
from streamgaze.training.expertise.labels import labelled

Labels = dict[str, str] | Outcomes


def read_known_labels(source: Data) -> Labels:
    """By participant; or else rows with the one value `label`, which find their trials as outcomes do."""
    table = read_outcomes(source_of(source, "labels"))
    if table.keys == ["participant"]:
        return read_labels(source)
    spellings: dict[str, str] = {}
    for row in table.rows:
        value = next((value for name, value in row.values.items() if key_of(name) == "label"), None)
        row.values = {} if value is None else {"label": str(value)}
        if value is not None:
            check_spelling(table.path, str(value), spellings)
    if not spellings:
        raise FileFormatError(f"{table.path} labels no trial. Give it the columns participant, trial and label.")
    return table


def with_labels(collected: Collected, labels: Labels) -> tuple[list[TrialData], list[str], list[str]]:
    """The trials that count and have a label, the label of each, and notes on what was left out."""
    if isinstance(labels, dict):
        return labelled(collected.viewings, labels, set(collected.left_out["participant"]))
    # A row that names only its participant holds for those of their trials that have no row of their own.
    general = [row for row in labels.rows if list(row.keys) == ["participant"]]
    specific = [row for row in labels.rows if list(row.keys) != ["participant"]]
    tables = [
        Outcomes(labels.path, keys, rows, False) for keys, rows in [(["participant"], general), (labels.keys, specific)]
    ]
    found, notes = join_outcomes(collected.records, [table for table in tables if table.rows], "label")
    trials = [trial for trial in collected.viewings if found.get(id(trial.info))]
    if blank := sum(found.get(id(trial.info)) == {} for trial in collected.viewings):
        notes.append(f"Left out for an empty label: {blank:,} of the trials.")
    return trials, [str(found[id(trial.info)]["label"]) for trial in trials], notes
