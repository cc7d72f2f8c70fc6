"""EyeLink recordings as edf2asc writes them. Each block between START and END has a layout of its own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from streamgaze.data import Fixations, Samples
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.messages import RECORDING_END, RECORDING_START, Message
from streamgaze.formats.ordering import Key, Piece, in_order, plan_trials, with_cut_marked
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.streams.description import AREA
from streamgaze.formats.units import ToPixels, sizes
from streamgaze.settings.study import StudySettings

_TIME = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_NUMBER = r"-?[0-9]{1,12}(?:\.[0-9]{0,9})?"
_VALUE = rf"[ \t]+(?:{_NUMBER}(?:[eE][-+]?[0-9][0-9]?)?|\.|[Nn]a[Nn])(?=\s)"
# Patterns start at the line break before their line, which is much faster to search for than ^.
_SAMPLE = {eyes: re.compile(rf"\n({_TIME}(?:{_VALUE}){{{3 * eyes}}})") for eyes in (1, 2)}
_WINDOWS_NAN = re.compile(r"(?<=[ \t])-?(?:1\.#\w+|nan\(\w+\)|inf\b)")
_NO_SAMPLE = re.compile(r"\n[^\d\n].*")
_LAYOUT = re.compile(r"\n((?:START|END|SAMPLES|EVENTS|PRESCALER)[ \t].*)")
_MESSAGE = re.compile(rf"\nMSG[ \t]+({_TIME})[ \t]+(?:(-?\d{{1,7}})[ \t]+(?=\S))?(.*)")
_FIXATION = re.compile(rf"\nEFIX ([LR])[ \t]+({_TIME})[ \t]+{_TIME}[ \t]+({_TIME})({_VALUE})({_VALUE})[ \t]")
_EDGE = re.compile(rf"(START|END)[ \t]+({_TIME})")
_CORNERS = r"[ \t=]+" + r"[ \t,]+".join([f"({_NUMBER})"] * 4)
_MISSING = (-32768, 1e8, -1e8)  # as edf2asc's -miss option may spell it


def is_asc(lines: list[str]) -> bool:
    starts = re.compile(rf"\*\* (CONVERTED FROM|TYPE: EDF)|(MSG|START|[SE]FIX [LR])[\t ] *{_TIME}\s")
    samples_alone = _SAMPLE[1].match(f"\n{lines[0]}\n") and re.search(r"\s[.ICR]{3,5}\s*$", lines[0])
    return bool(samples_alone) or any(map(starts.match, lines))


@dataclass
class _Block:
    eyes: int = 2  # at most
    units: str = "GAZE"
    prescaler: int = 1
    last_ms: float = np.nan
    half_steps: bool = False
    eye: str | None = None  # whose fixations are read


class AscRecording(Recording):
    format = "EyeLink ASC"
    restart_s = np.inf  # only START lines tell, so that the trials can be planned without reading the samples

    def __init__(self, path: Path, settings: StudySettings) -> None:
        super().__init__(path, settings)
        start = next((part for part in self._texts() if _SAMPLE[1].search(part) or _FIXATION.search(part)), "")
        self.kind = "fixations" if start and not _SAMPLE[1].search(start) else "samples"
        self._convert, self._is_cut, self._eyes = ToPixels(), False, set[str]()
        if measure := re.search(r"\nPUPIL\s+(AREA|DIAMETER)", start):
            self.pupil_unit = "arbitrary" + AREA * (measure[1] == "AREA")
        if date := re.search(r"\*\* DATE: *(.*\d)", start):
            with suppress(ValueError, OverflowError, OSError):
                self.started = datetime.strptime(date[1], "%a %b %d %H:%M:%S %Y").astimezone()
        if corners := re.search("GAZE_COORDS" + _CORNERS, start) or re.search("DISPLAY_COORDS" + _CORNERS, start):
            left, top, right, bottom = map(float, corners.groups())
            # The far corner is meant to be the last pixel, but many scripts give the count. Screens have even sizes.
            width, height = ((abs(span) + 1) // 2 * 2 for span in (right - left, bottom - top))
            down = 1.0 if bottom >= top else -1.0
            if width and height:
                self.size_px, self._convert = (width, height), ToPixels(1.0, down, -left, -down * top)

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        plan = plan_trials(self, self._pieces(in_pixels, with_messages=True))
        return with_cut_marked(in_order(self, self._pieces(in_pixels, with_messages=False), plan), lambda: self._is_cut)

    def _texts(self) -> Iterator[str]:
        return ("\n" + part + "\n" for part in text.blocks(self.path, self.settings.files.encoding))

    def _pieces(self, in_pixels: bool, with_messages: bool) -> Iterator[Piece]:
        block, section, start_ms, said = _Block(), 0, -1.0, RECORDING_END
        self._n_odd = 0
        for whole in self._texts():
            for number, part in enumerate(_LAYOUT.split(whole)):
                key = Key(section=section)
                if number % 2 == 0 and with_messages:
                    for time_ms, offset_ms, words in _MESSAGE.findall(part):
                        yield Piece(key, Message((float(time_ms) - int(offset_ms or 0)) / 1000, words.strip()))
                elif number % 2 == 0:
                    read = self._samples if self.kind == "samples" else self._fixations
                    if (gaze := read(part + "\n", block)) is not None:
                        yield Piece(key, self._convert(gaze))
                else:
                    block = self._after(part, block)
                    if in_pixels and block.units != "GAZE":
                        raise FileFormatError(
                            f"{self.path} has {self.kind} in {block.units} units, which are relative to the head or "
                            "the camera. Convert the EDF file again with gaze positions: edf2asc -sg -eg."
                        )
                    if edge := _EDGE.match(part):
                        # Files that were joined end to end.
                        section, start_ms = section + (float(edge[2]) < start_ms), float(edge[2])
                        said = RECORDING_START if edge[1] == "START" else RECORDING_END
                        yield Piece(Key(section=section), Message(start_ms / 1000, said))
        if self._n_odd:
            self.notes.add(f"Lines that start with a digit but are no whole sample are left out: {self._n_odd:,}.")
        if said == RECORDING_START:
            self._is_cut = True
            self.notes.add("The file is cut short: its last recording has no END. It is read as far as it goes.")

    def _after(self, line: str, block: _Block) -> _Block:
        word, *rest = line.split()
        eyes = [eye[0] for eye in ("LEFT", "RIGHT") if eye in rest]
        if word == "START":
            self._eyes.add("".join(eyes))
            self.eye = {"L": "left", "R": "right"}.get("+".join(self._eyes))
            return _Block(len(eyes) or 2, eye=block.eye if block.eye in eyes else None)
        if word == "PRESCALER" and (found := re.search(r"\s([1-9]\d{0,3})\b", line)):
            block.prescaler = int(found[1])
        elif word == ("SAMPLES" if self.kind == "samples" else "EVENTS"):
            block.eyes, block.half_steps = len(eyes) or block.eyes, bool(re.search(r"RATE\s+2000", line))
            block.units = next((units for units in ("HREF", "PUPIL") if units in rest[:1]), "GAZE")
        return block

    def _samples(self, part: str, block: _Block) -> Samples | None:
        if not (first := _SAMPLE[1].search(part)):
            return None
        eyes = 2 if block.eyes == 2 and _SAMPLE[2].match(part, first.start()) else 1
        lines = _NO_SAMPLE.sub("", part)
        try:
            time_ms, *columns = _parsed(lines, eyes)
        except ValueError:
            whole = _SAMPLE[eyes].findall(lines := _WINDOWS_NAN.sub("nan", lines))
            self._n_odd += len(re.findall(r"\n\d", lines)) - len(whole)
            time_ms, *columns = _parsed("\n".join(whole) + "\n", eyes)
        repeated, block.last_ms = np.diff(time_ms, prepend=block.last_ms) == 0, time_ms[-1]
        if block.half_steps:
            time_ms = time_ms + 0.5 * repeated
        points, pupils = [], columns[2::3]
        for x, y, pupil in zip(columns[::3], columns[1::3], pupils, strict=True):
            lost = ~np.isfinite(x + y) | np.isin(x, _MISSING) | ((x == y) & ~(pupil > 0))
            points += [np.where(lost, np.nan, axis / block.prescaler) for axis in (x, y)]
        right_x, right_y = points[2:] or (None, None)
        pupil, right_pupil = sizes(pupils)
        return Samples(time_ms / 1000, points[0], points[1], right_x, right_y, pupil, None, right_pupil)

    def _fixations(self, part: str, block: _Block) -> Fixations | None:
        """Of one eye: each has fixations of its own, and counting both would count every look twice."""
        found = _FIXATION.findall(part)
        block.eye = block.eye or (found[0][0] if found else None)
        rows = [[float(cell.strip().rstrip(".") or "nan") for cell in row] for eye, *row in found if eye == block.eye]
        if not rows:
            return None
        onset_ms, duration_ms, x, y = np.array(rows).T
        return Fixations(onset_ms / 1000, duration_ms / 1000, x / block.prescaler, y / block.prescaler)


def _parsed(lines: str, eyes: int) -> np.ndarray:
    """Time, then x, y and pupil of each eye, as rows."""
    lines = lines.replace("\t", " ").replace(" . ", " nan ").replace(" . ", " nan ").replace(" .\n", " nan\n")
    columns = np.loadtxt(lines.split("\n"), usecols=range(1 + 3 * eyes), comments=None, ndmin=2).T
    if not (columns[0] < 1e12).all():
        raise ValueError("not a time")
    return columns
