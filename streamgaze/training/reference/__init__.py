"""Learning what a group of experts looked at, and trying that on experts and trainees who were left out."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from streamgaze.data import TrialData
from streamgaze.detection.geometry import Geometry
from streamgaze.errors import TrainingError
from streamgaze.features.regions import Region, stimulus_key
from streamgaze.models.reference import ReferenceModel, ReferenceValidation, StimulusNorm
from streamgaze.record.near_names import some
from streamgaze.settings.screen import Screen
from streamgaze.training.folds import codes, participant_folds
from streamgaze.training.provenance import with_provenance
from streamgaze.training.quality_confound import quality_confound
from streamgaze.training.reference import validation
from streamgaze.training.reference.norms import Looked, looked, places_of, stimulus_norm, typical_scanpath
from streamgaze.training.reference.validation import HeldOut

LEAST_EXPERTS = 4  # three make a reference, and one more tests it
_FOLDS = 10
_PLACE_COLUMNS = {"share": pl.Float64, "dwell_s": pl.Float64, "first_s": pl.Float64, "due_s": pl.Float64}


class ExpertReference:
    """`fit` leaves `model_`, and the tables `places_`, `trials_` and `participants_`.

    Args:
        experts: The label of the group to learn from. Everyone else is a trainee.
        share: A place counts if at least this share of the experts looked at it.
        regions: "auto" learns regions on a stimulus without AOIs, "learn" on all, "none" on none; or their number.
        screen: That of the study. The model's positions are its pixels.
        random_state: Makes the folds and the regions repeatable.
    """

    def __init__(
        self,
        experts: str = "expert",
        share: float = 0.75,
        regions: str | int = "auto",
        screen: Screen | None = None,
        random_state: int = 0,
    ) -> None:
        self.experts, self.share, self.regions, self.screen = experts, share, regions, screen
        self.random_state = random_state

    def fit(self, trials: Sequence[TrialData], labels: Sequence[str]) -> "ExpertReference":
        """`labels` has each trial's group."""
        if self.regions not in ("auto", "learn", "none") and not (isinstance(self.regions, int) and self.regions > 0):
            raise TrainingError(f"regions is {self.regions!r}. Give auto, learn, none, or a number above 0.")
        self.notes_: list[str] = []
        self.held_out_: list[HeldOut] = []
        self._labels, self._trials = list(labels), self._in_pixels(trials)
        self._place_rows: list[tuple[object, ...]] = []
        self._fold_of = np.zeros(len(trials), dtype=int)
        is_trainee = np.array([label != self.experts for label in labels], dtype=np.intp)
        people = codes([trial.participant for trial in trials])
        for fold, (_, tested) in enumerate(participant_folds(is_trainee, people, _FOLDS, self.random_state)):
            self._fold_of[tested] = fold
        rows_of: dict[str, list[int]] = defaultdict(list)
        for row, trial in enumerate(trials):
            rows_of[stimulus_key(trial.stimulus)].append(row)
        stimuli = self._learn_all(rows_of)
        columns = {"stimulus": pl.String, "place": pl.String, "expected": pl.Boolean, **_PLACE_COLUMNS}
        self.places_ = pl.DataFrame(self._place_rows, pl.Schema(columns), orient="row")
        self.trials_ = validation.trial_table(self.held_out_)
        self.participants_ = validation.participant_table(self.trials_)
        self.leads_ = {name: validation.lead_in(name, self.trials_, self.experts) for name in validation.MEASURES}
        self.confound_ = quality_confound(trials, labels)
        model = ReferenceModel(
            labels=[self.experts],
            validation=self._validation(),
            roles=self._roles(stimuli, rows_of),
            share=self.share,
            stimuli=stimuli,
            size_px=self.screen.size_px if self.screen else None,
        )
        self.model_ = with_provenance(model, trials)
        return self

    def _learn_all(self, rows_of: dict[str, list[int]]) -> dict[str, StimulusNorm]:
        n_experts = {name: self._n_people(self._experts_among(rows)) for name, rows in rows_of.items()}
        if max(n_experts.values()) < LEAST_EXPERTS:
            raise TrainingError(
                f"A reference needs a stimulus that {LEAST_EXPERTS} of the group {self.experts} saw, and the most here "
                f"is {max(n_experts.values())}. Record more of them, or check that a stimulus has one name for all."
            )
        if few := [name or "(unnamed)" for name, count in n_experts.items() if count < LEAST_EXPERTS]:
            self.notes_.append(f"No reference, since fewer than {LEAST_EXPERTS} experts saw them: {some(few)}.")
        norms = {name: self._learn(name, rows_of[name]) for name in sorted(rows_of) if n_experts[name] >= LEAST_EXPERTS}
        if not any(norm.places for norm in norms.values()):
            raise TrainingError(
                f"No AOI or region was looked at by {self.share:.0%} of the experts. Check that the fixations have "
                "AOIs or positions, or give a lower --share."
            )
        if empty := [name or "(unnamed)" for name, norm in norms.items() if not norm.places]:
            self.notes_.append(f"No place was looked at by {self.share:.0%} of the experts on: {some(empty)}.")
        return norms

    def _learn(self, stimulus: str, rows: list[int]) -> StimulusNorm:
        known = self._experts_among(rows)
        in_aois = any(fixation.aoi for row in known for fixation in self._trials[row].looks)
        learns = self.regions != "none" and (self.regions != "auto" or not in_aois)
        regions = self._regions(known, self.regions if isinstance(self.regions, int) else None) if learns else []
        looks = self._looks(rows if not learns else known, regions, learns)
        people, own = [self._trials[row].participant for row in known], [looks[row] for row in known]
        norm = stimulus_norm(people, own, regions, self.share)
        for place in places_of(people, own, self.share):
            measures = (getattr(place, column) for column in _PLACE_COLUMNS)
            self._place_rows.append((stimulus or None, place.name, place.share >= self.share - 1e-9, *measures))
        if norm.places:
            tested = self._hold_out(rows, looks, len(regions))
            usual_overdue, grace_s = self._allowance(tested, len(norm.places))
            norm = replace(norm, usual_overdue=usual_overdue, grace_s=grace_s)
            for fold, results in tested.items():
                above, after_s = self._allowance({f: own for f, own in tested.items() if f != fold}, len(norm.places))
                self.held_out_ += [r._replace(is_late=r.most_overdue(after_s) > above) for r in results]
        return replace(norm, scanpath=typical_scanpath([self._trials[row] for row in known], own, norm.places))

    def _hold_out(self, rows: list[int], looks: dict[int, Looked], n_regions: int) -> dict[int, list[HeldOut]]:
        """Trainees are dealt into the folds too, so that both sides meet the same references."""
        results = defaultdict(list)
        for fold in np.unique(self._fold_of[rows]):
            known = [row for row in self._experts_among(rows) if self._fold_of[row] != fold]
            if self._n_people(known) < LEAST_EXPERTS - 1:
                continue
            tested, regions = [row for row in rows if self._fold_of[row] == fold], []
            if n_regions:
                regions = self._regions(known, n_regions)
                looks = self._looks([*known, *tested], regions, learnt=True)
            people = [self._trials[row].participant for row in known]
            norm = stimulus_norm(people, [looks[row] for row in known], regions, self.share)
            for row in tested if norm.places else ():
                results[fold].append(validation.held_out(self._trials[row], self._labels[row], looks[row], norm))
        return results

    def _allowance(self, by_fold: dict[int, list[HeldOut]], n_places: int) -> tuple[int, float]:
        experts = [result for results in by_fold.values() for result in results if result.label == self.experts]
        return validation.allowance(experts, n_places)

    def _looks(self, rows: list[int], regions: list[Region], learnt: bool) -> dict[int, Looked]:
        if learnt and not regions:
            return dict.fromkeys(rows, Looked({}, {}, None))
        return {row: looked(self._trials[row], regions) for row in rows}

    def _regions(self, rows: list[int], count: int | None) -> list[Region]:
        from streamgaze.training.expertise.regions import learn_regions  # scikit-learn takes seconds to load

        if self._has_other_screens:
            raise TrainingError("Regions need screens of one size in pixels. Train on the files of each size apart.")
        by_stimulus, _ = learn_regions([self._trials[row] for row in rows], count, self.random_state)
        return next(iter(by_stimulus.values()), [])

    def _in_pixels(self, trials: Sequence[TrialData]) -> list[TrialData]:
        """A trial from a screen with other pixels than the study's keeps its AOIs, and loses its positions."""

        def placed(trial: TrialData) -> TrialData:
            screen = trial.shown.screen if trial.shown else self.screen
            fits = not (screen and self.screen) or screen.size_px == self.screen.size_px
            self._has_other_screens |= not fits
            to_px = Geometry(screen).to_px if screen and trial.geometry else lambda x, y: (x, y)
            positions = [to_px(f.x, f.y) if fits and f.x is not None and f.y is not None else None for f in trial.looks]
            pairs = zip(trial.looks, (position or (None, None) for position in positions), strict=True)
            return replace(trial, looks=[replace(fixation, x=x_px, y=y_px) for fixation, (x_px, y_px) in pairs])

        self._has_other_screens = False
        return [placed(trial) for trial in trials]

    def _experts_among(self, rows: list[int]) -> list[int]:
        return [row for row in rows if self._labels[row] == self.experts]

    def _n_people(self, rows: list[int]) -> int:
        return len({self._trials[row].participant for row in rows})

    def _roles(self, stimuli: dict[str, StimulusNorm], rows_of: dict[str, list[int]]) -> list[str]:
        """Those of the places that every stimulus has, since a study may show only some of the stimuli."""
        by_stimulus = []
        for name, norm in stimuli.items():
            role_of = {f.aoi: f.role for row in rows_of[name] for f in self._trials[row].looks}
            by_stimulus.append({role for place in norm.places if not norm.regions and (role := role_of[place.name])})
        return sorted(set.intersection(*by_stimulus))

    def _validation(self) -> ReferenceValidation:
        """A reference holds if other experts cover most of it. Whether trainees do is for the lab to weigh."""
        means = self.participants_.group_by("label", maintain_order=True).agg(pl.col("coverage").mean())
        coverage, lead = dict(means.rows()), self.leads_["coverage"]
        own = coverage.get(self.experts, 0.0)
        return ReferenceValidation(
            reliable=own > validation.LEAST_COVERAGE,
            summary=f"Experts who were left out looked at {own:.0%} of the other experts' places.",
            coverage=coverage,
            difference=lead.difference if lead else None,
            interval=(lead.low, lead.high) if lead else None,
        )
