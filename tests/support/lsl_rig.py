"""A real service in another process, and a gaze stream that a test sends by hand."""

import os
import signal
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import zip_longest

import numpy as np
import pylsl
import pytest
from support.scripted import SCREEN_TOML, gaze

from streamgaze._util.subprocesses import child, stop
from streamgaze.analysis.running import events_of
from streamgaze.client import Client
from streamgaze.client.launch import free_address
from streamgaze.data import Samples
from streamgaze.events import Status
from streamgaze.formats.recording import open_recording
from streamgaze.study import Study
from streamgaze_drivers.outlet import GazeOutlet

AOIS_TOML = '[[aois.area]]\nname = "a"\nx_px = 100\ny_px = 100\nwidth_px = 400\nheight_px = 400\n'
DWELL = '[triggers.dwelt]\nwhen = { dwell = "a", after_s = 0.2 }\n'
PATIENCE_S = 60

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def samples_in(recording):
    return sum(len(item) for item in open_recording(recording).items() if isinstance(item, Samples))


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Rig(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.name, self.address = folder, os.urandom(6).hex(), free_address()
        self.study, self.events = folder / "study.toml", []
        self._log = self.enter_context(open(folder / "log.txt", "ab"))  # noqa: SIM115
        self.callback(lambda: print(self.said()))

    def said(self):
        """What the services wrote on their terminal."""
        return (self.folder / "log.txt").read_text("utf-8")

    def recordings(self):
        return sorted(self.folder.glob("recordings/*.xdf"), key=lambda path: open_recording(path).started)

    def write_study(self, rest="", source=None):
        source = f'[source]\nstream = "{self.name}"\n' if source is None else source
        self.study.write_text(SCREEN_TOML + AOIS_TOML + source + rest)

    def start_service(self, *options, **how):
        how.setdefault("output", self._log)
        self.service = self.enter_context(
            child("run", "--study", self.study, "--address", self.address, *options, **how)
        )

    def start(self, rest="", options=(), **client_options):
        """A service that is reading the outlet, and a client that has every event from the first."""
        self.write_study(rest)
        self.start_service(*options)
        self.open_outlet()
        self.client = self.connect(**client_options)
        self.status("connected")
        return self.client

    def connect(self, **options):
        return self.enter_context(Client(self.address, **{"timeout_s": PATIENCE_S, "history": True} | options))

    def open_outlet(self, name=None, **options):
        self.outlet = self.enter_context(GazeOutlet(name or self.name, **{"unit": "pixels", "rate_hz": 100} | options))
        return self.outlet

    def send(self, *stays, outlet=None):
        """At their own pace."""
        for time_s, x_px, y_px in gaze(*stays, start_s=pylsl.local_clock()).tolist():
            time.sleep(max(time_s - pylsl.local_clock(), 0))
            (outlet or self.outlet).push((x_px, y_px), time_s)

    @contextmanager
    def looking_at(self, *points):
        done, stays = threading.Event(), [(point, 0.2) for point in points]
        sender = threading.Thread(target=lambda: [self.send(*stays) for _ in iter(done.is_set, True)])
        sender.start()
        try:
            yield
        finally:
            done.set()
            sender.join()

    def send_at_once(self, *stays, ago_s=None):
        rows = gaze(*stays)
        self.outlet.push_chunk(
            rows[:, 1:], rows[:, 0] + pylsl.local_clock() - (np.max(rows[:, 0]) if ago_s is None else ago_s)
        )

    def until(self, kind, test=lambda event: True):
        """The next such event that no earlier call has returned. All are kept in `events`."""
        self._returned = getattr(self, "_returned", set())
        until_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < until_s:
            for number, event in enumerate(self.events):
                if number not in self._returned and isinstance(event, kind) and test(event):
                    self._returned.add(number)
                    return event
            self.events += self.client.poll(0.1)
        raise AssertionError(f"No {kind.__name__} came. Statuses: {[e for e in self.events if isinstance(e, Status)]}")

    def status(self, state, words=""):
        return self.until(Status, lambda status: status.state == state and words in status.message)

    def settle(self, sent=None):
        """Stop the service, and check that each sample is accounted for and that the recording gives its events.

        The client must have had every event, with its triggers never expiring. Returns the last health.
        """
        self.wait(lambda: sent is None or (health := self.client.health).samples + health.lost_samples >= sent)
        stop(self.service)
        self.status("stopped")
        self.wait(lambda: self.client.health.state == "stopped")
        health = self.client.health
        assert self.service.returncode == 0 and "Traceback" not in self.said()
        assert sent in (None, health.samples + health.lost_samples), (sent, health)
        recordings = self.recordings() or [health.recording]
        assert health.samples <= sum(map(samples_in, recordings)) <= health.samples + health.lost_samples
        live = [event for event in self.events if not isinstance(event, Status)]
        for study in (None, Study.load(self.study)):
            for pair in zip_longest((e for path in recordings for e in events_of(path, study)), live):
                assert pair[0] == pair[1], pair
        return health

    def wait(self, condition):
        until_s = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < until_s
            time.sleep(0.02)
