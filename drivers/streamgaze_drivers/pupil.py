"""Pupil Core, through Pupil Capture's network API: gaze on the surface that stands for the screen."""

from math import isfinite, nan

import click
import zmq
from msgspec import DecodeError, Struct, msgpack

from streamgaze._util.lsl import local_clock
from streamgaze.formats.streams.interleaved import InterleavedEyes
from streamgaze_drivers.clocks import AskedClock
from streamgaze_drivers.outlet import GazeOutlet
from streamgaze_drivers.runner import Link, driver


class _Gaze(Struct):
    norm_pos: tuple[float, float]
    confidence: float
    timestamp: float


class _Surface(Struct):
    gaze_on_surfaces: list[_Gaze]


_TOPIC = b"surfaces."
_REPLY_MS = 1500
_UNSEEN_S = 2.0
_PLAUSIBLE_AGE_S = (-0.05, 1.0)


@driver
@click.option("--surface", required=True, help="The surface in Pupil Capture whose corners are the screen's.")
@click.option("--host", default="127.0.0.1", help="The machine that runs Pupil Capture.")
@click.option("--port", default=50020, type=click.IntRange(1, 65535), help="Pupil Remote's port.")
@click.option("--min-confidence", default=0.6, type=click.FloatRange(0, 1), help="Gaze below it counts as lost.")
def pupil(link: Link, surface: str, host: str, port: int, min_confidence: float) -> None:
    """Pupil Core, with the screen as a surface."""
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
    remote, data = context.socket(zmq.REQ), context.socket(zmq.SUB)
    remote.rcvtimeo = remote.sndtimeo = _REPLY_MS
    data.rcvtimeo = 200

    def ask(request: bytes) -> float:
        remote.send(request)
        if not isfinite(answer := float(remote.recv())):
            raise ValueError(answer)
        return answer

    try:
        remote.connect(f"tcp://{host}:{port}")
        data_port = ask(b"SUB_PORT")
        data.subscribe(_TOPIC)
        data.connect(f"tcp://{host}:{data_port:.0f}")
        clock, decoder = AskedClock(lambda: ask(b"t")), msgpack.Decoder(_Surface)
        outlet = link.open(
            unit="normalized",
            channels=("x", "y", "confidence", "device_time"),
            manufacturer="Pupil Labs",
            model="Pupil Core",
        )
        asked_s = seen_s = local_clock()
        others: set[str] = set()
        eyes = InterleavedEyes(gaze_channels=(0, 1))
        while True:
            if frames := _receive(data):
                topic, payload, *_ = *frames, b""
                if (name := topic.removeprefix(_TOPIC).decode(errors="replace")) != surface:
                    others.add(name)
                else:
                    if local_clock() - seen_s > _UNSEEN_S:
                        link.note(f"Pupil Capture sees the surface {surface!r}.")
                    seen_s = local_clock()
                    try:
                        _forward(decoder.decode(payload).gaze_on_surfaces, outlet, clock, eyes, min_confidence)
                    except (DecodeError, UnicodeDecodeError, RecursionError):
                        link.note("Pupil Capture sent a surface message that can't be read. Its gaze is lost.")
            if local_clock() - asked_s > 1:
                if ask(b"SUB_PORT") != data_port:
                    raise ConnectionError("Pupil Capture has restarted.")
                clock.update()
                asked_s = local_clock()
                if asked_s - seen_s > _UNSEEN_S:
                    link.note(
                        f"Pupil Capture doesn't see the surface {surface!r} (others seen: {sorted(others) or 'none'}). "
                        "Turn on its Surface Tracker, check the name, and keep the markers in view."
                    )
    except (zmq.ZMQError, ValueError) as error:
        raise ConnectionError(
            f"Pupil Capture doesn't answer at {host}:{port}. Turn on its Network API, or set --host and --port."
        ) from error
    finally:
        context.destroy(linger=0)


def _receive(data: "zmq.Socket[bytes]") -> list[bytes]:
    """Waiting in the receive itself wakes sooner than a poll does."""
    try:
        return data.recv_multipart()
    except zmq.Again:
        return []


def _forward(
    batch: list[_Gaze], outlet: GazeOutlet, clock: AskedClock, eyes: InterleavedEyes, min_confidence: float
) -> None:
    """Send a scene frame's gaze. Each eye has its own camera, so it comes out of order."""
    youngest_s, oldest_s = _PLAUSIBLE_AGE_S
    batch.sort(key=lambda gaze: gaze.timestamp)
    if batch and not youngest_s < local_clock() - clock.offset_s - batch[-1].timestamp < oldest_s:
        clock.update()  # any client may set Pupil's clock
    now_s, samples = local_clock(), []
    for gaze in batch:
        time_s = gaze.timestamp + clock.offset_s
        if not youngest_s < now_s - time_s < 30 * oldest_s:  # stamped before the clock was set
            outlet.skip(1)
            continue
        x, y = gaze.norm_pos if gaze.confidence >= min_confidence else (nan, nan)
        samples += eyes.take([x, 1 - y, gaze.confidence, gaze.timestamp], time_s, isfinite(x))
    for sample in samples:
        outlet.push(*sample, more=sample is not samples[-1])
