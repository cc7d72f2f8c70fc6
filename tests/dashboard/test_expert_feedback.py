"""A reference's feedback through a real service: in both clients, on a task's page and on the dashboard."""

import pytest
from playwright.sync_api import Error, expect
from support.dashboard_runs import dashboard, task_site
from support.experts import reference
from support.lsl_rig import Rig
from support.scripted import BOXES

from streamgaze.errors import ServiceError
from streamgaze.events import Trigger
from streamgaze.models.file import save_model
from streamgaze.settings.aois import Aoi

STUDY = """
[models]
experts = "experts.json"
[triggers.look]
when = {{ missed = "experts", above = 1 }}
[service]
origins = ["{}"]
"""
CONNECT = """async ([site, socket]) => {
    const { Client, ExpertFeedback } = await import(`${site}streamgaze.js`);
    window.gaze = await Client.connect(socket, { timeoutS: 60, triggerLastsS: 60 });
    window.feedback = new ExpertFeedback((await gaze.ask("study")).size_px);
    gaze.on("Trigger", async () => feedback.highlight(await gaze.missedPlaces()));
}"""
WATCH = """async () => {
    const [seen, dot] = [new Set(), () => document.querySelector("circle")];
    const note = () => dot() && seen.add(`${dot().getAttribute("cx")} ${dot().getAttribute("cy")}`);
    new MutationObserver(note).observe(document.body, { subtree: true, childList: true });
    const [scanpath, startMs] = [await gaze.expertScanpath("scan"), performance.now()];
    await feedback.play(scanpath, { speed: 2 });
    return [[...seen], performance.now() - startMs, Boolean(dot())];
}"""


def test_a_page_highlights_what_was_missed_and_plays_the_expert(page, tmp_path):
    save_model(reference(), tmp_path / "experts.json")
    (tmp_path / "index.html").write_text("<!doctype html><body></body>")
    page.set_viewport_size({"width": 960, "height": 540})
    with task_site(tmp_path) as origin, Rig(tmp_path) as rig:
        client = rig.start(STUDY.format(origin), trigger_lasts_s=60)
        with dashboard("--address", rig.address, "--study", rig.study) as site:
            page.goto(origin)
            page.evaluate(CONNECT, [site.url, site.socket_url])
            with rig.looking_at("a"):
                rig.wait(lambda: client.position)
                client.start_trial("1", "scan", aois=[BOXES[1], Aoi("c", 1300, 100, 400, 200, "ellipse")])
                assert rig.until(Trigger).values["places experts"] == "b; c"
                rig.wait(lambda: [place.name for place in client.missed_places()] == ["b", "c"])
                for shape, box in {"rect": (350, 50, 200, 200), "ellipse": (650, 50, 200, 100)}.items():
                    assert tuple(page.locator(shape).bounding_box().values()) == pytest.approx(box, abs=4)
                assert [fixation.x_px for fixation in client.expert_scanpath()] == [310, 700, 920]
                coverage = client.end_trial().coverage["experts"]
            assert (coverage.share, coverage.missed[0].shapes[0].x_px) == (pytest.approx(1 / 3), 700)

            seen, took_ms, is_left = page.evaluate(WATCH)
            assert seen == ["310 290", "700 900", "920 310"] and took_ms > 490 and not is_left
            page.evaluate("feedback.clear()")
            expect(page.locator("svg")).to_have_count(0)
            with pytest.raises(Error, match="Did you mean experts"):
                page.evaluate("gaze.missedPlaces('expert')")
            with pytest.raises(ServiceError, match="no stimulus 'other'"):
                client.expert_scanpath("other")

            page.goto(site.url)
            expect(page.locator("[data-model=experts]")).to_contain_text("Missed: b, c")
