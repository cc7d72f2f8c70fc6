"""Each eye's position, from the tracker to a client's health."""

import pytest
from pylsl import local_clock
from support.lsl_rig import Rig
from support.tracker_doubles import DOUBLES
from support.tracker_producers import PRODUCERS
from support.tracker_runs import SCREEN, needs_tobii

from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import layout_for
from streamgaze.protocol import EyePositions
from streamgaze.settings.source import Source

POINT = (960, 540)


@needs_tobii
def test_a_client_is_told_where_each_eye_is_and_when_it_is_lost(tmp_path):
    with DOUBLES["tobii"](120) as double, Rig(tmp_path) as rig:
        options = f'driver_options = {{ tracker = "{double.options["tracker"]}" }}'
        rig.write_study(source=f'[source]\nstream = "{rig.name}"\ndriver = "tobii"\n{options}\n')
        rig.start_service()
        client = rig.connect()
        assert client.health.eyes is None and double.ready.wait(60)

        def shows(eyes, left, right):
            double.send(local_clock(), left, right)
            return client.health.eyes == eyes

        left_mm, right_mm = (-30, -25.4, 617.6), (30, -25.4, 617.6)
        rig.wait(lambda: shows(EyePositions(left_mm, right_mm, 600), POINT, POINT))
        rig.wait(lambda: shows(EyePositions(None, right_mm, 600), None, POINT))
        rig.wait(lambda: shows(EyePositions(None, None, None), None, None))
        rig.wait(lambda: client.health.state == "stalled")
        assert client.health.eyes is None


@pytest.mark.parametrize("producer", [producer for producer in PRODUCERS if not producer.scene_camera])
def test_of_other_producers_only_tobiis_give_positions(producer):
    layout = layout_for(StreamDescription.from_xml(producer.info().as_xml()), Source(), SCREEN)
    eyes = layout.eye_positions([float(number) for number in range(len(producer.labels))])
    assert eyes == {
        "titta-37": EyePositions((10, 11, 12), (28, 29, 30), None),
        "titta-43": EyePositions((10, 11, 12), (31, 32, 33), None),
        "tobii-script-31": EyePositions((3, 4, 5), (6, 7, 8), None),
    }.get(f"{producer.profile}-{len(producer.labels)}")
