"""The kernel that follows a trial's habits, beside a plain twin."""

from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgaze.models.usual_gaze import Habits, UsualGaze, follow_habits

TYPICAL, LIMITS = (0.2, 0.4, 1.5), ((0.4, 0.6, 2.0), (0.3, 0.5, 1.7))
USUAL = UsualGaze(Habits(*TYPICAL), (Habits(*LIMITS[0]), Habits(*LIMITS[1])))


def plain_means(looks, span):
    inside = [look for look in looks if look != "outside"]
    series = (
        [look == "outside" for look in looks],
        [look == "repeat" for look in inside],
        [look for look in inside if look != "repeat"],
    )
    means = list(TYPICAL)
    for habit, values in enumerate(series):
        for value in values:
            means[habit] += (value - means[habit]) / span
    return means


@given(st.lists(st.sampled_from(["outside", "repeat"]) | st.floats(0, 6), min_size=1, max_size=40))
def test_gaze_is_unlike_while_a_running_mean_is_past_its_limit(looks):
    habits = USUAL.new_habits()
    for look in looks:
        unlike = follow_habits(habits, look == "outside", nan if isinstance(look, str) else look)
    means = [*plain_means(looks, 12), *plain_means(looks, 40)]
    assert habits[:2].ravel().tolist() == pytest.approx(means)
    excess = max(mean - limit for mean, limit in zip(means, [*LIMITS[0], *LIMITS[1]], strict=True))
    assert unlike == (excess > 0) or abs(excess) < 1e-9
