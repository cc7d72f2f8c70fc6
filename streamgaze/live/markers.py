"""LSL markers to commands: from the stream that the study names, and from the one that a replay owns."""

from math import inf

from streamgaze._util.lsl import local_clock
from streamgaze.commands import Note, SetVariables, parse_marker
from streamgaze.errors import StreamgazeError
from streamgaze.live.finder import Search
from streamgaze.live.inlets import END_OF_REPLAY, Inlet
from streamgaze.live.station import Station
from streamgaze.protocol import MAX_COMMAND_AGE_S, MAX_COMMAND_LEAD_S, MAX_REQUEST_BYTES

_PER_ROUND = 200


class MarkerIntake:
    def __init__(self, station: Station, search: Search) -> None:
        self._station, self._codes, self._retired = station, search.source.marker_codes, search.retired
        self._named: Inlet | None = None
        self._own: Inlet | None = None
        self._last_named_s, self._named_sender = -inf, ""
        self.replay_length: int | None = None  # in samples, once a replay has sent them all

    def use_named(self, inlet: Inlet) -> None:
        self.read()
        self._retired.append(self._named)
        # The old inlet may have followed the producer's restart by itself, and taken these already.
        self._named, inlet.skip_until_s = inlet, min(self._last_named_s, local_clock())
        self._station.status("connected", f"Reading markers from {inlet.description.name!r}.")
        self._named_sender = inlet.uid  # which is new whenever the task starts again
        self._station.tasks.markers_come_from(inlet.uid)

    def use_own(self, inlet: Inlet | None) -> None:
        if inlet is None or self._own is None or inlet.uid != self._own.uid:
            self._retired.append(self._own)
            self._own, self.replay_length = inlet, None

    def review(self) -> None:
        for inlet in filter(None, (self._named, self._own)):
            inlet.review()
            if count := inlet.take_stranded():
                message = f"Markers were lost as their stream ended: {count}. Give it a source_id, and LSL keeps them."
                self._station.status("error", message)

    def read(self) -> None:
        for inlet in filter(None, (self._own, self._named)):
            for _ in range(min(inlet.waiting(), _PER_ROUND)):
                if pulled := inlet.pull(0.0):
                    marker, stamp_s = pulled[0][0], pulled[1]
                    if inlet is self._named:
                        self._obey(marker, self._on_stream_time(stamp_s), self._named_sender)
                    elif str(marker).startswith(END_OF_REPLAY):
                        self.replay_length = int(marker.removeprefix(END_OF_REPLAY))
                        inlet.close()
                    else:
                        self._obey(marker, stamp_s)

    def _on_stream_time(self, stamp_s: float) -> float:
        local_s, self._last_named_s = local_clock(), stamp_s
        if not -MAX_COMMAND_LEAD_S < local_s - stamp_s < MAX_COMMAND_AGE_S:
            self._station.complain("warning", "Markers are not stamped on LSL's clock, so they count on arrival.")
            stamp_s, self._last_named_s = local_s, -inf
        return self._station.clock.now_s(stamp_s)

    def _obey(self, marker: str | float, time_s: float, sender: str | None = None) -> None:
        """A replay's commands have no `sender`, and keep those of their recording."""
        text = marker[:MAX_REQUEST_BYTES] if isinstance(marker, str) else f"{marker:.15g}"
        if self._station.writer:
            self._station.writer.marker(time_s, text)
        try:
            command = parse_marker(text, time_s, self._codes)
            if sender is None:
                self._station.command(command)
            elif isinstance(command, SetVariables) and not self._station.engine.trial_runs_at(time_s):
                self._station.command(Note(time_s, text))
                self._station.complain("warning", "Variables came between trials, and are kept only as notes.")
            else:
                self._station.tasks.obey(command, sender)
        except StreamgazeError as error:  # the caller may be holding samples
            self._station.complain("error", f"A marker was refused. {error}", topic="marker")
