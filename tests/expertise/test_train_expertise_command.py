from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from support.cohorts import cohort, write_cohort

from streamgaze.analysis.collect import collect
from streamgaze.cli import main
from streamgaze.formats.aois.files import read_aois
from streamgaze.models.file import load_model
from streamgaze.study import Study
from streamgaze.training.expertise.regions import in_regions

SCREEN = "[screen]\nsize_px = [1000, 800]\nsize_mm = [400, 300]\ndistance_mm = 600\n"


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def trained(folder, data, *options):
    fixations, labels = write_cohort(folder, *data)
    return run("train", "expertise", fixations, "--labels", labels, "--out", folder / "model.json", *options)


def scores(folder):
    run("analyze", folder / "fixations.csv", "--model", folder / "model.json", "--out", folder / "out")
    return pl.read_csv(folder / "out/scores.csv")


def test_a_reliable_model_gets_a_report_and_chooses_right_labels(tmp_path):
    trials, y = cohort(12)
    result = trained(tmp_path, (trials, np.where(y == "expert", "<b>x</b>", y)))
    report = (tmp_path / "model.html").read_text(encoding="utf-8")
    assert result.output.startswith("Gaze tells <b>x</b> and novice apart.")
    assert "<b>x</b>" not in report
    assert all(title in report for title in ("How soon", "What moves the score", "Where the groups differ most"))
    chosen = scores(tmp_path).filter("decided", pl.col("probability") > 0.5)
    assert (chosen["participant"].str.starts_with("novice") == (chosen["label"] == "novice")).mean() > 0.97


def test_an_unreliable_model_says_so_and_never_chooses(tmp_path):
    assert trained(tmp_path, cohort(5, effect=0)).output.startswith("This model couldn't tell expert and novice apart.")
    assert not scores(tmp_path)["decided"].any()


def test_all_methods_are_ranked_and_the_best_is_saved(tmp_path):
    options = "--method", "all", "--folds", 2, "--repeats", 1, "--kernel", "rbf"
    result = trained(tmp_path, cohort(4, trials=1, looks=10), *options)
    ranked = [part.split()[0] for part in result.output.split("single trials: ")[1].split(". ")[0].split(", ")]
    assert sorted(ranked) == ["distance", "knn", "logistic", "scanpath", "svm"]
    assert load_model(tmp_path / "model.json").__struct_config__.tag == ranked[0]


def test_exported_regions_serve_as_the_aois_of_a_study(tmp_path):
    study, regions = tmp_path / "study.toml", tmp_path / "regions.csv"
    study.write_text(SCREEN)
    trained(tmp_path, cohort(5, aois=False), "--study", study, "--regions-out", regions, "--folds", 2, "--regions", 4)
    assert {aoi.stimulus for aoi in read_aois(regions)} == {"item0", "item1"}
    study.write_text(SCREEN + '[aois]\nfile = "regions.csv"\n')
    as_aois = collect([tmp_path / "fixations.csv"], Study.load(study)).viewings
    as_regions = in_regions(as_aois, load_model(tmp_path / "model.json").regions)
    names = [[fixation.aoi for trial in trials for fixation in trial.looks] for trials in (as_aois, as_regions)]
    assert np.mean(np.equal(*np.array(names, dtype=object))) > 0.96


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--kernel", "rbf"], "--kernel doesn't apply to --method logistic"),
        (["--regions-out", "labels.csv"], "would overwrite labels.csv"),
        (["--regions-out", "model.json"], "a name of its own"),
        (["--out", "labels.csv"], "would overwrite labels.csv"),
    ],
)
def test_a_slip_is_explained_and_harms_no_file(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = trained(tmp_path, cohort(4), *options)
    assert result.exit_code
    assert message in result.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fixations.csv", "labels.csv"]
    assert (tmp_path / "labels.csv").read_text().startswith("participant,label")


@pytest.mark.parametrize("method", ["logistic", "svm", "knn"])
def test_models_of_format_version_1_still_give_their_scores(method):
    # Loading checks the file's own inputs against the outputs that it was saved with.
    assert load_model(Path(__file__).with_name(f"version_1_{method}.json")).labels == ["expert", "novice"]
