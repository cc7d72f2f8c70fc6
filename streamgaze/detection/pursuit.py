"""Kernel parts that tell smooth pursuit from fixation, within a run of slow samples.

The run is cut into steps of 30 ms. A fixation turns into a pursuit once its steps have travelled far enough, bit by
bit. A pursuit is handed over in legs, each ending when gaze has moved on, and a leg that lasts too long is a fixation.
"""

from math import inf, sqrt
from typing import Any

from streamgaze.detection.clock import rows_in
from streamgaze.detection.jit import greater, lesser, part
from streamgaze.detection.outbox import describe, describe_so_far, direction_deg, duration_s, emit, put, put_position
from streamgaze.detection.state import (
    FIXATING,
    FIXATION,
    FIXATION_STARTED,
    MARK_MASK,
    PURSUIT,
    PURSUIT_LEG,
    PURSUIT_STARTED,
    TOLERANCE_S,
)
from streamgaze.detection.track import track_row

_STEP_S = 0.03
_FEWEST_STEPS, _MOST_STEPS = 4, 60  # over which travel is measured
# The travel that makes a pursuit is `pursuit_deg`, with these changes:
_PER_JUMP_DEG, _LARGEST_JUMP_DEG = 0.13, 12.0  # more after a large saccade, when the eye drifts for a while
_PRIMED, _PRIMED_S = 0.5, 6.0  # less, by up to this share, for this long after a pursuit, as something is moving
_VERTICAL = 0.85  # the weight of vertical travel, which lids and pupil can feign
_CLEAR_OF_NOISE = 5.0  # and clear of the noise, by this many standard errors
_LARGEST_STEP = 0.55  # a step with more than this share of the travel is a saccade that was missed
_REST_DEG, _REST_S = 2.5, 0.25  # gaze rests if the pursuit would have gone so far meanwhile, and for at least so long
_SURE_REST_S = 1.0  # or for this long, however slow the pursuit
_BEND, _JERK = 3.07, 5.6  # the mean size of a second and a third difference, for white noise with an SD of 1
_NOISE_WEIGHT, _CLIP, _CLIP_DEG = 0.03, 3.0, 0.005  # the noise of steps is a clipped mean over about a second
# A tracker that smooths its output blurs small saccades into ramps, and reading then looks like pursuit. Such gaze
# wavers: blocks of steps jerk more than its noise explains. Each degree of that, past what real pursuit shows,
# asks for this much more travel, up to a limit.
_BLOCK_STEPS, _WAVER_WEIGHT, _USUAL_WAVER_DEG, _PER_WAVER_DEG, _MOST_FOR_WAVER_DEG = 3, 0.03, 0.47, 15.0, 4.0
_LARGEST_JERK_DEG = 2.5  # a larger one counts as this
_LEG_DEG, _LEG_NOISE = 0.25, 3.0  # gaze has moved on when it is this far from a leg's mean, plus this times the noise


@part
def _mark(s: Any, step: int) -> Any:
    return s.marks[step & MARK_MASK]


@part
def _mean_of_steps(s: Any, first: int, stop: int) -> tuple[float, float]:
    start, end = _mark(s, first), _mark(s, stop)
    share = 1 / (end.row - start.row)
    return (end.at.sum_x - start.at.sum_x) * share, (end.at.sum_y - start.at.sum_y) * share


@part
def _squared_deg(s: Any, right_px: float, down_px: float) -> float:
    right, down = right_px * s.deg_per_x, down_px * s.deg_per_y
    return right * right + down * down


@part
def _distance_deg(s: Any, right_px: float, down_px: float) -> float:
    return sqrt(_squared_deg(s, right_px, down_px))


@part
def _set_mark(s: Any, row: int) -> None:
    mark = _mark(s, s.marked)
    mark.row, mark.at = row, track_row(s, row)
    s.step_due = row + s.step_rows


@part
def _start_at(s: Any, step: int) -> None:
    """Let the fixation or leg in progress start with this step."""
    start = _mark(s, step).at
    s.first_mark, s.first, s.onset_s = step, _mark(s, step).row, start.time_s
    s.base_x, s.base_y, s.base_pupil, s.base_pupils = start.sum_x, start.sum_y, start.sum_pupil, start.pupils


@part
def begin_steps(s: Any, row: int) -> None:
    """A fixation starts at this row."""
    s.step_rows, s.marked = greater(rows_in(s, _STEP_S), 1), 0
    _set_mark(s, row)
    _start_at(s, s.marked)
    at = track_row(s, row)
    s.jump_deg = lesser(_distance_deg(s, at.x - s.previous_x, at.y - s.previous_y), _LARGEST_JUMP_DEG)
    if not s.pursuit_deg:
        s.step_due = 1 << 62


