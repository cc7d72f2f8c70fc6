"""A stream's raw channels to pixels from the top left."""

from math import inf, isfinite, nan

import numpy as np
from msgspec import Struct

from streamgaze.data import Floats, Samples
from streamgaze.errors import StreamError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.mapping import channel_numbers, mapping_for, profiles
from streamgaze.protocol import EyePositions
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Channels, Source

_SCREEN_LINES = "[screen]\nsize_px = [1920, 1080]\nsize_mm = [528, 297]\ndistance_mm = 600"
_CAMERA_LINES = "[screen]\nsize_px = [1600, 1200]\nfield_of_view_deg = [103, 77]  # these are a Neon's"
_Axes = tuple[int, int, int]  # the channels of x, y and z


class Eye(Struct, frozen=True, omit_defaults=True):
    """Channel numbers."""

    x: int
    y: int
    valid: int | None = None


class Layout(Struct, frozen=True, omit_defaults=True):
    """How one stream is read on one screen. Recordings store it, so its fields are a file format."""

    profile: str
    left: Eye  # or the only one
    right: Eye | None = None
    pupil: int | None = None
    right_pupil: int | None = None
    distance_mm: int | None = None
    left_position_mm: _Axes | None = None
    right_position_mm: _Axes | None = None
    counter: int | None = None
    run_id: int | None = None
    to_px: tuple[float, float, float, float] = (1.0, 0.0, 1.0, 0.0)  # x's scale and shift, then y's
    min_valid: float = 0.5
    missing: float | None = None
    zero_is_missing: bool = False
    scene_camera: bool = False
    own_clock: bool = False
    interleaved_eyes: bool = False
    caution: str | None = None  # for the experimenter to see on connecting

    def point(self, values: list[float]) -> tuple[float, float, float, float, float, float, float]:
        """One sample as the columns of `Samples` after its time, with NaN for what is absent."""
        x, y = self._point_of(self.left, values)
        right_x, right_y = self._point_of(self.right, values) if self.right else (nan, nan)
        pupil = nan if self.pupil is None else values[self.pupil]
        other = nan if self.right_pupil is None else values[self.right_pupil]
        distance_mm = nan if self.distance_mm is None else values[self.distance_mm]
        # Trackers write a lost pupil as NaN, 0 or a negative number.
        return x, y, right_x, right_y, pupil if pupil > 0 else nan, distance_mm, other if other > 0 else nan

    @np.errstate(invalid="ignore", over="ignore")  # any bits may arrive, and the detector takes all of them
    def samples(self, time_s: Floats, raw: np.ndarray) -> Samples:
        """Rows of (n_samples, n_channels), each read as `point` reads it."""
        x, y = self._columns_of(self.left, raw)
        right_x, right_y = self._columns_of(self.right, raw) if self.right else (None, None)
        pupils = (None if number is None else _column(raw, number) for number in (self.pupil, self.right_pupil))
        pupil, right_pupil = (None if column is None else np.where(column > 0, column, nan) for column in pupils)
        distance_mm = None if self.distance_mm is None else _column(raw, self.distance_mm)
        return Samples(time_s, x, y, right_x, right_y, pupil, distance_mm, right_pupil)

    def eye_positions(self, values: list[float]) -> EyePositions | None:
        """Where one sample has the eyes; None if the stream never tells."""
        if not (self.left_position_mm or self.right_position_mm or self.distance_mm is not None):
            return None
        left, right = (_position(axes, values) for axes in (self.left_position_mm, self.right_position_mm))
        distance_mm = nan if self.distance_mm is None else float(values[self.distance_mm])
        return EyePositions(left, right, round(distance_mm, 1) if 0 < distance_mm < inf else None)

    def _point_of(self, eye: Eye, values: list[float]) -> tuple[float, float]:
        x, y = values[eye.x], values[eye.y]
        if (
            (eye.valid is not None and not values[eye.valid] >= self.min_valid)
            or (self.missing is not None and self.missing in (x, y))
            or (self.zero_is_missing and x == 0 == y)
        ):
            return nan, nan
        x_scale, x_shift, y_scale, y_shift = self.to_px
        return x * x_scale + x_shift, y * y_scale + y_shift

    def _columns_of(self, eye: Eye, raw: np.ndarray) -> tuple[Floats, Floats]:
        x, y = _column(raw, eye.x), _column(raw, eye.y)
        lost = np.zeros(len(raw), bool) if eye.valid is None else ~(_column(raw, eye.valid) >= self.min_valid)
        if self.missing is not None:
            lost |= (x == self.missing) | (y == self.missing)
        if self.zero_is_missing:
            lost |= (x == 0) & (y == 0)
        x_scale, x_shift, y_scale, y_shift = self.to_px
        return np.where(lost, nan, x * x_scale + x_shift), np.where(lost, nan, y * y_scale + y_shift)


