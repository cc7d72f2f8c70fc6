"""Training an expertise model."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from streamgaze.arguments import Data, Out, Seed, StudyLike, checked, one_of
from streamgaze.errors import FileFormatError, InputError, OutputError
from streamgaze.models.registry import REGISTRY, methods_of

if TYPE_CHECKING:
    from streamgaze.results import Training

    _Method = str
else:
    _Method = one_of(*methods_of("expertise"), "all")

_Count = Annotated[int, Meta(ge=1, le=100)]
_PARAMETERS = {"neighbours": "n_neighbors", "features": "n_features"}


@checked
def train_expertise(
    data: Data,
    study: StudyLike = None,
    *,
    labels: Data,
    method: _Method = "logistic",
    regions: str | int | None = None,
    regions_out: Out = None,
    length: bool = True,
    kernel: Literal["linear", "rbf", "sigmoid"] | None = None,
    neighbours: _Count | None = None,
    normalisation: Literal["z0", "z1", "z2", "z3"] | None = None,
    selection: Literal["t", "forward"] | None = None,
    features: _Count | None = None,
    metric: Literal["length", "direction"] | None = None,
    order: Annotated[int, Meta(ge=1, le=5)] | None = None,
    folds: Annotated[int, Meta(ge=2)] = 5,
    repeats: Annotated[int, Meta(ge=1, le=1000)] | None = None,
    permutations: Annotated[int, Meta(ge=19, le=10_000)] | None = None,
    out: Out = None,
    seed: Seed = 0,
) -> "Training":
    """Learn to tell labelled groups apart, and test that on participants who were left out.

    The result's table `participants` has each person's probabilities, from a model that had not seen them.

    Args:
        data: Recordings: a file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file, with the screen and the AOIs.
        labels: A table of participant and label.
        method: What to learn from. `all` ranks the others on the same folds, and keeps the best.
        regions: Learn regions if there are no AOIs (auto, the default), in their place (learn), never (none), or
            this many for each stimulus.
        regions_out: An AOI file for the regions that are learnt from the fixations.
        length: For logistic: whether a complete trial's length counts. Turn it off if trials will end otherwise than
            in training.
        kernel: For svm; linear by default.
        neighbours: For knn; 3 by default.
        normalisation: For svm and knn: none, or z-scores over all data (the default), the participant's trials, or
            the trial.
        selection: How svm and knn select features; by the t-statistic by default.
        features: How many features svm and knn select; 10 by default.
        metric: How the scanpath method compares saccades; by length by default.
        order: The order of the Markov chains that the distance method compares; 1 by default.
        folds: How many parts the participants are split into. As many as there are people leaves one out.
        repeats: How often to deal the folds. By default, until the verdict no longer hangs on the seed.
        permutations: For an exact test, repeat the whole validation this often on shuffled labels.
        out: A JSON file to save the model to. Its report goes beside it.
        seed: Makes the random choices repeatable.

    Example:
        >>> import streamgaze as sg
        >>> result = sg.train_expertise("pilot.csv", "study.toml", labels="labels.csv")
        >>> result.model.labels
        ['expert', 'novice']
        >>> result.save("my-expertise.json")
    """
    from streamgaze.analysis.collect import collect
    from streamgaze.analysis.sources import warn
    from streamgaze.formats.tables import read_labels
    from streamgaze.results import Training, check_model_path, report_path
    from streamgaze.training.expertise.labels import labelled

    check_model_path(out, kind="expertise")
    if regions_out:
        _check_regions_path(Path(regions_out), [Path(out), report_path(Path(out))] if out else [])
    label_of = read_labels(labels)
    collected = collect(data, study, labels, measures=True)
    trials, y, notes = labelled(collected.viewings, label_of, set(collected.left_out["participant"]))
    warn(notes)

    from streamgaze.report.expertise import expertise_page, finding
    from streamgaze.training.expertise.region_aois import write_regions
    from streamgaze.training.expertise.regions import learn_regions
    from streamgaze.training.expertise.validation import train_best

    options = {"regions": regions, "kernel": kernel, "neighbours": neighbours, "normalisation": normalisation}
    options |= {"selection": selection, "features": features, "metric": metric, "order": order}
    options |= {"length": None if length else False}
    trained = train_best(_estimators(method, options, seed), trials, y, folds, permutations or 0, seed, repeats)
    draw = partial(expertise_page, trained, collected.study, notes)
    result = Training(model=trained.model, tables={"participants": trained.participant_table()}, draw=draw)
    result.findings, result.warnings = finding(trained), notes
    collected.account_in(result)
    if out:
        result.save(out)
    if regions_out:
        learnt = trained.model.regions or learn_regions(trials, seed=seed)[0]
        write_regions(Path(regions_out), learnt, collected.study.settings.screen)
    return result


def _check_regions_path(path: Path, taken: list[Path]) -> None:
    """Earlier learnt regions may be replaced, and nothing else may."""
    from streamgaze.formats.aois.files import read_aois

    if path.resolve() in [other.resolve() for other in taken]:
        raise OutputError("--regions-out needs a name of its own.")
    if not path.is_file() or not path.stat().st_size:
        return
    with suppress(FileFormatError):
        if all(aoi.shape == "polygon" and re.search(r"region\d+$", aoi.name) for aoi in read_aois(path)):
            return
    raise OutputError(f"The regions would overwrite {path}, which holds something else. Give them another name.")


def _estimators(method: str, options: dict[str, Any], seed: int) -> dict[str, Any]:
    """Each method that was asked for, with the options that apply to it."""
    names = methods_of("expertise") if method == "all" else [method]
    estimators = {name: REGISTRY[name].estimator_class()(random_state=seed) for name in names}
    for option, value in options.items():
        name = _PARAMETERS.get(option, option)
        if value is not None:
            if not (takers := [estimator for estimator in estimators.values() if name in estimator.get_params()]):
                raise InputError(f"--{'no-' * (value is False)}{option} doesn't apply to --method {method}.")
            for estimator in takers:
                estimator.set_params(**{name: value})
    return estimators
