"""A simulated tracker on LSL, and the delay from its samples to a task: through the service, and through a bare relay.

The two are timed by turns of a fifth of a second, so that a change in the machine's load falls on both. The service
misses no gaze by that. What the tracker measured during the relay's turn reaches it as its own turn begins, and timing
starts once it has caught up.
"""

import shutil
import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

import numpy as np
import psutil
import zmq
from pylsl import local_clock

from benchmarks._inputs import STUDY, scratch, solver_trials
from benchmarks._processes import SPAWN, megabytes, relay, running, tracker, used_s
from streamgaze._util.subprocesses import child
from streamgaze.client import Client
from streamgaze.client.launch import free_address
from streamgaze.events import Fixation, FixationStarted
from streamgaze_drivers.simulator import STIMULUS

TIMED = (Fixation, FixationStarted)
TRIAL_S = 15.0
_EVENTS_HZ = 7  # about how many of those there are
_TURN_S, _SETTLE_S = 0.2, 0.02  # a turn is shorter than a stall, and than the lag at which the service stops deciding
_DWELL_RULE = '\n[triggers.stuck]\nwhen = { dwell = "option_1", after_s = 2 }\n'


Listener = Callable[[float], list[tuple[object, float]]]


class Task(NamedTuple):
    """`listen` waits for up to so many seconds, and gives each thing that came with the stamp of its sample."""

    start_trial: Callable[[], object]
    listen: Listener


@dataclass
class Timing:
    delays_ms: list[tuple[type, float]] = field(default_factory=list)  # each with the kind of thing that came
    cpu_share: float = 0.0
    memory_mb: float = 0.0

    def percentile_ms(self, percent: float, of: type = object) -> float:
        return float(np.percentile([ms for kind, ms in self.delays_ms if issubclass(kind, of)], percent))


@contextmanager
def full_study(more: str = "") -> Iterator[Path]:
    """A copy of the bundled study, with its AOIs, two models and hint rule, and with a dwell rule and `more` added."""
    with scratch() as folder:
        study = shutil.copytree(STUDY.parent, folder / "study") / STUDY.name
        study.write_text(study.read_text("utf-8") + _DWELL_RULE + more, "utf-8")
        yield study


def two_eyes(x_px: np.ndarray, y_px: np.ndarray) -> np.ndarray:
    """Rows of `SAMPLE_COLUMNS`: both eyes, both pupils and the distance."""
    pupil = np.where(np.isnan(x_px), np.nan, np.random.default_rng(0).normal(3.5, 0.01, len(x_px)))
    return np.column_stack([x_px - 8, y_px, x_px + 8, y_px, pupil, 170 * pupil, pupil + 0.2])


@contextmanager
def running_service(more: str = "") -> Iterator[tuple[str, psutil.Process]]:
    """The full study, recording: its address and its process."""
    address = free_address()
    with full_study(more) as study, child("run", "--study", study, "--address", address, output=DEVNULL) as service:
        yield address, psutil.Process(service.pid)


@contextmanager
def recording_service() -> Iterator[tuple[str, psutil.Process, Client]]:
    with running_service() as (address, service), Client(address, timeout_s=60) as gaze:
        yield address, service, gaze


@contextmanager
def python_task(address: str) -> Iterator[Task]:
    with Client(address, timeout_s=60) as gaze:
        yield Task(
            lambda: gaze.start_trial(stimulus=STIMULUS),
            lambda timeout_s: [(event, event.detected_s) for event in gaze.poll(timeout_s) if type(event) in TIMED],
        )


def samples_sent(rate_hz: float, seconds: float) -> int:
    """How many samples the service gets in `by_turns`."""
    return 2 * round(_TURN_S * rate_hz) * round(seconds / _TURN_S / 2)


def by_turns(
    rate_hz: float, seconds: float, task_at: Callable[[str], AbstractContextManager[Task]], every_sample: bool = False
) -> tuple[Timing, Timing]:
    """The relay's timing and the service's. The relay sends `every_sample`, or as many as there are `TIMED` events."""
    turn, total = round(_TURN_S * rate_hz), samples_sent(rate_hz, seconds)
    rows = two_eyes(*np.hstack(list(solver_trials(seconds + 1, rate_hz)))[1:, :total])
    turn_s, relay_address, go, began = turn / rate_hz, free_address(), SPAWN.Event(), SPAWN.Queue()
    with (
        running(tracker, rate_hz, rows, turn, go, began),
        running(relay, relay_address, 1 if every_sample else rate_hz // _EVENTS_HZ) as bare,
        _subscription(relay_address) as relayed,
        running_service('\n[source]\nstream = "for the service"\n') as (address, service),
        task_at(address) as task,
    ):
        go.set()
        began_s, timings = began.get(timeout=120), (Timing(), Timing())
        for number in range(total // turn):
            if number % round(TRIAL_S / turn_s) == 0:
                task.start_trial()
            process, listen = (service, task.listen) if number % 2 else (bare, relayed)
            from_s, until_s = began_s + number * turn_s + _SETTLE_S, began_s + (number + 1) * turn_s
            _delays_ms(listen, from_s)
            timing, cpu_s, timed_s = timings[number % 2], used_s(process), local_clock()
            timing.delays_ms += _delays_ms(listen, until_s, max(from_s, timed_s + 0.001))
            timing.cpu_share += (used_s(process) - cpu_s) / (local_clock() - timed_s) / (total // turn / 2)
        _delays_ms(task.listen, local_clock() + 0.5)  # a sample that is late is not lost
        timings[0].memory_mb, timings[1].memory_mb = megabytes(bare), megabytes(service)
    return timings


def _delays_ms(listen: Listener, until_s: float, from_s: float = 0.0) -> list[tuple[type, float]]:
    delays_ms = []
    while (left_s := until_s - local_clock()) > 0:
        came, now_s = listen(left_s), local_clock()
        delays_ms += [(type(each), 1000 * (now_s - stamp_s)) for each, stamp_s in came if stamp_s > from_s]
    return delays_ms


@contextmanager
def _subscription(address: str) -> Iterator[Listener]:
    """It blocks in `recv`, which is quicker than a `poll` and then a `recv`."""
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe(b"")
        socket.connect(address)

        def listen(timeout_s: float) -> list[tuple[object, float]]:
            socket.rcvtimeo = 1 + int(1000 * timeout_s)
            try:
                return [(None, struct.unpack_from("d", socket.recv())[0])]
            except zmq.Again:
                return []

        yield listen
