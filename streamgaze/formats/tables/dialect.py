"""How one kind of table names its columns and marks what is lost, and the kinds that are our own."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import asdict

from streamgaze.formats.recording import Kind
from streamgaze.formats.text import Header, cells_of, key_of
from streamgaze.settings.reading import Columns, Origin, TimeUnit, Units

Names = str | tuple[str, ...]
Roles = dict[str, Names | int]
FILLED, EMPTY = r"^[^\-]", "^$"


def _numbered(*words: str) -> tuple[str, ...]:
    return tuple(f"{word} {end}" for word in words for end in ("", "id", "(number|num|nr|no)", "index", "(name|code)"))


# What people call these columns, in any table whose dialect has no column of its own for them.
IDS: dict[str, tuple[str, ...]] = {
    "participant": (*_numbered("participant", "subject", "subj"), "sub id", "pid", "ppt"),
    "session": _numbered("session")[:3],
    "trial": _numbered("trial"),
    "stimulus": ("stimul(us|i)", "stim", "stim(ulus|uli)? name", "stim(ulus)? file", "stim(ulus)? id"),
}
PICTURE = (*IDS["stimulus"], "(image|picture)", "(image|picture) (name|file)")


@dataclass(frozen=True)
class Dialect:
    """A table's shape. Columns are given by role, as patterns for `Header.find` in order of preference.

    Roles: `time`, with `duration` or `end`; `x`, `y`, `valid`, `pupil`, `pupil_valid` and `distance`, each also with
    `left_` or `right_` before it; the `x_offset` and `y_offset` of a picture that positions count from; `participant`,
    `session`, `recording`, `period`, `trial`, `stimulus` and `aoi`; `signal`, `response`; `message`, `message_value`
    and `message_time`, and `event` and `event_value` for rows without a message; the screen's `width` and `height`,
    or its `size`; the `eye` that a row is of; and the `index` that a fixation's rows share. A number stands for a
    column by position.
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
    lost_on_either_axis: bool = False  # one of the two is enough
    scales: dict[str, float] = field(default_factory=dict)  # what the values of these columns are multiplied by
    pupil_units: dict[str, str] = field(default_factory=dict)  # by the column's name, unless that ends in a unit
    sample_rows: dict[str, str] = field(default_factory=dict)  # by the first of these columns that the file has
    message_rows: dict[str, str] = field(default_factory=dict)
    no_name: tuple[str, ...] = ()  # what stands for no stimulus, AOI or message
    trial_start: str | None = None
    stimulus_events: tuple[str, str] | None = None  # messages that start and end trials, unless columns name them
    columns_divide: bool = False  # its columns name the trials, whatever its messages say
    onsets_from_trial_start: bool = False
    own_columns: str | None = None  # those that the program writes; with this, the others may be variables
    messages_between_samples: bool = False  # a row with a message has made-up gaze
    messages_tear_rows: bool = False  # a message may have been written into a sample's row
    message_separator: str | None = None  # between several in one cell
    glasses: str | None = None  # words in the file's first lines that only glasses cause
    merged_decides: bool = False  # a sample is lost if its merged point is, whatever the eyes have
    interleaved_eyes: bool = False  # each eye may have rows of its own, in the same columns
    preamble: str | None = None  # words above the header
    spelling: str | None = None  # letters that the header has, in just this case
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
        if self.spelling and not any(self.spelling in name for name in header.names):
            return False
        if self.counts_up:
            column = header.find(self.counts_up)[0]
            rows = (cells_of(line, header.separator) for line in lines[header.line :])
            values = [row[column] for row in rows if len(row) > column and row[column].strip()]
            return bool(values) and sum(a == b for a, b in pairwise(values)) <= len(values) // 10
        return True


def eyes(**patterns: str) -> Roles:
    """Each role for both eyes. In a pattern, `@` stands for left, right, l or r, and `#` in `point` for x and y."""
    point = patterns.pop("point")
    patterns |= {axis: point.replace("#", f"({axis}|{index})") for index, axis in enumerate("xy")}
    return {
        f"{eye}_{role}": pattern.replace("@", f"({eye}|{eye[0]})")
        for eye in ("left", "right")
        for role, pattern in patterns.items()
    }


def point(pattern: str) -> Roles:
    return {axis: pattern.replace("#", axis) for axis in "xy"}


