"""An open LSL stream. The traps that this steps around are silent: each loses data or hangs."""

from math import inf

import numpy as np
import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeoutError

from streamgaze.errors import StreamError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.gaze import Floats
from streamgaze.live.discovery import is_local

LSL_ERRORS = (LostError, LslTimeoutError)
MAX_RATE_HZ = 20_000
_OPEN_S = 3.0
_BUFFER_S = 360
_IRREGULAR_BUFFER = 3600  # in hundreds of samples


class Inlet:
    """Gives stamps on this machine's LSL clock, and otherwise as they were sent: dejittering would hide gaps."""

    def __init__(self, info: pylsl.StreamInfo) -> None:
        if info.nominal_srate() > MAX_RATE_HZ:
            raise StreamError(f"{info.name()!r} claims over {MAX_RATE_HZ:,} Hz, which is no gaze. Name another stream.")
        self.uid: str = info.uid()
        self.lost = False
        self.offset_s = 0.0
        self.skip_until_s = -inf  # an earlier inlet of the same producer has taken the samples up to here
        self._remote = not is_local(info)
        # Without recovery, samples that are still queued when the producer dies can't be pulled.
        self._inlet = pylsl.StreamInlet(info, _BUFFER_S if info.nominal_srate() else _IRREGULAR_BUFFER, recover=True)
        # Fetched now, with a timeout, or the first pull of a chunk would wait for it forever.
        self.description = StreamDescription.from_xml(self._inlet.info(_OPEN_S).as_xml())
        self.waiting = self._inlet.samples_available
        self._chunk: np.ndarray | None = None

    def open(self) -> "Inlet":
        """Subscribe. A producer that waits for a consumer starts now."""
        if self._remote:
            self.offset_s = self._inlet.time_correction(_OPEN_S)
        self._inlet.open_stream(_OPEN_S)
        return self

    def follow_clock(self) -> None:
        if self._remote and not self.lost:
            try:
                self.offset_s = self._inlet.time_correction(0.0)
            except LSL_ERRORS:
                return

    def pull(self, timeout_s: float) -> tuple[list, float] | None:
        """One sample's values and stamp."""
        try:
            values, stamp_s = self._inlet.pull_sample(timeout_s)
        except LostError:
            self.lost = True
            return None
        except UnicodeDecodeError as error:  # a marker in a Windows code page; pylsl drops its stamp
            return [error.object.decode(errors="replace")], pylsl.local_clock()
        if values is None or (stamp_s := stamp_s + self.offset_s) <= self.skip_until_s:
            return None
        self.skip_until_s = -inf
        return values, stamp_s

    def pull_more(self, first: tuple[list, float], most: int) -> tuple[Floats, np.ndarray]:
        """The stamps and rows of `first` and of what waits behind it. The rows last until the next call."""
        if self._chunk is None or len(self._chunk) != most:
            self._chunk = np.empty((most, len(self.description.channels)), self._inlet.value_type)
        self._chunk[0] = first[0]
        try:
            stamps_s = self._inlet.pull_chunk(0.0, most - 1, self._chunk[1:])[1]
        except LostError:
            self.lost, stamps_s = True, []
        time_s = np.empty(1 + len(stamps_s))
        time_s[0], time_s[1:] = first[1], stamps_s
        time_s[1:] += self.offset_s
        return time_s, self._chunk[: len(time_s)]
