"""Turns what the models make of fixations and responses into events."""

from collections.abc import Mapping

from streamgaze.commands import History, Respond
from streamgaze.data import DisplaySize, MeasuredAoi, TrialData, TrialFixation, TrialInfo
from streamgaze.engine.pooled import PooledTrials
from streamgaze.errors import StudyError
from streamgaze.events import (
    Event,
    LearnerMeasured,
    ParticipantScore,
    ParticipantSkill,
    PatternMatched,
    Reason,
    Score,
    SkillEstimate,
    StrategyChanged,
)
from streamgaze.features.responses import Responses
from streamgaze.models.base import GazeModel, Model, ResponseModel, Scorer, Watcher, WatchingModel
from streamgaze.models.decision import UNSURE, DecisionRule
from streamgaze.models.reference import ReferenceModel
from streamgaze.models.sizes import SizeCheck
from streamgaze.models.skill import SkillModel, SkillRule, SkillScorer
from streamgaze.record.variables import Value
from streamgaze.settings.decisions import Decisions

_NO_TRIAL = "no trial has had enough sound data"


class TrialScoring:
    """Every gaze model's view of one trial. A `reason` says why the gaze can't carry a decision just now."""

    def __init__(
        self,
        trial: str | None,
        scorers: list[tuple[DecisionRule, Scorer]],
        estimators: list[tuple[SkillRule, SkillScorer]],
        watchers: list[tuple[str, Watcher]],
        sizes: SizeCheck,
    ) -> None:
        self._trial, self.scorers, self._watchers, self._sizes = trial, scorers, watchers, sizes
        self.estimators = estimators
        self.followers: list[tuple[DecisionRule | SkillRule, Scorer]] = [*scorers, *estimators]
        self.n_fixations = 0
        self._in_use: dict[str, int | None] = {}
        self._wrong_size: dict[str, str] = {}
        self._reads_measures: dict[str, bool] = {}  # for each model, if a table gave measures in place of fixations

    def take_size(self, shown: DisplaySize | None) -> None:
        """A model that reads degrees decides nothing on a display of another size than it was trained on."""
        if shown:
            self._wrong_size = self._sizes.mismatches(shown)

    def take_variables(self, variables: Mapping[str, Value]) -> None:
        for _, scorer in self.scorers:
            scorer.take_variables(variables)

    def add(self, fixation: TrialFixation, time_s: float, detected_s: float, reason: str | None) -> list[Event]:
        """Take a fixation that ended at `time_s`."""
        self.n_fixations += 1
        events: list[Event] = []
        for rule, scorer in self.scorers:
            scorer.add(fixation)
            events.append(score := self._score(rule, scorer, time_s, detected_s, reason))
            # A change of strategy that comes while nothing can be decided is reported once it can be again.
            if (now := scorer.now) and now.label != self._in_use.get(rule.name) and score.undecided in (None, UNSURE):
                before, self._in_use[rule.name] = self._in_use.get(rule.name), now.label
                if before is not None and now.label is not None:
                    change = self._trial, self.n_fixations, rule.labels[before], rule.labels[now.label]
                    events.append(StrategyChanged(time_s, detected_s, rule.name, *change))
        for skill_rule, estimator in self.estimators:
            estimator.add(fixation)
            events.append(self._estimate(skill_rule, estimator, time_s, detected_s, reason))
        for name, watcher in self._watchers:
            if (matches := watcher.add(fixation)) and not reason and name not in self._wrong_size:
                events += [PatternMatched(time_s, detected_s, name, self._trial, *match) for match in matches]
        return events

    def take(self, fixation: TrialFixation) -> None:
        """Take a fixation of a trial whose scores are only asked for, and never sent as they come."""
        self.n_fixations += 1
        for _, scorer in self.followers:
            scorer.add(fixation)

    def take_measures(self, aois: list[MeasuredAoi]) -> None:
        if aois:
            self._reads_measures = {rule.name: scorer.take_measures(aois) for rule, scorer in self.followers}

    def take_all_but_fixations(self, trial: TrialData) -> None:
        """Prepare to score a finished trial again."""
        self.take_size(trial.size)
        self.take_variables(trial.info.variables)
        self.take_measures(trial.measures)

    def end(self) -> None:
        """The trial is complete."""
        for _, scorer in self.followers:
            scorer.end()

    def scores(self, time_s: float, detected_s: float, reason: str | None) -> dict[str, Score]:
        return {rule.name: self._score(rule, scorer, time_s, detected_s, reason) for rule, scorer in self.scorers}

    def skills(self, time_s: float, detected_s: float, reason: str | None) -> dict[str, SkillEstimate]:
        return {rule.name: self._estimate(rule, own, time_s, detected_s, reason) for rule, own in self.estimators}

    def reasons(self) -> dict[str, list[Reason]]:
        return {rule.name: scorer.reasons() for rule, scorer in self.followers}

    def missing_evidence(self, rule: DecisionRule | SkillRule, scorer: Scorer) -> str | None:
        if rule.name in self._wrong_size:
            return self._wrong_size[rule.name]
        if rule.name in self._reads_measures:
            reads = self._reads_measures[rule.name]
            return scorer.missing_evidence() if reads else "the model needs fixations, and the table has only measures"
        return scorer.missing_evidence() if self.n_fixations else "there is no fixation yet"

    def _score(self, rule: DecisionRule, scorer: Scorer, time_s: float, detected_s: float, reason: str | None) -> Score:
        if not reason:
            is_usual = self.n_fixations and not (self._wrong_size or self._reads_measures)
            reason = scorer.missing_evidence() if is_usual else self.missing_evidence(rule, scorer)
        by_label, label, undecided = rule.decide(scorer.probabilities(), reason)
        score = Score(time_s, detected_s, rule.name, self._trial, self.n_fixations, by_label, label, undecided)
        if now := scorer.now:
            score.current = rule.by_label(now.probabilities)
            if now.label is not None and now.leads and rule.reliable and not reason:
                score.current_label = rule.labels[now.label]
        return score

    def _estimate(
        self, rule: SkillRule, scorer: SkillScorer, time_s: float, detected_s: float, reason: str | None
    ) -> SkillEstimate:
        estimate = rule.decide(scorer.support(), reason or self.missing_evidence(rule, scorer))
        return SkillEstimate(time_s, detected_s, rule.name, self._trial, self.n_fixations, *estimate)


