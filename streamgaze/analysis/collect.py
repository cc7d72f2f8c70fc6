"""Files to what training and comparison work on: the same fixations that a model will later be scored on."""

from dataclasses import dataclass, field

from streamgaze.analysis.running import Run, each_file
from streamgaze.analysis.sources import as_study, sources_of, warn
from streamgaze.arguments import Data, StudyLike
from streamgaze.commands import Respond, SetParticipant
from streamgaze.data import TrialData
from streamgaze.engine import Engine
from streamgaze.formats.text import Source
from streamgaze.settings.decisions import Decisions
from streamgaze.study import Study


@dataclass
class Collected:
    """`viewings` are the trials, and `responses` each participant's. `study` is the one of the first file."""

    study: Study
    viewings: list[TrialData] = field(default_factory=list)
    responses: dict[str, list[Respond]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)


def collect(paths: Data, study: StudyLike = None, *others: object) -> Collected:
    """Read every file that can be read, and name the rest in `failures`. `others` are the job's other inputs."""
    given, failures = as_study(study), list[str]()
    sources = sources_of(paths, given, others)
    parts = list(each_file(sources, lambda source: _collect_one(source, given), failures.append))
    whole = Collected(parts[0].study, failures=failures, sources=sources)
    for part in parts:
        whole.viewings += part.viewings
        for participant, responses in part.responses.items():
            whole.responses.setdefault(participant, []).extend(responses)
    warn(failures)
    return whole


def _collect_one(source: Source, study: Study) -> Collected:
    run = Run.open(source, study)
    unnamed = run.recording.participant
    found = Collected(run.study.changed(models={}, triggers={}, decisions=Decisions()))
    engine, participant = Engine(found.study, found.viewings.append), unnamed
    for item in run.items():
        if isinstance(item, Respond):
            found.responses.setdefault(participant, []).append(item)
            continue
        if isinstance(item, SetParticipant):
            participant = item.participant or unnamed
        engine.feed(item)
    engine.finish()
    for trial in found.viewings:
        trial.info.participant = trial.participant or unnamed
    return found
