"""The live service: one thread that takes gaze first, and sees to clients, disks and clocks in between."""

import gc
import re
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from time import perf_counter
from typing import Any

from streamgaze.engine import Engine
from streamgaze.engine.warm_up import warm_up
from streamgaze.errors import StreamError, StreamgazeError, StudyError
from streamgaze.formats.xdf.session_writer import SessionWriter
from streamgaze.live.finder import Finder, Search
from streamgaze.live.intake import Intake
from streamgaze.live.lsl_out import LslOut
from streamgaze.live.publisher import Channel, Publisher
from streamgaze.live.requests import Requests, health_of
from streamgaze.live.station import Station
from streamgaze.live.supervisor import DriverProcess
from streamgaze.protocol import HEALTH_EVERY_S
from streamgaze.study import Study

_BATCH_EVERY_S = 0.005
_CHORES_EVERY_S = 1 / 120
_FLUSH_EVERY_S = 0.05
_KEPT_BYTES = 16_000_000  # about an hour of one station's events
_LEAST_KEPT_BYTES = 2_000_000


class Service:
    """Enter it to listen and look for streams, then `run` until `stop` is called.

    `record` is a file that doesn't exist yet; True makes a new one in the study's folder of recordings.
    """

    def __init__(self, study: Study, address: str, record: Path | bool, log: Callable[[str], None]) -> None:
        if study.settings.screen is None:
            raise StudyError(
                "Live gaze needs the screen's geometry. Add a [screen] with size_px, size_mm and distance_mm."
            )
        self._study, self._address, self._record, self._log = study, address, record, log
        self._sources = study.settings.stations or {"main": study.settings.source}
        self._intakes: dict[str, Intake] = {}
        self._driver_notes: SimpleQueue[tuple[str, str]] = SimpleQueue()
        self._flush_due_s = self._health_due_s = 0.0
        self._stopping = False

    def __enter__(self) -> "Service":
        Engine(self._study)  # a study that the engine refuses leaves no socket and no file behind
        with ExitStack() as stack:
            self._publisher = Publisher(self._address)
            stack.callback(self._publisher.close)
            for name, source in self._sources.items():
                stack.enter_context(DriverProcess(source, partial(self._note_from_driver, name), self._study.folder))
            warm_up(self._study)
            for name, source in self._sources.items():
                self._intakes[name] = Intake(
                    self._open_station(name, stack), Search(source, self._study.settings.screen)
                )
            self._requests = Requests(self._publisher, self._intakes)
            stack.callback(self._wind_up)
            stack.enter_context(Finder([intake.search for intake in self._intakes.values()]))
            self._stack = stack.pop_all()
        gc.freeze()  # a full collection of what start-up made would pause the loop for 100 ms or more
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def stop(self) -> None:
        """Safe from a signal handler or another thread."""
        self._stopping = True

    def run(self) -> None:
        intakes = list(self._intakes.values())
        while not self._stopping:
            # One station wakes for each sample. Many take theirs in batches, since each waking costs.
            wakes = len(intakes) == 1 and intakes[0].inlet and not intakes[0].inlet.lost
            for intake in intakes:
                try:
                    if wakes:
                        intake.follow(_CHORES_EVERY_S)
                    else:
                        intake.read()
                except Exception as error:
                    self._failed(intake, error)
            self._chores(now_s := perf_counter())
            if not (wakes or any(intake.inlet and intake.inlet.waiting() > 100 for intake in intakes)):
                self._publisher.wait(max(now_s + _BATCH_EVERY_S - perf_counter(), 0.0))

    def _chores(self, now_s: float) -> None:
        try:
            if self._publisher.wait(0):
                self._requests.answer_all()
        except Exception as error:
            self._failed(next(iter(self._intakes.values())), error)
        self._publisher.catch_up()
        flushes, beats = now_s >= self._flush_due_s, now_s >= self._health_due_s
        self._flush_due_s = now_s + _FLUSH_EVERY_S - _CHORES_EVERY_S if flushes else self._flush_due_s
        self._health_due_s = now_s + HEALTH_EVERY_S if beats else self._health_due_s
        for intake in self._intakes.values():
            station = intake.station
            try:
                intake.markers.read()
                if beats:
                    intake.review()
                    station.channel.send(health_of(intake), station.channel.subscribers)
                station.send_gaze(now_s)
                if flushes:
                    station.flush()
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
        writer = None
        if self._record:
            writer = SessionWriter(self._recording_path(re.sub(r"[^\w-]", "_", suffix)), self._study.to_json(), name)
            stack.push(partial(self._discard_if_empty, name, writer.path))
            stack.enter_context(writer)
            self._log(f"Recording to {writer.path}")
        channel = Channel(self._publisher, name, max(_KEPT_BYTES // len(self._sources), _LEAST_KEPT_BYTES))
        lsl_out = LslOut(self._study, f"streamgaze{suffix}") if self._study.settings.service.lsl_out else None
        return Station(
            self._study, channel, writer, lsl_out, lambda text: self._log(f"{name}: {text}" if suffix else text)
        )

    def _discard_if_empty(self, name: str, path: Path, failure: object, *_: object) -> None:
        """A start that came to nothing leaves no file, unless it was asked for by name and all went well."""
        station = self._intakes[name].station if name in self._intakes else None
        if not (station and (station.samples or station.used)) and (failure or self._record is True):
            path.unlink(missing_ok=True)

    def _recording_path(self, suffix: str) -> Path:
        if isinstance(self._record, Path):
            return self._record.with_stem(self._record.stem + suffix).absolute()
        folder, stem = (
            self._study.folder / self._study.settings.service.recordings,
            f"{datetime.now():%Y-%m-%d_%H%M%S}{suffix}",
        )
        paths = (folder / (f"{stem}.xdf" if number == 1 else f"{stem}_{number}.xdf") for number in count(1))
        return next(path for path in paths if not path.exists())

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
