"""A simulated participant who looks wherever a test says, at once."""

import threading
import time

import pylsl

QUICK_TARGETS = "[validation]\ntarget_s = 0.5\nmeasured_s = 0.15\n"


class Follower(threading.Thread):
    """Sends 100 samples a second, with even stamps however busy the machine is.

    `others` are the values of any channels after the pupil's.
    """

    def __init__(self, outlet, error_px=(0, 0), pupil=None, others=()):
        super().__init__()
        self.error_px, self.pupil, self._others = error_px, pupil, others
        self._outlet, self._done = outlet, threading.Event()
        self.look_at(960, 540)

    def look_at(self, x_px, y_px):
        self._point = x_px + self.error_px[0], y_px + self.error_px[1]

    def run(self):
        time_s = pylsl.local_clock()
        while not self._done.is_set():
            time.sleep(max((time_s := time_s + 0.01) - pylsl.local_clock(), 0))
            pupil = () if self.pupil is None else (self.pupil,)
            self._outlet.push((*self._point, *pupil, *self._others), time_s)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.join()
