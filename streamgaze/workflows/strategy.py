"""Training a strategy model."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from streamgaze.arguments import Data, Out, Seed, StudyLike, checked, one_of
from streamgaze.errors import InputError
from streamgaze.models.registry import REGISTRY, methods_of

if TYPE_CHECKING:
    from streamgaze.analysis.collect import Collected
    from streamgaze.results import Training

    _Method = str
else:
    _Method = one_of(*methods_of("strategy"))

_Clusters = Annotated[int, Meta(ge=1, le=10)]
_WITH_LABELS = "stacked"


@checked
def train_strategy(
    data: Data,
    study: StudyLike = None,
    *,
    labels: Data = None,
    method: _Method | None = None,
    clusters: _Clusters | None = None,
    max_clusters: _Clusters = 6,
    names: list[str] | None = None,
    like: Out = None,
    given: list[str] | None = None,
    not_shown: list[str] | None = None,
    repeats: bool = True,
    false_alarms: Annotated[float, Meta(gt=0, le=0.5)] = 0.02,
    outcomes: Data = None,
    table: Out = None,
    out: Out = None,
    seed: Seed = 0,
) -> "Training":
    """Learn known strategies, or find trials that move among the AOIs alike, and test that on people left out.

    Args:
        data: Recordings: a file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file, with the screen and the AOIs.
        labels: Known strategies: a table of participant and label, and of trial where they vary by trial.
        method: Without labels, markov (the default) or kmeans. With labels, stacked.
        clusters: How many clusters there are. By default the data decides.
        max_clusters: The most clusters to try.
        names: Names for the clusters, the largest first. Where there is an earlier model, they go by its clusters.
        like: An earlier model, whose clusters the new ones must match, and whose names they get. By default it is the
            model that is being replaced.
        given: Variables of the display, or `stimulus`. The model takes them into account, and needs them live.
        not_shown: Variables that may go with the clusters, since they are no part of the display.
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
    from streamgaze.analysis.known_labels import read_known_labels, with_labels
    from streamgaze.analysis.sources import warn
    from streamgaze.formats.tables import write_table
    from streamgaze.results import check_model_path
    from streamgaze.workflows.earlier_model import Earlier

    check_model_path(out, table, "strategy")
    settings = {"given": list(dict.fromkeys(given or ())), "repeats": repeats, "false_alarms": false_alarms}
    settings["random_state"] = seed
    if labels is None:
        if method == _WITH_LABELS:
            raise InputError(f"--method {method} learns known strategies. Give it --labels.")
        earlier = Earlier.of(like, out, len(names) if names else clusters, given or [])
        collected = collect(data, study, outcomes=outcomes)
        estimator = REGISTRY[method or "markov"].estimator_class()(clusters, max_clusters=max_clusters, **settings)
        with earlier.matching() as model:
            estimator.set_params(names=names, like=model, not_shown=not_shown or ()).fit(collected.viewings)
        result = _result(estimator, collected.viewings, collected)
        earlier.account_in(result, estimator, collected.viewings)
    else:
        only_without = {"clusters": clusters, "names": names, "like": like, "not-shown": not_shown}
        only_without[f"method {method}"] = None if method == _WITH_LABELS else method
        if strays := [option for option, value in only_without.items() if value]:
            raise InputError(f"--{strays[0]} is for finding clusters, and doesn't go with --labels.")
        label_of = read_known_labels(labels)
        collected = collect(data, study, labels, outcomes=outcomes)
        trials, y, notes = with_labels(collected, label_of)
        warn(notes)
        collected.warnings += notes
        result = _result(REGISTRY[_WITH_LABELS].estimator_class()(**settings).fit(trials, y), trials, collected)
    if out:
        result.save(out)
    if table:
        write_table(result["trials"], Path(table))
    return result


def _result(fitted: Any, trials: list[Any], collected: "Collected") -> "Training":
    from streamgaze.analysis.event_tables import variable_columns
    from streamgaze.analysis.sources import warn
    from streamgaze.report import strategy
    from streamgaze.report.strategy import known
    from streamgaze.results import Training
    from streamgaze.training.strategy.profiles import trial_table

    model, table = fitted.model_, trial_table(fitted, trials, collected.study)
    is_known = "predicted" in table.columns
    taken = [*table.columns, "label"] if is_known else table.columns
    table = table.hstack(variable_columns([trials[n].info for n in table["number"]], taken))
    if left_out := len(trials) - len(table):
        lacking = "no fixation" if is_known else "hardly a fixation in any AOI"
        lacking += f", or no {' or '.join(model.given)}" if model.given else ""
        warn(notes := [f"Left out for having {lacking}: {left_out:,} of the trials."])
        collected.warnings += notes
    if is_known:
        result = Training(
            model=model,
            tables={"trials": table.drop("number").rename({"cluster": "label"})},
            draw=partial(known.known_page, model, trials, table, collected.study),
            findings=known.finding(model),
        )
    else:
        result = Training(
            model=model,
            tables={"trials": table.drop("number")},
            draw=partial(strategy.strategy_page, fitted, trials, table, collected.study),
            findings=strategy.finding(model, fitted.not_shown),
        )
    collected.account_in(result)
    return result
