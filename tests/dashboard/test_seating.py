"""Seating a participant and validating their gaze from the page, with a tracker that the test plays."""

from playwright.sync_api import expect
from support.dashboard_runs import dashboard, rows_of
from support.followers import Follower
from support.lsl_rig import Rig

from streamgaze.events import TargetMeasured, ValidationStarted

EYES = [f"{eye}_eye_{axis}" for eye in ("left", "right") for axis in "xyz"]
VALIDATION = "[validation]\ntarget_s = 0.6\nmeasured_s = 0.2\nmax_loss = 0.9\n"


def seated(rig):
    """A participant who sits 72 cm away."""
    rig.write_study(VALIDATION)
    rig.start_service()
    rig.open_outlet(channels=("x", "y", *EYES))
    rig.client = rig.connect()
    return Follower(rig.outlet, others=(-30, 10, 718, 33, 12, 722))


def test_the_eyes_show_and_a_failed_validation_stays_in_the_banner_until_one_passes(page, browser, tmp_path):
    with Rig(tmp_path) as rig, seated(rig) as person, dashboard("--address", rig.address, "--study", rig.study) as site:
        page.goto(f"{site.url}#setup")
        expect(page.locator("#distance")).to_have_text("72 cm away. Move 12 cm closer for the study's 60 cm.")
        assert rows_of(page, "#eye-table") == [["Left", "-3.0", "1.0", "71.8"], ["Right", "3.3", "1.2", "72.2"]]
        screen = browser.new_page()
        screen.goto(page.get_attribute("#targets-link", "href"))
        screen.click("#full-screen")
        page.select_option("#target-count", "5")

        def validate(off_px):
            person.error_px = off_px, 0
            page.click("#validate")
            for target_px in rig.until(ValidationStarted).targets_px:
                person.look_at(*target_px)
                rig.until(TargetMeasured)

        validate(off_px=120)
        expect(page.locator("#validation-verdict")).to_have_text("Failed")
        page.reload()
        expect(page.locator("#health[data-level=warn] h1")).to_have_text("Validation failed")
        expect(page.locator("#vectors .combined line")).to_have_count(5)
        lengths = page.eval_on_selector_all("#vectors line", "all => all.map(e => Math.round(e.getTotalLength()))")
        assert set(lengths) == {120}

        page.select_option("#target-count", "5")
        validate(off_px=10)
        expect(page.locator("#validation-verdict")).to_have_text("Passed")
        expect(page.locator("h1")).not_to_have_text("Validation failed")
        screen.close()

        rig.client.check_drift(100, 100)
        expect(page.locator("#health[data-level=warn] h1")).to_have_text("Drift check failed")
        rig.client.set_participant("P1")
        rig.client.set_participant("P2")
        expect(page.locator("h1")).not_to_have_text("Drift check failed")
        expect(page.locator("#vectors .target")).to_have_count(0)
