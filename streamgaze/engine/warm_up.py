"""Run each kernel once at start-up, so that compiling never delays a sample."""

from importlib import import_module

import numpy as np

from streamgaze.engine.engine import Engine
from streamgaze.features.changes import LEAST_AFTER, LEAST_BEFORE, latest_change
from streamgaze.study import Study


def warm_up(study: Study) -> None:
    """Load the kernels, the models' tables and the library for shapes, by running a trial that is thrown away."""
    for model in study.models.values():
        model.check_output(model.check_inputs()[-1])
        model.digest  # noqa: B018 (it is worked out once)
    if study.models:  # their pools first look for a change after several trials
        latest_change(np.zeros((LEAST_BEFORE + LEAST_AFTER, 1)), lambda *_: True)
    import_module("shapely")  # a task may set a polygon at any moment
    engine, time_s = Engine(study), np.arange(200) / 100
    engine.start_trial(0.0, stimulus=min(study.stimuli, default=None))
    engine.push(time_s, 300 + 200 * np.floor(2 * time_s), np.full_like(time_s, 400))
    engine.finish()
