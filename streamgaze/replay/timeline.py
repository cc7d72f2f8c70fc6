"""A recording as one run of time from 0: its intervals kept, and its trials laid end to end."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
from msgspec.structs import replace

from streamgaze import commands
from streamgaze.commands import Cut, EndTrial, Marker, MarkTrial, SetParticipant, SetVariables, StartTrial
from streamgaze.data import Samples
from streamgaze.engine.task_aois import AoiCommand, RecentAois
from streamgaze.formats.recording import Item

Timed = Samples | Marker

_SEAM_S = 0.005
_LEAP_S = 3600.0  # nobody waits through a longer gap
_LEAD_IN_S = 10.0  # of the time before a first sample, no more than this is played


def shifted(item: Timed, by_s: float) -> Timed:
    if isinstance(item, Samples):
        return dataclasses.replace(item, time_s=item.time_s + by_s)
    return replace(item, time_s=item.time_s + by_s)


def chosen(items: Iterable[Item], participants: Collection[str], trials: Collection[str]) -> Iterator[Item]:
    """Only these participants and trials; an empty collection stands for all."""
    person, trial = not participants, not trials
    running, for_next = False, list[Item]()
    start_s, recent = 0.0, RecentAois()
    for item in items:
        if isinstance(item, StartTrial | EndTrial):
            for_next += [] if trial else [command for _, command in recent.just_before(item.time_s - start_s)]
            yield from for_next if person and isinstance(item, StartTrial) and item.trial in trials else ()
            running, for_next = isinstance(item, StartTrial), []
            start_s, recent = item.time_s, RecentAois()
        elif isinstance(item, AoiCommand) and running:
            recent.add(item.time_s - start_s, item)
        elif isinstance(item, AoiCommand):
            for_next.append(item)
        if isinstance(item, SetParticipant):
            person = not participants or item.participant in participants
        elif isinstance(item, StartTrial) and trials:
            if trial and item.trial not in trials:
                yield from (EndTrial(item.time_s), commands.Finish(item.time_s)) if person else ()
            trial = item.trial in trials
        if person and (trial or isinstance(item, SetParticipant | commands.Finish)):
            yield item
            if isinstance(item, EndTrial) and trials:
                trial = False
                yield commands.Finish(item.time_s)


def laid_end_to_end(items: Iterable[Item]) -> Iterator[Timed]:
    """Wherever the recording's clock restarts there is a `Cut`, so that the engine does as it does with the file."""
    shift_s: float | None = None
    start_s = end_s = 0.0
    held: list[Marker] = []
    for item in chain(_without_leaps(items), [commands.Finish(0.0)]):
        if isinstance(item, commands.Finish | Cut):
            if shift_s is not None:
                yield Cut(end_s + _SEAM_S)
                shift_s, end_s = None, end_s + 2 * _SEAM_S
        elif isinstance(item, Samples):
            if not len(stamps_s := item.time_s[np.isfinite(item.time_s)]):
                continue
            if shift_s is None:
                first_s = float(stamps_s[0])
                starts_s = [c.time_s for c in held if isinstance(c, StartTrial) and first_s - c.time_s < _LEAD_IN_S]
                start_s, shift_s = end_s, end_s - min([first_s, *starts_s])
                for command in held:
                    near = abs(command.time_s - first_s) < _LEAD_IN_S and not isinstance(command, SetParticipant)
                    yield replace(command, time_s=max(command.time_s + shift_s, end_s) if near else end_s)
                held = []
            end_s = max(end_s, float(stamps_s[-1]) + shift_s)
            yield shifted(item, shift_s)
        elif isinstance(item, Marker):
            if shift_s is None:
                held.append(item)
            else:
                # One that came late may be stamped before the first sample. It must not overtake those that were held.
                time_s = max(item.time_s + shift_s, start_s)
                end_s = max(end_s, time_s)
                yield replace(item, time_s=time_s)


def _without_leaps(items: Iterable[Item]) -> Iterator[Item]:
    """A stamp that leaps away and back is dropped, and a leap that lasts restarts the clock."""
    last_s = np.nan
    for item in items:
        if not isinstance(item, Samples) or not len(item):
            last_s = np.nan if isinstance(item, commands.Finish | Cut) else last_s
            yield item
            continue
        leaps = abs(np.diff(item.time_s, prepend=last_s)) > _LEAP_S
        if leaps.any():
            item = item[~(leaps & np.append(leaps[1:], False))]
            leaps = abs(np.diff(item.time_s, prepend=last_s)) > _LEAP_S
        for number, (first, stop) in enumerate(pairwise([0, *np.flatnonzero(leaps), len(item)])):
            yield from (commands.Finish(0.0), item[first:stop]) if number else (item[first:stop],)
        last_s = item.time_s[-1]


def between(items: Iterable[Timed], start_s: float, end_s: float) -> Iterator[Timed]:
    """A range of a time line, from 0 again. The participant, trial and AOIs in force at its start are kept."""
    in_force: list[Marker] = []
    for item in items:
        if isinstance(item, Samples):
            if len(inside := item[~((item.time_s < start_s) | (item.time_s >= end_s))]):
                yield from (replace(command, time_s=0.0) for command in in_force)
                in_force = []
                yield shifted(inside, -start_s)
            if item.time_s[-1] >= end_s:
                yield Cut(end_s - start_s)
                return
        elif item.time_s < start_s or (in_force and item.time_s == start_s):
            running = any(isinstance(command, StartTrial) for command in in_force)
            if running and isinstance(item, StartTrial | EndTrial | Cut):
                in_force[:] = [command for command in in_force if isinstance(command, SetParticipant)][-1:]
            if isinstance(item, StartTrial) and item.time_s < start_s:
                item = replace(item, resumed=True)
            if isinstance(item, SetParticipant | StartTrial | AoiCommand | SetVariables | MarkTrial):
                in_force.append(item)
        elif item.time_s < end_s:
            yield from (replace(command, time_s=0.0) for command in in_force)
            in_force = []
            yield shifted(item, -start_s)


def repeated(rounds: Iterable[Iterable[Timed]]) -> Iterator[Timed]:
    """Time lines one after another. Each ends in a `Cut`; one without is empty, which ends the repeating."""
    shift_s = 0.0
    for items in rounds:
        last = None
        for item in items:
            yield (last := shifted(item, shift_s))
        if not isinstance(last, Cut):
            return
        shift_s = last.time_s + _SEAM_S
