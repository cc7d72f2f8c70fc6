"""What a client may ask of an engine."""

import msgspec

from streamgaze.engine.engine import Engine
from streamgaze.protocol import Ask, ModelSummary, StudySummary
from streamgaze.study import Study


def answer_to(question: Ask, engine: Engine) -> msgspec.Raw:
    answers = {"progress": engine.progress, "aois": engine.aois, "study": lambda: _summary(engine.study)}
    return msgspec.Raw(msgspec.json.encode(answers[question.what]()))


def _summary(study: Study) -> StudySummary:
    settings = study.settings
    models = {name: ModelSummary(m.kind, m.labels, m.validation.reliable) for name, m in study.models.items()}
    size_px = settings.screen.size_px if settings.screen else None
    return StudySummary(size_px, study.aois, models, list(settings.triggers), settings.decisions.threshold)
