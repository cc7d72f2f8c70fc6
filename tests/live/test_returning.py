"""A participant who returns takes up their pooled scores, responses and trigger limits. The gaze is scripted."""

from math import inf

import pytest
from support import scripted
from support.cohorts import cohort
from support.lsl_rig import DWELL
from support.scripted import only

import streamgaze as sg
from streamgaze import events as ev
from streamgaze._util.subprocesses import stop
from streamgaze.analysis.running import events_of
from streamgaze.commands import History, SetParticipant, StartTrial
from streamgaze.models.file import save_model
from streamgaze.training.expertise.logistic import LogisticEstimator

OTHER_AOIS = "".join(
    f'[[aois.area]]\nname = "{name}"\nx_px = {x_px}\ny_px = 100\nwidth_px = 400\nheight_px = 400\n'
    for name, x_px in (("b", 700), ("c", 1300))
)
STUDY = f'{OTHER_AOIS}[models]\nm = "m.json"\n{DWELL}max_per_participant = 3\n'


def trial(rig):
    rig.client.start_trial()
    rig.client.sync()
    rig.send(("a", 0.4), ("b", 0.2))
    rig.client.respond(signal=True, response=True)
    rig.client.end_trial(wait=False)
    rig.send(("away", 0.2))
    return rig.until(ev.TrialResult)


def seat(rig, participant):
    rig.client.set_participant(participant)
    rig.client.sync()
    rig.send(("away", 0.3))


def model(seed=0):
    trained = LogisticEstimator().fit(*cohort(people=5, seed=seed)).model_
    trained.geometry = True
    return trained


def test_history_survives_a_restart_and_equals_what_analyze_pools(rig):
    save_model(model(), rig.folder / "m.json")
    rig.start(STUDY)
    for participant, n_trials in ("Ada", 2), ("Grace", 1):
        seat(rig, participant)
        [trial(rig) for _ in range(n_trials)]
    stop(rig.service)
    (rig.folder / "recordings/notes.xdf").write_text("not a recording")
    rig.start_service()
    with rig.looking_at("away"):
        rig.status("returned", "Earlier trials: 1.")  # the client has told the new service of Grace
        rig.client.set_participant("Ada")
        rig.status("returned", "Earlier trials: 2.")
    assert (rig.client.pooled_scores["m"].n_trials, rig.client.pooled_scores["m"].participant) == (2, "Ada")
    last = [trial(rig) for _ in range(2)][-1]
    pooled = rig.until(ev.ParticipantScore, lambda score: score.time_s == last.time_s)
    stop(rig.service)
    (rig.folder / "recordings/notes.xdf").unlink()

    tables = sg.analyze(rig.recordings())
    assert tables["triggers"].group_by("participant", maintain_order=True).len().rows() == [("Ada", 3), ("Grace", 1)]
    offline = tables["participant_scores"].filter(participant="Ada").tail(2)
    assert pooled.n_trials == offline["n_trials"][0] == 4
    assert pooled.probabilities == pytest.approx(dict(offline.select("label", "probability").rows()), abs=1e-5)
    assert only(rig.events, ev.LearnerMeasured)[-1].n_responses == 4
    hits = tables["learners"].filter(participant="Ada", measure="hits")
    assert hits["value"].to_list() == [1, 2, 3, 4] and hits["session"].n_unique() == 2
    assert only(events_of(rig.recordings()[-1]), ev.ParticipantScore)[-1] == pooled  # the file needs no other


@pytest.mark.not_on_wine
def test_a_damaged_recording_is_named_and_the_limited_rule_still_fires(rig):
    rig.start(f"{DWELL}max_per_participant = 3\n", trigger_lasts_s=inf)
    seat(rig, "Ada"), trial(rig), seat(rig, "Grace")
    first = rig.recordings()[0]
    rig.wait(lambda: b"</sample_count>" in first.read_bytes())  # it is finished
    first.write_bytes(first.read_bytes() + b"\x03 damaged" * 9)
    with rig.looking_at("away"):
        rig.client.set_participant("Ada")
        assert first.name in rig.status("warning", "history is incomplete").message
    trial(rig)
    assert len(only(rig.events, ev.Trigger)) == 2


def test_a_limited_rule_waits_for_the_history_and_other_rules_do_not():
    when = {"when": {"dwell": "a", "after_s": 0.2}}
    engine = sg.Engine(scripted.study(triggers={"limited": when | {"max_per_participant": 2}, "free": when}))
    engine.expect_histories()

    def fired(start_s, *commands):
        for command in (*commands, StartTrial(start_s)):
            engine.feed(command)
        gaze = scripted.gaze(("away", 0.3), ("a", 0.7), start_s=start_s)
        return [event.name for event in only(engine.push(*gaze.T), ev.Trigger)]

    assert fired(0, SetParticipant(0, "Ada")) == ["free"]
    assert fired(1, History(1, firings={"limited": 1}), SetParticipant(1, "Ada")) == ["limited", "free"]
    assert fired(2) == ["free"]
    assert fired(3, SetParticipant(3, None)) == ["limited", "free"]


def test_a_history_from_another_model_is_left_out():
    own, other = model(), model(seed=1)
    engine = sg.Engine(scripted.study(models={"m": own}))
    assert engine.feed(History(0, {other.digest: [[-0.1, -2.0]]})) == []
    assert [score.n_trials for score in engine.feed(History(0, {own.digest: [[-0.1, -2.0]]}))] == [1]
