"""The report of `train learners`."""

from collections.abc import Mapping
from copy import copy
from itertools import combinations

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster.hierarchy import dendrogram

from streamgaze._util.words import counted
from streamgaze.data import Floats
from streamgaze.features.partitions import agreement
from streamgaze.features.responses import WINDOW
from streamgaze.report.figures import FAINT, INK, PALETTE, SOFT, Picture, colours, drawing
from streamgaze.report.model_steps import steps_to_use
from streamgaze.report.page import Page, Section, Table, name_slots, percent
from streamgaze.training.learners import LearnerProfiles, Learners

_SPACES = {"characteristics": "A: eight characteristics", "components": "B: two components", "roc": "C: ROC space"}
_CHARACTERISTICS = ["Correct", "CV", "d′", "c", "Sensitivity", "Specificity", "False alarms", "Misses"]
_LEAN = 0.1  # the criterion from which a profile is said to favour one answer
_ON_MEASURES = (
    'Adapt the task to a measure and not to a type, as in `when = { learner = "moving_average", below = 0.6 }`.'
)
_ON_BANDS = "If bands are enough for your purpose, train again with `--as-bands`."


def finding(fitted: LearnerProfiles) -> list[str]:
    """The headline, then its grounds."""
    model, validation = fitted.model_, fitted.model_.validation
    people, count = f"{validation.n_participants:,} learners", len(model.labels)
    if validation.p_value <= 0.05:
        lines = [f"The {people} fall into {count} distinct profiles.", validation.summary]
    else:
        lines = [f"The {people} show no distinct types: read their {count} profiles as bands of one crowd."]
        lines.append(validation.summary)
        lines.append(
            "As asked, the live score chooses a label all the same."
            if fitted.as_bands
            else "Live, the measures and probabilities are given but no label is chosen. To have one, pass --as-bands."
        )
    if fitted.left_out_:
        some = ", ".join(fitted.left_out_[:6]) + (" and others" if len(fitted.left_out_) > 6 else "")
        lines.append(f"Left out for want of a signal, a lure or a correct answer: {some}.")
    return lines


def descriptions(fitted: LearnerProfiles) -> list[str]:
    """A line on each profile."""
    return [
        f"{name}: {counted(row['n'], 'learner')}, {percent(row['mean_correct'])} correct, {_lean(row['criterion'])}"
        for name, row in zip(fitted.model_.labels, fitted.profiles().iter_rows(named=True), strict=True)
    ]


def learners_page(fitted: LearnerProfiles, learners: Learners, others: Mapping[str, Mapping[str, str]]) -> Page:
    """`others` are further partitions of the participants, by name, to compare the clusterings with."""
    names, fitted = fitted.model_.labels, copy(fitted)
    fitted.model_ = replace(fitted.model_, labels=name_slots(len(names)))
    (headline, *details), model, table = finding(fitted), fitted.model_, fitted.table_
    curves = [_moving_average(learners, participant) for participant in table["participant"]]
    sections = [
        Section("The profiles", [_profile_table(fitted), _roc(fitted), _characteristics(fitted)]),
        Section("Learning curves", _learning(fitted, curves)),
        Section("How many, and how distinct", [_separation_table(fitted), _dendrograms(fitted)]),
        Section("The three clusterings", [_clusterings(fitted), _agreement_table(fitted, others)]),
        Section("Principal components", [_loadings_table(fitted)]),
    ]
    facts: dict[str, object] = {
        "learners": len(table),
        "responses": int(table["n_responses"].sum()),
        "profiles": len(model.labels),
        "silhouette": model.validation.silhouette,
        "silhouette of one crowd": "{:.2f}–{:.2f}".format(*model.validation.baseline),
    }
    distinct = model.validation.p_value <= 0.05
    condition = f'score = "NAME", label = "{model.labels[-1]}"'
    steps = steps_to_use(condition) if distinct or fitted.as_bands else [_ON_MEASURES, _ON_BANDS]
    return Page("Learner profiles", headline, "good" if distinct else "warning", details, facts, sections, names, steps)


