"""A skill that is a number: its reader, its validation, and its estimates live. All gaze here is simulated."""

from itertools import permutations
from uuid import uuid4

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from support.cohorts import skilled_cohort, write_cohort
from support.scripted import only, study

import streamgaze as sg
from streamgaze._util.lsl import pylsl
from streamgaze.cli import main
from streamgaze.commands import Finish, SetParticipant
from streamgaze.data import Fixations
from streamgaze.errors import FileFormatError, OutputError, StudyError, TrainingError
from streamgaze.events import ParticipantSkill, SkillEstimate, TrialResult, Trigger
from streamgaze.formats.tables.skills import read_skills
from streamgaze.live.lsl_out import LslOut
from streamgaze.models.decision import UNRELIABLE
from streamgaze.models.skill import SkillScale
from streamgaze.training.expertise.estimator import AT_THE_END
from streamgaze.training.expertise.metrics import WIDENING
from streamgaze.training.skill import SkillEstimator
from streamgaze.training.skill.validation import chance_concordances, concordance, train


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a cohort, and the model that the command trains on it."""
    folder = tmp_path_factory.mktemp("skill")
    fixations, labels = write_cohort(folder, *skilled_cohort(30))
    pl.read_csv(labels).rename({"label": "years <b>"}).write_csv(labels)
    arguments = "train", "skill", fixations, "--labels", labels, "--out", folder / "skill.json"
    said = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).output
    (folder / "said.txt").write_text(said, "utf-8")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return sg.load_model(folder / "skill.json")


def live(model, trials, **sections):
    """The events of one participant's trials."""
    engine, events = sg.Engine(study([], {"years": model}, screen=None, **sections)), []
    events += engine.feed(SetParticipant(0.0, "p"))
    for number, trial in enumerate(trials):
        onset_s, duration_s, x, y = np.array([(k.onset_s, k.duration_s, k.x, k.y) for k in trial.looks]).T
        engine.start_trial(100.0 * number, number, trial.stimulus)
        aois = [fixation.aoi for fixation in trial.looks]
        events += engine.feed(Fixations(100.0 * number + onset_s, duration_s, 500 + 30 * x, 300 + 30 * y, aois))
        events += engine.end_trial(100.0 * number + onset_s[-1] + duration_s[-1])
    return events + engine.feed(Finish(0.0))


def of_one(years, n_trials=3):
    return skilled_cohort(1, n_trials, seed=5, years=[years])[0]


def test_the_command_says_how_near_it_comes_and_writes_a_report(folder, model):
    assert (folder / "said.txt").read_text("utf-8").startswith("Gaze says something of a person's years <b>.")
    report = (folder / "skill.html").read_text("utf-8")
    assert "What moves the estimate" in report and "years <b>" not in report
    found = model.validation
    assert found.reliable and found.participant.error < found.trial.error < found.error_of_guess


def test_new_people_get_intervals_that_hold_as_often_as_they_claim(folder, tmp_path):
    trials, years = skilled_cohort(100, seed=1)
    tables = sg.analyze(write_cohort(tmp_path, trials, years)[0], models={"skill": folder / "skill.json"})
    truth = pl.col("participant").replace_strict({t.participant: y for t, y in zip(trials, years, strict=True)})
    for name in ("estimates", "trial_estimates", "participant_estimates"):
        assert 0.82 <= tables[name].select(truth.is_between("low", "high").mean()).item() <= 0.99, name
    assert tables["trial_estimates"].select(pl.corr("value", truth)).item() > 0.7
    tables.save(tmp_path / "out")
    assert "Skill: skill" in (tmp_path / "out/report.html").read_text("utf-8")


def test_an_estimate_follows_each_fixation_and_narrows_as_gaze_adds_up(model):
    events = live(model, trials := of_one(10.0))
    running, pooled = only(events, SkillEstimate), only(events, ParticipantSkill)
    assert len(running) == sum(len(trial.looks) for trial in trials)
    assert [each.n_trials for each in pooled] == [1, 2, 3]
    final = only(events, TrialResult)[0].skills["years"]
    widths = [each.high - each.low for each in (running[0], final, pooled[-1])]
    assert widths == sorted(widths, reverse=True) and pooled[-1].low < 10 < pooled[-1].high
    assert min(each.low for each in running) >= 0  # as all years in training were


def test_lsl_carries_each_estimate_as_numbers(model):
    name = uuid4().hex
    out, estimate = (
        LslOut(study([], {"years": model}, screen=None), name),
        only(live(model, of_one(5.0)), SkillEstimate)[0],
    )
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", f"{name}-scores", timeout=30)[0])
    inlet.open_stream(30)
    out.send([estimate])
    row = dict(zip(inlet.info().get_channel_labels(), inlet.pull_sample(30)[0], strict=True))
    numbers = {f"years:{field}": getattr(estimate, field) for field in ("value", "low", "high")}
    assert row == numbers | {"years:decided": 1}


def test_a_stricter_threshold_widens_the_interval(model):
    usual, strict = (only(live(model, of_one(10.0, 1), decisions={"threshold": p}), TrialResult) for p in (0.95, 0.999))
    usual, strict = usual[0].skills["years"], strict[0].skills["years"]
    assert strict.low < usual.low < usual.value == strict.value < usual.high < strict.high


