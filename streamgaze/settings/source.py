"""[source]: where a station's gaze and markers come from."""

from typing import Annotated, Literal

from msgspec import Meta, field

from streamgaze.settings.base import Coordinate, Section

ChannelName = Annotated[int, Meta(ge=0)] | str  # a number from 0, a label, or an eye and a label


class Channels(Section, frozen=True):
    """How to read an LSL stream that streamgaze doesn't recognise.

    Name a channel by its label, by an eye and a label ("left PupilDiameter"), or by its number from 0. A stream needs
    no such section if it has channels of the types `ScreenX` and `ScreenY` in `pixels`. They are then read from the top
    left, with any `Diameter` or `Area` as the pupil, and a `Confidence` below 0.5 means lost gaze.

    Attributes:
        x, y: The position of gaze. If a right eye is given, these are the left eye's, as are `valid` and `pupil`.
        units: Pixels, or shares of the screen from 0 to 1.
        origin: Where positions count from. Except from the top left, y counts upward.
        right_x, right_y: The right eye's position.
        valid, right_valid: An eye is lost while this channel is below `min_valid`.
        min_valid: The lowest value of `valid` that still means good gaze.
        missing: A coordinate that means lost gaze, such as -32768. NaN always does.
        zero_is_missing: Whether the position (0, 0) means lost gaze.
        pupil, right_pupil: The pupil's size, in any unit.
        distance_mm: The distance from the eyes to the screen.
        eye_x_mm, eye_y_mm, eye_z_mm: Where the left eye is, with z pointing away from the tracker.
        right_eye_x_mm, right_eye_y_mm, right_eye_z_mm: Where the right eye is.
        counter: A channel that rises by 1 with each sample, so that lost samples can be counted.
        run_id: A channel that changes when the producer restarts.
        scene_camera: Whether the positions are those of a camera on the head.
        own_clock: Whether the time stamps are on another clock than LSL's.
        interleaved_eyes: Whether each eye may have samples of its own in the same channels, as from Pupil Core.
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
    """Where gaze and trial markers come from. `[stations.NAME]` takes the same keys for each of several trackers.

    Attributes:
        stream: The name or source id of the LSL stream to read. It is needed if this machine has several gaze streams,
            or if the stream comes from another machine. With a driver, it names the driver's stream.
        profile: Read the stream as that of a known program, such as `titta`, although it was renamed. The profiles are
            listed in docs/trackers.md.
        channels: The section `[source.channels]`. Neither it nor `profile` applies to a driver's stream or to a replay,
            which describe themselves.
        markers: The LSL stream whose markers start and end trials. See docs/service.md.
        marker_codes: What numeric markers mean, as in `{ 1 = "start_trial", 2 = "end_trial" }`.
        driver: The driver that the service starts, restarts if it dies, and stops.
        driver_options: The driver's command-line options, as in `{ rate_hz = 600 }`. Write `true` for a flag.
        driver_python: The Python that runs the driver, if it is not the service's own.
    """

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
