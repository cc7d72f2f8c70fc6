"""The live service: one thread that takes gaze first, and sees to clients, disks and clocks in between."""

import gc
import re
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from time import perf_counter, sleep
from typing import Any

from streamgaze.engine import Engine
from streamgaze.engine.warm_up import warm_up
from streamgaze.errors import StreamError, StreamgazeError, StudyError
from streamgaze.live.access import client_key, from_this_machine, needs_key
from streamgaze.live.arms import Arms
from streamgaze.live.finder import Finder, Search
from streamgaze.live.histories import Histories
from streamgaze.live.intake import Intake
from streamgaze.live.lsl_out import LslOut
from streamgaze.live.ownership import station_sources
from streamgaze.live.publisher import Channel, Publisher
from streamgaze.live.recorder import Recorder, syncing
from streamgaze.live.requests import Requests, health_of
from streamgaze.live.rota import Rota
from streamgaze.live.sessions import SessionNames
from streamgaze.live.station import Station
from streamgaze.live.supervisor import DriverProcess
from streamgaze.protocol import HEALTH_EVERY_S, KEY_VARIABLE
from streamgaze.study import Study
from streamgaze_drivers import SERVICE, STATION

_BATCH_EVERY_S = 0.005
_CHORES_EVERY_S = 1 / 120
_FLUSH_EVERY_S = 0.05
_ABSENCE_S, _ARRIVAL_S = 0.25, 0.05
_KEPT_BYTES = 16_000_000  # about an hour of one station's events
_LEAST_KEPT_BYTES = 2_000_000


