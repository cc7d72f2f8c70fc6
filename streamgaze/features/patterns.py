"""Finding patterns, give or take a few edits, in AOI sequences that are binned in time.

Patterns are rows of AOI numbers, padded with -1. The search is Wu and Manber's (1992): bit i of a pattern's word for
e edits says that its first i + 1 bins end here with at most e edits. So one pass tries all of a pattern's lengths.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from streamgaze._util.compiling import kernel

MAX_BINS = 32

Symbols = NDArray[np.int32]
_Words = NDArray[np.uint32]


def bins_of(dwell_s: float, bin_s: float) -> int:
    """How often a fixation's AOI is repeated: 445 ms gives three bins of 150 ms, and none gives less than one."""
    return max(1, int(min(dwell_s / bin_s + 0.5 + 1e-9, 2 * MAX_BINS)))  # no pattern can tell longer runs apart


def pattern_name(aois: Iterable[str]) -> str:
    """Like `stem*3 > answer`, where the number counts bins."""
    runs = ((aoi, len(list(run))) for aoi, run in groupby(aois))
    return " > ".join(f"{aoi}*{bins}" if bins > 1 else aoi for aoi, bins in runs)


def padded(patterns: Sequence[Sequence[int]]) -> Symbols:
    rows = np.full((len(patterns), max(map(len, patterns), default=1)), -1, dtype=np.int32)
    for row, pattern in zip(rows, patterns, strict=True):
        row[: len(pattern)] = pattern
    return rows


class Matcher:
    """Patterns over the AOIs 0 to `n_aois` - 1, ready to be searched for. `n_aois` itself stands for any other."""

    def __init__(self, patterns: Symbols, n_aois: int, edits: int) -> None:
        self._masks = np.zeros((n_aois + 1, len(patterns)), dtype=np.uint32)
        for position, column in enumerate(patterns.T):
            (rows,) = np.nonzero(column >= 0)
            self._masks[column[rows], rows] |= np.uint32(1 << position)
        self._last_bits = (1 << ((patterns >= 0).sum(axis=1) - 1)).astype(np.uint32)
        self._blank = np.array([[(1 << e) - 1] * len(patterns) for e in range(edits + 1)], dtype=np.uint32)

    def begin(self) -> _Words:
        """The state of a search that has seen nothing."""
        return self._blank.copy()

    def completed(self, state: _Words, symbols: Symbols) -> NDArray[np.bool_]:
        """Move `state` on by `symbols`, and say which patterns ended at any of them."""
        return _search(self._masks, state, symbols) & self._last_bits != 0

    def reach(self, symbols: Symbols) -> NDArray[np.uint8]:
        """The length of each pattern's longest beginning that occurs in `symbols`; padding counts as edits."""
        return np.frexp(_search(self._masks, self.begin(), symbols))[1].astype(np.uint8)


@kernel(nogil=True)
def _search(masks: _Words, state: _Words, symbols: Symbols) -> _Words:
    """The innermost loops run over patterns, so that the processor takes several at once."""
    n, one = masks.shape[1], np.uint32(1)
    seen, before = np.zeros(n, dtype=np.uint32), np.empty(n, dtype=np.uint32)
    for symbol in symbols:
        mask, words = masks[symbol], state[0]
        for p in range(n):
            before[p] = words[p]
            words[p] = (words[p] << one | one) & mask[p]
        for edits in range(1, len(state)):
            fewer, words = words, state[edits]
            for p in range(n):
                word = words[p]
                # A match, an insertion, then a substitution or a deletion.
                words[p] = (word << one & mask[p]) | before[p] | (before[p] | fewer[p]) << one | one
                before[p] = word
        for p in range(n):
            seen[p] |= words[p]
    return seen
