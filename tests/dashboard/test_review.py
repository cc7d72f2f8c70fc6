"""Reviewing a recording: the same events as `analyze`, however one moves through it."""

from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from support.dashboard_runs import dashboard, eventually, n_bars, rows_of
from support.detector_gaze import looking

from streamgaze.analysis.running import Run, events_of
from streamgaze.dashboard.chapters import chapters_of
from streamgaze.dashboard.playhead import Playhead
from streamgaze.dashboard.sources import ReviewSource
from streamgaze.errors import FileFormatError
from streamgaze.events import Fixation, TrialResult, TrialStarted
from streamgaze.fixtures import MATRICES

RECORDING = MATRICES / "drifting.xdf"


def playhead(path=RECORDING):
    return Playhead(Run.open(path), chapters_of(Run.open(path))[0])


def results_of(path=RECORDING):
    return [event for event in events_of(path) if isinstance(event, TrialResult)]


def drag_to(page, position_s):
    page.eval_on_selector("#position", "(e, to) => { e.value = to; e.dispatchEvent(new Event('input')) }", position_s)


@pytest.fixture(scope="module")
def in_one_step():
    return list(playhead().advance(1e6))


@settings(max_examples=6)
@given(st.lists(st.floats(0, 10), max_size=30))
def test_any_steps_through_a_recording_give_the_same_events(in_one_step, steps_s):
    head = playhead()
    assert [event for to_s in [*accumulate(steps_s), 1e6] for event in head.advance(to_s)] == in_one_step


def test_the_events_are_the_recordings_own_with_each_result_before_the_next_start(in_one_step):
    assert sorted(map(repr, in_one_step)) == sorted(map(repr, events_of(RECORDING)))
    kinds = [type(event) for event in in_one_step if isinstance(event, TrialStarted | TrialResult)]
    assert kinds == [TrialStarted, TrialResult] * 3


def test_history_holds_the_whole_of_this_trial_and_the_results_of_earlier_ones():
    head = playhead()
    passed, history = list(head.advance(50)), head.history()
    assert [event.trial for event in history if isinstance(event, TrialResult)] == ["1", "2"]
    fixations = [[e for e in events if isinstance(e, Fixation) and e.trial == "3"] for events in (passed, history)]
    assert fixations[0] == fixations[1] != []
    assert len(history) < len(passed) / 3


def test_a_table_whose_trials_restart_the_clock_plays_end_to_end(page, tmp_path):
    table = tmp_path / "fixations.csv"
    rows = [f"{trial},{300 * n},250,{100 + 90 * n},200,{'ab'[n % 2]}" for trial in (7, 8) for n in range(5)]
    table.write_text("\n".join(["trial,onset_ms,duration_ms,x_px,y_px,aoi", *rows]))
    with dashboard(table) as site:
        page.goto(site.url)
        expect(page.locator("#chapter option")).to_have_text(["Go to trial…", "Trial 7", "Trial 8"])
        expect(page.locator("#play")).to_have_text("Replay")
        expect(page.locator("#trials tbody tr")).to_have_count(2)
        assert [row[:4] for row in rows_of(page, "#measures")] == [["a", "", "750", "3"], ["b", "", "500", "2"]]
        page.locator("#trials tbody tr").last.click()
        expect(page.locator("#trial-name")).to_have_text("Trial 7")
        assert n_bars(page) == 5


def test_the_fixation_that_runs_across_a_trials_end_is_drawn(page, tmp_path):
    time_s, x_px, y_px = looking([(-5, 0), (0, 0), (5, 0), (0, 0)], 100)
    rows = [f"{1000 * t},{x},{y},{'1' if t < 1 else ''}" for t, x, y in zip(time_s, x_px, y_px, strict=True)]
    (table := tmp_path / "gaze.csv").write_text("\n".join(["time_ms,x_px,y_px,trial", *rows]))
    with dashboard(table, "--study", MATRICES / "study.toml") as site:
        page.goto(site.url)
        expect(page.locator("#play")).to_have_text("Replay")
        expect(page.locator("#trial-facts")).to_contain_text("3 fixations · ended")
        assert n_bars(page) == 3


def test_a_file_without_times_is_refused(tmp_path):
    (table := tmp_path / "sequences.csv").write_text("trial,aoi\n1,a\n1,b\n")
    with pytest.raises(FileFormatError, match="no times to play"):
        ReviewSource(table, None)


