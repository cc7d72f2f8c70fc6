"""Gaze written by hand for tests: where it rests, and for how long."""

import msgspec
import numpy as np

from streamgaze import Engine, Study
from streamgaze.commands import Finish
from streamgaze.data import Samples
from streamgaze.settings.aois import Aoi
from streamgaze.settings.study import StudySettings

SCREEN = {"size_px": [1920, 1080], "size_mm": [528, 297], "distance_mm": 600}
SCREEN_TOML = "[screen]\nsize_px = [1920, 1080]\nsize_mm = [528, 297]\ndistance_mm = 600\n"
POINTS = {"a": (300, 300), "b": (900, 300), "c": (1500, 300), "away": (900, 900), "lost": (np.nan, np.nan)}
BOXES = [Aoi(name, POINTS[name][0] - 200, 100, 400, 400, group="left" if name == "a" else "right") for name in "abc"]


def study(aois=BOXES, models=None, **sections):
    settings = {"screen": SCREEN} | {"aois" if key == "rules" else key: value for key, value in sections.items()}
    return Study(msgspec.convert(settings, StudySettings), aois, models)


def gaze(*stays, rate_hz=100, start_s=0.0):
    """Rows of time_s, x_px and y_px for stays like ("a", 0.3), with a little seeded noise."""
    points = np.concatenate([np.tile(POINTS.get(at, at), (round(for_s * rate_hz), 1)) for at, for_s in stays])
    noise_px = np.random.default_rng(0).normal(0, 0.5, points.shape)
    return np.column_stack([start_s + np.arange(len(points)) / rate_hz, points + noise_px])


def one_trial(a_study, rows, stimulus=None):
    engine = Engine(a_study)
    engine.start_trial(rows[0, 0], trial="1", stimulus=stimulus)
    return engine.push(*rows.T) + engine.finish()


def played(*commands, stays=(("a", 0.5), ("b", 0.5)) * 4, a_study=None):
    """The events of these commands, on gaze from 0 s on, and of a stop."""
    engine = Engine(a_study or study())
    return [event for item in (*commands, Samples(*gaze(*stays).T), Finish(0)) for event in engine.feed(item)]


def only(events, *kinds):
    return [event for event in events if isinstance(event, kinds)]
