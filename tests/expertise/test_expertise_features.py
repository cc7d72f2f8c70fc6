import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from streamgaze.data import TrialData, TrialFixation, TrialInfo
from streamgaze.features.region_use import RegionPlan, RegionUse
from streamgaze.features.regions import Region, RegionMap
from streamgaze.features.trial import TrialFeatures, Vocabulary, standardised
from streamgaze.training.prefixes import Cuts, Prefixes

VOCABULARY = Vocabulary(
    timed=True, step=2.0, roles=["a", "b"], transitions=[("a", "b"), ("b", "b"), ("c", "a")], lengths=(3, 15)
)
ROLES = {"a": "a", "b1": "b", "b2": "b", "c": "c", None: None}
STEPS = st.lists(
    st.tuples(
        st.floats(0, 0.5), st.floats(0.02, 1), st.integers(-20, 20), st.integers(-20, 20), st.sampled_from(list(ROLES))
    ),
    max_size=20,
)


def looks_of(steps):
    fixations, now_s = [], 0.0
    for gap_s, duration_s, x, y, aoi in steps:
        fixations.append(TrialFixation(now_s + gap_s, duration_s, float(x), float(y), aoi, ROLES[aoi]))
        now_s += gap_s + duration_s
    return fixations


def after(features, looks):
    for fixation in looks:
        features.add(fixation)
    return features


def plain_features(looks, ended):
    """The twin of the kernels: each feature from the whole list."""

    def mean(values):
        return np.mean(values) if len(values) else math.nan

    def sd(values):
        return np.std(values, ddof=1) if len(values) > 1 else math.nan

    def root_share(part, whole):
        return math.sqrt(part / whole) if whole else math.nan

    durations = np.array([fixation.duration_s for fixation in looks])
    viewed_s = durations.sum() + sum(min(b.onset_s - a.onset_s - a.duration_s, 0.1) for a, b in pairwise(looks))
    points = np.array([(fixation.x, fixation.y) for fixation in looks]).reshape(-1, 2) / VOCABULARY.step
    jumps = np.diff(points, axis=0)
    (dx, dy), lengths = jumps.T, np.hypot(*jumps.T)
    level = abs(dx) >= abs(dy)
    right, left, down, up = level & (dx > 0), level & (dx <= 0), ~level & (dy > 0), ~level & (dy <= 0)
    strays = np.array([abs(points[n] - points[: n + 1].mean(axis=0)) for n in range(1, len(points))]).reshape(-1, 2)
    inside = [fixation for fixation in looks if fixation.aoi]
    visits = [fixation for n, fixation in enumerate(inside) if not n or fixation.aoi != inside[n - 1].aoi]
    names, moves = [fixation.aoi for fixation in visits], [(a.role, b.role) for a, b in pairwise(visits)]
    dwell_s = sum(fixation.duration_s for fixation in inside)
    return [
        *(mean(np.log(durations)), sd(np.log(durations)), mean(durations > 0.4)),
        len(looks) / viewed_s if looks else math.nan,
        math.log(max(durations)) if looks else math.nan,
        *(mean(np.log1p(lengths)), sd(np.log1p(lengths)), mean(lengths < 0.5), mean(lengths > 3)),
        *(mean(np.log1p(abs(dx))), mean(np.log1p(abs(dy))), mean(right), mean(left), mean(down), mean(up)),
        *(mean(np.log1p(lengths[right])), mean(np.log1p(lengths[left])), mean([a @ b < 0 for a, b in pairwise(jumps)])),
        math.log1p(lengths.sum() / viewed_s) if len(jumps) else math.nan,
        mean([abs(across) / length if length else 1 for across, length in zip(dx, lengths, strict=True)]),
        *(mean(np.log1p(strays[:, 0])), mean(np.log1p(strays[:, 1])), math.log(sd(points[:, 0]) + 0.1)),
        *(mean(points[:, 0]), mean(points[:, 1])),
        1 - len(inside) / len(looks) if inside else math.nan,
        mean([a.aoi == b.aoi for a, b in pairwise(inside)]),
        mean([names[n] in names[:n] for n in range(1, len(names))]),
        mean([n > 1 and names[n] == names[n - 2] for n in range(1, len(names))]),
        *(np.log([len(looks), viewed_s]) if ended and 3 <= len(looks) <= 15 else [math.nan] * 2),
        *(root_share(sum(k.duration_s for k in inside if k.role == role), dwell_s) for role in VOCABULARY.roles),
        *(root_share(moves.count(move), len(moves)) for move in VOCABULARY.transitions),
    ]


@given(STEPS, st.booleans())
def test_the_incremental_features_equal_their_plain_twin(steps, ended):
    fixations = looks_of(steps)
    features = after(TrialFeatures(VOCABULARY), fixations)
    if ended:
        features.end()
    assert features.vector() == pytest.approx(plain_features(fixations, ended), nan_ok=True, abs=1e-6)


