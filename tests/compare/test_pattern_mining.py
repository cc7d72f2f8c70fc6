import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from support.group_gaze import PLANTED, planted_groups

from streamgaze.errors import TrainingError
from streamgaze.features.graphs import stops_of
from streamgaze.features.patterns import Matcher, bins_of, padded, pattern_name
from streamgaze.training.comparison import mining
from streamgaze.training.comparison.mining import Found, MiningSettings, chance_of, mine
from streamgaze.training.comparison.pattern_tables import pattern_statistics

EXACT = MiningSettings(edits=0)


def occurs(pattern, text, edits):
    stretches = (text[a:b] for a in range(len(text)) for b in range(a + 1, len(text) + 1))
    return any(Levenshtein.distance(pattern, stretch) <= edits for stretch in stretches)


def mined(texts, groups, settings=EXACT, people=None):
    trials = [[(name, 0.15) for name in text] for text in texts]
    return mine(trials, np.array(people or range(len(texts))), np.array([groups]), settings)


def shuffled(viewings, settings, seed=0):
    groups, random = np.arange(len(viewings)) * 2 // len(viewings), np.random.default_rng(seed)
    labellings = np.array([groups, *(random.permutation(groups) for _ in range(99))])
    return mine([stops_of(v.looks, "role") for v in viewings], np.arange(len(viewings)), labellings, settings)


@pytest.mark.parametrize(("dwell_s", "bins"), [(0.445, 3), (0.02, 1), (0.224, 1), (0.225, 2), (1e12, 64)])
def test_a_fixation_is_repeated_once_a_bin(dwell_s, bins):
    assert bins_of(dwell_s, 0.15) == bins


def test_a_name_counts_the_bins_of_each_run():
    assert pattern_name("AAABA") == "A*3 > B > A"


symbols = st.integers(0, 2)


@given(st.lists(st.lists(symbols, min_size=4, max_size=32), min_size=1, max_size=12), st.data(), st.integers(0, 3))
def test_the_kernel_finds_what_plain_levenshtein_finds(patterns, data, edits):
    text = data.draw(st.lists(symbols, min_size=1, max_size=8)) + patterns[0][data.draw(st.integers(0, 4)) :]
    matcher, coded = Matcher(padded(patterns), 3, edits), np.array(text, dtype=np.int32)
    for pattern, reach in zip(patterns, matcher.reach(coded).tolist(), strict=True):
        assert not reach or occurs(pattern[:reach], text, edits)
        assert reach >= len(pattern) or not occurs(pattern[: reach + 1], text, edits)
    state = matcher.begin()
    in_pieces = matcher.completed(state, coded[:3]) | matcher.completed(state, coded[3:])
    assert in_pieces.tolist() == [occurs(pattern, text, edits) for pattern in patterns]


@given(st.lists(st.text("ABC", max_size=9), min_size=6, max_size=6).filter(any), st.integers(0, 1))
def test_mining_counts_the_contrast_patterns_that_a_plain_search_does(texts, edits):
    candidates = {text[a:b] for text in texts for a in range(len(text)) for b in range(a + 4, len(text) + 1)}
    having = [[occurs(candidate, text, edits) for text in texts] for candidate in candidates]
    counts = [(sum(row[:3]), sum(row[3:])) for row in having]
    result = mined(texts, [0, 0, 0, 1, 1, 1], MiningSettings(edits=edits, support=0.5))
    assert result.counts[0] == sum(max(pair) >= 2 and max(pair) >= 2 * min(pair) for pair in counts)


def test_support_and_growth_separate_common_from_contrast_patterns():
    first, second = ["ABCD", "ABCD", "ABCD", "EFGH", "EFGH"], ["ABCD", "ABCD", "EFGH", "IJKL", "X"]
    found = {"".join(p.aois): p for p in mined(first + second, [0] * 5 + [1] * 5).patterns}
    assert {name: p.group for name, p in found.items()} == {"EFGH": 0, "IJKL": 1, "ABCD": None}
    assert found["ABCD"].supports == pytest.approx([0.6, 0.4])
    assert (found["EFGH"].elsewhere, found["EFGH"].z) == pytest.approx((0.2, 0.2 / np.sqrt(0.3 * 0.7 * 2 / 5)))


