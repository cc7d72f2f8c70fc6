"""The statistics by themselves, on made-up outcomes."""

import numpy as np
import pytest
from scipy import stats

from streamgaze.analysis.contrasts import Observation, contrast
from streamgaze.training.significance import holm


def study(rng, effect, chance=0.5, people=10):
    """People differ in their level, in their effect and in how often the trigger fires for them."""
    observations = []
    for person in range(people):
        level, own_effect = rng.normal(), effect * rng.normal(1, 1)
        for treated in (rng.random(1 + rng.poisson(rng.gamma(2, 4))) < chance).tolist():
            observations.append(Observation(str(person), treated, level + treated * own_effect + rng.normal()))
    return observations


@pytest.mark.parametrize(("effect", "chance"), [(0, 0.5), (1, 0.5), (1, 0.25)])
def test_the_interval_holds_the_true_effect_in_19_of_20_studies(effect, chance):
    rng = np.random.default_rng(0)
    found = [contrast(study(rng, effect, chance)) for _ in range(600)]
    assert 0.93 <= np.mean([each.low <= effect <= each.high for each in found if each.p is not None]) <= 0.98


def test_it_equals_a_jackknife_written_plainly():
    rng = np.random.default_rng(1)
    observations = [each._replace(weight=rng.uniform(1, 3)) for each in study(rng, 1)]

    def difference(kept):
        sides = [[each for each in kept if each.treated == side] for side in (True, False)]
        first, second = (np.average([e.value for e in side], weights=[e.weight for e in side]) for side in sides)
        return first - second

    whole, found = difference(observations), contrast(observations)
    without = np.array([difference([e for e in observations if e.participant != str(n)]) for n in range(10)])
    error = np.sqrt(0.9 * np.sum((without - whole) ** 2))
    assert found.difference == pytest.approx(whole)
    assert stats.t.ppf(0.975, 9) <= (found.high - whole) / error <= stats.t.ppf(0.975, 3)


def test_more_trials_of_the_same_few_people_bring_no_certainty():
    once = [Observation(str(n), n % 2 == 0, value) for n, value in enumerate([3, 1, 4, 1, 5, 9, 2, 6, 5, 3])]
    assert contrast(once * 100) == pytest.approx(contrast(once))


def test_too_few_people_or_values_that_never_vary_give_no_interval():
    few = [Observation(str(n % 4), n % 3 == 0, n) for n in range(400)]
    same = [Observation(str(n), n % 2 == 0, 1.0) for n in range(20)]
    assert contrast(few).p is contrast(same).p is None


def test_a_perfect_split_is_not_taken_as_certain():
    found = contrast([Observation(str(n), n % 2 == 0, 1.0 - n % 2) for n in range(10)])
    assert found.low < found.difference == 1 < found.high and 0.001 < found.p < 0.05


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
