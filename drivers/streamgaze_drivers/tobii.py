"""Tobii's screen-based trackers, through the Tobii Pro SDK."""

import json
import sys
from contextlib import ExitStack, suppress
from importlib.metadata import distribution
from math import nan
from queue import Empty, SimpleQueue
from typing import Any

import click
import numpy as np

from streamgaze._util.lsl import local_clock
from streamgaze.errors import DeviceError
from streamgaze_drivers.clocks import AskedClock
from streamgaze_drivers.outlet import GazeOutlet
from streamgaze_drivers.runner import Link, driver

_EYES = ("left", "right")
_CHANNELS = (
    *(f"{eye}_{channel}" for eye in _EYES for channel in ("x", "y", "pupil", "eye_x", "eye_y", "eye_z")),
    *("distance", "device_time"),
)
_NOTIFICATIONS = (
    *("CONNECTION_LOST", "DISPLAY_AREA_CHANGED", "GAZE_OUTPUT_FREQUENCY_CHANGED", "CALIBRATION_CHANGED"),
    *("STREAM_BUFFER_OVERFLOW", "DEVICE_FAULTS", "DEVICE_WARNINGS"),
)
_SILENCE_S = 5.0
_REFUSALS = {
    "stream_error_insufficient_license": (
        DeviceError,
        "This tracker gives gaze only with a licence. Get its licence file from Tobii, and name it with --licence.",
    ),
    "stream_error_not_supported": (
        DeviceError,
        "This tracker doesn't offer gaze to the Tobii Pro SDK. Update it in Eye Tracker Manager, or ask Tobii.",
    ),
    "stream_error_too_many_subscribers": (
        ConnectionError,
        "Too many programs read this tracker's gaze. Close one, such as Eye Tracker Manager or Pro Lab.",
    ),
}


@driver
@click.option("--list", "only_list", is_flag=True, help="List the trackers, and stop.")
@click.option("--tracker", "wanted", help="A serial number or address. Not needed when there is just one.")
@click.option("--rate-hz", type=float, help="The sampling rate to set at the start.")
@click.option("--calibration", help="A file of calibration data, as the SDK's retrieve_calibration_data gives.")
@click.option("--licence", "--license", help="Tobii's licence file, for a tracker that needs one.")
def tobii(
    link: Link, only_list: bool, wanted: str | None, rate_hz: float | None, calibration: str | None, licence: str | None
) -> None:
    """Tobii Pro trackers (needs Python 3.10 and Tobii's SDK)."""
    sdk = _import_sdk()
    if only_list:
        click.echo("\n".join(map(_named, sdk.find_all_eyetrackers())) or "No Tobii tracker was found.")
        return
    for kind, file in ("calibration", calibration), ("licence", licence):
        if file and kind not in link.kept:
            try:
                link.kept[kind] = link.path(file).read_bytes()
            except OSError as error:
                raise DeviceError(f"Can't read the {kind} {error.filename}: {error.strerror}.") from error
    errors = tuple(getattr(sdk, name) for name in dir(sdk) if name.startswith("EyeTracker") and name.endswith("Error"))
    try:
        tracker = _choose(sdk, wanted or link.kept.get("serial"))
        link.kept["serial"] = tracker.serial_number  # never go on with another participant's tracker
        if "licence" in link.kept:
            _apply_licence(tracker, link.kept["licence"])
        if rate_hz is not None and "rate_hz" not in link.kept:  # only once, since the task may then set its own
            _set_rate(tracker, rate_hz)
        if "calibration" in link.kept:
            _apply_calibration(sdk, tracker, link.kept["calibration"])
        _stream(sdk, tracker, link, errors)
    except sdk.EyeTrackerLicenseError as error:
        raise DeviceError(f"This tracker needs a licence ({error}). Name Tobii's file with --licence.") from error
    except sdk.EyeTrackerFeatureNotSupportedError as error:
        raise DeviceError(f"This tracker doesn't offer what the driver needs: {error}. Ask Tobii.") from error
    except errors as error:
        raise ConnectionError(f"Tobii's SDK says {error}. Check the tracker in Eye Tracker Manager.") from error


