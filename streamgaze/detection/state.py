"""All that the kernel knows, in one block of constant size that Python and numba both see."""

from ctypes import Structure, c_double, c_int64, c_uint8
from typing import Any

import numpy as np

TOLERANCE_S = 2e-6  # times this close are equal, so that adding a constant to all stamps changes nothing
LARGEST_STAMP_S = 1e13  # a larger one is no time at all
LARGEST_PUPIL = 1e6

RING = 4096  # two seconds at 2000 Hz
MASK = RING - 1
MARKS = 128  # steps of about 30 ms
MARK_MASK = MARKS - 1
QUALITY_MASK = 2047  # totals are noted twice a second, for a window of up to ten minutes
BLOCK = 4096  # samples handed over in one call
INBOX_MASK = 2 * BLOCK - 1  # tells numba that a row's number is never negative
FULL = 256  # the kernel returns once it has this many events,
ROOM = 4096  # but the last samples may still bring two each,
NUMBERS = 8 * ROOM
LONGEST_RUN = 512  # and it takes up to this many at once, besides those of a filled gap
PUPIL_MASK = 511  # steps of 20 ms or more
KEPT = 64  # how many copies of samples one call can make

# The columns of `inbox`, in the order of `Samples`.
TIME, X, Y, RIGHT_X, RIGHT_Y, PUPIL, DISTANCE, RIGHT_PUPIL = range(8)
# The kinds of event in the outbox. They are floats, as each integer constant would compile `emit` anew.
FIXATION_STARTED, FIXATION, SACCADE_STARTED, SACCADE, QUALITY, DOUBTFUL_QUALITY = map(float, range(6))
PURSUIT_STARTED, PURSUIT_LEG, PURSUIT, BLINK, LOST, RESUMED, JUMPED, WOKEN = map(float, range(6, 14))
FIXATION_WITH_PUPIL = 14.0

# What a call of the kernel is for. It is a field of the state, as one more argument would slow each single sample.
PUSH_ONE, PUSH, INTERRUPT, FINISH, DESCRIBE, JUDGE, MEASURE, FOLLOW_PUPIL = range(8)
# The phases of a fixation or pursuit.
MOVING, FIXATING, PENDING = range(3)
# Which eyes a sample has, or the `eye` setting asks for.
NEITHER, LEFT, RIGHT, BOTH = range(4)


def _floats(names: str) -> list[tuple[str, Any]]:
    return [(name, c_double) for name in names.split()]


def _integers(names: str) -> list[tuple[str, Any]]:
    return [(name, c_int64) for name in names.split()]


class _Logged(Structure):
    """An accepted sample: its stamp and position, how long it lasts, and the running totals with it."""

    _fields_ = _floats("time_s x y interval_s limit_s lost off_screen seen_s")


class _Precision(Structure):
    """The totals behind precision, as they stood after the sample with this stamp."""

    _fields_ = _floats("time_s steady steps spread")


class _Totals(Structure):
    """The fields of `quality.Totals`, as they stood at a moment."""

    _fields_ = _floats("time_s samples usable off_screen seen_s steady steps spread")


class _Tracked(Structure):
    """A usable or filled-in sample. The sums run over the rows before it."""

    _fields_ = _floats("time_s x y measured sum_x sum_y sum_pupil pupils")


class _Mark(Structure):
    """The row where a step starts, kept for longer than the track keeps it, and the step's mean position."""

    _fields_ = [*_integers("row"), ("at", _Tracked), *_floats("x y")]


class _PupilStep(Structure):
    """The mean size over a step, and the totals up to it: the time, and the size summed over that time."""

    _fields_ = _floats("time_s size seen_s total")


class _Kept(Structure):
    _fields_ = _floats("time_s x y left_x left_y right_x right_y pupil left_pupil right_pupil distance_mm")


class _Box(Structure):
    """In the tracker's own positions, without its edges."""

    _fields_ = _floats("left top right bottom")


