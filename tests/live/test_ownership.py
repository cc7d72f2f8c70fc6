"""A station keeps to its own producer, and no two stations share one."""

import subprocess
import uuid

import pylsl
import pytest
from support import scripted
from support.lsl_rig import PATIENCE_S, Rig

from streamgaze import events as ev
from streamgaze._util.subprocesses import child
from streamgaze.errors import StreamError, StudyError
from streamgaze.live import finder
from streamgaze.live.ownership import station_sources
from streamgaze.live.private_lsl import private_lsl
from streamgaze.settings.source import Channels, Source

XY = Channels(0, 1, "pixels", "top left")


def sources_of(**stations):
    return station_sources(scripted.study(stations=stations).settings)


@pytest.mark.parametrize(
    ("station", "advice"),
    [({}, "stream of its own"), ({"stream": "Tobii"}, "stream of its own"), ({"driver": "tobii"}, "driver_options")],
)
def test_stations_that_would_record_one_desk_are_refused(station, advice):
    with pytest.raises(StudyError, match=f"'a', 'b' and 'c'.*same (desk|tracker).*{advice}"):
        sources_of(a=station, b=station, c=station, d={"stream": "other"})


def test_only_stations_with_the_same_driver_get_their_names_in_their_streams():
    a, b = ({"driver": "tobii", "driver_options": {"tracker": serial}} for serial in "12")
    names = [source.stream_name for source in sources_of(a=a, b=b, c={"driver": "gazepoint"}).values()]
    assert names == ["streamgaze-tobii-a", "streamgaze-tobii-b", "streamgaze-gazepoint"]


def test_a_search_among_many_stations_asks_each_stream_its_name_about_once():
    """Each question takes Python's lock from the thread that reads the gaze."""
    searches, asked = [finder.Search(Source(stream=f"seat-{n}"), None, f"desk{n}") for n in range(64)], []
    infos = [pylsl.StreamInfo(f"seat-{n}", "Gaze", 2, 100, "float32", f"id-{n}") for n in range(1, 64)]
    for info in infos:
        info.name = lambda name=info.name: asked.append(name) or name()
    finder.Finder(searches)._find_gaze(searches[0], infos)
    assert searches[0].found.empty() and len(asked) <= 2 * len(infos)


class Network:
    """Real streams, and a finder that looks once each time that it is asked to."""

    def __init__(self, name, *streams):
        self.name, self.outlets = name, {}
        self.searches = [
            finder.Search(Source(stream=stream, channels=XY), None, f"desk{n}") for n, stream in enumerate(streams)
        ]
        self._finder = finder.Finder(self.searches)

    def start(self, source_id, name=None):
        info = pylsl.StreamInfo(name or self.name, "Gaze", 2, 100, "float32", source_id)
        outlet = pylsl.StreamOutlet(info)
        self.outlets[outlet.get_info().uid()] = outlet
        return outlet.get_info().uid()

    def look(self, station=0, host=None):
        """The uid of the stream that the station is given, if any. `host` makes the streams another machine's."""
        infos = [pylsl.resolve_bypred(f"uid='{uid}'", 1, PATIENCE_S)[0] for uid in self.outlets]
        for info in infos if host else ():
            info.hostname = lambda: host
        search = self.searches[station]
        self._finder._find_gaze(search, infos)
        return None if search.found.empty() else search.found.get().inlet.uid


@pytest.mark.parametrize(
    "ids",
    [
        ("serial-1", "serial-1"),
        ("", ""),
        ("-4811563205738214490", "770516320573821449"),
        [uuid.UUID(int=n) for n in (1, 2)],
    ],
)
def test_a_producer_that_restarts_is_read_again_even_if_its_source_id_is_made_anew(rig, ids):
    network = Network(rig.name, rig.name)
    first = network.start(str(ids[0]))
    assert network.look() == first
    del network.outlets[first]
    assert network.start(str(ids[1])) == network.look()


