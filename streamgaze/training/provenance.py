"""A model remembers how its training fixations were made, so that a study which makes them otherwise is refused."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from streamgaze.data import TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.base import Model

M = TypeVar("M", bound=Model)


def with_provenance(model: M, trials: Sequence[TrialData]) -> M:
    """The model with the trials' `detector` and `geometry`."""
    detectors = list(dict.fromkeys(trial.detector for trial in trials if trial.detector is not None))
    if any(other.resolved() != detectors[0].resolved() for other in detectors[1:]):
        raise TrainingError("These recordings were made with different [detector] settings. Give one study for all.")
    geometries = {trial.geometry for trial in trials if trial.looks}
    if len(geometries) > 1 and model.uses_positions:
        raise TrainingError("Only some of these files have a screen, so their units differ. Give a study's [screen].")
    return replace(model, detector=detectors[0] if detectors else None, geometry=geometries == {True})