@part
def _cut(s: Any, kind: float, step: int) -> None:
    """Emit the fixation or leg in progress up to this step, where the next starts."""
    mark = _mark(s, step)
    describe(s, kind, mark.at, mark.row, mark.at.time_s)
    _start_at(s, step)


@part
def _begin_again(s: Any) -> None:
    """What is in progress is a new fixation, which no saccade led to."""
    s.jump_deg = 0.0
    describe_so_far(s, FIXATION_STARTED)


@part
def _add_leg(s: Any, middle_s: float) -> None:
    """Lengthen the path to the leg that was just emitted."""
    s.path_deg += _distance_deg(s, s.mean_x - s.leg_x, s.mean_y - s.leg_y)
    s.path_s += middle_s - s.leg_s
    s.leg_s, s.leg_x, s.leg_y = middle_s, s.mean_x, s.mean_y


@part
def _velocity_deg_s(s: Any) -> float:
    """After a first leg of one step, the path has no length yet, and both of its numbers are only rounding."""
    return s.path_deg / s.path_s if s.path_s > TOLERANCE_S else 0.0


@part
def _tell_pursuit(s: Any, end_s: float, last: Any) -> None:
    emit(s, PURSUIT, s.pursuit_s)
    put(s, duration_s(s.pursuit_s, end_s))
    put_position(s, s.pursuit_x, s.pursuit_y)
    put_position(s, last.x, last.y)
    put(s, _velocity_deg_s(s))
    s.pursuing, s.followed_s = 0, end_s


@part
def end_pursuit(s: Any) -> None:
    """A saccade or a loss has ended it."""
    describe_so_far(s, PURSUIT_LEG)
    _add_leg(s, (s.onset_s + s.end_s) / 2)
    _tell_pursuit(s, s.end_s, _mark(s, s.marked - 1))


@part
def _is_rest(s: Any, steps: int, velocity_deg_s: float) -> bool:
    span_s = steps * s.step_rows * s.interval_s - TOLERANCE_S  # at 60 Hz, 30 steps are a second to within rounding
    return span_s > greater(_REST_S, s.min_duration_s) and (
        span_s * velocity_deg_s > _REST_DEG or span_s > _SURE_REST_S
    )


@part
def _follow(s: Any, step: int) -> None:
    """Take the steps of a pursuit from this one on."""
    while step < s.marked:
        now, (x, y) = _mark(s, step), _mean_of_steps(s, s.first_mark, step)
        if _distance_deg(s, now.x - x, now.y - y) > _LEG_DEG + _LEG_NOISE * s.step_noise:
            middle_s = (s.onset_s + now.at.time_s) / 2
            _cut(s, PURSUIT_LEG, step)
            _add_leg(s, middle_s)
        step += 1
    if s.onset_s > s.pursuit_s and _is_rest(s, s.marked - s.first_mark, _velocity_deg_s(s)):
        _tell_pursuit(s, s.onset_s, _mark(s, s.first_mark))
        _begin_again(s)


@part
def _along(s: Any, step: int, right: float, down: float) -> float:
    mark = _mark(s, step)
    return mark.x * right + mark.y * down


@part
def _try_pursuit(s: Any, first: int, right_px: float, down_px: float) -> None:
    """Gaze has travelled this way since step `first`. Find where it set off, and check that it made no jump."""
    size = _distance_deg(s, right_px, down_px)
    right, down = right_px * s.deg_per_x * s.deg_per_x / size, down_px * s.deg_per_y * s.deg_per_y / size
    last = s.marked - 1
    start, end = _along(s, first, right, down), _along(s, last, right, down)
    # The corner between a rest and a glide is where gaze lags most behind a steady movement.
    pace, corner, most_lag, step = (end - start) / (last - first), first, 0.0, first
    while step < last:
        lag = start + pace * (step - first) - _along(s, step, right, down)
        if lag > most_lag:
            corner, most_lag = step, lag
        step += 1
    speed_up_deg_s = most_lag * (1 / greater(corner - first, 1) + 1 / (last - corner)) * s.rate_hz / s.step_rows
    if _is_rest(s, corner - s.first_mark, speed_up_deg_s):
        first = corner
    elif not _is_rest(s, first - s.first_mark, inf):
        first = s.first_mark
    travel, step = end - _along(s, first, right, down), first
    while step < last:
        if _along(s, step + 1, right, down) - _along(s, step, right, down) >= _LARGEST_STEP * travel:
            return
        step += 1

    if first > s.first_mark:
        _cut(s, FIXATION, first)
    at = _mark(s, first)
    s.pursuing, s.path_deg, s.path_s = 1, 0.0, 0.0
    s.pursuit_s, s.pursuit_x, s.pursuit_y = s.onset_s, at.x, at.y
    s.leg_s, s.leg_x, s.leg_y = s.onset_s + s.step_rows * s.interval_s / 2, at.x, at.y
    emit(s, PURSUIT_STARTED, s.onset_s)
    put_position(s, at.x, at.y)
    put(s, direction_deg(s, right_px, down_px))


