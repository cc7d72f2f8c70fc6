"""The same gaze in two files, as a copy or as samples beside their fixations, counts once."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from streamgaze.analysis.file_data import FileData
from streamgaze.data import Floats, TrialData

_RAWEST_FIRST = ("samples", "fixations", "sequences", "measures", "responses")
_LEAST_FIXATIONS = 3  # fewer can be alike by chance
# Two detectors agree on where most fixations are, though not on all, and not to the pixel. On real gaze at 60 Hz they
# shared 61% or more of each trial, and two people on one stimulus at most 26%.
_NEAR_PX, _AGREEING_SHARE = 50.0, 0.5


@dataclass(eq=False)
class _Part:
    """One participant's trials in one file."""

    file: FileData
    person: str
    records: list[int] = field(default_factory=list)
    trials: list[TrialData] = field(default_factory=list)

    def may_be(self, other: "_Part") -> bool:
        """An export that names no participant goes by its file's name. That may be anyone's, unless it is an id."""
        ids = {re.sub(r"\d+", "", part.person.casefold()) for part in (self, other)}
        return len(ids) > 1 and any(part.person == part.file.unnamed for part in (self, other))

    @cached_property
    def timeline(self) -> Floats | None:
        """All its fixations, if they are on one clock."""
        parts = [self.file.gaze[key] for key in self.records if key in self.file.gaze]
        rows = np.concatenate([np.empty((0, 4)), *parts])
        rows = rows[np.argsort(rows[:, 0])]
        return rows if len(rows) and (rows[1:, 0] > (rows[:-1, 0] + rows[:-1, 1]) / 2).all() else None

    @cached_property
    def by_name(self) -> dict[str | None, list[TrialData]]:
        named = defaultdict(list)
        for trial in self.trials:
            named[trial.info.trial].append(trial)
        return named


def drop_duplicates(files: list[FileData]) -> list[str]:
    """Keep the rawest form of each trial, and say what went."""
    if len(files) < 2:
        return []
    notes: list[str] = []
    kept: dict[str, list[_Part]] = defaultdict(list)  # by kind
    exact: dict[object, _Part] = {}
    for file in sorted(files, key=lambda f: (_RAWEST_FIRST.index(f.kind), not f.is_ours, len(f.path.name))):
        parts, dropped, counts = _parts(file), set[int](), dict[FileData, int]()
        rawer = [part for kind, theirs in kept.items() if kind != file.kind for part in theirs]
        for part in parts:
            with_gaze = [trial for trial in part.trials if trial.has_looks]
            found = dict(_copies(part, with_gaze, exact, notes)) | dict(_derived(part, with_gaze, rawer))
            for original in found.values():
                counts[original.file] = counts.get(original.file, 0) + 1
            dropped |= found.keys()
            if found and len(found) == len(with_gaze):
                dropped |= set(part.records)
                file.responses.pop(part.person, None)
            else:
                kept[file.kind].append(part)
        for part in parts:
            for trial in part.trials:
                if id(trial.info) not in dropped and trial.has_looks:
                    exact.setdefault((part.person, _content(file, trial)), part)
                    exact.setdefault(_content(file, trial), part)
        is_all = dropped and all(id(trial.info) in dropped for trial in file.trials)
        file.drop(set(file.records) if is_all else dropped)
        notes += [
            f"{file.path} repeats {count:,} of the trials of {other.path}. They count once."
            for other, count in counts.items()
        ]
    return notes


def _parts(file: FileData) -> list[_Part]:
    parts = {person: _Part(file, person) for person in file.people}
    for key, info in file.records.items():
        parts[info.participant or ""].records.append(key)
    for trial in file.trials:
        parts[trial.participant].trials.append(trial)
    return list(parts.values())