class State(Structure):
    _fields_ = [
        *_integers("job"),
        # Settings and screen; `nearness` is its distance over that which the tracker last gave
        *_floats("gap_fill_s window_s threshold_deg_s noise_factor merge_s merge_deg settle_s min_duration_s"),
        *_floats("pursuit_deg min_blink_s max_blink_s centre_x centre_y tan_per_x tan_per_y distance_mm nearness"),
        *_floats("quality_window_s max_loss max_off_screen max_rms_deg min_rate_hz"),
        *_integers("eye median_samples smoothing"),
        # The clock. `suspect_s` is a jump not yet borne out, and `taken_s` when the last sample was really taken
        *_floats("last_s suspect_s taken_s rate_hz quality_due_s"),
        *_integers("logged log_start rate_due clumped discarded next_row halted"),
        # What the log copies. `limit_s` is the longest step that leaves no row out
        *_floats("interval_s limit_s lost off_screen"),
        # Running totals: the time with gaze, and those of `_Precision`
        *_floats("seen_s steady steps spread"),
        *_integers("precisions totalled window_from"),
        # The eyes: half the way from left to right, how far that scatters, and the time that both rest on
        *_floats("half_x half_y half_scatter paired_s"),
        *_integers("eyes has_right disagreed"),
        # The last usable sample, and the loss since
        *_floats("gaze_s gaze_x gaze_y lost_since_s"),
        *_integers("lost_told"),
        # The track. Rows count from the first ever; `stretch` is the first since a gap that wasn't filled
        *_integers("is_open stretch received released tracked judged"),
        # The velocity window in rows, and the noise and the thresholds as degrees across it
        *_integers("behind ahead adapt_due noise_due noise_every"),
        *_floats("deg_per_x deg_per_y usual_deg least_deg noise_weight limit_x limit_y clearance"),
        *_floats("noise_samples quick_weight slow_weight quick_x quick_y noise trend_x trend_y"),
        # The watch for a saccade's onset, which compares each row with that `lag` before it
        *_integers("watched watch_due lag calm_rows jitter_rows armed_from launch fast_row"),
        *_floats("jitter_x jitter_y jitter_sum_x jitter_sum_y jitter_spans"),
        *_floats("most_x most_y onset_per_x onset_per_y"),
        # The fixation from row `first` up to `after`, the sums before it, and the row where the slow run began.
        # In a pursuit, they are those of its latest leg.
        *_integers("phase announced first after run"),
        *_floats("onset_s end_s mean_x mean_y base_x base_y base_pupil base_pupils tail_x tail_y merge_x merge_y"),
        # Where and when the fixation or pursuit before it ended
        *_integers("previous_after"),
        *_floats("previous_s previous_x previous_y"),
        # Its steps: how many are complete, the one at row `first`, and the noise of their positions
        *_integers("step_rows step_due marked first_mark pursuing"),
        *_floats("step_noise step_noise_samples jerk waver_deg jump_deg"),
        # The pursuit: where and when it began, its way so far, and when gaze last followed anything
        *_floats("pursuit_s pursuit_x pursuit_y leg_s leg_x leg_y path_deg path_s followed_s"),
        # The pupil: half the way from the left one's size to the right one's, and the last step
        *_floats("half_pupil pupils_paired_s pupil_s pupil_size pupil_noise pupil_spoilt_s"),
        *_integers("has_right_pupil pupil_row pupil_start pupil_clean pupil_steps"),
        # Single samples. While gaze is `calm` it wakes nobody, and `plain` is the part of that box on the screen.
        *_integers("keeps_samples kept_count is_watched awaits_gaze"),
        *_floats("wake_s"),
        ("calm", _Box),
        ("plain", _Box),
        # The events of this call, the stamp that makes them known, and the correction of their positions
        *_integers("events numbered"),
        *_floats("now_s gain_x gain_y shift_x shift_y"),
        ("held", c_double * 16 * 5),  # for the median filter: time, x, y, pupil and whether it was measured
        ("asked", _Totals * 2),  # the start and the end for MEASURE
        ("totals", _Totals * (QUALITY_MASK + 1)),
        ("marks", _Mark * MARKS),
        ("precision", _Precision * MARKS),
        ("pupil", _PupilStep * (PUPIL_MASK + 1)),
        ("kept", _Kept * KEPT),
        ("given", c_int64 * 8),  # which columns of the inbox hold anything but NaN
        ("inbox", c_double * (BLOCK + 72) * 8),
        ("log", _Logged * RING),
        ("track", _Tracked * RING),
        ("kinds", c_uint8 * ROOM),  # the outbox: each event's kind,
        ("numbers", c_double * NUMBERS),  # and the fields of one event after another
    ]


LAYOUT = np.dtype(State)
