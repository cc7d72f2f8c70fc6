import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from scipy.spatial.distance import cdist
from support.cohorts import on_stimulus
from support.group_gaze import PLANTED, looks_at, planted_groups, styled_groups, write_groups

from streamgaze import Study
from streamgaze.analysis.running import events_of
from streamgaze.cli import main
from streamgaze.data import TrialData, TrialFixation, TrialInfo
from streamgaze.errors import TrainingError
from streamgaze.events import PatternMatched
from streamgaze.features.sampling import spread_over_participants
from streamgaze.models.file import load_model, model_from_json, model_to_json
from streamgaze.report.comparison import comparison_page, finding
from streamgaze.report.page import write_page
from streamgaze.training import comparison
from streamgaze.training.comparison import GroupComparison
from streamgaze.training.comparison import distances as group_distances
from streamgaze.training.comparison.distances import mann_whitney_tests, permutation_test

NAME = " > ".join(PLANTED)


def on_a_line(*places):
    distances = cdist(np.c_[list(places)], np.c_[list(places)])
    np.fill_diagonal(distances, np.nan)
    return distances


def quick(**options):
    return GroupComparison(n_permutations=199, **options)


def run(folder, *options):
    paths = [folder / "fixations.csv", "--labels", folder / "labels.csv", "--out", folder / "out"]
    return CliRunner().invoke(main, ["compare", *map(str, paths), "--permutations", "199", *options])


def matches(model, names, stimulus="scan"):
    scorer = model.watcher(stimulus)
    return [
        (n, match)
        for n, fixation in enumerate(looks_at(names))
        for match in scorer.add(fixation)
        if match.pattern == NAME
    ]


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    write_groups(folder, *planted_groups())
    result = run(folder)
    assert result.exit_code == 0, result.output
    return folder


def test_the_permutation_test_by_hand():
    # Two of the 20 ways to split six people in halves part them as well as the true one.
    test = permutation_test(on_a_line(0, 1, 2, 10, 12, 14), np.arange(6) < 3, 9999, 0)
    assert (test["within_a"], test["within_b"], test["between"]) == pytest.approx((4 / 3, 8 / 3, 11))
    assert test["p_value"] == pytest.approx(0.1, abs=0.01)


def test_a_group_that_only_varies_more_shows_in_the_spread():
    test = permutation_test(on_a_line(*np.linspace(-1, 1, 10), *np.linspace(-9, 9, 10)), np.arange(20) < 10, 999, 0)
    assert test["p_spread"] < 0.01


