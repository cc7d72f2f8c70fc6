"""The feature vector of a trial so far, updated fixation by fixation. Training and live scoring both use it.

A feature that can't be had yet is NaN, as the trial's length is until it has ended.
"""

import math
from functools import cached_property

import numpy as np
from msgspec import Struct, field

from streamgaze._util.compiling import kernel
from streamgaze.data import Floats, TrialFixation
from streamgaze.detection.jit import OPTIONS, greater, hot_part, lesser
from streamgaze.features.kinds import Kind

DURATIONS = (
    "fixation duration",
    "variation in fixation duration",
    "share of long fixations",
    "fixations per second",
    "longest fixation",
)
SACCADES = (
    "saccade length",
    "variation in saccade length",
    "share of short saccades",
    "share of long saccades",
    "width of saccades",
    "height of saccades",
    "share of rightward saccades",
    "share of leftward saccades",
    "share of downward saccades",
    "share of upward saccades",
    "length of rightward saccades",
    "length of leftward saccades",
    "share of saccades that turn back",
    "distance covered per second",
    "flatness of saccades",
)
SPREAD = ("horizontal spread", "vertical spread", "width of the area viewed")
POSITION = ("position to the right", "position downward")
OCULOMOTOR = (*DURATIONS, *SACCADES, *SPREAD, *POSITION)
AOI_HABITS = (
    "share of looks outside AOIs",
    "share of looks that stay in an AOI",
    "share of moves to an AOI seen before",
    "share of moves straight back",
)
LENGTH = ("number of fixations", "time taken")
GENERAL = (*OCULOMOTOR, *AOI_HABITS, *LENGTH)
N_GENERAL = len(GENERAL)
_GENERAL_KINDS = {
    Kind("fixation durations"): DURATIONS,
    Kind("saccades"): (*SACCADES, *SPREAD),
    Kind("position"): POSITION,
    Kind("AOI habits"): AOI_HABITS,
    Kind("trial length", least_sd=0.1): LENGTH,  # trials that a timer ends differ by next to nothing
}
# Transitions and position repeat much of what the shares say.
_SHARES, _TRANSITIONS = Kind("AOI shares", per_aoi=True, prior=0.25), Kind("transitions", per_aoi=True)
LONG_FIXATION_S = 0.4
LONGEST_GAP_S = 0.1
SHORT_SACCADE_STEPS, LONG_SACCADE_STEPS = 0.5, 3.0
CLIP_SD = 3.0

# How a fixation follows the last one that lay in an AOI.
_OUTSIDE, _FIRST, _STAY, _NEW, _SEEN, _BACK = range(6)
# The state: these sums, a count for each kind of fixation above, then a total for each role and each transition.
(_N_TIMED, _END_S, _LOG_D, _LOG_D2, _LONG_D, _N_PLACED, _X, _Y, _MEAN_X, _MEAN_Y, _SPREAD_X, _SPREAD_Y) = range(12)
(_DX, _DY, _LOG_A, _LOG_A2, _SHORT_A, _LONG_A, _LOG_WIDTH, _LOG_HEIGHT, _TURNS, _PATH, _IN_AOIS) = range(12, 23)
(_RIGHT, _LEFT, _DOWN, _UP, _LOG_RIGHT, _LOG_LEFT, _VIEWED_S) = range(23, 30)
(_LONGEST_S, _FLAT, _SQUARES_X, _HAS_LENGTH, _KINDS) = range(30, 35)
_TOTALS = _KINDS + 6

_kernel = kernel(**OPTIONS | {"fastmath": False})


class Vocabulary(Struct, frozen=True, dict=True, tag="fixations", tag_field="reads"):
    """The roles and the transitions between roles that get a feature each.

    Roles weigh by dwell if `timed`, else by count. `step` is a typical saccade's length, which makes the features
    the same in any unit of position. A trial's length is a feature if its number of fixations lies within `lengths`.
    """

    timed: bool
    step: float
    roles: list[str]
    transitions: list[tuple[str, str]] = field(name="moves")
    lengths: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        if not self.step > 0:
            raise ValueError("the typical saccade needs a length above 0")

    @cached_property
    def all_roles(self) -> list[str]:
        return sorted({*self.roles, *(role for pair in self.transitions for role in pair)})

    @cached_property
    def names(self) -> list[str]:
        roles = [f"{'time' if self.timed else 'looks'} in {role}" for role in self.roles]
        transitions = [f"{left} → {entered}" for left, entered in self.transitions]
        return [*GENERAL, *roles, *transitions]

    @cached_property
    def kinds(self) -> list[Kind]:
        """That of each feature."""
        general = [kind for kind, names in _GENERAL_KINDS.items() for _ in names]
        return general + [_SHARES] * len(self.roles) + [_TRANSITIONS] * len(self.transitions)

    @cached_property
    def slots(self) -> dict[str | tuple[str | None, str], int]:
        keys: list[str | tuple[str | None, str]] = [*self.roles, *self.transitions]
        return {key: slot for slot, key in enumerate(keys, _TOTALS)}