def test_a_participant_with_many_trials_counts_once():
    result = mined(["ABCD"] * 3 + ["X"] * 4, [0, 0, 1, 1], people=[0, 0, 0, 0, 1, 2, 3])
    assert [pattern.supports for pattern in result.patterns] == [[0.375, 0]]


def test_no_pattern_runs_from_one_trial_into_the_next():
    assert not mined(["AB", "CD", "AB", "CD"], [0, 0, 1, 1]).patterns


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_pattern_comes_first_and_beats_chance(seed):
    result = shuffled(planted_groups(seed=seed)[0], MiningSettings())
    best = max(result.patterns, key=lambda pattern: pattern.z)
    assert ("".join(best.aois), best.group, best.supports[0]) == (PLANTED, 0, 1)
    assert chance_of(best.z, result.strongest) == 0.01


def test_a_planted_pattern_is_found_though_every_copy_has_a_stray_look():
    trials, _ = planted_groups(planted="AJBICHDGEF")
    for n, trial in enumerate(trials[:12]):
        at = "".join(fixation.role for fixation in trial.looks).index("AJBICHDGEF") + n % 10
        trial.looks[at].role = "stray"
    result = shuffled(trials, MiningSettings())
    best = max(result.patterns, key=lambda pattern: pattern.z)
    assert len(best.aois) >= 7 and "".join(best.aois) in "AJBICHDGEF"
    assert best.supports == [1, 0]


def test_a_planted_pattern_is_found_from_a_sample_of_the_candidates_in_small_blocks(monkeypatch):
    for name, value in {"_MOST_COMPARISONS": 1, "_LEAST_STARTS": 300, "_BLOCK": 5000}.items():
        monkeypatch.setattr(mining, name, value)
    result = shuffled(planted_groups()[0], MiningSettings())
    assert result.sampled
    assert "".join(max(result.patterns, key=lambda pattern: pattern.z).aois) == PLANTED


def test_random_gaze_has_contrast_patterns_that_seldom_beat_chance():
    results = [shuffled(planted_groups(planted="", seed=seed)[0], MiningSettings(), seed) for seed in range(20)]
    assert all(result.counts[0] > 20 for result in results)
    assert sum(chance_of(result.strongest[0], result.strongest) <= 0.05 for result in results) <= 3


def test_the_statistics_of_table_3_by_hand():
    patterns = [Found(list("AABB"), 0, [0.5, 0], 0, 1), Found(list("AACCCC"), 0, [0.3, 0.1], 0.1, 1)]
    assert pattern_statistics(patterns) == pytest.approx(
        {
            "n_patterns": 2,
            "mean_length": 5,
            "max_length": 6,
            "mean_levenshtein": 4,
            "mean_aoi_distance": 1 - 4 / np.sqrt(8 * 20),
            "mean_support": 0.4,
            "unique_share": 0.5,
        }
    )


@pytest.mark.parametrize("wrong", [{"edits": 4}, {"max_length": 33}, {"support": 20}, {"growth": 1}])
def test_settings_that_cannot_work_are_refused(wrong):
    with pytest.raises(TrainingError):
        MiningSettings(**wrong)


def test_the_patterns_kept_do_not_depend_on_how_many_are_tried_at_once(monkeypatch):
    random = np.random.default_rng(0)
    trials = [[(aoi, 0.15) for aoi in random.choice(list("abcdef"), 30)] for _ in range(8)]
    found = []
    for at_once in (10**9, 7):
        monkeypatch.setattr(mining, "_TRIED", at_once)
        found.append(mine(trials, np.arange(8), np.array([[0, 1] * 4]), MiningSettings(edits=1)).patterns)
    assert found[0] == found[1] and len(found[0]) > 7
