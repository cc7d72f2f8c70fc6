import base64
from collections import Counter

import numpy as np
import polars as pl
import pytest
from PIL import Image
from support.dashboard_runs import chromium, chromium_path
from support.strategy_trials import worked_model

from streamgaze.analysis.tables import analyze
from streamgaze.report.figures import colours, drawing, most_used
from streamgaze.report.page import Page, Section, Table, shown, write_page
from streamgaze.report.plots import Panels, sequence_panel
from streamgaze.report.stimulus import Scene
from streamgaze.results import report_path
from streamgaze.settings.aois import Aoi
from streamgaze.settings.screen import Screen
from streamgaze.settings.study import StudySettings
from streamgaze.settings.triggers import Condition, TriggerSettings
from streamgaze.study import Study

SCREEN = Screen((1000, 500), (500, 250), 600)
AOIS = [Aoi("a", 0, 0, 500, 500), Aoi("b", 500, 0, 500, 500, "ellipse")]
AWKWARD = "<b>$a^$ & {{x}}"


def report_of(table, folder, **settings):
    table.write_csv(folder / "data.csv")
    study = Study(StudySettings(screen=SCREEN, **settings), AOIS, {"m": worked_model()})
    write_page(analyze([folder / "data.csv"], study).report, folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def fixations(n_trials):
    """Each trial stays on one AOI, and then goes to and fro."""
    x_px = [250.0] * 10 + [750.0, 250.0] * 10
    one = pl.DataFrame({"onset_ms": np.arange(30) * 300, "duration_ms": 250, "x_px": x_px, "y_px": 250.0})
    return pl.DataFrame({"trial": range(n_trials)}).join(one, how="cross", maintain_order="left_right")


@pytest.mark.skipif(not chromium_path(), reason="Chromium is not on PATH")
def test_users_text_stays_text_in_a_browser_that_fetches_nothing(tmp_path):
    with drawing(AWKWARD, legend=colours([AWKWARD])) as picture:
        picture.axes[0].set_title(AWKWARD)
    panels = Panels(AWKWARD, [sequence_panel(AWKWARD, [AWKWARD], [AWKWARD, 2 * AWKWARD])])
    sections = [Section(AWKWARD, [AWKWARD, Table([AWKWARD], [[AWKWARD]]), picture, panels]), Section("Empty", [None])]
    write_page(Page("Kind", AWKWARD, facts={AWKWARD: 1}, sections=sections), tmp_path / "page.html")
    with chromium() as browser:
        page, fetched = browser.new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        for tag in ("h1", "dt", "h2", "section > p", "th", "td", "li", "svg text", "h4", ".plot text", "figcaption"):
            assert AWKWARD in page.locator(tag).all_text_contents(), tag
        assert page.locator(".plot title").text_content() == 2 * AWKWARD  # the whole of a name that was cut
        assert page.locator(".dots").evaluate("dots => getComputedStyle(dots).strokeLinecap") == "round"
        assert page.locator("b").count() == 0 and page.locator("section").count() == 1 and len(fetched) == 1


def test_values_and_names_are_shown_as_people_write_them(tmp_path):
    values = [1234, 1234.5678, 12.345, np.float64(0.456), float("nan"), None, True]
    assert [shown(value) for value in values] == ["1,234", "1,235", "12.3", "0.46", "–", "–", "yes"]
    assert most_used(Counter({"line10": 5, None: 9, "line2": 3, "line1": 1}), 2) == ["line2", "line10"]
    assert report_path(tmp_path / "model.html") != tmp_path / "model.html"


def test_an_image_keeps_its_shape_and_a_broken_image_is_left_out(tmp_path):
    Image.new("RGBA", (100, 100), "red").save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("no image")
    study = Study(StudySettings(screen=SCREEN, stimuli={"good": "good.png", "bad": "bad.png"}), AOIS, folder=tmp_path)
    with drawing("", panels=2) as picture:
        for axes, scene in zip(picture.axes, (Scene(study, "good"), Scene(study, "bad")), strict=True):
            scene.draw(axes)
            assert scene.to_px([0, 0]).tolist() == [[500, 250]] and axes.get_ylim() == (500, 0)
        assert [[list(image.get_extent()) for image in axes.images] for axes in picture.axes] == [
            [[250, 750, 500, 0]],
            [],
        ]


def test_an_svg_stimulus_is_embedded_as_an_image(tmp_path):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 1"><rect width="1" height="1"/></svg>'
    (tmp_path / "item.svg").write_bytes(svg)
    with drawing("") as picture:
        Scene(Study(StudySettings(screen=SCREEN, stimuli={"*": "item.svg"}), folder=tmp_path), None).draw(
            picture.axes[0]
        )
    assert f'<image xlink:href="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"' in picture.svg


def test_the_analysis_leads_with_the_verdict_and_lists_what_fired(tmp_path):
    page = report_of(fixations(1), tmp_path, triggers={"hint": TriggerSettings(Condition(changed="m"))})
    assert "<h1>The model “m” calls this trial mover.</h1>" in page
    assert "Triggers fired 1 time" in page and "m: from stayer to mover" in page and "Scanpaths" in page


def test_the_analysis_does_not_grow_with_the_trials(tmp_path):
    assert len(report_of(fixations(400), tmp_path)) < 1.05 * len(report_of(fixations(20), tmp_path))


def test_lost_gaze_gives_a_page_that_says_so(tmp_path):
    page = report_of(pl.DataFrame({"time_ms": np.arange(300) * 10, "x_px": np.nan, "y_px": np.nan}), tmp_path)
    assert "<h1>No fixations were found.</h1>" in page and "The data was poor in 1 trial" in page
