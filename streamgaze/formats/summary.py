"""What a file holds, counted without a study."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from streamgaze.commands import Respond, SetParticipant, StartTrial
from streamgaze.data import Fixations, Floats, Measures, Samples
from streamgaze.detection.geometry import FARTHEST_TAN, Geometry
from streamgaze.errors import StreamgazeError
from streamgaze.formats import text
from streamgaze.formats.aois.files import holds_aois, open_aois
from streamgaze.formats.recognition import is_binary
from streamgaze.formats.recording import Item, open_recording
from streamgaze.settings.screen import Screen
from streamgaze.settings.study import StudySettings


class Summary(Struct):
    """`lost` counts the samples in which no eye has a position. `needs` is what keeps the file from being analysed."""

    format: str
    kind: str
    samples: int = 0
    lost: int = 0
    rate_hz: float | None = None
    eyes: int = 0
    fixations: int = 0
    responses: int = 0
    participants: list[str] = field(default_factory=list)
    trials: int = 0
    stimuli: list[str] = field(default_factory=list)
    size_px: tuple[float, float] | None = None
    scene_camera: bool = False
    aois: int = 0
    no_area: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    needs: str | None = None
    release: str | None = None  # of the streamgaze that recorded it
    encoding: str | None = None  # of a text file


def summarise(path: Path, settings: StudySettings) -> Summary:
    encoding = None
    if not is_binary(path):
        encoding = None if text.is_workbook(path) else settings.files.encoding or text.encoding_of(path)
        if holds_aois(text.first_lines(path, encoding)):
            file = open_aois(path)
            stimuli = list(dict.fromkeys(aoi.stimulus for aoi in file.aois if aoi.stimulus))
            return Summary(
                file.format,
                "aois",
                stimuli=stimuli,
                size_px=file.image_px,
                aois=file.shapes,
                no_area=file.no_area,
                notes=sorted(file.notes),
                encoding=encoding,
            )
    recording = open_recording(path, settings)
    summary = Summary(recording.format, recording.kind, size_px=recording.size_px, scene_camera=recording.scene_camera)
    try:
        items = recording.items()
        recording.require_screen()
        geometry = _geometry(settings.screen or recording.screen, recording.size_px)
    except StreamgazeError as error:
        summary.needs, items, geometry = str(error), recording.unconverted_items(), _geometry(None, recording.size_px)
    _count(items, summary, geometry, settings.detector.eye)
    summary.notes, summary.release, summary.encoding = sorted(recording.notes), recording.release, encoding
    return summary


def _geometry(screen: Screen | None, size_px: tuple[float, float] | None) -> Geometry:
    """Without a screen, a usual one stands in: a code for lost gaze lies far outside any."""
    width, height = size_px or (1920, 1080)
    return Geometry(screen or Screen((width, height), (500, 500 * height / width), 600))


def _count(items: Iterator[Item], summary: Summary, geometry: Geometry, eye: str | None) -> None:
    participants, stimuli = dict[str | None, None](), dict[str | None, None]()
    steps, span_s, aois = 0, 0.0, set[str]()
    for item in items:
        if isinstance(item, Samples):
            eyes = [(item.x_px, item.y_px), (item.right_x_px, item.right_y_px)]
            seen = np.array([_is_gaze(geometry, x, y) for x, y in eyes if x is not None and y is not None])
            summary.samples += len(item)
            choices = {"left": seen[0], "right": seen[-1], "both": seen.all(axis=0)} if seen[1:].any() else {}
            used = choices.get(eye or "", seen.any(axis=0))
            summary.lost += int((~used).sum())
            summary.eyes = max(summary.eyes, int(seen.any(axis=1).sum()))
            # A mean without gaps and losses: a median would be biased by stamps in whole milliseconds.
            steps_s = np.diff(item.time_s[seen.any(axis=0) & (np.abs(item.time_s) < 1e12)])
            if (steps_s > 0).any():
                usual = steps_s[(steps_s >= 0) & (steps_s < 2.5 * np.median(steps_s[steps_s > 0]))]
                steps, span_s = steps + len(usual), span_s + float(usual.sum())
        elif isinstance(item, Fixations):
            summary.fixations += max(len(rows) for rows in (item.onset_s, item.x_px, item.aoi, ()) if rows is not None)
        elif isinstance(item, Measures):
            aois.update(measured.aoi for measured in item.aois)
        elif isinstance(item, StartTrial):
            summary.trials += 1
            stimuli[item.stimulus] = None
        elif isinstance(item, SetParticipant):
            participants[item.participant] = None
        summary.responses += isinstance(item, Respond)
    summary.participants, summary.stimuli = list(filter(None, participants)), list(filter(None, stimuli))
    summary.aois = len(aois)
    summary.rate_hz = round(steps / span_s, 1) if span_s else None


def _is_gaze(geometry: Geometry, x_px: Floats, y_px: Floats) -> NDArray[np.bool_]:
    """Whether a position counts as gaze, by the detector's own rule."""
    (centre_x, centre_y), (tan_x, tan_y) = geometry.centre_px, geometry.tan_per_px
    return (np.abs(x_px - centre_x) * tan_x < FARTHEST_TAN) & (np.abs(y_px - centre_y) * tan_y < FARTHEST_TAN)
