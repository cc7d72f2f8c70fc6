"""Saving AOIs: the file and the service agree, and nothing else is lost."""

import signal

import msgspec
import pytest
from playwright.sync_api import expect
from support.dashboard_runs import append, dashboard, eventually

from streamgaze import Study
from streamgaze._util.subprocesses import child
from streamgaze.client import Client
from streamgaze.client.launch import free_address, serve
from streamgaze.dashboard import editing
from streamgaze.dashboard.sources import LiveSource
from streamgaze.errors import InputError, ModelMismatchError, OutputError, ServiceError, StudyError
from streamgaze.formats.aois.files import read_aois, write_aois
from streamgaze.live.private_lsl import private_lsl
from streamgaze.settings.aois import Aoi

SCREEN = "[screen]\nsize_px = [1920, 1080]\nsize_mm = [528, 297]\ndistance_mm = 600\n"
NEW = Aoi("=new, <b>", 10, 20, 30, 40)


@pytest.fixture(autouse=True)
def no_wait_for_an_absent_service(monkeypatch, request):
    monkeypatch.setattr(editing, "_CONNECT_S", 30 if "service" in request.node.name else 0)


def save(study, change=lambda aois: [*aois, NEW], address=None):
    source = LiveSource([address or free_address()], study)
    opened = source.edit(None)
    return source.edit(msgspec.json.encode({"version": opened.version, "aois": change(opened.aois)}))


def files_of(study):
    return {path.name: path.read_bytes() for path in study.parent.iterdir()}


def point(page, x_px, y_px):
    box = page.locator("#canvas").bounding_box()
    return box["x"] + box["width"] * x_px / 1920, box["y"] + box["height"] * y_px / 1080


def drag(page, start, end):
    page.mouse.move(*point(page, *start))
    page.mouse.down()
    page.mouse.move(*point(page, *end), steps=2)
    page.mouse.up()


def test_drawn_aois_reach_the_file_and_the_next_trial_and_unshown_ones_stay(page, gaze_replay, study):
    table = study.with_name("aois.csv")
    unshown = [
        Aoi("ball", 0, 0, 50, 50, time_s=0.0),
        Aoi("ball", 500, 0, 50, 50, time_s=2.0),
        Aoi("hidden", 0, 0, 5, 5, visible=False),
        Aoi("elsewhere", 0, 0, 9.125, 9, stimulus="other"),
    ]
    write_aois(table, before := [*read_aois(table), *unshown])
    with gaze_replay.service(study) as live, dashboard("--address", live.address, "--study", study) as site:
        page.goto(f"{site.url}#aois")
        expect(page.locator("#canvas .outline")).to_have_count(17)

        drag(page, (100, 100), (300, 200))
        page.keyboard.type("clock\n")
        drag(page, (200, 150), (200, 250))  # the whole of it
        drag(page, (300, 300), (400, 400))  # its corner
        page.check("[value=polygon]")
        for corner in [(1500, 100), (1800, 100), (1600, 400), (1500, 100)]:
            page.mouse.click(*point(page, *corner))
        page.check("[value=grid]")
        page.press("#add", "Enter")
        page.fill("[name=rows]", "3")
        page.press("#canvas", "Shift+ArrowLeft")
        page.press("#canvas", "Delete")
        page.click("#undo")

        live.client.start_trial()
        expect(page.locator("#edit-state")).to_contain_text("A trial is running")
        expect(page.locator("#save")).to_be_disabled()
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("text=End it")
        page.click("#save")
        expect(page.locator("#toast")).to_have_text("Saved to aois.csv. The next trial uses them.")

        *kept, clock, polygon, grid = saved = read_aois(table)
        assert kept == before
        assert (clock.name, clock.stimulus) == ("clock", "matrix")
        assert (clock.x_px, clock.y_px, clock.width_px, clock.height_px) == pytest.approx((100, 200, 300, 200), abs=4)
        assert sum(polygon.points_px, ()) == pytest.approx((1500, 100, 1800, 100, 1600, 400), abs=4)
        assert (grid.shape, grid.rows, grid.columns, grid.x_px) == ("grid", 3, 2, 758)
        assert live.client.study().aois == saved

        page.select_option("#aoi-list", "option_1")
        page.click("#delete")
        page.click("#save")
        expect(page.locator("#edit-error")).to_contain_text("option_1")
        expect(page.locator("#edit-state")).to_contain_text("Unsaved edits")
        assert read_aois(table) == live.client.study().aois == saved


def test_a_service_takes_an_edit_at_all_its_stations_or_at_none(study, monkeypatch):
    append(study, '[stations.a]\nstream = "a"\n[stations.b]\nstream = "b"')
    address, before, files = free_address(), Study.load(study).aois, files_of(study)
    with serve(study, address=address, record=False, station="a") as a, Client(address, station="b") as b:
        b.start_trial()
        eventually(b.progress)
        with pytest.raises(ServiceError, match="A trial is running at b"):
            save(study, address=address)
        b.end_trial()

        def locked(*_):
            raise PermissionError(13, "The file is open in another program")

        with monkeypatch.context() as patch, pytest.raises(OutputError, match="another program"):
            patch.setattr(editing.AoiTable, "_keep_original", locked)
            save(study, address=address)
        assert a.study().aois == b.study().aois == before
        assert files_of(study) == files

        save(study, address=address)
        assert a.study().aois == b.study().aois == Study.load(study).aois == [*before, NEW]

        write_aois(study.with_name("aois.csv"), before)
        with pytest.raises(ServiceError, match="Restart it with this study"):
            save(study, address=address)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda aois: aois[1:], ModelMismatchError),
        (lambda aois: [*aois, {"name": "flat", "width_px": 0}], InputError),
        (lambda aois: "all of them", InputError),
    ],
    ids=["a model's AOI is gone", "no area", "no list"],
)
def test_a_refused_edit_changes_no_file(study, change, error):
    files = files_of(study)
    with pytest.raises(error):
        save(study, change)
    assert files_of(study) == files