@given(STEPS)
def test_the_live_weighing_equals_the_one_in_training(steps):
    features = after(TrialFeatures(VOCABULARY), looks_of(steps))
    table = np.random.default_rng(0).uniform(0.1, 1, (5, len(VOCABULARY.names)))
    z, sums = np.empty(table.shape[1]), np.empty(3)
    features.weigh(table, z, sums)
    assert z == pytest.approx(standardised(features.vector(), *table[:2]))
    assert sums == pytest.approx(table[2:] @ z)


def test_features_have_their_worked_values():
    steps = [(0, 0.2, 0, 0, "a"), (0.05, 0.5, 8, 0, "b1"), (2, 0.1, 8, 6, None), (0.05, 0.2, 0, 0, "a")]
    found = dict(zip(VOCABULARY.names, after(TrialFeatures(VOCABULARY), looks_of(steps)).vector(), strict=True))
    assert found["fixations per second"] == pytest.approx(4 / 1.2)  # the 2 s without gaze count as 0.1
    assert found["saccade length"] == pytest.approx(math.log(5 * 4 * 6) / 3)  # of 4, 3 and 5 steps
    assert found["share of long fixations"] == found["share of looks outside AOIs"] == 0.25
    assert found["share of moves straight back"] == 0.5
    assert found["time in b"] == pytest.approx(math.sqrt(5 / 9))
    assert found["a → b"] == pytest.approx(math.sqrt(1 / 2))


def region_use(normalisation, earlier=None):
    """Over 2 s: a has 3 fixations of 0.2 s, b has one of 0.6 s."""
    steps = [(0.2, 0.2, 0, 0, "a"), (0.2, 0.2, 0, 0, "a"), (0.2, 0.6, 0, 0, "b1"), (0.2, 0.2, 0, 0, "a")]
    overall = [[2, 2], [2, 1], [10, 1]]  # counts of mean 1 and SD 2; durations of mean 0.5 and SD 0.5
    return after(RegionUse(RegionPlan(["a", "b"], True, normalisation, overall), earlier), looks_of(steps))


@pytest.mark.parametrize(
    ("normalisation", "expected"),
    [("z0", [1.5, 0.5, 0.2, 0.6]), ("z1", [0.25, -0.25, -0.6, 0.2]), ("z2", [1, -1, -1, 1]), ("z3", [1, -1, -1, 1])],
)
def test_the_papers_normalisations_have_their_worked_values(normalisation, expected):
    assert region_use(normalisation).vector() == pytest.approx(expected)


def test_only_z2_remembers_the_participants_earlier_trials():
    earlier = np.array([[2, 2], [6, 0.8], [18.5, 0.4]])  # counts of 2.5 and 3.5; the same durations
    sd = math.sqrt(1.25)
    assert region_use("z2", earlier).vector() == pytest.approx([-0.5 / sd, -1.5 / sd, -1, 1])
    assert region_use("z3", earlier).vector() == pytest.approx([1, -1, -1, 1])


def test_a_region_not_yet_seen_has_the_mean_duration_of_the_others():
    use = after(RegionUse(RegionPlan(["a", "b"], True, "z0", [])), looks_of([(0.25, 0.25, 0, 0, "a")]))
    assert use.vector().tolist() == [2, 0, 0.25, 0.25]


@given(st.floats(-9, 9), st.floats(-9, 9))
def test_a_fixation_belongs_to_the_region_of_greatest_density(x, y):
    regions = [Region("wide", 0, 0, 16, 3, 9), Region("narrow", 1, 1, 0.5, -0.2, 0.3), Region("far", -5, 4, 2, 1, 3)]
    densities = [multivariate_normal((r.x, r.y), [[r.xx, r.xy], [r.xy, r.yy]]).logpdf((x, y)) for r in regions]
    assert RegionMap(regions).locate(x, y) == np.argmax(densities)


def test_prefixes_end_at_fixed_times_and_a_finished_trial_gives_no_more_rows():
    trials = [
        TrialData(TrialInfo("p", "1", None), looks_of([(0, 0.7, n, 0, "a") for n in range(count)])) for count in (2, 6)
    ]
    cuts = Cuts.of(trials)
    prefixes = Prefixes.of(trials, cuts, (TrialFeatures(VOCABULARY) for _ in trials))
    assert cuts == Cuts(True, (0.5, 1, 2, 3, 5))
    assert prefixes.n_fixations.tolist() == [1, 2, 1, 2, 4, 6]
    assert prefixes.by_cut(prefixes.n_fixations[:, None])[..., 0].tolist() == [[0, 1, 2, 2, 2], [0, 1, 2, 4, 6]]


def test_bare_sequences_are_cut_at_numbers_of_fixations():
    assert Cuts.of(
        [TrialData(TrialInfo("p", "1", None), [TrialFixation(None, None, None, None, "a", "a")] * 7)]
    ) == Cuts(False, (2, 3, 5, 8))
