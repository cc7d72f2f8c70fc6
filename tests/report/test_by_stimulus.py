"""Reports by stimulus, on simulated gaze whose right figures are known."""

import base64
import io
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from PIL import Image
from support.dashboard_runs import chromium, chromium_path
from support.group_gaze import planted_groups, write_groups
from support.strategy_trials import worked_model

import streamgaze as sg
from streamgaze.analysis.collect import collect
from streamgaze.cli import main
from streamgaze.errors import InputError
from streamgaze.report import by_stimulus
from streamgaze.report.gaze_table import GazeTable
from streamgaze.report.page import Fold, Table, render
from streamgaze.report.plots import Panels
from streamgaze.settings.aois import Aoi
from streamgaze.settings.screen import Screen
from streamgaze.settings.study import StudySettings

pytestmark = pytest.mark.filterwarnings("ignore::streamgaze.errors.DataWarning")

SCREEN = Screen((1000, 500), (500, 250), 600)
AOIS = [Aoi("a", 0, 0, 400, 500), Aoi("b", 600, 0, 400, 500)]
STUDY = sg.Study(StudySettings(screen=SCREEN), AOIS)
LABELS = pl.DataFrame({"participant": ["p0", "p1", "p2", "p3"], "label": ["left", "left", "right", "right"]})
AWKWARD = "<b>&`"


def gaze(stimuli=("one", "two")):
    """First p0 and p1 look a, a, a, outside, and the others b, b, b, outside. Then all look a, b, a, b."""
    rows = [
        (
            f"p{person}",
            trial,
            stimulus,
            500.0 * n,
            400.0,
            x_px,
            250.0,
            "hard" if person % 2 else "easy",
            person + trial / 9,
        )
        for person in range(4)
        for trial, stimulus in enumerate(stimuli)
        for n, x_px in enumerate([200.0, 800.0] * 2 if trial else [200.0 if person < 2 else 800.0] * 3 + [500.0])
    ]
    columns = ["participant", "trial", "stimulus", "onset_ms", "duration_ms", "x_px", "y_px", "condition", "rt_s"]
    return pl.DataFrame(rows, columns, orient="row")


def blocks_of(page, title):
    return next(section.blocks for section in page.sections if section.title == title)


def folds_of(page, title="By stimulus"):
    return {block.title: block for block in blocks_of(page, title) if isinstance(block, Fold)}


def only(blocks, kind):
    return [block for block in blocks if isinstance(block, kind)]


def peak_px(panel, width_px):
    """Where across the panel its heat map is darkest."""
    levels = np.asarray(Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', panel.svg)[1]))))
    return (levels.max(axis=0).argmax() + 0.5) / levels.shape[1] * width_px


def test_each_stimulus_has_its_own_table_and_heat_maps_for_each_group():
    page = sg.analyze(gaze(), STUDY, labels=LABELS).report
    folds = folds_of(page)
    assert list(folds) == ["one", "two", "All 2 stimuli together"]
    assert folds["one"].summary == "4 trials of 4 participants · 25% of fixations outside all AOIs"
    assert only(folds["one"].blocks, Table)[0].rows == [
        ["a", "left", "75.0%", 2, 3.0, 1200, 0],
        ["a", "right", "0.0%", 0, 0.0, 0, None],
        ["b", "left", "0.0%", 0, 0.0, 0, None],
        ["b", "right", "75.0%", 2, 3.0, 1200, 0],
        ["(outside all AOIs)", "left", "25.0%", 2, 1.0, 400, 1500],
        ["(outside all AOIs)", "right", "25.0%", 2, 1.0, 400, 1500],
    ]
    assert only(folds["two"].blocks, Table)[0].rows[2] == ["b", "left", "50.0%", 2, 2.0, 800, 500]
    heat, scanpaths, over_time = only(folds["one"].blocks, Panels)
    assert [panel.title for panel in heat.panels] == ["left (2 trials)", "right (2 trials)", "The difference", "AOIs"]
    assert [peak_px(panel, 1000) for panel in heat.panels[:3]] == pytest.approx([200, 800, 800], abs=8)
    assert len(scanpaths.panels) == len(over_time.panels) == 2
    assert page.facts["of fixations outside all AOIs"] == "12%"


def test_the_figures_are_those_of_the_tables_and_the_time_course_is_each_bins_share():
    result = sg.analyze(gaze(), STUDY)
    table = GazeTable.of(result.shown_trials, result.split)
    ours = table.aois.drop_nulls("aoi").select("stimulus", "aoi", "dwell_ms", "fixations", "first_ms")
    theirs = result["aoi_measures"].group_by("stimulus", "aoi")
    theirs = theirs.agg(pl.mean("dwell_ms", "fixations"), pl.median("time_to_first_ms")).sort("stimulus", "aoi")
    assert ours[:, 2:].to_numpy() == pytest.approx(theirs[:, 2:].to_numpy())
    assert table.spans["bin_ms"].to_list() == [50, 50]
    course = table.course.filter(pl.col("share") > 1e-9, stimulus="two", aoi="b").sort("bin")
    assert course["bin"].to_list() == [*range(10, 18), *range(30, 38)] and np.allclose(course["share"], 1)


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ({"by": "condition"}, ["easy", "hard"]),
        ({"by": "rt_s"}, ["rt_s above 1.55556", "rt_s up to 1.55556"]),
        ({"by": "participant"}, ["p0", "p1", "p2", "p3"]),
        ({"labels": LABELS[:3]}, ["(no label)", "left", "right"]),
        ({"by": "condition", "labels": LABELS}, ["left, easy", "left, hard", "right, easy", "right, hard"]),
    ],
)
def test_any_variable_splits_the_report(options, groups):
    rows = only(folds_of(sg.analyze(gaze(), STUDY, **options).report)["two"].blocks, Table)[0].rows
    assert [row[1] for row in rows if row[0] == "a"] == groups


