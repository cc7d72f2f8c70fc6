"""jsPsych's data from its WebGazer extension: a record for each trial, with the gaze as a list within it."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from streamgaze.commands import EndTrial, Finish, SetParticipant, StartTrial
from streamgaze.data import Samples
from streamgaze.errors import FileFormatError, NotARecordingError
from streamgaze.formats import text
from streamgaze.formats.ordering import merged
from streamgaze.formats.recording import Item, Recording
from streamgaze.record.variables import MAX_NAME_CHARS, MAX_VARIABLES, Value, as_variables, value_of
from streamgaze.settings.aois import Aoi
from streamgaze.settings.study import StudySettings

MAX_CHARS = 1 << 27
MAX_OBJECTS = 4_000_000  # each sample is one
_GAZE, _TARGETS = "webgazer_data", "webgazer_targets"
_PARTICIPANT = (r"(participant|subject|subj|sub)(id|nr|number|code)?", "prolific(p?id)|workerid|pid", "runid")
_OWN = re.compile(r"trial_index|time_elapsed|internal_node_id|stimulus|\w+_version|extension_type|webgazer_\w+")
_LONGEST_TEXT = 200
_Record = dict[str, Any]
_Time = Annotated[float, msgspec.Meta(ge=-1e14, le=1e14)]


class _Sample(msgspec.Struct, gc=False):
    x: float | None = None
    y: float | None = None
    t: _Time | None = None


def is_jspsych(lines: list[str]) -> bool:
    if "".join(lines[:20]).lstrip().startswith(("[", "{")):
        return any(re.search(rf'"({_GAZE}|trial_type)\\?"\s*:', line) for line in lines)
    return _header_in(lines) is not None


class WebGazerRecording(Recording):
    """Each trial's clock starts at 0. Positions are pixels in the browser's window."""

    format = "jsPsych WebGazer"
    names_trials = True

    def __init__(self, path: Path, settings: StudySettings) -> None:
        super().__init__(path, settings)
        content = text.whole(path, MAX_CHARS, settings.files.encoding)
        if content.count("{") + content.count("[") > MAX_OBJECTS:
            raise FileFormatError(f"{path} has over {MAX_OBJECTS:,} samples. Give each participant a file.")
        try:
            is_json = content.lstrip()[:1] in "[{"
            self._runs = _runs(self._in_json(content) if is_json else self._in_table(content))
        except (ValueError, RecursionError, csv.Error) as error:
            raise FileFormatError(f"{path} is damaged jsPsych data: {error}. Download it again.") from error
        if not self._runs:
            raise NotARecordingError(path, "jsPsych data without gaze", "Give its trials the WebGazer extension.")
        self._note_windows()

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        last, n_odd = None, 0
        for number, run in enumerate(self._runs, 1):
            name = self._participant_in(run) or self.participant + f"_{number}" * (len(self._runs) > 1)
            yield SetParticipant(0.0, name, new_session=name == last)
            last = name
            for record in (record for record in run if _has_gaze(record)):
                samples, n_left_out = self._samples(record)
                n_odd += n_left_out
                yield from self._trial(record, samples)
        if n_odd:
            self.notes.add(f"Samples that can't be read are left out: {n_odd:,}.")

    def _trial(self, record: _Record, samples: Samples) -> Iterator[Item]:
        shown, own_aois = record.get("stimulus"), self.settings.aois.files or self.settings.aois.area
        stimulus = text.name_in(self.path, shown) if isinstance(shown, str) and _is_short_text(shown) else None
        trial = None if (index := _index(record)) is None else str(index)
        # The first releases of the extension stamped samples with the page's clock.
        start_s = float(samples.time_s[0]) if len(samples) and samples.time_s[0] > _longest_wait_s(record) else 0.0
        start = StartTrial(start_s, trial, stimulus, False, _variables(record), [] if own_aois else _targets(record))
        # A face that the camera has lost gives no samples, so the trial may last longer than they do.
        end_s = start_s + max(_seconds(record.get("rt")) or 0.0, 0.001)
        if len(samples):
            yield from merged([samples], [start, *([EndTrial(end_s)] if end_s > samples.time_s.max() + 0.1 else [])])
        else:
            yield from (start, EndTrial(end_s), Finish(end_s))

    def _samples(self, record: _Record) -> tuple[Samples, int]:
        """The trial's gaze, and how many of its samples can't be read."""
        try:
            listed = msgspec.convert(_decoded(record[_GAZE]), list[Any])
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise FileFormatError(
                f"{self.path}: the gaze of trial {record.get('trial_index')!s:.20} is no whole list. Excel cuts a cell "
                "at 32,767 characters, so give the file as jsPsych saved it."
            ) from error
        try:
            whole = msgspec.convert(listed, list[_Sample], strict=False)
        except msgspec.ValidationError:
            whole = []
            for sample in listed:
                with suppress(msgspec.ValidationError):
                    whole.append(msgspec.convert(sample, _Sample, strict=False))
        time_ms, x, y = np.array([(s.t, s.x, s.y) for s in whole if s.t is not None], float).reshape(-1, 3).T.copy()
        return Samples(time_ms / 1000, x, y), len(listed) - len(time_ms)

    def _in_json(self, content: str) -> Iterator[_Record]:
        """One document, or several end to end, as JATOS exports its results."""
        decoder, at = json.JSONDecoder(), 0
        while found := re.compile(r"[^\s,]").search(content, at):
            document, at = decoder.raw_decode(content, found.start())
            yield from _records(document)

    def _in_table(self, content: str) -> Iterator[_Record]:
        *above, rest = content.split("\n", text.MAX_HEADER_LINE)
        if (header := _header_in([*above, rest[: text.MAX_LINE_CHARS]])) is None:
            return
        own = {text.key_of(name): name for name in (_GAZE, _TARGETS, "trial_index", "time_elapsed", "stimulus", "rt")}
        names = [own.get(key, name) for name, key in zip(header.names, header.keys, strict=True)]
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARS))  # a trial's gaze is one cell
        body = io.StringIO("\n".join([*above, rest][header.line :]))
        for cells in csv.reader(body, delimiter=header.separator, skipinitialspace=True):
            if [cell.strip() for cell in cells] != header.names:
                yield {name: cell for name, cell in zip(names, cells, strict=False) if value_of(cell[:20]) is not None}

    def _participant_in(self, run: list[_Record]) -> str | None:
        named = self.settings.files.columns and self.settings.files.columns.participant
        for pattern in [re.escape(text.key_of(named))] if named else _PARTICIPANT:
            for record in run:
                for name, value in record.items():
                    if type(value) in (str, int) and re.fullmatch(pattern, text.key_of(name)) and str(value).strip():
                        return text.name_in(self.path, str(value))
        return None

    def _note_windows(self) -> None:
        checks = (record for run in self._runs for record in run if record.get("trial_type") == "browser-check")
        sizes = {(_value(record.get("width")), _value(record.get("height"))) for record in checks}
        screen = self.settings.screen
        for width, height in sorted(sizes - {screen and screen.size_px}, key=str)[:1] if screen else ():
            if isinstance(width, int) and isinstance(height, int):
                self.notes.add(
                    f"A browser's window had {width} x {height} px, unlike the study's screen. Positions count from "
                    "the window's corner, so the study's AOIs fit only if it was full screen by then."
                )


def _header_in(lines: list[str]) -> text.Header | None:
    mentions = (line if "webgazer" in line[:20_000].lower() else "" for line in lines)
    return next((header for header in text.headers(list(mentions)) if text.key_of(_GAZE) in header.keys), None)


def _records(document: Any) -> Iterator[_Record]:
    """jsPsych's records, however a server has wrapped them."""
    if isinstance(document, dict) and ("trial_type" in document or _GAZE in document):
        yield document
    elif isinstance(document, list | dict):
        for part in document.values() if isinstance(document, dict) else document:
            yield from _records(part)
    elif isinstance(document, str) and document.startswith(("[", "{")) and _GAZE in document:
        yield from _records(json.loads(document))


