"""Writing a BIDS data set: its description, and each run's tables with their sidecars."""

import gzip
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import IO

import polars as pl

from streamgaze.formats.bids import layout
from streamgaze.formats.bids.layout import ORIGINAL_ID, Sidecar
from streamgaze.formats.tables import GZIP_LEVEL, as_text
from streamgaze.settings.screen import Screen

BIDS_VERSION = "1.11.1"
_PIXELS = "from the top left of the screen"
_COLUMNS: dict[str, Sidecar] = {
    "timestamp": {
        "Description": "The sample's own stamp, counted from the start of the run. Where the tracker paused, no rows "
        "are filled in. Where its clock started again, the next sample follows after a second.",
        "Units": "s",
    },
    "x_coordinate": {"Description": f"Gaze, rightward {_PIXELS}.", "Units": "pixel"},
    "y_coordinate": {"Description": f"Gaze, downward {_PIXELS}.", "Units": "pixel"},
    "pupil_size": {"Description": "The pupil's diameter or area, as the tracker gave it.", "Units": "arbitrary"},
    "eye_distance": {"Description": "From the eyes to the screen.", "Units": "mm"},
    "trial": {"Description": "The trial's name. One that comes again in a session is numbered, as in 7 (2)."},
    "stimulus": {"Description": "What the trial showed."},
    "status": {"Description": "complete, or why the trial doesn't count."},
    "participant": {"Description": "The participant's id."},
    "onset_ms": {"Description": "The fixation's start, counted from that of its trial.", "Units": "ms"},
    "duration_ms": {"Description": "The fixation's duration.", "Units": "ms"},
    "x_px": {"Description": f"The fixation's position, rightward {_PIXELS}.", "Units": "pixel"},
    "y_px": {"Description": f"The fixation's position, downward {_PIXELS}.", "Units": "pixel"},
    "aoi": {"Description": "The area of interest."},
    "fixations": {"Description": "How many fixations lay in the area of interest."},
    "visits": {"Description": "How often gaze entered the area of interest."},
    "dwell_ms": {"Description": "The time spent in the area of interest.", "Units": "ms"},
    "mean_duration_ms": {"Description": "The mean duration of its fixations.", "Units": "ms"},
    "first_duration_ms": {"Description": "The duration of its first fixation.", "Units": "ms"},
    "time_to_first_ms": {"Description": "From the trial's start to its first fixation.", "Units": "ms"},
    "signal": {"Description": "Whether the right answer was yes."},
    "response": {"Description": "Whether the participant answered yes."},
}
# No variable may have the name of one of our columns, or of one to which the standard gives a meaning.
RESERVED = (*_COLUMNS, "onset", "duration", "stim_file", "response_time", "HED", "channel")
_VARIABLE: Sidecar = {"Description": "A variable of the trial."}
_README = """\
# {name}

Eye tracking, exported by streamgaze {release}. Each row of an events.tsv is a trial, with its variables.
Positions are in pixels from the top left, and times count from the start of each run.

Before you share this data set, describe the study here, and add its Authors and License to dataset_description.json.
"""


def labels_of(names: Iterable[str]) -> dict[str, str]:
    """For each name, one of letters and digits. No two are alike, even on a disk that ignores letter case."""
    labels: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(names, key=lambda name: not (name.isascii() and name.isalnum())):
        label = stem = re.sub(r"[^0-9a-zA-Z]", "", unicodedata.normalize("NFKD", name.removeprefix("sub-")))[:60]
        number = 0
        while not label or label.lower() in taken:
            label = f"{stem}x{(number := number + 1)}"
        labels[name] = label
        taken.add(label.lower())
    return labels


