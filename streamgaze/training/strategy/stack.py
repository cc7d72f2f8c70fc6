"""Fitting a model of known strategies: each kind of evidence by itself, then their weights on held-out people.

The kinds are a Markov chain for each strategy, the share of fixations in each role, ridge regressions on the expertise
features, and a log-normal number of fixations. A sum over n fixations is divided by n + 100, since a person's quirks
don't average out. The weight of each fixation's evidence for the strategy now is fitted on spliced trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.features.trial import N_GENERAL, OCULOMOTOR, TrialFeatures, standardised
from streamgaze.models.stacked import Lengths, Shares, StackedModel
from streamgaze.models.strategy import START
from streamgaze.training.expertise.classifiers import usable_scales, weighted_mean
from streamgaze.training.expertise.linear import vocabulary_of
from streamgaze.training.folds import codes
from streamgaze.training.prefixes import Cuts, Prefixes
from streamgaze.training.strategy import chain_fields
from streamgaze.training.strategy.transition_counts import TransitionCounts

_CUTS = Cuts(False, (3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 500, 1000, 3000, inf))
_MOST_TRIALS = 12_000  # for the features and the weights; chains and shares are counted on all
_HALF_FIXATIONS = 100.0  # a person's quirks don't average out, so evidence grows ever more slowly
_NOT_FOLLOWED = 0.04  # the share of trials in which someone is expected not to do as instructed
_C_GENERAL, _C_ALL = 0.1, 0.05
_LEAST_SD = 0.1
# The kinds of evidence. The first four are sums over fixations, and the last two are what the trial's length says.
_CHAINS, _SHARES, _GENERAL, _ALL, _RUNNING, _ENDED = range(6)
_EXPECTED_WEIGHT, _PRIOR_PRECISION = 0.3, 4.0


@dataclass
class Parts:
    """Each kind of evidence, as fitted on the trials `known`. In `memberships`, the labels weigh equally."""

    known: Ints
    memberships: Floats
    centres: Floats
    scales: Floats
    coefficients: Floats  # (2, labels, features): of the general features alone, and of all
    lengths: Lengths


class Stack:
    """The trials as arrays, from which a model can be fitted on any part of them.

    A row is a trial cut after some fixations. A trial's last row has them all.
    """

    def __init__(self, trials: list[TrialData], y: Ints, given: Sequence[str], repeats: bool, seed: int) -> None:
        self.trials, self.y, self.n_labels = trials, y, int(y.max()) + 1
        self._given, self._repeats = given, repeats
        self._people = codes([trial.participant for trial in trials])
        self._n_fixations = np.array([len(trial.looks) for trial in trials])
        timed = all(fixation.end_s is not None for trial in trials for fixation in trial.looks)
        self._vocabulary = vocabulary_of(trials, timed)
        self._transitions = TransitionCounts.of(trials, repeats, given)
        self._shares = self._role_counts(trials)

        drawn = np.sort(np.random.default_rng(seed).permutation(len(trials))[:_MOST_TRIALS])
        chosen = [trials[n] for n in drawn]
        prefixes = Prefixes.of(chosen, _CUTS, (TrialFeatures(self._vocabulary) for _ in chosen))
        self._features, self._trial, self._seen = prefixes.rows, drawn[prefixes.trial], prefixes.n_fixations
        # A trial that ends just at a cut has two rows there: one before that is known, and one after.
        is_whole, at_cut = self._seen == self._n_fixations[self._trial], np.isin(self._seen, _CUTS.at)
        self._ended = np.r_[is_whole, np.zeros((is_whole & at_cut).sum(), dtype=bool)]
        rows = np.r_[np.arange(len(is_whole)), np.flatnonzero(is_whole & at_cut)]
        self._features, self._trial, self._seen = self._features[rows], self._trial[rows], self._seen[rows]
        cut = [
            TrialData(trials[n].info, trials[n].looks[:seen]) for n, seen in zip(self._trial, self._seen, strict=True)
        ]
        self._row_transitions = self._transitions.counted_in(cut, repeats, self._transitions.level[self._trial])
        self._row_shares = self._role_counts(cut, self._shares.level[self._trial])

    def parts(self, known: Ints) -> Parts:
        weights = self._balanced(known)
        rows = np.flatnonzero(np.isin(self._trial, known))
        trial, seen = self._trial[rows], self._seen[rows]
        # A mean over n fixations is n times as precise as one fixation.
        row_weights = weights[trial] * seen / np.bincount(trial, seen)[trial]
        centres = weighted_mean(self._features[rows], row_weights)
        variances = weighted_mean((self._features[rows] - centres) ** 2, row_weights)
        if len(variances) > N_GENERAL:  # a rarely seen AOI is not blown up
            variances[N_GENERAL:] = (variances[N_GENERAL:] + variances[N_GENERAL:].mean()) / 2
        scales = usable_scales(variances)
        Z, y = standardised(self._features[rows], centres, scales), self.y[trial]
        row_weights *= self._worth(np.unique(trial)) / row_weights.sum()
        coefficients = np.zeros((2, self.n_labels, Z.shape[1]))
        if len(set(y.tolist())) == self.n_labels:
            coefficients[0, :, :N_GENERAL] = _ridge(Z[:, :N_GENERAL], y, row_weights, _C_GENERAL)
            if Z.shape[1] > N_GENERAL:
                coefficients[1] = _ridge(Z, y, row_weights, _C_ALL)
        memberships = np.eye(self.n_labels)[self.y[known]] * weights[known, None]
        return Parts(known, memberships, centres, scales, coefficients, _lengths(self._n_fixations[known], memberships))

    def evidence(self, parts: Parts, trials: Ints) -> tuple[Ints, Floats]:
        """The rows of these trials, and their (kinds, rows, labels) evidence."""
        rows = np.flatnonzero(np.isin(self._trial, trials))
        seen, ended = self._seen[rows], self._ended[rows]
        evidence = np.zeros((6, len(rows), self.n_labels))
        for kind, counts, own in (
            (_CHAINS, self._transitions, self._row_transitions),
            (_SHARES, self._shares, self._row_shares),
        ):
            if counts.roles:
                logs = np.log(counts[parts.known].chains_given(parts.memberships)).reshape(-1, self.n_labels)
                evidence[kind] = own.by_level[rows] @ logs
        Z = standardised(self._features[rows], parts.centres, parts.scales)
        evidence[[_GENERAL, _ALL]] = seen[:, None] * (Z @ parts.coefficients.transpose(0, 2, 1))
        counts_seen, which = np.unique(seen, return_inverse=True)
        for kind, has_ended in (_RUNNING, False), (_ENDED, True):
            by_count = np.array([parts.lengths.logs(count, has_ended) for count in counts_seen.tolist()])
            evidence[kind] = by_count.reshape(-1, self.n_labels)[which] * (ended == has_ended)[:, None]
        return rows, evidence - evidence.mean(axis=2, keepdims=True)

    def model(self, parts: Parts, held_out: list[tuple[Ints, Floats]], labels: list[str]) -> StackedModel:
        """The parts at the weights that do best on `held_out`: evidence on their trials, from fits without them."""
        rows, evidence = np.concatenate([each[0] for each in held_out]), np.hstack([each[1] for each in held_out])
        trial, ended = self._trial[rows], self._ended[rows]
        row_weights = self._balanced(parts.known)[trial] * np.where(ended, 1, ended.sum() / max((~ended).sum(), 1))
        row_weights *= self._worth(np.unique(trial)) / row_weights.sum()
        weights, offsets = _weigh(evidence, self._seen[rows], self.y[trial], row_weights)
        return StackedModel(
            labels=labels,
            repeats=self._repeats,
            **chain_fields(self._transitions[parts.known], parts.memberships, self._given),
            chain_weight=float(weights[_CHAINS]),
            **self._share_fields(parts, weights[_SHARES]),
            vocabulary=self._vocabulary,
            centres=parts.centres.tolist(),
            scales=parts.scales.tolist(),
            feature_weights=np.tensordot(weights[[_GENERAL, _ALL]], parts.coefficients, 1).tolist(),
            offsets=offsets.tolist(),
            half_fixations=_HALF_FIXATIONS,
            lengths=parts.lengths,
            length_weights=(float(weights[_RUNNING]), float(weights[_ENDED])),
            positions=bool(np.isfinite(self._features[:, OCULOMOTOR.index("position downward")]).any()),
        )

    def _balanced(self, known: Ints) -> Floats:
        """A weight for each trial: 0 outside `known`, and within it 1 on average and the same sum for each label."""
        weights = np.zeros(len(self.y))
        weights[known] = 1 / np.bincount(self.y[known])[self.y[known]]
        return weights * len(known) / weights.sum()

    def _worth(self, trials: Ints) -> float:
        """How many independent trials these count as: more than their participants, and fewer than they are."""
        return float(np.sqrt(len(trials) * len(np.unique(self._people[trials]))))

    def _role_counts(self, trials: list[TrialData], level: Ints | None = None) -> TransitionCounts:
        """Fixations in the common roles, as chains with no memory that are given the stimulus."""
        roles = self._vocabulary.roles
        place = {role: n for n, role in enumerate(roles)}
        cells = [(row, place[f.role]) for row, trial in enumerate(trials) for f in trial.looks if f.role in place]
        rows, columns = np.array(cells, dtype=np.intp).reshape(-1, 2).T
        table = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(len(trials), len(roles)))
        if level is not None:
            return replace(self._shares, table=table, level=level)
        levels, level = np.unique([trial.stimulus or "" for trial in trials], return_inverse=True)
        return TransitionCounts(roles, np.full(len(roles), START), np.arange(len(roles)), table, levels.tolist(), level)

    def _share_fields(self, parts: Parts, weight: float) -> dict[str, Any]:
        counts = self._shares[parts.known]
        if not (counts.roles and weight):
            return {"shares": {}, "stimulus_shares": {}}

        def by_role(shares: Floats, kept: Floats) -> Shares:
            logs = np.log(shares)
            logs = (weight * (logs - logs.mean(axis=1, keepdims=True))).round(4)
            return {counts.roles[n]: logs[n].tolist() for n in np.flatnonzero(kept)}

        looked_at = np.asarray(counts.by_level.sum(axis=0)).reshape(len(counts.levels), -1)
        each = zip(counts.levels, counts.chains_given(parts.memberships), looked_at, strict=True)
        return {
            "shares": by_role(counts.chains(parts.memberships), looked_at.sum(axis=0)),
            "stimulus_shares": {name: by_role(shares, kept) for name, shares, kept in each if len(counts.levels) > 1},
        }


def _ridge(Z: Floats, y: Ints, weights: Floats, C: float) -> Floats:
    # Scaling the weights does the same as the parameter C, which scikit-learn 1.10 has renamed.
    coefficients = LogisticRegression(fit_intercept=False, tol=1e-3, max_iter=500).fit(Z, y, C * weights).coef_
    return np.r_[-coefficients, coefficients] / 2 if len(coefficients) == 1 else coefficients


def _lengths(n_fixations: Ints, memberships: Floats) -> Lengths:
    """Each label's variance is drawn halfway to the common one. A label without trials is like all together."""
    logs, memberships = np.log(n_fixations)[:, None], memberships + 1e-9
    means = np.average(np.broadcast_to(logs, memberships.shape), axis=0, weights=memberships)
    variances = np.average((logs - means) ** 2, axis=0, weights=memberships)
    return Lengths(means.tolist(), np.sqrt((variances + variances.mean()) / 2).clip(_LEAST_SD).tolist())


