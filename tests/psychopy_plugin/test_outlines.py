"""AOIs against the pixels that PsychoPy really draws."""

import numpy as np
import pytest
import shapely
from support.psychopy_desktop import screenshot

from streamgaze.errors import InputError

STUDY_PX = (1920, 1080)
FONT = "DejaVu Sans"
# The same place and size, roughly, in each unit.
UNITS = {"pix": 1, "height": 1 / 540, "norm": 1 / 400, "cm": 0.055, "deg": 0.05, "degFlat": 0.05, "degFlatPos": 0.05}


def aoi_of(stimulus):
    from streamgaze.plugins.psychopy.outlines import Placement, outline_pix

    return Placement(stimulus.win, STUDY_PX).aoi("it", outline_pix(stimulus))


def area_of(aoi):
    if aoi.points_px:
        return shapely.Polygon(aoi.points_px)
    return shapely.box(aoi.x_px, aoi.y_px, aoi.x_px + aoi.width_px, aoi.y_px + aoi.height_px)


def assert_covers_what_is_drawn(stimulus, desktop, least_filled=0.95):
    area = area_of(aoi_of(stimulus))
    for _ in range(2):
        stimulus.draw()
        stimulus.win.flip()
    rows, columns = np.nonzero(screenshot(desktop).max(axis=2) > 127)
    assert shapely.contains_xy(area.buffer(4), 2 * columns + 1, 2 * rows + 1).all(), type(stimulus)
    assert 4 * len(rows) >= least_filled * area.area, type(stimulus)


def test_an_aoi_in_height_units_is_where_the_screen_has_it(visual, window):
    aoi = aoi_of(visual.Rect(window(), units="height", pos=(0.25, 0.25), size=0.2))
    assert (aoi.shape, aoi.x_px, aoi.x_px + aoi.width_px) == ("rectangle", 1122, 1338)
    assert (aoi.y_px, aoi.y_px + aoi.height_px) == (162, 378)


@pytest.mark.parametrize("units", UNITS)
def test_aois_fit_in_every_unit_anchored_and_rotated(visual, window, desktop, units):
    win, scale = window(), UNITS[units]
    for anchor, ori in ("center", 0), ("top-left", 30), ("bottom-right", -100):
        place = {"pos": np.multiply((120, -60), scale), "size": np.multiply((150, 70), scale), "units": units}
        assert_covers_what_is_drawn(visual.Rect(win, **place, anchor=anchor, ori=ori, fillColor="white"), desktop)


def test_aois_fit_every_kind_of_stimulus_also_after_it_moves(visual, window, desktop):
    win = window()
    place = {"pos": (0.3, 0.1), "size": (0.4, 0.25), "ori": 20, "anchor": "top-left"}
    box = {"font": FONT, "letterHeight": 0.03, "color": "white", "fillColor": "white", **place}
    for stimulus in (
        visual.ImageStim(win, np.ones((4, 4)), **place),
        visual.GratingStim(win, tex=None, **place),
        visual.Circle(win, fillColor="white", **place),
        visual.ShapeStim(win, vertices="cross", fillColor="white", **place),
        visual.TextBox2(win, "Words", **box),
        visual.ButtonStim(win, "Next", **box),
    ):
        assert_covers_what_is_drawn(stimulus, desktop, least_filled=0.9)
        # Turned first: PsychoPy leaves the words of an anchored text box behind when it is turned last.
        stimulus.ori, stimulus.size, stimulus.pos = 75, (0.3, 0.2), (-0.4, 0.2)
        assert_covers_what_is_drawn(stimulus, desktop, least_filled=0.9)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alignText": "left", "ori": 25},
        {"alignText": "right", "anchorHoriz": "left", "anchorVert": "top"},
        {"alignText": "left", "anchorHoriz": "right", "anchorVert": "bottom", "flipHoriz": True, "flipVert": True},
    ],
)
def test_a_text_is_as_large_as_its_lines_not_as_its_wrap_width(visual, window, desktop, options):
    win = window()
    for words in "MEMBER", "MEMBER\nNUMBER":
        text = visual.TextStim(win, words, font=FONT, bold=True, pos=(-0.1, 0.1), height=0.08, wrapWidth=0.7, **options)
        assert_covers_what_is_drawn(text, desktop, least_filled=0.25)


def test_a_slider_is_the_area_that_takes_clicks(visual, window):
    area = area_of(aoi_of(visual.Slider(window(), pos=(0, -0.25), size=(1, 0.1), font=FONT)))
    assert area.buffer(0.01).contains(shapely.box(420, 756, 1500, 864))
    assert area.area < 2 * 1080 * 108


@pytest.mark.parametrize("pos", [None, (50, 200)])
def test_a_small_window_counts_from_its_place_on_the_screen(visual, window, desktop, pos):
    win = window(fullscr=False, size=(400, 300), pos=pos)
    assert_covers_what_is_drawn(visual.Rect(win, pos=(0.25, 0.25), size=0.2, fillColor="white"), desktop)


def test_a_simulated_retina_window_gives_the_same_aoi(visual, window):
    win = window()
    plain = [aoi_of(visual.Rect(win, units=units, pos=(0.25, 0.25), size=0.5)) for units in UNITS]
    # What PsychoPy's backend sets on a Mac: twice the pixels behind the same points.
    win.useRetina, win.backend._frameBufferSize = True, np.array(STUDY_PX)
    win.viewport = (0, 0, *STUDY_PX)
    assert tuple(win.size) == STUDY_PX
    assert [aoi_of(visual.Rect(win, units=units, pos=(0.25, 0.25), size=0.5)) for units in UNITS] == plain


def test_what_has_no_certain_place_is_refused(visual, window):
    with pytest.raises(InputError, match="DotStim can't be an AOI"):
        aoi_of(visual.DotStim(window()))
    with pytest.raises(InputError, match="viewScale"):
        aoi_of(visual.Rect(window(viewScale=(-1, 1))))
