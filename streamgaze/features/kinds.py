"""Features come in kinds, such as those of saccades or of transitions. Training shrinks each kind by itself."""

from typing import NamedTuple


class Kind(NamedTuple):
    """A kind that is `per_aoi` has one like feature for each AOI or pair of AOIs.

    `prior` scales the variance that its weights are expected to have. A feature that varied by less than `least_sd`
    in training is not blown up to make something of that.
    """

    name: str
    per_aoi: bool = False
    prior: float = 1.0
    least_sd: float = 0.0
