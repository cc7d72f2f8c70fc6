"""All that the kernel knows, in one block of constant size that Python and numba both see."""

from ctypes import Structure, c_double, c_int64
from typing import Any

import numpy as np

TOLERANCE_S = 2e-6  # times this close are equal, so that adding a constant to all stamps changes nothing
LARGEST_STAMP_S = 1e13  # a larger one is no time at all

RING = 4096  # two seconds at 2000 Hz
MASK = RING - 1
BLOCK = 2048  # samples handed over in one call
ROOM = 1024  # events; the kernel returns when a quarter is used, as one sample can bring many

# Columns of `inbox`, in the order of `Samples`, are: time, x, y, right x, right y, pupil, distance.
# Columns of `log`, a row per accepted sample: its stamp and position, how long it lasts, and the running totals.
TIME, X, Y, INTERVAL, LIMIT, SAMPLES, USABLE, OFF_SCREEN, SEEN, STEADY, STEPS, SPREAD = range(12)
# Further columns of `track`, a row per usable or filled-in sample. Sums run over the rows before.
SUM_X, SUM_Y, SUM_PUPIL, PUPILS, MEASURED = range(3, 8)
# A row of `outbox` is a kind and the numbers of that event.
STARTED, FIXATION, SACCADE, QUALITY, BLINK, LOST, RESUMED, JUMPED = map(float, range(8))
EVENT_NUMBERS = 10

# What a call of the kernel is for.
PUSH, INTERRUPT, FINISH, DESCRIBE, JUDGE = range(5)
# The phases of a fixation.
MOVING, FIXATING, PENDING = range(3)
# Which eyes a sample has, or the `eye` setting asks for.
NEITHER, LEFT, RIGHT, BOTH = range(4)


def _floats(names: str) -> list[tuple[str, Any]]:
    return [(name, c_double) for name in names.split()]


def _integers(names: str) -> list[tuple[str, Any]]:
    return [(name, c_int64) for name in names.split()]


class State(Structure):
    _fields_ = [
        # Settings and screen; `nearness` is its distance over that which the tracker last gave
        *_floats("gap_fill_s window_s threshold_deg_s noise_factor merge_s merge_deg settle_s min_duration_s"),
        *_floats("min_blink_s max_blink_s centre_x centre_y tan_per_x tan_per_y distance_mm nearness"),
        *_integers("eye median_samples smoothing"),
        # The clock: `limit_s` is the longest step that leaves no row out, `suspect_s` a jump not yet borne out
        *_floats("last_s suspect_s interval_s limit_s quality_due_s"),
        *_integers("logged log_start rate_due discarded next_row jumped"),
        # The eyes: half the way from left to right, and what hides a jump when one returns
        *_floats("half_x half_y shift_x shift_y"),
        *_integers("eyes has_right"),
        # The last usable sample, and the loss since
        *_floats("gaze_s gaze_x gaze_y lost_since_s"),
        *_integers("lost_told"),
        # Running totals. In the log's order they would be copied as one vector, which stalls on the stores just made
        *_floats("spread steps steady seen_s off_screen usable"),
        # The track. Rows count from the first ever; `stretch` is the first since a gap that wasn't filled
        *_integers("is_open stretch received released tracked judged"),
        # The velocity window in rows, and the noise in degrees
        *_integers("behind ahead adapt_due noise_due noise_every noise_samples"),
        *_floats("deg_per_x deg_per_y quick_weight slow_weight quick_x quick_y noise trend_x trend_y clearance"),
        *_floats("limit_x limit_y"),  # the thresholds in force, in degrees a second
        # The fixation from row `first` up to `after`, the sums before it, and the row where the slow run began
        *_integers("phase announced first after run"),
        *_floats("onset_s end_s base_x base_y base_pupil base_pupils tail_x tail_y merge_x merge_y"),
        # Where and when the fixation before it ended
        *_integers("previous_after"),
        *_floats("previous_s previous_x previous_y"),
        # The events of this call, and the stamp that makes them known
        *_integers("events"),
        *_floats("now_s"),
        ("held", c_double * 16 * 5),  # for the median filter: time, x, y, pupil and whether it was measured
        ("inbox", c_double * 7 * (1 + BLOCK)),
        ("log", c_double * 12 * RING),
        ("track", c_double * 8 * RING),
        ("outbox", c_double * EVENT_NUMBERS * ROOM),
    ]


LAYOUT = np.dtype(State)