def _position(axes: _Axes | None, values: list[float]) -> tuple[float, float, float] | None:
    x, y, z = (round(float(values[number]), 1) for number in axes) if axes else (nan, nan, nan)
    return (x, y, z) if isfinite(x + y + z) and z > 0 else None  # some trackers put a lost eye at the origin


def _axes(numbers: dict[str, int], side: str) -> _Axes | None:
    x, y, z = (numbers.get(f"{side}eye_{axis}_mm") for axis in "xyz")
    return None if x is None or y is None or z is None else (x, y, z)


def _column(raw: np.ndarray, number: int) -> Floats:
    return raw[:, number].astype(np.float64)


def layout_for(description: StreamDescription, source: Source, screen: Screen | None) -> Layout:
    """Work out how to read a stream, or raise StreamError with the lines that the study file needs."""
    profile, channels = mapping_for(description, source)
    numbers = channel_numbers(channels, description)
    _check_frame(description.name, channels, screen)
    left, right = (
        Eye(numbers[f"{side}x"], numbers[f"{side}y"], numbers.get(f"{side}valid")) if f"{side}x" in numbers else None
        for side in ("", "right_")
    )
    assert left
    return Layout(
        profile,
        left,
        right,
        pupil=numbers.get("pupil"),
        right_pupil=numbers.get("right_pupil"),
        distance_mm=numbers.get("distance_mm"),
        left_position_mm=_axes(numbers, ""),
        right_position_mm=_axes(numbers, "right_"),
        counter=numbers.get("counter"),
        run_id=numbers.get("run_id"),
        to_px=_to_px(description, channels, screen),
        min_valid=channels.min_valid,
        missing=channels.missing,
        zero_is_missing=channels.zero_is_missing,
        scene_camera=channels.scene_camera,
        own_clock=channels.own_clock,
        interleaved_eyes=channels.interleaved_eyes,
        caution=profiles()[profile].caution if profile in profiles() else _size_caution(description, screen),
    )


def _check_frame(name: str, channels: Channels, screen: Screen | None) -> None:
    if screen is None or screen.is_scene_camera == channels.scene_camera:
        return
    if channels.scene_camera:
        raise StreamError(
            f"The stream {name!r} gives gaze in a scene camera's image, which moves with the head, so screen AOIs "
            "need a surface mapping. With Pupil Core, define the screen as a surface and use `streamgaze drive pupil "
            "--surface NAME`. For eye movements without AOIs, describe the camera instead:\n\n" + _CAMERA_LINES
        )
    raise StreamError(
        f"The stream {name!r} gives gaze on a screen, but the study's [screen] describes a scene camera. "
        "Give size_mm and distance_mm there, or set scene_camera = true in [source.channels]."
    )


def _to_px(stream: StreamDescription, channels: Channels, screen: Screen | None) -> tuple[float, float, float, float]:
    if screen is None:
        if (channels.units, channels.origin) == ("pixels", "top left"):
            return 1.0, 0.0, 1.0, 0.0
        raise StreamError(
            f"The stream {stream.name!r} can't be read without the screen's size. Add it to the study file:\n\n"
            + (_CAMERA_LINES if channels.scene_camera else _SCREEN_LINES)
        )
    width, height = screen.size_px
    x_scale, y_scale = (float(width), float(height)) if channels.units == "normalized" else (1.0, 1.0)
    if channels.origin == "top left":
        return x_scale, 0.0, y_scale, 0.0
    if channels.origin == "bottom left":
        return x_scale, 0.0, -y_scale, float(height)
    return x_scale, width / 2, -y_scale, height / 2


def _size_caution(stream: StreamDescription, screen: Screen | None) -> str | None:
    try:
        told = [float(stream.text(f"streamgaze/{side}_mm")) for side in ("width", "height")]
    except ValueError:
        return None
    if not (screen and screen.size_mm) or np.allclose(told, screen.size_mm, rtol=0.05):
        return None
    return (
        f"The tracker is set up for a display of {told[0]:.0f} x {told[1]:.0f} mm, but the study's size_mm is "
        f"{screen.size_mm[0]:.0f} x {screen.size_mm[1]:.0f}. Correct the one that is wrong."
    )
