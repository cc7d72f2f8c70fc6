"""Curves of learners and arms in an analysis's report, on simulated viewers."""

import polars as pl
import pytest
from support.cohorts import cohort, write_cohort

import streamgaze as sg
from streamgaze.report.analysis.learning_curves import Curve, arm_means, curves_of, learning_section


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    """In the arm "tutor", people look and answer as experts from their second day on."""
    folder = tmp_path_factory.mktemp("days")
    pilot, labels = write_cohort(folder, *cohort(people=6))
    model = sg.train_expertise(pilot, labels=labels).model
    table = pl.read_csv(write_cohort(folder, *cohort(people=4, trials=12, seed=1))[0])
    group, person = pl.col("participant").str.head(-1), pl.col("participant").str.tail(1)
    is_tutored, is_second_day = person < "2", pl.col("trial") > 6
    table = table.filter((group == "expert") == (is_tutored & is_second_day)).with_columns(
        participant=pl.format("<p{}>", person),
        session=pl.when(is_second_day).then(2).otherwise(1),
        arm=pl.when(is_tutored).then(pl.lit("tutor")).otherwise(pl.lit("control")),
        correct=group == "expert",
    )
    return sg.analyze(table.sort("participant", "trial", maintain_order=True), models={"m": model})


def test_a_learners_curve_runs_over_their_sessions_and_follows_the_change(analysis):
    answers, scores = (curve.points.filter(participant="<p0>") for curve in list(curves_of(analysis))[:2])
    assert answers["step"].to_list() == list(range(1, 13))
    assert answers["line"].to_list() == pytest.approx([0] * 6 + [0.2, 0.4, 0.6, 0.8, 1, 1])
    assert (scores["value"] > 0.5).to_list() == [False] * 6 + [True] * 6
    assert scores["line"][5] < 0.2 and scores["line"][-1] > 0.8


def test_the_report_draws_each_arm_and_each_learner(analysis, tmp_path):
    arms, learners, *_ = learning_section(analysis).blocks
    assert list(arms.legend) == ["control", "tutor"]
    assert [panel.title for panel in learners.panels] == ["<p0>", "<p1>", "<p2>", "<p3>"]
    analysis.save(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Learning curves" in page and "&lt;p0&gt;" in page and "<p0>" not in page


def test_an_arms_curve_leaves_out_steps_that_few_reached_and_people_in_two_arms():
    rows = [("a", 1, 0.0), ("a", 2, 1.0), ("b", 1, 0.5), ("c", 1, 1.0), ("both", 1, 9.0)]
    points = pl.DataFrame(rows, ["participant", "step", "value"], orient="row")
    arms = pl.DataFrame({"participant": ["a", "b", "c", "both", "both"], "arm": ["x"] * 4 + ["y"]})
    assert arm_means(Curve("", points, ""), arms).rows() == [("x", 1, 0.5, pytest.approx(0.5 / 3**0.5), 3)]
