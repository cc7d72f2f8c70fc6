"""Mining one stimulus's common and contrast patterns, as in the radiographer study of visual reasoning.

Every stretch of every binned sequence is a candidate. Unlike the paper, we mine again under shuffled labels, because
so many candidates always yield some contrast patterns by chance.

As in Li et al. (2020), a fixation becomes its AOI once for each 150 ms, and a trial has a pattern if some stretch lies
within a Levenshtein distance of 2. A contrast pattern has a support of 0.2 in one group and a growth of 2 over the
rest. Growth here is the plain ratio, since support already counts similar stretches. A common pattern has that support
in every group, and is not tested against chance. `p_adjusted` is the share of shuffles in which any pattern, on any
stimulus, was as strong. Most candidates are near copies, so we list the strongest first, and drop those that match
within a listed one or hold one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from streamgaze.data import Floats, Ints
from streamgaze.errors import TrainingError
from streamgaze.features.graphs import Stop
from streamgaze.features.patterns import MAX_BINS, Matcher, Symbols, bins_of

_Shares = NDArray[np.float32]

_MOST_COMPARISONS = 2e9  # of a candidate's start with a bin
_LEAST_STARTS = 5000
_BLOCK = 2_000_000  # numbers worked on at once
_TRIED = 500  # patterns at once
_TIE = 1e-4


@dataclass(frozen=True)
class MiningSettings:
    """The paper's values. Lengths count bins, and `edits` is the greatest Levenshtein distance of a match."""

    bin_s: float = 0.15
    min_length: int = 4
    max_length: int = 20
    edits: int = 2
    support: float = 0.2
    growth: float = 2.0

    def __post_init__(self) -> None:
        if not 0 <= self.edits < self.min_length <= self.max_length <= MAX_BINS:
            raise TrainingError(
                f"Patterns of {self.min_length} to {self.max_length} bins with {self.edits} edits can't be mined. "
                f"Allow fewer edits than the least length, and keep the lengths in order and within {MAX_BINS}."
            )
        if not (self.bin_s > 0 and 0 < self.support <= 1 and self.growth > 1):
            raise TrainingError("Mining needs a bin above 0 s, a support above 0 and up to 1, and a growth above 1.")


@dataclass(frozen=True)
class Found:
    """`group` is None for a common pattern. `supports` has each group's.

    A contrast pattern has its support in all the other groups together, and the `z` of the difference.
    """

    aois: list[str]
    group: int | None
    supports: list[float]
    elsewhere: float = 0.0
    z: float = 0.0


@dataclass(frozen=True)
class Mined:
    """For each labelling: how many candidates were contrast patterns, and the z of the strongest."""

    patterns: list[Found]
    counts: Ints
    strongest: Floats
    sampled: bool


def mine(
    trials: Sequence[Sequence[Stop]], people: Ints, labellings: Ints, settings: MiningSettings, seed: int | None = 0
) -> Mined:
    """`people` numbers each trial's participant from 0. `labellings` is (shuffles, participants), the true one first.

    A group's support is the mean, over its participants, of the share of their trials that have the pattern.
    """
    aois = sorted({aoi for trial in trials for aoi, _ in trial})
    numbers = {aoi: n for n, aoi in enumerate(aois)}
    texts = [_binned(trial, numbers, settings.bin_s) for trial in trials]
    windows, repeats, sampled = _windows(texts, settings, seed)
    least = settings.support * np.bincount(labellings[0]).min()
    blocks = _candidates(windows, repeats, texts, people, len(aois), least, settings)
    starts, lengths, exact, shares = (np.concatenate(column) for column in zip(*blocks, strict=True))

    def distinct(chosen: NDArray[np.bool_], *strengths: NDArray) -> Iterator[tuple[int, list[str]]]:
        ranked = np.lexsort(strengths[::-1])[::-1]
        ranked = ranked[chosen[ranked]]
        ranked = ranked[np.sort(np.unique(starts[ranked], return_index=True)[1])]  # each start's best length
        rows = np.where(np.arange(settings.max_length) < lengths[ranked, None], windows[starts[ranked]], -1)
        for n in _unrelated(rows, len(aois), settings.edits):
            yield ranked[n], [aois[symbol] for symbol in rows[n] if symbol >= 0]

    groups = np.arange(labellings.max() + 1)
    supports, elsewhere, z = _contrasts(shares, (labellings[0] == groups[:, None]), settings)
    common = (supports.min(axis=0) >= settings.support - _TIE) & (z.max(axis=0) == 0)
    patterns = [
        Found(names, int(group), supports[:, n].tolist(), float(elsewhere[group, n]), float(z[group, n]))
        for group in groups
        for n, names in distinct(z[group] > 0, z[group].round(3), exact * lengths)
    ]
    for n, names in distinct(common, lengths, supports.min(axis=0), exact):
        patterns.append(Found(names, None, supports[:, n].tolist()))
    return Mined(patterns, *_by_chance(shares, labellings, settings), sampled)


def chance_of(z: float, strongest: Floats) -> float:
    """The share of labellings, the true one included, whose strongest pattern is as strong as `z`."""
    return float(np.mean(strongest >= z * (1 - _TIE)))


def _binned(trial: Sequence[Stop], numbers: dict[str, int], bin_s: float) -> Symbols:
    symbols = np.array([numbers[aoi] for aoi, _ in trial], dtype=np.int32)
    return symbols.repeat([bins_of(dwell_s, bin_s) for _, dwell_s in trial] or 0)


