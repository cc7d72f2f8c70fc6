"""The experimenter's page in Chromium, on a real service and replay."""

import json
from contextlib import ExitStack
from decimal import ROUND_HALF_UP, Decimal

from playwright.sync_api import expect
from support.dashboard_runs import append, dashboard, eventually, n_bars, rows_of

from streamgaze._util.subprocesses import child
from streamgaze.client import Client
from streamgaze.client.launch import free_address
from streamgaze.engine.parts import LEAST_OVERLAP_S
from streamgaze.events import Fixation, Noted, TrialResult, TrialStarted, Trigger
from streamgaze.fixtures import MATRICES
from streamgaze.live.private_lsl import private_lsl
from streamgaze.settings.aois import Aoi

MARKUP = "<img src=x onerror=window.hacked=1><b>&amp;"


def rounded(value, digits=0):
    """As a browser rounds."""
    return str(Decimal(value).quantize(Decimal(10) ** -digits, ROUND_HALF_UP))


def measure_rows(result, names):
    def row(name):
        if (of := result.aois.get(name)) is None:
            return [name, "", "0", "0", "0", "–", "–"]
        dwell, mean, first = (rounded(1000 * time_s) for time_s in (of.dwell_s, of.mean_duration_s, of.time_to_first_s))
        return [name, "", dwell, str(of.fixations), str(of.visits), mean, first]

    return [row(name) for name in names]


def assert_shows(page, result, names):
    expect(page.locator("#trial-facts")).to_contain_text(f"{result.scan.fixations} fixations")
    assert rows_of(page, "#measures") == measure_rows(result, names)
    assert [[int(cell or 0) for cell in row[1:]] for row in rows_of(page, "#matrix")] == result.scan.matrix(names)
    assert f"{rounded(result.scan.transition_entropy_bits, 2)} bits" in page.inner_text("#scan")
    for model, score in result.scores.items():
        card = page.locator(f"[data-model={model}]")
        label, shown = (score.current_label, score.current) if score.current else (score.label, score.probabilities)
        expect(card.locator(".decision")).to_contain_text(label or "Undecided")
        expect(card.locator(".legend dd")).to_have_text([f"{rounded(100 * p)}%" for p in shown.values()])
        if label is None and score.undecided:
            expect(card.locator(".why")).to_contain_text(score.undecided, ignore_case=True)
        assert result.reasons[model][0].feature in card.locator(".reasons").inner_text()


def test_the_page_shows_the_engines_values(page, gaze_replay):
    study = MATRICES / "study.toml"
    with gaze_replay.service(study, trigger_lasts_s=float("inf")) as live, dashboard("--address", live.address) as site:
        page.goto(site.url)
        expect(page.locator("h1")).to_have_text("No tracker yet")
        expect(page.locator("#recording-file")).to_have_text("session.xdf")
        live.play(MATRICES / "drifting.xdf", "--speed", 20)
        events = list(live.events())
        results = [event for event in events if isinstance(event, TrialResult)]
        expect(page.locator("#trials tbody tr")).to_have_count(3)
        assert_shows(page, results[-1], [aoi.name for aoi in live.client.aois()])

    def verdict(score):
        return f"{score.label} {rounded(100 * score.probabilities[score.label])}%" if score.label else "undecided"

    fired = [event.trial for event in events if isinstance(event, Trigger)]
    assert rows_of(page, "#trials") == [
        [
            *(result.trial, "complete", "Exclude", "matrix", *map(verdict, result.scores.values()), ""),
            *(rounded(result.time_s - result.start_s, 1), str(result.scan.fixations)),
            *(f"{rounded(100 * result.quality.loss)}%", f"{rounded(result.quality.rms_deg, 2)}°"),
            str(fired.count(result.trial)),
        ]
        for result in reversed(results)
    ]
    expect(page.locator("#log .trigger b")).to_have_text(["hint"] * len(fired))


def test_a_page_opened_mid_trial_shows_all_of_it_and_its_buttons_work(page, gaze_replay):
    study = MATRICES / "study.toml"
    with gaze_replay.service(study) as live, dashboard("--address", live.address, "--study", study) as site:
        task, questions = live.client, []
        page.goto(site.url)
        expect(page.locator("h1")).to_have_text("No tracker yet")
        page.fill("#participant", "P1")
        page.press("#participant", "Enter")
        eventually(lambda: task.health.participant == "P1")
        live.play(MATRICES / "constructive.xdf", "--speed", 4, "--no-markers", "--loop")
        expect(page.locator("h1")).to_have_text("Good data")
        expect(page.locator("#rate")).to_contain_text("Hz")
        page.click("text=Start trial")
        eventually(lambda: (progress := task.progress()) and progress.so_far.scan.fixations >= 20)

        page.reload()
        expect(page.locator("#trial-name")).to_have_text("Trial 1")
        expect(page.locator("#stage img")).to_be_visible()
        page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
        page.fill("#participant", "P2")
        page.press("#participant", "Enter")
        expect(page.locator("#participant")).to_have_value("P1")
        assert "ends trial 1" in questions[0]
        page.fill("#note", "coughed")
        page.press("#note", "Enter")
        expect(page.locator("#log .note")).to_contain_text("s in trial 1")
        page.click("text=End trial")
        expect(page.locator("#trial-facts")).to_contain_text("ended")

        task.progress()
        events = task.poll()
        result = next(event for event in events if isinstance(event, TrialResult))
        assert (result.participant, result.stimulus) == ("P1", "matrix")
        assert [event.text for event in events if isinstance(event, Noted)] == ["coughed"]
        assert_shows(page, result, [aoi.name for aoi in task.aois()])
        events += eventually(lambda: [event for event in task.poll() if isinstance(event, Fixation)])
        later = [e for e in events[[*map(type, events)].index(TrialStarted) :] if isinstance(e, Fixation)]
        overlaps_s = [min(e.time_s + e.duration_s - result.start_s, result.time_s - e.time_s) for e in later]
        eventually(lambda: n_bars(page) == sum(overlap_s > LEAST_OVERLAP_S for overlap_s in overlaps_s) > 0)


