from collections import Counter

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from streamgaze.aoi.time_course import dwell_in_bins, time_bins

FIXATION = st.tuples(st.integers(0, 1), st.sampled_from(["a", "b", None]), st.integers(-20, 120), st.integers(0, 50))
SCHEMA = {"trial": pl.Int64, "aoi": pl.String, "onset_ms": pl.Float64, "duration_ms": pl.Float64}


@settings(max_examples=40)
@given(st.lists(FIXATION, max_size=12), st.tuples(st.integers(0, 100), st.integers(0, 100)), st.integers(1, 40))
def test_bins_hold_what_counting_each_millisecond_gives(fixations, durations_ms, bin_ms):
    trials = pl.DataFrame({"trial": [0, 1], "duration_ms": list(map(float, durations_ms)), "bin_ms": float(bin_ms)})
    dwell = dwell_in_bins(pl.DataFrame(fixations, SCHEMA, orient="row"), trials)
    assert {row[:3]: row[3] for row in dwell.rows()} == Counter(
        (trial, ms // bin_ms, aoi)
        for trial, aoi, onset_ms, duration_ms in fixations
        for ms in range(max(onset_ms, 0), min(onset_ms + duration_ms, durations_ms[trial]))
    )
    assert {row[:2]: row[3] for row in time_bins(trials).rows()} == Counter(
        (trial, ms // bin_ms) for trial, duration_ms in enumerate(durations_ms) for ms in range(duration_ms)
    )
