"""Training learner profiles."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from streamgaze.arguments import Data, Out, Seed, StudyLike, checked

if TYPE_CHECKING:
    from streamgaze.results import Training

_Clusters = Annotated[int, Meta(ge=2, le=10)]


@checked
def train_learners(
    data: Data,
    study: StudyLike = None,
    *,
    space: Literal["characteristics", "components", "roc"] = "characteristics",
    clusters: _Clusters | None = None,
    max_clusters: _Clusters = 6,
    names: list[str] | None = None,
    as_bands: bool = False,
    partitions: Data = (),
    table: Out = None,
    out: Out = None,
    seed: Seed = 0,
) -> "Training":
    """Find types of learner in yes/no responses. The result has the tables `participants` and `profiles`.

    Args:
        data: Tables of participant, signal and response, or recordings of a task that sent them.
        study: A study, or its file, if the recordings need one.
        space: Which of the three clusterings becomes the model. The report has all.
        clusters: How many profiles there are. By default Ward's method decides.
        max_clusters: The most profiles to try.
        names: Names for the profiles, the most accurate first.
        as_bands: Choose labels live even if the profiles are only bands of one crowd.
        partitions: A list of tables of labels, or of trials' strategies, to compare the profiles with.
        table: A new file for the table `participants`, which has everyone's measures and profile.
        out: A JSON file to save the model to. Its report goes beside it.
        seed: Makes the random choices repeatable.

    Example:
        >>> import streamgaze as sg
        >>> result = sg.train_learners("responses.csv", clusters=2)
        >>> len(result["profiles"])
        2
    """
    from streamgaze.analysis.collect import collect
    from streamgaze.analysis.sources import warn
    from streamgaze.formats.tables import write_table
    from streamgaze.formats.tables.partitions import read_partition
    from streamgaze.formats.text import path_of, source_of
    from streamgaze.record.near_names import near_matches, some
    from streamgaze.results import Training, check_model_path

    check_model_path(out, table, "learners")
    sources = [source_of(each, f"partition_{n}") for n, each in enumerate(partitions, 1)]
    others = {"/".join(path_of(source).parts[-2:]).lstrip("/"): read_partition(source) for source in sources}
    collected = collect(data, study, *sources)
    notes = [
        f"{name} has no group for {some(lacking)}.{near_matches(lacking, groups.keys() - collected.responses.keys())}"
        for name, groups in others.items()
        if (lacking := collected.responses.keys() - groups.keys())
    ]
    warn(notes)

    from streamgaze.report.learners import descriptions, finding, learners_page
    from streamgaze.training.learners import LearnerProfiles

    fitted = LearnerProfiles(clusters, space=space, max_clusters=max_clusters, names=names, random_state=seed)
    fitted.set_params(as_bands=as_bands).fit(collected.responses)
    result = Training(
        model=fitted.model_,
        tables={"participants": fitted.table_, "profiles": fitted.profiles()},
        draw=partial(learners_page, fitted, collected.responses, others),
        findings=[*finding(fitted), *descriptions(fitted)],
        warnings=notes,
    )
    collected.account_in(result)
    if out:
        result.save(out)
    if table:
        write_table(fitted.table_, Path(table))
    return result
