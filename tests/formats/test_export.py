import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from support.exports import SAMPLES, write
from support.read_items import SCREEN, opened, points

import streamgaze as sg
from streamgaze.analysis import timeline
from streamgaze.cli import main
from streamgaze.commands import EndTrial, StartTrial
from streamgaze.data import Samples
from streamgaze.errors import DataWarning, FileFormatError, InputError, OutputError
from streamgaze.fixtures import MATRICES
from streamgaze.formats.vendors.asc import AscRecording

STUDY = "[screen]\n" + "".join(f"{key} = {value}\n" for key, value in SCREEN.items()) + '[aois]\nfile = "aois.csv"\n'
AOIS = "name,x,y,width,height\nleft,300,300,400,400\n=right,1200,300,400,400\n"
FIXATIONS = "participant,trial,level,onset_ms,duration_ms,x_px,y_px\n" + "".join(
    f"f1,{trial},{trial + 4},{100 + 300 * n},200,{(500, 1400)[n % 2]},500\n" for trial in (1, 2) for n in range(3)
)


def gaze(person, session="day 2026-03-04", restarts=False):
    """Two trials of two eyes at 100 Hz: 0.4 s left, a blink, and 0.4 s right. The clock counts from 1970."""
    x = np.r_[[500.0] * 40, [np.nan] * 10, [1400.0] * 40]
    trials = [
        {"participant": person, "session": session, "trial": f"t{n}", "stimulus": r"C:\Users\jo\cat.png"}
        | {"time_ms": 1.7e12 + 10 * np.arange(90) + 2000 * n * (not restarts), "x_px": x - 2, "y_px": 500.25}
        | {"right_x_px": x + 2, "right_y_px": 500.25, "pupil": 3.5, "right_pupil": 3.7}
        | {"level": n, "word": 'a\t"b"', "duration": 1.5, "age": 23, "contact": "jo@example.org"}
        | {"Matrikel": 4711815, "condition": "easy", "correct": 1}
        for n in (1, 2)
    ]
    return pl.concat(pl.DataFrame(trial, nan_to_null=True) for trial in trials)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, STUDY, "study.toml")
    write(tmp_path, AOIS, "aois.csv")
    return tmp_path


@pytest.mark.parametrize("restarts", [False, True])
def test_each_sample_has_its_trial_aoi_and_event(lab, restarts, monkeypatch):
    monkeypatch.setattr(timeline, "BLOCK", 64)
    table = pl.read_parquet(sg.export(gaze("p1", restarts=restarts), "study.toml", out="s.parquet").path)
    runs = table.select(pl.struct("trial", "aoi", "event").rle()).to_series().to_list()
    expected = [(40, "left", "fixation"), (10, None, "blink"), (40, "=right", "fixation")]
    assert [(run["len"], *run["value"].values()) for run in runs] == [
        (count, trial, *labels) for trial in ("t1", "t2") for count, *labels in expected
    ]
    first = table.select("x_px", "left_x_px", "right_x_px", "left_pupil", "right_pupil", "status").row(0)
    assert first == (500, 498, 502, 3.5, 3.7, "complete")


def test_samples_add_up_to_the_dwell_of_a_recording_of_ours(lab):
    path = MATRICES / "constructive.xdf"
    table, result = (
        pl.read_csv(sg.export(path, out="s.csv").path, schema_overrides={"trial": pl.String}),
        sg.analyze(path),
    )
    step_ms = table["time_ms"].diff().median()
    counted = (
        table.group_by("trial", "aoi")
        .len()
        .join(result["aoi_measures"].filter(pl.col("dwell_ms") > 0), ["trial", "aoi"], "right")
    )
    assert len(counted) > 20
    assert ((counted["len"].fill_null(0) * step_ms - counted["dwell_ms"]).abs() <= step_ms * counted["visits"]).all()