_EYE: Roles = {"eye": ("eye", "eye (used|tracked|side|id)", "which eye")}
_FIXATIONS = _EYE | {"time": "onset ms", "duration": "duration ms", "x": "x px", "y": "y px", "aoi": "aoi"}
_SAMPLES: Roles = {
    **_EYE,
    "time": "time ms",
    "x": ("x px", "left x px"),
    "y": ("y px", "left y px"),
    "right_x": "right x px",
    "right_y": "right y px",
    "pupil": ("pupil", "pupil mm", "left pupil (mm)?"),
    "right_pupil": "right pupil (mm)?",
    "distance": "distance mm",
}
# Beside a column for each eye, x_px and pupil are of both together.
_BOTH_EYES = _SAMPLES | point("left # px") | {"pupil": ("left pupil (mm)?", "pupil", "pupil mm")}

_UNIT = "(m?s|us)?"
# The measures of an AOI over a trial.
COUNTS: dict[str, Names] = {
    "fixations": ("(n|num|no|nr|number|number of|total)? fixations", "fixations? count", "n fix"),
    "visits": ("(n|num|no|nr|number|number of|total)? visits", "visits? count"),
    "revisits": ("(n|num|no|nr|number|number of|total)? revisits", "revisits? count"),
}
TIMES: dict[str, Names] = {
    "dwell": (
        f"(total (duration of fixations|fixation duration)|(total)? fixation time) {_UNIT}|(total)? fixation ms",
        f"(total)? dwell (time|duration)? {_UNIT}",
    ),
    "mean_duration": f"(mean|average|avg) (duration|fixation (duration)?|duration of fixations) {_UNIT}",
    "first_duration": f"(first (fixation)? duration|duration of first fixation) {_UNIT}",
    "time_to_first": (f"(time to first (fixation|look)?|ttff) {_UNIT}", f"(entry time|first gaze) {_UNIT}"),
}
_ANY_MEASURE = "|".join(
    pattern for names in (COUNTS | TIMES).values() for pattern in ((names,) if isinstance(names, str) else names)
)
_MEASURES: Roles = {"aoi": ("aoi", "aoi (name|label)"), "pursuit": "pursuit ms", **COUNTS, **TIMES}
_PLACE: Roles = {"role": "role", "group": "group"}

PLAIN = [
    Dialect("fixations table", _FIXATIONS, ("time", "duration", "x", "y"), "fixations", time_unit="ms", hand_made=True),
    Dialect("samples table", _BOTH_EYES, ("time", "x", "y", "right_x"), time_unit="ms", hand_made=True),
    Dialect("samples table", _SAMPLES, ("time", "x", "y"), time_unit="ms", hand_made=True),
    Dialect(
        "fixations table", _FIXATIONS, ("time", "duration", "aoi"), "fixations", "[xy] (px)?", "ms", hand_made=True
    ),
    Dialect(
        "responses table",
        {"signal": "signal", "response": "response"},
        ("signal", "response"),
        "responses",
        hand_made=True,
    ),
    # In the table that `analyze` writes, the group is the AOI's. In others it is usually the participant's.
    Dialect(
        "measures table", _MEASURES | _PLACE, ("aoi", _ANY_MEASURE, "pursuit", *_PLACE), "measures", hand_made=True
    ),
    Dialect("measures table", _MEASURES, ("aoi", _ANY_MEASURE), "measures", hand_made=True),
    # A misnamed column must not turn a table of fixations into a bare sequence.
    Dialect(
        "sequences table",
        _EYE | {"aoi": "aoi"},
        ("aoi",),
        "sequences",
        "(onset|duration|time) (m?s)?|[xy] (px)?",
        hand_made=True,
    ),
    Dialect(
        "sequences table",
        _EYE | {"aoi": "aoi", "x": "x px", "y": "y px"},
        ("x", "y"),
        "sequences",
        rf"\w*(onset|duration|stamp)\w*|(time|pupil)\w*|(fix\w*)? (t|start|end|dur|sample|frame) (time)? {_UNIT}",
        hand_made=True,
    ),
]


def named_in(columns: Columns | None) -> dict[str, str]:
    """The roles that [files.columns] gives."""
    given = asdict(columns or Columns())
    return {role.removesuffix("_mm"): re.escape(key_of(name)) for role, name in given.items() if name}


def mapped(columns: Columns) -> Dialect:
    """The dialect that [files.columns] describes."""
    given = named_in(columns)
    return Dialect(
        "mapped table",
        _EYE | given,
        needs=tuple(given),
        kind="fixations" if "duration" in given else "samples",
        units=None,
        origin=None,
        hand_made=True,
    )
