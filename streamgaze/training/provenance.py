"""A model remembers how its training fixations were made, so that a study which makes them otherwise is refused."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from streamgaze.data import DisplaySize, TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.base import Model
from streamgaze.models.sizes import Sizes, Span

M = TypeVar("M", bound=Model)
_MOST_ROLES = 200


def with_provenance(model: M, trials: Sequence[TrialData]) -> M:
    """The model with the trials' `detector` and `geometry`, and their `sizes` if it reads degrees."""
    detectors = list(dict.fromkeys(trial.detector for trial in trials if trial.detector is not None))
    if any(other.resolved() != detectors[0].resolved() for other in detectors[1:]):
        raise TrainingError("These recordings were made with different [detector] settings. Give one study for all.")
    geometries = {trial.geometry for trial in trials if trial.looks}
    if len(geometries) > 1 and model.uses_positions:
        raise TrainingError("Only some of these files have a screen, so their units differ. Give a study's [screen].")
    # A stimulus's trials share one size, unless the task set AOIs.
    shown = list({id(trial.size): trial.size for trial in trials if trial.size}.values())
    sizes = _sizes(shown) if shown and model.uses_positions else None
    return replace(model, detector=detectors[0] if detectors else None, geometry=geometries == {True}, sizes=sizes)


def _sizes(shown: list[DisplaySize]) -> Sizes:
    by_role: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for size in shown:
        for role, sides_deg in size.aois_deg.items():
            by_role[role].append(sides_deg)
    commonest = sorted(by_role, key=lambda role: -len(by_role[role]))[:_MOST_ROLES]
    aois_deg = {role: (_span(w for w, _ in by_role[role]), _span(h for _, h in by_role[role])) for role in commonest}
    return Sizes(_span(size.screen_deg for size in shown), aois_deg)


def _span(sizes_deg: Iterable[float]) -> Span:
    ordered = sorted(sizes_deg)
    return ordered[0], ordered[-1]