def _import_sdk() -> Any:
    try:
        import tobii_research
    except ImportError as error:
        if sys.version_info[:2] == (3, 10):
            raise DeviceError(
                f"Tobii's SDK is missing ({error}). Read its licence, then: pip install tobii-research"
            ) from error
        python, scripts = (
            ("py -3.10", "tobii-env\\Scripts\\") if sys.platform == "win32" else ("python3.10", "tobii-env/bin/")
        )
        raise DeviceError(
            "Tobii's SDK exists only for Python 3.10. Read its licence, then run the driver from an environment of "
            f'its own:\n\n  {python} -m venv tobii-env\n  {scripts}pip install "streamgaze[tobii] @ {_own_origin()}"\n'
            f"  {scripts}streamgaze drive tobii\n\n"
            f"To have `streamgaze run` start it there, add to [source]: driver_python = '{scripts}python'"
        ) from error
    return tobii_research


def _own_origin() -> str:
    """Where pip took this installation from, so that the other environment gets the same project."""
    origin = json.loads(distribution("streamgaze").read_text("direct_url.json") or '{"url": "URL_OF_THE_CLONE"}')
    return f"git+{origin['url']}" if "vcs_info" in origin else origin["url"]


def _named(tracker: Any) -> str:
    return f"{tracker.serial_number}  {tracker.model}  {tracker.address}"


def _choose(sdk: Any, wanted: str | None) -> Any:
    if wanted and "://" in wanted:
        try:
            return sdk.EyeTracker(wanted)
        except ValueError as error:
            raise DeviceError(f"{wanted!r} is no tracker's address. See `streamgaze drive tobii --list`.") from error
    found = sdk.find_all_eyetrackers()
    fitting = [tracker for tracker in found if not wanted or wanted.lower() == tracker.serial_number.lower()]
    if len(fitting) > 1 and not wanted:
        raise DeviceError("Several trackers were found. Choose one with --tracker:\n" + "\n".join(map(_named, found)))
    if not fitting:
        others = f" (but there is {', '.join(tracker.serial_number for tracker in found)})" if found else ""
        raise ConnectionError(
            f"No Tobii tracker {wanted or ''} was found{others}. Check its cable and power, and that Tobii Pro Eye "
            "Tracker Manager shows it."
        )
    return fitting[0]


def _apply_licence(tracker: Any, licence: bytes) -> None:
    if failed := tracker.apply_licenses(licence):
        why = failed[0].validation_result.removeprefix("license_").replace("_", " ")
        raise DeviceError(f"The tracker refused the licence ({why}). Use the file that Tobii issued for this tracker.")


def _set_rate(tracker: Any, rate_hz: float) -> None:
    if rate_hz != tracker.get_gaze_output_frequency():
        if rate_hz not in (offered := tracker.get_all_gaze_output_frequencies()):
            raise DeviceError(
                f"This tracker can't run at {rate_hz:g} Hz. Choose from {', '.join(f'{r:g}' for r in offered)}."
            )
        tracker.set_gaze_output_frequency(rate_hz)


def _apply_calibration(sdk: Any, tracker: Any, calibration: bytes) -> None:
    if calibration != tracker.retrieve_calibration_data():
        try:
            tracker.apply_calibration_data(calibration)
        except (ValueError, sdk.EyeTrackerOperationFailedError, sdk.EyeTrackerInternalError) as error:
            raise DeviceError(f"The tracker refused the calibration: {error}. Save one from this tracker.") from error


def _stream(sdk: Any, tracker: Any, link: Link, errors: tuple[type[Exception], ...]) -> None:
    # Callbacks run under the SDK's lock, and an exception in one is swallowed: so they only enqueue.
    inbox: SimpleQueue[dict[str, Any]] = SimpleQueue()
    kinds = {getattr(sdk, f"EYETRACKER_NOTIFICATION_{name}"): name for name in _NOTIFICATIONS}

    def unsubscribe(kind: str) -> None:
        with suppress(*errors):
            tracker.unsubscribe_from(kind)

    sender, clock = _Sender(tracker, link), AskedClock(lambda: sdk.get_system_time_stamp() / 1e6)
    with ExitStack() as subscriptions:
        # A subscription that is refused raises nothing, so the stream of errors has to come first.
        for kind in sdk.EYETRACKER_STREAM_ERRORS, *kinds, sdk.EYETRACKER_GAZE_DATA:
            subscriptions.callback(unsubscribe, kind)
            tracker.subscribe_to(kind, inbox.put, as_dictionary=True)
        asked_s = local_clock()
        while True:
            try:
                data = inbox.get(timeout=_SILENCE_S)
            except Empty:
                raise ConnectionError(
                    f"The tracker has sent nothing for {_SILENCE_S:g} s. Check it in Eye Tracker Manager."
                ) from None
            match kinds.get(data.get("notification_type")):
                case None if "error" in data:
                    _report_error(data, link)
                case None:
                    sender.send(data, data["system_time_stamp"] / 1e6 + clock.offset_s)
                case "STREAM_BUFFER_OVERFLOW":
                    sender.overflowed = True
                    link.note("The SDK's buffer overflowed, and samples were lost. Close other programs.")
                case "CONNECTION_LOST":
                    raise ConnectionError("The connection to the tracker was lost.")
                case "DISPLAY_AREA_CHANGED" | "GAZE_OUTPUT_FREQUENCY_CHANGED":
                    sender = _Sender(tracker, link)
                case "CALIBRATION_CHANGED":
                    if "calibration" in link.kept:  # or a reconnection or a restart would bring back the older one
                        link.keep("calibration", tracker.retrieve_calibration_data() or link.kept["calibration"])
                case _:
                    link.note(f"The tracker reports: {data.get('faults') or data.get('warnings')}")
            if local_clock() - asked_s > 1:
                clock.update()
                asked_s, sender.gap = local_clock(), 0