@pytest.mark.parametrize("name", ["s.csv", "s.tsv.gz", "s.parquet"])
def test_a_samples_table_reads_back(lab, name):
    data = [gaze("=p1"), gaze("p2", restarts=True).with_columns(pl.col("x_px") + 9)]
    sg.export(data, "study.toml", out=name)
    assert_frame_equal(sg.analyze(name, "study.toml")["fixations"], sg.analyze(data, "study.toml")["fixations"])
    assert name != "s.csv" or "\n'=p1," in (lab / name).read_text()


def test_a_clock_that_jumps_back_within_a_trial_mislabels_nothing(lab, monkeypatch):
    def at(x_px, start_s):
        return Samples(start_s + np.arange(100) / 100, np.full(100, x_px), np.full(100, 500.0))

    given = [StartTrial(5.0, "a"), at(500.0, 5.0), at(1400.0, 4.5), EndTrial(5.3), at(500.0, 5.5)]
    monkeypatch.setattr(AscRecording, "items", lambda self: iter(given))
    path = write(lab, "MSG 0 a\n0 1.0 1.0 1.0\n", "p1.asc")
    with pytest.warns(DataWarning, match="out of order"):
        table = pl.read_parquet(sg.export(path, "study.toml", out="s.parquet").path)
        sg.export(path, "study.toml", out="bids")
    inside = table.drop_nulls("aoi").group_by("aoi", "trial", "x_px").len().sort("x_px").rows()
    assert inside == [("left", "a", 500, 100), ("=right", "a", 1400, 79)]
    assert sg.analyze("bids", "study.toml")["trials"].select("trial", "samples").rows() == [("a", 179)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A data set from every kind of recording, and what it was made from."""
    folder = tmp_path_factory.mktemp("exported")
    study = write(folder, STUDY, "study.toml")
    write(folder, AOIS, "aois.csv")
    data = [
        pl.concat([gaze("Zoë 1"), gaze("Zoë 1", "later", restarts=True)]),
        gaze("zoe_1").drop("right_x_px", "right_y_px", "right_pupil"),
        write(folder, FIXATIONS, "fixations of Jo.csv"),
        write(folder, "participant,trial,aoi\nq1,1,left\nq1,1,\nq1,1,=right\n", "sequences.csv"),
        write(folder, "participant,trial,x_px,y_px\nq2,1,500,500\nq2,1,,\nq2,1,1400,500\n", "positions.csv"),
        write(folder, "participant,trial,aoi,visits,dwell_ms\nm1,1,left,2,350\nm1,1,=right,0,0\n", "measures.csv"),
        write(folder, "participant,signal,response\nr1,1,1\nr1,0,1\nr2,1,0\n", "responses.csv"),
    ]
    with pytest.warns(DataWarning, match=r"are left out: Matrikel, age, contact\..*--keep"):
        return sg.export(data, study, out=folder / "bids", task="look", keep=["word", "duration"]).path, data, study


@pytest.mark.not_on_wine
def test_the_standards_own_validator_accepts_the_data_set(exported):
    pytest.importorskip("bids_validator_deno")
    command = [Path(sys.executable).with_name("bids-validator-deno"), exported[0], "--json", "--max-rows=-1"]
    issues = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)["issues"]["issues"]
    assert [issue for issue in issues if issue["severity"] == "error"] == []
    assert [i["code"] for i in issues if not re.search("RECOMMENDED|AUTHORS", i["code"])] == []


def test_bids_reads_back_with_its_trials_variables_and_fixations(exported):
    folder, data, study = exported
    before, after = sg.analyze(data, study), sg.analyze(folder, study)
    for name, columns in {
        "trials": ["participant", "trial", "status", "fixations", "samples", "level"],
        "fixations": ["participant", "trial", "x_px", "y_px", "aoi", "pupil", "duration_ms"],
        "aoi_measures": ["participant", "trial", "aoi", "dwell_ms", "time_to_first_ms"],
        "learners": ["participant", "n_responses", "measure", "value"],
    }.items():
        assert len(before[name])
        assert_frame_equal(
            after[name].select(columns), before[name].select(columns), check_row_order=False, abs_tol=0.01
        )
    assert (folder / "sub-q2/ses-1/beh/sub-q2_ses-1_task-look_beh.tsv").read_text().count("\t1400.0\t500.0\t") == 1
    own = (
        after["trials"]
        .filter(participant="Zoë 1")
        .select("stimulus", "word", "variable_duration", "condition", "correct")
    )
    assert own.rows() == [("cat.png", 'a "b"', 1.5, "easy", 1)] * 4


def test_bids_has_no_personal_detail_beyond_the_id(exported):
    names, content = [], ""
    for path in filter(Path.is_file, exported[0].rglob("*")):
        names.append(path.name)
        content += (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    assert not re.search(r"2026|17000|\bjo\b|Jo\b|Users|\bage\b|later|4711815", content + " ".join(names))
    assert (
        "sub-Zoe1_ses-2_task-look_recording-eye2_physio.tsv.gz" in names
        and "sub-zoe1x1_ses-1_task-look_events.tsv" in names
    )


def test_bids_names_the_one_eye_and_the_pupils_unit(lab):
    content = SAMPLES["EyeLink ASC"].replace("PRESCALER", "PUPIL|AREA\nPRESCALER")
    sg.export(write(lab, content, "p1.asc"), "study.toml", out="bids")
    recording = opened(lab / "bids/sub-p1/beh/sub-p1_task-gaze_recording-eye1_physio.tsv.gz")
    assert (recording.eye, recording.pupil_unit) == ("right", opened(lab / "p1.asc").pupil_unit)
    assert points(list(recording.items())) == [(480, 270), None, (960, 540)]


def test_someone_who_goes_by_the_time_of_their_visit_is_renamed(lab):
    gaze("").drop("participant", "age", "contact", "Matrikel", "word", "duration").write_csv("2026-03-04_1530.csv")
    sg.export("2026-03-04_1530.csv", "study.toml", out="bids")
    assert (lab / "bids/participants.tsv").read_text().splitlines()[1] == "sub-unnamed1\tunnamed1"


def test_an_export_overwrites_nothing_and_a_failed_one_leaves_nothing(lab):
    before = sorted(lab.iterdir())
    for out, error, cause in [
        ("aois.csv", OutputError, "exists"),
        (".", OutputError, "exists"),
        ("s.xlsx", OutputError, "a folder for BIDS, or a .csv"),
        ("s.csv", FileFormatError, "has fixations and no samples. Export it as BIDS"),
    ]:
        with pytest.raises(error, match=cause):
            sg.export(pl.read_csv(FIXATIONS.encode()), "study.toml", out=out)
    with pytest.raises(InputError, match="letters and digits"):
        sg.export(gaze("p1"), "study.toml", out="bids", task="my task")
    assert sorted(lab.iterdir()) == before


def test_the_command_names_a_bad_file_and_exports_the_rest(lab):
    gaze("p1").write_csv("p1.csv")
    write(lab, "time_ms,x_px,y_px\n0,a,b\n", "bad.csv")
    done = CliRunner().invoke(main, "export p1.csv bad.csv --study study.toml --out s.csv")
    assert done.exit_code == 1 and "bad.csv" in done.stderr and "180 samples" in done.stdout


def test_a_variable_is_kept_by_name_and_a_wrong_name_is_refused(lab):
    with pytest.raises(InputError, match="Did you mean age"):
        sg.export(gaze("p1"), "study.toml", out="bids", keep=["aeg"])
    gaze("p1").write_csv("p1.csv")
    ran = CliRunner().invoke(main, "export p1.csv --study study.toml --out bids --keep age")
    events = pl.read_csv(next(lab.glob("bids/**/*_events.tsv")), separator="\t")
    assert ran.exit_code == 0 and events["age"].to_list() == [23, 23] and "Matrikel" not in events.columns
