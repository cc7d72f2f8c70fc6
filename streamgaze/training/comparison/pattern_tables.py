"""Mined patterns as tables: a row for each, and the statistics of the radiographer study's Table 3."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.spatial.distance import pdist

from streamgaze.data import Floats
from streamgaze.features.patterns import pattern_name
from streamgaze.training.comparison.mining import Found, Mined, chance_of

_TEXT = dict.fromkeys(["stimulus", "kind", "label"], pl.String)
_PATTERN_FIGURES = ["support", "support_elsewhere", "growth", "z", "p_adjusted"]
_STATISTICS = {
    "n_patterns": pl.Int64,
    "mean_length": pl.Float64,
    "max_length": pl.Int64,
    **dict.fromkeys(["mean_levenshtein", "mean_aoi_distance", "mean_support", "unique_share"], pl.Float64),
}


def pattern_table(mined: dict[str, Mined], labels: list[str], strongest: Floats) -> pl.DataFrame:
    """`strongest` is each labelling's greatest z over all stimuli. A common pattern's support is its lowest."""
    rows = []
    for stimulus, result in mined.items():
        for found in result.patterns:
            row = {
                **_key(stimulus, found.group, labels),
                "pattern": pattern_name(found.aois),
                "length": len(found.aois),
            }
            row["support"] = _support(found)
            if found.group is not None:
                growth = _support(found) / found.elsewhere if _is_shared(found) else np.inf
                chance = chance_of(found.z, strongest)
                row |= {"support_elsewhere": found.elsewhere, "growth": growth, "z": found.z, "p_adjusted": chance}
            rows.append(row)
    schema = {**_TEXT, "pattern": pl.String, "length": pl.Int64, **dict.fromkeys(_PATTERN_FIGURES, pl.Float64)}
    return pl.DataFrame(rows, schema).with_columns(pl.col(_PATTERN_FIGURES).round(5))


def statistics_table(mined: dict[str, Mined], labels: list[str]) -> pl.DataFrame:
    rows = [
        {**_key(stimulus, group, labels), **pattern_statistics([p for p in result.patterns if p.group == group])}
        for stimulus, result in mined.items()
        for group in [*range(len(labels)), None]
    ]
    return pl.DataFrame(rows, {**_TEXT, **_STATISTICS})


def pattern_statistics(patterns: Sequence[Found]) -> dict[str, Any]:
    """The AOI distance is the cosine distance between two patterns' counts of bins in each AOI."""
    found: dict[str, Any] = {"n_patterns": len(patterns)}
    if patterns:
        lengths = [len(pattern.aois) for pattern in patterns]
        found |= {"mean_length": float(np.mean(lengths)), "max_length": max(lengths)}
        found["mean_support"] = float(np.mean([_support(pattern) for pattern in patterns]))
        if patterns[0].group is not None:
            found["unique_share"] = float(np.mean([not _is_shared(pattern) for pattern in patterns]))
    if len(patterns) > 1:
        aois = sorted({aoi for pattern in patterns for aoi in pattern.aois})
        numbers = {aoi: n for n, aoi in enumerate(aois)}
        coded = [[numbers[aoi] for aoi in pattern.aois] for pattern in patterns]
        edits = cdist(coded, coded, scorer=Levenshtein.distance, dtype=np.uint8)
        found["mean_levenshtein"] = float(edits.sum() / (len(coded) * (len(coded) - 1)))
        bags = [[bag[aoi] for aoi in aois] for bag in (Counter(pattern.aois) for pattern in patterns)]
        found["mean_aoi_distance"] = float(pdist(bags, "cosine").mean())
    return found


def _key(stimulus: str, group: int | None, labels: list[str]) -> dict[str, Any]:
    kind, label = ("common", None) if group is None else ("contrast", labels[group])
    return {"stimulus": stimulus or None, "kind": kind, "label": label}


def _support(found: Found) -> float:
    return min(found.supports) if found.group is None else found.supports[found.group]


def _is_shared(found: Found) -> bool:
    return any(support > 0 for group, support in enumerate(found.supports) if group != found.group)
