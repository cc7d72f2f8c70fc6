"""How labelled groups differ in their gaze: distances, tests, maps and patterns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import ArrayLike
from scipy.stats import false_discovery_control
from sklearn.base import BaseEstimator

from streamgaze._util.parallel import in_parallel
from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.features.graphs import GraphSettings, stops_of
from streamgaze.features.mds import Map, fit_map
from streamgaze.features.regions import Region
from streamgaze.features.sampling import rows_by_stimulus
from streamgaze.features.scanpath import Alignment, points_of, short_length
from streamgaze.models.base import Validation
from streamgaze.models.patterns import Pattern, PatternsModel
from streamgaze.training.comparison.distances import group_tests, mann_whitney_tests, participant_distances
from streamgaze.training.comparison.mining import Mined, MiningSettings, chance_of, mine
from streamgaze.training.comparison.pattern_tables import pattern_table, statistics_table
from streamgaze.training.expertise.estimator import with_fixations
from streamgaze.training.expertise.regions import in_regions, learn_regions
from streamgaze.training.folds import check_groups, codes, of_people
from streamgaze.training.provenance import with_provenance
from streamgaze.training.quality_confound import quality_confound
from streamgaze.training.significance import holm

MOST_PARTICIPANTS = 1000
_MOST_SHUFFLES = 999  # of the labels, for patterns


@dataclass
class _Compared:
    """One stimulus. `people` are its viewers, as indexes of all participants."""

    people: Ints
    n_used: int
    distances: dict[str, Floats]
    mined: Mined | None = None
    tests: list[dict[str, Any]] = field(default_factory=list)
    ranks: list[dict[str, Any]] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class GroupComparison(BaseEstimator):
    """`fit` takes a list of `TrialData` and the label of each. Only trials of one stimulus are compared,
    unless `pool_stimuli`. Without AOIs, regions are learnt.

    It leaves the tables `tests_`, `mann_whitney_`, `distances_`, `map_`, `patterns_` and `pattern_statistics_`, and
    `model_`, which watches live for the contrast patterns whose adjusted p is at most `alpha`.
    """

    graph: GraphSettings = GraphSettings()  # noqa: RUF009 (frozen)
    mining: MiningSettings = MiningSettings()  # noqa: RUF009 (frozen)
    metric: Literal["length", "direction"] = "length"
    merge_length: float | None = None
    merge_angle_deg: float = 30.0
    pool_stimuli: bool = False
    alpha: float = 0.05
    n_permutations: int = 9999
    random_state: int | None = 0

    def fit(self, X: Sequence[TrialData], y: ArrayLike) -> "GroupComparison":
        self.notes_: list[str] = []
        self._take(X, y)
        people = codes([trial.participant for trial in self.trials_])
        random = np.random.default_rng(self.random_state)
        labellings = np.tile(self.groups_, (min(self.n_permutations, _MOST_SHUFFLES) + 1, 1))
        labellings[1:] = random.permuted(labellings[1:], axis=1)  # the same for all stimuli
        stimuli = rows_by_stimulus(self.trials_)
        blank = GroupComparison(**self.get_params())  # a worker needs the settings, and not everyone's gaze
        jobs = [
            ([self.trials_[row] for row in rows], people[rows], labellings, self.labels_, len(stimuli) == 1)
            for rows in stimuli.values()
        ]
        compared = dict(zip(stimuli, in_parallel(blank._compare, jobs, "Comparing"), strict=True))
        self._gather_distances(compared)
        self._gather_patterns({key: part.mined for key, part in compared.items() if part.mined}, len(labellings))
        if (n_used := sum(part.n_used for part in compared.values())) < len(self.trials_):
            self.notes_.append(
                f"Distances come from {n_used:,} of the {len(self.trials_):,} trials, drawn evenly over participants."
            )
        return self

    def _take(self, X: Sequence[TrialData], y: ArrayLike) -> None:
        pairs = [(trial, str(label)) for trial, label in zip(*with_fixations(X, y), strict=True)]
        if len(label_of := {trial.participant: label for trial, label in pairs}) > MOST_PARTICIPANTS:
            kept = _drawn_evenly(label_of, self.random_state)
            pairs = [pair for pair in pairs if pair[0].participant in kept]
            self.notes_.append(
                f"{len(kept):,} of the {len(label_of):,} participants were drawn, evenly over the groups."
            )
        self.given_ = [trial for trial, _ in pairs]  # with their own stimuli and AOIs
        trials = [replace(t, info=replace(t.info, stimulus=None)) if self.pool_stimuli else t for t, _ in pairs]
        self.labels_ = sorted({label for _, label in pairs})
        self.participants_ = sorted({trial.participant for trial in trials})
        groups, people = codes([label for _, label in pairs]), codes([trial.participant for trial in trials])
        check_groups([trial.participant for trial in trials], groups, self.labels_, least=2)
        self.groups_ = of_people(groups, people)
        self.confound_ = quality_confound(trials, [label for _, label in pairs])
        self.regions_: dict[str, list[Region]] = {}
        if all(fixation.role is None for trial in trials for fixation in trial.looks):
            self.regions_, _ = learn_regions(trials, None, self.random_state)
            trials = in_regions(trials, self.regions_)
            self.notes_.append("No fixation lay in an AOI, so regions were learnt from everyone's fixations.")
        self.trials_ = trials
        aois = {aoi for trial in trials for aoi, _ in stops_of(trial.looks, self.graph.match)}
        if unknown := sorted(set(self.graph.penalties) - aois):
            raise TrainingError(f"{unknown[0]} has a penalty, but no fixation lay in such an AOI. Check its spelling.")

    def _compare(
        self, trials: list[TrialData], people: Ints, labellings: Ints, labels: list[str], alone: bool
    ) -> _Compared:
        viewers, owners = np.unique(people, return_inverse=True)
        groups, length = labellings[0, viewers], self.merge_length
        length = short_length([points_of(trial.looks) for trial in trials]) if length is None else length
        alignment = Alignment(self.metric, length, self.merge_angle_deg)
        distances, n_used = participant_distances(trials, owners, self.graph, alignment, self.random_state)
        part = _Compared(viewers, n_used, distances)
        if not alone:  # a lone stimulus's tests are the overall ones
            part.tests, part.ranks = self._test(distances, groups, labels)
        if "spatial" in distances and np.bincount(groups, minlength=len(labels)).min() > 1:
            sequences = [stops_of(trial.looks, self.graph.match, self.mining.bin_s) for trial in trials]
            part.mined = mine(sequences, owners, labellings[:, viewers], self.mining, self.random_state)
        return part

    def _test(self, distances: dict[str, Floats], groups: Ints, labels: list[str]) -> tuple[list[dict], list[dict]]:
        tests, ranks = [], []
        for name, matrix in distances.items():
            found = group_tests(matrix, groups, labels, self.n_permutations, self.random_state)
            tests += [{"distance": name, **row} for row in found]
            ranks += [{"distance": name, **row} for row in mann_whitney_tests(matrix, groups, labels)]
        return tests, ranks

    def _gather_distances(self, compared: dict[str, _Compared]) -> None:
        """Over all stimuli, two participants' distance is the mean over those that both saw."""
        self.matrices_: dict[str, Floats] = {}
        for name in ("spatial", "temporal", "scanpath"):
            sums, counts = np.zeros((2, len(self.groups_), len(self.groups_)))
            for part in compared.values():
                if name in part.distances:
                    sums[np.ix_(part.people, part.people)] += np.nan_to_num(part.distances[name])
                    counts[np.ix_(part.people, part.people)] += np.isfinite(part.distances[name])
            if counts.any():
                self.matrices_[name] = sums / np.where(counts, counts, np.nan)
        tests, ranks = self._test(self.matrices_, self.groups_, self.labels_)
        if not tests:
            raise TrainingError(
                "No stimulus was viewed by enough participants of two groups, so there is nothing to compare. "
                "If the stimuli share a layout or roles, pool them with --pool-stimuli."
            )
        by_stimulus = [{"stimulus": key, **row} for key, part in compared.items() for row in part.tests]
        for rows, adjust in ((tests, holm), (by_stimulus, false_discovery_control)):
            for row, p_value in zip(rows, adjust(np.array([row["p_value"] for row in rows])), strict=True):
                row["p_adjusted"] = float(p_value)
        self.tests_ = _with_stimulus(tests, by_stimulus)
        self.mann_whitney_ = _with_stimulus(
            ranks, [{"stimulus": key, **row} for key, part in compared.items() for row in part.ranks]
        )
        people = pl.DataFrame({"participant": self.participants_, "label": np.array(self.labels_)[self.groups_]})
        a, b = np.triu_indices(len(people), 1)
        self.distances_ = pl.DataFrame(
            [
                *people[a].rename(lambda name: f"{name}_a"),
                *people[b].rename(lambda name: f"{name}_b"),
                *(pl.Series(name, matrix[a, b], nan_to_null=True) for name, matrix in self.matrices_.items()),
            ]
        )
        self.maps_ = {name: _mapped(matrix) for name, matrix in self.matrices_.items()}
        self.map_ = people.with_columns(
            pl.Series(f"{name}_{axis + 1}", fitted.points[:, axis], nan_to_null=True)
            for name, fitted in self.maps_.items()
            for axis in range(2)
        )

    def _gather_patterns(self, mined: dict[str, Mined], n_labellings: int) -> None:
        strongest = np.max([np.zeros(n_labellings), *(result.strongest for result in mined.values())], axis=0)
        self.mined_, self.strongest_ = mined, strongest
        #: How many candidates are contrast patterns under the true labels, and then under each shuffle.
        self.contrast_counts_ = np.sum([np.zeros(n_labellings), *(result.counts for result in mined.values())], axis=0)
        self.patterns_ = pattern_table(mined, self.labels_, strongest)
        self.pattern_statistics_ = statistics_table(mined, self.labels_)
        watched: dict[str, list[Pattern]] = {}
        for stimulus, result in mined.items():
            for found in result.patterns:
                if found.group is not None and (p_value := chance_of(found.z, strongest)) <= self.alpha:
                    figures = round(found.supports[found.group], 5), round(found.elsewhere, 5), p_value
                    watched.setdefault(stimulus, []).append(Pattern(found.aois, self.labels_[found.group], *figures))
        if any(result.sampled for result in mined.values()):
            self.notes_.append("Candidate patterns come from a sample of the gaze; their support counts all of it.")
        aois = {aoi for patterns in watched.values() for pattern in patterns for aoi in pattern.aois}
        summary = f"Contrast patterns with an adjusted p of at most {self.alpha:g}: {sum(map(len, watched.values()))}."
        model = PatternsModel(
            labels=self.labels_,
            validation=Validation(reliable=bool(watched) and not self.confound_, summary=self.confound_ or summary),
            roles=sorted(aois) if self.graph.match == "role" and not self.regions_ else [],
            bin_s=self.mining.bin_s,
            edits=self.mining.edits,
            match=self.graph.match,
            patterns=watched,
            regions={stimulus: self.regions_[stimulus] for stimulus in watched if self.regions_},
        )
        self.model_ = with_provenance(model, self.trials_)


def _drawn_evenly(label_of: dict[str, str], seed: int | None) -> set[str]:
    shuffled = np.random.default_rng(seed).permutation(sorted(label_of)).tolist()
    labels = set(label_of.values())
    groups = ([person for person in shuffled if label_of[person] == label] for label in labels)
    return {person for group in groups for person in group[: MOST_PARTICIPANTS // len(labels)]}


def _with_stimulus(overall: list[dict], by_stimulus: list[dict]) -> pl.DataFrame:
    rows = [{"stimulus": None, **row} for row in overall] + by_stimulus
    return pl.DataFrame(rows, schema_overrides={"stimulus": pl.String})


def _mapped(distances: Floats) -> Map:
    """Two people who share no stimulus are taken to be an average distance apart. Those with no data get NaN."""
    present = np.isfinite(distances).any(axis=0)
    filled = np.nan_to_num(distances[np.ix_(present, present)], nan=float(np.nanmean(distances)))
    np.fill_diagonal(filled, 0)
    fitted = fit_map(filled)
    points = np.full((len(distances), 2), np.nan)
    points[present] = fitted.points
    return fitted._replace(points=points)
