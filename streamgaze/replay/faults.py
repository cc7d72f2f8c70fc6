"""What goes wrong in a lab, added to a time line from a seed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from streamgaze.data import Samples
from streamgaze.errors import InputError
from streamgaze.replay.timeline import Timed, shifted

_DROPOUT_S = 0.1
_POSITIONS = ("x_px", "y_px", "right_x_px", "right_y_px")


@dataclass(frozen=True)
class Faults:
    """Times count from the start of the replay.

    `dropouts` is the share of the time that is lost, in spells of 100 ms. `noise_px` and `jitter_s` are standard
    deviations, of positions and of stamps. Drift is rightward. `clock_jump` is (when, by how much), and
    `disconnection` is (when, for how long), in seconds.
    """

    seed: int = 0
    dropouts: float = 0.0
    noise_px: float = 0.0
    drift_px_s: float = 0.0
    jitter_s: float = 0.0
    rate_hz: float | None = None
    clock_jump: tuple[float, float] | None = None
    disconnection: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not (0 <= self.dropouts <= 1 and self.noise_px >= 0 and self.jitter_s >= 0 and (self.rate_hz or 1) > 0):
            raise InputError("Give dropouts from 0 to 1, a rate above 0, and no negative noise or jitter.")

    def damaged(self, items: Iterable[Timed]) -> Iterator[Timed]:
        """Everything but the clock jump, which changes stamps and not the pace."""
        random, last_slot = np.random.default_rng(self.seed), -1.0
        for item in items:
            if not isinstance(item, Samples):
                yield item
                continue
            if self.rate_hz:
                slots = np.floor(item.time_s * self.rate_hz + 1e-6)
                item, last_slot = item[np.diff(slots, prepend=last_slot) != 0], slots[-1]
            if self.disconnection:
                at_s, for_s = self.disconnection
                item = item[~((item.time_s >= at_s) & (item.time_s < at_s + for_s))]
            if len(item):
                yield self._blurred(item, random)

    def jumped(self, item: Timed) -> Timed:
        at_s, by_s = self.clock_jump or (np.inf, 0.0)
        if isinstance(item, Samples):
            return replace(item, time_s=np.where(item.time_s >= at_s, item.time_s + by_s, item.time_s))
        return shifted(item, by_s) if item.time_s >= at_s else item

    def _blurred(self, samples: Samples, random: np.random.Generator) -> Samples:
        lost: np.ndarray = np.zeros(len(samples), bool)
        if self.dropouts:  # drawn by the spell's number, so that a spell is whole across chunks
            spells, spell_of = np.unique(np.nan_to_num(samples.time_s // _DROPOUT_S), return_inverse=True)
            draws = [np.random.default_rng([self.seed, abs(int(spell))]).random() for spell in spells]
            lost = np.array(draws)[spell_of] < self.dropouts
        changed = {}
        for name in _POSITIONS:
            if (column := getattr(samples, name)) is not None:
                noise_px = random.normal(0, self.noise_px, len(column)) if self.noise_px else 0.0
                drift_px = self.drift_px_s * samples.time_s if self.drift_px_s and name.endswith("x_px") else 0.0
                changed[name] = np.where(lost, np.nan, column + noise_px + drift_px)
        if self.jitter_s:
            changed["time_s"] = np.sort(samples.time_s + random.normal(0, self.jitter_s, len(samples)))
        return replace(samples, **changed)
