"""The slow twin of the pupil's kernel parts: whole lists, and nothing kept in a ring."""

from math import isfinite, nan
from statistics import fmean


def one_size(lefts, rights, interval_s):
    """Of two eyes that both have gaze throughout."""
    sizes, half, paired_s = [], 0.0, 0.0
    for left, right in zip(lefts, rights, strict=True):
        if left > 0 and right > 0:
            paired_s = min(paired_s + interval_s, 2.0)
            most = 0.04 * left / paired_s
            half += min(max((right - left) / 2 - half, -most), most) * interval_s / paired_s
            sizes.append((left + right) / 2)
        else:
            sizes.append(left + half if left > 0 else right - half if right > 0 else nan)
    return sizes


def clean_steps(times_s, sizes):
    """The time, span and size of each step that no artefact spoils, from the samples that have gaze."""
    groups = []
    for time_s, size in zip(times_s, sizes, strict=True):
        if groups and time_s - groups[-1][0] < 0.0193:
            groups[-1][1].extend([size] * isfinite(size))
        elif isfinite(size):
            groups.append((time_s, [size]))
    if groups and times_s[-1] - groups[-1][0] < 0.0193:
        groups.pop()  # it may still grow
    steps = [(time_s, fmean(within)) for time_s, within in groups]

    artefacts, noise = {0}, 0.01
    for number in range(1, len(steps)):
        (last_s, last), (time_s, size) = steps[number - 1 : number + 1]
        change, most = abs(size - last) / last, max(2.5 * (time_s - last_s), 5 * noise)
        if time_s - last_s >= 0.0917 or change > most:
            artefacts.add(number)
        if time_s - last_s < 0.0917:
            noise += 0.02 * (min(change, most) - noise)

    clean = []
    for number, (time_s, size) in enumerate(steps):
        since_s = time_s - steps[max(a for a in artefacts if a <= number)][0]
        calm_until = min((a for a in artefacts if a > number), default=len(steps)) - 1
        if since_s >= 0.0983 and steps[calm_until][0] - time_s > 0.0583:
            clean.append((time_s, time_s - steps[number - 1][0], size))
    return clean
