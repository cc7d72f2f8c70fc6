"""Whose each trial is, over all the files of a job."""

import shutil

import polars as pl
import pytest
from support.lab_files import FIXATIONS, SAMPLES, analysed, fixation_rows, keys, sample_rows, write
from support.scripted import study

import streamgaze as sg
from streamgaze.analysis.collect import collect
from streamgaze.errors import DataWarning, FileFormatError
from streamgaze.fixtures import MATRICES
from streamgaze_drivers.simulator import Solver


@pytest.mark.parametrize("starts_s", [(0, 4, 8, 12), (0, 0, 0, 0), (0, 4, 0, 4)], ids=["file", "trial", "block"])
@pytest.mark.parametrize(("head", "rows"), [(SAMPLES, sample_rows), (FIXATIONS, fixation_rows)])
def test_numbers_that_restart_give_unique_keys_and_analyze_reads_its_own_tables(tmp_path, starts_s, head, rows):
    blocks = "".join(rows(f"p,{n},m", start_s) for n, start_s in zip((1, 2, 1, 2), starts_s, strict=True))
    result, said = analysed(write(tmp_path / "b.csv", head + blocks), out=tmp_path / "o")
    assert (keys(result), said) == ([("p", "1", name) for name in ("1", "2", "1 (2)", "2 (2)")], [])
    assert keys(analysed(tmp_path / "o/fixations.csv")[0]) == keys(result)


def test_a_table_that_was_sorted_by_time_across_its_trials_is_still_refused(tmp_path):
    rows = (fixation_rows("p,1,m") + fixation_rows("p,2,m")).splitlines(keepends=True)
    path = write(tmp_path / "b.csv", FIXATIONS + "".join(sorted(rows, key=lambda row: float(row.split(",")[3]))))
    with pytest.raises(FileFormatError, match="are not together"):
        analysed(path)


def test_a_column_of_sessions_is_part_of_the_key(tmp_path):
    rows = "".join(fixation_rows(f"{session},{who},1,m") for session, who in ["ap", "bp", "aq", "cp"])
    result, said = analysed(write(tmp_path / "b.csv", "Session," + FIXATIONS + rows))
    assert (keys(result), said) == ([("p", "a", "1"), ("p", "b", "1"), ("p", "c", "1"), ("q", "a", "1")], [])


def test_a_trial_column_that_is_always_1_is_numbered(tmp_path):
    rows = "".join(sample_rows(f"p,1,{stimulus}", 4 * n) for n, stimulus in enumerate("aba"))
    assert analysed(write(tmp_path / "b.csv", SAMPLES + rows))[0]["trials"]["trial"].to_list() == ["1", "2", "3"]


@pytest.mark.parametrize(
    "starts_s",
    [{"day2": 900, "day10": 0}, {"morning": 0, "evening": 900}, {"x/p": 0, "a/p": 900}, {"r9": 2e9, "r1": 2e9 + 99}],
)
def test_one_person_in_several_files_is_one_person_in_time_order(tmp_path, starts_s):
    paths = [
        write(tmp_path / f"{name}.csv", FIXATIONS + fixation_rows("p,1,m", start_s))
        for name, start_s in starts_s.items()
    ]
    result, said = analysed(sorted(paths))
    assert keys(result) == [("p", name, "1") for name in starts_s]
    assert "If these are different people" in said[0]
    with pytest.warns(DataWarning):
        assert [trial.info.key for trial in collect(sorted(paths), study()).viewings] == keys(result)


