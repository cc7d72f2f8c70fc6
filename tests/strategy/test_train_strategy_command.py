import re

import polars as pl
import pytest
from click.testing import CliRunner
from support.strategy_trials import walkers, write_sequences

from streamgaze.cli import main
from streamgaze.models.file import load_model


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_sequences(tmp_path / "data.csv", walkers([1] * 7 + [3] * 5))


def test_train_name_and_score(data, tmp_path):
    (tmp_path / "outcomes.csv").write_text("participant,correct\n" + "".join(f"p{n},{int(n < 7)}\n" for n in range(12)))
    done = run("train", "strategy", data, "--out", "m.json", "--outcomes", "outcomes.csv", "--table", "trials.csv")
    assert done.exit_code == 0 and done.output.startswith("Gaze falls into 2 distinct patterns.")
    assert "Share correct" in (tmp_path / "m.html").read_text(encoding="utf-8")
    assert run("train", "rename", "m.json", "cluster_1=ahead", "cluster_2=back").exit_code == 0
    assert run("analyze", data, "--model", "m.json", "--out", "out").exit_code == 0
    live = pl.read_csv("out/trial_scores.csv").filter(pl.col("probability") > 0.5)
    trained = pl.read_csv("trials.csv")
    assert live["label"].to_list() == ["ahead"] * 14 + ["back"] * 10
    assert live["probability"].to_list() == pytest.approx(trained["probability"].to_list())
    assert trained["correct"].to_list() == [1] * 14 + [0] * 10
    assert "finds ahead in 14 and back in 10." in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_roles_let_one_model_serve_two_layouts(tmp_path, data):
    table = pl.read_csv(data).with_columns(stimulus=pl.format("item{}", "trial"), aoi=pl.format("{}{}", "aoi", "trial"))
    table.write_csv(data)
    (tmp_path / "study.toml").write_text("[aois.roles]\n" + "".join(f'{role} = ["{role}*"]\n' for role in "abcd"))
    options = "--study", "study.toml", "--method", "kmeans", "--names", "ahead, back", "--max-clusters", 2
    assert run("train", "strategy", data, *options, "--out", "m.json").exit_code == 0
    model = load_model("m.json")
    assert (model.roles, model.labels, model.detector) == (list("abcd"), ["ahead", "back"], None)
    assert model.validation.reliable


def test_a_bad_file_is_named_and_the_rest_are_used(data, tmp_path):
    (tmp_path / "bad.csv").write_text("nothing,of,use\n1,2,3\n")
    done = run("train", "strategy", data, "bad.csv", "--clusters", 1, "--max-clusters", 1, "--out", "m.json")
    assert done.exit_code == 1 and "bad.csv" in done.output and "No distinct patterns" in done.output
    assert not load_model("m.json").validation.reliable


@pytest.mark.parametrize(
    "options", [("--out", "data.csv"), ("--out", "task.json"), ("--out", "m", "--table", "data.csv")]
)
def test_no_other_file_is_overwritten(data, tmp_path, options):
    (tmp_path / "task.html").write_text("<title>My task</title>")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run("train", "strategy", data, *options)
    assert done.exit_code != 0 and "would overwrite" in done.output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_renaming_brings_the_report_up_to_date(data, tmp_path):
    assert run("train", "strategy", data, "--clusters", 2, "--max-clusters", 1, "--out", "m.json").exit_code == 0
    assert run("train", "rename", "m.json", "cluster_1=<ahead>", "cluster_2=a").exit_code == 0
    page = (tmp_path / "m.html").read_text(encoding="utf-8")
    assert (
        "cluster_" not in page
        and "train rename" not in page
        and "<td>&lt;ahead&gt;</td>" in page
        and "</i>&lt;ahead&gt;</li>" in page
    )
    assert "What to do next" in page and re.search(r"0%<i class=\"scale\".*?</i>\d+%", page)  # of the transition maps
    assert run("train", "rename", "m.json", "a=back").exit_code == 0  # an AOI has that name too
    again = (tmp_path / "m.html").read_text(encoding="utf-8")
    assert (
        "</i>back</li>" in again
        and "</i>a</li>" not in again
        and again.count(">a</text>") == page.count(">a</text>") > 0
    )


@pytest.mark.parametrize(("clusters", "comment"), [(2, None), (3, "BIC is lowest at 2 clusters, and 3 was asked for.")])
def test_the_report_comments_on_a_lower_bic_and_ends_with_what_to_do(data, tmp_path, clusters, comment):
    assert run("train", "strategy", data, "--clusters", clusters, "--max-clusters", 2, "--out", "m.json").exit_code == 0
    page = (tmp_path / "m.html").read_text(encoding="utf-8")
    assert comment in page if comment else "BIC is lowest" not in page
    assert page.rpartition("<h2>")[2].startswith("What to do next")
