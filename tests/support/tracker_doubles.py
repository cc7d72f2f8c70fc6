"""Trackers on loopback, written from the vendors' protocol docs, for a screen of 1920 x 1080 px.

Each has `options` for its driver, `ready` once that wants samples, and `send(time_s, left, right)`: what the camera
saw at that time on LSL's clock, as points in pixels, with None for a lost eye.
"""

import json
import math
import re
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import zmq
from msgspec import msgpack
from pylsl import local_clock

SDKS = Path(__file__).parent / "tracker_sdks"
WIDTH, HEIGHT = 1920, 1080


class Double:
    def __init__(self, rate_hz):
        self.rate_hz, self.ready, self.heard = rate_hz, threading.Event(), []
        self.zero_s = local_clock() - 5000
        self.batch = 1
        self.sent_s = 0.0  # when the last sample left

    def reset_clock(self):
        self.zero_s = local_clock() - 1

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class LineServer(Double):
    """With `split` set, every line goes out in two packets."""

    def __init__(self, rate_hz, port=0):
        super().__init__(rate_hz)
        self.split, self._client, self._lock = False, None, threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self.options = {"host": "127.0.0.1", "port": self.port}
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while True:
            try:
                self._client = client = self._listener.accept()[0]
            except OSError:
                return
            with suppress(OSError), client, client.makefile() as lines:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for line in lines:
                    self.heard.append(line.strip())
                    self.answer(line.strip())
            self.ready.clear()

    def write(self, line):
        data = (json.dumps(line) if isinstance(line, dict) else line).encode("latin-1") + b"\r\n"
        with self._lock, suppress(OSError):
            if self.split:
                self._client.sendall(data[: len(data) // 3])
                time.sleep(0.001)
            self.sent_s = local_clock()
            self._client.sendall(data[len(data) // 3 :] if self.split else data)

    def flush(self):
        pass

    def drop(self):
        self.ready.clear()
        with suppress(OSError, AttributeError):
            self._client.shutdown(socket.SHUT_RDWR)

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop()


class GazepointDouble(LineServer):
    count = 0

    def answer(self, line):
        name = re.search(r'ID="(\w+)"', line)[1]
        known = {"PRODUCT_ID": f'VALUE="GP3HD" BUS="USB3" RATE="{self.rate_hz}"', "SERIAL_ID": 'VALUE="123"'}
        state = 'STATE="1"'
        self.write(f'<ACK ID="{name}" {known.get(name, state)} />')
        if name == "ENABLE_SEND_DATA":
            self.enabled = set(re.findall(r"ENABLE_SEND_(\w+)", "".join(self.heard)))
            self.send(local_clock(), None, None)
            self.ready.set()

    def send(self, time_s, left, right):
        self.count += 1
        groups = {"COUNTER": {"CNT": self.count}, "TIME": {"TIME": f"{time_s - self.zero_s:.5f}"}, "PUPILMM": {}}
        for side, point in ("LEFT", left), ("RIGHT", right):
            (x, y), valid, e = point or (0, 0), int(point is not None), side[0]
            groups[f"POG_{side}"] = {f"{e}POGX": f"{x / WIDTH:.5f}", f"{e}POGY": f"{y / HEIGHT:.5f}", f"{e}POGV": valid}
            groups["PUPILMM"] |= {f"{e}PMM": 3.5, f"{e}PMMV": valid}
            groups[f"EYE_{side}"] = {f"{e}EYEX": -0.03, f"{e}EYEY": 0.01, f"{e}EYEZ": 0.65, f"{e}PUPILV": valid}
        fields = [f'{key}="{value}"' for name in groups if name in self.enabled for key, value in groups[name].items()]
        self.write(f"<REC {('' if self.split else ' ').join(fields)} />")  # Control sometimes omits the spaces

    def send_malformed(self):
        self.write('<CAL ID="CALIB_START_PT" PT="1" CALX="0.5000" CALY="0.5000" />')
        for record in '<REC CNT="{}" TIME="1.2" LPOGX="0.', '<REC CNT="{}" TIME="nan" RPOGV="0" />', "<REC \xff{}":
            self.count += 1
            self.write(record.format(self.count))


class EyeTribeDouble(LineServer):
    state, size_px = 0, (WIDTH, HEIGHT)

    def answer(self, line):
        request = json.loads(line)
        reply = {"category": request["category"], "request": request.get("request"), "statuscode": 200}
        if request.get("request") == "get":
            known = {"trackerstate": self.state, "heartbeatinterval": 250, "iscalibrated": True}
            known |= {"framerate": self.rate_hz, "screenresw": self.size_px[0], "screenresh": self.size_px[1]}
            reply["values"] = {key: known[key] for key in request["values"]}
        self.write(reply)
        if request.get("values") == {"push": True, "version": 1}:
            self.ready.set()

    def send(self, time_s, left, right):
        def eye(point):
            x, y = point or (0, 0)
            raw = {"x": x * self.size_px[0] / WIDTH, "y": y * self.size_px[1] / HEIGHT}
            return {"raw": raw, "avg": {"x": 1, "y": 1}, "psize": 21.5 if point else 0, "pcenter": {"x": 0, "y": 0}}

        frame = {"time": round(1000 * (time_s - self.zero_s)), "fix": False, "state": 7 if left or right else 8}
        frame |= {"raw": eye(left or right)["raw"], "lefteye": eye(left), "righteye": eye(right)}
        self.write({"category": "tracker", "statuscode": 200, "values": {"frame": frame}})

    def send_malformed(self):
        self.write("\xff\xfe")
        for frame in '{"time": 12', '{"time": "soon"}}}', "[]}}":
            self.write('{"category": "tracker", "statuscode": 200, "values": {"frame": ' + frame)


class EyeLinkDouble(LineServer):
    """The Host PC behind tracker_sdks/pylink.py, and the task that may be connected to it.

    `task` is None, "elsewhere", "here" (on the driver's machine) or "sharing" (here, with connect_mode=3).
    """

    task = None

    def __init__(self, rate_hz, port=0):
        self.coords = "0.000000, 0.000000, 1919.000000, 1079.000000"
        super().__init__(rate_hz, port)
        self.options = {"host": f"127.0.0.1:{self.port}"}

    def answer(self, line):
        # A broadcast needs a session to listen to, and on the task's machine it may never arrive.
        opens = {"open 1 0": None, "broadcastOpen": "elsewhere", "open 1 2": "sharing"}
        if line in opens:
            settings = {"screen_pixel_coords": self.coords, "sample_rate": f"{self.rate_hz}"}
            self.write({"accepted": opens[line] == self.task, "pupil_size_diameter": "0", **settings})
        elif line in ("startRecording 1", "dataSwitch 4"):
            self.ready.set()

    def send(self, time_s, left, right):
        time_ms, half = divmod(round(2000 * (time_s - self.zero_s)), 2)
        left, right = ([*point, 900.0] if point else [-32768.0, -32768.0, 0.0] for point in (left, right))
        self.write({"type": 200, "time": time_ms, "flags": 0xC500 | 2 * half, "left": left, "right": right})


class TobiiDouble(LineServer):
    """The tracker behind tracker_sdks/tobii_native.py. Its user sits 600 mm from the display.

    As in the SDK, a subscription that is refused succeeds, and the `refusal` comes on the stream of errors.
    """

    refusal = None

    def __init__(self, rate_hz, port=0):
        super().__init__(rate_hz, port)
        self.options = {"tracker": f"tet-tcp://127.0.0.1:{self.port}", "rate_hz": rate_hz}
        self._system_s = time.time() - local_clock()

    def answer(self, line):
        if line == "apply_licenses (b'good',)" and self.refusal == "insufficient_license":
            self.refusal = None
        elif line == "subscribe_to 1" and self.refusal:
            self.report_error(self.refusal, "subscription_gaze_data")
        elif line == "subscribe_to 1":
            self.send(local_clock(), None, None)  # a tracker sends samples whether or not anyone sits there
            self.ready.set()

    def report_error(self, error, source):
        names = {"error": f"stream_error_{error}", "source": f"stream_error_source_{source}"}
        self.write({**names, "system_time_stamp": 0, "message": "Its own words."})

    def send(self, time_s, left, right):
        data = {"device_time_stamp": round(1e6 * (time_s - self.zero_s))}
        data["system_time_stamp"] = round(1e6 * (time_s + self._system_s))
        for eye, point, side_mm in ("left", left, -30), ("right", right, 30):
            x, y = point or (0, 0)  # not NaN, so that only the flags tell
            data[f"{eye}_gaze_point_on_display_area"] = (x / WIDTH, y / HEIGHT)
            data[f"{eye}_gaze_origin_in_user_coordinate_system"] = (side_mm, -25.44, 617.58)
            data[f"{eye}_pupil_diameter"] = 3.5
            data |= {f"{eye}_{kind}_validity": int(bool(point)) for kind in ("gaze_point", "gaze_origin", "pupil")}
        self.write(data)

    def notify(self, kind, **fields):
        self.write({"notification_type": f"eyetracker_notification_{kind}", "system_time_stamp": 0, **fields})


class PupilDouble(Double):
    """Pupil Capture, whose surface tracker publishes `batch` samples at a time, out of order."""

    def __init__(self, rate_hz, port=0):
        super().__init__(rate_hz)
        self.zero_s += 10_000  # Pupil time may be negative
        self.batch, self._waiting = math.ceil(rate_hz / 30), []
        self._context, self._lock, self._closing = zmq.Context(), threading.Lock(), threading.Event()
        self._remote = self._context.socket(zmq.REP)
        self._remote.bind(f"tcp://127.0.0.1:{port or '*'}")
        self.port = int(self._remote.last_endpoint.rpartition(b":")[2])
        self.options = {"host": "127.0.0.1", "port": self.port, "surface": "screen"}
        self._data = None
        self.drop()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        while not self._closing.is_set():
            if self._remote.poll(50):
                request = self._remote.recv_string()
                self._remote.send_string(str(self._data_port if request == "SUB_PORT" else local_clock() - self.zero_s))
                with self._lock:
                    self._asked_time += request == "t"
            with self._lock:
                if self._asked_time >= 5 and self._data.poll(0) and self._data.recv()[0]:
                    self.ready.set()

    def send(self, time_s, left, right):
        eyes = [eye for eye in (left, right) if eye]
        x, y = (sum(axis) / len(eyes) for axis in zip(*eyes, strict=True)) if eyes else (5, 5)
        self.send_on_surface(time_s, (x / WIDTH, 1 - y / HEIGHT), 0.95 if eyes else 0.1)

    def send_on_surface(self, time_s, norm_pos, confidence):
        gaze = {"norm_pos": norm_pos, "confidence": confidence, "on_surf": True}
        self._waiting.insert(0, {**gaze, "timestamp": time_s - self.zero_s, "base_data": {0: "gaze.3d.01."}})
        if len(self._waiting) >= self.batch:
            self.flush()

    def flush(self):
        batch, self._waiting = self._waiting, []
        payload = msgpack.encode({"name": "screen", "gaze_on_surfaces": batch})
        self.sent_s = local_clock()
        self._publish(b"surfaces.screen", payload, b"a third frame")

    def send_malformed(self):
        self.send_other_surface()
        self._publish(b"surfaces.screen")
        self._publish(b"surfaces.screen", b"\x82\xa4name")
        self._publish(b"surfaces.screen", msgpack.encode({"gaze_on_surfaces": [{"norm_pos": "left"}]}))

    def send_other_surface(self):
        gaze = {"norm_pos": (9, 9), "confidence": 1.0, "timestamp": local_clock() - self.zero_s}
        self._publish(b"surfaces.screen 2", msgpack.encode({"name": "screen 2", "gaze_on_surfaces": [gaze]}))

    def _publish(self, *frames):
        with self._lock:
            self._data.send_multipart(frames)

    def drop(self):
        """As after a restart: the data come from another port."""
        with self._lock:
            self.ready.clear()
            old, self._data, self._asked_time = self._data, self._context.socket(zmq.XPUB), 0
            self._data_port = self._data.bind_to_random_port("tcp://127.0.0.1")
            if old:
                old.close(linger=0)

    def close(self):
        self._closing.set()
        self._thread.join()
        self._context.destroy(linger=0)


DOUBLES = {
    "tobii": TobiiDouble,
    "eyelink": EyeLinkDouble,
    "gazepoint": GazepointDouble,
    "pupil": PupilDouble,
    "eyetribe": EyeTribeDouble,
}
