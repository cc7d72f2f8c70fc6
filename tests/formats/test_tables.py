import gzip

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.exports import write
from support.read_items import SCREEN, column, flat, items, opened, points, trials

from streamgaze.commands import EndTrial, Finish, Respond, SetParticipant, StartTrial
from streamgaze.errors import FileFormatError, OutputError, StudyError
from streamgaze.formats import text
from streamgaze.formats.tables import blocks as rows
from streamgaze.formats.tables import read_labels, write_table
from streamgaze.formats.tables.outcomes import read_outcomes
from streamgaze.settings.reading import FileSettings

CLEAN = "participant,trial,time_ms,x_px,y_px\n007,1,0,10.5,20\n007,1,10,,\n007,2,0,1250.25,40\n"
SEMICOLONS = CLEAN.replace(",", ";")
HEAD, BODY = CLEAN.split("\n", 1)
SAME = {
    "tabs": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("10.5", '"10,5"').replace("1250.25", '"1250,25"'),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "names as words": "Participant ,TRIAL,Time (ms),X [px],y-px\n" + BODY,
    "a title": f'My study, day "1\nsep=,\n\n{CLEAN}',
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace(" 20", ' "20"'),
    "two files joined": CLEAN.replace("007,2", f"{HEAD}\n007,2"),
    "trials from pandas": CLEAN.replace(",1,", ",1.0,"),
    "a total": CLEAN + "Total,3,10,1260.75,60\n",
    "words for missing": CLEAN.replace(",,", ",NA,n/a"),
    "more columns": CLEAN.replace("y_px", "y_px,remark,")
    .replace("20\n", '20,"a,\nb",\n')
    .replace("10,,\n", "10,,,c\n"),
}
REFUSED = {
    "a word": (CLEAN.replace("10.5", "about 10"), r"line 2: x 'about 10' is not a plain number"),
    "no time": (CLEAN.replace("1,10,,", "1,,5,5"), "line 3: time is missing"),
    "bare decimal commas": (CLEAN.replace(".", ","), "line 2.*beyond the last column"),
    "thousands and decimals": (SEMICOLONS.replace("10.5", "10,5").replace("1250.25", "1.250"), "thousands"),
    "thousands or decimals": (SEMICOLONS.replace("10.5", "10").replace("1250.25", "1,250"), "decimal_comma"),
    "a column twice": (CLEAN.replace("trial", "X px"), "several columns named"),
    "no units": (CLEAN.replace("_ms", ""), r"\[files.columns\]"),
    "half an eye": (CLEAN.replace("trial", "right_x_px"), "no y"),
    "mixed trials": (CLEAN + "007,1,20,1,1\n", "trial 1 are not together"),
    "merged cells": (CLEAN.replace("007,2", ",2"), "some rows only"),
    "unsorted fixations": ("onset_ms,duration_ms,x_px,y_px\n90,5,1,1\n80,5,1,1\n", "go back in time"),
    "a misnamed column": ("onset,duration_ms,x_px,y_px,aoi\n0,5,1,1,a\n", "no format"),
    "an unclear answer": ("signal,response\n1,2\n", "line 2: response '2' is neither"),
    "stray quotes": ('trial|aoi\n1|"Hello\n1|there\n1|you"\n', "line 2 has an unclosed quote"),
    "two spellings": ("trial,stimulus,aoi\n1,Cat,a\n1,cat,b\n", "'Cat' and 'cat'"),
    "seconds as ms": ("time_ms,x_px,y_px\n" + "".join(f"{n / 60},1,1\n" for n in range(20)), "another unit"),
    "nothing": ("\n", "is empty"),
    "a workbook": ("PK\x03\x04", "damaged or locked workbook"),
}


def test_a_table_of_samples_is_framed_for_the_engine(tmp_path):
    assert flat(items(write(tmp_path, CLEAN))) == [
        *(SetParticipant(0, "007"), StartTrial(0, "1"), (0, 10.5, 20, *[None] * 5), (0.01, *[None] * 7)),
        *(EndTrial(0.02), Finish(0.02)),
        *(StartTrial(0, "2"), (0, 1250.25, 40, *[None] * 5), EndTrial(0.001), Finish(0.001)),
    ]


