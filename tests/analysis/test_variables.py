"""Variables from files and from tables of outcomes, as columns of trials.csv."""

import polars as pl
import pytest
from support.lab_files import FIXATIONS, SAMPLES, analysed, fixation_rows, sample_rows, write
from support.scripted import study

from streamgaze.analysis.collect import collect
from streamgaze.errors import InputError


def asc(*lines):
    """`GAZE` stands for a second of recording."""
    text, time_ms = "** CONVERTED FROM a.edf\n", 1000
    for line in lines:
        if line == "GAZE":
            text += f"START\t{time_ms} \tLEFT\tSAMPLES\n"
            text += "".join(f"{time_ms + 10 * n}\t300.0\t300.0\t900.0\t...\n" for n in range(100))
            text += f"END\t{(time_ms := time_ms + 1000)} \tSAMPLES\n"
        else:
            text += f"MSG\t{(time_ms := time_ms + 5)} {line}\n"
    return text


@pytest.mark.parametrize(
    "trial",
    [
        ("TRIALID {n}", "GAZE", "!V TRIAL_VAR level {level}", "TRIAL_RESULT 0"),
        ("TRIALID {n}", "!V TRIAL_VAR level {level}", "GAZE"),
        ("!V TRIAL_VAR level {level}", "TRIALID {n}", "GAZE", "TRIAL_RESULT 0"),
        ("TRIALID {n}", "GAZE", "TRIAL_RESULT 0", "!V TRIAL_VAR level {level}"),
        ("start_trial", "GAZE", "stop_trial", "var level {level}"),
        ("GAZE", "!V TRIAL_VAR level {level}"),
        ('start_trial {n} m level="{level}"', "GAZE", "end_trial"),
    ],
)
def test_a_logged_variable_belongs_to_its_own_trial(tmp_path, trial):
    levels = ["very easy", "hard", "hard"]
    lines = [line.format(n=n, level=level) for n, level in enumerate(levels) for line in trial]
    trials = analysed(write(tmp_path / "p.asc", asc("!V TRIAL_VAR list B", *lines)))[0]["trials"]
    assert trials.select("level", "list", "status").rows() == [(level, "B", "complete") for level in levels]


def test_a_plain_tables_columns_are_variables_if_they_hold_through_each_trial(tmp_path):
    rows = (fixation_rows("hard,007,1,=x,p,1,m") + fixation_rows("easy,008,2.5,,p,2,m")).splitlines()
    table = (
        "level,item,size,samples," + FIXATIONS.strip() + ",index\n" + "".join(f"{r},{n}\n" for n, r in enumerate(rows))
    )
    first = analysed(write(tmp_path / "p.csv", table), out=tmp_path / "o")[0]["trials"]
    columns = {"level": ["hard", "easy"], "item": ["007", "008"], "size": [1, 2.5], "variable_samples": ["=x", None]}
    assert first[:, -4:].to_dict(as_series=False) == columns
    assert analysed(tmp_path / "o")[0]["trials"][:, -4:].equals(first[:, -4:])


@pytest.fixture
def gaze(tmp_path):
    """Two people with two blocks of two trials."""
    trials = [(who, n, stimulus) for who in ("01", "02") for n, stimulus in zip((1, 2, 1, 2), "abcd", strict=True)]
    rows = (fixation_rows(f"{who},{n},{stimulus}.png") for who, n, stimulus in trials)
    return write(tmp_path / "gaze.csv", FIXATIONS + "".join(rows))


def rows_for(template, people=("01", "02"), order=range(4), first=1):
    cells = [{"who": who, "n": k % 2 + first, "s": "ABCD"[k], "k": k} for who in people for k in order]
    return "".join(template.format(**each) + "\n" for each in cells)


@pytest.mark.parametrize(
    "table",
    [
        "participant,trial,k\n" + rows_for("{who},{n},{k}"),
        "Results\n\nSubject;Trial;Stimulus;k\n" + rows_for("{who};{n};{s};{k},0", order=(3, 0, 2, 1)),
        "participant,stimulus,k\n" + rows_for("{who},images/{s}.jpg,{k}", order=(3, 2, 1, 0)),
        "stimulus,k\n" + rows_for("{s},{k}", people=[""]),
        "participant,session,trial,k\n" + rows_for("{who},001,{n},{k}"),
        "participant,trial,k\n"
        + "".join(f"{w},{t},{k}\n" for w in ("02", "01") for t, k in [("2 (2)", 3), ("1 (2)", 2), (1, 0), (2, 1)]),
    ],
    ids=["in order", "by stimulus too", "by stimulus", "conditions", "the task's session", "our keys"],
)
def test_outcomes_reach_their_own_trials(tmp_path, gaze, table):
    result, said = analysed(gaze, outcomes=write(tmp_path / "outcomes.csv", table))
    assert (result["trials"]["k"].to_list(), said) == ([0, 1, 2, 3] * 2, [])


