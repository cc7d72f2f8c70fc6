import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tracker_producers import PRODUCERS
from support.tracker_runs import SCREEN

from streamgaze.errors import StreamError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import Layout, layout_for
from streamgaze.formats.streams.mapping import profiles
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Channels, Source
from streamgaze.settings.study import StudySettings

CAMERA = Screen((1920, 1080), field_of_view_deg=(80, 50))
each_producer = pytest.mark.parametrize("producer", PRODUCERS, ids=lambda p: f"{p.profile}-{len(p.labels)}")


def read(producer, screen=None):
    screen = screen or (CAMERA if producer.scene_camera else SCREEN)
    return layout_for(StreamDescription.from_xml(producer.info().as_xml()), Source(), screen)


def stranger(*channels, name="my_gaze", kind="float32", desc=""):
    tags = ("label", "type", "unit", "eye")
    listed = ("".join(f"<{t}>{v}</{t}>" for t, v in zip(tags, c.split(), strict=False)) for c in channels)
    return StreamDescription.from_xml(
        f"<info><name>{name}</name><channel_count>{len(channels)}</channel_count><channel_format>{kind}</channel_format>"
        f"<desc>{desc}<channels>{''.join(f'<channel>{c}</channel>' for c in listed)}</channels></desc></info>"
    )


def test_every_profile_has_a_producer_here():
    assert {producer.profile for producer in PRODUCERS} == set(profiles())


@each_producer
def test_a_known_producer_is_read_in_pixels_with_its_missing_values(producer):
    layout = read(producer)
    assert (layout.profile, layout.own_clock) == (producer.profile, producer.clock_s != 0)
    right = (960, 810) if producer.two_eyes else (np.nan, np.nan)
    np.testing.assert_allclose(
        layout.point(producer.row((480, 270), (960, 810)))[:6], [480, 270, *right, producer.pupil or np.nan, np.nan]
    )
    np.testing.assert_allclose(layout.point(producer.row(None, (960, 810)))[:4], [np.nan, np.nan, *right])
    assert np.isnan(layout.point(producer.row(None, None))[:4]).all()
    assert msgspec.json.decode(msgspec.json.encode(layout), type=Layout) == layout


@given(st.sampled_from(PRODUCERS), st.integers(0, 1000), st.sampled_from([np.float32, np.float64]))
def test_rows_in_bulk_are_read_bit_for_bit_as_they_are_singly(producer, seed, dtype):
    rng, shape = np.random.default_rng(seed), (50, len(producer.labels))
    odd = rng.choice([0, 0, 1, -1, 0.6, -32768, np.nan, np.inf], shape)
    raw = np.where(rng.random(shape) < 0.4, odd, rng.random(shape)).astype(dtype)
    layout = read(producer)
    bulk = layout.samples(np.arange(50.0), raw)
    columns = bulk.x_px, bulk.y_px, bulk.right_x_px, bulk.right_y_px, bulk.pupil, bulk.distance_mm, bulk.right_pupil
    singly = np.array([layout.point(row) for row in raw.tolist()]).T
    np.testing.assert_array_equal(singly, [np.full(50, np.nan) if column is None else column for column in columns])


@each_producer
def test_a_scene_camera_and_a_screen_are_never_mixed(producer):
    with pytest.raises(StreamError, match="surface mapping" if producer.scene_camera else "describes a scene camera"):
        read(producer, SCREEN if producer.scene_camera else CAMERA)


def test_a_strangers_pixels_are_taken_as_they_are():
    one = stranger("a ScreenY pixels", "b ScreenX Pixels")
    assert layout_for(one, Source(), None).point([2.0, 1.0])[:2] == (1, 2)
    eyes = [f"- Screen{axis} px {eye}" for eye in ("right", "left") for axis in "XY"]
    two = layout_for(stranger(*eyes, "c Confidence normalized both"), Source(), SCREEN)
    assert two.point([3, 4, 1, 2, 0.9])[:4] == (1, 2, 3, 4)
    assert np.isnan(two.point([3, 4, 1, 2, 0.1])[:4]).all()