@pytest.mark.parametrize("name", SAME)
def test_a_table_as_people_save_it_reads_as_a_clean_one(tmp_path, name):
    assert flat(items(write(tmp_path, SAME[name]))) == flat(items(write(tmp_path, CLEAN)))


@pytest.mark.parametrize("name", REFUSED)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(FileFormatError, match=cause):
        items(write(tmp_path, content))


def test_the_study_settles_a_comma_and_an_encoding(tmp_path):
    path = write(tmp_path, REFUSED["thousands or decimals"][0])
    assert points(items(path, files={"decimal_comma": True}))[-1] == (1.25, 40)
    path.write_text(CLEAN.replace("007", "Łucja"), encoding="cp1250")
    assert trials(items(path, files={"encoding": "cp1250"}))[0][0] == "Łucja"


def test_gzip_and_parquet_are_known_by_their_content(tmp_path, monkeypatch):
    clean, other = flat(items(write(tmp_path, CLEAN))), tmp_path / "other"
    other.write_bytes(gzip.compress(CLEAN.encode()))
    assert flat(items(other)) == clean
    other.write_bytes(other.read_bytes()[:-12])
    with pytest.raises(FileFormatError, match="Copy or export it again"):
        items(other)
    monkeypatch.setattr(rows, "PARQUET_ROWS", 1)
    pl.read_csv(CLEAN.encode(), schema_overrides={"participant": pl.Categorical}).write_parquet(other)
    assert flat(items(other)) == clean


@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 0, 1]), st.sampled_from([10, 10, 0, -5, -900])), max_size=25),
    st.integers(1, 60),
)
@pytest.mark.not_on_wine
def test_any_size_of_block_gives_the_same_items(tmp_path_factory, steps, block_chars):
    content, trial, time_ms = "trial,time_ms,x_px,y_px,remark\n", 1, 0
    for next_trial, step_ms in steps:
        trial, time_ms = trial + next_trial, time_ms + step_ms
        content += f'{trial},{time_ms},1,2,"a\nb"\n'
    path = write(tmp_path_factory.mktemp("blocks"), content)
    whole = flat(items(path))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_CHARS", block_chars)
        assert flat(items(path)) == whole
    assert sum(isinstance(row, tuple) for row in whole) == len(steps)


def test_trials_on_one_clock_have_no_finish_between_them(tmp_path):
    read = items(write(tmp_path, "trial,time_ms,x_px,y_px\na,0,1,1\na,10,1,1\nb,15,1,1\n,25,1,1\n"))
    assert [item for item in flat(read) if not isinstance(item, tuple)][1:-1] == [
        *(StartTrial(0, "a"), EndTrial(0.015), StartTrial(0.015, "b"), EndTrial(0.016))
    ]


def test_without_ids_a_file_is_its_own_participant_and_a_new_clock_a_new_trial(tmp_path):
    content = "time_ms,x_px,y_px,right_x_px,right_y_px,pupil,distance_mm\n" + "0,1,2,3,4,5,600\n900,,,3,4,0,\n" * 2
    read = items(write(tmp_path, content, "ann.csv"))
    assert trials(read) == [("ann", "1", None, 2), ("ann", "2", None, 2)]
    assert flat(read)[2:4] == [(0, 1, 2, 3, 4, 5, 600, None), (0.9, None, None, 3, 4, None, None, None)]


@pytest.mark.parametrize(("second_ms", "starts_s"), [(120, [0, 0]), (5000, [0.15, 5])])
def test_trials_of_fixations_start_at_zero_where_onsets_restart(tmp_path, second_ms, starts_s):
    content = f"trial,onset_ms,duration_ms,aoi\n1,150,200,a\n1,400,100,\n2,{second_ms},100,007\n"
    read = items(write(tmp_path, content))
    assert [item.time_s for item in read if isinstance(item, StartTrial)] == starts_s
    assert column(read, "aoi") == ["a", None, "007"]


def test_a_participant_named_by_a_file_from_macos_is_spelt_as_in_a_table(tmp_path):
    assert opened(write(tmp_path, "aoi\na\n", "Jose\u0301.csv")).participant == "Jos\u00e9"