class Scoring:
    """A study's models, and what they remember of one participant from trial to trial."""

    def __init__(self, models: dict[str, Model], decisions: Decisions) -> None:
        if unknown := [name for name in decisions.priors if name not in models]:
            raise StudyError(f"decisions.priors names {unknown[0]}, but the models are: {', '.join(models) or 'none'}.")
        skills = {name: model for name, model in models.items() if isinstance(model, SkillModel)}
        self._skills = [(SkillRule(name, model, decisions), model) for name, model in skills.items()]
        ruled = [(DecisionRule(name, model, decisions), model) for name, model in models.items() if name not in skills]
        self._gaze = [(rule, model) for rule, model in ruled if isinstance(model, GazeModel)]
        self._pooled = PooledTrials(lambda: [model.pool() for _, model in (*self._gaze, *self._skills)])
        self._watching = [(rule, model) for rule, model in ruled if isinstance(model, WatchingModel) and rule.reliable]
        self._learners = [(rule, model) for rule, model in ruled if isinstance(model, ResponseModel)]
        self.references = {name: model for name, model in models.items() if isinstance(model, ReferenceModel)}
        self.responses = Responses()
        sizes = {name: model.sizes for name, model in models.items() if model.sizes and decisions.check_size}
        self._sizes = SizeCheck(sizes)
        self.variables = [name for model in models.values() for name in model.variables]

    @property
    def reads_earlier_trials(self) -> bool:
        return any(pool.carried is not None for pool in self._pooled.pools[: len(self._gaze)])

    def begin_trial(self, trial: str | None, stimulus: str | None) -> TrialScoring:
        with_pools = zip(self._gaze, self._pooled.pools, strict=False)
        scorers = [(rule, model.next_scorer(stimulus, pool)) for (rule, model), pool in with_pools]
        watchers = [(rule.name, model.watcher(stimulus)) for rule, model in self._watching]
        estimators = [(rule, model.scorer(stimulus)) for rule, model in self._skills]
        return TrialScoring(trial, scorers, estimators, watchers, self._sizes)

    def pool(self, trial: TrialScoring, name: str = "") -> None:
        """Add a finished trial with good data to the participant's earlier ones, for each model that saw enough."""
        self._pooled.add(name, [None if trial.missing_evidence(*each) else each[1] for each in trial.followers])

    def leave_out(self, name: str, is_left_out: bool) -> None:
        self._pooled.leave_out(name, is_left_out)

    def pooled_scores(self, participant: str | None, time_s: float, detected_s: float) -> list[Event]:
        scores: list[Event] = []
        pools = iter(self._pooled.pools)
        for (rule, _), pool in zip(self._gaze, pools, strict=False):
            reason = None if pool.n_trials else _NO_TRIAL
            verdict = rule.decide(pool.probabilities(), reason, pool.takes_priors)
            scores.append(ParticipantScore(time_s, detected_s, rule.name, participant, pool.n_trials, *verdict))
        for (skill_rule, _), skill_pool in zip(self._skills, pools, strict=True):
            estimate = skill_rule.decide(skill_pool.support(), None if skill_pool.n_trials else _NO_TRIAL)
            scores.append(
                ParticipantSkill(time_s, detected_s, skill_rule.name, participant, skill_pool.n_trials, *estimate)
            )
        return scores

    def respond(self, command: Respond, info: TrialInfo) -> list[Event]:
        self.responses.add(command.signal, command.response)
        return self._on_responses(command.time_s, info)

    def as_history(self, firings: Mapping[str, int]) -> History:
        pools = zip(self._digests(), self._pooled.pools, strict=True)
        pooled = {digest: pool.trials for digest, pool in pools if pool.trials}
        hits, misses, false_alarms, rejections = self.responses.counts
        return History(0.0, pooled, (hits, misses, false_alarms, rejections), [*self.responses.recent], dict(firings))

    def take_history(self, history: History, info: TrialInfo) -> list[Event]:
        """The scores and measures as they now stand. What other models made of the earlier trials is left out."""
        time_s, events = history.time_s, []
        if known := [(number, digest) for number, digest in enumerate(self._digests()) if digest in history.pooled]:
            for number, digest in known:
                self._pooled.add_earlier(number, history.pooled[digest])
            events += self.pooled_scores(info.participant, time_s, time_s)
        if any(history.responses):
            self.responses.add_earlier(history.responses, history.recent)
            events += self._on_responses(time_s, info)
        return events

    def _digests(self) -> list[str]:
        return [model.digest for _, model in (*self._gaze, *self._skills)]

    def _on_responses(self, time_s: float, info: TrialInfo) -> list[Event]:
        measures, count = self.responses.measures(), self.responses.count
        events: list[Event] = [LearnerMeasured(time_s, time_s, info.participant, count, measures)]
        for rule, model in self._learners:
            verdict = rule.decide(model.probabilities(measures, count), model.missing_evidence(measures, count))
            events.append(Score(time_s, time_s, rule.name, info.trial, 0, *verdict, basis="responses"))
        return events
