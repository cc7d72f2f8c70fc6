"""The study file as a whole."""

from streamgaze.settings.aois import AoiSettings
from streamgaze.settings.base import Section
from streamgaze.settings.decisions import Decisions
from streamgaze.settings.detector import DetectorSettings, QualitySettings
from streamgaze.settings.pupil import PupilSettings
from streamgaze.settings.reading import FileSettings
from streamgaze.settings.screen import Screen
from streamgaze.settings.service import ServiceSettings
from streamgaze.settings.source import Source
from streamgaze.settings.triggers import TriggerSettings
from streamgaze.settings.validation import ValidationSettings


class StudySettings(Section, frozen=True):
    """Paths are relative to the study file. `stimuli` maps a stimulus to its picture, placed by `files`."""

    screen: Screen | None = None
    source: Source = Source()
    stations: dict[str, Source] = {}
    files: FileSettings = FileSettings()
    detector: DetectorSettings = DetectorSettings()
    quality: QualitySettings = QualitySettings()
    aois: AoiSettings = AoiSettings()
    stimuli: dict[str, str] = {}
    models: dict[str, str] = {}
    decisions: Decisions = Decisions()
    triggers: dict[str, TriggerSettings] = {}
    service: ServiceSettings = ServiceSettings()
    validation: ValidationSettings = ValidationSettings()
    pupil: PupilSettings = PupilSettings()

    @property
    def tested_variables(self) -> set[str]:
        """The names of the trial's variables that the triggers test."""
        return self.tested("variable")

    def tested(self, kind: str) -> set[str]:
        """What the triggers' conditions of one kind name, such as their variables."""
        return set().union(*(trigger.when.subjects(kind) for trigger in self.triggers.values()))
