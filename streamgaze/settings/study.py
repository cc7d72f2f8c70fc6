"""The study file as a whole."""

from streamgaze.record.variables import ARM
from streamgaze.settings.aois import AoiSettings
from streamgaze.settings.arms import ArmSettings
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
    arms: ArmSettings | None = None

    def __post_init__(self) -> None:
        for name, trigger in self.triggers.items():
            for arm in trigger.arms:
                if self.arms and self.arms.named(arm) is None:
                    raise ValueError(f"triggers.{name}.arm is {arm!r}, but the arms are {', '.join(self.arms.names)}")

    @property
    def tested_variables(self) -> set[str]:
        """The names of the trial's variables that the triggers test."""
        return self.tested("variable") | {ARM for trigger in self.triggers.values() if trigger.arms}

    def tested(self, kind: str) -> set[str]:
        """What the triggers' conditions of one kind name, such as their variables."""
        return set().union(*(trigger.when.subjects(kind) for trigger in self.triggers.values()))
