"""What the reports of `train expertise` and `train skill` share: the folds, chance, and what moves a score."""

from collections import defaultdict
from collections.abc import Iterable

from streamgaze._util.words import counted
from streamgaze.data import TrialData
from streamgaze.events import Reason
from streamgaze.models.base import GazeModel
from streamgaze.report.figures import FAINT, INK, Picture, drawing, short
from streamgaze.training.expertise.metrics import N_RESAMPLES
from streamgaze.training.expertise.repeats import HeldOut

MOST_ROWS = 12
FIRST_REPEAT = "These scores are from the first dealing of the folds. A trial that has ended keeps its final score."


def how_dealt(held_out: HeldOut) -> str:
    times = f"{len(held_out.trials)} times over" if len(held_out.trials) > 1 else "once"
    return (
        f"were dealt into {counted(held_out.n_folds, 'fold')}, {times}. Each was scored by models whose weights and "
        "calibration came from the other folds alone."
    )


def close_call(held_out: HeldOut) -> list[str]:
    if held_out.settled:
        return []
    return [
        f"This is a close call: after {counted(len(held_out.trials), 'repeat')} of the folds, the result is still so "
        "near the bar that another seed could put it on the other side. More participants would settle it."
    ]


def chance_picture(held_out: HeldOut, figure: str, shuffled: str) -> Picture:
    chance = held_out.ranking.chance
    how = "dealt at random" if len(chance) == N_RESAMPLES else "shuffled and the model trained again"
    caption = f"The participants' {figure} against what it would be with the {shuffled} {how}."
    with drawing(caption, half=True, legend={"found": INK, "by chance": FAINT}) as picture:
        axes = picture.axes[0]
        axes.hist(chance.clip(0, 1), 25, range=(0, 1), color=FAINT)
        axes.axvline(held_out.ranking.found, color=INK)
        axes.set(xlim=(0, 1.02), xlabel=figure[0].upper() + figure[1:], yticks=[])
        axes.spines["left"].set_visible(False)
    return picture


def seen_axis(picture: Picture, held_out: HeldOut) -> list[int]:
    """Label the x axis with the cuts, evenly spaced, and then the whole trial. Return their places."""
    cuts = [f"{cut:g}" for cut in held_out.cuts.at]
    axes, places = picture.axes[0], list(range(len(cuts) + 1))
    axes.set_xticks(places, [*cuts, "all"], size=8)
    axes.set(xlabel=seen_unit(held_out))
    axes.grid(axis="y")
    return places


def seen_unit(held_out: HeldOut) -> str:
    return "Seconds seen" if held_out.cuts.timed else "Fixations seen"


def final_reasons(model: GazeModel, trial: TrialData) -> list[Reason]:
    scorer = model.scorer(trial.stimulus)
    scorer.take_measures(trial.measures)
    for fixation in trial.looks:
        scorer.add(fixation)
    scorer.end()
    return scorer.reasons()


def reasons_picture(
    reasons: Iterable[tuple[Reason, float]], legend: dict[str, str], caption: str, unit: str
) -> Picture | None:
    """Each reason comes with the weight of its trial."""
    totals = defaultdict[tuple[str, str], float](float)
    for reason, weight in reasons:
        totals[reason.feature, reason.label] += reason.weight * weight
    if not (top := sorted(totals, key=lambda key: -totals[key])[:MOST_ROWS]):
        return None
    with drawing(caption, height_in=0.7 + 0.24 * len(top), legend=legend) as picture:
        axes = picture.axes[0]
        axes.barh(range(len(top)), [totals[key] for key in top], 0.7, color=[legend[label] for _, label in top])
        axes.set_yticks(range(len(top)), [short(feature, 60) for feature, _ in top])
        axes.set(ylim=(len(top) - 0.5, -0.5), xlabel=unit)
    return picture
