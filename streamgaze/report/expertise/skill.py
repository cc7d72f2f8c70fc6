"""The report of `train skill`: the verdict, and how near the estimates came for participants who were left out."""

import numpy as np

from streamgaze.report.expertise.held_out import (
    FIRST_REPEAT,
    chance_picture,
    close_call,
    final_reasons,
    how_dealt,
    reasons_picture,
    seen_axis,
)
from streamgaze.report.figures import FAINT, INK, PALETTE, Picture, colours, drawing, short
from streamgaze.report.model_steps import steps_to_improve, steps_to_use
from streamgaze.report.page import Page, Section, Table, percent, shown
from streamgaze.training.folds import of_people
from streamgaze.training.skill.validation import COVERAGE, TrainedSkill

_NO_TRIGGER = "it reports estimates, but they stay undecided and fire no trigger"


def finding(trained: TrainedSkill) -> list[str]:
    """The verdict in plain words, the headline first."""
    (name,), validation = trained.model.labels, trained.model.validation
    if validation.reliable:
        found = validation.participant
        headline, advice = (
            f"Gaze says something of a person's {name}.",
            f"Over all of a person's trials the estimate is off by {shown(found.error)} on average, and by "
            f"{shown(validation.trial.error)} after one; guessing the median is off by "
            f"{shown(validation.error_of_guess)}. Its {percent(COVERAGE)} interval is {shown(found.width)} wide, and "
            f"holds the true {name} {percent(found.covered)} of the time.",
        )
    elif trained.confound:
        headline, advice = (
            f"This model can't be trusted: the quality of the data goes with {name}.",
            f"It may have learnt the recording and not the person, so {_NO_TRIGGER}. Record everyone on the same "
            "equipment, or leave out those whose data is worst.",
        )
    elif validation.overconfident:
        headline, advice = (
            f"This model's intervals for {name} can't be trusted.",
            f"They missed too often, so {_NO_TRIGGER}. Look for wrong values and poorly calibrated recordings.",
        )
    else:
        headline, advice = (
            f"This model couldn't estimate {name} from gaze.",
            f"That doesn't show that gaze has nothing to do with it, only that the result could be luck or is too "
            f"small to use. So {_NO_TRIGGER}. More participants help most; more trials of the same people help less.",
        )
    return [headline, validation.summary, advice, *close_call(trained.held_out)]


def skill_page(trained: TrainedSkill, notes: list[str]) -> Page:
    validation, held_out = trained.model.validation, trained.held_out
    headline, *details = finding(trained)
    how = (
        f"The {validation.n_participants} participants {how_dealt(held_out)} Concordance is how often the more "
        "skilled of two people gets the higher estimate."
    )
    chance = chance_picture(held_out, "concordance", "skills")
    sections = [
        Section("On people it had not seen", [how, _results(trained), _people(trained), chance]),
        Section("How soon", [_order_by_seen(trained), _error_by_seen(trained)] if validation.by_seen else []),
        Section("What moves the estimate", [_reasons(trained) if validation.reliable else None]),
    ]
    facts: dict[str, object] = {
        "Participants": validation.n_participants,
        "Trials": validation.n_trials,
        "Rank correlation, one trial": validation.trial.correlation,
        "Rank correlation, all of a person's": validation.participant.correlation,
    }
    page = Page("Skill model", headline, "warning", details + notes, facts, sections)
    if validation.reliable:
        page.tone, page.next_steps = "good", steps_to_use('skill = "NAME", above = VALUE')
    else:
        page.next_steps = steps_to_improve(trained.confound)
    return page


def _results(trained: TrainedSkill) -> Table:
    validation = trained.model.validation
    rows: list[tuple[object, ...]] = [
        (name, found.concordance, found.correlation, found.error, found.width, percent(found.covered))
        for name, found in [("One whole trial", validation.trial), ("All of a person's trials", validation.participant)]
    ]
    rows.append(("No gaze: guessing the median", 0.5, 0.0, validation.error_of_guess, None, None))
    interval = f"Width of the {percent(COVERAGE)} interval"
    return Table(["Estimated from", "Concordance", "Rank correlation", "Mean error", interval, "It holds"], rows)


def _people(trained: TrainedSkill) -> Picture:
    true, (value, low, high) = of_people(trained.y, trained.people), trained.held_out.pooled.mean(axis=0).T
    name = short(trained.model.labels[0], 30)
    caption = f"Each participant's pooled estimate, with its {percent(COVERAGE)} interval."
    with drawing(caption, half=True, legend={"held-out estimate": PALETTE[0], "exact": FAINT}) as picture:
        axes, ends = picture.axes[0], [true.min(), true.max()]
        axes.plot(ends, ends, color=FAINT, lw=1, ls="--")
        axes.vlines(true, low, high, color=PALETTE[0], alpha=0.2, lw=1)
        axes.scatter(true, value, 16, PALETTE[0], alpha=0.75, lw=0)
        axes.set(xlabel=f"True {name}", ylabel=f"Estimated {name}")
    return picture


def _order_by_seen(trained: TrainedSkill) -> Picture:
    validation, legend = trained.model.validation, {"concordance": INK, "the interval holds": PALETTE[2]}
    found = [*(each for _, each in validation.by_seen), validation.trial]
    with drawing(FIRST_REPEAT, half=True, legend=legend) as picture:
        places, axes = seen_axis(picture, trained.held_out), picture.axes[0]
        axes.plot(places, [each.concordance for each in found], "o-", color=INK, ms=3)
        axes.plot(places, np.array([each.covered for each in found], dtype=float), "o-", color=PALETTE[2], ms=3)
        axes.set(ylim=(0, 1.02))
    return picture


def _error_by_seen(trained: TrainedSkill) -> Picture:
    validation, legend = trained.model.validation, {"from gaze": INK, "guessing the median": FAINT}
    errors = np.array([*(each.error for _, each in validation.by_seen), validation.trial.error], dtype=float)
    with drawing("The mean error of the estimate from one trial.", half=True, legend=legend) as picture:
        axes = picture.axes[0]
        axes.axhline(validation.error_of_guess, color=FAINT, ls="--")
        axes.plot(seen_axis(picture, trained.held_out), errors, "o-", color=INK, ms=3)
        axes.set(ylabel=short(trained.model.labels[0], 30))
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    return picture


def _reasons(trained: TrainedSkill) -> Picture | None:
    rows = np.random.default_rng(0).permutation(len(trained.y))[:200]
    reasons = ((reason, 1 / len(rows)) for row in rows for reason in final_reasons(trained.model, trained.trials[row]))
    caption = "The reasons that the saved model most often gives for a higher or a lower estimate."
    return reasons_picture(reasons, colours(["higher", "lower"]), caption, "Standard deviations of skill, on average")
