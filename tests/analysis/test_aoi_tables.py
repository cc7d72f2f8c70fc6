import numpy as np
import polars as pl
import pytest
from support.read_items import SCREEN

import streamgaze as sg
from streamgaze.analysis import aoi_tables
from streamgaze.errors import InputError

AOIS = """
[aois]
groups = { options = ["b", "c"] }
area = [
  { name = "a", role = "cue", x_px = 300, y_px = 300, width_px = 400, height_px = 400 },
  { name = "b", x_px = 1200, y_px = 300, width_px = 400, height_px = 400 },
]
"""
FIXATIONS = pl.DataFrame({"trial": 1, "onset_ms": [100, 400], "duration_ms": [200, 200], "aoi": ["a", "c"]})


@pytest.fixture
def study(tmp_path):
    (tmp_path / "s.toml").write_text("[screen]\n" + "".join(f"{k} = {v}\n" for k, v in SCREEN.items()) + AOIS)
    return tmp_path / "s.toml"


def test_measures_have_the_role_and_group_also_of_an_aoi_that_only_a_table_names(study):
    rows = sg.analyze(FIXATIONS, study)["aoi_measures"].select("aoi", "role", "group").rows()
    assert rows == [("a", "cue", None), ("b", "b", "options"), ("c", "c", "options")]


def test_every_aoi_has_its_share_of_every_bin(study):
    bins = sg.analyze(FIXATIONS, study)["aoi_bins"]
    assert bins.filter(aoi="b").select("bin_start_ms", "bin_ms", "gaze_ms").rows() == [
        *((0, 250, 150), (250, 250, 150), (500, 100, 100))
    ]
    assert bins["share"].to_list() == [0.6, 0.2, 0, 0, 0, 0, 0, 0.4, 1]
    assert sg.analyze(FIXATIONS, study, bin_ms=300)["aoi_bins"]["dwell_ms"].to_list() == [200, 0, 0, 0, 0, 200]
    assert sg.analyze(FIXATIONS.select("trial", "aoi"), study)["aoi_bins"].is_empty()


def test_bins_widen_in_a_large_study_and_a_width_that_is_asked_for_has_a_limit(study, monkeypatch):
    monkeypatch.setattr(aoi_tables, "_USUAL_ROWS", 6)
    assert sg.analyze(FIXATIONS, study)["aoi_bins"]["bin_ms"].to_list() == [500, 100] * 3
    monkeypatch.setattr(aoi_tables, "MAX_ROWS", 100)
    with pytest.raises(InputError, match=r"over 100 rows. Give wider bins"):
        sg.analyze(FIXATIONS, study, bin_ms=10)


def test_a_saccade_has_the_positions_that_it_joins(study):
    gaze = {"time_ms": 2 * np.arange(400), "x_px": np.repeat([500, 1400], 200), "y_px": np.repeat([400, 600], 200)}
    saccades = sg.analyze(pl.DataFrame(gaze), study)["saccades"]
    assert saccades.select("start_x_px", "start_y_px", "end_x_px", "end_y_px").rows() == [
        pytest.approx((500, 400, 1400, 600))
    ]
