"""Finding and opening streams, which takes too long for the loop that reads them."""

import os
import threading
from dataclasses import dataclass, field
from math import inf
from queue import SimpleQueue

from streamgaze._util.lsl import pylsl
from streamgaze.errors import StreamError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import Layout, layout_for
from streamgaze.live.discovery import choose_stream, fitting_streams
from streamgaze.live.inlets import LSL_ERRORS, Inlet
from streamgaze.live.ownership import has_same_id, may_be_next_run, tracker_of
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Source

_RESOLVE_S = 0.7  # liblsl asks the KnownPeers only after 0.5 s


@dataclass
class FoundGaze:
    inlet: Inlet
    layout: Layout
    own_markers: Inlet | None  # those of a replay or the simulator


@dataclass
class Search:
    """One station's standing order. The station sets `wants_gaze` and `heard_local_s`, and reads `found`.

    The finder does the rest. `owner` is the word that the station's own driver puts in its stream's description.
    """

    source: Source
    screen: Screen | None
    station: str = "main"
    wants_gaze: bool = True
    heard_local_s: float = -inf  # when the producer was last known to be running
    owner: str = field(default_factory=lambda: os.urandom(8).hex())
    began_local_s: float = field(default_factory=pylsl.local_clock)
    strangers: set[str] = field(default_factory=set)  # the uids of streams that turned out to be someone else's
    reported: set[str] = field(default_factory=set)  # the uids of those that the experimenter was told of
    found: "SimpleQueue[FoundGaze | Inlet | Exception]" = field(default_factory=SimpleQueue)
    gaze: Inlet | None = None
    markers: Inlet | None = None
    retired: list[Inlet | None] = field(default_factory=list)  # freeing one may take half a second


class Finder:
    """A thread that looks for as long as a station has no gaze, or names a marker stream that may restart."""

    def __init__(self, searches: list[Search]) -> None:
        self._searches = searches
        self._asked_local_s = -inf  # when the latest search of the network began
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Finder":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(5)

    def _run(self) -> None:
        while not self._stopping.wait(0.05 if any(search.wants_gaze for search in self._searches) else 0.2):
            for search in self._searches:
                search.retired.clear()
            wanting = [search for search in self._searches if search.wants_gaze]
            naming = [search for search in self._searches if search.source.markers]
            self._asked_local_s = pylsl.local_clock()
            try:
                infos = pylsl.resolve_streams(_RESOLVE_S) if wanting or naming else []
            except Exception as error:
                (wanting or naming)[0].found.put(error)
                continue
            for find, searches in ((_find_markers, naming), (self._find_gaze, wanting)):
                for search in searches:
                    try:
                        find(search, infos)
                    except LSL_ERRORS:
                        continue  # it went away as we opened it
                    except Exception as error:  # the station reports it, and the search goes on
                        search.found.put(error)

    def _find_gaze(self, search: Search, infos: list[pylsl.StreamInfo]) -> None:
        others = [other for other in self._searches if other is not search]
        infos = _without_those_of(others, search, infos)
        inlet = _successor(search, search.gaze, infos, self._asked_local_s) if search.gaze else _first(search, infos)
        if inlet is None:
            return
        _refuse_sharing(inlet, others)
        layout = layout_for(inlet.description, search.source, search.screen)
        if layout.interleaved_eyes:
            inlet.merge_eyes(layout)
        markers = None
        if owned := inlet.description.text("streamgaze/markers"):
            theirs = [info for info in infos if (info.source_id(), info.hostname()) == (owned, inlet.info.hostname())]
            if not theirs:
                return
            # Two simulators on one machine give their markers the same id, and each makes them just before its gaze.
            markers = Inlet(min(theirs, key=lambda info: abs(info.created_at() - inlet.info.created_at()))).open()
        search.heard_local_s, search.gaze = pylsl.local_clock(), inlet.open()
        search.found.put(FoundGaze(inlet, layout, markers))


def _without_those_of(others: list[Search], search: Search, infos: list[pylsl.StreamInfo]) -> list[pylsl.StreamInfo]:
    """Leave out the streams that the study gives to other stations, and not to this one."""
    own, theirs = search.source.stream_name, {name for other in others if (name := other.source.stream_name)}
    theirs_in_any_case = {name.lower() for name in theirs} if own is None else set()

    def is_theirs(*names: str) -> bool:
        return own not in names and any(name in theirs or name.lower() in theirs_in_any_case for name in names)

    return [info for info in infos if not is_theirs(info.name(), info.source_id())]


