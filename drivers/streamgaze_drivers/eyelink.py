"""SR Research's EyeLink trackers, through pylink."""

import re
import socket
import time
from contextlib import suppress
from math import nan
from typing import Any

import click

from streamgaze._util.lsl import local_clock
from streamgaze.errors import DeviceError
from streamgaze_drivers.clocks import ArrivalClock
from streamgaze_drivers.runner import Link, driver

_Box = tuple[float, float, float, float]  # left, top, width, height, in the tracker's pixels
_CHANNELS = ("left_x", "left_y", "left_pupil", "right_x", "right_y", "right_pupil", "device_time")
_ADD_HALF_MS = 0x0002  # SAMPLE_ADD_OFFSET of the C API: at 2000 Hz, two samples share a millisecond
_POLL_S, _IDLE_POLL_S, _REVIEW_S = 0.0001, 0.002, 0.25
_KEEP_THEIRS = 1  # the busytest of open, without which it would throw out a task that is connected
_SHARED_LINK = 2  # the connect_mode that receives from a task whose own is 3
_MACHINE_CLOCK = 1  # the clock base that both ends of a shared link need
_FIRST_PORT = 4000  # the first pylink process on a machine takes it, and the next one takes 4001
_NO_LINK = (
    "No link to the EyeLink at {host} ({error}). Check the cable, that the Host PC is running, and that this machine "
    "has an address on its network. If a task is connected to it, use --listen on the task's machine, or --broadcast "
    "on another."
)
_NO_SHARED_LINK = (
    "No task on this machine shares its EyeLink link ({error}). It must call pylink.setClockBase(1), and then connect "
    "with pylink.EyeLink(connect_mode=3). If the task runs on another machine, use --broadcast in place of --listen."
)
_NO_BROADCAST = (
    "No session to listen to on the EyeLink at {host} ({error}). Start the task, and check that this machine is on "
    "the Host PC's network, with no other network card."
)


@driver
@click.option("--host", default="100.1.1.1", help="The Host PC's IP address.")
@click.option("--listen", is_flag=True, help="Share the link of a task on this machine, which controls the tracker.")
@click.option("--broadcast", is_flag=True, help="Listen to the session of a task on another machine.")
@click.option("--pixel-coords", help='The screen_pixel_coords, such as "0 0 1919 1079", if the Host PC doesn\'t tell.')
def eyelink(link: Link, host: str, listen: bool, broadcast: bool, pixel_coords: str | None) -> None:
    """EyeLink trackers (needs SR Research's pylink)."""
    if listen and broadcast:
        raise click.UsageError("Give --listen on the task's machine, or --broadcast on another, but not both.")
    if pixel_coords and not _box(pixel_coords):
        raise DeviceError(f"Can't read --pixel-coords {pixel_coords!r}. Give left, top, right and bottom.")
    if "sdk" not in link.kept:  # both checks hold only before pylink is first used
        if broadcast:
            _refuse_another_pylink()
        link.kept["sdk"] = _import_sdk(shares=listen)
    sdk, controls = link.kept["sdk"], not (listen or broadcast)
    tracker = sdk.EyeLinkListener()  # pylink.EyeLink would overwrite the Host PC's settings, in any connect_mode
    try:
        if tracker.setAddress(host):
            raise DeviceError(f"pylink can't use --host {host!r}. Give an IP address, such as 100.1.1.1.")
        if listen:
            tracker.open(host, _KEEP_THEIRS, _SHARED_LINK)
        elif controls:
            tracker.open(host, _KEEP_THEIRS)
        elif code := tracker.broadcastOpen():
            raise RuntimeError(f"code {code}")
        _stream(sdk, tracker, link, controls, pixel_coords)
    except RuntimeError as error:
        advice = _NO_LINK if controls else _NO_SHARED_LINK if listen else _NO_BROADCAST
        raise ConnectionError(advice.format(host=host, error=error)) from error
    finally:
        with suppress(RuntimeError):
            if broadcast or not tracker.isConnected():  # close would tell the Host PC to end a session that isn't ours
                tracker.reset()
            else:
                if controls:
                    tracker.stopRecording()
                tracker.close()


def _refuse_another_pylink() -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("", _FIRST_PORT))
        except OSError as error:
            raise DeviceError(
                f"Another program on this machine has the EyeLink's UDP port {_FIRST_PORT}, so --broadcast might get "
                "nothing, or take that program's data. If it is the task, use --listen. Otherwise close it."
            ) from error