def test_names_that_hold_markup_stay_text(page, gaze_replay, study):
    name = json.dumps(MARKUP)
    text = study.read_text().replace("expertise = ", f"{name} = ").replace("matrix = ", f"{name} = ")
    study.write_text(text)
    append(study, f'[triggers.{name}]\nwhen = {{ dwell = "matrix", after_s = 0.2 }}')
    (study.parent / "matrix.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>window.hacked = 1</script></svg>'
    )
    with gaze_replay.service(study) as live, dashboard("--address", live.address, "--study", study) as site:
        page.goto(site.url)
        live.play(MATRICES / "constructive.xdf", "--speed", 4, "--no-markers", "--loop")
        task = live.client
        eventually(lambda: task.health.state == "connected")
        task.set_participant(MARKUP)
        task.start_trial(MARKUP, MARKUP)
        task.set_aois([Aoi(MARKUP, 0, 0, 1920, 1080), Aoi("constructor", 0, 0, 5, 5)])
        task.note(MARKUP)
        expect(page.locator("#log .trigger b").last).to_have_text(MARKUP)
        expect(page.locator("#measures")).to_contain_text(MARKUP)
        task.end_trial()
        for place in (
            "#trials",
            "#trial-name",
            "#trial-facts",
            "#stage",
            "#matrix",
            "#models",
            "#log .note",
            "#stimulus",
        ):
            expect(page.locator(place)).to_contain_text(MARKUP)
        expect(page.locator("#participant")).to_have_value(MARKUP)
        assert ["constructor", "", "0", "0", "0", "–", "–"] in rows_of(page, "#measures")
        assert page.locator("img[src=x]").count() == 0

        page.goto(page.get_attribute("#stage img", "src"))
        assert page.locator("script").count() == 1
        assert page.evaluate("window.hacked") is None


def test_a_stall_and_a_dead_service_are_shown_and_the_page_recovers(page, tmp_path):
    address, env = free_address(), private_lsl(tmp_path)
    run = "run", "--study", MATRICES / "study.toml", "--address", address, "--no-record"
    replay = "replay", MATRICES / "constructive.xdf", "--loop"

    def assert_health(title, level):
        expect(page.locator(f"#health[data-level={level}] h1")).to_have_text(title)

    with dashboard("--address", address) as site, ExitStack() as stack:
        page.goto(site.url)
        assert_health("No service", "bad")
        service = stack.enter_context(child(*run, env=env))
        with child(*replay, env=env):
            assert_health("Good data", "good")
            expect(page.locator("#recording")).to_have_text("Off")
        assert_health("Tracker stalled", "bad")
        expect(page.locator("#rate")).to_have_text("–")
        service.kill()
        assert_health("Service lost", "bad")
        expect(page.locator("text=Start trial")).to_be_disabled()
        with child(*run, env=env):
            assert_health("No tracker yet", "warn")
            expect(page.locator("#log")).to_contain_text("The service restarted")
        assert_health("Service stopped", "bad")


def test_the_overview_gathers_services_and_puts_trouble_first(page, study, tmp_path):
    address, absent, env = free_address(), free_address(), private_lsl(tmp_path)
    append(study, f'[stations.left]\nstream = "a"\n[stations.{json.dumps(MARKUP)}]\nstream = "b"')
    with (
        child("run", "--study", study, "--address", address, "--no-record", env=env),
        child("replay", MATRICES / "constructive.xdf", "--loop", "--name", "a", "--wait-s", 90, env=env),
        dashboard("--address", address, "--address", absent) as site,
        Client(address, station="left", timeout_s=60) as task,
    ):
        page.goto(site.url)
        expect(page.locator(".tile .state")).to_contain_text(["No service", "No tracker yet", "Good data"])
        expect(page.locator(".tile h2")).to_have_text([absent.removeprefix("tcp://"), MARKUP, "left"])
        expect(page.locator("h1")).to_have_text("2 of 3 stations need attention")
        expect(page.locator(".tile").last).to_contain_text(task.health.participant)
        page.locator(".tile").nth(1).press("Enter")
        expect(page.locator("h1")).to_have_text("No tracker yet")
        expect(page.locator("#place")).to_contain_text(MARKUP)

        with dashboard("--address", address) as alone:
            page.goto(alone.url)
            expect(page.locator(".tile h2")).to_have_text([MARKUP, "left"])
