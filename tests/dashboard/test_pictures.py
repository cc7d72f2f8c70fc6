"""Pictures keep their shape, lie where their AOIs do, and can be added from the page."""

import json

import pytest
from PIL import Image
from playwright.sync_api import expect
from support.dashboard_runs import dashboard

from streamgaze import Study
from streamgaze.client.launch import free_address
from streamgaze.dashboard.stimuli import add_stimulus
from streamgaze.errors import InputError
from streamgaze.formats.pictures import picture_of, picture_size

SCREEN = "[screen]\nsize_px = [1920, 1080]\nsize_mm = [528, 297]\ndistance_mm = 600\n"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 30"/>'


@pytest.mark.parametrize(
    ("placement", "box"),
    [("fit", (420, 0, 1080, 1080)), ("centre", (660, 240, 600, 600)), ("stretch", (0, 0, 1920, 1080))],
)
def test_an_aoi_that_was_drawn_over_a_whole_picture_lies_on_that_picture(tmp_path, placement, box):
    Image.new("RGB", (600, 600)).save(tmp_path / "frog.png")
    whole = {"shape_attributes": {"name": "rect", "x": 0, "y": 0, "width": 600, "height": 600}, "region_attributes": {}}
    (tmp_path / "via.json").write_text(json.dumps({"a": {"filename": "frog.png", "size": 1, "regions": [whole]}}))
    sections = f'[aois]\nfile = "via.json"\n[stimuli]\nfrog = "frog.png"\n[files]\nimage_placement = "{placement}"'
    (tmp_path / "study.toml").write_text(SCREEN + sections)
    study = Study.load(tmp_path / "study.toml")
    (aoi,) = study.aois
    assert picture_of(study.settings, study.folder, "frog").box == pytest.approx(box)
    assert (aoi.x_px, aoi.y_px, aoi.width_px, aoi.height_px) == pytest.approx(box)


@pytest.mark.parametrize(
    ("attributes", "size_px"),
    [
        ('width="8" height="6px" viewBox="0 0 4 3"', (8, 6)),
        ('width="1in" height="72pt"', (96, 96)),
        ('width="100%" height="100%" viewBox="5,5,4,3"', (4, 3)),
        ('viewBox="0 0 0 3"', None),
        ("", None),
    ],
)
def test_an_svgs_size_is_the_one_that_a_browser_gives_it(tmp_path, attributes, size_px):
    (tmp_path / "a.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}/>')
    assert picture_size(tmp_path / "a.svg") == size_px


def test_a_wrong_path_is_named_and_a_picture_added_on_the_page_keeps_its_shape(page, tmp_path):
    (study := tmp_path / "study.toml").write_text(f'{SCREEN}[stimuli]  # mine\nfrog = "pictures/frgo.png"\n')
    Image.new("RGB", (600, 600), "green").save(tmp_path / "Frog.png")
    (tmp_path / "pond.svg").write_bytes(SVG)

    def add(file):
        page.click("#new-stimulus")
        page.set_input_files("[name=picture]", tmp_path / file)
        page.dblclick("text=Add stimulus")
        expect(page.locator("#toast")).to_contain_text(file.lower())
        expect(page.locator("#canvas img")).to_be_visible()
        picture, screen = (page.locator(part).bounding_box() for part in ("#canvas img", "#canvas"))
        sides = picture["x"] - screen["x"], picture["width"], picture["height"]
        return [side * 1920 / screen["width"] for side in sides]

    with dashboard("--address", free_address(), "--study", study) as site:
        page.goto(f"{site.url}#aois")
        expect(page.locator("#editor .card > .notice")).to_contain_text(
            "pictures/frgo.png is not in the study's folder"
        )
        page.click("#add")
        assert add("Frog.png") == pytest.approx([420, 1080, 1080], abs=3)
        expect(page.locator("#editor .card > .notice")).to_be_hidden()
        expect(page.locator("#aoi-list option")).to_have_count(1)  # the unsaved edit
        assert add("pond.svg") == pytest.approx([240, 1440, 1080], abs=3)
        expect(page.locator("#stimulus option")).to_have_text(["frog", "pond", "none"])
    assert Study.load(study).settings.stimuli == {"frog": "stimuli/frog.png", "pond": "stimuli/pond.svg"}
    assert "# mine" in study.read_text()


@pytest.mark.parametrize("name", ['../a "b"\\c', "größe 1", "[aois]"])
def test_any_name_stays_text_and_its_picture_stays_in_the_studys_folder(tmp_path, name):
    (study := tmp_path / "study.toml").write_text(SCREEN)
    add_stimulus(study, name, ".SVG", SVG)
    assert (
        picture_of(Study.load(study).settings, tmp_path, name).path.resolve().parent == (tmp_path / "stimuli").resolve()
    )


@pytest.mark.parametrize(
    ("name", "suffix", "content", "cause"),
    [
        ("Matrix", ".svg", SVG, "has the picture"),
        (" ", ".svg", SVG, "Give the stimulus a name"),
        ("a", ".pdf", b"%PDF", "can't show"),
        ("a", ".png", b"text", "no picture"),
    ],
)
def test_a_refused_picture_changes_no_file(study, name, suffix, content, cause):
    def files():
        return {path: path.read_bytes() for path in study.parent.rglob("*") if path.is_file()}

    before = files()
    with pytest.raises(InputError, match=cause):
        add_stimulus(study, name, suffix, content)
    assert files() == before
