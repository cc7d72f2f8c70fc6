"""Failed validations, rehearsals and exclusions stay with their trials, wherever those go. The gaze is scripted."""

import os
import time

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support.lab_files import SAMPLES, analysed, sample_rows, write
from support.recorded import MOUSE, REPLAY, SIMULATOR, record
from support.scripted import gaze, only, study

import streamgaze as sg
from streamgaze.analysis.collect import collect
from streamgaze.analysis.history import history_of
from streamgaze.commands import (
    EndSession,
    EndTrial,
    EndValidation,
    ExcludeTrial,
    Finish,
    History,
    MeasureTarget,
    SetParticipant,
    StartTrial,
    StartValidation,
)
from streamgaze.errors import DataWarning
from streamgaze.events import TrialResult
from streamgaze.formats.xdf.amending import add_command
from streamgaze.replay.plan import Plan


def trial(start_s, name=None):
    rows = gaze(("a", 0.5), ("b", 0.5), ("c", 1), start_s=start_s)
    return StartTrial(start_s, name), EndTrial(start_s + 1.5), rows


def validation(start_s, off_px, correct=False):
    commands = StartValidation(start_s, [(960, 540)], correct), MeasureTarget(start_s + 1.5, 960, 540)
    return *commands, EndValidation(start_s + 1.6), gaze(((960 + off_px, 540), 2), start_s=start_s)


def session(path, person, *items, **options):
    return record(path, SetParticipant(0, person, path.stem), *items, Finish(0), **options)


def test_trials_after_a_failed_validation_are_named_in_every_job(tmp_path):
    items = *trial(0), *validation(2, 76), *trial(4), *trial(6), *validation(8, 19), *trial(10)
    path = session(tmp_path / "s.xdf", "Ada", *items)
    result, warnings = analysed(path, out=tmp_path / "out")
    errors_deg, problems = result["trials"].select("validation_deg", "validation_problem")
    assert errors_deg.to_list() == [None, *(pytest.approx(deg, abs=0.02) for deg in (2, 2, 0.5))]
    assert problems.is_not_null().to_list() == [False, True, True, False]
    [warning] = warnings
    assert "2 of 4 trials (Ada trial 2, Ada trial 3)" in warning and "failed" in warning
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "Validations" in page and f"failed: the mean error is {errors_deg[1]:.2f}°" in page
    for data in path, tmp_path / "out/fixations.csv":
        with pytest.warns(DataWarning, match="Ada trial 2, Ada trial 3"):
            assert len(collect(data).viewings) == 4


def test_a_validation_belongs_to_its_own_participant(tmp_path):
    items = *validation(0, 76), *trial(2), SetParticipant(4, "Grace", "second"), *trial(4)
    result, _ = analysed(session(tmp_path / "s.xdf", "Ada", *items))
    assert result["trials"]["validation_problem"].is_not_null().to_list() == [True, False]


@pytest.mark.parametrize(("desc", "source"), [(REPLAY, "a replay"), (SIMULATOR, "the simulator"), (MOUSE, "the mouse")])
def test_a_rehearsal_is_never_mixed_with_people_or_taken_as_their_history(tmp_path, desc, source):
    rehearsal = session(tmp_path / "rehearsal.xdf", "Ada", *trial(50), *trial(52), desc=desc)
    assert len(analysed(tmp_path)[0]["trials"]) == 2
    assert history_of("Ada", [rehearsal], study())[1:] == (0, [])
    real = session(tmp_path / "real.xdf", "Ada", *trial(0))
    result, [warning] = analysed(tmp_path)
    assert result["trials"]["session"].to_list() == ["real"] and source in warning and "rehearsal.xdf" in warning
    assert history_of("Ada", [rehearsal, real], study())[1:] == (1, [])


