import sys

import polars as pl
import pytest
from click.testing import CliRunner
from support.scripted import SCREEN_TOML, gaze, study

from streamgaze import Engine
from streamgaze.analysis.event_tables import EventTables
from streamgaze.cli import main
from streamgaze.fixtures import MATRICES

AOIS = "stimulus,name,x,y,width,height\ns,a,100,100,400,400\ns,=b,700,100,400,400\ns,c,1300,100,400,400\n"


def analyze(*arguments):
    return CliRunner().invoke(main, ["analyze", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "aois.csv").write_text(AOIS)
    (tmp_path / "study.toml").write_text(SCREEN_TOML + '[aois]\nfile = "aois.csv"\n')
    rows = gaze(("a", 0.5), ("b", 0.3), ("a", 0.4), start_s=7.0)
    trial = pl.DataFrame(rows * [1000, 1, 1], ["time_ms", "x_px", "y_px"], orient="row")
    trials = [trial.with_columns(trial=pl.lit(name), stimulus=pl.lit(shown)) for name, shown in ("1s", "2t")]
    pl.concat(trials).write_csv(tmp_path / "p1.csv")
    return tmp_path


def test_samples_become_tables_on_the_inputs_clock(folder):
    result = analyze(folder / "p1.csv", "--study", folder / "study.toml", "--out", folder / "out")
    assert result.exit_code == 0
    assert "no AOIs for the stimulus 't'" in result.output
    fixations = pl.read_csv(folder / "out/fixations.csv")
    assert fixations["onset_ms"].to_list() == pytest.approx([7000, 7500, 7800] * 2, abs=11)
    assert fixations.select("participant", "trial", "aoi").rows()[:4] == [
        ("p1", 1, "a"),
        ("p1", 1, "'=b"),
        ("p1", 1, "a"),
        ("p1", 2, None),
    ]
    measures = pl.read_csv(folder / "out/aoi_measures.csv")
    assert measures["dwell_ms"].to_list() == pytest.approx([900, 300, 0], abs=21)
    assert pl.read_csv(folder / "out/transitions.csv")["count"].to_list() == [1, 1]


def test_its_fixations_go_back_in_and_give_the_same_scores(tmp_path):
    analyze(MATRICES / "elimination.xdf", "--out", tmp_path / "first")
    analyze(tmp_path / "first/fixations.csv", "--study", MATRICES / "study.toml", "--out", tmp_path / "second")
    first, second = (
        pl.read_csv(tmp_path / name / "scores.csv").filter(trial=1).head(100) for name in ("first", "second")
    )
    assert second["probability"].to_list() == pytest.approx(first["probability"].to_list(), abs=1e-4)
    assert pl.read_csv(tmp_path / "first/triggers.csv")["trigger"].to_list() == ["hint", "hint"]


def test_one_bad_file_is_named_and_the_rest_are_kept(folder):
    (folder / "bad.csv").write_text("nothing,useful\n1,2\n")
    result = analyze(folder / "bad.csv", folder / "p1.csv", "--study", folder / "study.toml", "--out", folder / "out")
    assert result.exit_code == 1
    assert "bad.csv" in result.output
    assert len(pl.read_csv(folder / "out/trials.csv")) == 2


def test_only_an_earlier_analysis_is_overwritten(folder):
    common = "--study", folder / "study.toml", "--out"
    (folder / "trials.csv").write_text("mine")
    assert "overwrite" in analyze(folder / "p1.csv", *common, folder).output
    assert (folder / "trials.csv").read_text() == "mine"
    assert [analyze(folder / "p1.csv", *common, folder / "out").exit_code for _ in range(2)] == [0, 0]
    assert "overwrite" in analyze(folder / "out/fixations.csv", *common, folder / "out").output


def test_samples_without_a_screen_ask_for_one_and_write_nothing(folder):
    assert "[screen]" in analyze(folder / "p1.csv", "--out", folder / "out").output
    assert not (folder / "out").exists()


def test_neighbouring_trials_with_one_name_keep_their_own_stimuli():
    rows = EventTables(study(), timed=True)
    engine = Engine(study(), on_event=rows.add)
    engine.start_trial(0.0, "easy", "first")
    engine.start_trial(1.0, "easy", "second")
    engine.push(*gaze(("a", 1.5), ("b", 0.5)).T)
    engine.finish()
    frames = rows.frames()
    assert frames["trials"]["stimulus"].to_list() == ["first", "second"]
    assert frames["saccades"].select("trial", "stimulus").rows() == [("easy (2)", "second")]


@pytest.mark.parametrize("kind", ["strategy", "learners"])
def test_training_writes_its_table_over_nothing(folder, kind):
    arguments = ["train", kind, folder / "p1.csv", "--out", folder / "model.json", "--table", folder / "aois.csv"]
    assert "would overwrite" in CliRunner().invoke(main, list(map(str, arguments))).output
    assert (folder / "aois.csv").read_text() == AOIS


def test_a_folder_stands_for_its_recordings_and_what_is_left_out_is_named(folder):
    (folder / "P2.CSV").write_bytes((folder / "p1.csv").read_bytes())
    (folder / "._p1.csv").write_bytes(b"\0\5")  # as macOS leaves on a memory stick
    (folder / "empty").mkdir()
    result = analyze(folder, "--study", folder / "study.toml", "--out", folder / "out")
    assert result.exit_code == 0 and "aois.csv, empty, study.toml." in result.output
    assert set(pl.read_csv(folder / "out/trials.csv")["participant"]) == {"p1", "P2"}
    assert "holds no recording" in analyze(folder / "empty", "--out", folder / "none").output


def test_a_folder_of_results_stands_for_its_fixations_unless_the_recordings_are_there(folder):
    def read(place):
        lines = CliRunner().invoke(main, ["inspect", str(place)]).stdout.splitlines()
        return [line for line in lines if line.endswith(".csv")]

    analyze(folder / "p1.csv", "--study", folder / "study.toml", "--out", folder / "out")
    assert read(folder / "out") == [str(folder / "out/fixations.csv")]
    (folder / "p1.csv").rename(folder / "out/p1.csv")
    assert read(folder / "out") == [str(folder / "out/p1.csv")]


def test_a_table_of_sequences_gets_its_sequence_plot(tmp_path):
    (tmp_path / "p1.csv").write_text("aoi\nleft\nright\nleft\n")
    assert analyze(tmp_path / "p1.csv", "--out", tmp_path / "out").exit_code == 0
    assert "The AOI of each fixation in turn" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_name_outside_the_code_page_of_the_output_is_escaped(tmp_path):
    (tmp_path / "Łukasz.csv").write_text("aoi\nleft\n")
    result = CliRunner(charset="cp1252").invoke(main, ["inspect", str(tmp_path / "Łukasz.csv")], catch_exceptions=False)
    assert result.exit_code == 0 and "\\u0141ukasz" in result.output


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("train strategy --out p1.csv/m.json", "Can't write"),
        ("train learners --out p1.csv", "would overwrite"),
        ("train expertise --out m.json --labels aois.csv", "label"),
        ("compare --out out --labels aois.csv", "label"),
    ],
)
def test_a_bad_out_or_bad_labels_are_refused_without_scikit_learn(folder, monkeypatch, command, said):
    monkeypatch.chdir(folder)
    for name in [name for name in sys.modules if name.startswith(("sklearn", "streamgaze.training."))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    result = CliRunner().invoke(main, [*command.split(), "p1.csv"], catch_exceptions=False)
    assert result.exit_code == 1 and said in result.output