def _runs(records: Iterator[_Record]) -> list[list[_Record]]:
    """Each time that someone did the experiment, if that gave any gaze. A run counts its trials from 0."""
    runs: list[list[_Record]] = []
    last = np.inf
    for record in records:
        index = _index(record)
        if not runs or (isinstance(index, int) and index <= last < np.inf):
            runs.append([])
        runs[-1].append(record)
        last = index if isinstance(index, int) else last
    return [run for run in runs if any(map(_has_gaze, run))]


def _has_gaze(record: _Record) -> bool:
    return isinstance(gaze := record.get(_GAZE), list) or (isinstance(gaze, str) and "[" in gaze)


def _decoded(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _value(value: Any) -> Value:
    return value_of(value) if isinstance(value, str) else None if isinstance(value, list | dict) else value


def _index(record: _Record) -> Value:
    index = _value(record.get("trial_index"))
    return int(index) if isinstance(index, float) and index.is_integer() else index  # as pandas saves it


def _seconds(milliseconds: Any) -> float | None:
    value = _value(milliseconds)
    return value / 1000 if isinstance(value, int | float) and 0 <= value < 1e10 else None


def _longest_wait_s(record: _Record) -> float:
    """The longest that a trial's first sample can take to come."""
    return _seconds(record.get("rt")) or 10.0


def _is_short_text(words: str) -> bool:
    return len(words) <= _LONGEST_TEXT and not re.search(r"[<\n]|^[\[{]", words)


def _variables(record: _Record) -> dict[str, Value]:
    plain = {
        name: value
        for name, cell in record.items()
        if (value := _value(cell)) is not None and 0 < len(name) <= MAX_NAME_CHARS and not _OWN.fullmatch(name)
        if not isinstance(value, str) or _is_short_text(value)
    }
    return as_variables(dict(list(plain.items())[:MAX_VARIABLES]))


def _targets(record: _Record) -> list[Aoi]:
    """The page's elements that the trial had measured, named by their selectors."""
    aois = []
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        targets = _decoded(record.get(_TARGETS, {}))
        listed = {target.get("selector"): target for target in targets} if isinstance(targets, list) else targets
        for name, box in listed.items():
            sides = {"x_px": box.get("left", box.get("x")), "y_px": box.get("top", box.get("y"))}
            sides |= {"width_px": box.get("width"), "height_px": box.get("height")}
            with suppress(msgspec.ValidationError):  # a hidden element has no area
                aois.append(msgspec.convert({"name": str(name).lstrip("#"), **sides}, Aoi, strict=False))
    return aois