@pytest.mark.parametrize("component", [False, True])
def test_psychopys_own_logs_are_outcomes(tmp_path, gaze, component):
    for who in ("01", "02"):
        own = [f"{name},1,0.0," if component else "" for name in ("1", "2", "1 (2)", "2 (2)")]
        head = "gaze.trial,gaze.session,gaze.loss," if component else ""
        log = f"\ufefflevel,trials.thisN,{head}key.corr,key.rt,participant,session,\n"
        log += f",,{',,,' * component},,{who},001,\n"
        log += "".join(f"hard,{k % 2},{own[k]}{k % 2},0.{k + 1},{who},001,\n" for k in range(4))
        write(tmp_path / f"data/{who}_task_2026.csv", log)
    result, said = analysed(gaze, outcomes=tmp_path / "data")
    assert (
        result["trials"].select("level", "key.corr", "key.rt").rows()
        == [("hard", k % 2, (k + 1) / 10) for k in range(4)] * 2
    )
    assert not said


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (rows_for("{who},{n},{k}", people=("1", "02")), "spell a participant differently: '01' and '1'"),
        (rows_for("{who},0{n},{k}"), "spell a trial differently: '1' and '01'"),
        (rows_for("{who},{n},{k}", first=0), "neighbour's row"),
        (rows_for("{who},{n},{k}", order=range(3)), "1 rows for participant '01' trial '2', and 2 such trials"),
        (rows_for("{who},{n},{k}", people=["x"]), "No outcome belongs to a trial"),
    ],
)
def test_outcomes_that_would_be_lost_or_misplaced_are_refused(tmp_path, gaze, table, cause):
    with pytest.raises(InputError, match=cause):
        analysed(gaze, outcomes=write(tmp_path / "outcomes.csv", "participant,trial,k\n" + table))


def test_what_stays_unmatched_is_named_with_its_near_matches(tmp_path, gaze):
    table = "participant,trial,k\n" + rows_for("{who},{n},{k}", people=("01", "p2")) + "01,9,0\n"
    said = " ".join(analysed(gaze, outcomes=write(tmp_path / "outcomes.csv", table))[1])
    assert "Near matches: '02' and 'p2'" in said and "trial '9'" in said and "for 4 of the trials: 02 trial 1" in said


def test_a_trial_that_was_run_again_gets_the_outcome_and_the_abandoned_one_none(tmp_path):
    statuses = [(1, "abandoned"), (1, "complete"), (2, "complete")]
    path = write(
        tmp_path / "p.csv", "status," + FIXATIONS + "".join(fixation_rows(f"{s},p,{n},m{s}") for n, s in statuses)
    )
    outcomes = pl.DataFrame({"participant": "p", "trial": [1, 2], "correct": ["yes", "no"]})
    assert analysed(path, outcomes=outcomes)[0]["trials"]["correct"].to_list() == [None, 1, 0]
    with pytest.warns(match="abandoned"):
        assert [t.info.variables for t in collect(path, outcomes=outcomes).viewings] == [{"correct": 1}, {"correct": 0}]


def test_triggers_see_the_variables_of_an_outcomes_table(tmp_path):
    ruled = study(triggers={"t": {"when": {"variable": "level", "equals": "hard"}}})
    path = write(tmp_path / "p.csv", SAMPLES + sample_rows("p,1,m") + sample_rows("p,2,m", 4))
    result, said = analysed(path, ruled, outcomes=pl.DataFrame({"trial": [1, 2], "level": ["easy", "hard"]}))
    assert (result["triggers"]["trial"].to_list(), said) == (["2"], [])
    assert "tests the variable 'level', which was not given" in analysed(path, ruled)[1][0]


def test_a_variable_survives_empty_cells_and_slips_of_case(tmp_path):
    cells = ["Hard,", "hard ,", "NA,", "hard,1", "easy,", ",", "easy,0", "easy,"]
    rows = (fixation_rows("p,1,m", places="abab") + fixation_rows("p,2,m", places="abab")).splitlines(keepends=True)
    path = write(tmp_path / "p.csv", "level,correct," + FIXATIONS + "".join(map("{},{}".format, cells, rows)))
    assert analysed(path)[0]["trials"].select("level", "correct").rows() == [("Hard", 1), ("easy", 0)]


@pytest.mark.parametrize("gaze", [{}, {"duration_ms": 5}])
def test_a_long_table_has_the_same_variables_as_a_short_one(tmp_path, monkeypatch, gaze):
    monkeypatch.setattr("streamgaze.formats.text.BLOCK_CHARS", 3000)
    monkeypatch.setattr("streamgaze.formats.tables.dialect_table._ROWS_FOR_VARIABLES", 100)
    rows = [
        {"trial": n // 70, "onset_ms" if gaze else "time_ms": 10 * n, "x_px": 300, "y_px": 300, **gaze}
        | {"answer": n // 70 if n % 70 == 69 else None, "mouse_x": n if n > 500 else 0}
        for n in range(700)
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "long.csv")
    trials = analysed(tmp_path / "long.csv")[0]["trials"]
    assert trials["answer"].to_list() == list(range(10)) and "mouse_x" not in trials.columns