def _windows(texts: list[Symbols], settings: MiningSettings, seed: int | None) -> tuple[Symbols, Ints, bool]:
    """The distinct longest stretches in sorted order, how often each occurs, and whether they are only a sample."""
    gap = np.full(settings.max_length, -1, dtype=np.int32)
    joined = np.concatenate([part for text in texts for part in (text, gap)])
    every = sliding_window_view(joined, settings.max_length)
    starts = np.flatnonzero((every[:, 0] >= 0) & (every[:, settings.min_length - 1] >= 0))
    most = max(_LEAST_STARTS, int(_MOST_COMPARISONS / max(len(starts), 1)))
    windows = every[np.random.default_rng(seed).permutation(starts)[:most]]
    windows[np.logical_or.accumulate(windows < 0, axis=1)] = -1  # the next trial is no part of it
    distinct, counts = np.unique(windows, axis=0, return_counts=True)
    return distinct, counts, len(starts) > most


def _candidates(
    windows: Symbols,
    repeats: Ints,
    texts: list[Symbols],
    people: Ints,
    n_aois: int,
    least: float,
    settings: MiningSettings,
) -> Iterator[tuple[Ints, Ints, Ints, _Shares]]:
    """In blocks, each candidate's window, length, exact occurrences, and share of each participant's trials.

    Those that fewer than `least` participants have in all can't reach the support in any group, and are left out.
    """
    lengths = np.arange(settings.min_length, settings.max_length + 1, dtype=np.uint8)[:, None]
    # Windows that begin alike are neighbours, and the first of them stands for that beginning.
    differs = np.logical_or.accumulate(np.diff(windows, axis=0, prepend=-2) != 0, axis=1).T[lengths[:, 0] - 1]
    exact = np.zeros(differs.shape, dtype=np.intp)
    for row, first in zip(exact, differs, strict=True):
        row[first] = np.add.reduceat(repeats, np.flatnonzero(first))
    new = differs & (lengths <= (windows >= 0).sum(axis=1))
    n_trials = np.bincount(people).astype(np.float32)
    step = max(8 * _BLOCK // (len(n_trials) * len(lengths)), 1)
    for first in range(0, max(len(windows), 1), step):
        block = slice(first, first + step)
        matcher = Matcher(windows[block], n_aois, settings.edits)
        having = np.zeros((len(n_trials), *new[:, block].shape), dtype=np.min_scalar_type(int(n_trials.max())))
        for text, person in zip(texts, people, strict=True):
            having[person] += matcher.reach(text) >= lengths
        rows, columns = np.nonzero(new[:, block])
        shares = (having[:, rows, columns].T / n_trials).astype(np.float32)
        kept = shares.sum(axis=1) >= least - _TIE
        rows, starts = rows[kept], first + columns[kept]
        yield starts, settings.min_length + rows, exact[rows, starts], shares[kept]


def _contrasts(shares: _Shares, members: NDArray[np.bool_], settings: MiningSettings) -> tuple[_Shares, ...]:
    """For (groups, participants) members: each candidate's support inside and outside, and its z if it contrasts."""
    n_inside = members.sum(axis=1, keepdims=True, dtype=np.float32)
    n_outside = members.shape[1] - n_inside
    sums = members.astype(np.float32) @ shares.T
    inside, outside = sums / np.maximum(n_inside, 1), (shares.sum(axis=1) - sums) / np.maximum(n_outside, 1)
    z = inside - outside
    z *= inside + _TIE >= np.maximum(settings.growth * outside, settings.support)
    z *= np.sqrt(n_inside * n_outside / members.shape[1])
    variances = np.einsum("ij,ij->i", shares, shares) / members.shape[1] - shares.mean(axis=1) ** 2  # with no copy
    z /= np.sqrt(np.maximum(variances, _TIE**2))
    return inside, outside, np.maximum(z, 0, out=z)


def _by_chance(shares: _Shares, labellings: Ints, settings: MiningSettings) -> tuple[Ints, Floats]:
    """For each labelling, how many patterns pass and the strongest. Patterns with equal shares are judged once."""
    fingerprints = np.einsum("ij,j", shares, np.random.default_rng(0).random(shares.shape[1]))
    _, first, copies = np.unique(fingerprints, return_index=True, return_counts=True)
    counts, strongest = np.zeros(len(labellings), dtype=np.intp), np.zeros(len(labellings))
    step = max(_BLOCK // 8 // len(labellings), 64)
    for group in range(labellings.max() + 1):
        members = labellings == group
        for n in range(0, len(first), step):
            z = _contrasts(shares[first[n : n + step]], members, settings)[2]
            counts += (np.sign(z) @ copies[n : n + step].astype(np.float32)).astype(np.intp)
            strongest = np.maximum(strongest, z.max(axis=1))
    return counts, strongest


def _unrelated(ranked: Symbols, n_aois: int, edits: int) -> list[int]:
    """The patterns, strongest first, that neither match within a stronger one that was kept nor have one within."""
    kept: list[int] = []
    left: NDArray[np.intp] = np.arange(len(ranked))

    def within(matcher: Matcher, n: int) -> NDArray[np.bool_]:
        return matcher.completed(matcher.begin(), ranked[n][ranked[n] >= 0].astype(np.int32))

    # A few at a time: most are dropped, and the rest need meet only those that are kept.
    while len(left):
        n_before, tried, left = len(kept), np.array([*kept, *left[:_TRIED]]), left[_TRIED:]
        matcher, covered = Matcher(ranked[tried], n_aois, edits), np.zeros(len(tried), dtype=bool)
        is_kept = np.arange(len(tried)) < n_before
        for place in range(n_before, len(tried)):
            if not covered[place] and not (found := within(matcher, tried[place]))[is_kept].any():
                is_kept[place] = True
                covered |= found
        kept, matcher = tried[is_kept].tolist(), Matcher(ranked[left], n_aois, edits)
        covered = np.zeros(len(left), dtype=bool)
        for n in kept[n_before:]:
            covered |= within(matcher, n)
        left = left[~covered]
    return kept
