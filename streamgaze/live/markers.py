"""LSL markers to commands: from the stream that the study names, and from the one that a replay owns."""

from math import inf

from pylsl import local_clock

from streamgaze.commands import parse_marker
from streamgaze.live.inlets import Inlet
from streamgaze.live.station import Station
from streamgaze.protocol import MAX_COMMAND_AGE_S, MAX_COMMAND_LEAD_S, MAX_REQUEST_BYTES
from streamgaze.settings.source import Source

_PER_ROUND = 200


class MarkerIntake:
    def __init__(self, station: Station, source: Source) -> None:
        self._station, self._codes = station, source.marker_codes
        self._named: Inlet | None = None
        self._own: Inlet | None = None
        self._last_named_s = -inf

    def use_named(self, inlet: Inlet) -> None:
        self.read()
        # The old inlet may have followed the producer's restart by itself, and taken these already.
        self._named, inlet.skip_until_s = inlet, min(self._last_named_s, local_clock())
        self._station.status("connected", f"Reading markers from {inlet.description.name!r}.")

    def use_own(self, inlet: Inlet | None) -> None:
        if inlet is None or self._own is None or inlet.uid != self._own.uid:
            self._own = inlet

    def follow_clock(self) -> None:
        for inlet in filter(None, (self._named, self._own)):
            inlet.follow_clock()

    def read(self) -> None:
        for inlet in (self._own, self._named):
            for _ in range(min(inlet.waiting(), _PER_ROUND) if inlet else 0):
                if inlet and (pulled := inlet.pull(0.0)):
                    self._obey(pulled[0][0], pulled[1] if inlet is self._own else self._on_stream_time(pulled[1]))

    def _on_stream_time(self, stamp_s: float) -> float:
        local_s, self._last_named_s = local_clock(), stamp_s
        if not -MAX_COMMAND_LEAD_S < local_s - stamp_s < MAX_COMMAND_AGE_S:
            self._station.complain("warning", "Markers are not stamped on LSL's clock, so they count on arrival.")
            stamp_s, self._last_named_s = local_s, -inf
        return self._station.clock.now_s(stamp_s)

    def _obey(self, marker: str | float, time_s: float) -> None:
        text = marker[:MAX_REQUEST_BYTES] if isinstance(marker, str) else f"{marker:.15g}"
        if self._station.writer:
            self._station.writer.marker(time_s, text)
        self._station.command(parse_marker(text, time_s, self._codes))
