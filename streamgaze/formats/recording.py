"""What every reader gives, and opening a recording in any format."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from streamgaze.commands import Command
from streamgaze.data import Fixations, Measures, Samples
from streamgaze.errors import StudyError
from streamgaze.events import Event
from streamgaze.formats.divisions import with_one_trial_noted
from streamgaze.formats.text import source_of
from streamgaze.settings.screen import Screen
from streamgaze.settings.study import StudySettings

Item = Samples | Fixations | Measures | Command
Kind = Literal["samples", "fixations", "sequences", "measures", "responses"]


class Recording(ABC):
    """A file of gaze or responses. `screen` is set only if the file gives all of it; `size_px` may be known alone."""

    format: str
    kind: Kind = "samples"
    screen: Screen | None = None
    size_px: tuple[float, float] | None = None
    scene_camera: bool = False
    pupil_unit: str | None = None  # if the file states it
    eye: str | None = None  # "left" or "right", if the file has one eye's gaze and says which
    stand_in: str | None = None  # such as "a replay", if the service recorded that in place of a person at a tracker
    study_json: str | None = None
    release: str | None = None  # of the streamgaze that recorded it, from format version 2 on
    started: datetime | None = None  # when the recording began, with its time zone, if the file says
    keeps_sent = False  # whether `sent` has all that the service sent
    names_trials = False  # whether the file or the study says what its trials are; known once it has been read
    recurring: str | None = None  # a sign of trials in its messages, if they start none
    # A step back in time of more than this starts the clock again. Shorter ones are left to the detector.
    restart_s: float = 0.2

    def __init__(self, path: Path, settings: StudySettings) -> None:
        self.path, self.settings = path, settings
        self.notes: set[str] = set()  # what a user should know about the file; complete once it has been read
        self.not_variables: set[str] = set()  # columns that were given as variables, and then changed within a trial

    def items(self) -> Iterator[Item]:
        """What to feed the engine, in order: pixels from the top left, seconds on the file's clock."""
        self._check_screen()
        return with_one_trial_noted(self, self._items(in_pixels=True))

    def items_as_sent(self) -> Iterator[Item]:
        """The same, with commands that make the engine repeat the triggers that were sent, if the file keeps them."""
        return self.items()

    def unconverted_items(self) -> Iterator[Item]:
        """The same with positions in any unit, which is enough for counting and needs no study."""
        return with_one_trial_noted(self, self._items(in_pixels=False))

    def sent(self) -> Iterator[Event]:
        """The triggers, decided labels and results that the service sent, in order. No gaze is decoded."""
        return iter(())

    def exclusions(self) -> dict[tuple[str, str], str]:
        """Why the experimenter excluded trials, by their session and their name in tables."""
        return {}

    def sign_of_trials(self) -> str | None:
        """What suggests that a file that was read as one trial has several, with the way out."""
        return self.recurring

    @abstractmethod
    def _items(self, in_pixels: bool) -> Iterator[Item]: ...

    @property
    def participant(self) -> str:
        """Whose gaze it is if the file doesn't say."""
        # macOS keeps accents apart from their letters in a file's name, and a table of labels doesn't.
        return unicodedata.normalize("NFC", Path(self.path.name.removesuffix(".gz")).stem)

    def require_screen(self) -> None:
        """Samples can be read and replayed without the screen's geometry, but not analysed."""
        self._check_screen()
        if self.kind == "samples" and not (self.settings.screen or self.screen):
            width, height = (f"{side:g}" for side in self.size_px) if self.size_px else ("WIDTH", "HEIGHT")
            raise StudyError(
                f"Finding the fixations in {self.path} needs the screen's geometry. Give --study a file with these "
                "lines, which `streamgaze init FILE` can write:\n"
                f"[screen]\nsize_px = [{width}, {height}]\nsize_mm = [WIDTH, HEIGHT]\ndistance_mm = DISTANCE"
            )

    def _check_screen(self) -> None:
        screen = self.settings.screen or self.screen
        if self.scene_camera and not (screen and screen.is_scene_camera):
            width, height = self.size_px or ("WIDTH", "HEIGHT")
            raise StudyError(
                f"{self.path} has gaze in a scene camera's image, which moves with the head. To use a screen or its "
                "AOIs, a surface mapping is needed: export gaze on a surface from the tracker's software. For "
                "fixations in the camera's image, describe the camera in the study file instead:\n"
                f"[screen]\nsize_px = [{width}, {height}]\nfield_of_view_deg = [HORIZONTAL, VERTICAL]"
            )
        if screen and self.size_px and self.settings.files.check_size:
            (width, height), (own_width, own_height) = screen.size_px, self.size_px
            # Some programs give the last pixel's number, others the count.
            if abs(width - own_width) > 1 or abs(height - own_height) > 1:
                raise StudyError(
                    f"{self.path} was recorded at {own_width:g} x {own_height:g} px, but the study's screen has "
                    f"{width:g} x {height:g}. Correct [screen] size_px or, if the file is wrong, set "
                    "[files] check_size = false."
                )


def open_recording(path: Any, settings: StudySettings | None = None) -> Recording:
    """Recognise a recording by its content. Only its start is read; `items()` streams the rest.

    Args:
        path: A file in any format that streamgaze reads, or a polars or pandas table.
        settings: A study's `settings`, for its screen and its [files] section.

    Example:
        >>> import streamgaze as sg
        >>> study = sg.Study.load("study.toml")
        >>> engine = sg.Engine(study)
        >>> items = sg.open_recording("constructive.xdf", study.settings).items()
        >>> events = [event for item in items for event in engine.feed(item)]
    """
    from streamgaze.formats.recognition import reader_for  # the readers import this module

    return reader_for(source_of(path), settings or StudySettings())
