"""Simulated learners through the station, into recordings, and through `analyze`."""

import polars as pl
import pytest
from msgspec.structs import replace

import streamgaze as sg
from streamgaze.errors import DataWarning, OutputError
from streamgaze.fixtures import MATRICES
from streamgaze.live.rehearsal import rehearse
from streamgaze.report.page import render
from streamgaze.settings.arms import ArmSettings
from streamgaze_drivers.simulator import Solver
from streamgaze_drivers.simulator.solver import REACTION_S

STRATEGY = pl.col("label").is_not_null()


def tutor(arms=None, **limits):
    study = sg.Study.load(MATRICES / "study.toml")
    triggers = {"hint": replace(study.settings.triggers["hint"], **limits)}
    return study.changed(models={"strategy": study.models["strategy"]}, triggers=triggers, arms=arms)


def recorded(folder, study, heeds, participants=12, trials=4):
    truths = rehearse(study, folder, participants, trials, heeds)
    return sorted(folder.glob("*.xdf")), truths


@pytest.fixture(scope="module")
def by_chance(tmp_path_factory):
    paths, truths = recorded(tmp_path_factory.mktemp("chance"), tutor(chance=0.5), heeds=1)
    return paths, truths, sg.analyze(paths)


def test_a_planted_effect_is_found_and_told(by_chance):
    _, truths, result = by_chance
    assert result["effects"].select("measure", "label").rows() == [
        ("correct", None),
        ("rt_s", None),
        ("strategy", "constructive"),
    ]
    correct, _, strategy = result["effects"].rows(named=True)
    assert correct["low"] < sum(t.correct_with - t.correct_without for t in truths) / len(truths) < correct["high"]
    assert strategy["claimed"] and strategy["withheld"] < 0.2 < 0.5 < strategy["delivered"]
    assert "“hint” raised the use of “constructive” afterwards" in render(result.report)


def test_the_means_are_those_that_the_tables_give(by_chance):
    result = by_chance[2]
    fired = result["triggers"].join(result["trials"], ["participant", "session", "trial"])
    means = dict(fired.group_by("withheld").agg(pl.mean("correct")).rows())
    assert result["effects"].select("delivered", "withheld").row(0) == pytest.approx((means[False], means[True]))
    assert (fired["shown"] == ~fired["withheld"]).all() and set(fired["withheld_by"]) == {None, "chance"}
    assert (fired["shown_ms"] - fired["time_ms"]).drop_nulls().is_between(16, 17).all()
    assert fired.group_by("participant").agg("withheld")["withheld"].n_unique() > 4


def test_the_same_study_file_gives_the_same_and_another_gives_no_claim(by_chance):
    paths, _, result = by_chance
    assert sg.analyze(paths, tutor(chance=0.5))["effects"].equals(result["effects"])
    other = sg.analyze(paths[:6], tutor(chance=0.2))
    assert other["effects"].is_empty() and "worked out afterwards" in other.findings[-1]


def test_outcomes_may_come_from_the_tasks_own_log(by_chance):
    paths, _, result = by_chance
    log = result["trials"].select("participant", "trial", points=10 * pl.col("correct"), word=pl.lit("text"))
    effects = sg.analyze(paths, outcomes=log)["effects"]
    assert effects.filter(measure="points")["high"][0] == pytest.approx(10 * result["effects"]["high"][0])
    assert "word" not in effects["measure"]


def test_a_variable_that_only_logs_the_hint_is_no_effect(by_chance):
    paths, _, result = by_chance
    log = result["trials"].join(result["triggers"], ["participant", "trial"], how="left")
    with pytest.warns(DataWarning, match="'hinted' seems only to log"):
        again = sg.analyze(paths, outcomes=log.select("participant", "trial", hinted=pl.col("shown").fill_null(False)))
    assert again["effects"].equals(result["effects"])


def test_a_few_participants_give_no_interval(by_chance):
    result = sg.analyze(by_chance[0][:4])
    assert not result["effects"]["low"].count() and "Nothing can be said" in result.findings[-1]
    assert "too little data" in render(result.report)


def test_hints_that_nobody_heeds_have_no_effect(tmp_path):
    with pytest.warns(DataWarning, match="outcomes names 'corect'"):
        result = sg.analyze(recorded(tmp_path, tutor(chance=0.5, outcomes=["correct", "corect"]), heeds=0)[0])
    assert result["effects"].select("measure", "claimed").rows() == [("correct", False), ("strategy", False)]
    assert result.findings[-1].startswith("No effect of “hint” was shown")


def test_a_trigger_that_was_not_randomised_gets_no_claim(tmp_path):
    result = sg.analyze(recorded(tmp_path, tutor(), heeds=1, participants=2)[0])
    assert result["effects"].is_empty() and "was not randomised" in result.findings[-1]


@pytest.mark.parametrize("drawn", [True, False])
def test_arms_are_compared_by_participant_and_claimed_only_if_the_service_drew_them(tmp_path, drawn, monkeypatch):
    if not drawn:  # as if each line of the list had been written by hand
        monkeypatch.setattr("streamgaze.live.station.Station.with_arm", by_name)
    paths, _ = recorded(
        tmp_path, tutor(ArmSettings(["tutor", "control"]), arm="tutor"), heeds=1, participants=16, trials=2
    )
    result = sg.analyze(paths)
    assert result["trials"]["arm"].value_counts()["count"].to_list() == [16, 16]
    first, strategy = result["effects"].row(0, named=True), result["effects"].filter(STRATEGY).row(0, named=True)
    assert (first["arms"], first["n_delivered"], first["n_withheld"]) == ("tutor against control", 8, 8)
    assert strategy["low"] > 0 and strategy["claimed"] == strategy["randomised"] == drawn
    assert any("raised" in finding for finding in result.findings) == drawn


def by_name(_, command):
    return replace(command, variables={"arm": "tutor" if int(command.participant[-1]) % 2 else "control"})


def test_simulated_sessions_never_join_others(by_chance):
    with pytest.raises(OutputError, match="new folder"):
        rehearse(tutor(), by_chance[0][0].parent, 1, 1, 1.0)


def test_a_solver_heeds_a_hint_with_the_stated_probability_and_only_changes_what_follows():
    solver, heeded = Solver(3, "elimination", "novice", heeds=0.3), []
    for number in range(300):
        trial = solver.trial(number)
        hinted = solver.hinted(trial, 2.0)
        before = [fixation for fixation in trial.fixations if fixation.onset_s < 2.0 + REACTION_S]
        assert hinted.fixations[: len(before)] == before and hinted.correct >= trial.correct
        heeded.append(hinted != trial)
    assert sum(heeded) / 300 == pytest.approx(0.3, abs=0.07)
    constructive = Solver(3, heeds=1)
    assert constructive.hinted(constructive.trial(), 2.0).heeded_s is None
