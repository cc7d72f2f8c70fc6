"""Learning what experts look at."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from streamgaze.arguments import Data, Out, Seed, StudyLike, checked
from streamgaze.errors import InputError, TrainingError
from streamgaze.settings.parsing import choices

if TYPE_CHECKING:
    from streamgaze.results import Training

_DEFAULT_GROUP = "expert"


@checked
def train_reference(
    data: Data,
    study: StudyLike = None,
    *,
    labels: Data = None,
    group: str | None = None,
    share: Annotated[float, Meta(ge=0.5, le=1)] = 0.75,
    regions: str | int | None = None,
    out: Out = None,
    seed: Seed = 0,
) -> "Training":
    """Learn where experts look on each stimulus, how long and how soon, for feedback to trainees.

    The result's table `places` has the experts' measures. `trials` and `participants` have everyone's coverage of a
    reference that was made without them.

    Args:
        data: Recordings: a file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file, with the screen and the AOIs.
        labels: A table of participant and label. Without it, everyone is an expert.
        group: The experts' label; expert by default. The other groups are compared with them.
        share: A place is the experts' if at least this share of them looked at it.
        regions: Learn regions on a stimulus without AOIs (auto, the default), on all (learn), on none (none), or
            this many on each.
        out: A JSON file to save the model to. Its report goes beside it.
        seed: Makes the random choices repeatable.

    Example:
        >>> import streamgaze as sg
        >>> result = sg.train_reference("pilot.csv", "study.toml", labels="labels.csv", group="expert")
        >>> result["participants"]["label"].unique().sort().to_list()
        ['expert', 'novice']
        >>> result.save("experts.json")
    """
    from streamgaze.analysis.collect import collect
    from streamgaze.analysis.sources import warn
    from streamgaze.formats.tables import read_labels
    from streamgaze.results import Training, check_model_path
    from streamgaze.training.expertise.labels import labelled

    check_model_path(out, kind="reference")
    if labels is None and group is not None:
        raise InputError(f"Nothing says who is in the group {group!r}. Give --labels too, or leave --group out.")
    label_of = None if labels is None else read_labels(labels)
    experts = _experts(group, sorted(set(label_of.values()))) if label_of else _DEFAULT_GROUP
    collected = collect(data, study, labels)
    label_of = label_of or {trial.participant: experts for trial in collected.viewings if trial.looks}
    trials, y, notes = labelled(collected.viewings, label_of, set(collected.left_out["participant"]))

    from streamgaze.report.reference import findings, reference_page
    from streamgaze.training.reference import ExpertReference

    screen = collected.study.settings.screen
    fitted = ExpertReference(experts, share, "auto" if regions is None else regions, screen, seed).fit(trials, y)
    warn(notes := notes + fitted.notes_)
    tables = {"places": fitted.places_, "trials": fitted.trials_, "participants": fitted.participants_}
    result = Training(model=fitted.model_, tables=tables, draw=partial(reference_page, fitted, collected.study, notes))
    result.findings, result.warnings = findings(fitted), notes
    collected.account_in(result)
    if out:
        result.save(out)
    return result


def _experts(group: str | None, known: list[str]) -> str:
    """The label as the table spells it."""
    wanted = {group.strip().casefold()} if group else {_DEFAULT_GROUP, f"{_DEFAULT_GROUP}s"}
    if found := [label for label in known if label.casefold() in wanted or (len(known) == 1 and not group)]:
        return found[0]
    name = group or _DEFAULT_GROUP
    raise TrainingError(f"Nobody is labelled {name!r}. Name the experts' label with --group. {choices(name, known)}")
