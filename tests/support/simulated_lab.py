"""The real service and real clients in one thread, on a clock and a network that a test moves by hand.

Only ZeroMQ's sockets, liblsl's inlets and the search for streams are replaced, so an hour takes seconds and a seed
repeats exactly. Requests, stations, the engine and the recordings on the disk are the product's own.
"""

import os
import socket
import sys
from collections import deque
from contextlib import nullcontext
from datetime import datetime, timedelta
from itertools import count
from types import SimpleNamespace

import zmq
from support.xdf_files import stream_xml

from streamgaze.client import Client, connection
from streamgaze.formats.streams.layout import Eye, Layout
from streamgaze.live import inlets, service, sessions
from streamgaze.live.finder import FoundGaze
from streamgaze.live.publisher import Publisher

TICK_S = 0.02


class Stream:
    """It stands for both liblsl's description of a stream and its inlet. Put samples in `queue`."""

    def __init__(self, uid, xml):
        self.queue = deque()
        self.samples_available, self.uid, self.as_xml = self.queue.__len__, lambda: uid, lambda: xml
        self.hostname, self.info = socket.gethostname, lambda _: self
        self.nominal_srate, self.channel_format = lambda: 0, lambda: inlets.pylsl.cf_double64

    def pull_sample(self, _timeout_s):
        return self.queue.popleft() if self.queue else (None, None)

    def pull_chunk(self, _timeout_s, most, rows):
        taken = [self.queue.popleft() for _ in range(min(most, len(self.queue)))]
        for number, (values, _) in enumerate(taken):
            rows[number] = values
        return None, [stamp_s for _, stamp_s in taken]

    def was_clock_reset(self):
        return False


class Dealer:
    """A client's socket. What it sends while there is no service waits for the next, as in ZeroMQ."""

    def __init__(self, lab):
        self.lab, self.closed, self.router = lab, False, None
        self.inbox, self.outbox = deque(), deque()

    def get(self, _option):
        return zmq.POLLIN if self.inbox else 0

    def recv(self):
        if not self.inbox:
            self.lab.tick()
        if not self.inbox:
            raise zmq.Again
        return self.inbox.popleft()

    def send(self, frame, _flags):
        self.outbox.append(frame)
        self.lab.carry()

    def close(self, linger):
        self.closed = True


class Router(Publisher):
    def __init__(self, _address):
        self.subscribers, self.inbox, self.dealers = {}, deque(), {}
        self._socket = self

    def close(self):
        self.dealers = {}

    def wait(self, _timeout_s):
        return bool(self.inbox)

    def recv_multipart(self):
        return self.inbox.popleft()

    def send(self, route, frame):
        if (dealer := self.dealers.get(route)) and not dealer.closed:
            dealer.inbox.append(frame)
            return True
        self.unsubscribe(route)
        return False


class Lab:
    """`on_tick` is called before each turn of the service, to deliver gaze and markers."""

    def __init__(self, study, patch, on_tick):
        self.study, self._on_tick = study, on_tick
        self.now_s, self.frozen_until_s = 1000.0, 0.0
        self.service = self.gaze = self.markers = None
        self.said, self._dealers, self._numbers = [], [], count()
        for name, module in list(sys.modules.items()):
            for clock in ("perf_counter", "local_clock"):
                if name.startswith(("streamgaze.live.", "streamgaze.client.")) and hasattr(module, clock):
                    patch.setattr(module, clock, lambda: self.now_s)
        patch.setattr(
            sessions, "datetime", SimpleNamespace(now=lambda: datetime(2030, 1, 1) + timedelta(0, self.now_s))
        )
        patch.setattr(service, "sleep", lambda _: None)
        patch.setattr(service, "Publisher", Router)
        patch.setattr(inlets.pylsl, "StreamInlet", lambda stream, *_, **__: stream)
        patch.setattr(service, "Finder", nullcontext)
        patch.setattr(service.gc, "freeze", lambda: None)
        patch.setattr(connection, "connect", lambda *_: self._dealers.append(Dealer(self)) or self._dealers[-1])

    def tick(self):
        self.now_s += TICK_S
        self._on_tick()
        self.turn()

    def turn(self):
        if self.service and self.now_s >= self.frozen_until_s:
            self.carry()
            self.service.turn()

    def carry(self):
        router = self.service and self.service._publisher
        for dealer in self._dealers if router else ():
            if dealer.router is not router and not dealer.closed:
                dealer.router, dealer.route = router, b"%d" % next(self._numbers)
                router.dealers[dealer.route] = dealer
                dealer.outbox.appendleft(b"")
            while dealer.router is router and dealer.outbox:
                router.inbox.append([dealer.route, dealer.outbox.popleft()])

    def start_service(self, record):
        self.service = service.Service(self.study, "", record, self.said.append).__enter__()
        self.frozen_until_s, self.gaze, self.markers = 0.0, None, None

    def stop_service(self, killed=False):
        """A killed service tells no one, and leaves its files as they were."""
        sizes = {path: path.stat().st_size for path in self.study.folder.rglob("*.xdf")}
        if killed:
            self.service._publisher.close()
        self.service.__exit__(None, None, None)
        for path in self.study.folder.rglob("*.xdf") if killed else ():
            os.truncate(path, sizes[path]) if path in sizes else path.unlink()
        self.service = self.gaze = self.markers = None

    def connect_gaze(self):
        """Its third channel is read as the pupil, so a test can number its samples."""
        self.gaze = Stream(f"gaze-{next(self._numbers)}", stream_xml("eyes", "Gaze", ["x", "y", "pupil"], rate_hz=50))
        self._found(FoundGaze(inlets.Inlet(self.gaze), Layout("test", Eye(0, 1), pupil=2), None))

    def connect_markers(self, uid):
        self.markers = Stream(uid, stream_xml("task", "Markers", ["marker"], "string"))
        self._found(inlets.Inlet(self.markers))

    def client(self):
        """A client, and a function that kills it."""
        client = Client(gaze_hz=0, timeout_s=30)
        dealer = self._dealers[-1]

        def kill():
            dealer.closed = True
            self._dealers.remove(dealer)

        return client, kill

    def _found(self, stream):
        self.service._intakes["main"].search.found.put(stream)