class TrialFeatures:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._timed, self._step, self._slots = vocabulary.timed, vocabulary.step, vocabulary.slots
        self._n_roles, self._lengths = len(vocabulary.roles), vocabulary.lengths
        self._state = np.zeros(_TOTALS + self._n_roles + len(vocabulary.transitions))
        self._visited: set[str] = set()
        self._aoi: str | None = None
        self._aoi_before: str | None = None
        self._role: str | None = None
        self.placed = False  # whether any fixation has had a position

    def add(self, fixation: TrialFixation) -> None:
        aoi, role, x, y = fixation.aoi, fixation.role, fixation.x, fixation.y
        kind, role_slot, move_slot = _OUTSIDE, 0, 0
        if aoi is not None and role is not None:
            kind, role_slot = _STAY, self._slots.get(role, 0)
            if aoi != self._aoi:
                if aoi in self._visited:
                    kind = _BACK if aoi == self._aoi_before else _SEEN
                else:
                    kind = _NEW if self._visited else _FIRST
                    self._visited.add(aoi)
                move_slot = self._slots.get((self._role, role), 0)
                self._aoi_before, self._aoi, self._role = self._aoi, aoi, role
        end_s, duration_s = math.nan, 1.0
        if self._timed and fixation.onset_s is not None and fixation.duration_s is not None:
            end_s, duration_s = fixation.onset_s + fixation.duration_s, fixation.duration_s
        if x is None or y is None:
            x = y = math.nan
        else:
            x, y, self.placed = x / self._step, y / self._step, True
        _advance(self._state, float(end_s), float(duration_s), x, y, kind, role_slot, move_slot)

    def end(self) -> None:
        """The trial is complete. One far outside the usual lengths was ended by something else than its viewer."""
        self._state[_HAS_LENGTH] = self._lengths[0] <= self._state[_KINDS:_TOTALS].sum() <= self._lengths[1]

    def completeness(self) -> float:
        """How far to trust a trial as a whole one: 1, unless it is shorter than the usual lengths."""
        return min(float(self._state[_KINDS:_TOTALS].sum()) / self._lengths[0], 1.0) if self._lengths[0] else 1.0

    def vector(self) -> Floats:
        """In the order of the vocabulary's names."""
        vector = np.empty(N_GENERAL + len(self._state) - _TOTALS)
        _fill(self._state, self._n_roles, vector)
        return vector

    def weigh(self, table: Floats, z: Floats, sums: Floats) -> None:
        """Fill `z` with the standardised vector, and `sums` with `weights @ z`.

        The rows of `table` are the centres, the scales and the weights.
        """
        _weigh(self._state, self._n_roles, table, z, sums)


def standardised(features: Floats, centres: Floats, scales: Floats) -> Floats:
    """A missing feature counts as typical, and a wild one as no more than `CLIP_SD` from it."""
    z = ((features - centres) / scales).clip(-CLIP_SD, CLIP_SD)
    z[np.isnan(z)] = 0.0
    return z


@_kernel
def _advance(
    state: Floats, end_s: float, duration_s: float, x: float, y: float, kind: int, role_slot: int, move_slot: int
) -> None:
    state[_KINDS + kind] += 1
    if kind != _OUTSIDE:
        state[_IN_AOIS] += duration_s
    if role_slot:
        state[role_slot] += duration_s
    if move_slot:
        state[move_slot] += 1
    if not math.isnan(end_s):
        log_duration = math.log(greater(duration_s, 0.01))
        # A longer gap is a blink or lost data, and must not make the viewer seem slow.
        gap_s = lesser(greater(end_s - duration_s - state[_END_S], 0.0), LONGEST_GAP_S) if state[_N_TIMED] else 0.0
        state[_VIEWED_S] += duration_s + gap_s
        state[_N_TIMED] += 1
        state[_END_S] = end_s
        state[_LOG_D] += log_duration
        state[_LOG_D2] += log_duration**2
        state[_LONG_D] += duration_s > LONG_FIXATION_S
        state[_LONGEST_S] = greater(state[_LONGEST_S], greater(duration_s, 0.01))
    if math.isnan(x + y):
        return
    if state[_N_PLACED]:
        dx, dy = x - state[_X], y - state[_Y]
        length = math.hypot(dx, dy)
        log_length = math.log1p(length)
        direction = (_RIGHT if dx > 0 else _LEFT) if abs(dx) >= abs(dy) else (_DOWN if dy > 0 else _UP)
        state[direction] += 1
        state[_LOG_RIGHT] += log_length if direction == _RIGHT else 0.0
        state[_LOG_LEFT] += log_length if direction == _LEFT else 0.0
        state[_LOG_WIDTH] += math.log1p(abs(dx))
        state[_LOG_HEIGHT] += math.log1p(abs(dy))
        state[_LOG_A] += log_length
        state[_LOG_A2] += log_length**2
        state[_SHORT_A] += length < SHORT_SACCADE_STEPS
        state[_LONG_A] += length > LONG_SACCADE_STEPS
        state[_TURNS] += dx * state[_DX] + dy * state[_DY] < 0
        state[_PATH] += length
        state[_FLAT] += abs(dx) / length if length else 1.0
        state[_SQUARES_X] += (x - state[_MEAN_X]) ** 2 * state[_N_PLACED] / (state[_N_PLACED] + 1)
        state[_DX], state[_DY] = dx, dy
    state[_N_PLACED] += 1
    state[_X], state[_Y] = x, y
    for axis in range(2):  # in logarithms, so that a glance off the screen doesn't rule the spread
        state[_MEAN_X + axis] += (state[_X + axis] - state[_MEAN_X + axis]) / state[_N_PLACED]
        state[_SPREAD_X + axis] += math.log1p(abs(state[_X + axis] - state[_MEAN_X + axis]))