def _import_sdk(shares: bool) -> Any:
    try:
        import pylink
    except ImportError as error:
        raise DeviceError(
            f"SR Research's pylink is missing ({error}). Its licensees can: pip install sr-research-pylink"
        ) from error
    if not hasattr(pylink, "EyeLinkListener"):
        raise DeviceError("This pylink is another project's. Uninstall it, then: pip install sr-research-pylink")
    if shares:
        if not hasattr(pylink, "setClockBase"):
            raise DeviceError("--listen needs pylink 2.2, here and in the task: pip install -U sr-research-pylink")
        pylink.setClockBase(_MACHINE_CLOCK)
    return pylink


def _stream(sdk: Any, tracker: Any, link: Link, controls: bool, pixel_coords: str | None) -> None:
    rate = re.match(r"\d+", _ask(tracker, "sample_rate"))
    diameter = _ask(tracker, "pupil_size_diameter").upper() in ("1", "YES", "DIAMETER")
    box = _box(pixel_coords or _ask(tracker, "screen_pixel_coords"))
    if box is None:
        raise ConnectionError("The Host PC doesn't tell its screen_pixel_coords. Give them with --pixel-coords.")
    outlet = link.open(
        unit="normalized",
        channels=_CHANNELS,
        rate_hz=float(rate[0]) if rate else 0.0,
        pupil_type="Diameter" if diameter else "Area",
        pupil_unit="arbitrary",
        manufacturer="SR Research",
        model="EyeLink",
    )
    if controls:
        _record(tracker)
    else:
        tracker.resetData()
        tracker.dataSwitch(sdk.RECORD_LINK_SAMPLES)
    clock, dropped, device_s, arrival_s, review_s = ArrivalClock(), False, nan, 0.0, 0.0
    while True:
        kind = tracker.getNextData()  # getNewestSample would skip some
        if kind == sdk.SAMPLE_TYPE:
            arrival_s, sample = local_clock(), tracker.getFloatData()
            values = _values(sample, box, sdk)
            if not sample.getFlags() & sdk.SAMPLE_GAZEXY:
                link.note("The link's samples have no gaze. In the task, add GAZE to link_sample_data.")
            if dropped and (periods := (values[-1] - device_s) * tracker.getSampleRate()) > 1.5:
                outlet.skip(round(periods) - 1)
            dropped, device_s = False, values[-1]
            outlet.push(values, clock.stamp(device_s, arrival_s))
        elif kind == sdk.LOSTDATAEVENT:
            dropped = True
            link.note("The link's queue overflowed, and samples were lost. Close other programs.")
        elif not kind:
            if local_clock() >= review_s:
                review_s = local_clock() + _REVIEW_S
                if not tracker.isConnected():
                    raise RuntimeError("the connection was lost")
                if not pixel_coords:  # an experiment may set them after we have connected
                    box = _box(tracker.readReply() or "") or box
                    tracker.readRequest("screen_pixel_coords")
                # The operator may stop recording to set the camera up. It resumes once the Host PC is offline again.
                if controls and local_clock() - arrival_s > 1 and tracker.getCurrentMode() & sdk.IN_IDLE_MODE:
                    _record(tracker)
            time.sleep(_POLL_S if local_clock() - arrival_s < 1 else _IDLE_POLL_S)


def _record(tracker: Any) -> None:
    tracker.sendCommand("link_sample_data = LEFT,RIGHT,GAZE,AREA,STATUS")
    if code := tracker.startRecording(1, 1, 1, 0):
        raise RuntimeError(f"it would not start recording, code {code}")


def _ask(tracker: Any, variable: str) -> str:
    tracker.readRequest(variable)
    for _ in range(100):
        time.sleep(0.005)
        if reply := tracker.readReply():
            return str(reply).strip()
    return ""


def _box(coords: str) -> _Box | None:
    match [float(number) for number in re.findall(r"-?\d+\.?\d*", coords)]:
        case [left, top, right, bottom] if right != left and bottom != top:
            # Both ends are included, and either may be the larger.
            width, height = (span + 1 if span > 0 else span - 1 for span in (right - left, bottom - top))
            return left, top, width, height
    return None


def _values(sample: Any, box: _Box, sdk: Any) -> list[float]:
    left, top, width, height = box
    flags, missing = sample.getFlags(), sdk.MISSING_DATA
    values: list[float] = []
    for eye in sample.getLeftEye(), sample.getRightEye():
        # What the link leaves out reads as 0 or as missing, and only the flags tell.
        x, y = eye.getGaze() if eye and flags & sdk.SAMPLE_GAZEXY else (missing, missing)
        pupil = eye.getPupilSize() if eye and flags & sdk.SAMPLE_PUPILSIZE else nan
        is_lost = x == missing or y == missing or pupil <= 0
        values += (nan, nan, nan) if is_lost else ((x - left) / width, (y - top) / height, pupil)
    time_ms = sample.getTime()
    if time_ms % 1 == 0 and flags & _ADD_HALF_MS:
        time_ms += 0.5
    return [*values, time_ms / 1000]