def _content(file: FileData, trial: TrialData) -> tuple[object, ...]:
    rows = file.gaze.get(id(trial.info), np.empty((0, 4)))
    aois = tuple(fixation.aoi for fixation in trial.looks) if np.isnan(rows[:, 2]).all() else ()
    places = tuple((fixation.x, fixation.y) for fixation in trial.looks) if not len(rows) else ()
    return trial.info.trial, hash((rows.round(3).tobytes(), aois, places, tuple(trial.measures)))


def _copies(
    part: _Part, trials: list[TrialData], exact: dict[object, _Part], notes: list[str]
) -> Iterator[tuple[int, _Part]]:
    """Short sequences of AOIs are often alike by chance, so they are copies only if all of a person's are."""
    contents = [_content(part.file, trial) for trial in trials]
    own = [exact.get((part.person, content)) for content in contents]
    timed = part.file.kind in ("samples", "fixations")
    for trial, original in zip(trials, own, strict=True):
        if original and (all(own) or (timed and len(trial.looks) >= _LEAST_FIXATIONS)):
            yield id(trial.info), original
    others = {exact.get(content) for content in contents}
    if any(own) or len(others) != 1 or not timed or sum(len(trial.looks) for trial in trials) < _LEAST_FIXATIONS:
        return
    if (other := others.pop()) is None:
        return
    if not part.may_be(other):
        notes.append(
            f"{other.person} in {other.file.path} and {part.person} in {part.file.path} have the very same gaze. "
            "Both are kept; if one is a copy, remove it."
        )
    else:
        yield from ((id(trial.info), other) for trial in trials)


def _derived(part: _Part, trials: list[TrialData], rawer: list[_Part]) -> Iterator[tuple[int, _Part]]:
    """The trials whose fixations were found in the gaze of another file."""
    for other in rawer:
        if other.person == part.person:
            yield from ((id(trial.info), other) for trial in trials if _is_in(trial, part, other))
        elif part.may_be(other) and part.timeline is not None and other.timeline is not None:
            rows = part.timeline
            moves = np.hypot(*np.ptp(rows[:, 2:], axis=0)) > 4 * _NEAR_PX  # everyone looks at a lone cross alike
            if len(rows) >= 2 * _LEAST_FIXATIONS and moves and _agrees(rows, other.timeline):
                yield from ((id(trial.info), other) for trial in trials)


def _is_in(trial: TrialData, part: _Part, other: _Part) -> bool:
    namesakes = other.by_name.get(trial.info.trial, [])
    if trial.measures:
        seen = {measured.aoi for measured in trial.measures if measured.was_seen}
        return any(seen == {fixation.aoi for fixation in each.looks} - {None} for each in namesakes)
    if (rows := part.file.gaze.get(id(trial.info))) is None or np.isnan(rows[:, 2]).all():
        aois = [fixation.aoi for fixation in trial.looks if fixation.aoi]
        return any(aois == [fixation.aoi for fixation in each.looks if fixation.aoi] for each in namesakes)
    if other.timeline is not None and _agrees(rows, other.timeline):
        return True
    for each in namesakes:  # each file may count from the trial's start, or not
        if (theirs := other.file.gaze.get(id(each.info))) is not None:
            by_s = other.file.start_s[id(each.info)] - part.file.start_s[id(trial.info)]
            if _agrees(rows, theirs) or _agrees(rows + np.array([by_s, by_s, 0, 0]), theirs):
                return True
    return False


def _agrees(rows: Floats, reference: Floats) -> bool:
    """Whether most of these fixations' time is spent where the reference has its own at that moment."""
    middles_s = (rows[:, 0] + rows[:, 1]) / 2
    at = reference[np.maximum(np.searchsorted(reference[:, 0], middles_s) - 1, 0)]
    near = (at[:, 0] <= middles_s) & (middles_s <= at[:, 1]) & (np.hypot(*(at - rows)[:, 2:].T) < _NEAR_PX)
    durations_s = rows[:, 1] - rows[:, 0]
    return bool(durations_s[near].sum() > _AGREEING_SHARE * durations_s.sum())
