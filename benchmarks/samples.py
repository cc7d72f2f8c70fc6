"""With every sample going to a client: the delay of samples and of saccades in flight, beside a bare relay.

The tracker is simulated, with two eyes, two pupils and a distance. The service runs the bundled study, with both
models, the trigger and recording on. The relay passes every sample from LSL to ZeroMQ as bare numbers. The gaze goes to
each by turns, a third of a second at a time, so that a change in the machine's load falls on both.
"""

import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
import zmq
from pylsl import local_clock

from benchmarks._inputs import STUDY, scratch, solver_trials
from benchmarks._live import recording_service
from benchmarks._processes import SPAWN, relay_all, running, two_trackers
from benchmarks._table import Table
from streamgaze.client import Client
from streamgaze.client.launch import free_address
from streamgaze.events import SaccadeStarted
from streamgaze_drivers.simulator import STIMULUS

_TURN_S = 1 / 3  # shorter than a stall


@contextmanager
def _study() -> Iterator[Path]:
    with scratch() as folder:
        study = shutil.copytree(STUDY.parent, folder / "study") / STUDY.name
        study.write_text(study.read_text("utf-8") + '\n[source]\nstream = "for the service"\n', "utf-8")
        yield study


def _relayed_s(socket: zmq.Socket, count: int) -> Iterator[float]:
    for _ in range(count):
        (stamp_s,) = struct.unpack_from("d", socket.recv())
        yield local_clock() - stamp_s


def _samples_s(gaze: Client, count: int) -> Iterator[float]:
    while count > 0 and (samples := gaze.samples(2.0)):
        now_s, count = local_clock(), count - len(samples)
        yield from (now_s - sample.time_s for sample in samples)


def _saccades_s(gaze: Client, from_s: float, until_s: float) -> Iterator[float]:
    """The client waits for events, and goes on receiving every sample."""
    while (left_s := until_s - local_clock()) > 0:
        events, now_s = gaze.poll(left_s), local_clock()
        yield from (now_s - e.detected_s for e in events if type(e) is SaccadeStarted and e.detected_s > from_s)


@click.command(help=__doc__)
@click.option("--rate-hz", default=1200.0)
@click.option("--seconds", default=90)
def main(rate_hz: float, seconds: int) -> None:
    turn = round(_TURN_S * rate_hz)
    _, x_px, y_px = np.hstack(list(solver_trials(seconds, rate_hz)))[:, : 2 * turn * seconds]
    pupil = np.where(np.isnan(x_px), np.nan, np.random.default_rng(0).normal(3.5, 0.01, len(x_px)))
    rows = np.column_stack([x_px - 8, y_px, x_px + 8, y_px, pupil, 170 * pupil, pupil + 0.2]).tolist()
    address, began, received = free_address(), SPAWN.Queue(), 0
    relayed_s, samples_s, saccades_s = [], [], []
    with (
        _study() as study,
        running(two_trackers, rate_hz, rows, turn, began),
        running(relay_all, address),
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
        recording_service(study, samples=True) as (_, _, gaze),
    ):
        socket.subscribe(b"")
        socket.connect(address)
        socket.rcvtimeo = 10_000
        gaze.start_trial("1", STIMULUS)
        began_s = began.get(timeout=120)
        for cycle in range(seconds):
            relayed_s += _relayed_s(socket, turn)
            received += len(gaze.samples()) if cycle else 0  # those of the turn for saccades
            samples_s += _samples_s(gaze, (2 * cycle + 1) * turn - received - len(samples_s))
            saccades_s += _saccades_s(gaze, local_clock(), began_s + 3 * (cycle + 1) * turn / rate_hz)
        received += len(samples_s)
        received += len([*_samples_s(gaze, len(rows) - received)])
    title = f"{rate_hz:g} Hz, over {len(samples_s):,} samples and {len(saccades_s)} saccades"
    table = Table(title, "", "Bare relay", "Service", "Ratio", targets=True)
    for name, ours_s in ("a sample", samples_s), ("`SaccadeStarted`", saccades_s):
        for measure, percent, most in ("Median", 50, 1.3), ("99th percentile", 99, None):
            bare_ms, our_ms = (1000 * np.percentile(each_s, percent) for each_s in (relayed_s, ours_s))
            table.row(f"{measure} for {name}, ms", bare_ms, our_ms, our_ms / bare_ms, at_most=most)
    Table("Loss", "", "Sent", "Received", "Share", targets=True).row(
        "Samples", len(rows), received, received / len(rows), at_least=1
    )
