"""What a client may ask of an engine."""

import msgspec

from streamgaze.data import TrialInfo
from streamgaze.engine.coverage import expert_scanpath, reference_named
from streamgaze.engine.engine import Engine
from streamgaze.engine.trial_log import TrialLog
from streamgaze.feedback import ExpertFixation
from streamgaze.protocol import Ask, ModelSummary, StudySummary
from streamgaze.study import Study


def answer_to(question: Ask, engine: Engine, trials: TrialLog, whose: TrialInfo) -> msgspec.Raw:
    """`whose` has the participant and session in which the question's trial is looked up."""
    key = whose.participant, whose.session, question.trial or ""
    answers = {
        "progress": engine.progress,
        "aois": lambda: engine.aois() if question.trial is None else trials.aois(key),
        "trials": trials.summaries,
        "trial": lambda: trials.detail(key),
        "study": lambda: _summary(engine.study),
        "missed_places": lambda: engine.missed_places(question.model),
        "expert_scanpath": lambda: _scanpath(question, engine),
    }
    return msgspec.Raw(msgspec.json.encode(answers[question.what]()))


def _scanpath(question: Ask, engine: Engine) -> list[ExpertFixation]:
    study, stimulus = engine.study, question.stimulus or engine.info.stimulus
    aois = [*(engine.aois() if stimulus == engine.info.stimulus else ()), *study.aois_of(stimulus)]
    return expert_scanpath(study, reference_named(study, question.model)[1], stimulus, aois)


def _summary(study: Study) -> StudySummary:
    settings = study.settings
    models = {name: ModelSummary(m.kind, m.labels, m.validation.reliable) for name, m in study.models.items()}
    size_px = settings.screen.size_px if settings.screen else None
    return StudySummary(size_px, study.aois, models, list(settings.triggers), settings.decisions.threshold)