def _lean(criterion: float) -> str:
    return "no clear lean" if abs(criterion) < _LEAN else 'leans to "yes"' if criterion < 0 else 'leans to "no"'


def _moving_average(learners: Learners, participant: str) -> Floats:
    correct = np.array([answer.signal == answer.response for answer in learners[participant]])
    return sliding_window_view(correct, WINDOW).mean(axis=1) if len(correct) >= WINDOW else np.empty(0)


def _profile_table(fitted: LearnerProfiles) -> Table:
    columns = ["n", "mean_correct", "kappa", "sensitivity", "specificity", "d_prime", "criterion"]
    figures = fitted.profiles().select(columns).iter_rows()
    return Table(
        ["Profile", "Learners", "Accuracy", "Kappa", "Sensitivity", "Specificity", "d′", "c", "Bias"],
        [[name, *row, _lean(row[-1])] for name, row in zip(fitted.model_.labels, figures, strict=True)],
        f"From each profile's mean confusion matrix, under clustering {_SPACES[fitted.space]}. Kappa is accuracy "
        "beyond chance.",
    )


def _dots(fitted: LearnerProfiles, space: str) -> dict:
    labels = fitted.clusterings_[space].labels
    return {"c": [PALETTE[n] for n in labels], "s": 22, "lw": 0, "alpha": 0.85, "rasterized": len(labels) > 300}


def _roc(fitted: LearnerProfiles) -> Picture:
    model, table = fitted.model_, fitted.table_
    caption = "Each learner in ROC space, on the territory of each profile. The diagonal is guessing."
    with drawing(caption, half=True, height_in=4.2, legend=colours(model.labels)) as picture:
        (axes,) = picture.axes
        cells, shades = [list(map(int, row)) for row in model.territory], ListedColormap(PALETTE)
        axes.imshow(
            cells, cmap=shades, vmin=-0.5, vmax=len(PALETTE) - 0.5, alpha=0.1, origin="lower", extent=(0, 1, 0, 1)
        )
        axes.plot([0, 1], [0, 1], "--", color=SOFT, lw=0.8)
        axes.scatter(table["false_alarm_rate"], table["sensitivity"], clip_on=False, **_dots(fitted, fitted.space))
        axes.set(xlabel="False-alarm rate", ylabel="Hit rate")
    return picture


def _characteristics(fitted: LearnerProfiles) -> Picture:
    labels, names = fitted.clusterings_[fitted.space].labels, fitted.model_.labels
    caption = "Each profile's mean on the eight characteristics, in standard deviations from everyone's."
    with drawing(caption, half=True, height_in=4.2, legend=colours(names)) as picture:
        (axes,) = picture.axes
        rows, height = np.arange(len(_CHARACTERISTICS)), 0.8 / len(names)
        for n in range(len(names)):
            axes.barh(rows - 0.4 + n * height, fitted.scores_[labels == n].mean(axis=0), height, align="edge")
        axes.axvline(0, color=SOFT, lw=0.8)
        axes.set_yticks(rows, _CHARACTERISTICS)
        axes.set(xlabel="z-score", ylim=(len(rows) - 0.5, -0.5))
    return picture


def _learning(fitted: LearnerProfiles, curves: list[Floats]) -> list[Picture]:
    length = int(np.quantile([len(curve) for curve in curves], 0.9))
    if length < 2:
        return []
    rows = np.ma.masked_all((len(curves), length))
    for row, curve in zip(rows, curves, strict=True):
        row[: len(curve)] = curve[:length]
    labels, names = fitted.clusterings_[fitted.space].labels, fitted.model_.labels
    caption = f"The share correct of the last {WINDOW} responses, averaged over each profile."
    with drawing(caption, half=True, height_in=3.4, legend=colours(names)) as means:
        for n in range(len(names)):
            means.axes[0].plot(WINDOW + np.arange(length), rows[labels == n].mean(axis=0), lw=1.4)
        means.axes[0].axhline(0.5, color=FAINT, lw=0.8, zorder=0)
        means.axes[0].set(xlabel="Response", ylabel="Share correct", ylim=(min(0.4, means.axes[0].get_ylim()[0]), 1.02))
    caption = "The same for each learner, the most accurate at the top."
    with drawing(caption, half=True, height_in=3.6) as ranked:
        (axes,) = ranked.axes
        shades = LinearSegmentedColormap.from_list("", [PALETTE[4], "white", INK])
        order, extent = np.argsort(-fitted.scores_[:, 0]), (WINDOW - 0.5, WINDOW + length - 0.5, len(rows) + 0.5, 0.5)
        image = axes.imshow(rows[order], cmap=shades, vmin=0, vmax=1, aspect="auto", extent=extent)
        axes.figure.colorbar(image, label="Share correct", aspect=30)
        axes.locator_params(integer=True)
        axes.set(xlabel="Response", ylabel="Learner, by rank")
    return [means, ranked]


