"""How gaze moves among AOIs: transitions, entropy, toggles and the coefficient K. Each update takes constant time."""

from collections.abc import Collection
from math import hypot, log2, sqrt
from operator import add

from msgspec import Struct
from msgspec.structs import astuple

from streamgaze.aoi.shapes import Place
from streamgaze.data import TrialFixation
from streamgaze.events import ScanMeasures

Look = tuple[TrialFixation, Place | None]


class Moments(Struct, gc=False):
    """Sums over fixations of their duration and of the distance to the next one."""

    count: int = 0
    duration: float = 0.0
    duration_squared: float = 0.0
    amplitude: float = 0.0
    amplitude_squared: float = 0.0

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*map(add, astuple(self), astuple(other)))

    def coefficient_k(self, norm: "Moments") -> float | None:
        """Mean z(duration) - z(next amplitude), with z from `norm` (Krejtz et al., 2016). Above 0 is focal."""
        if not self.count or norm.count < 2:
            return None
        duration = self._mean_z(self.duration, norm.duration, norm.duration_squared, norm.count)
        amplitude = self._mean_z(self.amplitude, norm.amplitude, norm.amplitude_squared, norm.count)
        return None if duration is None or amplitude is None else duration - amplitude

    def _mean_z(self, total: float, norm_total: float, norm_squares: float, norm_count: int) -> float | None:
        mean = norm_total / norm_count
        variance = norm_squares / norm_count - mean * mean
        return (total / self.count - mean) / sqrt(variance) if variance > 1e-12 else None


class Scan:
    """Fixations outside all AOIs are left out of the sequence, and count only towards K."""

    def __init__(self) -> None:
        self.fixations = self.followed = 0
        self.last_aoi: str | None = None
        self.moments = Moments()
        self._transitions: dict[str, dict[str, int]] = {}
        self._toggles = 0
        self._last_group: str | None = None
        self._last_fixation: TrialFixation | None = None

    def add(self, looks: list[Look]) -> None:
        """Take the next fixations, each with its AOI."""
        last, followed = self._last_fixation, 0
        count, duration, duration_squared, amplitude, amplitude_squared = astuple(self.moments)
        for fixation, place in looks:
            if place is not None:
                self._step_to(place)
            if fixation.pursuit:  # K is about fixations and the saccades between them
                last, followed = None, followed + 1
                continue
            if last and (last_s := last.duration_s) is not None and last.x is not None and fixation.x is not None:
                distance = hypot(fixation.x - last.x, fixation.y - last.y)  # type: ignore[operator]  # y comes with x
                count, duration, duration_squared = count + 1, duration + last_s, duration_squared + last_s * last_s
                amplitude, amplitude_squared = amplitude + distance, amplitude_squared + distance * distance
            last = fixation
        self.moments = Moments(count, duration, duration_squared, amplitude, amplitude_squared)
        self.fixations, self.followed = self.fixations + len(looks) - followed, self.followed + followed
        self._last_fixation = last

    def measures(self, span_s: float | None, norm: Moments) -> ScanMeasures:
        left, total, per_row = {}, 0, 0.0
        for name, row in self._transitions.items():
            left[name] = count = sum(row.values())
            total, per_row = total + count, per_row + count * _entropy_bits(row.values())
        if self.last_aoi is not None:
            left[self.last_aoi] = left.get(self.last_aoi, 0) + 1
        return ScanMeasures(
            fixations=self.fixations,
            transitions={name: dict(row) for name, row in self._transitions.items()},
            stationary_entropy_bits=_entropy_bits(left.values()) if left else None,
            transition_entropy_bits=per_row / total if total else None,
            toggles=self._toggles,
            toggle_rate_hz=self._toggles / span_s if span_s else None,
            coefficient_k=self.moments.coefficient_k(norm),
            followed=self.followed,
        )

    def _step_to(self, place: Place) -> None:
        name, _, group = place
        if self.last_aoi is not None:
            row = self._transitions.setdefault(self.last_aoi, {})
            row[name] = row.get(name, 0) + 1
        self.last_aoi = name
        if group is not None:
            self._toggles += self._last_group not in (None, group)
            self._last_group = group


def _entropy_bits(counts: Collection[int]) -> float:
    total, bits = sum(counts), 0.0
    for count in counts:
        bits += count / total * log2(total / count)
    return bits
