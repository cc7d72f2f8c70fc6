"""Stands in for SR Research's pylink. Its tracker is an EyeLinkDouble server, at the address HOST:PORT."""

import collections
import json
import socket
import sys

SAMPLE_TYPE = 200
LOSTDATAEVENT = 63
MISSING_DATA = -32768
RECORD_LINK_SAMPLES = 4
IN_IDLE_MODE = 1
IN_RECORD_MODE = 4
SAMPLE_GAZEXY = 0x0400
SAMPLE_PUPILSIZE = 0x0100
_clock = {"base": 0, "is_started": False}


def setClockBase(base):
    assert not _clock["is_started"], "The clock's base must be set before the link is used."
    _clock["base"] = base


class SampleData:
    def __init__(self, values):
        self._values = values

    def getGaze(self):
        return tuple(self._values[:2])

    def getPupilSize(self):
        return self._values[2]


class Sample:
    def __init__(self, fields):
        self._fields = fields

    def getTime(self):
        return self._fields["time"]

    def getFlags(self):
        return self._fields["flags"]

    def getLeftEye(self):
        return self._fields["left"] and SampleData(self._fields["left"])

    def getRightEye(self):
        return self._fields["right"] and SampleData(self._fields["right"])


class EyeLinkListener:
    def __init__(self):
        _clock["is_started"] = True
        self._socket = self._address = self._item = self._asked = None
        self._queue, self._rest, self._host = collections.deque(), b"", {}

    def setAddress(self, address):
        self._address = address
        return 0 if address[0].isdigit() else -1

    def open(self, address, busytest=0, connect_mode=0):
        assert connect_mode == 0 or _clock["base"] == 1, "A shared link needs the machine's clock."
        self.setAddress(address)
        if self._connect(f"open {busytest} {connect_mode}"):
            print("Connection timed out", end="", file=sys.stderr, flush=True)  # as its C library does
            raise RuntimeError(f"Could not connect to tracker at {address}")

    def broadcastOpen(self):
        if self._connect("broadcastOpen"):
            raise RuntimeError("Connection Timed Out")
        return 0

    def close(self):
        if self._socket:
            self._emit("close")
        self.reset()

    def reset(self):
        if self._socket:
            self._socket.close()
        self._socket = None

    def isConnected(self):
        return int(self._socket is not None)

    def sendCommand(self, text):
        return self._emit(f"sendCommand {text}")

    def startRecording(self, file_samples, file_events, link_samples, link_events):
        self._host["mode"] = IN_RECORD_MODE
        return self._emit(f"startRecording {link_samples}")

    def stopRecording(self):
        self._emit("stopRecording")

    def resetData(self):
        self._queue.clear()

    def dataSwitch(self, flags):
        return self._emit(f"dataSwitch {flags}")

    def readRequest(self, variable):
        if not self._socket:
            raise RuntimeError("Link terminated or tracker not connected")
        self._asked = variable
        return 0

    def readReply(self):
        self._receive()
        reply, self._asked = self._host.get(self._asked, ""), None if self._asked in self._host else self._asked
        return reply

    def getCurrentMode(self):
        return self._host.get("mode", IN_IDLE_MODE)

    def getSampleRate(self):
        return int(self._host["sample_rate"])

    def getNextData(self):
        if not self._queue:
            self._receive()
        self._item = self._queue.popleft() if self._queue else {"type": 0}
        return self._item["type"]

    def getFloatData(self):
        return Sample(self._item)

    def _connect(self, how):
        host, port = self._address.split(":")
        try:
            self._socket = socket.create_connection((host, int(port)))
        except OSError:
            return 101
        self._emit(how)
        while self._socket and "accepted" not in self._host:
            self._receive()
        if not self._host.get("accepted"):
            self.reset()
            return 101
        self._socket.setblocking(False)
        return 0

    def _emit(self, line):
        if not self._socket:
            raise RuntimeError("Tracker not connected")
        self._socket.sendall(f"{line}\n".encode())
        return 0

    def _receive(self):
        try:
            packet = self._socket.recv(65536) if self._socket else b""
        except BlockingIOError:
            return
        except OSError:
            packet = b""
        if not packet:
            self.reset()
        *lines, self._rest = (self._rest + packet).split(b"\n")
        for item in map(json.loads, lines):
            if "type" in item:
                self._queue.append(item)
            else:
                self._host |= item
