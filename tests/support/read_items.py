"""What a reader gives, in forms that are easy to compare."""

import msgspec
import numpy as np

from streamgaze.commands import EndTrial, SetParticipant, StartTrial
from streamgaze.data import Fixations, Samples
from streamgaze.formats.recording import open_recording
from streamgaze.settings.study import StudySettings

SCREEN = {"size_px": [1920, 1080], "size_mm": [528, 297], "distance_mm": 600}


def opened(path, **settings):
    return open_recording(path, msgspec.convert(settings, StudySettings))


def items(path, **settings):
    return list(opened(path, **settings).items())


def column(items, name):
    """One field of all the gaze as a list, with None for what is missing."""
    values = []
    for item in items:
        if isinstance(item, Samples | Fixations):
            length = len(item) if isinstance(item, Samples) else len(item.aoi or item.onset_s)
            own = getattr(item, name)
            values += [None] * length if own is None else list(own)
    return [(None if np.isnan(v) else round(float(v), 6)) if isinstance(v, float) else v for v in values]


def points(items, eye=""):
    pairs = zip(column(items, f"{eye}x_px"), column(items, f"{eye}y_px"), strict=True)
    return [None if x is None else (x, y) for x, y in pairs]


def trials(items):
    """Each trial as (participant, trial, stimulus, rows of gaze within it)."""
    found, participant, running = [], None, False
    for item in items:
        if isinstance(item, SetParticipant):
            participant = item.participant
        elif isinstance(item, StartTrial | EndTrial):
            if running := isinstance(item, StartTrial):
                found.append((participant, item.trial, item.stimulus, 0))
        elif isinstance(item, Samples | Fixations) and running:
            found[-1] = (*found[-1][:3], found[-1][3] + len(column([item], "x_px")))
    return found


def flat(items):
    """Commands and single rows of gaze, so that chunking doesn't show."""
    rows = []
    for item in items:
        if isinstance(item, Samples | Fixations):
            rows += zip(*(column([item], name) for name in item.__dataclass_fields__), strict=True)
        else:
            rows.append(item)
    return rows
