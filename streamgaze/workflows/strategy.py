"""Training a strategy model."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from streamgaze.arguments import Data, Out, Seed, StudyLike, checked, one_of
from streamgaze.models.registry import REGISTRY, methods_of

if TYPE_CHECKING:
    from streamgaze.results import Training

    _Method = str
else:
    _Method = one_of(*methods_of("strategy"))

_Clusters = Annotated[int, Meta(ge=1, le=10)]


@checked
def train_strategy(
    data: Data,
    study: StudyLike = None,
    *,
    method: _Method = "markov",
    clusters: _Clusters | None = None,
    max_clusters: _Clusters = 6,
    names: list[str] | None = None,
    repeats: bool = True,
    false_alarms: Annotated[float, Meta(gt=0, le=0.5)] = 0.02,
    outcomes: Data = None,
    table: Out = None,
    out: Out = None,
    seed: Seed = 0,
) -> "Training":
    """Find groups of trials that move among the AOIs alike, and test them on participants who were left out.

    Args:
        data: Recordings: a file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file, with the screen and the AOIs.
        method: How trials are clustered.
        clusters: How many strategies there are. By default the data decides.
        max_clusters: The most clusters to try.
        names: Names for the clusters, the largest first.
        repeats: Whether looking at an AOI again counts as a transition.
        false_alarms: The share of trials that may report a false change of strategy. More finds true ones sooner.
        outcomes: Tables with a row for each trial, such as PsychoPy's logs. Their columns become variables.
        table: A new file for the table `trials`, which has each trial's cluster and measures.
        out: A JSON file to save the model to. Its report goes beside it.
        seed: Makes the random choices repeatable.

    Example:
        >>> import streamgaze as sg
        >>> result = sg.train_strategy("pilot.csv", "study.toml", clusters=2)
        >>> result.model.labels
        ['cluster_1', 'cluster_2']
        >>> result.save("my-strategy.json")
    """
    from streamgaze.analysis.collect import collect
    from streamgaze.analysis.event_tables import variable_columns
    from streamgaze.formats.tables import write_table
    from streamgaze.results import Training, check_model_path

    check_model_path(out, table, "strategy")
    collected = collect(data, study, outcomes=outcomes)

    from streamgaze.report.strategy import finding, strategy_page
    from streamgaze.training.strategy.profiles import trial_table

    fitted = REGISTRY[method].estimator_class()(clusters, max_clusters=max_clusters, names=names, random_state=seed)
    fitted.set_params(repeats=repeats, false_alarms=false_alarms).fit(collected.viewings)
    trials = trial_table(fitted, collected.viewings, collected.study)
    trials = trials.hstack(variable_columns([collected.viewings[n].info for n in trials["number"]], trials.columns))
    result = Training(
        model=fitted.model_,
        tables={"trials": trials.drop("number")},
        draw=partial(strategy_page, fitted, collected.viewings, trials, collected.study),
        findings=finding(fitted.model_),
    )
    collected.account_in(result)
    if out:
        result.save(out)
    if table:
        write_table(result["trials"], Path(table))
    return result
