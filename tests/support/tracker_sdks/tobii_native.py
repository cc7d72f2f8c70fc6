"""Stands in for the native library under the Tobii Pro SDK's real Python layer.

Its trackers are the TobiiDouble servers at the ports in TOBII_DOUBLES. It passes on what they send, and tells them
what was set.
"""

import json
import os
import socket
import threading
import time
from contextlib import suppress

OK, INVALID_PARAMETER, CONNECTION_FAILED = 0, 10, 204
GAZE, ERRORS, NOTIFICATIONS = 1, 4, 5
LICENCES = {b"good": 0, b"old": 4}  # the result of validating each; 4 is expired, and 1 is tampered with
# 528 x 297 mm, leaning back from the tracker's axes, as a display does.
DISPLAY = {"top_left": (-264, 285.12, 83.16), "top_right": (264, 285.12, 83.16), "bottom_left": (-264, 0, 0)}
trackers = {}


class Tracker:
    def __init__(self, port):
        self.port, self.rate_hz, self.calibration, self.callbacks = port, 120.0, None, {}
        self.socket = socket.create_connection(("127.0.0.1", port))
        trackers[port] = self
        threading.Thread(target=self.relay, daemon=True).start()

    def relay(self):
        with suppress(OSError), self.socket, self.socket.makefile("rb") as lines:
            for line in lines:
                data = json.loads(line)
                self.calibration = data.pop("calibration", "").encode() or self.calibration
                self.rate_hz = data.get("gaze_output_frequency", self.rate_hz)
                self.deliver(
                    NOTIFICATIONS if "notification_type" in data else ERRORS if "error" in data else GAZE, data
                )
        del trackers[self.port]
        self.deliver(NOTIFICATIONS, {"notification_type": "eyetracker_notification_connection_lost"})

    def deliver(self, stream, data):
        if callback := self.callbacks.get(stream):
            callback(data)

    def call(self, name, *arguments):
        if name == "subscribe_to":  # before the tracker hears of it, and answers
            self.callbacks[arguments[0]] = arguments[1]
        if not name.startswith("get_"):
            self.socket.sendall(f"{name} {arguments[0] if arguments else ''}\n".encode())
        match name:
            case "get_display_area":
                return OK, DISPLAY
            case "get_all_gaze_output_frequencies":
                return OK, [60.0, 120.0, 1200.0]
            case "get_gaze_output_frequency":
                return OK, self.rate_hz
            case "set_gaze_output_frequency":
                self.rate_hz = arguments[0]
            case "calibration_apply":
                if not arguments[0].startswith(b"calibration"):
                    return (INVALID_PARAMETER,)
                self.calibration = arguments[0]
            case "calibration_retrieve":
                return OK, self.calibration
            case "apply_licenses":
                return OK, [LICENCES.get(key, 1) for key in arguments[0]]
            case "subscribe_to":
                pass
            case "unsubscribe_from":
                self.callbacks.pop(arguments[0], None)
            case _:
                raise NotImplementedError(name)
        return (OK,)


def found(ports):
    for port in ports:
        with suppress(OSError):
            yield {
                "address": f"tet-tcp://127.0.0.1:{port}",
                "serial_number": f"TPS-{port}",
                "model": "Tobii Pro Spectrum",
                "core_eyetracker": trackers.get(port) or Tracker(port),
                **dict.fromkeys(("device_name", "firmware_version", "runtime_version", "device_capabilities"), ""),
            }


def answer(name, arguments):
    match name, arguments:
        case (("get_sdk_version" | "terminate"), _):
            return OK, "2.1.0"
        case "get_system_time_stamp", _:
            return OK, round(time.time() * 1e6)  # not LSL's clock, so that the driver has to map it
        case "find_all_eyetrackers", _:
            return OK, list(found(map(int, os.environ.get("TOBII_DOUBLES", "").split())))
        case "get_device", [address]:
            return next(((OK, data) for data in found([int(address.rpartition(":")[2])])), (CONNECTION_FAILED,))
        case (("subscribe_to" | "unsubscribe_from"), [stream, tracker, *rest]):
            arguments = (tracker, stream, *rest)
    tracker, *rest = arguments
    return tracker.call(name, *rest) if tracker in trackers.values() else (CONNECTION_FAILED,)


def call_function(name, arguments, on_result):
    on_result(answer(name, arguments))
    return OK


def startup():
    pass


cleanup = startup
