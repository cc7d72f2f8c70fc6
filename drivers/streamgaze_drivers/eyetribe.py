"""The Eye Tribe, through its server's JSON API."""

from contextlib import closing
from math import nan

import click
from msgspec import DecodeError, Struct, json

from streamgaze_drivers.clocks import ArrivalClock
from streamgaze_drivers.lines import Lines
from streamgaze_drivers.runner import Link, driver


class _Point(Struct):
    x: float
    y: float


class _Eye(Struct):
    raw: _Point
    psize: float


class _Frame(Struct):
    time: float
    state: int
    lefteye: _Eye
    righteye: _Eye


class _Values(Struct):
    frame: _Frame | None = None
    statusmessage: str = ""
    trackerstate: int | None = None
    heartbeatinterval: int = 250
    iscalibrated: bool = True
    framerate: float = 0
    screenresw: int = 0
    screenresh: int = 0


class _Message(Struct):
    statuscode: int
    values: _Values | None = None


_CHANNELS = ("left_x", "left_y", "left_pupil", "right_x", "right_y", "right_pupil", "device_time")
_ASKED = ["trackerstate", "heartbeatinterval", "iscalibrated", "framerate", "screenresw", "screenresh"]
_GET = json.encode({"category": "tracker", "request": "get", "values": _ASKED})
_PUSH = json.encode({"category": "tracker", "request": "set", "values": {"push": True, "version": 1}})
_CHANGES = (800, 801, 802)  # of the calibration, the display, the tracker's state
_TRACKING_GAZE = 0x1
_FAULTS = {
    1: "finds no tracker. Plug it in.",
    2: "finds a tracker with firmware that it doesn't support. Update the firmware.",
    3: "finds the tracker on a port that isn't USB 3. Move it to one.",
    4: "gets no video from the tracker. Plug it in again.",
}


@driver
@click.option("--host", default="127.0.0.1", help="The machine that runs the Eye Tribe server.")
@click.option("--port", default=6555, type=click.IntRange(1, 65535))
def eyetribe(link: Link, host: str, port: int) -> None:
    """The Eye Tribe, through its server."""
    with closing(Lines("the Eye Tribe server", host, port)) as server:
        server.send(_GET)
        decoder, clock = json.Decoder(_Message), ArrivalClock()
        outlet, setup, beat_s = None, _Values(), 0.0
        for line, arrival_s in server.read(wake_s=0.05):
            try:
                message = decoder.decode(line) if line.strip() else _Message(200)
            except (DecodeError, UnicodeDecodeError, RecursionError):
                link.note("The Eye Tribe server sent a message that can't be read. A frame in it counts as lost.")
                if outlet and b'"frame"' in line:
                    outlet.skip(1)
                continue
            values = message.values or _Values()
            if values.frame and outlet:
                sample = _sample(values.frame, setup)
                outlet.push(sample, clock.stamp(sample[-1], arrival_s))
            elif message.statuscode in _CHANGES:
                server.send(_GET)
            elif message.statuscode != 200:
                raise ConnectionError(f"The Eye Tribe server refused ({message.statuscode} {values.statusmessage}).")
            elif values.trackerstate is not None:
                setup = values
                if setup.trackerstate or min(setup.screenresw, setup.screenresh) <= 0:
                    fault = _FAULTS.get(setup.trackerstate or 0, "isn't ready. Check it in the EyeTribe UI.")
                    raise ConnectionError(f"The Eye Tribe server {fault}")
                outlet = link.open(
                    unit="normalized",
                    channels=_CHANNELS,
                    rate_hz=setup.framerate,
                    pupil_unit="arbitrary",
                    manufacturer="The Eye Tribe",
                )
                if not setup.iscalibrated:
                    link.note("The Eye Tribe gives no gaze until it is calibrated. Calibrate in the EyeTribe UI.")
                server.send(_PUSH)
            if arrival_s >= beat_s:
                server.send(b'{"category": "heartbeat"}')
                beat_s = arrival_s + setup.heartbeatinterval / 2000  # twice as often as it asks


def _sample(frame: _Frame, setup: _Values) -> list[float]:
    values: list[float] = []
    for eye in frame.lefteye, frame.righteye:
        found = frame.state & _TRACKING_GAZE and (eye.raw.x or eye.raw.y)  # a lost eye is at (0, 0)
        values += (eye.raw.x / setup.screenresw, eye.raw.y / setup.screenresh) if found else (nan, nan)
        values.append(eye.psize or nan)
    return [*values, frame.time / 1000]
