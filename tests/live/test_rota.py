"""Chores that are spread over the stations."""

from collections import defaultdict

import numpy as np
import pytest

from streamgaze.live.rota import Rota


@pytest.mark.parametrize("stations", [1, 2, 7, 64])
def test_each_station_has_its_turn_on_time_and_few_have_it_together(stations):
    rota, turns_s = Rota(0.25), defaultdict(list)
    assert len(rota.due(0.0, stations)) == stations
    for now_s in np.random.default_rng(0).uniform(0.002, 0.008, 2000).cumsum().tolist():
        due = rota.due(now_s, stations)
        assert len(due) <= 3
        for number in due:
            turns_s[number].append(now_s)
    for number in range(stations):
        assert np.diff(turns_s[number]) == pytest.approx(0.25, abs=0.008)


def test_after_a_pause_each_station_has_one_turn_and_the_missed_ones_are_not_made_up():
    rota = Rota(0.25)
    rota.due(0.0, 8)
    assert sorted(rota.due(60.0, 8)) == list(range(8))
    assert not rota.due(60.005, 8)
