"""How well two partitions of the same things agree, whatever their groups are called."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from streamgaze.errors import InputError

Key = TypeVar("Key")


class Agreement(NamedTuple):
    """Over the `n` things that both partitions have. The first three indices are 1 for equal partitions.

    Rand's is high even by chance; Hubert and Arabie's adjusted one is then 0. Meilă's variation is 0 for equal ones.
    """

    n: int
    rand: float
    adjusted_rand: float
    jaccard: float
    variation_nats: float


def agreement(first: Mapping[Key, Hashable], second: Mapping[Key, Hashable]) -> Agreement:
    """Each maps things, such as participants, to their groups."""
    pairs = [(group, second[key]) for key, group in first.items() if key in second]
    if (n := len(pairs)) < 2:
        raise InputError("The two partitions have fewer than two members in common. Spell the participants alike.")
    cells, rows, columns = Counter(pairs), Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    both, in_first, in_second = (_n_pairs(sizes.values()) for sizes in (cells, rows, columns))
    either, by_chance = in_first + in_second - both, in_first * in_second / math.comb(n, 2)
    room = (in_first + in_second) / 2 - by_chance
    return Agreement(
        n=n,
        rand=1 - (either - both) / math.comb(n, 2),
        adjusted_rand=(both - by_chance) / room if room else 1.0,
        jaccard=both / either if either else 1.0,
        variation_nats=sum(size / n * math.log(rows[a] * columns[b] / size**2) for (a, b), size in cells.items()),
    )


def _n_pairs(sizes: Iterable[int]) -> int:
    return sum(math.comb(size, 2) for size in sizes)
