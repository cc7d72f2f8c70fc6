"""How one kind of table names its columns and marks what is lost, and the kinds that are our own."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import asdict

from streamgaze.formats.recording import Kind
from streamgaze.formats.text import Header, cells_of, key_of
from streamgaze.settings.reading import Columns, Origin, TimeUnit, Units

Names = str | tuple[str, ...]


@dataclass(frozen=True)
class Dialect:
    """A table's shape. Columns are given by role, as patterns for `Header.find` in order of preference.

    Roles: `time` and `duration`; `x`, `y`, `valid`, `pupil` and `distance`, each also with `left_` or `right_`
    before it; `participant`, `session`, `recording`, `trial`, `stimulus` and `aoi`; `signal`, `response`; `message`,
    `message_value` and `message_time`; the screen's `width` and `height`, or its `size`; and, for fixations, the
    `eye` that a row is of and the `index` that a fixation's rows share. A number stands for a column by position.
    """

    format: str
    columns: dict[str, Names | int]
    needs: tuple[str, ...]  # roles, or patterns of other columns, that tell this dialect from the rest
    kind: Kind = "samples"
    without: str | None = None  # a column that rules it out
    time_unit: TimeUnit | None = None  # None: as the column's name says, or the rate shows, or else the study
    duration_unit: TimeUnit | None = None
    units: Units | None = "pixels"
    origin: Origin | None = "top left"
    scene_camera: bool = False
    valid: tuple[float, float] | None = None  # the range of `valid` for a usable sample; None for yes and no
    lost: tuple[float, ...] = ()  # x and y both have one of these values
    sample_rows: dict[str, str] = field(default_factory=dict)  # by the first of these columns that the file has
    message_rows: dict[str, str] = field(default_factory=dict)
    no_stimulus: tuple[str, ...] = ()
    trial_start: str | None = None
    merged_decides: bool = False  # a sample is lost if its merged point is, whatever the eyes have
    interleaved_eyes: bool = False  # each eye may have rows of its own, in the same columns
    preamble: str | None = None  # words above the header
    counts_up: str | None = None  # a column that has a new value in each row
    hand_made: bool = False

    def patterns(self, role: str) -> tuple[str, ...]:
        names = self.columns.get(role, role)
        return () if isinstance(names, int) else (names,) if isinstance(names, str) else names

    def fits(self, header: Header, lines: list[str]) -> bool:
        """Whether a file that starts with these lines has this dialect, if this is its header."""
        if not all(header.find(*self.patterns(role)) for role in self.needs):
            return False
        if self.without and header.find(self.without):
            return False
        if self.preamble and not any(self.preamble in line for line in lines[: header.line]):
            return False
        if self.counts_up:
            column = header.find(self.counts_up)[0]
            rows = (cells_of(line, header.separator) for line in lines[header.line :])
            values = [row[column] for row in rows if len(row) > column and row[column].strip()]
            return bool(values) and sum(a == b for a, b in pairwise(values)) <= len(values) // 10
        return True


_IDS: dict[str, Names | int] = {role: role for role in ("participant", "session", "trial", "stimulus")}
_FIXATIONS = _IDS | {"time": "onset ms", "duration": "duration ms", "x": "x px", "y": "y px", "aoi": "aoi"}
_SAMPLES: dict[str, Names | int] = {
    **_IDS,
    "time": "time ms",
    "x": ("x px", "left x px"),
    "y": ("y px", "left y px"),
    "right_x": "right x px",
    "right_y": "right y px",
    "pupil": ("pupil", "pupil mm", "left pupil (mm)?"),
    "right_pupil": "right pupil (mm)?",
    "distance": "distance mm",
}

PLAIN = [
    Dialect("fixations table", _FIXATIONS, ("time", "duration", "x", "y"), "fixations", time_unit="ms", hand_made=True),
    Dialect("samples table", _SAMPLES, ("time", "x", "y"), time_unit="ms", hand_made=True),
    Dialect(
        "fixations table", _FIXATIONS, ("time", "duration", "aoi"), "fixations", "[xy] (px)?", "ms", hand_made=True
    ),
    Dialect(
        "responses table",
        _IDS | {"signal": "signal", "response": "response"},
        ("signal", "response"),
        "responses",
        hand_made=True,
    ),
    # A misnamed column must not turn a table of fixations into a bare sequence.
    Dialect(
        "sequences table",
        _IDS | {"aoi": "aoi"},
        ("aoi",),
        "sequences",
        "(onset|duration|time) (m?s)?|[xy] (px)?",
        hand_made=True,
    ),
]


def mapped(columns: Columns) -> Dialect:
    """The dialect that [files.columns] describes."""
    given = {role.removesuffix("_mm"): name for role, name in asdict(columns).items() if name}
    return Dialect(
        "mapped table",
        {role: re.escape(key_of(name)) for role, name in given.items()},
        needs=tuple(given),
        kind="fixations" if "duration" in given else "samples",
        units=None,
        origin=None,
        hand_made=True,
    )
