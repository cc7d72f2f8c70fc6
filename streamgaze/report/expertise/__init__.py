"""The report of `train expertise`: the verdict, and how the model did on participants it had not seen."""

import numpy as np

from streamgaze._util.words import counted, in_a_row
from streamgaze.models.decision import DEFAULT_THRESHOLD
from streamgaze.models.expertise import Metrics
from streamgaze.report.expertise.groups import group_sections
from streamgaze.report.expertise.held_out import (
    FIRST_REPEAT,
    chance_picture,
    close_call,
    how_dealt,
    seen_axis,
    seen_unit,
)
from streamgaze.report.figures import FAINT, INK, PALETTE, SOFT, Picture, colours, drawing, short
from streamgaze.report.model_steps import steps_to_improve, steps_to_use
from streamgaze.report.page import Block, Page, Section, Table, percent
from streamgaze.study import Study
from streamgaze.training.expertise.metrics import metrics
from streamgaze.training.expertise.validation import Trained
from streamgaze.training.folds import balanced_weights, of_people

_ENOUGH_DECIDED = 20  # participants; with fewer, one of them is more than the error that the threshold allows


def finding(trained: Trained) -> list[str]:
    """The verdict in plain words, the headline first."""
    model, validation = trained.model, trained.model.validation
    groups = in_a_row(model.labels)
    trial = validation.trial
    if validation.reliable:
        lines = [f"Gaze tells {groups} apart.", validation.summary]
        lines.append(f"After one trial the likeliest group is right {percent(trial.accuracy)} of the time.")
        lines[-1] += " " + _labels_given(trial)
    elif trained.confound:
        lines = [f"This model can't be trusted: {groups} differ in the quality of their data.", validation.summary]
        lines.append(
            "It may have learnt the recording and not the person, so it reports probabilities but never chooses a "
            "label. Record the groups on the same equipment, or leave out those whose data is worst."
        )
    elif validation.overconfident:
        lines = [f"This model can't be trusted to tell {groups} apart.", validation.summary]
        lines.append(
            "When it was sure, it was wrong too often, so it reports probabilities but never chooses a label. "
            "Look for wrong labels and poorly calibrated recordings."
        )
    else:
        lines = [f"This model couldn't tell {groups} apart.", validation.summary]
        lines.append(
            "That doesn't show that their gaze is alike, only that this result could be luck or is too small to use. "
            "So the model reports probabilities but never chooses a label. More participants help most; more trials "
            "of the same people help less."
        )
    lines += close_call(trained.held_out)
    if len(trained.ranking) > 1:
        ranked = ", ".join(f"{name} {each.trial.auc:.2f}" for name, each in trained.ranking.items())
        lines.append(f"The methods by their AUC on single trials: {ranked}. The first was saved, and luck flatters it.")
    return lines + [f"Skipped {name}: {why}" for name, why in trained.skipped.items()]


def _labels_given(trial: Metrics) -> str:
    if not trial.participants_decided:
        return f"No single trial ended sure enough for a label, which takes {percent(DEFAULT_THRESHOLD)}."
    share = percent(trial.decided) if trial.decided >= 0.01 else "Under 1%"
    said = f"{share} of trials end sure enough for a label, and {percent(trial.right_when_decided)} of those are right"
    if trial.participants_decided < _ENOUGH_DECIDED:
        return f"{said}; but they come from {counted(trial.participants_decided, 'participant')}, too few to judge by."
    return f"{said}."


def expertise_page(trained: Trained, study: Study, notes: list[str]) -> Page:
    model, validation = trained.model, trained.model.validation
    headline, *details = finding(trained)
    sizes = ", ".join(f"{count} {label}" for label, count in validation.participants.items())
    how = (
        f"The participants ({sizes}) {how_dealt(trained.held_out)} Groups count equally. "
        "The AUC is how often a member of a group is ranked above someone from outside it."
    )
    chance = chance_picture(trained.held_out, "AUC", "labels")
    soon: list[Block] = [_by_seen(trained), _over_time(trained), _seen_table(trained)] if validation.by_seen else []
    sections = [
        Section("On people it had not seen", [how, _results(trained), _people(trained), chance]),
        Section("How soon", soon),
        Section("How far to trust a probability", [_calibration(trained), _roc(trained)]),
        Section("Methods compared", [_ranking(trained)]),
        Section("By stimulus", [_by_stimulus(trained)]),
        *group_sections(trained, study),
    ]
    facts: dict[str, object] = {
        "Method": type(model).__struct_config__.tag,
        "Participants": sum(validation.participants.values()),
        "Trials": validation.n_trials,
        "AUC, one trial": validation.trial.auc,
        "AUC, all of a person's": validation.participant.auc,
    }
    page = Page("Expertise model", headline, "warning", details + notes, facts, sections)
    if validation.reliable:
        page.tone, page.next_steps = "good", steps_to_use(f'score = "NAME", label = "{model.labels[-1]}"')
    else:
        page.next_steps = steps_to_improve(trained.confound, "Run `streamgaze compare` to see if the groups differ.")
    return page


def _results(trained: Trained) -> Table:
    validation = trained.model.validation
    rows = [
        (
            name,
            found.auc,
            f"{low:.2f} to {high:.2f}",
            percent(found.accuracy),
            found.brier,
            percent(found.decided),
            percent(found.right_when_decided),
        )
        for name, found, (low, high) in [
            ("One whole trial", validation.trial, validation.trial_auc_interval),
            ("All of a person's trials", validation.participant, validation.participant_auc_interval),
        ]
    ]
    header = [
        "Scored on",
        "AUC",
        "95% interval",
        "Accuracy",
        "Brier score",
        f"Reach {percent(DEFAULT_THRESHOLD)}",
        "Of those, right",
    ]
    return Table(header, rows)