@pytest.mark.parametrize(
    "stream",
    [
        stranger("x", "y"),
        stranger("x ScreenX normalized", "y ScreenY normalized"),
        stranger("x ScreenX", "y ScreenY"),
        stranger("x ScreenX pixels", "y ScreenY pixels", "smooth_x ScreenX pixels"),
        stranger("norm_pos_x", "norm_pos_y", "confidence", name="pupil_capture_pupillometry_only"),
    ],
)
def test_an_unclear_stream_is_refused_with_lines_that_work(stream):
    with pytest.raises(StreamError) as refusal:
        layout_for(stream, Source(), SCREEN)
    source = msgspec.toml.decode(str(refusal.value).split("\n\n")[1], type=StudySettings).source
    assert layout_for(stream, source, SCREEN).point([0.25, 0.25, 1])[:2] == (480, 270)


def test_pupil_labs_pixels_under_an_unknown_name_are_not_taken_for_a_screens():
    maker = "<acquisition><manufacturer>Pupil Labs</manufacturer></acquisition>"
    with pytest.raises(StreamError, match="scene_camera = true"):
        layout_for(stranger("x ScreenX pixels", "y ScreenY pixels", desc=maker), Source(), SCREEN)


@pytest.mark.parametrize(
    ("units", "origin", "values"),
    [
        ("normalized", "bottom left", [0.25, 0.75]),
        ("normalized", "centre", [-0.25, 0.25]),
        ("pixels", "bottom left", [480, 810]),
        ("pixels", "centre", [-480, 270]),
    ],
)
def test_the_study_can_map_channels_by_label_or_number(units, origin, values):
    source = Source(channels=Channels("GAZEX", 1, units, origin))
    assert layout_for(stranger("GazeX", "GazeY"), source, SCREEN).point(values)[:2] == (480, 270)


@pytest.mark.parametrize(
    ("stream", "source", "told"),
    [
        (stranger("a", "b"), Source(channels=Channels("a", 2, "pixels", "top left")), "channels are 0 a, 1 b"),
        (stranger("a", "a"), Source(channels=Channels("a", 1, "pixels", "top left")), "no single channel 'a'"),
        (stranger("a", "b"), Source(profile="neno"), "Did you mean neon"),
        (stranger("a", "b"), Source(profile="tobii-stream-engine"), r"\[screen\]"),
        (stranger("a", kind="string"), Source(), "text, not gaze"),
    ],
)
def test_a_mapping_that_cannot_work_is_explained(stream, source, told):
    with pytest.raises(StreamError, match=told):
        layout_for(stream, source, None)


@pytest.mark.parametrize("xml", ["<info>", "<info/>", "<info><channel_count>999999999</channel_count></info>"])
def test_a_damaged_description_is_refused(xml):
    with pytest.raises(StreamError, match="producer"):
        StreamDescription.from_xml(xml)


def test_a_display_of_another_size_than_the_studys_is_pointed_out():
    ours = "<streamgaze><width_mm>{}</width_mm><height_mm>297</height_mm></streamgaze>"
    same, other = (stranger("x ScreenX px", "y ScreenY px", desc=ours.format(width)) for width in (527, 340))
    assert layout_for(same, Source(), SCREEN).caution is None
    assert "340 x 297 mm" in layout_for(other, Source(), SCREEN).caution


def test_our_own_stream_is_read_by_its_metadata_whatever_the_study_maps():
    replay = stranger("x ScreenX pixels", "y ScreenY pixels", desc="<streamgaze/>")
    for source in Source(profile="titta"), Source(channels=Channels(1, 0, "normalized", "centre")):
        assert layout_for(replay, source, SCREEN).point([1.0, 2.0])[:2] == (1, 2)
