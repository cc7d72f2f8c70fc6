"""Whose stream is whose: a station keeps to one producer, and no two stations have the same one."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from streamgaze._util.words import in_a_row
from streamgaze.errors import StudyError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.settings.source import Source
from streamgaze.settings.study import StudySettings

if TYPE_CHECKING:
    from pylsl import StreamInfo

# Source ids that are made anew for each run, and so don't tell one tracker from another.
_ID_OF_A_RUN = re.compile(
    r"""
    | -?\d{15,20}                                # none at all, or pylsl's default, which is a hash
    | .* [0-9a-f]{8} (-[0-9a-f]{4}){4} .*        # a UUID
    | (.*[\W_])? (?!\d+$) [0-9a-f]{12,}          # random bytes in hexadecimal
    | (.*[\W_])? (\d{10}\.\d+ | [12]\d{9})       # the time
    | streamgaze-replay-.*
    """,
    re.VERBOSE | re.IGNORECASE,
)


def station_sources(settings: StudySettings) -> dict[str, Source]:
    """Each station's source, with a stream of its own. Stations that would record the same desk are refused."""
    if not settings.stations:
        return {"main": settings.source}
    wanted = Counter(source.stream_name for source in settings.stations.values())
    sources = {
        name: replace(source, stream=f"{source.stream_name}-{name}")
        if source.driver and not source.stream and wanted[source.stream_name] > 1
        else source
        for name, source in settings.stations.items()
    }
    for source in sources.values():
        if len(same := [other for other in sources if sources[other].stream_name == source.stream_name]) > 1:
            what = f"the stream {source.stream!r}" if source.stream else "whichever gaze stream is on this machine"
            raise StudyError(
                f"The stations {_listed(same)} would each read {what}, and so record the same desk. "
                'Give each a stream of its own, with stream = "NAME". `streamgaze streams` lists them.'
            )
        device = source.driver, source.driver_options
        same = [other for other in sources if (sources[other].driver, sources[other].driver_options) == device]
        if len(same) > 1 and source.driver not in (None, "simulated"):
            raise StudyError(
                f"The stations {_listed(same)} have the same driver and driver_options, and so would record the same "
                "tracker. Name each one's tracker in its driver_options; "
                f"`streamgaze drive {source.driver} --help` lists them."
            )
    return sources


def has_same_name(stream: StreamDescription, info: "StreamInfo") -> bool:
    """Whether `info` has the name of `stream`, on the same machine."""
    return (info.name().strip(), info.hostname().strip()) == (stream.name, stream.hostname)


def has_same_id(stream: StreamDescription, info: "StreamInfo") -> bool:
    """Whether `info` is `stream` or a later run of its producer, for certain."""
    return has_same_name(stream, info) and info.source_id().strip() == stream.source_id != ""


def may_be_next_run(stream: StreamDescription, info: "StreamInfo") -> bool:
    """Whether `info` could be a later run of a producer that keeps no source id from one run to the next."""
    ids = stream.source_id, info.source_id().strip()
    return has_same_name(stream, info) and all(_ID_OF_A_RUN.fullmatch(each) for each in ids)


def tracker_of(stream: StreamDescription) -> tuple[str, str] | None:
    """The make and serial number, if one of our drivers gave them. Other producers may give a placeholder."""
    serial = stream.text("acquisition/serial_number")
    is_known = stream.text("streamgaze/version") and serial.strip("0")
    return (stream.text("acquisition/manufacturer"), serial) if is_known else None


def _listed(names: list[str]) -> str:
    return in_a_row([repr(name) for name in names])