def _people(trained: Trained) -> Picture:
    names, labels = trained.model.labels, of_people(trained.y, trained.people)
    caption = "Each participant's pooled probability of being in their own group. The dashed line is chance."
    with drawing(caption, half=True, legend=colours(names)) as picture:
        axes = picture.axes[0]
        for label, colour in enumerate(colours(names).values()):
            own = trained.pooled[labels == label, label]
            axes.scatter(own, label + np.linspace(-0.25, 0.25, len(own)), 16, colour, alpha=0.75, lw=0)
        axes.axvline(1 / len(names), color=FAINT, lw=1, ls="--")
        axes.set_yticks(range(len(names)), [short(name) for name in names])
        axes.set(xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5), xlabel="Probability of the true group")
    return picture


def _seen_axis(picture: Picture, trained: Trained) -> list[int]:
    picture.axes[0].set(ylim=(0, 1.02))
    return seen_axis(picture, trained.held_out)


def _by_seen(trained: Trained) -> Picture:
    validation = trained.model.validation
    lines = {
        "AUC": ("auc", INK),
        "accuracy": ("accuracy", PALETTE[2]),
        "sure enough for a label": ("decided", PALETTE[3]),
    }
    legend = {name: colour for name, (_, colour) in lines.items()}
    with drawing(FIRST_REPEAT, half=True, legend=legend) as picture:
        places, found = _seen_axis(picture, trained), [*(each for _, each in validation.by_seen), validation.trial]
        for figure, colour in lines.values():
            picture.axes[0].plot(places, [getattr(each, figure) for each in found], "o-", color=colour, ms=3)
    return picture


def _over_time(trained: Trained) -> Picture:
    legend = colours(trained.model.labels)
    caption = "The probability of the true group: its median, and the middle half of the trials."
    with drawing(caption, half=True, legend=legend) as picture:
        places, axes = _seen_axis(picture, trained), picture.axes[0]
        for label, colour in enumerate(legend.values()):
            own = trained.held_out.over_time[trained.y == label, :, label]
            low, middle, high = np.quantile(own, [0.25, 0.5, 0.75], axis=0)
            axes.fill_between(places, low, high, color=colour, alpha=0.15, lw=0)
            axes.plot(places, middle, color=colour)
    return picture


def _seen_table(trained: Trained) -> Table:
    found = [each for _, each in trained.model.validation.by_seen]
    rows: list[list[object]] = [
        ["AUC", *(each.auc for each in found)],
        ["Accuracy", *(percent(each.accuracy) for each in found)],
    ]
    return Table([seen_unit(trained.held_out), *(f"{cut:g}" for cut, _ in trained.model.validation.by_seen)], rows)


def _calibration(trained: Trained) -> Picture:
    validation = trained.model.validation
    caption = (
        "On the diagonal, a probability means what it says. Larger dots hold more scores. "
        f"The mean gap is {counted(round(100 * validation.calibration_error), 'percentage point')}."
    )
    with drawing(caption, half=True, legend={"held-out scores": SOFT, "ideal": FAINT}) as picture:
        said, was, share = np.array(validation.calibration).T
        axes = picture.axes[0]
        axes.plot([0, 1], [0, 1], color=FAINT, lw=1, ls="--")
        axes.scatter(said, was, 8 + 500 * share, SOFT, lw=0, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Probability given", ylabel="How often it was true")
    return picture


def _roc(trained: Trained) -> Picture:
    legend, weights = colours(trained.model.labels), balanced_weights(trained.y, trained.people)
    with drawing("ROC curves: each group against the rest, on whole trials.", half=True, legend=legend) as picture:
        axes = picture.axes[0]
        axes.plot([0, 1], [0, 1], color=FAINT, lw=1, ls="--")
        for label, colour in enumerate(legend.values()):
            rank = np.unique(-trained.held_out.trials[..., label].mean(axis=0), return_inverse=True)[1]
            own = trained.y == label
            false, true = (np.r_[0, np.bincount(rank, weights * part).cumsum()] for part in (~own, own))
            axes.plot(false / false[-1], true / true[-1], color=colour, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Others taken for the group", ylabel="Members found")
    return picture


def _ranking(trained: Trained) -> Table | None:
    rows = [
        (
            name,
            each.trial.auc,
            "{:.2f} to {:.2f}".format(*each.trial_auc_interval),
            each.participant.auc,
            each.trial.brier,
            f"{each.p_value:.3f}",
            each.reliable,
        )
        for name, each in trained.ranking.items()
    ]
    header = ["Method", "AUC, one trial", "95% interval", "AUC, all of a person's", "Brier score", "p", "Reliable"]
    caption = f"All on the same folds. Each p is multiplied by the {len(rows)} methods tried."
    return Table(header, rows, caption) if len(rows) > 1 else None


def _by_stimulus(trained: Trained) -> Table | None:
    stimuli, held_out, rows = np.array([trial.stimulus or "" for trial in trained.trials]), trained.held_out, []
    for stimulus in np.unique(stimuli).tolist():
        own = stimuli == stimulus
        if len(set(trained.y[own])) == len(trained.model.labels):
            found = metrics(held_out.trials[:, own], trained.y[own], trained.people[own], held_out.usable[:, own])
            rows.append((stimulus or "(none)", int(own.sum()), found.auc, percent(found.accuracy)))
    rows.sort(key=lambda row: -row[2])
    caption = "Held-out whole trials. With few trials each, much of this order is luck."
    return Table(["Stimulus", "Trials", "AUC", "Accuracy"], rows, caption) if len(rows) > 1 else None
