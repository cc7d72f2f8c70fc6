"""[source]: where a station's gaze and markers come from."""

from typing import Annotated, Literal

from msgspec import Meta, field

from streamgaze.settings.base import Coordinate, Section

ChannelName = Annotated[int, Meta(ge=0)] | str  # a number from 0, a label, or an eye and a label


class Channels(Section, frozen=True):
    """How to read a gaze stream. With a right eye given, `x`, `y`, `valid` and `pupil` are the left eye's.

    An eye is lost when its `valid` channel is below `min_valid`, when a coordinate equals `missing`, or, with
    `zero_is_missing`, at (0, 0). `own_clock` says that the stamps are not on the producer's LSL clock, and
    `interleaved_eyes` that each eye may have samples of its own in the same channels, as from Pupil Core.
    """

    x: ChannelName
    y: ChannelName
    units: Literal["pixels", "normalized"]
    origin: Literal["top left", "bottom left", "centre"]  # from the last two, y counts upward
    valid: ChannelName | None = None
    pupil: ChannelName | None = None
    right_x: ChannelName | None = None
    right_y: ChannelName | None = None
    right_valid: ChannelName | None = None
    right_pupil: ChannelName | None = None
    distance_mm: ChannelName | None = None
    eye_x_mm: ChannelName | None = None
    eye_y_mm: ChannelName | None = None
    eye_z_mm: ChannelName | None = None
    right_eye_x_mm: ChannelName | None = None
    right_eye_y_mm: ChannelName | None = None
    right_eye_z_mm: ChannelName | None = None
    counter: ChannelName | None = None
    run_id: ChannelName | None = None
    min_valid: Coordinate = 0.5
    missing: Coordinate | None = None
    zero_is_missing: bool = False
    scene_camera: bool = False
    own_clock: bool = False
    interleaved_eyes: bool = False

    def __post_init__(self) -> None:
        if (self.right_x is None) != (self.right_y is None):
            raise ValueError("give both right_x and right_y, or neither")
        if self.right_x is None and self.right_valid is not None:
            raise ValueError("right_valid needs right_x and right_y; for a single eye, use valid")


class Source(Section, frozen=True):
    """`stream` is an LSL name or source id. `profile` or `channels` overrides how the stream would be read."""

    stream: str | None = None
    profile: str | None = None
    channels: Channels | None = None
    markers: str | None = None
    marker_codes: dict[int, str] = field(default_factory=dict)
    driver: str | None = None
    driver_options: dict[str, str | int | float | bool] = field(default_factory=dict)
    driver_python: str | None = None

    def __post_init__(self) -> None:
        if self.profile and self.channels:
            raise ValueError("give profile or channels, not both")
        if not self.driver and (self.driver_options or self.driver_python):
            raise ValueError('driver_options and driver_python need a driver, such as driver = "tobii"')

    @property
    def stream_name(self) -> str | None:
        """The stream to read, if the study settles it: the one it names, or else its driver's."""
        return self.stream or (self.driver and f"streamgaze-{self.driver}")
