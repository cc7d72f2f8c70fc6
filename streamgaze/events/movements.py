"""Fixations, pursuits, saccades and losses of gaze."""

from streamgaze.events.base import Event


class FixationStarted(Event):
    """Gaze has settled. The position and AOI are those of the fixation so far, which may yet turn into a pursuit."""

    x_px: float
    y_px: float
    aoi: str | None = None
    trial: str | None = None


class Fixation(Event):
    """A finished fixation: the samples with `time_s <= t < time_s + duration_s`.

    The position and the pupil are means. A fixation across the boundary of two trials is reported once and whole, with
    the AOI and the name of the later trial.
    """

    duration_s: float
    x_px: float | None  # None only for a table of fixations without positions
    y_px: float | None
    pupil: float | None = None  # the mean, in the tracker's own unit
    aoi: str | None = None
    trial: str | None = None


class PursuitStarted(Event):
    """Gaze has been following something since `time_s`, when it was at this position.

    If `time_s` is that of the last `FixationStarted`, that was no fixation, and no `Fixation` will follow it.
    """

    x_px: float
    y_px: float
    direction_deg: float
    trial: str | None = None


class Pursuit(Event):
    """A finished smooth pursuit: the samples with `time_s <= t < time_s + duration_s`.

    It ends with a saccade, a loss of gaze or a rest, so a catch-up saccade lies between two pursuits.
    """

    duration_s: float
    start_x_px: float
    start_y_px: float
    end_x_px: float
    end_y_px: float
    velocity_deg_s: float  # the mean along its path
    trial: str | None = None


class Followed(Event):
    """The part of a pursuit that lay in one AOI, or outside all, within a trial. The position is its mean."""

    duration_s: float
    x_px: float | None
    y_px: float | None
    aoi: str | None
    trial: str | None


class SaccadeStarted(Event):
    """The eye is in flight. It left this position at `time_s`, and the direction is that of its way so far.

    This is a quick guess from two samples, or from one below 167 Hz, and is never taken back. A closing lid can set it
    off and small saccades in noisy data don't, so it need not pair with a `Saccade`. A median filter delays it by half
    the filter's width.
    """

    x_px: float
    y_px: float
    direction_deg: float


class Saccade(Event):
    """The movement between two fixations or pursuits. A direction of 0° is rightward and 90° is upward.

    It runs from where gaze last rested to where it has settled, which are the points that give its amplitude.

    There is none if that takes 0.3 s or more, or if gaze was lost on the way. The peak velocity is taken over about a
    quarter of the detector's window, or over one step, so slow trackers read low and noisy ones high.
    """

    duration_s: float
    amplitude_deg: float
    direction_deg: float
    peak_velocity_deg_s: float
    start_x_px: float | None = None  # None only in events that an earlier release saved
    start_y_px: float | None = None
    end_x_px: float | None = None
    end_y_px: float | None = None


class Blink(Event):
    """A loss of gaze that was short enough to be a blink."""

    duration_s: float


class TrackingLost(Event):
    """Gaze has been missing since `time_s`, for longer than a blink."""


class TrackingResumed(Event):
    """Gaze is back after a `TrackingLost`."""

    lost_s: float


class ClockJumped(Event):
    """The stamps went back from `from_s` to `time_s`, and detection started afresh."""

    from_s: float
