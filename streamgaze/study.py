"""A study: its settings, AOIs and models, checked against each other."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from streamgaze.aoi.roles import completed, group_of, role_of
from streamgaze.aoi.sizes import display_size
from streamgaze.detection.geometry import Geometry
from streamgaze.errors import ModelMismatchError, StudyError
from streamgaze.formats.aois.files import read_aoi_files
from streamgaze.models.base import Model
from streamgaze.models.file import check_fit, load_model, model_from_json, model_to_json
from streamgaze.models.sizes import Sizes
from streamgaze.record.stimuli import Stimuli, for_stimulus, spelling_of
from streamgaze.settings.aois import MAX_AOIS, Aoi
from streamgaze.settings.parsing import choices, read_settings
from streamgaze.settings.study import StudySettings


class _Snapshot(msgspec.Struct):
    settings: StudySettings
    aois: list[Aoi]
    models: dict[str, msgspec.Raw]


class Study:
    """Everything that the engine needs besides gaze. Most studies come from a file, through `Study.load`.

    Args:
        settings: The sections of a study file.
        aois: The areas of interest, in pixels from the screen's top left.
        models: The models to score with, by name.
        folder: Where the study's relative paths start.

    Example:
        >>> import streamgaze as sg
        >>> study = sg.Study.load("study.toml")
        >>> sorted(study.models)
        ['expertise', 'strategy']
        >>> without_hints = study.changed(triggers={})
    """

    def __init__(
        self,
        settings: StudySettings | None = None,
        aois: Iterable[Aoi] = (),
        models: dict[str, Model] | None = None,
        folder: Path = Path(),
    ) -> None:
        self.settings = settings or StudySettings()
        self.aois = list(aois)
        self.models = models or {}
        self.folder = folder
        if sum(aoi.rows * aoi.columns for aoi in self.aois) > MAX_AOIS:
            raise StudyError(f"The study has over {MAX_AOIS:,} AOIs. Split it into several studies.")
        rules = self.settings.aois
        self._by_stimulus: dict[str | None, list[Aoi]] = {}
        places = {(name, role_of(name, rules), group_of(name, rules)) for name in rules.from_task}
        for aoi in completed(self.aois, rules):
            self._by_stimulus.setdefault(aoi.stimulus, []).append(aoi)
            places.add((aoi.name, aoi.role or aoi.name, aoi.group))
        _join_spellings(self._by_stimulus)
        self.stimuli = {stimulus for stimulus in self._by_stimulus if stimulus is not None}
        self._with_aois = Stimuli(sorted(self.stimuli))
        self.own_names = {name for name, _, _ in places}  # without roles and groups
        self.roles = sorted({role for _, role, _ in places})
        self.aoi_names = sorted({name for place in places for name in place if name is not None})  # roles, groups too
        self._check()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Study":
        """Read a study file with the AOI files and models that it names."""
        settings, folder = read_settings(Path(path)), Path(path).resolve().parent

        def existing(key: str, name: str) -> Path:
            if not os.path.isfile(folder / name):  # Path's raises for a name that the system can't have
                raise StudyError(f"{path}: {key} is {name!r:.300}, but {folder} has no such file. Correct the path.")
            return folder / name

        aois = read_aoi_files([existing("aois.file", name) for name in settings.aois.files], settings, folder)
        models = {name: load_model(existing(f"models.{name}", file)) for name, file in settings.models.items()}
        return cls(settings, [*aois, *settings.aois.area], models, folder)

    @classmethod
    def from_json(cls, text: str) -> "Study":
        """Read what `to_json` wrote."""
        try:
            snapshot = msgspec.json.decode(text, type=_Snapshot)
        except (msgspec.DecodeError, RecursionError) as error:
            raise StudyError(f"The study inside the recording is damaged: {error}. Pass a study file.") from error
        models = {name: model_from_json(bytes(raw).decode(), name) for name, raw in snapshot.models.items()}
        return cls(snapshot.settings, snapshot.aois, models)

    def to_json(self) -> str:
        """The study with its AOIs and models, needing no other file."""
        models = {name: msgspec.Raw(model_to_json(model)) for name, model in self.models.items()}
        return msgspec.json.encode(_Snapshot(self.settings, self.aois, models)).decode()

    def changed(
        self, aois: list[Aoi] | None = None, models: dict[str, Model] | None = None, **sections: object
    ) -> "Study":
        """A copy with other AOIs, models or sections of the settings."""
        settings = msgspec.structs.replace(self.settings, **sections)
        return Study(
            settings, self.aois if aois is None else aois, self.models if models is None else models, self.folder
        )

    @property
    def is_empty(self) -> bool:
        return self.settings == StudySettings() and not (self.aois or self.models)

    def known_stimulus(self, stimulus: str | None) -> str | None:
        """What the AOIs call this stimulus. Letter case, folder and extension don't matter."""
        return self._with_aois.find(stimulus)

    def aois_of(self, stimulus: str | None) -> list[Aoi]:
        """The AOIs of all stimuli and this one's own, with grids split and roles and groups filled in."""
        known = self.known_stimulus(stimulus)
        own = self._by_stimulus[known] if known is not None else []
        names = {aoi.name for aoi in own}
        return [*(aoi for aoi in self._by_stimulus.get(None, []) if aoi.name not in names), *own]

    def missing_aois(self, stimulus: str | None) -> str | None:
        """A warning if the study names its stimuli and this is none of them, which is usually a slip in its name."""
        pictures, from_task = self.settings.stimuli, self.settings.aois.from_task
        has_others = None in self._by_stimulus or from_task
        if self.known_stimulus(stimulus) or (stimulus is None and (from_task or not self.stimuli)):
            return None
        if (has_others or not self.stimuli) and for_stimulus(pictures, stimulus) is not None:
            return None
        if not self.stimuli and (not pictures or "*" in pictures):
            return None
        valid = choices(stimulus or "", self._with_aois.alike(stimulus) or sorted(self.stimuli or pictures))
        if not self.stimuli:
            return f"The study has no stimulus {stimulus!r}. {valid}"
        return f"The study has no AOIs for the stimulus {stimulus!r}{' itself' if has_others else ''}. {valid}"

    @property
    def tested_variables(self) -> set[str]:
        """The names of the trial's variables that the triggers test and the models depend on."""
        return self.settings.tested_variables.union(*(model.variables for model in self.models.values()))

    def missing_variables(self, given: Collection[str]) -> str | None:
        """A warning if a trigger or a model needs a variable that is not among these, and so can never decide."""
        if not (missing := sorted(self.tested_variables.difference(given))):
            return None
        needing = [f"The model {name} needs" for name, model in self.models.items() if missing[0] in model.variables]
        return (
            f"{needing[0] if needing else 'A trigger tests'} the variable {missing[0]!r}, which was not given. "
            + choices(missing[0], sorted(given))
        )

    def _check(self) -> None:
        screen, rules = self.settings.screen, self.settings.aois
        if screen is None and (rules.margin_deg or rules.nearest_deg):
            raise StudyError("aois.margin_deg and aois.nearest_deg are in degrees. Add a [screen], or remove them.")
        if screen is not None and screen.is_scene_camera and self.roles:
            raise StudyError(
                "The study has AOIs, but its [screen] is a scene camera, which moves with the head. "
                "AOIs need a surface mapping: map the gaze to the screen first, or remove the AOIs."
            )
        for name, model in self.models.items():
            check_fit(model, name, self.roles, screen, self.settings.detector if screen else None)
            if model.sizes and screen and self.settings.decisions.check_size:
                self._check_size(name, model.sizes, Geometry(screen))

    def _check_size(self, name: str, sizes: Sizes, geometry: Geometry) -> None:
        """Refuse a model that would decide nothing on any stimulus. AOIs that a task sets are judged in its trials."""
        if sizes.aois_deg and (self.settings.aois.from_task or not self.aois):
            return
        found = (sizes.mismatch(display_size(self.aois_of(stimulus), geometry)) for stimulus in self.stimuli or [None])
        if (first := next(found)) and all(found):
            raise ModelMismatchError(
                f"The model {name} reads positions, but {first}. Check the [screen], show the stimuli at their size in "
                "training, or train the model on this study. If the size is right, set decisions.check_size = false."
            )


def _join_spellings(by_stimulus: dict[str | None, list[Aoi]]) -> None:
    """Take `M` and `m.png` as one stimulus, unless the study sets them apart: by folder, or with an AOI in both."""
    first_of: dict[tuple[str, tuple[str, ...]], str] = {}
    for name in [name for name in by_stimulus if name]:
        first = first_of.setdefault(spelling_of(name)[:2], name)
        if first != name and {aoi.name for aoi in by_stimulus[first]}.isdisjoint(a.name for a in by_stimulus[name]):
            by_stimulus[first] += by_stimulus.pop(name)
