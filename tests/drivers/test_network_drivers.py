import pytest
from pylsl import local_clock
from support.tracker_doubles import EyeTribeDouble, GazepointDouble, PupilDouble
from support.tracker_runs import driven, play, until


def test_a_pupil_surface_point_counts_from_the_bottom_left():
    with PupilDouble(120) as double, driven("pupil", double.options) as run:
        run.connect()
        assert double.ready.wait(60)
        double.send_on_surface(local_clock(), (0.25, 0.75), 1.0)
        double.flush()
        sample = run.pull(1)
        assert (sample.x_px[0], sample.y_px[0]) == (480, 270)


def test_a_misspelt_surface_is_answered_with_those_that_are_seen():
    with PupilDouble(120) as double, driven("pupil", {**double.options, "surface": "Screen"}) as run:
        assert double.ready.wait(60)
        play(double, [((1, 1), (1, 1))])
        double.send_other_surface()
        assert "doesn't see the surface 'Screen'" in run.noted("['screen', 'screen 2']")


def test_the_eye_tribe_gets_heartbeats_explains_faults_and_follows_a_change_of_display():
    with EyeTribeDouble(60) as double:
        double.state = 3
        with driven("eyetribe", double.options) as run:
            run.noted("USB 3")
            double.state = 0
            run.connect()
            assert double.ready.wait(60)
            double.ready.clear()
            double.size_px = (1280, 720)
            double.write({"category": "tracker", "statuscode": 801})
            assert double.ready.wait(60)
            play(double, [((480, 270), None)])
            assert run.pull(1).x_px == pytest.approx([480])
            double.heard.clear()
            until(lambda: sum("heartbeat" in line for line in double.heard) >= 3)


def test_a_server_that_falls_silent_is_given_up_and_tried_again():
    with GazepointDouble(60) as double, driven("gazepoint", double.options) as run:
        run.noted("silent for")
        until(lambda: sum("ENABLE_SEND_DATA" in line for line in double.heard) >= 2)
