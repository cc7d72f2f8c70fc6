"""What the gaze of training trials is like, so that a model can tell when a trial's is not."""

from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from streamgaze.data import Floats
from streamgaze.models.usual_gaze import ANY_GAZE, N_PACES, Habits, UsualGaze
from streamgaze.training.strategy.playing import HeldOut, begun

SHARE_WITHIN = 0.998  # of held-out fixations, for each limit

# However regular the training trials were, three odd fixations in a row stay within the limits.
_LEAST_ROOM = Habits(outside=0.25, repeats=0.25, surprise=1.0)
_OUTSIDE_UNTESTED = 0.75  # where no training fixation lay outside the AOIs, those were probably filtered out


def usual_gaze(held_out: HeldOut) -> UsualGaze:
    typical = _typical(held_out)
    quick, slow = _running_means(held_out, typical).transpose(1, 0, 2)
    return UsualGaze(typical, (_limits(quick, typical), _limits(slow, typical)))


def _limits(means: Floats, typical: Habits) -> Habits:
    outside, repeats, surprise = np.quantile(means, SHARE_WITHIN, axis=0).tolist()
    return Habits(
        max(outside, typical.outside + _LEAST_ROOM.outside) if means[:, 0].any() else _OUTSIDE_UNTESTED,
        max(repeats, typical.repeats + _LEAST_ROOM.repeats),
        max(surprise, typical.surprise + _LEAST_ROOM.surprise),
    )


def _typical(held_out: HeldOut) -> Habits:
    outside, repeats, surprises = [], [], []
    for model, trial in held_out:
        roles = [fixation.role for fixation in trial.looks if fixation.role in model.known_roles]
        outside += [fixation.role not in model.known_roles for fixation in trial.looks]
        steps = begun(model, trial).steps
        for transition in pairwise([None, *roles]):
            repeats.append(transition[0] == transition[1])
            if not repeats[-1]:
                surprises.append(steps[transition].surprise if transition in steps else model.greatest_surprise)
    return Habits(*(float(np.mean(values or [0])) for values in (outside, repeats, surprises)))


def _running_means(held_out: HeldOut, typical: Habits) -> Floats:
    """The quick and the slow running mean of each habit after each fixation, as (n_fixations, 2, n_habits)."""
    models = {id(model): model for model, _ in held_out}
    models = {key: replace(model, usual=UsualGaze(typical, ANY_GAZE.limits)) for key, model in models.items()}
    rows = []
    for model, trial in held_out:
        scorer = begun(models[id(model)], trial)
        for fixation in trial.looks:
            scorer.add(fixation)
            rows.append(scorer.habits[:N_PACES].copy())
    return np.array(rows)
