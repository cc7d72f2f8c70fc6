"""The jsPsych example in Chromium, on good days and bad ones."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.dashboard_runs import dashboard, eventually, task_site
from support.lsl_rig import Rig

from streamgaze._util.subprocesses import stop
from streamgaze.analysis.running import events_of
from streamgaze.client import Client
from streamgaze.events import Fixation, Noted, TrialResult, TrialStarted, Trigger, TriggerShown
from streamgaze.fixtures import MATRICES

EXAMPLE = Path(__file__).parents[2] / "examples/jspsych"


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    if not (npm := shutil.which("npm")):
        pytest.skip("npm is not on PATH, and jsPsych comes from it")
    folder = tmp_path_factory.mktemp("jspsych") / "page"
    shutil.copytree(EXAMPLE / "page", folder, ignore=shutil.ignore_patterns("node_modules"))
    subprocess.run(
        [npm, "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"], cwd=folder, check=True
    )
    with task_site(folder) as origin:
        yield origin


@pytest.fixture
def study(origin, tmp_path):
    text = (EXAMPLE / "study.toml").read_text().replace("../../replay_fixtures/matrices", MATRICES.as_posix())
    (tmp_path / "study.toml").write_text(text.replace("http://127.0.0.1:8000", origin))
    return tmp_path / "study.toml"


def answers_on(page):
    return [row for row in json.loads(page.inner_text("#jspsych-data-display")) if "trial" in row]


def results_in(*recordings):
    return [event for path in recordings for event in events_of(path) if isinstance(event, TrialResult)]


@pytest.mark.parametrize("strategy", ["elimination", "constructive"])
def test_it_hints_at_the_weak_strategy_only(page, origin, study, gaze_replay, strategy):
    with gaze_replay.service(study) as live, dashboard("--address", live.address, "--study", study) as site:
        page.goto(f"{origin}/?port={site.port}&participant=P1")
        # The solver must start with the trial, so here the page doesn't wait for gaze.
        has_gaze = "Object.defineProperty((await import(url)).Client.prototype, 'position', { value: {} })"
        page.evaluate(f"async (url) => {{ {has_gaze} }}", f"{site.url}streamgaze.js")
        page.click("text=Continue")
        eventually(lambda: live.client.health.trial == "1")
        live.play(MATRICES / f"{strategy}.xdf", "--speed", 6, "--no-markers", "--trial", 1)
        list(live.events())
        assert page.evaluate("document.querySelector('#matrix').naturalWidth") == 1920
        expect(page.locator("#hint")).to_be_visible(visible=strategy == "elimination")
        page.keyboard.press("3")
        eventually(lambda: live.client.health.trial == "2")
        page.keyboard.press("5")
        first, second = answers_on(page)

    recorded = [event for event in events_of(live.recording) if getattr(event, "trial", "1") == "1"]
    result, hinted = results_in(live.recording)[0], strategy == "elimination"
    assert (result.participant, first["response"], first["status"]) == ("P1", "3", result.status)
    assert result.variables == {"response": "3", "rt": first["rt"], "hinted": hinted}
    measures = (result.scan.fixations, result.scores["strategy"].label) if result.status == "complete" else (None, None)
    assert (first["fixations"], first["strategy"]) == measures
    assert (second["status"], second["fixations"]) == ("no_gaze", None)
    assert first["hinted"] == any(isinstance(event, Trigger) for event in recorded) == hinted
    assert any(isinstance(event, TriggerShown) for event in recorded) == hinted


class Lab(Rig):
    """The example's study, with a service and a dashboard that can go and come back."""

    port = 0

    def switch_on(self):
        self.start_service()
        self.servers = self.enter_context(ExitStack())
        self.port = self.servers.enter_context(
            dashboard("--address", self.address, "--study", self.study, port=self.port)
        ).port
        self.client = self.servers.enter_context(Client(self.address, timeout_s=60, history=True))

    def switch_off(self):
        stop(self.service)
        self.servers.close()

    def looks_on_in(self, trial):
        self.until(Fixation, lambda fixation: fixation.trial == trial)


@pytest.fixture
def lab(study, tmp_path):
    with Lab(tmp_path) as lab:
        rule = '[triggers.late]\nwhen = { unseen = "option_1", after_s = 3 }\n'
        study.write_text(f'{study.read_text()}\n[source]\nstream = "{lab.name}"\n{rule}')
        lab.open_outlet()
        lab.switch_on()
        yield lab


def test_it_outlives_the_service_and_says_which_trials_count(page, origin, lab):
    notice = page.locator("#notice")
    with lab.looking_at("a", "b"):
        page.goto(f"{origin}/?port={lab.port}&participant=P1")
        page.wait_for_selector("text=Continue")
        lab.switch_off()
        page.click("text=Continue")
        expect(notice).to_contain_text("service doesn't answer")
        lab.switch_on()
        lab.looks_on_in("1")
        expect(notice).to_be_hidden()

        lab.switch_off()
        page.keyboard.press("3")
        expect(notice).to_contain_text("service doesn't answer")
        lab.switch_on()
        lab.looks_on_in("2")
        page.keyboard.press("5")
        first, second = answers_on(page)
    lab.switch_off()

    assert (first["response"], first["status"], first["fixations"]) == ("3", "resumed", None)
    expect(page.locator("#task")).to_contain_text("doesn't count: trial 1 (resumed)")
    recorded = [(r.participant, r.trial, r.status, r.variables.get("response")) for r in results_in(*lab.recordings())]
    assert recorded == [
        ("P1", "1", "interrupted", None),
        ("P1", "1", "resumed", "3"),
        ("P1", "2", second["status"], "5"),
    ]


def test_a_reload_loses_no_answer_and_the_trial_that_it_left_fires_nothing(page, origin, lab):
    page.goto(f"{origin}/?port={lab.port}&participant=P1")
    page.click("text=Continue")
    expect(page.locator("#notice")).to_contain_text("can't see your eyes")
    assert lab.client.health.trial is None
    with lab.looking_at("a", "b"):
        lab.looks_on_in("1")
        page.keyboard.press("3")
        left = lab.until(TrialStarted, lambda started: started.trial == "2")
        page.reload()
        gone = lab.status("warning", "The task has gone")
        lab.until(Fixation, lambda fixation: fixation.time_s > left.time_s + 3.5)
        assert not [event for event in lab.events if isinstance(event, Trigger) and event.time_s > gone.time_s]

        page.click("text=Continue")
        lab.until(TrialStarted, lambda started: started.trial == "2")
        lab.client.start_trial("another task's")
        lab.client.sync()
        page.keyboard.press("5")
        answers = answers_on(page)
    lab.switch_off()

    assert [(row["trial"], row["response"]) for row in answers] == [(1, "3"), (2, "5")]
    assert answers[1]["status"] == "unknown" and "ended from elsewhere" in answers[1]["problem"]
    first, abandoned, *_ = results_in(*lab.recordings())
    assert (first.variables["response"], first.status, abandoned.status) == ("3", answers[0]["status"], "abandoned")
    [note] = [event.text for path in lab.recordings() for event in events_of(path) if isinstance(event, Noted)]
    assert json.loads(note.removeprefix("answer "))["response"] == "5"