@hot_part
def _per(total: float, count: float) -> float:
    return total / count if count > 0 else math.nan


@hot_part
def _sd(total: float, squares: float, count: float) -> float:
    return math.sqrt(greater(squares - total**2 / count, 0.0) / (count - 1)) if count > 1 else math.nan


@_kernel
def _fill(state: Floats, n_roles: int, vector: Floats) -> None:
    n_timed, n_saccades = state[_N_TIMED], state[_N_PLACED] - 1
    outside, first, stay, new, seen, back = state[_KINDS:_TOTALS]
    n_moves = new + seen + back
    n_fixations = outside + first + stay + n_moves
    # These are two tuples because numba can't read one of over 30 items on Python 3.10.
    oculomotor = (
        _per(state[_LOG_D], n_timed),
        _sd(state[_LOG_D], state[_LOG_D2], n_timed),
        _per(state[_LONG_D], n_timed),
        _per(n_timed, state[_VIEWED_S]),
        math.log(state[_LONGEST_S]) if n_timed else math.nan,
        _per(state[_LOG_A], n_saccades),
        _sd(state[_LOG_A], state[_LOG_A2], n_saccades),
        _per(state[_SHORT_A], n_saccades),
        _per(state[_LONG_A], n_saccades),
        _per(state[_LOG_WIDTH], n_saccades),
        _per(state[_LOG_HEIGHT], n_saccades),
        _per(state[_RIGHT], n_saccades),
        _per(state[_LEFT], n_saccades),
        _per(state[_DOWN], n_saccades),
        _per(state[_UP], n_saccades),
        _per(state[_LOG_RIGHT], state[_RIGHT]),
        _per(state[_LOG_LEFT], state[_LEFT]),
        _per(state[_TURNS], n_saccades - 1),
        math.log1p(_per(state[_PATH], state[_VIEWED_S])) if n_saccades > 0 else math.nan,
        _per(state[_FLAT], n_saccades),
        _per(state[_SPREAD_X], n_saccades),
        _per(state[_SPREAD_Y], n_saccades),
        math.log(math.sqrt(_per(state[_SQUARES_X], n_saccades)) + 0.1),
        state[_MEAN_X] if state[_N_PLACED] else math.nan,
        state[_MEAN_Y] if state[_N_PLACED] else math.nan,
    )
    others = (
        _per(outside, n_fixations) if first else math.nan,
        _per(stay, stay + n_moves),
        _per(seen + back, n_moves),
        _per(back, n_moves),
        math.log(n_fixations) if state[_HAS_LENGTH] and n_fixations else math.nan,
        math.log(state[_VIEWED_S]) if state[_HAS_LENGTH] and state[_VIEWED_S] else math.nan,
    )
    totals = state[_TOTALS:]
    for index in range(len(oculomotor)):
        vector[index] = oculomotor[index]
    for index in range(len(others)):
        vector[len(oculomotor) + index] = others[index]
    # Square roots give rare and common shares about the same variance.
    per_role, per_move = _per(1.0, state[_IN_AOIS]), _per(1.0, n_moves)
    for index in range(len(totals)):
        vector[N_GENERAL + index] = math.sqrt(totals[index] * (per_role if index < n_roles else per_move))


@_kernel
def _weigh(state: Floats, n_roles: int, table: Floats, z: Floats, sums: Floats) -> None:
    _fill(state, n_roles, z)
    for index in range(len(z)):
        value = (z[index] - table[0, index]) / table[1, index]
        z[index] = 0.0 if math.isnan(value) else lesser(greater(value, -CLIP_SD), CLIP_SD)
    for label in range(len(sums)):
        total = 0.0
        for index in range(len(z)):
            total += table[2 + label, index] * z[index]
        sums[label] = total