def test_a_person_is_pooled_over_their_files(tmp_path):
    def solved(trial):
        gaze = Solver(1, "elimination").trial(trial).gaze(60)
        columns = {"time_ms": 1000 * (gaze.time_s + 100 * trial), "x_px": gaze.x_px, "y_px": gaze.y_px}
        return pl.DataFrame({"participant": "p", "trial": trial, **columns})

    apart, said = analysed([solved(3), pl.concat([solved(1), solved(2)])], MATRICES / "study.toml")
    together = sg.analyze(pl.concat(map(solved, (1, 2, 3))), MATRICES / "study.toml")
    pooled = apart["participant_scores"].filter(label="elimination")
    assert (pooled["n_trials"].to_list(), said) == ([1, 2, 3], [])
    expected = together["participant_scores"]["probability"].to_list()
    assert apart["participant_scores"]["probability"].to_list() == pytest.approx(expected, abs=0.02)
    assert "3 of table_1" in apart._repr_html_()


def test_a_learners_responses_are_counted_over_their_files(tmp_path):
    late, early = (f"participant,signal,response\np,1,{answer}\np,0,0\n" for answer in (1, 0))
    paths = [write(tmp_path / "day10.csv", late), write(tmp_path / "day9.csv", early)]
    rows = analysed(paths)[0]["learners"].filter(measure="mean_correct").select("session", "n_responses", "value")
    assert rows.rows() == [("day9", 1, 0), ("day9", 2, 0.5), ("day10", 3, pytest.approx(2 / 3)), ("day10", 4, 0.75)]
    assert [each.response for each in collect(paths).responses["p"]] == [False, False, True, False]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("second", ["our fixations", "another detector's", "a copy", "the same path"])
def test_the_same_data_twice_counts_once(tmp_path, named, second):
    rows = sample_rows("p,1,m") + sample_rows("p,2,m", 4)
    raw = write(tmp_path / "in/p01.csv", (SAMPLES if named else SAMPLES.replace("participant", "site")) + rows)
    alone = analysed(raw, out=tmp_path / "o")[0]
    if second == "our fixations":
        shutil.copy(tmp_path / "o/fixations.csv", tmp_path / "in")
    elif second == "another detector's":
        table = alone["fixations"].with_columns(pl.col("x_px") + 9, pl.col("onset_ms") + 20, pl.col("duration_ms") - 50)
        table.drop("session", "status", *([] if named else ["participant"])).write_csv(tmp_path / "in/events.csv")
    elif second == "a copy":
        shutil.copy(raw, tmp_path / "in/p01 - Copy.csv")
    both, said = analysed([tmp_path / "in", raw])
    assert all(both[name].equals(alone[name]) for name in alone.tables)
    assert ["count once" in note for note in said] == ([] if second == "the same path" else [True])


def test_gaze_that_is_only_alike_is_not_taken_for_a_copy(tmp_path):
    write(tmp_path / "p1.csv", SAMPLES + sample_rows("p,1,m"))
    write(tmp_path / "p2.csv", SAMPLES + sample_rows("p,1,m"))
    write(tmp_path / "p3.csv", FIXATIONS + fixation_rows("p,1,m", places="cbcbcacb"))
    write(tmp_path / "p4.csv", FIXATIONS + fixation_rows("q,1,m"))
    assert len(analysed(tmp_path)[0]["trials"]) == 4


def test_names_that_differ_only_in_spelling_are_pointed_out(tmp_path):
    path = write(tmp_path / "b.csv", FIXATIONS + fixation_rows("P01,1,m") + fixation_rows("p1,1,m"))
    assert "'P01' and 'p1'" in analysed(path)[1][0]


@pytest.mark.parametrize(
    ("shown", "tabled"),
    [
        (["m.png", "M", "pictures/m.jpg", "n"], ["m.png"] * 3 + ["n"]),
        (["easy/1.png", "hard/1.png", "easy/2.png", "hard/2.png"], None),
    ],
)
def test_a_stimulus_has_one_spelling_in_the_tables(tmp_path, shown, tabled):
    rows = "".join(fixation_rows(f"p,{n},{stimulus}") for n, stimulus in enumerate(shown))
    assert analysed(write(tmp_path / "b.csv", FIXATIONS + rows))[0]["trials"]["stimulus"].to_list() == (tabled or shown)
