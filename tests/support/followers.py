"""A simulated participant who looks wherever a test says, at once."""

import threading
import time

import pylsl

QUICK_TARGETS = "[validation]\ntarget_s = 0.5\nmeasured_s = 0.15\n"


class Follower(threading.Thread):
    """Sends 100 samples a second, with even stamps however busy the machine is."""

    def __init__(self, outlet, error_px=(0, 0), pupil=None):
        super().__init__()
        self.pupil, self._outlet, self._error_px, self._done = pupil, outlet, error_px, threading.Event()
        self.look_at(960, 540)

    def look_at(self, x_px, y_px):
        self._point = x_px + self._error_px[0], y_px + self._error_px[1]

    def run(self):
        time_s = pylsl.local_clock()
        while not self._done.is_set():
            time.sleep(max((time_s := time_s + 0.01) - pylsl.local_clock(), 0))
            self._outlet.push(self._point if self.pupil is None else (*self._point, self.pupil), time_s)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.join()
