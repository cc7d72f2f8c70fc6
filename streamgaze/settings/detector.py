"""[detector] and [quality]: how samples become fixations, and when they are too poor to judge."""

from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from streamgaze.settings.base import NonNegative, Positive, Section, Share

# The detector's buffers have a fixed size, which these bounds respect at 2000 Hz.
_Window = Annotated[float, Meta(ge=0, le=0.2)]
_Span = Annotated[float, Meta(ge=0, le=0.5)]

_PLAIN = {
    "eye": "average",
    "gap_fill_s": 0.04,
    "median_samples": 1,
    "window_s": 0.02,
    "smoothing": False,
    "threshold_deg_s": 30.0,
    "noise_factor": 0.0,
    "merge_s": 0.0,
    "merge_deg": 0.0,
    "settle_s": 0.0,
    "min_duration_s": 0.1,
    "pursuit_deg": 0.0,
    "min_blink_s": 0.075,
    "max_blink_s": 0.5,
}
_PRESETS: dict[str, dict[str, Any]] = {
    "fixed": _PLAIN,
    "tobii": _PLAIN
    | {"gap_fill_s": 0.075, "median_samples": 3, "merge_s": 0.075, "merge_deg": 0.5, "min_duration_s": 0.06},
    "adaptive": _PLAIN
    | {
        "window_s": 0.07,
        "smoothing": True,
        "noise_factor": 4.8,
        "merge_s": 0.075,
        "merge_deg": 0.45,
        "settle_s": 0.013,
        "min_duration_s": 0.035,
        "pursuit_deg": 0.85,
    },
}


class DetectorSettings(Section, frozen=True):
    """How samples become fixations. Choose a preset; any other key overrides it. See docs/detector.md.

    The steps run in the order of the keys.

    Attributes:
        preset: The set of defaults for the other keys.
        eye: `average` uses the eyes that have data, `both` needs both, and `left` or `right` takes one. Until a right
            eye has been seen, the only position serves for any of these.
        gap_fill_s: A loss of gaze up to this long is filled with a straight line. At most 0.5.
        median_samples: The width of a median filter. 1 means no filter.
        window_s: The time over which velocity is measured, and never less than one step. At most 0.2.
        smoothing: Compare the means of the window's halves, in place of its first and last sample.
        threshold_deg_s: Gaze that moves faster than this is neither a fixation nor a pursuit.
        noise_factor: Above 0, the threshold follows the measured noise, at this multiple of it.
        settle_s: How long after a saccade the fixation starts, since the eye wobbles first. At most 0.2.
        merge_s: Two fixations are merged if they are this close in time, and close in place. At most 0.5.
        merge_deg: How close in place they must be. The first one's place is that of its last 60 ms.
        min_duration_s: Shorter fixations are dropped, so `FixationStarted` waits this long. At most 1.
        pursuit_deg: Slow gaze that travels about this far is a smooth pursuit. With 0, nothing is.
        min_blink_s: A loss of gaze is a `Blink` if it lasts at least this long.
        max_blink_s: A longer loss is no blink, and gives `TrackingLost` and then `TrackingResumed`.
    """

    preset: Literal["adaptive", "tobii", "fixed"] = "adaptive"
    eye: Literal["average", "left", "right", "both"] | None = None
    gap_fill_s: _Span | None = None
    median_samples: Literal[1, 3, 5, 7, 9] | None = None
    window_s: _Window | None = None
    smoothing: bool | None = None
    threshold_deg_s: Annotated[float, Meta(gt=0, le=1000)] | None = None
    noise_factor: Annotated[float, Meta(ge=0, le=100)] | None = None
    merge_s: _Span | None = None
    merge_deg: Annotated[float, Meta(ge=0, le=45)] | None = None
    settle_s: _Window | None = None
    min_duration_s: Annotated[float, Meta(ge=0, le=1)] | None = None
    min_blink_s: NonNegative | None = None
    max_blink_s: NonNegative | None = None
    pursuit_deg: Annotated[float, Meta(ge=0, le=45)] | None = None

    def resolved(self) -> dict[str, Any]:
        """Every setting's value in force. Two sections detect alike when these are equal."""
        given = structs.asdict(self)
        return {name: value if given[name] is None else given[name] for name, value in _PRESETS[self.preset].items()}


class QualitySettings(Section, frozen=True):
    """When data is too poor to judge. While it is, scores are undecided, and a whole trial that is poor doesn't count.

    Attributes:
        window_s: The time over which live quality is measured.
        max_loss: The largest share of the time without gaze. A loss no longer than one blink is always allowed.
        max_rms_deg: The most noise, as the root mean square of the steps from one sample to the next.
        max_off_screen: The largest share of gaze outside the screen.
        min_rate_hz: The fewest usable samples a second.
        max_lag_s: Samples that are older than this when they arrive are stale, and decide nothing.
        max_correction_deg: The largest drift that is corrected. See docs/validation.md.
    """

    window_s: Annotated[float, Meta(ge=0.5, le=600)] = 2.0
    max_loss: Share = 0.4
    max_rms_deg: Positive = 1.5
    max_off_screen: Share = 0.5
    min_rate_hz: NonNegative = 15.0
    max_lag_s: Positive = 0.5
    max_correction_deg: Positive = 2.0
