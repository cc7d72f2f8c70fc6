"""Which AOI a point belongs to."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from math import inf
from operator import attrgetter

from msgspec.structs import replace

from streamgaze.aoi.motion import Track
from streamgaze.aoi.roles import completed, group_of, role_of
from streamgaze.aoi.shapes import Place, Shape
from streamgaze.aoi.sizes import display_size
from streamgaze.detection.geometry import Geometry
from streamgaze.settings.aois import Aoi, AoiSettings

_CELL_PX = 128.0
_KEPT_SHAPES = 4096
_MAX_CELLS = 10_000
_by_area = attrgetter("area_px2")


class _Cells(dict[tuple[float, float], list[Shape]]):
    """For each square of a grid, the unmoving shapes that could claim a point in it, smallest first."""

    def __init__(self, shapes: list[Shape], reach_px: float) -> None:
        self._shapes, self._reach_px = shapes, reach_px
        self._rows: dict[float, list[Shape]] = {}

    def __missing__(self, cell: tuple[float, float]) -> list[Shape]:
        left, top = cell[0] * _CELL_PX - self._reach_px, cell[1] * _CELL_PX - self._reach_px
        right, bottom = (cell[0] + 1) * _CELL_PX + self._reach_px, (cell[1] + 1) * _CELL_PX + self._reach_px
        if (row := self._rows.get(top)) is None:
            row = [shape for shape in self._shapes if shape.top <= bottom and shape.bottom >= top]
        near = [shape for shape in row if shape.left <= right and shape.right >= left]
        if len(self) < _MAX_CELLS:
            self[cell], self._rows[top] = near, row
        return near


class StimulusAois:
    """A stimulus's AOIs as the study gives them, indexed once for all the trials that show it."""

    def __init__(self, aois: list[Aoi], settings: AoiSettings, geometry: Geometry | None) -> None:
        px_per_deg = geometry.px_per_deg if geometry else (1.0, 1.0)
        self.settings, self.geometry = settings, geometry
        self.size = display_size(aois, geometry) if geometry else None
        self.aois = aois
        self.reach_deg = max(settings.margin_deg, settings.nearest_deg)
        self.shape = lru_cache(_KEPT_SHAPES)(lambda aoi: Shape(aoi, _place(aoi), px_per_deg))
        self.names = {name for aoi in aois for name in _place(aoi)}  # roles and groups too
        self.places = {aoi.name: _place(aoi) for aoi in aois}
        self.aoi_names = list(self.places)
        self.own_names = set(self.places)
        self._named: dict[frozenset[str], list[Shape]] = {}
        self._still = sorted((self.shape(aoi) for aoi in aois if aoi.time_s is None and aoi.visible), key=_by_area)
        self.cells = _Cells(self._still, self.reach_deg * max(px_per_deg))
        self.moving: dict[str, Track] = {}
        frames: dict[tuple[str, float], list[Aoi]] = {}
        for aoi in aois:
            if aoi.time_s is not None:
                frames.setdefault((aoi.name, aoi.time_s), []).append(aoi)
        for (name, time_s), shapes in frames.items():
            self.moving.setdefault(name, Track(glides=True)).add(time_s, shapes)

    def place(self, name: str) -> Place:
        """The role and group of a name from a table, which needn't have a shape here."""
        if name not in self.places:
            self.places[name] = Place(name, role_of(name, self.settings), group_of(name, self.settings))
        return self.places[name]

    def still_of(self, names: frozenset[str]) -> list[Shape]:
        """The unmoving shapes that have one of these names, roles or groups."""
        if names not in self._named:
            self._named[names] = [shape for shape in self._still if not names.isdisjoint(shape.place)]
        return self._named[names]


