"""A simulated solver as a tracker, in real time."""

import itertools
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from math import inf, nan
from queue import SimpleQueue
from random import gauss

import click

from streamgaze import DEFAULT_ADDRESS
from streamgaze._util.lsl import pylsl
from streamgaze.events import Event, TrialResult, TrialStarted, Trigger
from streamgaze_drivers import SERVICE, STATION
from streamgaze_drivers.runner import Link, driver
from streamgaze_drivers.simulator import SCREEN, SKILLS, STRATEGIES, Solver
from streamgaze_drivers.simulator.attempt import Attempt
from streamgaze_drivers.simulator.watching import watching

_PAUSE_S = 0.3  # between its own trials, with the eyes closed
_REST_PX, _REST_PUPIL_MM = (1650.0, 400.0), 3.5  # beside the puzzle, where it waits for the task


@driver
@click.option("--strategy", default=STRATEGIES[0], type=click.Choice(STRATEGIES))
@click.option("--skill", default=SKILLS[0], type=click.Choice(SKILLS))
@click.option(
    "--change-at-s", type=click.FloatRange(0, 3600), help="When, in each trial, to take up the other strategy."
)
@click.option("--heeds", default=0.0, type=click.FloatRange(0, 1), help="The probability of following a hint.")
@click.option("--hint", default="hint", help="The trigger that is a hint.")
@click.option("--rate-hz", default=120.0, type=click.FloatRange(10, 2000))
@click.option("--seed", default=0, help="Which simulated person.")
@click.option("--trials", type=click.IntRange(1), help="Stop after this many.  [default: never]")
@click.option("--no-markers", is_flag=True, help="Leave the trials to your task, and start a solution with each.")
@click.option("--service", default=DEFAULT_ADDRESS, envvar=SERVICE, help="Where to learn of trials and hints.")
def simulated(
    link: Link,
    strategy: str,
    skill: str,
    change_at_s: float | None,
    heeds: float,
    hint: str,
    rate_hz: float,
    seed: int,
    trials: int | None,
    no_markers: bool,
    service: str,
) -> None:
    """A simulated solver of matrix puzzles, with trial markers."""
    marker_id = f"{socket.gethostname()}/{link.name}-markers"
    markers = pylsl.StreamOutlet(pylsl.StreamInfo(f"{link.name}-markers", "Markers", 1, 0, "string", marker_id))
    outlet = link.open(
        unit="normalized",
        channels=("x", "y", "pupil"),
        rate_hz=rate_hz,
        model="simulated gaze",
        size_mm=SCREEN.size_mm,
        extra={"markers": marker_id},
    )
    solver, (width, height) = Solver(seed, strategy, skill, heeds), SCREEN.size_px
    seen: SimpleQueue[Event] = SimpleQueue()
    with ExitStack() as stack:
        if no_markers or heeds:
            stack.enter_context(watching(service, os.environ.get(STATION), seen))
        while not outlet.wait_for_consumers(0.5):
            if not link.supervised:
                link.note("Waiting for a program to read the stream.")
        markers.wait_for_consumers(2)

        def begin(number: int) -> Attempt:
            return Attempt(solver, number, rate_hz, change_at_s)

        sitting = _Sitting(begin, seen, hint, rate_hz, trials or inf)
        start_s = pylsl.local_clock()
        for index, (x_px, y_px, pupil_mm) in enumerate(sitting.for_a_task() if no_markers else sitting.alone()):
            time_s = start_s + index / rate_hz
            time.sleep(max(0, time_s - pylsl.local_clock()))
            while sitting.markers:
                markers.push_sample([sitting.markers.pop(0)], time_s)
            outlet.push((x_px / width, y_px / height, pupil_mm), time_s)


class _Sitting:
    """Yields each sample just before it is due, as x_px, y_px and pupil_mm. `markers` are to be sent with it."""

    def __init__(
        self, begin: Callable[[int], Attempt], seen: SimpleQueue[Event], hint: str, rate_hz: float, trials: float
    ) -> None:
        self.markers: list[str] = []
        self._begin, self._seen, self._hint, self._rate_hz, self._trials = begin, seen, hint, rate_hz, trials

    def alone(self) -> Iterator[list[float]]:
        """It marks its own trials, with each answer, and confirms the hints."""
        for number in itertools.takewhile(lambda number: number <= self._trials, itertools.count(1)):
            attempt = self._begin(number)
            self.markers.append(f"start_trial {number} {attempt.trial.stimulus}")
            while not attempt.is_over:
                if any(self._take_hint(event, attempt) for event in self._news() if _trial_of(event) == str(number)):
                    self.markers.append(f"trigger_shown {self._hint}")
                yield attempt.take(1)[0].tolist()
            self.markers.append(f"end_trial correct={str(attempt.trial.correct).lower()}")
            yield from [[nan, nan, nan]] * round(_PAUSE_S * self._rate_hz)

    def for_a_task(self) -> Iterator[list[float]]:
        """It practises until the task's first trial. From then on it solves one puzzle in each, and else it waits."""
        number, started = 1, None
        attempt: Attempt | None = self._begin(number)
        while True:
            for event in self._news():
                if isinstance(event, TrialStarted):
                    number, started = number + 1 if started else 1, event
                    attempt = self._begin(number)
                elif isinstance(event, TrialResult) and started and event.start_s >= started.time_s:
                    attempt = None
                elif attempt:
                    self._take_hint(event, attempt)
            if attempt and not attempt.is_over:
                yield attempt.take(1)[0].tolist()
            elif number >= self._trials:
                return
            elif started:
                yield [gauss(_REST_PX[0], 1.5), gauss(_REST_PX[1], 1.5), _REST_PUPIL_MM]
            else:
                attempt = self._begin(number := number + 1)

    def _news(self) -> Iterator[Event]:
        while not self._seen.empty():
            yield self._seen.get()

    def _take_hint(self, event: Event, attempt: Attempt) -> bool:
        if is_hint := isinstance(event, Trigger) and event.name == self._hint:
            attempt.hint(attempt.taken / self._rate_hz)
        return is_hint


def _trial_of(event: Event) -> str | None:
    return getattr(event, "trial", None)
