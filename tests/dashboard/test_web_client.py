"""The JavaScript client, in Chromium, from a site of its own."""

from contextlib import ExitStack

import numpy as np
import pytest
from playwright.sync_api import Error, expect
from support.dashboard_runs import append, dashboard, eventually, task_site
from support.group_gaze import responses_of
from support.lsl_rig import Rig

from streamgaze.client.launch import free_address, serve
from streamgaze.events import TrialResult
from streamgaze.fixtures import MATRICES
from streamgaze.models.base import Validation
from streamgaze.models.file import save_model
from streamgaze.models.patterns import ANY_STIMULUS, Pattern, PatternsModel
from streamgaze.training.learners import LearnerProfiles


@pytest.fixture
def origin(page, study, tmp_path):
    """The page is at a site that the study lists."""
    (tmp_path / "index.html").write_text("<!doctype html><body style='margin: 0'><button>Full screen</button>")
    with task_site(tmp_path) as origin:
        append(study, f'[service]\norigins = ["{origin}"]')
        page.goto(origin)
        yield origin


def connect(page, site, **options):
    page.evaluate(
        """async ([site, socket, options]) => {
            window.streamgaze = await import(`${site}streamgaze.js`);
            window.gaze = await streamgaze.Client.connect(socket, { timeoutS: 60, ...options });
            window.events = [];
            gaze.on("*", (event) => events.push(event));
        }""",
        [site.url, site.socket_url, options],
    )


def events(page, kind):
    return page.evaluate("type => events.filter(event => event.type === type)", kind)


def test_a_web_task_runs_a_trial_and_is_never_handed_a_stale_trigger(page, origin, study, gaze_replay):
    append(study, '[triggers.looking]\nwhen = { dwell = "whole", after_s = 0.3 }')
    study.write_text(study.read_text().replace("[aois]", '[aois]\nfrom_task = ["whole"]'))
    with gaze_replay.service(study) as live, dashboard("--address", live.address, "--study", study) as site:
        with pytest.raises(Error, match="no station 'other'"):
            connect(page, site, station="other")
        connect(page, site)
        with pytest.raises(Error, match="No trial is running"):
            page.evaluate("gaze.endTrial()")
        with pytest.raises(Error, match="Split it"):
            page.evaluate("gaze.note('é'.repeat(1_100_000))")
        with pytest.raises(Error, match="Go full screen"):
            page.evaluate("streamgaze.aoiOf(document.body, 'whole', [1920, 1080])")
        page.evaluate("() => { document.querySelector('button').onclick = () => document.body.requestFullscreen() }")
        page.click("button")
        page.wait_for_function("document.fullscreenElement")
        whole = page.evaluate("streamgaze.aoiOf(document.body, 'whole', [1920, 1080])")
        assert list(whole.values())[1:] == pytest.approx([0, 0, 1920, 1080])

        live.play(MATRICES / "constructive.xdf", "--speed", 2, "--no-markers", "--loop")
        page.wait_for_function("gaze.position && gaze.quality")
        start = "gaze.setAois([whole], { replace: true }); await gaze.startTrial(trial, 'matrix')"
        page.evaluate(f"async ([whole, trial]) => {{ {start} }}", [whole, 7])
        assert page.evaluate("gaze.waitForFixation('whole', 60)")["aoi"] == "whole"
        assert page.evaluate("gaze.waitForFixation('option_1', 0.1)") is None
        page.wait_for_function("gaze.triggered('looking')")
        assert page.evaluate("gaze.triggered('looking')") is None
        with pytest.raises(Error, match="Did you mean whole"):
            page.evaluate("gaze.waitForFixation('hwole', 60)")
        result = page.evaluate("gaze.endTrial({ variables: { correct: true, keys: ['f'] } })")
        assert (result["trial"], list(result["aois"])) == ("7", ["whole"])
        assert result["variables"] == {"correct": True, "keys": '["f"]'}

        # The page stands still, as in a long garbage collection, until well after the next firing.
        freeze = "for (const until = performance.now() + 4000; performance.now() < until; );"
        page.evaluate(f"async ([whole, trial]) => {{ {start}; {freeze} }}", [whole, 8])
        page.wait_for_function("events.some(event => event.name === 'looking' && event.trial === '8')")
        assert [event["trial"] for event in events(page, "TriggerExpired") if event["name"] == "looking"] == ["8"]
        assert page.evaluate("gaze.triggered('looking')") is None
        assert not events(page, "Missed")


def test_the_client_outlives_both_servers_and_does_each_command_once(page, origin, study):
    address = free_address()
    arguments = "--address", address, "--study", study
    with ExitStack() as later:
        with serve(study, address=address, record=False) as task:
            with dashboard(*arguments) as site:
                connect(page, site)
                page.evaluate("gaze.setParticipant('P1'); gaze.startTrial('7', 'matrix'); gaze.note('before')")
            page.wait_for_function("!gaze.connected")
            task.note("from elsewhere")
            task.sync()
            page.evaluate("() => { window.waiting = gaze.note('meanwhile') }")
            later.enter_context(dashboard(*arguments, port=site.port))
            page.evaluate("waiting")
            page.wait_for_function("events.some(event => event.text === 'meanwhile')")
            assert sorted(event["text"] for event in events(page, "Noted")) == ["before", "from elsewhere", "meanwhile"]
            assert not events(page, "Missed")
            assert task.progress().so_far.status == "running"  # a dropped connection abandons nothing
        page.wait_for_function("!gaze.connected")
        with serve(study, address=address, record=False) as task:
            eventually(lambda: (task.health.participant, task.health.trial) == ("P1", "7"))
            assert [event["count"] for event in events(page, "Missed")] == [None]
            result = page.evaluate("gaze.endTrial()")
            assert (result["participant"], result["scores"]["strategy"]["undecided"]) == (
                "P1",
                "the trial's start was not seen",
            )


