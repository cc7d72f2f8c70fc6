import pytest
from support.lsl_rig import DWELL, Rig
from support.pointer import pointer
from support.tracker_runs import driven

from streamgaze.events import Fixation, Trigger


def test_a_task_can_be_tried_with_the_mouse(tmp_path, monkeypatch):
    with pointer(monkeypatch) as move, Rig(tmp_path) as rig:
        rig.write_study(DWELL, source='[source]\ndriver = "mouse"\ndriver_options = { region_px = "400 0 400 300" }\n')
        move(780, 280)
        rig.start_service()
        rig.client = rig.connect()
        rig.status("connected")
        rig.client.start_trial()
        move(450, 75)  # an eighth of the way across the region, and a quarter of the way down
        rig.until(Trigger)
        move(780, 280)
        fixation = rig.until(Fixation, lambda fixation: fixation.aoi == "a")
        assert (fixation.x_px, fixation.y_px) == pytest.approx((1920 / 8, 1080 / 4))


@pytest.mark.parametrize("region", ["0 0 800", "0 0 0 600", "left"])
def test_a_region_that_cannot_be_read_is_refused(region):
    with driven("mouse", {"region_px": region}) as run:
        run.noted("Give left, top, width and height")
