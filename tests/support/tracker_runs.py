"""A driver in its own process, and what comes out of it on LSL."""

import importlib.util
import os
import time
import uuid
from contextlib import contextmanager

import numpy as np
import pylsl
import pytest
from support.tracker_doubles import SDKS

from streamgaze.formats.streams.layout import layout_for
from streamgaze.live.discovery import description_of
from streamgaze.live.supervisor import DriverProcess
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Source

SCREEN = Screen((1920, 1080), (528, 297), 600)
HAS_TOBII = importlib.util.find_spec("tobii_research") is not None
needs_tobii = pytest.mark.skipif(not HAS_TOBII, reason="Tobii's SDK is not installed; it exists only for Python 3.10")


def use_sdk_doubles(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SDKS), prepend=os.pathsep)


def unique(name):
    return f"{name}-{uuid.uuid4().hex[:8]}"


def until(condition, timeout_s=60, why=lambda: "it never happened"):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, why()
        time.sleep(0.02)
    return result


class Run:
    def __init__(self, name):
        self.name, self.notes = name, []

    def noted(self, text):
        return until(lambda: next((note for note in self.notes if text in note), None))

    def connect(self):
        found = until(lambda: pylsl.resolve_byprop("name", self.name, timeout=1.0))
        self.inlet = pylsl.StreamInlet(found[0], recover=False)
        self.description = description_of(self.inlet.info(20))
        self.layout = layout_for(self.description, Source(), SCREEN)
        self.inlet.open_stream(20)
        return self

    def pull(self, count):
        """The next samples, in pixels. `counter` then holds their numbers."""
        rows, stamps = zip(*(self.inlet.pull_sample(30) for _ in range(count)), strict=True)
        self.raw = np.array(rows)
        self.counter = self.raw[:, self.layout.counter]
        return self.layout.samples(np.array(stamps), self.raw)


@contextmanager
def driven(driver, options, folder=None):
    run = Run(unique(driver))
    with DriverProcess(Source(stream=run.name, driver=driver, driver_options=options), run.notes.append, folder):
        yield run


def play(double, points):
    """Send (left, right) pairs at the double's rate, and return their times of capture."""
    times_s = pylsl.local_clock() + np.arange(len(points)) / double.rate_hz
    for time_s, (left, right) in zip(times_s.tolist(), points, strict=True):
        time.sleep(max(0, time_s - pylsl.local_clock()))
        double.send(time_s, left, right)
    double.flush()
    return times_s
