"""Assigning participants to arms in balanced blocks. The list is a file, so it outlasts the service."""

import os
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from random import Random, SystemRandom

import msgspec

from streamgaze.commands import SetParticipant
from streamgaze.errors import StudyError
from streamgaze.record.near_names import twins
from streamgaze.record.variables import ARM
from streamgaze.settings.arms import ArmSettings


class Assignment(msgspec.Struct):
    """A line of the list. One that a person or a task wrote is not `random`."""

    participant: str
    arm: str
    random: bool = False
    time: str | None = None


class Arms:
    """The file is read again for each participant, so other services and edits by hand count at once."""

    def __init__(self, settings: ArmSettings, path: Path, random: Random | None = None) -> None:
        self._settings, self._path, self._random = settings, path, random or SystemRandom()
        self._unsaved: list[Assignment] = []
        self._listed = self._read()
        try:
            self._path.open("ab").close()
        except OSError as error:
            raise StudyError(f"Can't keep the arms in {self._path}: {error.strerror}. Change arms.file.") from error

    def place(self, command: SetParticipant, complain: Callable[[str, str], object]) -> None:
        """Put the participant's arm into the command. Whatever is wrong with the file, the session gets an arm."""
        if (name := command.participant) is None:
            return
        try:
            self._listed = self._read()
        except StudyError as error:
            complain("error", f"{error} Until then, the list as it was last read is used.")
        known = {entry.participant: entry for entry in reversed([*self._listed, *self._unsaved])}
        given = command.variables.get(ARM)
        wanted = None if given is None else self._settings.named(given)
        if not (entry := known.get(name)):
            now = datetime.now().astimezone().isoformat(timespec="seconds")
            if wanted is None and (alike := twins([name], known)):  # a second draw could put one person in both arms
                wanted = known[twin := alike[0][1]].arm
                complain("warning", f"{name!r} may be {twin!r} in another spelling, and so gets the same arm.")
            entry = Assignment(name, wanted or self._draw(list(known.values())), wanted is None, now)
            self._unsaved.append(entry)
        if given is not None and wanted != entry.arm:
            complain("warning", f"The task gave the arm {given!r}, but this participant's is {entry.arm!r}, and stays.")
        command.variables, command.arm_is_random = command.variables | {ARM: entry.arm}, entry.random
        try:
            self._save()
        except OSError as error:
            complain(
                "error",
                f"Can't write {self._path}: {error.strerror}. This participant's arm, {entry.arm!r}, is in their "
                "recording. Free space or close the file, and set the participant again before the service stops.",
            )

    def _draw(self, entries: list[Assignment]) -> str:
        """One of the places left in the present block. After a line was deleted, the smaller arms catch up."""
        counts, places = Counter(entry.arm for entry in entries if entry.random), self._settings.places_in_block
        full = (min(counts[name] for name in self._settings.names) // places + 1) * places
        return self._random.choice([name for name in self._settings.names for _ in range(full - counts[name])])

    def _read(self) -> list[Assignment]:
        try:
            lines = self._path.read_text("utf-8-sig").split("\n") if self._path.exists() else []
        except (OSError, UnicodeError) as error:
            raise StudyError(f"Can't read the arms in {self._path}: {error}. It must be UTF-8 text.") from error
        return [self._entry(line, number) for number, line in enumerate(lines, 1) if line.strip()]

    def _entry(self, line: str, number: int) -> Assignment:
        where = f"Line {number} of {self._path}"
        try:
            entry = msgspec.json.decode(line, type=Assignment)
        except (msgspec.DecodeError, RecursionError) as error:
            example = f'{{"participant": "p07", "arm": "{self._settings.names[0]}"}}'
            raise StudyError(f"{where} is damaged: {error}. Write it like {example}.") from error
        if (arm := self._settings.named(entry.arm)) is None:
            raise StudyError(f"{where} has the arm {entry.arm!r}, which the study lacks. Give it a new arms.file.")
        return msgspec.structs.replace(entry, arm=arm)

    def _save(self) -> None:
        if not self._unsaved:
            return
        with self._path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            line_break = b"" if file.read() in (b"", b"\n") else b"\n"  # an editor may have left the last line open
            file.write(line_break + msgspec.json.Encoder().encode_lines(self._unsaved))
            file.flush()
            os.fsync(file.fileno())
        self._listed, self._unsaved = [*self._listed, *self._unsaved], []
