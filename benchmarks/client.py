"""What a task's calls cost, from Python and over the WebSocket, beside a bare ZeroMQ echo. No gaze is flowing."""

import timeit
from collections.abc import Callable
from statistics import median

import click
import zmq

from benchmarks._live import recording_service
from benchmarks._processes import echo, running
from benchmarks._table import Table
from benchmarks._timing import cpu_s
from benchmarks._web import web_socket
from streamgaze import protocol
from streamgaze.client.launch import free_address
from streamgaze.settings.aois import Aoi
from streamgaze_drivers.simulator import STIMULUS


def wait_ms(call: Callable[[], object], calls: int = 40) -> float:
    return 1000 * median(timeit.repeat(call, number=1, repeat=calls))


def bare_ms() -> float:
    address = free_address()
    with running(echo, address), zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.connect(address)
        return wait_ms(lambda: (socket.send(b"note"), socket.recv()))


@click.command(help=__doc__)
def main() -> None:
    echo_ms = bare_ms()
    with recording_service() as (address, _, gaze), web_socket(address) as socket:
        gaze.start_trial("1", STIMULUS)
        table = Table("Calls that return at once, for a frame loop", "Call", "CPU µs")
        for name, call in {
            "An empty `poll`": gaze.poll,
            "`triggered`": lambda: gaze.triggered("hint"),
            "`position`": lambda: gaze.position,
            "`scores`": lambda: gaze.scores,
        }.items():
            table.row(name, 1e6 * cpu_s(call, calls=5000)[0])

        def web_note() -> None:
            socket.do("Note", text="note")
            while not isinstance(socket.receive(), protocol.Reply):
                pass

        aois = [Aoi(f"word{n}", 19.0 * n, 0.0, 19.0, 30.0) for n in range(100)]
        table = Table("Median ms until the service has answered", "Call", "Bare echo", "Service", "Ratio")
        for name, taken_ms in {
            "`note` over the WebSocket": wait_ms(web_note),
            "`note`": wait_ms(lambda: (gaze.note("note"), gaze.sync())),
            "`progress`": wait_ms(gaze.progress),
            "`set_aois` with 100": wait_ms(lambda: (gaze.set_aois(aois), gaze.sync())),
        }.items():
            table.row(name, echo_ms, taken_ms, taken_ms / echo_ms)