def _separation_table(fitted: LearnerProfiles) -> Table:
    rows = [
        [
            _SPACES[space],
            len(found.centres),
            found.silhouettes[0],
            "{:.2f}–{:.2f}".format(*found.baseline),
            f"{found.p_value:.3f}",
        ]
        for space, found in fitted.clusterings_.items()
    ]
    return Table(
        ["Clustering", "Clusters", "Silhouette", "One crowd", "p"],
        rows,
        "K-means cuts any crowd into clusters. “One crowd” is the silhouette that nine in ten samples get when "
        "they are drawn from one crowd without types that does as well, and are clustered in the same way.",
    )


def _dendrograms(fitted: LearnerProfiles) -> Picture:
    caption = "The last 30 merges of Ward's method. The dashed line cuts at the number of clusters that k-means got."
    with drawing(caption, panels=3, height_in=2.8) as picture:
        for axes, (space, found) in zip(picture.axes, fitted.clusterings_.items(), strict=True):
            tree = dendrogram(found.merges, 31, "lastp", no_plot=True)
            axes.plot(np.transpose(tree["icoord"]), np.transpose(tree["dcoord"]), color=SOFT, lw=1)
            axes.axhline(found.merges[-len(found.centres) :, 2][:2].mean(), color=PALETTE[4], ls="--", lw=1)
            axes.set(title=_SPACES[space], xticks=[], ylim=(0, None))
        picture.axes[0].set_ylabel("Ward's distance")
    return picture


def _clusterings(fitted: LearnerProfiles) -> Picture:
    points = fitted.scores_ @ fitted.clusterings_["components"].weights
    caption = "The learners on the two rotated components, coloured by each clustering in order of accuracy."
    with drawing(caption, panels=3, height_in=3, sharey=True) as picture:
        for axes, space in zip(picture.axes, fitted.clusterings_, strict=True):
            axes.scatter(*points.T, **_dots(fitted, space))
            axes.set(title=_SPACES[space], xlabel="Component 1")
        picture.axes[0].set_ylabel("Component 2")
    return picture


def _agreement_table(fitted: LearnerProfiles, others: Mapping[str, Mapping[str, str]]) -> Table:
    people = fitted.table_["participant"]
    ours = [(_SPACES[key], dict(zip(people, c.labels, strict=True))) for key, c in fitted.clusterings_.items()]
    pairs = [*combinations(ours, 2), *((one, other) for other in others.items() for one in ours)]
    return Table(
        ["Partition", "Against", "Learners", "Rand", "Adjusted Rand", "Jaccard", "Variation (nats)"],
        [[a, b, *agreement(first, second)] for (a, first), (b, second) in pairs],
        "Rand and Jaccard are 1 for equal partitions, and the variation of information is 0. Rand is high even for "
        "unrelated ones; the adjusted index is then near 0.",
    )


def _loadings_table(fitted: LearnerProfiles) -> Table:
    first, second = (fitted.loadings_**2).sum(axis=0) / fitted.scores_.var(axis=0, ddof=1).sum()
    return Table(
        ["Characteristic", "Component 1", "Component 2"],
        [[name, *row] for name, row in zip(_CHARACTERISTICS, fitted.loadings_, strict=True)],
        f"Loadings after varimax rotation. The components hold {percent(first)} and {percent(second)} of the variance.",
    )
