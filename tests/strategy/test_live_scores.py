import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.strategy_trials import looks_at, scorer_after, worked_model

from streamgaze.commands import Respond
from streamgaze.data import TrialInfo
from streamgaze.engine.scoring import Scoring
from streamgaze.errors import StudyError
from streamgaze.events import LearnerMeasured, Reason, Score, StrategyChanged
from streamgaze.models.decision import UNRELIABLE, UNSURE
from streamgaze.models.strategy import StrategyValidation
from streamgaze.settings.decisions import Decisions

CENTRES = [[0, 0, 0.9, 0.1, 0.3, 0.7], [0, 0, 0.2, 0.8, 0.5, 0.1]]


def scoring(model=None, **decisions):
    return Scoring({"m": model or worked_model()}, Decisions(**decisions))


def played(roles, kind=Score, model=None, doubted=(), **decisions):
    trial = scoring(model, **decisions).begin_trial("1", None)
    events = [
        trial.add(fixation, n, n, "poor" if n in doubted else None) for n, fixation in enumerate(looks_at(roles), 1)
    ]
    return [event for some in events for event in some if isinstance(event, kind)]


def test_the_posterior_is_the_product_of_the_steps():
    # Two repeats and a move: odds of 4 * 4 / 4.
    assert scorer_after(worked_model(), "aaab").probabilities() == pytest.approx([0.8, 0.2])
    assert scorer_after(worked_model(weight=0.5), "aaab").probabilities() == pytest.approx([2 / 3, 1 / 3])
    assert scorer_after(worked_model(repeats=False), "aaab").probabilities() == pytest.approx([0.2, 0.8])


def test_looks_outside_the_models_aois_are_left_out_of_the_sequence():
    assert scorer_after(worked_model(), ".a.zab.").logs == scorer_after(worked_model(), "aab").logs


def test_a_step_that_training_never_saw_is_no_evidence():
    assert scorer_after(worked_model(roles=["a", "b", "c"]), "accb").probabilities() == [0.5, 0.5]


def test_reasons_add_up_to_the_log_odds():
    assert scorer_after(worked_model(), "aaab").reasons() == [
        Reason("a → a", "stayer", pytest.approx(2 * math.log(4))),
        Reason("a → b", "mover", pytest.approx(math.log(4))),
    ]


@given(st.text("ab", min_size=2, max_size=40))
def test_the_running_distance_is_that_of_the_whole_matrix(roles):
    counts = np.zeros((2, 2))
    for source, target in zip(roles, roles[1:], strict=False):  # noqa: RUF007
        counts["ab".index(source), "ab".index(target)] += 1
    matrix = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    squared = ((matrix.ravel() - np.array(CENTRES)[:, 2:]) ** 2).sum(axis=1)
    first, second = scorer_after(worked_model(centres=CENTRES, sharpness=3.0), roles).probabilities()
    assert math.log(first / second) == pytest.approx(3 * (squared[1] - squared[0]), abs=1e-9)


@pytest.mark.parametrize("extra", [{}, {"centres": CENTRES}], ids=["markov", "kmeans"])
def test_memory_stays_flat_and_reading_changes_nothing(extra):
    short, long = (scorer_after(worked_model(**extra), "aabba" * count) for count in (100, 4000))
    before = pickle.dumps(long)
    assert math.fsum(long.probabilities()) == pytest.approx(1) and long.reasons()
    assert (
        len(pickle.dumps(long.__dict__ | {"_model": None})) <= len(pickle.dumps(short.__dict__ | {"_model": None})) + 20
    )
    assert pickle.dumps(long) == before


def test_a_label_waits_for_enough_evidence_however_probable():
    scores = played("aaaaa")
    assert scores[3].probabilities["stayer"] > 0.98
    assert [score.label for score in scores] == [None] * 4 + ["stayer"]
    assert [score.n_fixations for score in scores] == [1, 2, 3, 4, 5]


def test_an_undecided_score_says_why():
    empty = scoring().begin_trial("1", None).scores(0.0, 0.0, None)["m"]
    assert (empty.probabilities, empty.undecided) == ({"stayer": 0.5, "mover": 0.5}, "there is no fixation yet")
    assert played("aabbaabb")[-1].undecided == UNSURE
    assert played("aaaaaa", doubted=[6])[-1].undecided == "poor"
    unreliable = played("aaaaaa", model=worked_model(validation=StrategyValidation(reliable=False)))[-1]
    assert (unreliable.label, unreliable.undecided) == (None, UNRELIABLE)


