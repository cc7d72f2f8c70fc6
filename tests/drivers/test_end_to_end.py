"""A known gaze path goes in at every driver's double and as every known producer; a client gets its fixations."""

import time
from contextlib import ExitStack

import pylsl
import pytest
from support import xdf_files
from support.tracker_doubles import DOUBLES
from support.tracker_producers import PRODUCERS
from support.tracker_runs import HAS_TOBII, unique, until

from streamgaze import Study
from streamgaze.analysis.running import events_of
from streamgaze.client import Client, serve
from streamgaze.client.launch import free_address
from streamgaze.errors import StreamgazeError
from streamgaze.events import Fixation, TrialStarted
from streamgaze_drivers.simulator import AOIS, Solver

RATE_HZ = 100
SCREEN = "[screen]\nsize_px = [1920, 1080]\nsize_mm = [528, 297]\ndistance_mm = 600\n"
CAMERA = "[screen]\nsize_px = [1920, 1080]\nfield_of_view_deg = [60, 36]\n"
TARGETS = {"first": (480, 270), "middle": (960, 540), "last": (1500, 900)}
AREAS = "".join(
    f'[[aois.area]]\nname = "{name}"\nx_px = {x - 50}\ny_px = {y - 50}\nwidth_px = 100\nheight_px = 100\n'
    for name, (x, y) in TARGETS.items()
)
NAMED = {f"{producer.profile}-{len(producer.labels)}": producer for producer in PRODUCERS}
ON_SCREEN = {name: producer for name, producer in NAMED.items() if not producer.scene_camera}
GLASSES = {name: producer for name, producer in NAMED.items() if producer.scene_camera}


def path(two_eyes):
    """400 ms on each target, and a blink. Two eyes are a fifth of the screen apart; in the middle the left is lost."""
    half_px = 192 * two_eyes
    points = [(99, 999), *TARGETS.values(), (1800, 99)]
    before, first, middle, last, after = ([((x - half_px, y), (x + half_px, y))] * 40 for x, y in points)
    if two_eyes:
        middle[20:] = [(None, middle[0][1])] * 20
    return before * 2 + first + middle + [(None, None)] * 20 + last + after


def assert_on_targets(events, with_aois=True):
    fixations = [event for event in events if isinstance(event, Fixation) and 200 < event.y_px < 950]
    assert [f.aoi for f in fixations] == ([*TARGETS] if with_aois else [None] * 3)
    assert [(round(f.x_px), round(f.y_px)) for f in fixations] == [*TARGETS.values()]
    assert [f.duration_s for f in fixations] == pytest.approx([0.4] * 3, abs=0.07)


def through_the_service(folder, study, doubles, producers):
    """Each station's events. One service has them all, and the path is played to all at once."""
    lines, devices = [study, "[service]\nstall_s = 60"], []
    for name, double in doubles.items():
        options = ", ".join(f"{key} = {value!r}" for key, value in double.options.items())
        lines.append(f'[stations.{name}]\ndriver = "{name}"\nstream = "{unique(name)}"\ndriver_options = {{{options}}}')
        devices.append((double.send, path(two_eyes=name != "pupil")))
    for name, producer in producers.items():
        outlet = pylsl.StreamOutlet(producer.info(source_id := unique(name)))
        lines.append(f'[stations.{name}]\nstream = "{source_id}"')

        def send(time_s, left, right, outlet=outlet, producer=producer):
            outlet.push_sample(producer.row(left, right), time_s + producer.clock_s)

        devices.append((send, path(producer.two_eyes)))
    (folder / "study.toml").write_text("\n".join(lines))
    address, names = free_address(), [*doubles, *producers]
    with serve(folder / "study.toml", address=address, record=False, station=names[0]), ExitStack() as stack:
        clients = {name: stack.enter_context(Client(address, station=name, history=True)) for name in names}
        for client in clients.values():
            until(lambda client=client: client.health.state == "connected", why=client.poll)

        def all_drivers_deliver():
            """They hang up on a silent tracker, so the path follows straight on from these samples."""
            for double in doubles.values():
                if double.ready.is_set():
                    double.send(pylsl.local_clock(), None, None)
            return all(clients[name].health.samples > 30 for name in doubles)

        until(all_drivers_deliver)
        began_s = pylsl.local_clock()
        for number in range(len(path(False))):
            time.sleep(max(0, began_s + number / RATE_HZ - pylsl.local_clock()))
            for send, points in devices:
                send(began_s + number / RATE_HZ, *points[number])
        events = {name: [] for name in names}

        def all_have_ended():
            for name, client in clients.items():
                events[name] += client.poll()
            return all(any(isinstance(e, Fixation) and e.x_px > 1400 for e in got) for got in events.values())

        until(all_have_ended)
    return events


def test_every_driver_and_screen_profile_gives_the_right_fixations_in_the_right_aois(tmp_path):
    with ExitStack() as stack:
        names = [name for name in DOUBLES if HAS_TOBII or name != "tobii"]
        doubles = {name: stack.enter_context(DOUBLES[name](120)) for name in names}
        events = through_the_service(tmp_path, SCREEN + AREAS, doubles, ON_SCREEN)
    for station, got in events.items():
        print(station)
        assert_on_targets(got)


def test_every_scene_camera_profile_gives_the_right_fixations(tmp_path):
    for station, got in through_the_service(tmp_path, CAMERA, {}, GLASSES).items():
        print(station)
        assert_on_targets(got, with_aois=False)


@pytest.mark.parametrize("producer", NAMED.values(), ids=NAMED)
def test_the_same_profiles_read_xdf_files(tmp_path, producer):
    rows = [(5 + n / RATE_HZ, *producer.row(*eyes)) for n, eyes in enumerate(path(producer.two_eyes))]
    chunks = xdf_files.header(1, producer.info().as_xml()), xdf_files.samples(1, rows, producer.format[0])
    file = xdf_files.write_xdf(tmp_path / "other.xdf", *chunks)

    def read(study):
        (tmp_path / "study.toml").write_text(study)
        return list(events_of(file, Study.load(tmp_path / "study.toml")))

    if producer.scene_camera:
        with pytest.raises(StreamgazeError, match="surface mapping"):
            read(SCREEN + AREAS)
    assert_on_targets(read(CAMERA if producer.scene_camera else SCREEN + AREAS), not producer.scene_camera)


@pytest.mark.windows
def test_one_command_runs_a_simulated_session_with_its_trials(tmp_path):
    aois = "".join(
        f'[[aois.area]]\nname = "{a.name}"\nx_px = {a.x_px}\ny_px = {a.y_px}\n'
        f"width_px = {a.width_px}\nheight_px = {a.height_px}\n"
        for a in AOIS
    )
    source = '[source]\ndriver = "simulated"\ndriver_options = { seed = 4, rate_hz = 300 }\n[service]\nstall_s = 60\n'
    (tmp_path / "study.toml").write_text(SCREEN + source + aois)
    events = []
    with serve(tmp_path / "study.toml", record=False) as client:
        until(lambda: events.extend(client.poll()) or sum(isinstance(e, Fixation) for e in events) >= 6)
    assert [(e.trial, e.stimulus) for e in events if isinstance(e, TrialStarted)] == [("1", "matrix")]
    found = [e.aoi for e in events if isinstance(e, Fixation)]
    assert found[:6] == [true.aoi for true in Solver(4).trial(1).fixations[:6]]