def test_mann_whitney_by_hand():
    # The three distances within a are all below the nine to b.
    first = next(mann_whitney_tests(on_a_line(0, 1, 3, 10, 20, 30), np.arange(6) // 3, ["a", "b"]))
    assert list(first.values()) == ["a", "a", "b", 2, 19, 0, pytest.approx(2 / 220)]


def test_without_a_difference_the_permutation_test_keeps_its_level_and_mann_whitney_does_not():
    random, groups, fooled = np.random.default_rng(0), np.arange(24) // 12, np.zeros(2)
    for seed in range(200):
        distances = on_a_line(*random.standard_t(3, 24))
        ranks = next(mann_whitney_tests(distances, groups, ["a", "b"]))
        fooled += np.array([permutation_test(distances, groups == 0, 199, seed)["p_value"], ranks["p_value"]]) <= 0.05
    assert fooled[0] <= 16 < fooled[1]


def test_groups_with_different_styles_differ_on_every_distance_and_stimulus():
    fitted = GroupComparison(n_permutations=999).fit(*styled_groups())
    assert fitted.tests_.shape[0] == 9
    assert fitted.tests_["p_adjusted"].max() < 0.05
    sides = fitted.map_.group_by("label").agg(pl.col("temporal_1").sign().mean())["temporal_1"]
    assert sorted(sides) == [-1, 1]
    assert "jumper and stepper differ in where they look, the order" in finding(fitted)[0]


def test_groups_that_are_alike_are_called_so_and_nothing_is_watched_for():
    fitted = quick().fit(*planted_groups(planted=""))
    assert "no reliable difference" in finding(fitted)[0]
    assert any("take them as chance" in line for line in finding(fitted))
    assert not fitted.model_.patterns
    assert not matches(model_from_json(model_to_json(fitted.model_), "empty"), PLANTED)
    assert quick(alpha=1).fit(*planted_groups(planted="")).model_.patterns


def test_tiny_groups_are_told_that_they_can_show_nothing():
    assert any("Record more people" in line for line in finding(quick().fit(*styled_groups(3))))


def test_the_command_writes_tables_and_a_page(compared):
    first = pl.read_csv(compared / "out/patterns.csv").row(0, named=True)
    assert (first["label"], first["pattern"], first["support"], first["growth"]) == ("expert", NAME, 1, np.inf)
    assert len(pl.read_csv(compared / "out/distances.csv")) == 24 * 23 / 2
    assert NAME.replace(">", "&gt;") in (compared / "out/report.html").read_text(encoding="utf-8")


def test_a_study_that_loads_the_model_tells_who_runs_through_the_pattern(compared, tmp_path):
    (compared / "study.toml").write_text('[models]\ntells = "out/patterns.json"\n')
    trials, y = planted_groups(2, seed=5)
    for trial in trials:
        trial.info.trial = trial.participant
    events = events_of(write_groups(tmp_path, trials, y)[0], Study.load(compared / "study.toml"))
    told = [(e.model, e.trial, e.label) for e in events if isinstance(e, PatternMatched) and e.pattern == NAME]
    assert told == [("tells", "p00", "expert"), ("tells", "p01", "expert")]


def test_a_pattern_is_told_once_a_pass_and_only_on_its_stimulus(compared):
    model = load_model(compared / "out/patterns.json")
    # With two edits allowed, it is complete two bins before its end. A look outside all AOIs is no edit.
    assert [n for n, _ in matches(model, f"{PLANTED}EEEEAJ...BICHDG")] == [5, 20]
    assert not matches(model, PLANTED, "other")


def test_stimuli_that_nobody_shares_must_be_pooled_and_then_patterns_hold_on_any():
    trials, y = planted_groups()
    trials = [on_stimulus(trial, trial.participant) for trial in trials]
    with pytest.raises(TrainingError, match="--pool-stimuli"):
        quick().fit(trials, y)
    assert matches(quick(pool_stimuli=True).fit(trials, y).model_, PLANTED, "new")


def test_without_aois_regions_are_learnt_and_serve_live():
    trials, y = styled_groups(stimuli=["one"])
    for fixation in (fixation for trial in trials for fixation in trial.looks):
        fixation.aoi = fixation.role = None
    model = model_from_json(model_to_json(quick().fit(trials, y).model_), "regions")
    scorer = model.watcher("one")
    assert {match.label for fixation in trials[-1].looks for match in scorer.add(fixation)} == {"jumper"}


def test_three_groups_of_bare_sequences_with_gaps_give_a_report(tmp_path):
    trials, y = styled_groups(6, stimuli=["one", "two", None])
    trials, y = (
        trials[1:],
        ["<b>third" if v.participant < "p03" else label for v, label in zip(trials, y, strict=True)][1:],
    )
    trials = [
        replace(v, looks=[TrialFixation(None, None, None, None, fixation.aoi, fixation.role) for fixation in v.looks])
        for v in trials
    ]
    trials.append(TrialData(TrialInfo("lost", "1", "one"), [TrialFixation(None, None, None, None, None, None)]))
    fitted = quick().fit(trials, [*y, "jumper"])
    write_page(comparison_page(fitted, Study(), []), tmp_path / "report.html")
    assert list(fitted.matrices_) == ["spatial", "temporal"]
    assert len(fitted.tests_.filter(pl.col("stimulus").is_null())) == 6
    assert "<b>third" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_many_trials_and_participants_are_sampled_and_the_report_says_so(monkeypatch):
    monkeypatch.setattr(group_distances, "_MOST_TRIALS", 30)
    monkeypatch.setattr(comparison, "MOST_PARTICIPANTS", 20)
    fitted = quick().fit(*planted_groups(n_trials=3))
    assert np.bincount(fitted.groups_).tolist() == [10, 10]
    assert fitted.distances_["spatial"].null_count() == 0
    assert "20 of the 24 participants" in fitted.notes_[0]
    assert "30 of the 60 trials" in fitted.notes_[1]


def test_a_sample_takes_everyones_first_trial_before_anyones_second():
    trials = [TrialData(TrialInfo(name, "1", None), []) for name in "aaaaaabc"]
    assert [trials[row].participant for row in spread_over_participants(trials, range(8), 4)] == list("aabc")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--group", "experts"], "The labels are: expert, novice"),
        (["--group", "expert"], "Two groups or more"),
        (["--penalty", "Z=2"], "Check its spelling"),
        (["--penalty", "A"], "AOI=NUMBER"),
        (["--edits", "5"], "fewer edits"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, options, message):
    write_groups(tmp_path, *planted_groups(2))
    result = run(tmp_path, *options)
    assert result.exit_code and message in result.output
    assert not (tmp_path / "out").exists()


def test_only_an_earlier_comparison_is_overwritten(compared, tmp_path):
    write_groups(tmp_path, *planted_groups(2))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    assert "would overwrite" in run(tmp_path).output
    assert (tmp_path / "out/report.html").read_text() == "mine"
    assert run(compared).exit_code == 0