def _first(search: Search, infos: list[pylsl.StreamInfo]) -> Inlet | None:
    fitting = fitting_streams([info for info in infos if info.uid() not in search.strangers], search.source)
    inlets = {info.uid(): inlet for info in fitting if (inlet := _unless_foreign(search, info))}
    chosen = choose_stream([inlet.info for inlet in inlets.values()], search.source)
    return inlets[chosen.uid()] if chosen else None


def _successor(search: Search, last: Inlet, infos: list[pylsl.StreamInfo], asked_local_s: float) -> Inlet | None:
    """The stream of the station's own producer, if that has restarted or has to be opened again."""
    stream, uid = last.description, last.info.uid()
    is_there = any(info.uid() == uid for info in infos)
    if is_there:
        search.heard_local_s = max(search.heard_local_s, asked_local_s)
    fitting = fitting_streams(infos, search.source)
    for info in sorted(fitting, key=lambda info: info.created_at(), reverse=True):
        if _is_open(last, info):
            return None
        is_certain = info.uid() == uid or has_same_id(stream, info)
        if info.uid() in search.strangers or not (is_certain or may_be_next_run(stream, info)):
            continue
        inlet = _unless_foreign(search, info)
        if inlet and (is_certain or _is_replay(inlet.description)):
            return inlet
        if inlet is None or inlet.created_local_s() < search.heard_local_s:
            search.strangers.add(info.uid())  # two streams that ran at the same time have two producers
        elif not is_there:
            return inlet
    if not is_there:
        _report_others(search, stream, fitting)
    return None


def _unless_foreign(search: Search, info: pylsl.StreamInfo) -> Inlet | None:
    """The stream's inlet, unless the station runs a driver and this is some other's, or the other way round."""
    inlet, source = Inlet(info), search.source
    if owner := inlet.description.text("streamgaze/owner"):
        is_foreign = owner != search.owner and bool(source.driver or not source.stream)
    else:  # a driver may not know of owners, but its stream can't be older than the station
        is_older = info.created_at() < search.began_local_s
        is_foreign = bool(source.driver) and is_older and not _is_replay(inlet.description)
    if is_foreign:
        search.strangers.add(info.uid())
    return None if is_foreign else inlet


def _is_replay(stream: StreamDescription) -> bool:
    return bool(stream.text("streamgaze/speed"))


def _report_others(search: Search, own: StreamDescription, infos: list[pylsl.StreamInfo]) -> None:
    for info in infos:
        if info.uid() not in search.reported:
            search.reported.add(info.uid())
            raise StreamError(
                f"{own.name!r} (source id {own.source_id!r} on {own.hostname!r}) is gone. {info.name()!r} (source id "
                f"{info.source_id()!r} on {info.hostname()!r}) is not read in its place, since it may be another "
                "desk's. Bring the first back, or restart the service to read the second."
            )


def _refuse_sharing(inlet: Inlet, others: list[Search]) -> None:
    tracker = tracker_of(inlet.description)
    for other in others:
        if other.gaze and (
            other.gaze.info.uid() == inlet.uid
            or has_same_id(other.gaze.description, inlet.info)
            or (tracker and tracker == tracker_of(other.gaze.description))
        ):
            raise StreamError(
                f"{inlet.description.name!r} is not read, since the station {other.station!r} records that tracker. "
                "Give each station a stream, or a tracker in its driver_options, of its own."
            )


def _find_markers(search: Search, infos: list[pylsl.StreamInfo]) -> None:
    wanted = (search.source.markers or "").lower()
    named = [info for info in infos if wanted in (info.name().lower(), info.source_id().lower())]
    hosts = {info.hostname() for info in named}
    if search.markers:  # the task may restart, but one on another machine is another desk's
        host = search.markers.info.hostname()
        named = [info for info in named if info.hostname() == host]
        if not named:
            _report_others(
                search, search.markers.description, [info for info in infos if info.name().lower() == wanted]
            )
    elif len(hosts) > 1:
        raise StreamError(
            f"The marker stream {search.source.markers!r} is on {' and '.join(sorted(hosts))}. "
            "Give each machine's stream a name of its own."
        )
    if named and not _is_open(search.markers, info := max(named, key=lambda info: info.created_at())):
        search.markers = Inlet(info).open()
        search.found.put(search.markers)


def _is_open(inlet: Inlet | None, info: pylsl.StreamInfo) -> bool:
    return inlet is not None and inlet.uid == info.uid()