class Service:
    """Enter it to listen and look for streams, then `run` until `stop` is called.

    `record` is a file that doesn't exist yet; True makes one for each session, in the study's folder of recordings.
    """

    def __init__(self, study: Study, address: str, record: Path | bool, log: Callable[[str], None]) -> None:
        if study.settings.screen is None:
            raise StudyError(
                "Live gaze needs the screen's geometry. Add a [screen] with size_px, size_mm and distance_mm."
            )
        self._study, self._address, self._record, self._log = study, address, record, log
        self._sources = station_sources(study.settings)
        self._intakes: dict[str, Intake] = {}
        self._driver_notes: SimpleQueue[tuple[str, str]] = SimpleQueue()
        self._flushes, self._beats = Rota(_FLUSH_EVERY_S - _CHORES_EVERY_S), Rota(HEALTH_EVERY_S)
        self._present_s = 0.0
        self._histories: Histories | None = None
        self._stopping = False

    def __enter__(self) -> "Service":
        Engine(self._study)  # a study that the engine refuses leaves no socket and no file behind
        arms = self._study.settings.arms
        self._arms = Arms(arms, self._study.folder / arms.file) if arms else None
        with ExitStack() as stack:
            self._publisher = Publisher(self._address)
            stack.callback(self._publisher.close)
            searches = [Search(source, self._study.settings.screen, name) for name, source in self._sources.items()]
            key = client_key() if needs_key(self._address) else ""
            for search in searches:
                env = {SERVICE: from_this_machine(self._address), STATION: search.station, KEY_VARIABLE: key}
                report = partial(self._note_from_driver, search.station)
                stack.enter_context(DriverProcess(search.source, report, self._study.folder, search.owner, env))
            warm_up(self._study)
            for search in searches:
                station = self._open_station(search.station, stack)
                self._intakes[search.station] = Intake(station, search, self._after_absence)
            stack.enter_context(syncing([w for intake in self._intakes.values() if (w := intake.station.writer)]))
            if self._record is True and self._study.settings.service.history:
                folder = self._study.folder / self._study.settings.service.recordings
                self._histories = stack.enter_context(Histories(self._study, folder))
                for intake in self._intakes.values():
                    intake.station.engine.expect_histories()
            self._requests = Requests(self._publisher, self._intakes)
            stack.callback(self._wind_up)
            stack.enter_context(Finder(searches))
            self._stack = stack.pop_all()
        self._present_s = perf_counter()
        gc.freeze()  # a full collection of what start-up made would pause the loop for 100 ms or more
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def stop(self) -> None:
        """Safe from a signal handler or another thread."""
        self._stopping = True

    def run(self) -> None:
        while not self._stopping:
            self.turn()

    def turn(self) -> None:
        """Take gaze for a few milliseconds, and then see to everything else."""
        intakes, began_s, has_backlog = list(self._intakes.values()), perf_counter(), False
        # One station wakes for each sample. Many take theirs in batches, since each waking costs.
        wakes = len(intakes) == 1 and intakes[0].inlet and not intakes[0].inlet.lost
        for intake in intakes:
            try:
                if wakes:
                    intake.follow(_CHORES_EVERY_S)
                else:
                    has_backlog |= intake.read()
            except Exception as error:
                self._failed(intake, error)
        self._chores(intakes, perf_counter())
        if not (wakes or has_backlog):
            self._publisher.wait(max(began_s + _BATCH_EVERY_S - perf_counter(), 0.0))

    def _after_absence(self) -> None:
        """If this process was held up, take the commands that came meanwhile before the gaze that came meanwhile.

        Otherwise the next participant's first samples would go to the last one.
        """
        if perf_counter() - self._present_s < _ABSENCE_S:
            return
        sleep(_ARRIVAL_S)  # the threads of ZeroMQ and LSL were held up too
        until_s = perf_counter() + _ABSENCE_S
        while self._publisher.wait(0) and perf_counter() < until_s:
            self._requests.answer_all()
        for intake in self._intakes.values():
            intake.markers.read()
        self._present_s = perf_counter()

    def _chores(self, intakes: list[Intake], now_s: float) -> None:
        try:
            self._after_absence()
            self._present_s = perf_counter()
            if self._publisher.wait(0):
                self._requests.answer_all()
        except Exception as error:
            self._failed(intakes[0], error)
        self._publisher.catch_up()
        flushes, beats = self._flushes.due(now_s, len(intakes)), self._beats.due(now_s, len(intakes))
        for number, intake in enumerate(intakes):
            station = intake.station
            try:
                intake.markers.read()
                if number in beats:
                    intake.review()
                if number in beats or station.owes_health:
                    station.owes_health = False
                    station.channel.send(health_of(intake), station.channel.subscribers)
                station.send_gaze(now_s)
                if number in flushes:
                    station.flush()
                    if self._histories:
                        self._histories.tend(station)
                    intake.watch()
            except Exception as error:
                self._failed(intake, error)
        while beats and not self._driver_notes.empty():
            name, note = self._driver_notes.get()
            self._intakes[name].station.status("warning", note)

    def _failed(self, intake: Intake, error: Exception) -> None:
        """Whatever goes wrong in one station, its recording and the other stations go on."""
        if isinstance(error, StreamError) and len(self._intakes) == 1 and intake.inlet is None:
            raise error  # nothing has begun, and the study file needs a change
        known = isinstance(error, StreamgazeError)
        message = str(error) if known else "An internal error:\n" + "".join(traceback.format_exception(error))
        intake.station.complain("error", message, topic=None if known else "internal")

    def _note_from_driver(self, station: str, note: str) -> None:
        self._driver_notes.put((station, note))

    def _open_station(self, name: str, stack: ExitStack) -> Station:
        suffix = f"-{name}" if self._study.settings.stations else ""
        file_suffix = re.sub(r"[^\w-]", "_", suffix)
        names = SessionNames(self._study.folder / self._study.settings.service.recordings, file_suffix)
        engine, session, writer = Engine(self._study), names.new(), None
        if isinstance(self._record, Path):
            writer = Recorder(engine, name, self._record.with_stem(self._record.stem + file_suffix).absolute(), None)
        elif self._record:
            writer = Recorder(engine, name, names.path_of(session), names.path_of)
        if writer:
            stack.push(partial(self._discard_if_empty, name, writer))
            stack.callback(writer.close)
            self._log(f"Recording to {writer.path}")
        channel = Channel(self._publisher, name, max(_KEPT_BYTES // len(self._sources), _LEAST_KEPT_BYTES))
        lsl_out = LslOut(self._study, f"streamgaze{suffix}") if self._study.settings.service.lsl_out else None

        def log(text: str) -> None:
            self._log(f"{name}: {text}" if suffix else text)

        return Station(engine, channel, writer, session, names, lsl_out, log, self._arms)

    def _discard_if_empty(self, name: str, writer: Recorder, failure: object, *_: object) -> None:
        """A start that came to nothing leaves no file, unless it was asked for by name and all went well."""
        has_samples = name in self._intakes and self._intakes[name].station.samples
        if not (has_samples or writer.is_used) and (failure or self._record is True):
            writer.path.unlink(missing_ok=True)

    def _wind_up(self) -> None:
        self._requests.answer_all()
        for intake in self._intakes.values():
            station = intake.station
            intake.drain()
            station.finish()
            intake.state, intake.message = "stopped", f"Stopped after {station.samples:,} samples."
            station.status("stopped", intake.message)
            station.channel.send(health_of(intake), station.channel.subscribers)
            intake.close()
        self._publisher.catch_up()