def _weigh(evidence: Floats, seen: Ints, y: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Each kind's weight, and each label's offset.

    With few participants, which kind does best is partly luck. So the weights, none of them negative, are drawn
    towards being equal, and then scaled together so that the probabilities come true.
    """
    n_kinds, _, n_labels = evidence.shape
    growth = (seen / (seen + _HALF_FIXATIONS))[:, None]
    terms = np.r_[evidence[:_RUNNING] * growth / seen[:, None], evidence[_RUNNING:]]
    sizes = np.sqrt(np.einsum("krl,r->k", terms**2, weights / weights.sum()) / n_labels)
    sizes[_RUNNING:] = 1  # a log likelihood needs no scale, and one that says next to nothing must stay so
    sizes[sizes < 1e-9] = inf
    terms = np.r_[terms / sizes[:, None, None], growth * np.eye(n_labels)[:, None]]
    expected = np.r_[np.full(n_kinds, _EXPECTED_WEIGHT), np.zeros(n_labels)]
    bounds = [(0.0, None)] * n_kinds + [(None, None)] * n_labels
    found = _fit(terms, y, weights, expected, _PRIOR_PRECISION, bounds)
    together: Floats = np.tensordot(found, terms, 1).astype(float)
    (scale,) = _fit(together[None], y, weights, np.ones(1), 0.5, [(0.01, None)])
    return scale * found[:n_kinds] / sizes, scale * found[n_kinds:]


def _fit(terms: Floats, y: Ints, weights: Floats, expected: Floats, precision: float, bounds: Any) -> Floats:
    """A multinomial regression on (terms, rows, labels), with a normal prior about `expected`.

    A few labels may be wrong. Otherwise one person who ignored the instruction would blunt everyone's scores.
    """
    terms = np.ascontiguousarray(terms.transpose(0, 2, 1))  # sums over a few labels are quicker with the rows last
    truth = np.eye(terms.shape[1])[y].T
    astray = _NOT_FOLLOWED / (len(truth) - 1)

    def loss(values: Floats) -> tuple[float, Floats]:
        probabilities, off = softmax(np.tensordot(values, terms, 1), axis=0), values - expected
        followed = (1 - _NOT_FOLLOWED - astray) * (probabilities * truth).sum(axis=0)
        errors = (probabilities - truth) * weights * followed / (followed + astray)
        slopes = np.tensordot(terms, errors, 2) + precision * off
        return -np.log(followed + astray) @ weights + precision * off @ off / 2, slopes

    return minimize(loss, expected, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
