import math

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from sklearn import metrics
from sklearn.metrics import silhouette_score
from support.group_gaze import responses_of

from streamgaze import Engine, Study
from streamgaze.analysis.collect import collect
from streamgaze.cli import main
from streamgaze.commands import Respond, SetParticipant
from streamgaze.errors import InputError, TrainingError
from streamgaze.events import LearnerMeasured, Score
from streamgaze.features.partitions import agreement
from streamgaze.features.responses import MEASURES, Responses, signal_detection
from streamgaze.models.file import load_model
from streamgaze.training.learners import LearnerProfiles
from streamgaze.training.one_crowd import samples_of_one_crowd
from streamgaze.training.ward import silhouette, varimax_components

RATES = {"good": (0.9, 0.1), "eager": (0.85, 0.55), "wary": (0.4, 0.15)}


def three_types(seed=0):
    random = np.random.default_rng(seed)
    return {f"{name}{n}": responses_of(*rates, 200, random) for name, rates in RATES.items() for n in range(10)}


def quick(*arguments, **options):
    return LearnerProfiles(*arguments, n_baselines=19, **options)


def last_events(model, responses):
    engine = Engine(Study(models={"profile": model}))
    events = [event for response in responses for event in engine.feed(response)] + engine.finish()
    return [[event for event in events if isinstance(event, kind)][-1] for kind in (LearnerMeasured, Score)]


@pytest.fixture(scope="module")
def fitted():
    return quick(names=list(RATES)).fit(three_types())


def test_the_measures_by_hand():
    expected = {
        "mean_correct": 0.7,
        "cv_correct": math.sqrt(0.21 * 100 / 99) / 0.7,
        "d_prime": 0.84162 + 0.25335,
        "criterion": -(0.84162 - 0.25335) / 2,
        "sensitivity": 0.8,
        "specificity": 0.6,
        "false_alarm_rate": 0.4,
        "miss_rate": 0.2,
        "kappa": 0.4,
    }
    assert signal_detection(40, 10, 20, 30) == pytest.approx(expected, abs=1e-5)


def test_perfect_rates_move_in_by_half_a_trial():
    found = signal_detection(20, 0, 0, 10)  # z(.975) and z(.05)
    assert (found["d_prime"], found["criterion"]) == pytest.approx((1.95996 + 1.64485, -0.15756), abs=1e-5)
    assert found["sensitivity"] == 1


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=30))
def test_every_measure_is_finite_or_missing_and_matches_a_recount(pairs):
    responses = Responses()
    for pair in pairs:
        responses.add(*pair)
    found, correct = responses.measures(), [signal == response for signal, response in pairs]
    assert set(found) == set(MEASURES)
    assert all(value is None or math.isfinite(value) for value in found.values())
    assert found["moving_average"] == (np.mean(correct[-10:]) if len(pairs) >= 10 else None)
    assert (found["misses"], found["false_alarms"]) == (pairs.count((True, False)), pairs.count((False, True)))
    if len({signal for signal, _ in pairs}) == 2:
        assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(*zip(*pairs, strict=True)))
    else:
        assert found["d_prime"] is None


def test_the_partition_indices_by_hand():
    # Of six pairs, one is together in both, three in just one, and two in neither.
    found = agreement(dict(zip("abcde", "xxyyz", strict=True)), dict(zip("abcd", (1, 1, 1, 2), strict=True)))
    assert found == pytest.approx((4, 0.5, 0, 0.25, 0.75 * math.log(3)))
    with pytest.raises(InputError, match="in common"):
        agreement({"a": 1, "b": 1}, {"A": 1, "B": 1})


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=30))
def test_the_partition_indices_agree_with_scikit_learn(pairs):
    a, b = zip(*pairs, strict=True)
    found, shared = agreement(dict(enumerate(a)), dict(enumerate(b))), metrics.mutual_info_score
    assert (found.rand, found.adjusted_rand) == pytest.approx(
        (metrics.rand_score(a, b), metrics.adjusted_rand_score(a, b))
    )
    assert found.variation_nats == pytest.approx(shared(a, a) + shared(b, b) - 2 * shared(a, b), abs=1e-9)


def test_no_rotation_beats_the_varimax_one_and_its_scores_are_standard(fitted):
    loadings, weights = varimax_components(fitted.scores_)
    rows = loadings @ [1, 1j] / np.hypot(*loadings.T)
    turned = rows * np.exp(1j * np.radians(np.arange(90)))[:, None]
    assert np.argmax((turned.real**2).var(axis=1) + (turned.imag**2).var(axis=1)) == 0
    assert np.cov((fitted.scores_ @ weights).T) == pytest.approx(np.eye(2))
    assert np.corrcoef(fitted.scores_.T, (fitted.scores_ @ weights).T)[:8, 8:] == pytest.approx(loadings)


def test_all_three_clusterings_find_planted_types_and_their_number():
    found = quick().fit(three_types())
    for clustering in found.clusterings_.values():
        assert clustering.labels.tolist() == [0] * 10 + [1] * 10 + [2] * 10
    assert found.model_.validation.reliable
    assert found.profiles()["kappa"].to_list() == pytest.approx([0.8, 0.3, 0.25], abs=0.04)
    assert found.predict(three_types(seed=1)).tolist() == found.labels_.tolist()


