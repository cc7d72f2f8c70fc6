"""The JavaScript client's targets, samples and pupil, in Chromium."""

import pytest
from playwright.sync_api import Error
from pytest import approx
from support.dashboard_runs import dashboard, eventually
from support.followers import QUICK_TARGETS, Follower
from support.lsl_rig import Rig

CONNECT = """async (socket) => {
    window.streamgaze = await import("/streamgaze.js");
    window.gaze = await streamgaze.Client.connect(socket, { timeoutS: 60, samples: true });
    document.body.onclick = () => document.documentElement.requestFullscreen();
    new MutationObserver(() => {
        const box = document.querySelector(".streamgaze-targets > div")?.getBoundingClientRect();
        if (box) lookAt((1920 * (box.x + box.width / 2)) / innerWidth, (1080 * (box.y + box.height / 2)) / innerHeight);
    }).observe(document.documentElement, { subtree: true, attributeFilter: ["style"] });
}"""


def test_a_page_shows_targets_where_the_service_expects_them_and_takes_samples_and_pupil(page, tmp_path):
    with Rig(tmp_path) as rig:
        rig.write_study(QUICK_TARGETS.replace("0.5", "0.8"))
        rig.start_service()
        eyes = rig.enter_context(Follower(rig.open_outlet(channels=("x", "y", "pupil")), (0, 20), pupil=3.0))
        site = rig.enter_context(dashboard("--address", rig.address, "--study", rig.study))
        page.expose_function("lookAt", eyes.look_at)
        page.goto(f"{site.url}streamgaze.js")
        page.evaluate(CONNECT, site.socket_url)
        eventually(lambda: page.evaluate("gaze.pupil?.size === 3 && gaze.pupil.unit === 'mm'"))
        assert page.evaluate("gaze.samples().map(({ x_px, y_px, right_pupil }) => [x_px, y_px, right_pupil])[0]") == [
            960,
            560,
            None,
        ]
        with pytest.raises(Error, match="Go full screen"):
            page.evaluate("gaze.validate()")
        page.click("body")
        eventually(lambda: page.evaluate("!!document.fullscreenElement"))

        result = page.evaluate("gaze.validate({ targets: 5 })")
        errors_px = [(target["error_x_px"], target["error_y_px"]) for target in result["targets"]]
        assert result["passed"] and errors_px == [approx((0, 20), abs=1.5)] * 5

        page.evaluate("void gaze.on('ValidationStarted', (e) => (window.shown = streamgaze.showTargets(gaze, e)))")
        rig.connect().start_validation(13)
        page.wait_for_selector(".streamgaze-targets")
        page.keyboard.press("Escape")
        assert "it was stopped" in page.evaluate("shown")["problem"]
        assert page.locator(".streamgaze-targets").count() == page.evaluate("gaze.missedSamples") == 0