def test_sequences_and_responses(tmp_path):
    read = items(write(tmp_path, "participant,trial,aoi\np,1,a\np,1,b\nq,1,a\n"))
    assert (trials(read), column(read, "aoi")) == ([("p", "1", None, 2), ("q", "1", None, 1)], ["a", "b", "a"])
    recording = opened(write(tmp_path, "participant,signal,response\np,1,No\np,0,\nq,TRUE,yes\n"))
    assert (recording.kind, list(recording.items())) == (
        "responses",
        [
            SetParticipant(0, "p"),
            Respond(0, True, False),
            Finish(0),
            SetParticipant(0, "q"),
            Respond(0, True, True),
            Finish(0),
        ],
    )


def test_any_other_table_is_read_through_the_studys_columns(tmp_path):
    path = write(tmp_path, "T,Gx,Gy,ok,event\n1,0.25,0.75,1,\n1.5,,,,go\n2,-1,-1,1,\n3,0.5,0.5,0,\n")
    files = {"columns": {"time": "T", "x": "gx", "y": "Gy", "valid": "ok", "message": "event"}, "lost": -1}
    for missing, value in ("units", "normalized"), ("origin", "bottom left"), ("time_unit", "s"):
        with pytest.raises(StudyError, match=f"{missing} = "):
            items(path, screen=SCREEN, files=files)
        files[missing] = value
    read = items(path, screen=SCREEN, files=files | {"trial_start": "go"})
    assert (column(read, "time_s"), points(read)) == ([1, 2, 3], [(480, 270), None, None])
    assert trials(read) == [("p1", "1", None, 2)]
    with pytest.raises(FileFormatError, match="has no column Clock"):
        items(path, files={"columns": {"time": "Clock", "x": "Gx", "y": "Gy"}})


@pytest.mark.parametrize("wrong", [{"trial_start": "("}, {"encoding": "hex"}, {"encoding": "klingon"}])
def test_a_wrong_pattern_or_encoding_is_caught_in_the_study(wrong):
    with pytest.raises(ValueError, match="is not a"):
        FileSettings(**wrong)


def test_a_row_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 100)
    with pytest.raises(FileFormatError, match="unclosed quote"):
        items(write(tmp_path, f'{CLEAN}007,"2' + ",10,1,1\n" * 150_000))


def test_labels_keep_their_text_and_may_not_contradict(tmp_path):
    path = write(tmp_path, "Groups\nLabel;age;Participant\nexpert;3;007\n novice ;;7\n;;8\nexpert;3;007\n")
    assert read_labels(path) == {"007": "expert", "7": "novice"}
    for content, cause in [
        ("1,a\n1,b\n", "both"),
        ("1,a\n2,A\n", "Spell"),
        (",a\n", "no participant"),
        ("", "no rows"),
    ]:
        with pytest.raises(FileFormatError, match=cause):
            read_labels(write(tmp_path, "participant,label\n" + content))


def test_outcomes_have_ids_as_text_and_measures_as_numbers(tmp_path):
    outcomes = read_outcomes(write(tmp_path, "Participant;trial;Correct;rt_ms;line\n007;1;yes;12,5;A\n007;2;;;B\n"))
    assert [(row.keys, row.values) for row in outcomes.rows] == [
        ({"participant": "007", "trial": "1"}, {"correct": 1, "rt_ms": 12.5, "line": "A"}),
        ({"participant": "007", "trial": "2"}, {"line": "B"}),
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_a_written_table_reads_back(tmp_path, name):
    labels = {"=1+1": "@home", "-3": "+a", "'=b": 'say "hi",\nthen', "007": "é"}
    write_table(pl.DataFrame({"participant": list(labels), "label": list(labels.values())}), tmp_path / name)
    assert read_labels(tmp_path / name) == labels


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(pl.DataFrame({"=name": ["=cmd()", "-1+2", "-3", "+a"], "x": [-1.5] * 4}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "'=name,x\n'=cmd(),-1.5\n'-1+2,-1.5\n-3,-1.5\n'+a,-1.5\n"


def test_a_table_that_cant_be_written_leaves_nothing(tmp_path):
    (tmp_path / "out.csv").mkdir()
    with pytest.raises(OutputError):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
