"""Tables with a row for each AOI in each trial, and positions without times. All gaze here is simulated."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support.cohorts import cohort, skilled_cohort, write_cohort

import streamgaze as sg
from streamgaze.analysis.collect import collect
from streamgaze.data import MeasuredAoi
from streamgaze.errors import DataWarning, FileFormatError, StudyError, TrainingError
from streamgaze.formats.summary import summarise
from streamgaze.settings.aois import Aoi
from streamgaze.settings.study import StudySettings

HEAD = "participant,trial,aoi,fixations,dwell_ms\n"
ROWS = "p,1,a,2,500.5\np,1,b,0,0\np,2,a,1,200\np,2,b,3,900\n"


def measures_of(folder, trials, labels):
    """The files of the fixations, of the AOI measures that `analyze` makes of them, and of the labels."""
    folder.mkdir(exist_ok=True)
    fixations, labels = write_cohort(folder, trials, labels)
    sg.analyze(fixations)["aoi_measures"].write_csv(folder / "measures.csv")
    return fixations, folder / "measures.csv", labels


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return measures_of(tmp_path_factory.mktemp("known"), *cohort(10))


@pytest.fixture(scope="module")
def trained(files):
    return sg.train_expertise(files[1], labels=files[2])


def written(tmp_path, content):
    (path := tmp_path / "table.csv").write_text(content, "utf-8")
    return path


def read(tmp_path, content):
    trials = collect(written(tmp_path, content), measures=True).viewings
    return {trial.info.key: sorted(trial.measures) for trial in trials}


def test_our_own_table_is_no_sequence_and_is_read_back_whole(files):
    summary = summarise(files[1], StudySettings())
    assert (summary.kind, summary.fixations, summary.aois, summary.trials, summary.notes) == ("measures", 0, 3, 40, [])
    again, first = sg.analyze(files[1]), sg.analyze(files[0])
    assert_frame_equal(again["aoi_measures"].drop("pursuit_ms"), first["aoi_measures"].drop("pursuit_ms"))
    assert set(again["trials"]["status"]) == {"complete"} and again["trials"]["fixations"].is_null().all()
    assert again["transitions"].is_empty()
    assert "Read the measures of 3 AOIs in 40 trials." in again._repr_html_()


def test_a_model_of_measures_scores_new_tables_and_their_fixations_alike(trained, tmp_path):
    assert trained.model.validation.reliable
    trained.save(tmp_path / "model.json")
    assert "dwell, ms" in (tmp_path / "model.html").read_text("utf-8")
    fixations, table, _ = measures_of(tmp_path, *cohort(4, seed=1))
    from_table, live = (sg.analyze(path, models={"m": tmp_path / "model.json"}) for path in (table, fixations))
    for name in ("trial_scores", "participant_scores"):
        assert from_table[name]["probability"].to_list() == pytest.approx(live[name]["probability"].to_list(), abs=1e-4)
    leading = from_table["trial_scores"].filter(pl.col("probability") > 0.5)
    assert leading["participant"].str.strip_chars("0123").to_list() == leading["label"].to_list()
    assert not live["scores"]["decided"].any()  # while a trial runs, its totals are not those of a whole one
    from_table.save(tmp_path / "out")


def test_a_model_says_what_a_table_lacks(files, trained):
    def why(data, model):
        return set(sg.analyze(data, models={"m": model})["trial_scores"]["undecided"])

    assert why(pl.read_csv(files[1]).drop("dwell_ms"), trained.model) == {"the model needs each AOI's dwell"}
    of_fixations = sg.train_expertise(files[0], labels=files[2], folds=2, repeats=1).model
    assert why(files[1], of_fixations) == {"the model needs fixations, and the table has only measures"}


def test_a_skill_is_learnt_from_measures_too(tmp_path):
    _, table, labels = measures_of(tmp_path, *skilled_cohort(20))
    result = sg.train_skill(table, labels=labels, out=tmp_path / "skill.json")
    assert result.model.validation.reliable
    assert sg.analyze(table, models={"m": tmp_path / "skill.json"})["trial_estimates"]["undecided"].is_null().all()


def test_jobs_that_need_the_order_of_fixations_say_so(files):
    with pytest.raises(FileFormatError, match="not the order of the fixations"):
        sg.train_strategy(files[1])
    with pytest.raises(FileFormatError, match="not the order of the fixations"):
        sg.compare_groups(files[1], labels=files[2])
    with pytest.raises(TrainingError, match="has only AOI measures"):
        sg.train_expertise(files[1], labels=files[2], method="svm")


def test_measures_beside_their_fixations_count_once(files):
    with pytest.warns(DataWarning, match="measures.csv repeats 40 of the trials"):
        assert len(sg.analyze(files[:2])["trials"]) == 40


@pytest.mark.parametrize(
    "content",
    [
        HEAD + "p,1,a,2,500.5\np,2,a,1,200\n\np,1,b,0,0\np,2,b,3,900\n",
        "Pilot\n\nSubject;Trial;AOI Name;Fixation Count;Dwell Time [ms]\n" + ROWS.replace(",", ";").replace(".", ","),
        "participant,trial,aoi,n_fixations,dwell_s\np,1,a,2.0,0.5005\np,1,b,0,0\np,2,a,1,0.2\np,2,b,3,0.9\n",
    ],
)
def test_measures_are_read_as_people_save_them(content, tmp_path):
    assert read(tmp_path, content) == {
        ("p", "1", "1"): [MeasuredAoi("a", "a", 2, dwell_s=0.5005), MeasuredAoi("b", "b", 0, dwell_s=0)],
        ("p", "1", "2"): [MeasuredAoi("a", "a", 1, dwell_s=0.2), MeasuredAoi("b", "b", 3, dwell_s=0.9)],
    }


def test_revisits_give_visits_and_a_column_that_is_not_read_is_named(tmp_path):
    with pytest.warns(DataWarning, match="left out: .?glances"):
        found = read(tmp_path, "aoi,fixations,revisits,glances,level\na,3,1,7,hard\nb,0,0,8,hard\nc,1,0,9,hard\n")
    assert [aoi.visits for aoi in found["table", "1", "1"]] == [2, 0, 1]


@pytest.mark.parametrize(
    ("content", "error", "words"),
    [
        (HEAD + ROWS + ROWS, FileFormatError, "line 6: participant p, trial 1 has a second row .* 'a'"),
        (HEAD + "p,1,a,2.5,100\n", FileFormatError, "line 2: fixations '2.5' is no whole number"),
        (HEAD + "p,1,a,2,-100\n", FileFormatError, "line 2: dwell '-100' is below 0"),
        (HEAD.replace("_ms", "") + ROWS, StudyError, "time_unit"),
        ("trial,stimulus,aoi,visits\n1,ECG,a,1\n2,x,a,1\n1,ecg,b,2\n", FileFormatError, "Spell them alike"),
        ("aoi,bin,dwell_ms\na,0,100\na,1,50\nb,1,50\n", FileFormatError, "second row"),
    ],
)
def test_an_unclear_table_of_measures_is_refused(content, error, words, tmp_path):
    with pytest.raises(error, match=words):
        read(tmp_path, content)


def test_a_list_of_visits_with_their_dwell_is_a_sequence_and_says_so(tmp_path):
    with pytest.warns(DataWarning, match="come back to AOIs"):
        (trial,) = collect(written(tmp_path, "aoi,dwell_ms\na,200\nb,300\na,250\n")).viewings
    assert [fixation.aoi for fixation in trial.looks] == ["a", "b", "a"]


@pytest.mark.parametrize("aois", [True, False])
def test_positions_without_times_are_a_sequence_that_a_model_learns_from(aois, tmp_path):
    fixations, labels = write_cohort(tmp_path, *cohort(8, aois=aois))
    pl.read_csv(fixations).drop("onset_ms", "duration_ms").write_csv(fixations)
    summary = summarise(fixations, StudySettings())
    assert (summary.kind, summary.fixations) == ("sequences", 32 * 24)
    options = {"folds": 2, "repeats": 2, "regions": "auto" if aois else 3, "out": tmp_path / "model.json"}
    model = sg.train_expertise(fixations, labels=labels, **options).model
    assert model.uses_positions and model.validation.trial.auc > 0.9


def test_the_studys_aois_place_positions_without_times(tmp_path):
    study = sg.Study().changed(aois=[Aoi("left", 0, 0, 100, 100)])
    (trial,) = collect(written(tmp_path, "x_px,y_px\n50,50\n500,50\n"), study).viewings
    assert [(k.aoi, k.x, k.duration_s) for k in trial.looks] == [("left", 50, None), (None, 500, None)]


@pytest.mark.parametrize(("clock", "words"), [("Timestamp", "no format that"), ("Zeit", "as raw samples do")])
def test_samples_whose_time_is_misnamed_do_not_pass_for_fixations(clock, words, tmp_path):
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 1000, (20, 2)).repeat(15, axis=0) + rng.normal(0, 10, (300, 2))
    pl.DataFrame({clock: np.arange(300) * 16, "x_px": points[:, 0], "y_px": points[:, 1]}).write_csv(tmp_path / "s.csv")
    with pytest.raises(FileFormatError, match=words):
        collect(tmp_path / "s.csv")