@part
def _measure_travel(s: Any) -> None:
    steps = lesser(s.marked - s.first_mark, _MOST_STEPS)
    first, half, now = s.marked - steps, steps >> 1, _mark(s, s.marked - 1)
    from_x, from_y = _mean_of_steps(s, first, first + half)
    to_x, to_y = _mean_of_steps(s, s.marked - half, s.marked)
    primed = _PRIMED * greater(1 - (now.at.time_s - s.followed_s) * (1 / _PRIMED_S), 0.0)
    least = s.pursuit_deg * (1 + _PER_JUMP_DEG * s.jump_deg) * (1 - primed) + s.waver_deg
    noise = _CLEAR_OF_NOISE * s.step_noise
    # The two halves measure a steady glide best. The standard error of that is 4 / sqrt(steps) times the noise.
    stretched = steps / (steps - half)
    right, down = (to_x - from_x) * stretched, (to_y - from_y) * stretched
    has_travelled = _squared_deg(s, right, down * _VERTICAL) * steps > least * least * steps + 16 * noise * noise
    if not has_travelled:  # the last step is sooner to show a glide that follows a long rest
        right, down = now.x - (from_x + to_x) / 2, now.y - (from_y + to_y) / 2
        has_travelled = _squared_deg(s, right, down) > (least + noise) * (least + noise)
    if has_travelled:
        _try_pursuit(s, first, right, down)
    if first > s.first_mark and not s.pursuing:
        end = _mark(s, s.marked)
        share = 1 / (end.row - s.first)
        right, down = to_x - (end.at.sum_x - s.base_x) * share, to_y - (end.at.sum_y - s.base_y) * share
        if _distance_deg(s, right, down) > s.pursuit_deg + noise:  # too slow for a pursuit, too far for one fixation
            _cut(s, FIXATION, s.marked - half)
            _begin_again(s)


@part
def _follow_waver(s: Any) -> None:
    right, down, stop = 0.0, 0.0, s.marked
    for weight in (1.0, -3.0, 3.0, -1.0):  # a third difference, which a target that turns or speeds up leaves small
        x, y = _mean_of_steps(s, stop - _BLOCK_STEPS, stop)
        right, down, stop = right + weight * x, down + weight * y, stop - _BLOCK_STEPS
    s.jerk += _WAVER_WEIGHT * (lesser(_distance_deg(s, right, down), _LARGEST_JERK_DEG) - s.jerk)
    waver = sqrt(greater(s.jerk * s.jerk - _JERK * _JERK / _BLOCK_STEPS * s.step_noise * s.step_noise, 0.0))
    s.waver_deg = lesser(_PER_WAVER_DEG * greater(waver - _USUAL_WAVER_DEG, 0.0), _MOST_FOR_WAVER_DEG)


@part
def _take_step(s: Any) -> None:
    """The step that ends before row `step_due` is complete."""
    now = _mark(s, s.marked)
    s.marked += 1
    _set_mark(s, s.step_due)
    now.x, now.y = _mean_of_steps(s, s.marked - 1, s.marked)
    if s.marked >= 3:  # the bend between three steps shows their noise, at any steady velocity
        s.step_noise_samples += 1
        weight = greater(1 / s.step_noise_samples, _NOISE_WEIGHT)
        before, earlier = _mark(s, s.marked - 2), _mark(s, s.marked - 3)
        bend = _distance_deg(s, now.x - 2 * before.x + earlier.x, now.y - 2 * before.y + earlier.y) * (1 / _BEND)
        s.step_noise += weight * (lesser(bend, _CLIP * s.step_noise + _CLIP_DEG) - s.step_noise)
    if s.marked >= 4 * _BLOCK_STEPS:
        _follow_waver(s)
    step = s.marked - 1
    if not s.pursuing and s.announced and s.marked - s.first_mark >= _FEWEST_STEPS:
        _measure_travel(s)
        step = s.first_mark + 1
    if s.pursuing:
        _follow(s, step)


@part
def take_steps(s: Any, slack: float) -> None:
    """Take the steps that are complete, or with a `slack` of 1 at least half so, as when gaze is leaving."""
    while s.phase == FIXATING and s.step_due < s.after + slack * (1 + (s.step_rows >> 1)):
        s.step_due = lesser(s.step_due, s.after)
        _take_step(s)
