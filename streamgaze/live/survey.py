"""What is on LSL, and how each stream would be read."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from streamgaze._util.lsl import pylsl
from streamgaze.errors import StreamError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import layout_for
from streamgaze.formats.streams.mapping import channel_numbers, mapping_for, profiles
from streamgaze.live.discovery import USUAL_CAUSES, choose_stream, description_of, is_local
from streamgaze.live.inlets import LSL_ERRORS
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Source

_ANSWER_S = 3.0


def survey(stations: dict[str, Source], screen: Screen | None, listen_s: float) -> list[str]:
    """Paragraphs: one for each stream, then which one each station would read."""
    infos = sorted(pylsl.resolve_streams(listen_s), key=lambda info: (info.name(), info.hostname()))
    if not infos:
        return [f"There is no stream on LSL. The usual causes:\n{USUAL_CAUSES}"]
    sources, verdicts = {}, []
    for station, source in stations.items():
        who = f"The station {station!r}" if station else "`streamgaze run`"
        try:
            if chosen := choose_stream(infos, source):
                sources[chosen.uid()] = source
                verdicts.append(f"{who} would choose {chosen.name()!r}.")
            else:
                wanted = repr(source.stream_name) if source.stream_name else "a gaze stream on this machine"
                advice = 'To read one of these, set stream = "NAME" in [source].'
                verdicts.append(f"{who} would wait for {wanted}. {advice}")
        except StreamError as error:
            verdicts.append(f"{who} can't choose. {error}")
    owners: dict[tuple[str, str], str] = {}
    with ThreadPoolExecutor(16) as pool:
        abouts = list(pool.map(lambda info: _about(info, sources.get(info.uid()), screen, listen_s, owners), infos))
    for number, info in enumerate(infos):
        if owner := owners.get((info.source_id(), info.hostname())):
            abouts[number] = f"{_title(info)}\n  The markers of {owner!r}. They are obeyed whenever it is read."
    return [*abouts, *verdicts]


def _title(info: pylsl.StreamInfo) -> str:
    where, count = "this machine" if is_local(info) else repr(info.hostname()), info.channel_count()
    return f"{info.name()!r} on {where}: type {info.type()!r}, {count} channel{'s' * (count != 1)}"


def _about(
    info: pylsl.StreamInfo,
    source: Source | None,
    screen: Screen | None,
    listen_s: float,
    owners: dict[tuple[str, str], str],
) -> str:
    """A stream that has markers of its own adds its name to `owners`, under their source id and host."""
    title = _title(info)
    inlet = pylsl.StreamInlet(info, max_buflen=int(listen_s) + 10, recover=False)
    try:
        stream = description_of(inlet.info(_ANSWER_S))
        if stream.channel_format == "string":
            return f'{title}\n  Text. To obey it as markers, name it in [source]: markers = "NAME"'
        if markers_id := stream.text("streamgaze/markers"):
            owners[markers_id, info.hostname()] = info.name()
            lines = ["A replay or simulation: not measured, since reading it would start it"]
            return _paragraph(title, lines, stream, source, screen, [])
        inlet.open_stream(_ANSWER_S)
        time.sleep(listen_s)
        stamps: list[float] = []
        rows: list[list[float]] = []
        until_s = time.monotonic() + listen_s
        while time.monotonic() < until_s and (chunk := inlet.pull_chunk(0.0))[1]:
            rows += chunk[0] if stream.is_gaze or source else []
            stamps += chunk[1]
    except LSL_ERRORS:
        return f"{title}\n  It was found, but doesn't answer. A firewall may block TCP ports 16572 to 16604."
    except StreamError as error:
        return f"{title}\n  {error}"
    span_s = stamps[-1] - stamps[0] if stamps else 0
    measured = f"{(len(stamps) - 1) / span_s:.1f} Hz measured" if span_s > 0 else f"{len(stamps)} samples came"
    lines = [f"{measured}; " + (f"it claims {stream.rate_hz:g} Hz" if stream.rate_hz else "it claims no rate")]
    return _paragraph(title, lines, stream, source, screen, rows)


def _paragraph(
    title: str,
    lines: list[str],
    stream: StreamDescription,
    source: Source | None,
    screen: Screen | None,
    rows: list[list[float]],
) -> str:
    try:
        lines += _reading(stream, source or Source(), screen, rows) if stream.is_gaze or source else ["Not gaze."]
    except StreamError as error:
        lines += f"Refused: {error}".splitlines()
    return "\n".join([title, *(f"  {line}".rstrip() for line in lines)])


def _reading(stream: StreamDescription, source: Source, screen: Screen | None, rows: list[list[float]]) -> list[str]:
    name, channels = mapping_for(stream, source)
    how = {"study": "the study's channels", "streamgaze": "its metadata", "metadata": "its metadata"}.get(name)
    frame = "a scene camera's image" if channels.scene_camera else "the screen"
    used = (f"{key} = {stream.channels[n].label or n!r}" for key, n in channel_numbers(channels, stream).items())
    lines = [
        f"Read by {how or f'the profile {name} ({profiles()[name].producer})'}: "
        f"{channels.units}, from the {channels.origin} of {frame}",
        ", ".join(used),
    ]
    # Whether a sample is valid doesn't depend on the screen, so without one any will do.
    stand_in = Screen((1, 1), field_of_view_deg=(1, 1)) if channels.scene_camera else Screen((1, 1), (1, 1), 1)
    layout = layout_for(stream, source, screen or stand_in)
    if rows:
        points = np.array([layout.point(row) for row in rows])
        lines.append(f"{np.isfinite(points[:, [0, 2]]).any(axis=1).mean():.0%} of its samples had gaze")
    return [*lines, layout.caution] if layout.caution and (screen or name in profiles()) else lines