def test_the_study_sets_the_threshold_and_the_priors():
    assert played("aabbaa", threshold=0.75)[-1].label == "stayer"
    weighed = played("aabbaa", priors={"m": {"mover": 4, "stayer": 1}})[-1]
    assert weighed.probabilities == pytest.approx({"stayer": 0.5, "mover": 0.5})
    with pytest.raises(StudyError, match="stayer, mover"):
        scoring(priors={"m": {"stayer": 1}})
    with pytest.raises(StudyError, match="the models are: m"):
        scoring(priors={"n": {}})


@given(st.text("ab", min_size=1, max_size=40), st.sampled_from([2, 3]))
def test_current_is_a_forward_filter_over_the_chains(roles, n_labels):
    chains = [*worked_model().chains, [0.5] * 6][:n_labels]
    model = worked_model(labels=["stayer", "mover", "idler"][:n_labels], chains=chains, patience=[2.0] * n_labels)
    changes = np.where(np.eye(n_labels), 0.97, 0.03 / (n_labels - 1))
    now = np.ones(n_labels) / n_labels
    for score, transition in zip(played(roles, model=model), zip([None, *roles], roles, strict=False), strict=True):
        now = now @ changes * np.array(chains)[:, model.named_transitions.index(transition)] ** 0.7
        now /= now.sum()
        assert list(score.current.values()) == pytest.approx(now)


def test_current_follows_a_change_that_the_whole_trial_still_outweighs():
    last = played("a" * 30 + "ba" * 5)[-1]
    assert (last.label, last.current_label) == ("stayer", "mover") and last.current["mover"] > 0.95


def test_a_change_is_told_when_the_doubt_in_current_has_outlasted_the_patience():
    roles = "a" * 10 + "babababa"
    scores, (change,) = played(roles), played(roles, StrategyChanged)
    doubt = np.cumsum([max(math.log(score.current["mover"] / score.current["stayer"]), 0) for score in scores])
    assert (change.n_fixations, change.from_label, change.to_label) == (np.argmax(doubt > 2) + 1, "stayer", "mover")
    assert [score.current_label for score in scores[11:]] == ["stayer", None, None] + ["mover"] * 4


def test_a_model_of_the_first_format_has_current_and_tells_changes_when_it_did():
    # After each move the odds are (odds + .01) * 4 / .99: .05, .26, 1.09, from .003 while staying.
    roles, model = "a" * 10 + "babababa", worked_model(patience=[], switching=[0.01, 0.01])
    (change,) = played(roles, StrategyChanged, model)
    assert (change.n_fixations, change.from_label, change.to_label) == (13, "stayer", "mover")
    assert played(roles, model=model)[-1] == played(roles)[-1]


def test_no_strategy_is_in_use_while_the_data_is_poor_or_the_model_unreliable():
    assert [score.current_label for score in played("a" * 7, doubted=[6])[3:]] == [None, "stayer", None, "stayer"]
    last = played("a" * 7, model=worked_model(validation=StrategyValidation(reliable=False)))[-1]
    assert last.current_label is None and last.current["stayer"] > 0.9


def test_a_stray_glance_or_a_first_decision_is_no_change():
    assert played("a" * 10 + "b" + "a" * 10, StrategyChanged) == []
    assert played("aabbabababab", StrategyChanged) == []


def test_a_change_waits_for_sound_data_and_needs_a_reliable_model():
    roles = "a" * 10 + "babababa"
    assert [change.n_fixations for change in played(roles, StrategyChanged, doubted=range(12, 18))] == [18]
    assert played(roles, StrategyChanged, worked_model(validation=StrategyValidation(reliable=False))) == []


def test_shares_count_a_participants_sound_trials():
    study = scoring()
    for roles, doubt in [("a" * 20, None)] * 3 + [("ab" * 10, "poor"), ("ab", None), ("ab" * 10, None)]:
        trial = study.begin_trial("1", None)
        for fixation in looks_at(roles):
            trial.add(fixation, 0.0, 0.0, None)
        if not doubt:
            study.pool(trial)
        (pooled,) = study.pooled_scores(None, 1.0, 1.0)
    assert (pooled.n_trials, pooled.label) == (4, None)
    assert pooled.probabilities == pytest.approx({"stayer": 0.75, "mover": 0.25})
    study = scoring()
    trial = study.begin_trial("1", None)
    study.pool(trial)
    (pooled,) = study.pooled_scores("next", 1.0, 1.0)
    assert (pooled.participant, pooled.n_trials, pooled.label) == ("next", 0, None)


def test_responses_are_measured_without_a_model():
    (measured,) = Scoring({}, Decisions()).respond(Respond(2.0, True, True), TrialInfo())
    assert isinstance(measured, LearnerMeasured) and (measured.time_s, measured.n_responses) == (2.0, 1)
