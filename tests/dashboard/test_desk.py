"""A session run from the page: its trials, its participant, and a restart, on a real service."""

from contextlib import ExitStack

import pytest
import pyxdf
from playwright.sync_api import expect
from support.dashboard_runs import append, dashboard, eventually, rows_of

import streamgaze as sg
from streamgaze._util.subprocesses import child
from streamgaze.analysis.collect import collect
from streamgaze.client import Client
from streamgaze.client.launch import free_address, serve
from streamgaze.errors import DataWarning
from streamgaze.events import Noted, TrialResult
from streamgaze.fixtures import MATRICES
from streamgaze.live.private_lsl import private_lsl
from streamgaze.settings.aois import Aoi


class Desk(ExitStack):
    """A service that reads a replayed solver, with a dashboard and a task."""

    def __init__(self, study):
        super().__init__()
        self.study, self.address, self._env = study, free_address(), private_lsl(study.parent)
        self.start_service()
        replay = "replay", MATRICES / "constructive.xdf", "--loop", "--no-markers", "--speed", 4, "--wait-s", 90
        self.enter_context(child(*replay, env=self._env))
        self.url = self.enter_context(dashboard("--address", self.address, "--study", study)).url

    def start_service(self):
        self.service = self.enter_context(child("run", "--study", self.study, "--address", self.address, env=self._env))

    def task(self):
        task = Client(self.address, timeout_s=60)
        eventually(lambda: task.health.state == "connected")
        return task


def watch(task, fixations):
    eventually(lambda: (progress := task.progress()) and progress.so_far.scan.fixations >= fixations)


def exclude(page, row, reason):
    page.locator("#trials .exclude").nth(row).click()
    page.fill("#exclude-reason", reason)
    page.press("#exclude-reason", "Enter")
    expect(page.locator("#trials tbody tr").nth(row)).to_contain_text(f"excluded{reason}Include")


@pytest.fixture
def desk(study):
    with Desk(study) as desk:
        yield desk


def test_trials_open_and_are_excluded_before_and_after_a_restart_and_analyze_follows(page, desk):
    statuses, pooled = page.locator("#trials .status"), page.locator("[data-model=strategy] .pooled")
    with desk.task() as task:
        task.set_participant("P1")
        results = []
        for aois in [Aoi("own", 0, 0, 50, 50)], [], []:
            task.start_trial("a", "matrix", variables={"level": len(results)}, aois=aois)
            watch(task, 8)
            results.append(task.end_trial())
    page.goto(desk.url)
    expect(statuses).to_have_text(["complete"] * 3)
    assert [(row[0], row[6]) for row in rows_of(page, "#trials")][::2] == [("a (3)", "level = 2"), ("a", "level = 0")]

    def assert_opens_the_first():
        page.locator("#trials th button").last.click()
        expect(page.locator("#record")).to_contain_text("level = 0")
        shown = {row[0]: int(row[3]) for row in rows_of(page, "#measures") if row[3] != "0"}
        assert shown == {name: measures.fixations for name, measures in results[0].aois.items()}
        expect(page.locator("#stage .fixation")).to_have_count(results[0].scan.fixations)
        expect(page.locator("#stage")).to_contain_text("own")
        page.click("#close-trial")

    assert_opens_the_first()
    expect(pooled).to_contain_text("3 finished trials")
    exclude(page, 0, "sneezed <b>")
    expect(pooled).to_contain_text("2 finished trials")

    page.click("#start-trial")
    expect(page.locator("#trial-facts")).not_to_contain_text("ended")
    expect(page.locator("#stage .fixation").nth(2)).to_be_attached()
    desk.service.kill()
    expect(page.locator("h1")).to_have_text("Service lost")
    desk.start_service()
    expect(statuses).to_have_text(["interrupted", "excluded", "complete", "complete"])
    expect(page.locator("#participant")).to_have_value("P1")
    expect(pooled).to_have_count(0)

    page.reload()
    expect(statuses).to_have_text(["interrupted", "excluded", "complete", "complete"])
    assert_opens_the_first()
    exclude(page, 2, "looked away")
    page.locator("#trials .exclude").nth(1).click()
    expect(statuses).to_have_text(["interrupted", "complete", "excluded", "complete"])

    recording = desk.study.parent / "recordings" / f"{results[0].session}.xdf"
    with pytest.warns(DataWarning):
        tables, collected = sg.analyze(recording), collect(recording)
    assert tables["trials"]["status"].to_list() == ["complete", "excluded", "complete", "interrupted"]
    assert tables["trials"]["excluded_because"].to_list() == [None, "looked away", None, None]
    assert tables["participant_scores"]["n_trials"].max() == 2
    assert [trial.info.key[2] for trial in collected.viewings] == ["a", "a (3)"]
    assert "the experimenter excluded the trial: looked away" in collected.left_out["reason"]
    streams = {stream["info"]["name"][0]: stream for stream in pyxdf.load_xdf(recording)[0]}
    assert "looked away" in streams["streamgaze commands"]["time_series"][-2][0]


