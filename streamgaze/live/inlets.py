"""An open LSL stream, guarded against the ways in which liblsl loses data or hangs without an error."""

import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from math import isfinite, nan

import numpy as np

from streamgaze._util.lsl import pylsl
from streamgaze.data import Floats
from streamgaze.errors import StreamError
from streamgaze.formats.streams.interleaved import InterleavedEyes
from streamgaze.formats.streams.layout import Layout
from streamgaze.live.discovery import description_of, is_local

LostError, LslTimeoutError = pylsl.util.LostError, pylsl.util.TimeoutError
LSL_ERRORS = (LostError, LslTimeoutError)
MAX_RATE_HZ = 20_000
# A replay's last marker, followed by its number of samples. liblsl logs an error unless the consumer leaves first.
END_OF_REPLAY = "end_of_replay "
_OPEN_S = 3.0
_LAST_WORD_S = 0.02  # liblsl's thread tells of a stream's end just before it queues the empty sample that marks it
_SLEW_S, _RESET_S = 1e-4, 0.1  # each estimate of the offset is noisy, and a step would put samples out of order
_BUFFER_S = 360
_IRREGULAR_BUFFER = 3600  # in hundreds of samples
_DTYPES = {1: "f4", 2: "f8", 4: "i4", 5: "i2", 6: "i1", 7: "i8"}  # by liblsl's channel format; 3 is text


class Inlet:
    """Gives stamps on this machine's LSL clock, and otherwise as they were sent: dejittering would hide gaps."""

    def __init__(self, info: pylsl.StreamInfo) -> None:
        if info.nominal_srate() > MAX_RATE_HZ:
            raise StreamError(f"{info.name()!r} claims over {MAX_RATE_HZ:,} Hz, which is no gaze. Name another stream.")
        if info.channel_format() == pylsl.cf_int64 and sys.platform == "win32":
            raise StreamError(f"On Windows, LSL can't read {info.name()!r}, which is int64. Have it send int32.")
        self.info = info
        self.uid: str = info.uid()  # empty once the stream has to be opened again
        self.lost = False
        self._stranded = 0
        self.offset_s = 0.0
        self.skip_until_s = nan  # an earlier inlet of the same producer has taken the samples up to here
        self._remote = not is_local(info)
        # Without recovery, samples that are still queued when the producer dies can't be pulled.
        self._inlet = pylsl.StreamInlet(info, _BUFFER_S if info.nominal_srate() else _IRREGULAR_BUFFER, recover=True)
        # Fetched now, with a timeout, or the first pull of a chunk would wait for it forever.
        self.description = description_of(self._inlet.info(_OPEN_S))
        self.waiting: Callable[[], int] = self._inlet.samples_available
        self._chunk: np.ndarray | None = None
        self._dtype = _DTYPES.get(info.channel_format())
        self._pull_sample: Callable[[float], tuple] = self._inlet.pull_sample
        # The end of a stream without an id raises, and would take with it what a chunk already held.
        self._pulls_chunks = bool(self.description.source_id)

    def merge_eyes(self, layout: Layout) -> None:
        """Give the samples of interleaved eyes as one signal."""
        eye = layout.left
        eyes = InterleavedEyes([channel for channel in (eye.x, eye.y, eye.valid) if channel is not None])
        ready: deque[tuple] = deque()
        pull_raw, raw_waiting = self._pull_sample, self.waiting

        def pull_merged(timeout_s: float) -> tuple:
            while not ready:
                values, stamp_s = sample = pull_raw(timeout_s)
                if values is None:
                    return sample
                ready.extend(eyes.take(values, stamp_s, isfinite(layout.point(values)[0])))
                timeout_s = 0.0
            return ready.popleft()

        self._pull_sample, self.waiting, self._pulls_chunks = pull_merged, lambda: len(ready) + raw_waiting(), False

    def open(self) -> "Inlet":
        """Subscribe. A producer that waits for a consumer starts now."""
        if self._remote:
            self.offset_s = self._inlet.time_correction(_OPEN_S)
        else:
            with suppress(LslTimeoutError):
                self._inlet.time_correction(0.0)  # only an inlet that measures the clock notices a successor
        self._inlet.open_stream(_OPEN_S)
        return self

    def created_local_s(self) -> float:
        """When the producer made the stream, on this machine's clock."""
        return float(self.info.created_at() + (self._inlet.time_correction(_OPEN_S) if self._remote else 0.0))

    def review(self) -> None:
        """Follow the producer's clock, and refuse its successor. Call it several times a second.

        liblsl takes any stream of the same id and width for the old one, even with other channels or from another
        machine, and connects half a second after it has found it.
        """
        if self._inlet.was_clock_reset():
            self._give_up()
        if self._remote and not self.lost:
            try:
                off_s = self._inlet.time_correction(0.0) - self.offset_s
            except LSL_ERRORS:
                return
            self.offset_s += off_s if abs(off_s) > _RESET_S else min(max(off_s, -_SLEW_S), _SLEW_S)

    def pull(self, timeout_s: float) -> tuple[list, float] | None:
        """One sample's values and stamp."""
        try:
            values, stamp_s = self._pull_sample(timeout_s)
        except LostError:
            time.sleep(_LAST_WORD_S)
            self._give_up()
            return None
        except UnicodeDecodeError as error:  # a marker in a Windows code page; pylsl drops its stamp
            return [error.object.decode(errors="replace")], pylsl.local_clock()
        if values is None or (stamp_s := stamp_s + self.offset_s) <= self.skip_until_s:
            return None
        self.skip_until_s = nan
        return values, stamp_s

    def pull_more(self, first: tuple[list, float], most: int) -> tuple[Floats, np.ndarray]:
        """The stamps and rows of `first` and of what waits behind it. The rows last until the next call."""
        if not self._pulls_chunks:
            rows, times_s = zip(first, *islice(iter(partial(self.pull, 0.0), None), most - 1), strict=True)
            return np.array(times_s), np.array(rows)
        if self._chunk is None or len(self._chunk) != most:
            self._chunk = np.empty((most, len(self.description.channels)), self._dtype)
        self._chunk[0] = first[0]
        stamps_s = self._inlet.pull_chunk(0.0, most - 1, self._chunk[1:])[1]
        time_s = np.empty(1 + len(stamps_s))
        time_s[0], time_s[1:] = first[1], stamps_s
        time_s[1:] += self.offset_s
        return time_s, self._chunk[: len(time_s)]

    def take_stranded(self) -> int:
        """How many samples arrived and could not be pulled, since the last call."""
        stranded, self._stranded = self._stranded, 0
        return stranded

    def close(self) -> None:
        """From now on it gives nothing. Any pull from liblsl would subscribe again."""
        self._inlet.close_stream()
        self.lost, self.waiting, self._pull_sample = True, lambda: 0, lambda _: (None, None)

    def _give_up(self) -> None:
        """Close it, and let the finder open the stream again if it is still there."""
        # When a stream without a source id ends, liblsl queues an empty sample, and hands over none of the queue.
        self._stranded += max(self.waiting() - 1, 0)
        self.uid = ""
        self.close()
