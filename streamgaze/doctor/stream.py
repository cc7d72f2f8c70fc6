"""Listening to a tracker as the service would, with the study's driver if it has one."""

from collections.abc import Callable, Iterator
from pathlib import Path
from queue import Empty

import numpy as np
from msgspec.structs import replace

from streamgaze._util.lsl import local_clock
from streamgaze.doctor import measures
from streamgaze.doctor.findings import Finding, failure
from streamgaze.errors import StreamError, StreamgazeError, StudyError
from streamgaze.live.discovery import USUAL_CAUSES, is_local
from streamgaze.live.finder import Finder, FoundGaze, Search
from streamgaze.live.losses import Losses
from streamgaze.live.ownership import station_sources
from streamgaze.live.supervisor import DriverProcess
from streamgaze.settings.parsing import choices
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Source
from streamgaze.settings.study import StudySettings

_ANY_SCREEN = Screen((1000, 1000), (500, 500), 600)
_SETTLE_S, _LOOK_S = 0.3, 1.0


def source_to_check(settings: StudySettings, driver: str | None, station: str | None) -> Source:
    sources = station_sources(settings)
    if station is None and len(sources) == 1:
        [station] = sources
    if station in sources:
        return sources[station] if driver in (None, sources[station].driver) else Source(driver=driver)
    if driver and station is None:
        return Source(driver=driver)
    raise StudyError(f"Say which station to check, with --station. {choices(station or '', list(sources))}")


def check_stream(
    source: Source,
    screen: Screen | None,
    folder: Path,
    *,
    wait_s: float,
    listen_s: float,
    say: Callable[[str], None],
    ask: Callable[[str], bool],
) -> Iterator[Finding]:
    """`ask` has someone look at the corner that it is given, and returns False if nobody will."""
    search = Search(replace(source, markers=None), screen or _ANY_SCREEN)
    try:
        with DriverProcess(source, say, folder, search.owner):
            say(f"Looking for gaze for up to {wait_s:g} s.")
            found = _find(search, wait_s)
            try:
                yield from _checks(found, screen, listen_s, say, ask)
            finally:  # before the driver stops, which liblsl would log as an error
                for inlet in filter(None, (found.inlet, found.own_markers)):
                    inlet.close()
    except StreamgazeError as error:
        yield failure("Stream", "No gaze stream could be read", error)


def _find(search: Search, wait_s: float) -> FoundGaze:
    with Finder([search]):
        try:
            found = search.found.get(timeout=wait_s)
        except Empty:
            raise StreamError(f"None was found. The usual causes:\n{USUAL_CAUSES}") from None
    if isinstance(found, Exception):
        raise found
    assert isinstance(found, FoundGaze), "no markers were asked for"
    return found


def _checks(
    found: FoundGaze, screen: Screen | None, listen_s: float, say: Callable[[str], None], ask: Callable[[str], bool]
) -> Iterator[Finding]:
    stream, layout = found.inlet.description, found.layout
    where = "this machine"
    if not is_local(found.inlet.info):
        where = f"another machine, whose LSL clock is {-found.inlet.offset_s:+.3f} s from ours"
    is_ours = layout.profile == "streamgaze"  # other programs may put anything in their metadata
    make = stream.text("acquisition/model") or stream.text("acquisition/manufacturer")
    what = f"a driver's ({make or 'no model'})" if is_ours else f"read as {layout.profile}"
    text = f"{len(stream.channels)} channels of {stream.channel_format} on {where}; {what}."
    yield Finding("Stream", "ok", text, f"It is called {stream.name!r}.")
    if layout.caution and (screen or not is_ours):
        yield Finding("Set-up", "warning", layout.caution)

    say(f"Listening for {listen_s:g} s. Have someone look around the screen.")
    heard = _listen(found, listen_s)
    yield from measures.check_timing(heard, stream.rate_hz, listen_s)
    if not len(heard.samples):
        return
    yield measures.check_tracking(heard)
    if not len(heard.gaze_px()):
        return
    if screen is None and layout.to_px[0] == 1:
        yield Finding("Units", "skipped", "Gaze is in pixels, so they and the corners need --study, with its [screen].")
        return
    yield from measures.check_units(heard, screen or _ANY_SCREEN)
    if screen and screen.distance_mm:
        yield from measures.check_distance(heard, screen.distance_mm)
    looks = {}
    for corner in measures.CORNERS:
        if layout.scene_camera or not ask(corner):
            why = "A scene camera has no screen." if layout.scene_camera else "Nobody looked at them."
            yield Finding("Corners", "skipped", why)
            return
        looks[corner] = _listen(found, _LOOK_S)
    yield measures.check_corners(looks, screen or _ANY_SCREEN)


def _listen(found: FoundGaze, for_s: float) -> measures.Heard:
    """What comes from now on. Samples are pulled one by one, to time each arrival."""
    inlet, layout, losses = found.inlet, found.layout, Losses()
    losses.follow(layout)
    for _ in range(inlet.waiting()):
        inlet.pull(0.0)
    # A simulator starts only once it is read, and a look is on its way for some time.
    inlet.pull(3.0)
    rows, stamps_s, arrivals_s = [], [], []
    from_s = local_clock() + _SETTLE_S
    while local_clock() < from_s + for_s and not inlet.lost:
        if (sample := inlet.pull(0.05)) and (arrival_s := local_clock()) > from_s:
            rows.append(sample[0])
            stamps_s.append(sample[1])
            arrivals_s.append(arrival_s)
            losses.see(sample[0], sample[0], 1)
    raw = np.array(rows, np.float64).reshape(len(rows), len(inlet.description.channels))
    return measures.Heard(layout.samples(np.array(stamps_s), raw), np.array(arrivals_s), losses.count)
