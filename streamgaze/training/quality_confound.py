"""Whether the quality of the data alone tells groups apart, in which case a model may have learnt only that.

Loss, rate, noise and off-screen gaze are each tested. Evidence takes an AUC of 0.65 over participants, with p ≤ .05
after Bonferroni's correction or with no overlap at all, and medians that differ by 5 points of a share or by a factor
of 1.25.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.stats import mannwhitneyu

from streamgaze.data import GazeQuality, TrialData

_ALPHA = 0.05
_LEAST_AUC = 0.65
_LEAST_PEOPLE = 4
# A smaller difference between the groups' medians hardly changes the fixations that are found.
_LEAST_SHARE, _LEAST_RATIO = 0.05, 1.25
_WORDS = {
    "loss": "the share of gaze that was lost is {:.0%} in {} and {:.0%} in the others",
    "rate_hz": "there are {:.0f} usable samples a second in {} and {:.0f} in the others",
    "rms_deg": "the noise is {:.2f}° RMS in {} and {:.2f}° in the others",
    "off_screen": "the share of gaze off the screen is {:.0%} in {} and {:.0%} in the others",
}


def quality_confound(trials: Sequence[TrialData], groups: Sequence[str]) -> str | None:
    """The evidence in words, if there is any. Each group is tested against the rest, on its participants' means."""
    measured: dict[tuple[str, str], list[GazeQuality]] = defaultdict(list)
    for trial, group in zip(trials, groups, strict=True):
        if trial.quality:
            measured[group, trial.participant].append(trial.quality)
    labels = sorted({group for group, _ in measured})
    tested = labels[:1] if len(labels) == 2 else labels
    for measure, words in _WORDS.items():
        values = {
            key: [v for each in own if (v := getattr(each, measure)) is not None] for key, own in measured.items()
        }
        for label in tested:
            inside, outside = (
                [np.mean(own) for (group, _), own in values.items() if own and (group == label) == is_in]
                for is_in in (True, False)
            )
            if min(len(inside), len(outside)) < _LEAST_PEOPLE:
                continue
            low, high = sorted(medians := [float(np.median(inside)), float(np.median(outside))])
            matters = high - low >= _LEAST_SHARE if measure in ("loss", "off_screen") else high >= _LEAST_RATIO * low
            test = mannwhitneyu(inside, outside)
            auc = 0.5 + abs(test.statistic / len(inside) / len(outside) - 0.5)
            if matters and auc >= _LEAST_AUC and (auc == 1 or test.pvalue * len(_WORDS) * len(tested) <= _ALPHA):
                evidence = words.format(medians[0], label, medians[1])
                return f"Data quality alone tells them apart, at an AUC of {auc:.2f}: {evidence}."
    return None