def test_a_table_of_aoi_measures_gets_the_same_figures_by_stimulus():
    measures = sg.analyze(gaze(), STUDY)["aoi_measures"]
    (table,) = folds_of(sg.analyze(measures, labels=LABELS).report)["one"].blocks
    assert table.rows[:2] == [["a", "left", 2, 3.0, 1200, 0], ["a", "right", 0, 0.0, 0, None]]


def test_a_models_label_splits_the_report():
    looks = pl.DataFrame({"onset_ms": np.arange(30) * 300, "duration_ms": 250, "y_px": 250})
    paths = {1: [200] * 30, 2: [200, 800] * 15}
    table = pl.concat(looks.with_columns(trial=trial, x_px=pl.Series(x_px)) for trial, x_px in paths.items())
    split = sg.analyze(table, STUDY, {"m": worked_model()}, by="m").split
    assert list(split.group_of.values()) == ["stayer", "mover"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "conditon"}, "can't be split by 'conditon'.*condition"),
        ({"stimuli": ["on"]}, "showed the stimulus 'on'.*one"),
        ({"labels": LABELS.with_columns(participant=pl.col("participant") + "x")}, "No participant has a label"),
    ],
)
def test_a_wrong_name_is_refused_and_nothing_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        sg.analyze(gaze(), STUDY, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_command_splits_and_chooses_and_takes_no_labels_for_gaze(tmp_path):
    gaze().with_columns(aoi=pl.lit("a")).write_csv(tmp_path / "gaze.csv")
    LABELS.write_csv(tmp_path / "labels.csv")
    options = ["--labels", tmp_path / "labels.csv", "--by", "condition", "--stimulus", "TWO.png"]
    result = CliRunner().invoke(main, ["analyze", *map(str, [tmp_path, *options, "--out", tmp_path / "out"])])
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert result.exit_code == 0 and "right, hard (1 trial)" in page
    assert re.findall("<h3>(.*?)</h3>", page) == ["two", "All 2 stimuli together"]


def test_every_bad_trial_is_listed_worst_first():
    losses = [0.5, 0.0, 0.6, 0.45, 0.55, 0.7, 0.65, 0.0, 0.8, 1.0, 0.9]
    time_ms = np.arange(200) * 10.0
    trials = [
        pl.DataFrame(
            {"trial": n, "time_ms": 2000 * n + time_ms, "x_px": np.where(time_ms < 2000 * (1 - loss), 200, np.nan)}
        )
        for n, loss in enumerate(losses)
    ]
    samples = pl.concat(trials).with_columns(y_px=250.0)
    page = sg.analyze(samples, STUDY).report
    bad = only(blocks_of(page, "Data quality"), Table)[-1]
    assert [row[1] for row in bad.rows] == ["9", "10", "8", "5", "6", "2", "4", "0", "3"] and bad.most_rows is None
    assert collect(samples, STUDY).left_out["trial"].to_list() == [row[1] for row in bad.rows]
    assert "repeat the 9 trials" in page.next_steps[0]
    assert "2 trials of 1 participant" in folds_of(page)["No stimulus named"].summary


def test_the_next_steps_follow_from_what_was_found():
    assert "Draw AOIs" in sg.analyze(gaze()).report.next_steps[0]
    narrow = sg.Study(StudySettings(screen=SCREEN, stimuli={"*": "gone.png"}), AOIS[:1])
    missed, picture, split, *_ = sg.analyze(gaze(), narrow).report.next_steps
    assert "on one, 62% of the fixations lie outside" in missed and "gone.png" in picture and "--by condition" in split


def test_a_square_picture_keeps_its_shape_and_is_held_once(tmp_path):
    Image.new("RGB", (200, 200), "red").save(tmp_path / "square.png")
    study = sg.Study(StudySettings(screen=SCREEN, stimuli={"*": "square.png"}), AOIS, folder=tmp_path)
    page = render(sg.analyze(gaze(), study).report)
    assert set(re.findall('transform="(translate.*?)"', page)) == {"translate(250 0) scale(500.0 500.0)"}
    assert page.count("data:image/jpeg") == 1


def test_many_stimuli_are_drawn_briefly_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(by_stimulus, "_MOST_STIMULI", 50)
    page = sg.analyze(gaze([f"item{n}" for n in range(60)]), STUDY).report
    assert len(folds_of(page)["38 more stimuli"].blocks) == 38
    text = render(page)
    assert "Of the 60 stimuli, 50 are drawn" in text and len(text) < 50 * 9000


def test_an_analysis_loads_no_matplotlib(tmp_path):
    script = (
        "import sys, streamgaze as sg; from streamgaze.fixtures import MATRICES;"
        "sg.analyze(MATRICES / 'drifting.xdf', out=sys.argv[1]); assert 'matplotlib' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == 0


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """The novices' fixations are half as long again, and the experts look at A as well."""
    trials, y = planted_groups(planted="AAAAAAAAAAAAJBICHDG", stimuli=[AWKWARD])
    for trial, label in zip(trials, y, strict=True):
        for fixation in trial.looks:
            fixation.aoi = f"the area {fixation.aoi}"
            if label == "novice":
                fixation.onset_s, fixation.duration_s = 1.5 * fixation.onset_s, 1.5 * fixation.duration_s
    fixations, labels = write_groups(tmp_path_factory.mktemp("groups"), trials, y)
    return sg.compare_groups(fixations, labels=labels, permutations=199)


def test_a_comparison_says_where_the_groups_differ_and_warns_of_longer_time(compared):
    page = compared.report
    assert "The clearest gap is on the area A" in page.details[1]
    assert only(blocks_of(page, "Where they looked"), Table)[0].rows[0][:2] == ["the area A", "expert"]
    assert len(only(folds_of(page, "Where they looked")[AWKWARD].blocks, Panels)) == 3
    assert any("novice have 1.5 times as much time in fixations" in line for line in compared.findings)
    assert "trials' length" in page.next_steps[0]
    assert blocks_of(page, "Mann–Whitney tests")[0].rows[0][1::2][:2] == ["within expert", "expert – novice"]


@pytest.mark.skipif(not chromium_path(), reason="Chromium is not on PATH")
def test_reports_can_be_read_on_a_desk_and_on_a_phone(compared):
    least_px = """() => Math.min(...[...document.querySelectorAll("text, .stage span")].map(
        (e) => parseFloat(getComputedStyle(e).fontSize) *
            Math.hypot(e.getScreenCTM?.().a ?? 1, e.getScreenCTM?.().b ?? 0)))"""
    crossed = """(stage) => { const line = [...stage.querySelectorAll(".line")].at(-1), length = line.getTotalLength();
        const points = [...Array(500).keys()].map(
            (n) => line.getPointAtLength(length * n / 499).matrixTransform(line.getScreenCTM()));
        return [...stage.querySelectorAll("span")].map((name) => name.getBoundingClientRect()).filter(
            (b) => points.some(({ x, y }) => x > b.left && x < b.right && y > b.top && y < b.bottom)).length }"""
    analysis = sg.analyze(gaze([AWKWARD, "two"]).with_columns(condition=pl.lit(AWKWARD)), STUDY, by="condition")
    with chromium() as browser:
        for width in (1280, 390):
            page = browser.new_page(viewport={"width": width, "height": 800})
            for result in (analysis, compared):
                page.set_content(render(result.report))
                assert page.evaluate("document.documentElement.scrollWidth") == width
                assert page.evaluate(least_px) >= 11
                assert page.locator("h3").first.text_content() == AWKWARD and page.locator("b").count() == 0
                assert page.locator("h2").last.text_content() == "What to do next"
            patterns = page.locator("section:has(h2:text('Contrast patterns')) .panels > div:has(.stage)")
            title = patterns.first.locator("h4").text_content()
            assert title.partition(" (on")[0] in compared["patterns"]["pattern"]
            assert patterns.first.locator("span").count() and not patterns.first.locator(".stage").evaluate(crossed)
            page.set_content(render(analysis.report))
            assert not page.locator("details:has(h3:text('two')) table").is_visible()
            page.click("summary:has(h3:text('two'))")
            assert page.locator("details:has(h3:text('two')) table").is_visible()