@pytest.mark.parametrize(
    ("ids", "host", "overlaps"),
    [
        (("TPSP1-010109431134", "TPSP1-010109431135"), None, False),
        (("serial-1", "serial-1"), "next-door", False),
        (("", ""), None, True),
    ],
)
def test_a_namesake_with_another_id_on_another_machine_or_at_the_same_time_is_not_read(rig, ids, host, overlaps):
    network = Network(rig.name, rig.name)
    first = network.start(ids[0])
    assert network.look() == first
    network.start(ids[1])
    if overlaps:
        network.searches[0].heard_local_s = pylsl.local_clock()
    del network.outlets[first]
    with pytest.raises(StreamError, match="is not read in its place"):
        network.look(host=host)
    assert network.look(host=host) is None


def test_a_stream_that_two_stations_name_in_two_ways_goes_to_one(rig):
    network = Network(rig.name, rig.name, f"{rig.name}-id")
    assert network.start(f"{rig.name}-id") == network.look(0)
    with pytest.raises(StreamError, match="the station 'desk0' records that tracker"):
        network.look(1)


def test_a_station_that_names_no_stream_leaves_those_that_others_name(rig):
    network = Network(rig.name, None, rig.name)
    network.start("theirs")
    assert network.look(0) is None
    assert network.start("mine", f"{rig.name}-other") == network.look(0)


def test_two_drivers_that_reach_one_tracker_feed_one_station(rig):
    searches = [finder.Search(Source(stream=rig.name + name), None, name) for name in "ab"]
    for name in "ab":
        rig.open_outlet(rig.name + name, manufacturer="Tobii", serial="TPSP1-1")
    with finder.Finder(searches):
        found = [search.found.get(timeout=PATIENCE_S) for search in searches]
    assert {type(each) for each in found} == {finder.FoundGaze, StreamError}


def test_markers_of_the_same_name_on_another_machine_are_not_obeyed(rig):
    search = finder.Search(Source(markers=rig.name), None)
    outlets = [pylsl.StreamOutlet(pylsl.StreamInfo(rig.name, "Markers", 1, 0, "string", name)) for name in "ab"]
    own, other = (pylsl.resolve_bypred(f"uid='{o.get_info().uid()}'", 1, PATIENCE_S)[0] for o in outlets)
    finder._find_markers(search, [own])
    other.hostname = lambda: "next-door"
    with pytest.raises(StreamError, match="next-door"):
        finder._find_markers(search, [other])
    assert search.markers.uid == own.uid()


@pytest.mark.not_on_wine
def test_a_station_waits_for_its_own_tracker_while_another_streams(rig):
    rig.write_study(source="")
    rig.start_service(env=(env := private_lsl(rig.folder)))
    client = rig.client = rig.connect()

    def simulated(name):
        return child("drive", "simulated", "--name", name, "--no-markers", env=env, output=subprocess.DEVNULL)

    with simulated("own"):
        rig.wait(lambda: client.health.samples)
        rig.enter_context(simulated("other"))
    rig.status("error", "'other' (source id")
    assert (client.health.state, client.health.stream) == ("stalled", "own")
    with simulated("own"):
        rig.status("restarted", "'own'")
    assert "Reading 'other'" not in rig.said()


def test_two_services_on_one_machine_each_read_their_own_driver(rig):
    (rig.folder / "second").mkdir()
    second, rates_hz = rig.enter_context(Rig(rig.folder / "second")), {}
    for each, rate_hz in ((rig, 60), (second, 250)):
        each.write_study(
            f'driver = "simulated"\ndriver_options = {{ rate_hz = {rate_hz} }}\n', f'[source]\nstream = "{rig.name}"\n'
        )
        each.start_service()
        each.client = each.connect()
        each.until(ev.TrialStarted)
        rates_hz[rate_hz] = each.until(ev.Quality).rate_hz
    assert list(rates_hz.values()) == pytest.approx([60, 250], rel=0.3)