def write_description(folder: Path, name: str, ids: Mapping[str, str]) -> None:
    """`ids` gives each participant's id by their label."""
    release = version("streamgaze")
    description = {"Name": name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"}
    _write_json(
        folder / layout.DESCRIPTION, description | {"GeneratedBy": [{"Name": "streamgaze", "Version": release}]}
    )
    (folder / "README").write_text(_README.format(name=name, release=release), "utf-8")
    people = pl.DataFrame({"participant_id": [f"sub-{label}" for label in ids], ORIGINAL_ID: list(ids.values())})
    _write_tsv(folder / "participants.tsv", people.sort("participant_id"))
    _write_json(folder / "participants.json", {ORIGINAL_ID: {"Description": "The participant's id in the study."}})


class RunWriter:
    """The files of one run. `entities` are the parts of their names, such as {"sub": "01", "task": "look"}."""

    def __init__(self, folder: Path, entities: Mapping[str, str], screen: Screen | None) -> None:
        parts = [f"{name}-{label}" for name, label in entities.items()]
        self._folder = folder.joinpath(*parts[: 1 + ("ses" in entities)], "beh")
        self._folder.mkdir(parents=True, exist_ok=True)
        self._stem, self._task, self._screen = "_".join(parts), {"TaskName": entities["task"]}, screen

    def write_gaze(self, number: int, eye: str, blocks: Iterable[pl.DataFrame], more: Sidecar) -> None:
        """One eye's samples, whose columns have the standard's names. `more` adds to the sidecar."""
        path, steps_s, first = self._path(f"recording-eye{number}_physio.tsv.gz"), list[pl.Series](), pl.DataFrame()
        with path.open("wb") as raw, _zipped(raw) as file:
            for rows in blocks:
                file.write(rows.write_csv(include_header=False, separator="\t", null_value="n/a").encode())
                first = first if len(first) else rows.head(1)
                steps_s += [rows["timestamp"].diff()] if sum(map(len, steps_s)) < 1_000_000 else []
        is_camera = self._screen is not None and self._screen.is_scene_camera
        sidecar = self._task | {
            "PhysioType": "eyetrack",
            "RecordedEye": eye,
            "SampleCoordinateSystem": "eye-in-head" if is_camera else "gaze-on-screen",
            "SamplingFrequency": _rate_hz(pl.concat(steps_s)),
            "StartTime": first["timestamp"][0],
            "Columns": first.columns,
        }
        described = {name: _COLUMNS[name] | more.get(name, {}) for name in first.columns}
        others = {key: value for key, value in more.items() if key not in _COLUMNS}
        _write_json(self._path(f"recording-eye{number}_physio.json"), sidecar | others | described)

    def write_movements(self, rows: pl.DataFrame) -> None:
        """`onset`, `duration` and `trial_type` of each fixation, saccade, pursuit and blink."""
        with self._path("recording-eye1_physioevents.tsv.gz").open("wb") as raw, _zipped(raw) as file:
            file.write(rows.write_csv(include_header=False, separator="\t").encode())
        sidecar = {
            "Description": "The eye movements that streamgaze found, in the gaze of all recorded eyes together.",
            "OnsetSource": "timestamp",
            "Columns": rows.columns,
        }
        _write_json(self._path("recording-eye1_physioevents.json"), self._task | sidecar)

    def write_table(self, suffix: str, rows: pl.DataFrame) -> None:
        """`events` has the trials, and `beh` the rows of a recording without samples."""
        _write_tsv(self._path(f"{suffix}.tsv"), rows)
        names = [name for name in _cells(rows.clear()).columns if name not in ("onset", "duration", "trial_type")]
        sidecar = {name: _COLUMNS.get(name, _VARIABLE) for name in names} | self._task
        shown = {"StimulusPresentation": _presentation(self._screen)} if self._screen else {}
        _write_json(self._path(f"{suffix}.json"), sidecar | shown)

    def _path(self, ending: str) -> Path:
        return self._folder / f"{self._stem}_{ending}"


def _presentation(screen: Screen) -> Sidecar:
    return {
        "ScreenOrigin": ["top", "left"],
        "ScreenResolution": [round(side) for side in screen.size_px],
        "ScreenSize": [round(side / 1000, 9) for side in screen.size_mm] if screen.size_mm else "n/a",
        "ScreenDistance": round(screen.distance_mm / 1000, 9) if screen.distance_mm else "n/a",
    }


def _rate_hz(steps_s: pl.Series) -> float:
    """A mean without the pauses. A median would be biased by stamps in whole milliseconds."""
    usual_s = steps_s.filter(steps_s > 0).median()
    mean_s = steps_s.filter(steps_s < 2.5 * usual_s).mean() if isinstance(usual_s, float) else None
    return float(f"{1 / mean_s:.5g}") if isinstance(mean_s, float) else 1.0


def _zipped(raw: IO[bytes]) -> gzip.GzipFile:
    """Without the name and date that gzip would keep."""
    return gzip.GzipFile("", "wb", GZIP_LEVEL, raw, mtime=0)


def _cells(rows: pl.DataFrame) -> pl.DataFrame:
    """Most readers of BIDS split at every tab and line break, whatever quotes there are."""
    names: list[str] = []
    for name in rows.columns:
        name = " ".join(name.replace('"', "'").split()) or "_"
        while name in names:
            name += "_"
        names.append(name)
    words = pl.col(pl.String).str.replace_all(r"[\t\r\n]+", " ").replace("", None)
    return as_text(rows.rename(dict(zip(rows.columns, names, strict=True))).with_columns(words))


def _write_tsv(path: Path, rows: pl.DataFrame) -> None:
    path.write_bytes(_cells(rows).write_csv(separator="\t", null_value="n/a").encode())


def _write_json(path: Path, content: Sidecar) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
