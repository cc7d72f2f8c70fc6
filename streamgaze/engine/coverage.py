"""A trial against a reference model: which of the experts' places it has looked at, and the expert's own scanpath."""

from collections.abc import Iterable

from streamgaze.aoi.scene import Scene
from streamgaze.data import TrialFixation
from streamgaze.detection.geometry import Geometry
from streamgaze.errors import InputError
from streamgaze.feedback import Coverage, ExpertFixation, ExpertPlace
from streamgaze.models.decision import UNRELIABLE
from streamgaze.models.reference import Dwells, PlaceNorm, ReferenceModel, StimulusNorm, is_brief, outline_of
from streamgaze.settings.aois import Aoi
from streamgaze.settings.parsing import choices
from streamgaze.study import Study

_STEP_S = 0.3  # for a sequence without times
_NO_NORM = StimulusNorm(0, [])


class TrialCoverage:
    """One reference model following one trial."""

    def __init__(self, model: ReferenceModel, stimulus: str | None, geometry: Geometry | None) -> None:
        norm = model.norm_of(stimulus)
        self._norm = norm or _NO_NORM
        self._problem = None if norm else "the reference doesn't have this stimulus"
        if not model.validation.reliable:
            self._problem = UNRELIABLE
        self._dwells = Dwells(self._norm.regions, geometry.to_px if geometry else None)

    def add(self, fixation: TrialFixation) -> None:
        self._dwells.add(fixation)

    def overdue(self, scene: Scene, elapsed_s: float, unfinished: Iterable[TrialFixation]) -> list[str] | None:
        """The places that are due by `elapsed_s` and have had no fixation; None if that can't be known."""
        if self._problem:
            return None
        seen, names = self._dwells.dwell_s, []
        for place in self._norm.places:
            if place.due_s is None or place.due_s > elapsed_s:
                break
            if place.name not in seen and self._is_in(scene, place):
                names.append(place.name)
        if not names:
            return names if any(self._is_in(scene, place) for place in self._norm.places) else None
        now = {name for fixation in unfinished for name in self._dwells.places_of(fixation)}
        return [name for name in names if name not in now]

    def result(
        self, scene: Scene, elapsed_s: float, unfinished: Iterable[TrialFixation], reason: str | None
    ) -> Coverage:
        """`unfinished` are the fixation and the pursuit in progress. `reason` says why the gaze can't be trusted."""
        places = [place for place in self._norm.places if self._is_in(scene, place)]
        if reason := reason or self._problem or (None if places else "the trial has none of the experts' places"):
            return Coverage(None, len(places), undecided=reason)
        dwells_s = dict(self._dwells.dwell_s)
        for fixation in unfinished:
            for name in self._dwells.places_of(fixation):
                dwells_s[name] = (dwells_s.get(name) or 0.0) + (fixation.duration_s or 0.0)
        missed = [place for place in places if place.name not in dwells_s]
        brief = [place for place in places if is_brief(place, dwells_s.get(place.name))]
        shapes = self._shapes({place.name for place in (*missed, *brief)}, scene, elapsed_s)

        def told(place: PlaceNorm) -> ExpertPlace:
            experts = place.share, place.due_s, place.dwell_s, place.first_s
            return ExpertPlace(place.name, *experts, dwells_s.get(place.name, 0.0), shapes.get(place.name, []))

        return Coverage(1 - len(missed) / len(places), len(places), [*map(told, missed)], [*map(told, brief)])

    def _is_in(self, scene: Scene, place: PlaceNorm) -> bool:
        """Nobody can miss an AOI that the trial doesn't have. A table may name AOIs that have no shapes."""
        if self._norm.regions:
            return self._dwells.has_positions
        return scene.has_aoi(place.name) if scene.has_shapes else bool(self._dwells.dwell_s)

    def _shapes(self, names: set[str], scene: Scene, elapsed_s: float) -> dict[str, list[Aoi]]:
        if self._norm.regions or not names:
            return {region.name: [outline_of(region)] for region in self._norm.regions if region.name in names}
        shapes: dict[str, list[Aoi]] = {}
        for aoi in scene.aois_at(elapsed_s):
            if aoi.name in names:
                shapes.setdefault(aoi.name, []).append(aoi)
        return shapes


def reference_named(study: Study, name: str | None) -> tuple[str, ReferenceModel]:
    """The only one needs no name."""
    references = {key: model for key, model in study.models.items() if isinstance(model, ReferenceModel)}
    if not references:
        raise InputError("The study has no reference model. Make one with `streamgaze train reference`, and list it.")
    if name is None and len(references) == 1:
        [name] = references
    if name is None or name not in references:
        fault = f"The study has no reference model {name!r}." if name else "The study has several references: name one."
        raise InputError(f"{fault} {choices(name or '', list(references))}")
    return name, references[name]


def expert_scanpath(study: Study, model: ReferenceModel, stimulus: str | None, aois: list[Aoi]) -> list[ExpertFixation]:
    """Without positions on this screen, each fixation is put in the middle of its AOI among `aois`."""
    if (norm := model.norm_of(stimulus)) is None:
        fault = f"The reference has no stimulus {stimulus!r}." if stimulus else "Name the stimulus."
        raise InputError(f"{fault} {choices(stimulus or '', list(model.stimuli))}")
    middles = {aoi.name: _middle(aoi) for aoi in reversed(aois)}
    has_pixels = model.has_pixels_of(study.settings.screen)
    start_s = norm.scanpath[0].onset_s or 0.0 if norm.scanpath else 0.0
    fixations = []
    for n, step in enumerate(norm.scanpath):
        if has_pixels and step.x_px is not None and step.y_px is not None:
            position_px = step.x_px, step.y_px
        elif step.aoi in middles:
            position_px = middles[step.aoi]
        else:
            continue
        onset_s = round(n * _STEP_S if step.onset_s is None else step.onset_s - start_s, 3)
        fixations.append(ExpertFixation(onset_s, step.duration_s or _STEP_S, *position_px, step.aoi))
    if not fixations:
        raise InputError("The expert's scanpath has no positions on this screen. Set its AOIs first, or train again.")
    return fixations


def _middle(aoi: Aoi) -> tuple[float, float]:
    if not aoi.points_px:
        return aoi.x_px + aoi.width_px / 2, aoi.y_px + aoi.height_px / 2
    xs, ys = zip(*aoi.points_px, strict=True)
    return (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
