"""A job's files, divided by session."""

from dataclasses import dataclass, field

from streamgaze.analysis.file_data import FileData
from streamgaze.analysis.gathering import Gathered
from streamgaze.analysis.timeline import Span, Stretch, Timeline


@dataclass
class Part:
    """What one file has of one session."""

    participant: str
    session: str
    file: FileData
    timeline: Timeline
    stretches: list[Stretch] = field(default_factory=list)

    @property
    def columns(self) -> set[str]:
        return {name for stretch in self.stretches for name in stretch.columns}

    def trials(self, stretch: Stretch) -> list[Span]:
        """The trials of a stretch, without those that repeat another file's."""
        return [span for key, span in stretch.trials.items() if key in self.file.records]


def parts_of(whole: Gathered) -> list[Part]:
    """Each person's together, and in time order."""
    parts: dict[tuple[str, str, FileData], Part] = {}
    for file in whole.files:
        assert file.timeline is not None
        for stretch in file.timeline.stretches:
            known = [info for key, info in stretch.records.items() if key in file.records]
            if (known or not stretch.records) and (stretch.blocks or stretch.trials or stretch.responses):
                person, session = (known[-1].participant or "", known[-1].session) if known else (file.unnamed, "1")
                part = parts.setdefault((person, session, file), Part(person, session, file, file.timeline))
                part.stretches.append(stretch)
    turns = ((person, file) for person, own in whole.people.items() for file in own)
    places = {turn: place for place, turn in enumerate(turns)}
    return sorted(parts.values(), key=lambda part: places.get((part.participant, part.file), len(places)))
