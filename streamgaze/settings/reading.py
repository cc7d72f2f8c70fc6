"""[files]: how to read recordings that don't say enough about themselves."""

import io
import re
from typing import Literal

from streamgaze.settings.base import Coordinate, Section

TimeUnit = Literal["s", "ms", "us", "ns"]
Units = Literal["pixels", "normalized", "pix", "height", "norm", "cm", "deg"]
Origin = Literal["top left", "bottom left", "centre"]
Placement = Literal["fit", "stretch", "centre", "top left"]


class Columns(Section, frozen=True):
    """The names that a table of any other shape gives to its columns.

    Without `time`, `x` and `y`, the keys add to the columns of a table that streamgaze knows, as in `trial =
    "Durchgang"`.

    Attributes:
        time, x, y: Each sample's time and position. Give all three, or none.
        duration: With this column the rows are fixations. It has the unit of `time`.
        right_x, right_y: The right eye's position. `x` and `y` are then the left eye's.
        valid, right_valid: Whether the eye was tracked.
        pupil, distance_mm: The pupil's size, and the distance from the eyes to the screen.
        participant, session, trial, stimulus: Whose gaze the row is, and in which trial.
        aoi: The AOI of a fixation.
        message: Messages, such as those that start trials.
        eye: Which eye a row is of. The rows of the file's first eye are read.
    """

    time: str | None = None
    x: str | None = None
    y: str | None = None
    duration: str | None = None
    right_x: str | None = None
    right_y: str | None = None
    valid: str | None = None
    right_valid: str | None = None
    pupil: str | None = None
    distance_mm: str | None = None
    participant: str | None = None
    trial: str | None = None
    stimulus: str | None = None
    aoi: str | None = None
    message: str | None = None
    session: str | None = None
    eye: str | None = None

    def __post_init__(self) -> None:
        if 0 < [self.time, self.x, self.y].count(None) < 3:
            raise ValueError("give time, x and y together")
        if (self.right_x is None) != (self.right_y is None):
            raise ValueError("give right_x and right_y together")


class FileSettings(Section, frozen=True):
    """How to read files that don't say enough about themselves. See docs/files.md.

    Attributes:
        trial_start: A regular expression for the message that starts a trial. Its first group, or one named `trial`, is
            the trial's name. It may also have a group named `stimulus`.
        trial_end: The same for the message that ends a trial. Without it, a trial lasts until the next one.
        stimulus: The same for the message that names the stimulus.
        columns: The section `[files.columns]`.
        time_unit: For a table that doesn't say.
        units: For a file that doesn't say. `normalized` runs from 0 to 1, and `pix`, `height`, `norm`, `cm` and `deg`
            are PsychoPy's, which count from the centre.
        origin: Where `pixels` or `normalized` positions count from. Except from the top left, y counts upward.
        lost: In a table, the value that x and y both have when gaze is lost.
        decimal_comma: Read `1,234` as a decimal number.
        encoding: For text that is in none of UTF-8, UTF-16 and Windows-1252, such as `cp1250`.
        check_size: Refuse a file that states another screen size in pixels than the study. Turn this off if it is the
            file that is wrong.
        image_placement: How the task showed its pictures. `fit`, the default, is as large as fits, centred and in the
            picture's own shape. `stretch` fills the screen, and the other two keep its size in pixels. AOIs that were
            drawn on a picture of another size than the screen are refused until this is set, since a wrong guess would
            change every measure.
    """

    trial_start: str | None = None
    trial_end: str | None = None
    stimulus: str | None = None
    columns: Columns | None = None
    time_unit: TimeUnit | None = None
    units: Units | None = None
    origin: Origin | None = None
    lost: Coordinate | None = None
    decimal_comma: bool = False
    encoding: str | None = None
    check_size: bool = True
    image_placement: Placement | None = None

    def __post_init__(self) -> None:
        for key in ("trial_start", "trial_end", "stimulus"):
            try:
                re.compile(getattr(self, key) or "")
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(f"{key} is not a regular expression: {error}") from None
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f'{self.encoding!r} is not an encoding, such as "utf-16" or "cp1252"') from None
