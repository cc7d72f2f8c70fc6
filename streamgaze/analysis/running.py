"""One file through the engine."""

import gc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from streamgaze.commands import Finish, ReplaceAois
from streamgaze.engine import Engine
from streamgaze.errors import FileFormatError, StreamgazeError
from streamgaze.events import Event
from streamgaze.formats.recording import Item, Recording, open_recording
from streamgaze.formats.text import Source, path_of
from streamgaze.models.base import Model
from streamgaze.study import Study

T = TypeVar("T")

_study_in = lru_cache(4)(Study.from_json)  # a lab's recordings hold the same study, whose models are slow to check


@dataclass
class Run:
    """A recording with the study that applies to it."""

    recording: Recording
    study: Study
    as_recorded: bool

    @classmethod
    def open(cls, path: Source | str, study: Study | None = None, models: dict[str, Model] | None = None) -> "Run":
        """Without a study, a recording of ours brings its own. A study without a screen takes the file's."""
        recording = open_recording(path, study.settings if study else None)
        as_recorded = recording.study_json is not None and (study is None or study.is_empty)
        study = _study_in(recording.study_json or "") if as_recorded else study or Study()
        screen = study.settings.screen or recording.screen
        recording.require_screen()
        if models or screen is not study.settings.screen:
            study = study.changed(models=study.models | (models or {}), screen=screen)
        if recording.pupil_unit and not study.settings.pupil.unit:
            study = study.changed(pupil=replace(study.settings.pupil, unit=recording.pupil_unit))
        return cls(recording, study, as_recorded)

    def items(self) -> Iterator[Item]:
        """What the engine takes. The triggers that were sent, and edits of AOIs, don't carry over to another study."""
        if self.as_recorded:
            return self.recording.items_as_sent()
        return (item for item in self.recording.items() if not isinstance(item, ReplaceAois))

    def events(self) -> Iterator[Event]:
        engine = Engine(self.study, unnamed=self.recording.participant)
        for item in self.items():
            yield from engine.feed(item)
        yield from engine.feed(Finish(0.0))  # a trial that is still running was cut short with its file


def events_of(path: Path | str, study: Study | None = None) -> Iterator[Event]:
    """Replay a file in this process. A recording of ours, with no study given, yields exactly its live events."""
    return Run.open(path, study).events()


def each_file(paths: Sequence[Source], work: Callable[[Source], T], on_error: Callable[[str], None]) -> Iterator[T]:
    """The results of the good files. Each bad one is named to `on_error`, unless no file is good."""
    failures, any_good = [], False
    for number, path in enumerate(paths):
        if number:
            gc.collect(1)  # the last file's engine holds megabytes in few objects, which the collector sees no hurry in
        try:
            result = work(path)
        except StreamgazeError as error:
            if len(paths) == 1:
                raise
            failures.append(str(error) if path_of(path).name in str(error) else f"{path_of(path)}: {error}")
        else:
            any_good = True
            yield result
    if failures and not any_good:
        raise FileFormatError("No file could be used.\n" + "\n".join(failures))
    for failure in failures:
        on_error(failure)
