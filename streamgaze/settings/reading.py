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
    """The names that a table of any other shape gives to its columns. With a `duration`, its rows are fixations.

    Without `time`, `x` and `y`, they add to the columns of a table that streamgaze knows.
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
    """`trial_start`, `trial_end` and `stimulus` are regular expressions, searched for in a file's messages.

    `time_unit`, `units` and `origin` hold only for files that don't state their own.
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
