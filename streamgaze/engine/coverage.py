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
_BLINK_S = 0.6  # with the saccade after it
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
        self._seen_until_s: float | None = 0.0  # None without times
        self._longest_gap_s = 0.0

    def add(self, fixation: TrialFixation) -> None:
        self._dwells.add(fixation)
        self._longest_gap_s = self._gap_s([fixation], 0.0)
        self._seen_until_s = fixation.end_s

    def overdue(
        self, scene: Scene, elapsed_s: float, after_s: float, unfinished: Iterable[TrialFixation]
    ) -> list[str] | None:
        """The places that have been due for `after_s` and have had no fixation; None if that can't be known."""
        if self._problem:
            return None
        seen, names = self._dwells.dwell_s, []
        for place in self._norm.places:
            if place.due_s is None or place.due_s > elapsed_s - after_s:
                break
            if place.name not in seen and self._is_in(scene, place):
                names.append(place.name)
        if not names:
            return names if any(self._is_in(scene, place) for place in self._norm.places) else None
        unfinished = list(unfinished)
        now = {name for fixation in unfinished for name in self._dwells.places_of(fixation)}
        excused = now | self._hidden(unfinished, elapsed_s)
        return [name for name in names if name not in excused]

    def result(
        self, scene: Scene, elapsed_s: float, unfinished: Iterable[TrialFixation], reason: str | None
    ) -> Coverage:
        """`unfinished` are the fixation and the pursuit in progress. `reason` says why the gaze can't be trusted."""
        places = [place for place in self._norm.places if self._is_in(scene, place)]
        if reason := reason or self._problem or (None if places else "the trial has none of the experts' places"):
            return Coverage(None, len(places), undecided=reason)
        dwells_s, unfinished = dict(self._dwells.dwell_s), list(unfinished)
        for fixation in unfinished:
            for name in self._dwells.places_of(fixation):
                dwells_s[name] = (dwells_s.get(name) or 0.0) + (fixation.duration_s or 0.0)
        unseen, hidden = [place for place in places if place.name not in dwells_s], self._hidden(unfinished, elapsed_s)
        brief = [place for place in places if is_brief(place, dwells_s.get(place.name)) and place.name not in hidden]
        shapes = self._shapes({place.name for place in (*unseen, *brief)}, scene, elapsed_s)

        def told(place: PlaceNorm) -> ExpertPlace:
            experts = place.share, place.due_s, place.dwell_s, place.first_s
            return ExpertPlace(place.name, *experts, dwells_s.get(place.name, 0.0), shapes.get(place.name, []))

        return Coverage(
            1 - len(unseen) / len(places),
            len(places),
            missed=[told(place) for place in unseen if place.name not in hidden],
            brief=[*map(told, brief)],
            hidden=[told(place) for place in unseen if place.name in hidden],
        )

    def _hidden(self, unfinished: list[TrialFixation], elapsed_s: float) -> set[str]:
        """The places at which an expert's usual look would fit into a stretch without any fixation."""
        if (gap_s := self._gap_s(unfinished, elapsed_s)) <= _BLINK_S:
            return set()
        return {place.name for place in self._norm.places if (place.dwell_s or 0.0) <= gap_s}

    def _gap_s(self, later: list[TrialFixation], elapsed_s: float) -> float:
        """The longest time without a fixation or pursuit, up to the end of these and then to `elapsed_s`."""
        gap_s, until_s = self._longest_gap_s, self._seen_until_s
        for fixation in later:
            if until_s is not None and fixation.onset_s is not None:
                gap_s = max(gap_s, fixation.onset_s - until_s)
            until_s = fixation.end_s
        return gap_s if until_s is None else max(gap_s, elapsed_s - until_s)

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
