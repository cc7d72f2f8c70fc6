"""Telling a table whose trials repeat their names from one whose rows were sorted or merged."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from streamgaze.data import Fixations, Floats, Samples
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.messages import Message
from streamgaze.formats.ordering import Key, Piece
from streamgaze.formats.recording import Recording

_FIRST_ROWS = 32
_ROUNDING_S = 0.002
_BETWEEN_EYES_PX = 100


@dataclass
class _Stretch:
    """A run of rows with one key. `runs_on` says that the clock went on into it, or rightly started again."""

    variables: object
    onsets_s: Floats  # of its first rows
    ends_s: Floats
    has_several_aois: bool
    runs_on: bool = True
    end_s: float = -np.inf

    def is_apart_from(self, earlier: "_Stretch") -> bool:
        """Whether the two can't be parts of one trial, in which nobody is in two places at a time."""
        if self.variables != earlier.variables:
            return True
        if not len(self.onsets_s):
            return self.has_several_aois and earlier.has_several_aois
        return bool(((self.onsets_s[:, None] < earlier.ends_s) & (self.ends_s[:, None] > earlier.onsets_s)).any())


def checked(recording: Recording, pieces: Iterator[Piece], has_trials: bool) -> Iterator[Piece]:
    """Refuse a table whose trials would be misread. `has_trials` says that a column names trials or stimuli."""
    seen: dict[Key, _Stretch] = {}
    last: Key | None = None
    stretch: _Stretch | None = None
    last_s = -np.inf
    for piece in pieces:
        key, data = piece.key, piece.data
        if isinstance(data, Message):
            yield piece
            continue
        if key != last or stretch is None:
            if last:
                check_neighbours(recording, last, key)
            before, stretch = stretch, _stretch_of(data, piece.variables)
            if before and last and last.participant == key.participant and len(stretch.onsets_s):
                stretch.runs_on = stretch.onsets_s[0] > before.end_s
            if key in seen and (key.trial or not has_trials):
                in_step = before and before.runs_on and stretch.runs_on and len(stretch.onsets_s)
                follows = in_step and stretch.onsets_s[0] > seen[key].end_s and last and last[0] == key[0]
                if not (follows or stretch.is_apart_from(seen[key])):
                    raise _unsorted(recording, key, "are not together")
                stretch.runs_on = True
            seen[key], last, last_s = stretch, key, -np.inf
        if isinstance(data, Samples):
            stretch.end_s = float(data.time_s[-1])
        elif data.onset_s is not None and data.duration_s is not None:
            if data.onset_s[0] < last_s or (data.onset_s[1:] < data.onset_s[:-1]).any():
                raise _unsorted(recording, key, "go back in time")
            _check_one_eye(recording, key, data)
            last_s = data.onset_s[-1]
            stretch.end_s = float(last_s + data.duration_s[-1]) - _ROUNDING_S
        yield piece


def _stretch_of(data: Samples | Fixations, variables: object) -> _Stretch:
    if isinstance(data, Samples):  # as one span, since two runs of samples interleave without touching
        return _Stretch(variables, data.time_s[:1].copy(), data.time_s[-1:].copy(), False)
    if data.onset_s is None or data.duration_s is None:
        return _Stretch(variables, np.empty(0), np.empty(0), len(set(data.aoi or ())) > 1)
    onsets_s = data.onset_s[:_FIRST_ROWS].copy()
    return _Stretch(variables, onsets_s, onsets_s + data.duration_s[:_FIRST_ROWS] - _ROUNDING_S, False)


def _check_one_eye(recording: Recording, key: Key, data: Fixations) -> None:
    """Two eyes fixate at about the same time and place, which one eye can't do."""
    assert data.onset_s is not None and data.duration_s is not None
    if 3 * (twins := np.diff(data.onset_s) < data.duration_s[:-1] / 2).sum() < max(len(twins), 6):
        return
    if data.x_px is not None and data.y_px is not None:
        twins &= np.hypot(np.diff(data.x_px), np.diff(data.y_px)) < _BETWEEN_EYES_PX
    elif data.aoi:
        twins &= [first == second for first, second in pairwise(data.aoi)]
    if 3 * twins.sum() >= len(twins):
        raise FileFormatError(
            f"{recording.path}: the fixations of participant {key.participant or recording.participant}, trial "
            f"{key.trial or 1} overlap in time, as those of two eyes do. Keep one eye's, or name the eye of each row "
            "in a column eye."
        )


def check_neighbours(recording: Recording, last: Key, key: Key) -> None:
    """Refuse two keys that differ only by a slip."""
    if (key.participant is None) != (last.participant is None):
        raise FileFormatError(f"{recording.path} names a participant in some rows only. Fill in every row.")
    if key.trial and key[:2] == last[:2] and key.stimulus != last.stimulus and _spelling(key) == _spelling(last):
        raise FileFormatError(
            f"{recording.path}: trial {key.trial} has the stimuli {last.stimulus!r} and {key.stimulus!r}. "
            "Spell them alike, or name them apart."
        )


def _spelling(key: Key) -> str:
    return text.key_of(unicodedata.normalize("NFKC", key.stimulus or ""))


def _unsorted(recording: Recording, key: Key, problem: str) -> FileFormatError:
    return FileFormatError(
        f"{recording.path}: the rows of participant {key.participant or recording.participant}, trial {key.trial or 1} "
        f"{problem}. Sort the table by participant, trial and time or, if these are two trials, add a column session."
    )