@pytest.mark.parametrize(("years", "expected"), [(19.0, {"high"}), (10.0, set()), (1.0, {"low", "not high"})])
@pytest.mark.parametrize("pooled", [False, True])
def test_a_trigger_waits_until_the_whole_interval_is_past_its_bound(model, years, expected, pooled):
    high, low = ({"skill": "years", side: 10, "pooled": pooled} for side in ("above", "below"))
    rules = {"high": {"when": high}, "low": {"when": low}, "not high": {"when": {"not": high}}}
    fired = only(live(model, of_one(years), triggers=rules), Trigger)
    assert {trigger.name for trigger in fired} == expected
    assert not (pooled and "0" in {trigger.trial for trigger in fired})


def test_a_model_that_failed_gives_estimates_that_fire_nothing():
    trials, years = skilled_cohort(12, 1)
    failed = train(SkillEstimator(), trials, np.random.default_rng(0).permutation(years), repeats=2).model
    events = live(failed, of_one(19.0), triggers={"any": {"when": {"skill": "years", "above": -1}}})
    assert {each.undecided for each in only(events, SkillEstimate, ParticipantSkill)} == {UNRELIABLE}
    assert not only(events, Trigger)


def test_a_skill_model_is_not_taken_for_one_with_labels(folder, model):
    with pytest.raises(StudyError, match="years"):
        live(model, [], triggers={"t": {"when": {"score": "years", "label": "years <b>"}}})
    with pytest.raises(StudyError, match="no labels to weigh"):
        live(model, [], decisions={"priors": {"years": {"a": 1}}})
    with pytest.raises(OutputError, match="skill"):
        sg.train_expertise("absent.csv", labels="absent.csv", out=folder / "skill.json")


def test_the_quick_repeats_give_what_the_live_scorer_gives():
    trials, years = skilled_cohort(12)
    known, test = np.arange(18), np.arange(18, 24)
    refitted = SkillEstimator().fit(trials[:18], years[:18])
    followed = refitted.follow(trials[18:], AT_THE_END)
    ended, pooled = SkillEstimator().fit(trials, years).retest(years, (known, test), np.ones(6, bool), 0)
    # They differ only in the typical saccade, which is measured without the skills.
    assert ended == pytest.approx(followed.scores[:, 0], abs=0.1)
    assert pooled == pytest.approx(followed.pooled, abs=0.1)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 3)), min_size=2, max_size=8))
def test_concordance_equals_its_plain_twin(people):
    pairs = [(np.sign(e1 - e2), w1 * w2) for (e1, s1, w1), (e2, s2, w2) in permutations(people, 2) if s1 > s2]
    plain = np.average([(sign + 1) / 2 for sign, _ in pairs], weights=[w for _, w in pairs]) if pairs else 0.5
    assert concordance(*np.array(people, dtype=float).T) == pytest.approx(plain)


def test_chance_has_the_spread_of_all_shuffles_widened():
    estimates, skills = np.array([1.0, 2, 2, 4, 5, 7]), np.array([0.0, 0, 1, 2, 2, 3])
    shuffled = [concordance(estimates, np.array(order), np.ones(6)) for order in permutations(skills)]
    chance = chance_concordances(*(np.sign(values[:, None] - values) for values in (estimates, skills)))
    assert chance.std() == pytest.approx(WIDENING * np.std(shuffled), rel=0.01)


def test_the_scale_is_straight_between_its_knots_and_stops_at_its_bounds():
    scale = SkillScale([-1.0, 0.0, 1.0], [2.0, 3.0, 9.0], slope=4.0, least=0.0)
    assert [scale.value(score) for score in (-3, -1.25, -0.5, 0.5, 2)] == [0, 1, 2.5, 6, 13]


@pytest.mark.parametrize(
    ("years", "words"), [([1.0] * 7, "at least 8 participants"), ([1.0] * 7 + [2.0], "7 of the 8 participants")]
)
def test_too_few_people_or_too_few_skills_are_refused(years, words):
    with pytest.raises(TrainingError, match=words):
        train(SkillEstimator(), *skilled_cohort(len(years), 1, years=years))


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("participant,label,Years\na,x,1.5\nb,y,\nc,y,12\n", None),
        ("My pilot\n\nParticipant;age;Years\na;30;1,5\n\nc;41;12\n", "years"),
    ],
)
def test_skills_are_read_as_people_save_them(content, column, tmp_path):
    (tmp_path / "skills.csv").write_text(content)
    assert read_skills(tmp_path / "skills.csv", column) == ("Years", {"a": 1.5, "c": 12})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("participant,age,years\na,30,1\n", "several columns: age, years. Name the skill's with --column"),
        ("participant,label\na,expert\n", "no column of numbers"),
        ("participant,years\na,1\nb,ten\n", "line 3.*'ten' is not a plain number"),
        ("participant,years\na,1\na,2\n", "gives a both 1 and 2"),
    ],
)
def test_an_unclear_table_of_skills_is_refused(content, words, tmp_path):
    (tmp_path / "skills.csv").write_text(content)
    with pytest.raises(FileFormatError, match=words):
        read_skills(tmp_path / "skills.csv")


def test_a_guess_without_gaze_is_as_good_as_any_one_number():
    trials, years = skilled_cohort(8, 1, seed=0, years=[1] * 4 + [11] * 4)
    assert train(SkillEstimator(), trials, years, repeats=1).model.validation.error_of_guess == 5
