"""Which of the streams on LSL a station reads."""

import json
import socket
from contextlib import suppress
from functools import cache

from streamgaze._util.lsl import pylsl
from streamgaze.errors import StreamError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.settings.source import Source

USUAL_CAUSES = """\
- The tracker's driver or LSL app isn't running, or hasn't started to stream. Try `streamgaze drive --help`.
- A firewall blocks LSL: allow UDP 16571, and TCP and UDP 16572 to 16604, on both machines.
- The machines are on different subnets, or a VPN or guest Wi-Fi drops multicast. List the other machine under
  KnownPeers in lsl_api.cfg.
- An lsl_api.cfg (see the LSLAPICFG variable) sets another SessionID, or keeps LSL on one machine."""


def is_local(info: pylsl.StreamInfo) -> bool:
    name = socket.gethostname()
    return bool(info.hostname().lower() == (name if name.isascii() else _name_on_lsl()).lower())


@cache
def _name_on_lsl() -> str:
    """This machine's name as it arrives from liblsl, which on Windows gives it in a code page.

    Only an outlet tells it, and any program on the network may glimpse one, so a plain name is not asked for.
    """
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("streamgaze-name-check", "Check", 1, 0, "int8", ""))
    return str(outlet.get_info().hostname())


def description_of(info: pylsl.StreamInfo) -> StreamDescription:
    """A host name in a code page makes pylsl read the whole description as Latin-1, though the rest is UTF-8."""
    xml, host = info.as_xml(), info.hostname()
    if not host.isascii():
        before, host_element, after = xml.partition(f"<hostname>{host}</hostname>")
        with suppress(UnicodeError):
            xml = before.encode("latin-1").decode() + host_element + after.encode("latin-1").decode()
    return StreamDescription.from_xml(xml)


def fitting_streams(infos: list[pylsl.StreamInfo], source: Source) -> list[pylsl.StreamInfo]:
    """Those that could be the source's gaze.

    Anyone on the network can publish a stream, so one from another machine is read only if the study names it.
    """
    if source.driver or not source.stream:
        infos = [info for info in infos if is_local(info)]
    if wanted := source.stream_name:
        infos = [info for info in infos if wanted.lower() in (info.name().lower(), info.source_id().lower())]
        infos = [info for info in infos if wanted in (info.name(), info.source_id())] or infos
    gaze = [info for info in infos if description_of(info).is_gaze]
    return gaze or (infos if wanted else [])


def choose_stream(infos: list[pylsl.StreamInfo], source: Source) -> pylsl.StreamInfo | None:
    """The one stream that fits, or None while there is none."""
    # A resolver remembers a producer's last run for some seconds after it has restarted.
    newest = {
        (info.name(), info.hostname(), info.source_id() or info.uid()): info
        for info in sorted(fitting_streams(infos, source), key=lambda info: info.created_at())
    }
    if len(newest) > 1:
        raise _several(list(newest.values()))
    return next(iter(newest.values()), None)


def _several(infos: list[pylsl.StreamInfo]) -> StreamError:
    names, ids = [info.name() for info in infos], [info.source_id() for info in infos]
    lines = []
    for info in infos:
        about = f"{info.name()!r} on {info.hostname()!r}"
        if names.count(info.name()) == 1:
            lines.append(f"stream = {json.dumps(info.name(), ensure_ascii=False)}  # on {info.hostname()!r}")
        elif info.source_id() and ids.count(info.source_id()) == 1:
            lines.append(f"stream = {json.dumps(info.source_id(), ensure_ascii=False)}  # {about}")
        else:
            lines.append(f"# {about} has no name or source id of its own: rename it in its producer")
    return StreamError(
        f"{len(infos)} gaze streams fit. Stop the others, or add one of these lines to the study file:\n\n[source]\n"
        + "\n".join(sorted(lines))
    )