def test_the_dashboard_restores_the_participant_and_its_trials_outlast_a_reload(page, study):
    address = free_address()
    with dashboard("--address", address, "--study", study) as site:
        with serve(study, address=address, record=False) as task:
            task.set_participant("P1")
            page.goto(site.url)
            expect(page.locator("#participant")).to_have_value("P1", timeout=60_000)
        with serve(study, address=address, record=False, timeout_s=60) as task:
            eventually(lambda: task.health.participant == "P1")
            results = []
            task.on(TrialResult, results.append)
            page.click("#trial-form button")
            eventually(lambda: task.health.trial)
            page.reload()
            page.click("#end-trial")
            eventually(lambda: task.poll() is None or results)
            task.start_trial("the task's")
            page.click("#end-trial")
            eventually(lambda: task.poll() is None or len(results) == 2)
    assert [result.status for result in results] == ["no_gaze", "interrupted"]


def test_responses_and_drift_checks_work_and_learners_and_patterns_get_cards(page, origin, study, tmp_path):
    random, rates = np.random.default_rng(0), {"good": (0.9, 0.1), "eager": (0.85, 0.55), "wary": (0.4, 0.15)}
    cohort = {f"{name}{n}": responses_of(*rates[name], 200, random) for name in rates for n in range(10)}
    save_model(LearnerProfiles(names=list(rates), n_baselines=19).fit(cohort).model_, tmp_path / "profile.json")
    patterns = {ANY_STIMULUS: [Pattern(["a", "b"], "expert", 1.0, 0.0, 0.01)]}
    settings = {"bin_s": 10.0, "edits": 0, "match": "name", "patterns": patterns, "regions": {}}
    tells = PatternsModel(labels=["expert", "novice"], validation=Validation(reliable=True), **settings)
    save_model(tells, tmp_path / "tells.json")
    with Rig(tmp_path) as rig, dashboard("--address", rig.address, "--study", study) as site:
        rig.start('[models]\nprofile = "profile.json"\ntells = "tells.json"')
        connect(page, site)
        page.evaluate("gaze.setAois([{ name: 'b', x_px: 700, y_px: 100, width_px: 400, height_px: 400 }])")
        page.evaluate("gaze.startTrial('1')")
        rig.send(("a", 0.4), ("b", 0.4))
        with rig.looking_at("a"):
            page.evaluate("gaze.waitForFixation('a', 60, 0.6)")
            drift = page.evaluate("gaze.checkDrift(310, 300, { durationS: 0.4, correct: true })")
        assert drift["corrected"] and drift["correction_px"] == pytest.approx([10, 0], abs=1)
        with pytest.raises(Error, match="Expected `bool`"):
            page.evaluate("gaze.respond('yes', true)")
        page.evaluate("Promise.all([...Array(100).keys()].map((n) => gaze.respond(n % 2 == 0, n % 2 == 0 && n > 9)))")
        page.wait_for_function("events.some((event) => event.n_responses === 100)")
        measures = events(page, "LearnerMeasured")[-1]["measures"]
        assert (measures["sensitivity"], measures["specificity"]) == pytest.approx((0.9, 1.0), abs=0.02)
        page.wait_for_function("gaze.scores.get('profile').label === 'good'")

        page.goto(site.url)
        expect(page.locator("[data-model=profile] .decision")).to_have_text("good")
        expect(page.locator("[data-model=profile] .why")).to_have_text("From the responses so far.")
        expect(page.locator("[data-model=tells]")).to_contain_text("typical of expert")
        rig.client.start_trial("2")
        expect(page.locator("[data-model=tells]")).to_contain_text("No pattern")
        expect(page.locator("[data-model=profile] .decision")).to_have_text("good")


def test_a_withheld_firing_shows_on_the_dashboard_and_never_in_a_web_task(page, origin, study, gaze_replay):
    for name, arm in (("cue", "tutor"), ("sham", "control")):
        append(study, f'[triggers.{name}]\nwhen = {{ stimulus = "matrix" }}\narm = "{arm}"')
    with gaze_replay.service(study) as live, dashboard("--address", live.address, "--study", study) as site:
        connect(page, site)
        live.play(MATRICES / "constructive.xdf", "--no-markers", "--loop")
        page.wait_for_function("gaze.position")
        page.evaluate("gaze.setParticipant('p', { variables: { arm: 'control' } }); gaze.startTrial(1, 'matrix')")
        page.wait_for_function("events.some(({ type }) => type === 'Trigger')")
        page.evaluate("gaze.confirm('sham')")
        assert page.evaluate("gaze.endTrial()")["variables"] == {"arm": "control"}
        assert page.evaluate("events.flatMap(({ name }) => name ?? [])") == ["sham", "sham"]
        page.goto(site.url)
        expect(page.locator("#log")).to_contain_text("cue, withheld")
        expect(page.locator("#log")).to_contain_text("sham, shown")