class Scene:
    """The AOIs of one trial: its stimulus's, and those that the task sets. Times count from the trial's start."""

    def __init__(self, stimulus: StimulusAois) -> None:
        self.stimulus, self.has_shapes = stimulus, bool(stimulus.aois)
        self.yielding: set[str] = set()  # these AOIs get only the points that no other one claims
        self.key_frames_after_s = 0.0  # when the stimulus's moving AOIs start their clock
        self._set: dict[str, Track] = {}
        self._first_set_s: dict[Place, float] = {}
        self._replaced_s = inf
        self.size = stimulus.size  # each role has the size that the task first gave it, or else the study

    def set(self, time_s: float, aois: list[Aoi], drop_others: bool) -> None:
        if not (aois or drop_others):
            return
        states: dict[str, list[Aoi]] = {}
        if drop_others:
            self._replaced_s = min(self._replaced_s, time_s)
            states = {name: [] for name, track in self._set.items() if track.at(time_s)}
        new = []
        for aoi in completed(aois, self.stimulus.settings):
            if aoi.role == aoi.name and aoi.group is None:  # moving an AOI of the study keeps its role and group
                _, role, group = self.stimulus.place(aoi.name)
                aoi = replace(aoi, role=role, group=group)
            states.setdefault(aoi.name, []).append(aoi)
            if aoi.visible and (place := _place(aoi)) not in self._first_set_s:
                self._first_set_s[place] = time_s
                new.append(aoi)
        if new and (geometry := self.stimulus.geometry):
            self.size = display_size(new, geometry, self.size)
        for name, shapes in states.items():
            self._set.setdefault(name, Track(glides=False)).add(time_s, shapes)
            self.yielding.discard(name)
            self.has_shapes = True

    def unset(self, time_s: float) -> None:
        """Undo what was set at this time."""
        for track in self._set.values():
            track.remove(time_s)
        self._first_set_s = {place: at_s for place, at_s in self._first_set_s.items() if at_s != time_s}
        if self._replaced_s == time_s:
            self._replaced_s = inf

    def names(self) -> list[str]:
        """Those of the AOIs that the trial has had. The caller must not change the list."""
        own = self.stimulus.aoi_names if self._replaced_s > 0 else []
        return [*dict.fromkeys([*own, *(place.name for place in self._first_set_s)])] if self._first_set_s else own

    def places(self) -> Mapping[str, Place]:
        """By name, also for those that only a table names."""
        own = self.stimulus.places
        return own | {place.name: place for place in self._first_set_s} if self._first_set_s else own

    def has(self, target: str) -> bool:
        """Whether this is the name, role or group of an AOI that the trial has had."""
        if target in self.stimulus.names and self._replaced_s > 0:
            return True
        return any(target in place for place in self._first_set_s)

    def has_aoi(self, name: str) -> bool:
        """Whether this is one of `names()`."""
        if name in self.stimulus.own_names and self._replaced_s > 0:
            return True
        return any(place.name == name for place in self._first_set_s)

    def forget_before(self, time_s: float) -> None:
        for track in self._set.values():
            track.forget_before(time_s)

    def aois_at(self, time_s: float) -> list[Aoi]:
        changed = self._changed_at(time_s)
        still = [
            a for a in self.stimulus.aois if a.time_s is None and a.name not in changed and time_s < self._replaced_s
        ]
        return [aoi for aoi in chain(still, *changed.values()) if aoi.visible]

    def shapes_of(self, names: frozenset[str], time_s: float) -> list[Shape]:
        """The shapes that have one of these names, roles or groups."""
        changed, stimulus = self._changed_at(time_s), self.stimulus
        still = stimulus.still_of(names) if time_s < self._replaced_s else []
        moved = (stimulus.shape(a) for a in chain(*changed.values()) if a.visible and not names.isdisjoint(_place(a)))
        return [*(shape for shape in still if shape.place.name not in changed), *moved]

    def motion_of(self, names: frozenset[str], time_s: float) -> tuple[float, float]:
        """When those shapes next change course, and how fast they glide until then at most, in pixels a second."""
        stimulus, zero_s = self.stimulus, self.key_frames_after_s
        tracks = [track for name, track in stimulus.moving.items() if not names.isdisjoint(stimulus.place(name))]
        motions = [(zero_s + until_s, speed) for until_s, speed in (t.motion_at(time_s - zero_s) for t in tracks)]
        motions += [track.motion_at(time_s) for track in self._set.values()]
        return min((until_s for until_s, _ in motions), default=inf), max((speed for _, speed in motions), default=0.0)

    def locate(self, x_px: float, y_px: float, time_s: float) -> Place | None:
        """The smallest AOI that holds the point; failing that, the nearest within reach."""
        stimulus = self.stimulus
        shapes = stimulus.cells[x_px // _CELL_PX, y_px // _CELL_PX]
        if self._set or stimulus.moving or time_s >= self._replaced_s:
            changed = self._changed_at(time_s)
            shapes = [shape for shape in shapes if shape.place.name not in changed and time_s < self._replaced_s]
            shapes = sorted(
                [*shapes, *(stimulus.shape(a) for a in chain(*changed.values()) if a.visible)], key=_by_area
            )
        if self.yielding:
            others = [shape for shape in shapes if shape.place.name not in self.yielding]
            if place := self._place_among(others, x_px, y_px):
                return place
        return self._place_among(shapes, x_px, y_px) if shapes else None

    def _place_among(self, shapes: list[Shape], x_px: float, y_px: float) -> Place | None:
        stimulus = self.stimulus
        found: Shape | None
        for found in shapes:
            if found.top <= y_px <= found.bottom and found.contains(x_px, y_px):
                break
        else:
            if not (stimulus.reach_deg and (found := _nearest(shapes, x_px, y_px, stimulus.reach_deg))):
                return None
        # A word's margin can claim a fixation from the paragraph around it, but not from the next word.
        if shapes[0].area_px2 < found.area_px2 and (margin_deg := stimulus.settings.margin_deg):
            found = _nearest(filter(found.encloses, shapes), x_px, y_px, margin_deg) or found
        return found.place

    def _changed_at(self, time_s: float) -> dict[str, list[Aoi]]:
        moving = self.stimulus.moving.items() if time_s < self._replaced_s else ()
        states = [(name, track.at(time_s - self.key_frames_after_s)) for name, track in moving]
        states += [(name, track.at(time_s)) for name, track in self._set.items()]
        return {name: state for name, state in states if state is not None}


def _place(aoi: Aoi) -> Place:
    return Place(aoi.name, aoi.role or aoi.name, aoi.group)


def _nearest(shapes: Iterable[Shape], x_px: float, y_px: float, reach_deg: float) -> Shape | None:
    nearest, least_deg = None, inf
    for shape in shapes:
        if (distance_deg := shape.distance_deg(x_px, y_px)) < least_deg:
            nearest, least_deg = shape, distance_deg
    return nearest if least_deg <= reach_deg else None
