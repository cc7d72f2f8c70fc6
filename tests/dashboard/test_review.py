"""Reviewing a recording: the same events as `analyze`, however one moves through it."""

from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from support.dashboard_runs import dashboard, rows_of

from streamgaze.analysis.running import Run, events_of
from streamgaze.dashboard.playhead import Playhead
from streamgaze.dashboard.sources import ReviewSource
from streamgaze.errors import FileFormatError
from streamgaze.events import Fixation, TrialResult
from streamgaze.fixtures import MATRICES

RECORDING = MATRICES / "drifting.xdf"


@settings(max_examples=8)
@given(st.lists(st.floats(0, 10), max_size=30))
def test_any_steps_through_a_recording_give_its_own_events(steps_s):
    head = Playhead(Run.open(RECORDING))
    assert [event for to_s in [*accumulate(steps_s), 1e6] for event in head.advance(to_s)] == list(events_of(RECORDING))


def test_history_holds_the_whole_of_this_trial_and_the_results_of_earlier_ones():
    head = Playhead(Run.open(RECORDING))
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
        expect(page.locator("#chapter option")).to_have_text(["Trial 7", "Trial 8"])
        expect(page.locator("#play")).to_have_text("Replay")
        expect(page.locator("#trials tbody tr")).to_have_count(2)
        assert [row[:4] for row in rows_of(page, "#measures")] == [["a", "", "750", "3"], ["b", "", "500", "2"]]


def test_a_file_without_times_is_refused(tmp_path):
    (table := tmp_path / "sequences.csv").write_text("trial,aoi\n1,a\n1,b\n")
    with pytest.raises(FileFormatError, match="no times to play"):
        ReviewSource(table, None)


def test_the_page_pauses_seeks_and_speeds_up(page):
    def seek(position_s):
        page.eval_on_selector(
            "#position", "(e, to) => { e.value = to; e.dispatchEvent(new Event('input')) }", position_s
        )
        expect(page.locator("#played")).to_contain_text(f"0:{position_s:02} /")
        head = Playhead(Run.open(RECORDING))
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
        counts = [str(event.scan.fixations) for event in events_of(RECORDING) if isinstance(event, TrialResult)]
        assert [row[6] for row in rows_of(page, "#trials")] == counts[::-1]