def test_slips_at_the_controls_record_nothing_wrong(page, browser, study):
    append(study, "[service]\nlate_s = 0")
    study.write_text(study.read_text().replace("[stimuli]", '[stimuli]\nrest = "matrix.svg"'))
    with Desk(study) as desk, desk.task() as task, dashboard(*["--address", desk.address] * 2) as overview:
        tiles, questions = browser.new_page(), []
        tiles.goto(overview.url)
        page.goto(desk.url)
        task.set_participant("P1")
        expect(page.locator("#participant")).to_have_value("P1")
        page.select_option("#stimulus", "none")
        page.dblclick("#start-trial")
        page.fill("#note", "coughed")
        page.dblclick("#note-form button")
        expect(page.locator("#log .note")).to_contain_text("coughed")
        page.reload()
        expect(page.locator("#trial-name")).to_have_text("Trial 1")
        expect(page.locator("#stimulus")).to_have_value("")
        page.dblclick("#end-trial")
        expect(page.locator("#trials tbody tr")).to_have_count(1)
        expect(page.locator("#toast")).to_be_empty()

        page.select_option("#stimulus", "matrix")
        page.fill("#participant", "P2")
        expect(page.locator("#participant-unset")).to_contain_text("Trials still go to P1")
        page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
        page.click("#start-trial")
        watch(task, 8)
        page.click("#end-trial")
        expect(page.locator("#trials-shown")).to_contain_text("1 trial of P2")
        expect(page.locator("#participant-unset")).to_be_hidden()
        expect(tiles.locator(".verdicts").first).to_contain_text("strategy")
        assert "Set the participant to P2" in questions[0]

        task.set_participant("P3")
        expect(tiles.locator(".who").first).to_contain_text("P3")
        assert tiles.locator(".verdicts").first.inner_text() == ""
        expect(page.locator("#trial-name")).to_have_text("No trial")
        expect(page.locator("#trials")).to_have_text("None yet.")
        expect(page.locator(".legend dd").first).to_have_text("–")
        task.progress()
        events = task.poll()
        assert not task.scores
        tiles.close()
    results = [(event.participant, event.stimulus) for event in events if isinstance(event, TrialResult)]
    assert results == [("P1", None), ("P2", "matrix")]
    assert [event.text for event in events if isinstance(event, Noted)] == ["coughed"]


def test_a_page_lists_the_trials_whose_events_the_service_no_longer_keeps(page, study):
    append(study, "[service]\nlate_s = 0\n" + "".join(f'[stations.s{n}]\nstream = "s{n}"\n' for n in range(8)))
    address = free_address()
    with (
        serve(study, address=address, record=False, station="s0", env=private_lsl(study.parent)) as task,
        dashboard("--address", address) as site,
    ):
        for _ in range(12):  # their results outgrow the station's share of the history
            task.start_trial(variables={"text": "word " * 25_000})
            task.end_trial()
        with Client(address, station="s0", history=True) as late:
            results = eventually(lambda: [event for event in late.poll(0.1) if isinstance(event, TrialResult)])
            assert results[0].trial != "1"
        page.goto(f"{site.url}?service=0&station=s0")
        expect(page.locator("#trials th button")).to_have_text([str(n) for n in range(12, 0, -1)])
        expect(page.locator("#trials tbody tr").last).to_contain_text("No gaze was tracked.")


def test_a_trial_that_has_ended_shows_its_last_aois_however_briefly_it_had_them(page, desk):
    def shows(name):
        expect(page.locator("#trial-facts")).to_contain_text("ended")
        expect(page.locator("#stage text", has_text="own_")).to_have_text([name])

    with desk.task() as task:
        page.goto(desk.url)
        task.set_participant("P1")
        task.start_trial("a", "matrix", aois=[Aoi("own_early", 0, 0, 50, 50)])
        expect(page.locator("#stage")).to_contain_text("own_early")
        task.set_aois([Aoi("own_late", 0, 0, 50, 50)], replace=True)
        task.end_trial()
        shows("own_late")
        task.start_trial("a", "matrix", aois=[Aoi("own_brief", 0, 0, 50, 50)])
        task.end_trial()
        shows("own_brief")
        page.reload()
        shows("own_brief")
        recording = task.health.recording
        task.set_participant("P2")
        eventually(lambda: task.health.recording != recording)

    with dashboard(recording) as site:
        page.goto(site.url)
        page.click("text=Pause")
        page.select_option("#chapter", index=1)
        page.click("text=End of trial")
        shows("own_late")
        page.press("#position", "End")
        shows("own_brief")
