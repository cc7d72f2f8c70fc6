"""Pooled scores and learner measures over all of a person's sessions. The engine sees only one session at a time."""

from streamgaze.analysis.event_tables import EventTables
from streamgaze.analysis.identity import Records
from streamgaze.data import TrialData
from streamgaze.engine.scoring import Scoring
from streamgaze.record.status import why_left_out


def pooled_again(person: str, own: Records, trials: list[TrialData]) -> EventTables:
    """Their rows of the pooled tables and `learners`, and the scores of their responses, by the latest study."""
    study = list(own)[-1].study
    tables, scoring = EventTables(study, timed=True), Scoring(study.models, study.settings.decisions)
    for trial in trials if study.models else ():
        pool_trial(scoring, trial)
        for score in scoring.pooled_scores(person, 0.0, 0.0):
            tables.add(score, trial.info)
    for file in own:
        for response, info in zip(file.responses.get(person, ()), file.response_records[person], strict=False):
            for event in scoring.respond(response, info):
                tables.add(event, info)
    return tables


def pool_trial(scoring: Scoring, trial: TrialData) -> None:
    """Score a finished trial again, and pool it if it counts."""
    if not why_left_out(trial.info):
        scores = scoring.begin_trial(trial.info.trial, trial.stimulus)
        scores.take_all_but_fixations(trial)
        for fixation in trial.looks:
            scores.take(fixation)
        scores.end()
        scoring.pool(scores)