def _report_error(error: dict[str, Any], link: Link) -> None:
    """Raise if no gaze can come."""
    is_of_gaze = error["source"] == "stream_error_source_subscription_gaze_data"
    if is_of_gaze and error["error"] in _REFUSALS:
        kind, message = _REFUSALS[error["error"]]
        raise kind(message)
    message = (
        f"Tobii's SDK reports: {error['error'].removeprefix('stream_error_').replace('_', ' ')}. {error['message']}"
    )
    if is_of_gaze or error["error"] == "stream_error_connection_lost":
        raise ConnectionError(message)
    link.note(message)


class _Sender:
    """Sends gaze for as long as the tracker keeps its rate and display. The stream opens with the first sample."""

    def __init__(self, tracker: Any, link: Link) -> None:
        self.gap, self.overflowed = 0, False
        self._tracker, self._link = tracker, link
        self._display, self._rate_hz = tracker.get_display_area(), tracker.get_gaze_output_frequency()
        self._plane, self._last_s = _plane(self._display), nan
        self._outlet: GazeOutlet | None = None
        if link.kept.setdefault("rate_hz", self._rate_hz) != self._rate_hz:
            link.note(f"The tracker's rate has changed from {link.kept['rate_hz']:g} Hz to {self._rate_hz:g} Hz.")
            link.kept["rate_hz"] = self._rate_hz

    def send(self, data: dict[str, Any], time_s: float) -> None:
        outlet, values = self._outlet or self._open(), _values(data, self._plane)
        if (periods := (values[-1] - self._last_s) * self._rate_hz) > 1.5:
            self.gap = round(periods) - 1
        if self.overflowed and self.gap:  # the SDK doesn't say how many it dropped
            outlet.skip(self.gap)
            self.gap, self.overflowed = 0, False
        self._last_s = values[-1]
        outlet.push(values, time_s)

    def _open(self) -> GazeOutlet:
        self._outlet = self._link.open(
            unit="normalized",
            channels=_CHANNELS,
            rate_hz=self._rate_hz,
            manufacturer="Tobii",
            model=self._tracker.model,
            serial=self._tracker.serial_number,
            size_mm=(round(self._display.width, 1), round(self._display.height, 1)),
        )
        return self._outlet


def _plane(display: Any) -> tuple[float, float, float, float]:
    """The display's unit normal and offset. The tracker is tilted, so an eye's z is not its distance to the screen."""
    corner = np.array(display.top_left)
    normal = np.cross(display.bottom_left - corner, display.top_right - corner)
    x, y, z = (normal / (np.linalg.norm(normal) or nan)).tolist()
    return x, y, z, float(corner @ (x, y, z))


def _values(data: dict[str, Any], plane: tuple[float, float, float, float]) -> list[float]:
    values: list[float] = []
    distances_mm = []
    for eye in _EYES:
        values += data[f"{eye}_gaze_point_on_display_area"] if data[f"{eye}_gaze_point_validity"] else (nan, nan)
        values.append(data[f"{eye}_pupil_diameter"] if data[f"{eye}_pupil_validity"] else nan)
        x = y = z = nan
        if data[f"{eye}_gaze_origin_validity"]:
            x, y, z = data[f"{eye}_gaze_origin_in_user_coordinate_system"]
        values += x, y, z
        if (distance_mm := abs(x * plane[0] + y * plane[1] + z * plane[2] - plane[3])) > 0:
            distances_mm.append(distance_mm)
    return [*values, sum(distances_mm) / len(distances_mm) if distances_mm else nan, data["device_time_stamp"] / 1e6]