def test_one_crowd_gets_no_live_label_unless_bands_are_asked_for():
    random = np.random.default_rng(0)
    crowd = {f"p{n}": responses_of(*random.normal((0.7, 0.3), 0.08), 150, random) for n in range(40)}
    star = responses_of(0.95, 0.05, 200, random)
    assert last_events(quick(2).fit(crowd).model_, star)[1].label is None
    assert last_events(quick(2, as_bands=True).fit(crowd).model_, star)[1].label == "profile_1"


@pytest.mark.parametrize("name", RATES)
def test_a_new_learner_is_profiled_live(fitted, name):
    responses = responses_of(*RATES[name], 100, np.random.default_rng(1))
    measured, score = last_events(fitted.model_, responses)
    assert (measured.n_responses, score.label) == (100, name)
    assert list(score.probabilities.values()) == pytest.approx(fitted.predict_proba({"new": responses})[0])
    assert "5 responses" in last_events(fitted.model_, responses[:9])[1].undecided


def test_profiles_start_equal_and_a_new_participant_starts_afresh(fitted):
    assert fitted.predict_proba({"new": []})[0] == pytest.approx([1 / 3] * 3)
    inputs = [Respond(0.0, True, True), SetParticipant(1.0, "next"), Respond(2.0, True, False)]
    measured, _ = last_events(fitted.model_, inputs)
    assert (measured.participant, measured.n_responses, measured.measures["hits"]) == ("next", 1, 0)


def test_someone_who_met_no_lure_is_left_out_and_named():
    found = quick(3).fit({"short": [Respond(0, True, True)], **three_types()})
    assert (found.left_out_, found.labels_[0], len(found.table_)) == (["short"], -1, 30)


@pytest.mark.parametrize(
    ("learners", "options", "message"),
    [
        ({}, {}, "takes 8 participants"),
        (dict.fromkeys("abcdefgh", three_types()["good0"]), {}, "different results"),
        (three_types(), {"n_clusters": 3, "names": ["a", "b"]}, "There are 3 profiles"),
        (three_types(), {"space": "pca"}, "space is one of"),
    ],
)
def test_what_cannot_be_clustered_is_refused(learners, options, message):
    with pytest.raises(TrainingError, match=message):
        quick(**options).fit(learners)


def test_the_commands_train_report_and_compare_with_gaze_clusters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learners = three_types()
    rows = [(name, int(r.signal), int(r.response)) for name, responses in learners.items() for r in responses]
    pl.DataFrame(rows, ["participant", "signal", "response"], orient="row").write_csv("responses.csv")
    trials = [(name, n, cluster) for name in learners for n, cluster in enumerate([name[:4], "odd", name[:4]])]
    pl.DataFrame(trials, ["participant", "trial", "cluster"], orient="row").write_csv("gaze.csv")
    train = "train learners responses.csv --out m.json --space roc --partition gaze.csv --table"
    assert "would overwrite" in CliRunner().invoke(main, f"{train} responses.csv").output
    result = CliRunner().invoke(main, f"{train} profiles.csv")
    assert "The 30 learners fall into 3 distinct profiles" in result.output
    assert load_model("m.json").space == "roc"
    assert "gaze.csv" in (tmp_path / "m.html").read_text(encoding="utf-8")
    assert "Adjusted Rand index       1.000" in CliRunner().invoke(main, "agreement profiles.csv gaze.csv").output


def test_real_recognition_responses_show_no_distinct_types(shared_data):
    found = LearnerProfiles(n_baselines=39).fit(collect([shared_data / "groups/yesno/responses.csv.gz"]).responses)
    assert not found.model_.validation.reliable
    assert 0.35 < found.model_.validation.silhouette < 0.42


@pytest.mark.parametrize("labels", [[0, 0, 1, 1, 1, 0], [2, 0, 0, 1, 1, 1], [0, 1, 2, 2, 2, 3]])
def test_the_silhouette_is_scikit_learns(labels):
    points = np.random.default_rng(0).normal(size=(6, 3))
    points[1] = points[2]
    assert silhouette(points, np.array(labels)) == pytest.approx(silhouette_score(points, labels))


def test_a_crowd_at_the_ceiling_of_an_easy_task_is_no_set_of_types():
    def validation(seed):
        random = np.random.default_rng(seed)
        rates = ndtr(random.normal((1.7, -1.7), 0.7, (60, 2)))
        return quick().fit({f"p{n}": responses_of(*own, 100, random) for n, own in enumerate(rates)}).model_.validation

    assert sum(validation(seed).reliable for seed in range(8)) <= 1


@pytest.mark.parametrize("probits", [(0.5, -0.3), (2.0, -2.0)])
def test_one_crowd_has_the_rates_and_the_spread_of_the_real_one(probits):
    random = np.random.default_rng(0)
    yeses = random.binomial(20, ndtr(random.normal(probits, 0.6, (300, 2))))
    counts = np.c_[yeses[:, 0], 20 - yeses[:, 0], yeses[:, 1], 20 - yeses[:, 1]]
    samples = samples_of_one_crowd(counts, 50, seed=0)
    assert samples.mean(axis=(0, 1)) == pytest.approx(counts.mean(axis=0), abs=0.2)
    assert samples.std(axis=(0, 1)) == pytest.approx(counts.std(axis=0), rel=0.1)