def test_an_aoi_that_a_trigger_needs_cannot_be_removed(tmp_path):
    write_aois(tmp_path / "aois.csv", [Aoi("clock", 0, 0, 9, 9), NEW])
    (study := tmp_path / "study.toml").write_text(f'{SCREEN}[aois]\nfile = "aois.csv"')
    append(study, '[triggers.late]\nwhen = { dwell = "clock", after_s = 1 }')
    with pytest.raises(StudyError, match="clock"):
        save(study, lambda aois: aois[1:])


def test_a_file_that_changed_meanwhile_is_not_overwritten(study):
    source = LiveSource([free_address()], study)
    opened = source.edit(None)
    write_aois(study.with_name("aois.csv"), [*opened.aois, NEW])
    with pytest.raises(OutputError, match="has changed since"):
        source.edit(msgspec.json.encode({"version": opened.version, "aois": opened.aois}))
    assert NEW in Study.load(study).aois


def test_a_hand_made_table_is_kept_once_and_a_vendors_file_is_never_touched(tmp_path):
    (tmp_path / "words.ias").write_text("RECTANGLE 1 10 10 90 50 word\n")
    (tmp_path / "mine.csv").write_text("name;x;y;width;height;remark\nlogo;1;2;3,5;4;measured by ruler\n")
    (study := tmp_path / "study.toml").write_text(f'{SCREEN}[aois]\nfile = "words.ias"')
    with pytest.raises(StudyError, match="never rewritten"):
        save(study)
    study.write_text(f'{SCREEN}[aois]\nfile = ["words.ias", "mine.csv"]')
    files = files_of(study)
    assert "mine-original.csv" in save(study).message
    saved = save(study, lambda aois: aois[1:])
    assert ([aoi.name for aoi in saved.others], saved.aois) == (["word"], [NEW])
    assert files_of(study) | {"mine.csv": b""} == files | {"mine.csv": b"", "mine-original.csv": files["mine.csv"]}
    assert save(study, lambda aois: []).aois == []


@pytest.mark.parametrize("rest", ["", "# mine", "[aois]  # mine\r\nmargin_deg = 0.5\r\n", '[aois.roles]\nall = ["*"]'])
def test_a_study_without_an_aoi_file_gets_a_new_one(tmp_path, rest):
    (tmp_path / "aois.csv").write_text("someone else's")
    (study := tmp_path / "study.toml").write_bytes((SCREEN + rest).encode())
    assert "No service answered" in save(study).message
    assert Study.load(study).aois == [NEW]
    assert set((SCREEN + rest).splitlines()) <= set(study.read_text().splitlines())
    assert (tmp_path / "aois.csv").read_text() == "someone else's"


def test_drawing_side_by_side_undoing_and_renaming_do_only_what_was_meant(page, tmp_path):
    (study := tmp_path / "study.toml").write_text(SCREEN)
    with dashboard("--address", free_address(), "--study", study) as site:
        page.goto(f"{site.url}#aois")
        expect(page.locator("#canvas")).to_be_visible()
        names, questions = page.locator("#aoi-list option"), []
        drag(page, (200, 200), (500, 400))
        drag(page, (500, 200), (800, 400))  # from the corner of the first
        drag(page, (800, 400), (900, 600))
        expect(names).to_have_text(["aoi_1", "aoi_2", "aoi_3"])
        page.keyboard.press("Delete")
        expect(names).to_have_count(2)
        page.keyboard.press("Control+z")
        expect(names).to_have_count(3)
        page.keyboard.press("Control+z")
        expect(names).to_have_text(["aoi_1", "aoi_2"])

        page.mouse.click(*point(page, 600, 300))
        drag(page, (800, 200), (1000, 400))  # by its handle, to no height at all
        page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
        page.keyboard.type("aoi_1\n")
        expect(page.locator("[name=name]")).to_have_value("aoi_2")
        assert "measured as one AOI" in questions[0]
        page.click("#save")
        expect(page.locator("#toast")).to_contain_text("Saved")
    boxes = [side for aoi in Study.load(study).aois for side in (aoi.x_px, aoi.y_px, aoi.width_px, aoi.height_px)]
    assert boxes == pytest.approx([200, 200, 300, 200, 500, 200, 300, 200], abs=4)


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="Only POSIX can freeze a process")
def test_nothing_is_saved_while_the_service_is_frozen(page, study, tmp_path):
    address, files = free_address(), files_of(study)
    with (
        child("run", "--study", study, "--address", address, "--no-record", env=private_lsl(tmp_path)) as service,
        dashboard("--address", address, "--study", study) as site,
    ):
        page.goto(f"{site.url}#aois")
        expect(page.locator("h1")).to_have_text("No tracker yet")
        page.click("#add")
        service.send_signal(signal.SIGSTOP)
        try:
            page.click("#save")
            expect(page.locator("#edit-error")).to_contain_text("nothing was saved")
        finally:
            service.send_signal(signal.SIGCONT)
        assert files_of(study) == files
        page.click("#save")
        expect(page.locator("#toast")).to_contain_text("The next trial uses them")