def test_the_page_pauses_seeks_and_speeds_up(page):
    def seek(position_s):
        drag_to(page, position_s)
        expect(page.locator("#played")).to_contain_text(f"0:{position_s:02} /")
        head = playhead()
        list(head.advance(position_s))
        so_far = head.engine.progress().so_far
        expect(page.locator("#trial-name")).to_have_text(f"Trial {so_far.trial}")
        expect(page.locator("#trial-facts")).to_contain_text(f" {so_far.scan.fixations} fixations")
        shown = {row[0]: int(row[3]) for row in rows_of(page, "#measures") if row[3] != "0"}
        assert shown == {name: measures.fixations for name, measures in so_far.aois.items()}
        expect(page.locator("#trials tbody tr")).to_have_count(int(so_far.trial) - 1)

    with dashboard(RECORDING) as site:
        page.goto(site.url)
        page.click("text=Pause")
        expect(page.locator("#play")).to_have_text("Play")
        expect(page.locator("#commands")).to_be_hidden()
        seek(50)
        expect(page.locator("#log .trigger")).to_have_count(1)
        expect(page.locator("#stage img")).to_be_visible()
        seek(10)
        expect(page.locator("#log .trigger")).to_have_count(0)
        page.press("#position", "ArrowRight")
        expect(page.locator("#played")).to_contain_text("0:12 /")
        page.select_option("#chapter", "Trial 2")
        expect(page.locator("#trial-name")).to_have_text("Trial 2")
        seek(35)
        expect(page.locator("[data-model=strategy] header")).to_contain_text("elimination since")
        page.select_option("#speed", "64")
        page.click("#play")
        expect(page.locator("#play")).to_have_text("Replay")
        expect(page.locator("#trials tbody tr")).to_have_count(3)
        counts = [str(event.scan.fixations) for event in results_of()]
        assert [row[-4] for row in rows_of(page, "#trials")] == counts[::-1]


def test_each_trial_ends_on_its_final_measures_and_a_reload_stays_there(page):
    def shows(result):
        expect(page.locator("#trial-name")).to_have_text(f"Trial {result.trial}")
        expect(page.locator("#trial-facts")).to_contain_text(f" {result.scan.fixations} fixations · ended")
        shown = {row[0]: int(row[3]) for row in rows_of(page, "#measures") if row[3] != "0"}
        assert shown == {name: measures.fixations for name, measures in result.aois.items()}

    first, second, last = results_of()
    with dashboard(RECORDING) as site:
        page.goto(site.url)
        page.click("text=End of trial")
        shows(first)
        expect(page.locator("#play")).to_have_text("Play")
        page.click("text=End of trial")
        shows(second)
        page.select_option("#speed", "4")
        eventually(lambda: '"speed":4' in page.evaluate("Object.values(sessionStorage).join()"))
        page.reload()
        shows(second)
        expect(page.locator("#play")).to_have_text("Play")
        expect(page.locator("#speed")).to_have_value("4")
        page.press("#position", "End")
        shows(last)
        expect(page.locator("#play")).to_have_text("Replay")


def test_go_to_trial_opens_that_trial_though_its_marker_comes_early_or_it_was_the_last_choice(page, tmp_path):
    lines = ["MSG\t0 DISPLAY_COORDS 0 0 1919 1079"]
    for trial, start_ms in ((1, 1000), (2, 30_000)):  # the tracker records nothing in between
        lines += [f"MSG\t{start_ms - 500} TRIALID {trial}", f"START\t{start_ms}\tLEFT\tSAMPLES\tEVENTS"]
        lines += ["SAMPLES\tGAZE\tLEFT\tRATE\t100.00\tTRACKING\tCR\tFILTER\t2"]
        lines += [f"{start_ms + ms}\t{500 + ms // 500 * 90}.0\t400.0\t900.0\t..." for ms in range(0, 4000, 10)]
        lines += [f"END\t{start_ms + 4000}\tSAMPLES\tEVENTS", f"MSG\t{start_ms + 4001} TRIAL_RESULT 0"]
    (recording := tmp_path / "two.asc").write_text("\n".join(["** CONVERTED FROM two.edf", *lines, ""]))
    (study := tmp_path / "study.toml").write_text(
        "[screen]\nsize_px = [1920, 1080]\nsize_mm = [528, 297]\ndistance_mm = 600"
    )
    with dashboard(recording, "--study", study) as site:
        page.goto(site.url)
        page.click("text=Pause")
        for _ in range(2):
            page.click("#chapter")
            expect(page.locator("#chapter")).to_have_value("Go to trial…")  # so that any choice is a change
            page.keyboard.press("End")
            page.keyboard.press("Enter")
            expect(page.locator("#trial-name")).to_have_text("Trial 2")
            expect(page.locator("#trial-facts")).to_contain_text(" 0 fixations")
            page.evaluate("document.querySelector('#trial-end').click()")  # the menu keeps the focus
            expect(page.locator("#trial-facts")).to_contain_text(" 8 fixations · ended")
