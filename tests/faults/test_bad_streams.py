"""What a producer may send, through the live service."""

import json
import time
from math import inf, nan

import pylsl
import pytest
from support.lsl_rig import DWELL, PATIENCE_S, frozen, posix, samples_in
from support.scripted import gaze, only

from streamgaze import events as ev
from streamgaze.live.inlets import MAX_RATE_HZ


def send(rig, at, for_s, stamp=lambda time_s: time_s):
    for time_s, x_px, y_px in gaze((at, for_s), start_s=pylsl.local_clock() + 0.01).tolist():
        time.sleep(max(time_s - pylsl.local_clock(), 0))
        rig.outlet.push((x_px, y_px), stamp(time_s))


def taken(rig):
    rig.wait(lambda: (health := rig.client.health).samples + health.lost_samples == rig.outlet.sent)


def test_wild_stamps_and_coordinates_cost_only_their_own_samples(rig):
    client = rig.start(f"[service]\nstall_s = {PATIENCE_S}\n")
    client.start_trial()
    client.sync()
    send(rig, "b", 0.1)
    for stamp_s in (nan, inf, -inf, 1e300, -1e300):
        send(rig, "b", 0.02, lambda _, stamp_s=stamp_s: stamp_s)
    for huge in (inf, -inf, 1e308, -1e9):
        send(rig, (huge, huge), 0.02)
    send(rig, "b", 0.01, lambda time_s: time_s + 1e9)
    send(rig, "b", 0.01)
    repeated_s = pylsl.local_clock()
    send(rig, "b", 0.05, lambda _: repeated_s)
    rig.send(("a", 0.4), ("b", 0.1))
    client.end_trial(wait=False)
    send(rig, "b", 0.3)
    taken(rig)
    client.set_participant("the count of lost samples outlasts this")
    client.sync()
    rig.status("warning", "stamps that were out of order")
    health = rig.settle(rig.outlet.sent)
    (result,) = only(rig.events, ev.TrialResult)
    assert result.aois["a"].dwell_s == pytest.approx(0.4, abs=0.04)
    assert 0.5 < result.time_s - result.start_s < PATIENCE_S
    assert (health.lost_samples, samples_in(rig.recordings()[0])) == (11, rig.outlet.sent)
    assert "not on LSL's clock" not in rig.said()


def test_a_trial_goes_on_when_the_clock_is_set_back_or_ahead(rig):
    client = rig.start()
    client.start_trial()
    client.sync()
    for shift_s in (0, -30, 3600, 0):
        send(rig, "a", 0.4, lambda time_s, shift_s=shift_s: time_s + shift_s)
        send(rig, "b", 0.1, lambda time_s, shift_s=shift_s: time_s + shift_s)
    taken(rig)
    result = client.end_trial()
    assert (result.aois["a"].fixations, result.aois["a"].dwell_s) == (4, pytest.approx(1.6, abs=0.15))
    assert 1.5 < result.time_s - result.start_s < PATIENCE_S
    assert rig.settle(rig.outlet.sent).lost_samples == 3


def test_a_source_with_no_usable_stamp_counts_as_stalled_and_trials_still_end(rig):
    client = rig.start()
    client.start_trial()
    client.end_trial(wait=False)

    def ended():
        rig.outlet.push((300, 300), nan)
        rig.events += client.poll()
        return only(rig.events, ev.TrialResult)

    rig.wait(ended)
    assert rig.settle(rig.outlet.sent).samples == 0


def test_a_successor_of_the_same_width_is_read_by_its_own_description(rig):
    client = rig.start()
    client.start_trial()
    rig.send(("b", 1.0))
    sent = rig.outlet.sent
    rig.outlet.close()
    # The service can't take this one, so only liblsl's own recovery would.
    with rig.open_outlet(rate_hz=MAX_RATE_HZ + 1) as too_fast:
        rig.status("error", "Hz")
        for _ in range(20):
            too_fast.push((300, 300))
            time.sleep(0.1)
    rig.open_outlet(channels=("y", "x"), rate_hz=500)
    rig.status("restarted")
    rows = gaze(("b", 0.4), rate_hz=500, start_s=pylsl.local_clock() - 0.4)
    rig.outlet.push_chunk(rows[:, :0:-1], rows[:, 0])
    assert rig.settle(sent + rig.outlet.sent).lost_samples == 0
    assert [round(fixation.x_px, -1) for fixation in only(rig.events, ev.Fixation)] == [900, 900]


@posix
def test_a_stream_without_a_source_id_may_end_with_samples_unread(rig):
    def outlet():
        info = pylsl.StreamInfo(rig.name, "Gaze", 2, 100, "float32", "")
        return pylsl.StreamOutlet(info)

    markers = pylsl.StreamOutlet(pylsl.StreamInfo(f"{rig.name}-m", "Markers", 1, 0, "string", ""))
    rig.write_study(
        f'markers = "{rig.name}-m"\n[source.channels]\nx = 0\ny = 1\nunits = "pixels"\norigin = "top left"\n'
    )
    rig.start_service()
    rig.client, first = rig.connect(), outlet()
    rig.status("connected", "Reading markers")
    rig.status("connected", "as study")
    with frozen(rig.service):
        markers.push_sample(["last words"])
        first.push_chunk([[300, 300]] * 2000)
        time.sleep(0.5)  # LSL drops what it hasn't sent when an outlet goes
        del first, markers
    second = outlet()
    rig.status("restarted")
    second.push_sample((300, 300))
    rig.settle(2001)
    assert only(rig.events, ev.Noted) or "Markers were lost" in rig.said()


def test_markers_that_are_late_doubled_unmatched_or_wrong_leave_one_right_trial(rig):
    markers = pylsl.StreamOutlet(pylsl.StreamInfo(f"{rig.name}-m", "Markers", 1, 0, "string", f"{rig.name}-m"))
    rig.start(f'markers = "{rig.name}-m"\n{DWELL}', trigger_lasts_s=inf)
    assert markers.wait_for_consumers(PATIENCE_S) and rig.outlet.wait_for_consumers(PATIENCE_S)
    markers.push_sample(["end_trial"])
    assert "no trial" in rig.until(ev.Noted).text
    rig.send(("b", 0.2))
    start_s = pylsl.local_clock()
    rig.send(("a", 0.3), ("b", 0.3))
    for _ in range(2):
        markers.push_sample(["start_trial 1"], start_s)
    rig.until(ev.TrialStarted)
    odd = ["", "{", "[" * 100_000, json.dumps({"type": "Finish"}), json.dumps({"type": "Respond", "signal": 7})]
    for text in odd:
        markers.push_sample([text])
    markers.push_sample(["x" * 3_000_000])
    for stamp_s in (nan, inf, 1e9):
        markers.push_sample(["no time"], stamp_s)
    rig.status("warning", "count on arrival")
    rig.send(("a", 0.3), ("b", 0.1))
    for _ in range(2):
        markers.push_sample(["end_trial"])
    result = rig.until(ev.TrialResult)
    rig.until(ev.Noted, lambda noted: "no trial" in noted.text)
    rig.settle(rig.outlet.sent)
    assert (result.start_s, result.aois["a"].fixations) == (start_s, 2)
    assert len(only(rig.events, ev.TrialStarted)) == len(only(rig.events, ev.TrialResult)) == 1
    assert [noted.text for noted in only(rig.events, ev.Noted)][1:-1] == [*odd, "x" * 2_000_000, *["no time"] * 3]