def test_a_replay_keeps_the_exclusions(tmp_path):
    live = (
        ExcludeTrial(4, "s", "x", "asleep"),
        ExcludeTrial(4, "s", "x (2)", "oops"),
        ExcludeTrial(4, "s", "x (2)", None),
    )
    path = session(tmp_path / "s.xdf", "Ada", *trial(0, "x"), *trial(2, "x"), *live, *trial(4, "y"), *trial(6, "z"))
    add_command(path, ExcludeTrial(0, "s", "y", "talked"))
    results = only(Plan().events(sg.open_recording(path), study()), TrialResult)
    statuses = ["excluded", "complete", "excluded", "complete"]
    assert [result.status for result in results] == analysed(path)[0]["trials"]["status"].to_list() == statuses


def test_an_analysis_reads_back_with_its_empty_trials_and_their_starts(tmp_path):
    rows = (
        sample_rows("p1,1,s", 100, lost=1) + sample_rows("p1,2,s", 104, lost=0.2) + sample_rows("p1,3,s", 108, lost=1)
    )
    rows += sample_rows("p2,1,s", 200, lost=1) + sample_rows("p3,1,s", 300, lost=0.2)
    before, _ = analysed(write(tmp_path / "gaze.csv", SAMPLES + rows), out=tmp_path / "out")
    after, _ = analysed(tmp_path / "out/fixations.csv")
    assert before["trials"]["status"].to_list() == ["no_gaze", "complete", "no_gaze", "no_gaze", "complete"]
    key = ["participant", "session", "trial", "stimulus", "status"]
    for name, columns in ("trials", ["start_ms", "duration_ms"]), ("aoi_measures", ["dwell_ms", "time_to_first_ms"]):
        assert_frame_equal(
            *(r[name].select(*key, *columns) for r in (after, before)), check_row_order=False, abs_tol=0.01
        )
    pl.read_csv(tmp_path / "out/fixations.csv").filter(participant="p1").write_csv(tmp_path / "out/fixations.csv")
    assert "p3" not in analysed(tmp_path / "out/fixations.csv")[0]["trials"]["participant"]  # removed by hand
    assert not any("pursuit" in warning for warning in after.warnings)
    write(tmp_path / "out/followed.csv", "participant,trial\np1,2\n")
    assert any("lacks the pursuit" in warning for warning in analysed(tmp_path / "out/fixations.csv")[1])


def test_only_a_restart_in_the_same_sitting_carries_a_correction_over(tmp_path):
    path = session(tmp_path / "s.xdf", "Ada", *validation(0, 60, correct=True))
    left = session(tmp_path / "t.xdf", "Ada", *validation(0, 60, correct=True), EndSession(2))
    history = history_of("Ada", [path], study(), "main")[0]
    assert history.correction == pytest.approx((1, 1, -60, 0), abs=0.3) and "failed" in history.accuracy_problem
    validated = session(tmp_path / "u.xdf", "Ada", *validation(0, 0), history, *trial(2))
    result, warnings = analysed(validated)  # what has been measured since the restart wins
    assert result["fixations"].filter(aoi="a")["x_px"].item() == pytest.approx(300, abs=1) and not warnings
    assert history_of("Ada", [path], study(), "other") == history_of("Ada", [left], study(), "main")
    os.utime(path, (time.time() - 3600,) * 2)
    history = history_of("Ada", [path], study(), "main")[0]
    assert (history.correction, history.accuracy_problem) == (None, None)


def test_a_what_if_counts_a_persons_firings_over_all_their_sessions(tmp_path):
    limited = study(triggers={"hint": {"when": {"dwell": "a", "after_s": 0.2}, "max_per_participant": 3}})
    first = session(tmp_path / "1.xdf", "Ada", *trial(0), *trial(2))
    second = session(tmp_path / "2.xdf", "Ada", History(0, firings={"hint": 3}), *trial(50), *trial(52))
    assert analysed([second, first], limited)[0]["triggers"]["session"].to_list() == ["1", "1", "2"]
    assert analysed(second, limited)[0]["triggers"].is_empty()  # the recording says what came before it
    rows = "".join(sample_rows(f"{day},p{p},{n},s", 8 * n, "ab") for day in (1, 2) for p in (1, 2) for n in (1, 2))
    fired = analysed(write(tmp_path / "days.csv", f"session,{SAMPLES}{rows}"), limited)[0]["triggers"]
    assert fired.select("participant", "session").rows() == [(p, day) for p in ("p1", "p2") for day in "112"]
