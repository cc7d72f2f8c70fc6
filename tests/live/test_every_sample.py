"""A client that asks for every sample gets each once, or hears how many it missed."""

import numpy as np
import pylsl
import pytest
from msgspec.structs import astuple
from support.lsl_rig import PATIENCE_S

from streamgaze.client.launch import free_address
from streamgaze.client.samples import MAX_UNREAD_SAMPLES, UnreadSamples
from streamgaze.errors import InputError
from streamgaze.live.publisher import Channel, Publisher, Subscriber
from streamgaze.protocol import Sample, SampleBlock
from streamgaze_drivers.outlet import SAMPLE_COLUMNS

SAMPLE = Sample(0.0, *[None] * 10)


def taken(gaze, count):
    samples = []
    while len(samples) < count:
        more = gaze.samples(PATIENCE_S)
        assert more
        samples += more
    return samples


def test_every_sample_arrives_with_each_eye_singly_in_floods_and_across_participants(rig):
    rig.write_study()
    rig.start_service()
    outlet = rig.open_outlet(channels=SAMPLE_COLUMNS, rate_hz=1200)
    rig.client = gaze = rig.connect(samples=True)
    rig.status("connected")
    plain = rig.connect()
    with pytest.raises(InputError, match="samples=True"):
        plain.samples()
    assert gaze.samples() == []

    outlet.push([300, 400, 310, 402, 3.0, 600, 3.2], first_s := pylsl.local_clock())
    assert astuple(*taken(gaze, 1)) == (first_s, 305, 401, 300, 400, 310, 402, 3.1, 3.0, 3.2, 600)
    outlet.push([np.nan, np.nan, 1e9, 1e9, 0, np.nan, -1], first_s + 1e-4)
    assert astuple(*taken(gaze, 1))[1:] == (None,) * 10

    gaze.set_participant("a")
    gaze.set_participant("b")  # it takes a new detector
    gaze.sync()
    times_s = first_s + np.arange(2, 20_002) * 1e-4
    rows = np.tile([300.0, 400, 310, 402, 3, 600, 3.2], (len(times_s), 1))
    outlet.push_chunk(rows, times_s)
    assert [sample.time_s for sample in taken(gaze, len(rows))] == times_s.tolist()
    assert gaze.missed_samples == 0 and gaze.samples() == []

    gaze.close()
    outlet.push(rows[0], times_s[-1] + 1e-4)
    rig.wait(lambda: plain.health.samples == len(rows) + 3)
    later = rig.connect(samples=True)
    outlet.push(rows[0], times_s[-1] + 2e-4)
    assert [sample.time_s for sample in taken(later, 1)] == [times_s[-1] + 2e-4]


def test_samples_that_do_not_fit_in_the_socket_wait_in_order(monkeypatch):
    publisher, sent, room = Publisher(free_address()), [], [2]
    monkeypatch.setattr(publisher, "send", lambda _, frame: len(sent) < room[0] and not sent.append(frame))
    channel = Channel(publisher, "main", 1000)
    assert not channel.publish_samples(0, [SAMPLE])
    publisher.subscribe(subscriber := Subscriber(b"route", "task", channel, 1.0, channel.since(None)[1]))
    subscriber.want_samples()
    for number in range(6):
        room[0] = 9 if number == 4 else room[0]
        assert channel.publish_samples(number, [SAMPLE])
    publisher.catch_up()
    publisher.close()
    assert [frame.count(b'"first":%d' % number) for number, frame in enumerate(sent)] == [1] * 6


def test_a_gap_and_an_overflow_are_counted_and_a_restart_is_neither():
    said = []
    unread = UnreadSamples(said.append)
    for first in (50, 51, 59):
        unread.add(SampleBlock("main", 0.0, first, [SAMPLE]))
    assert (unread.missed, len(unread.take())) == (7, 3) and "7 samples" in said[0]
    unread.restart()
    unread.add(SampleBlock("main", 0.0, 0, [SAMPLE] * (MAX_UNREAD_SAMPLES + 1)))
    assert unread.missed - 7 + len(unread.take()) == MAX_UNREAD_SAMPLES + 1 and len(said) == 2
