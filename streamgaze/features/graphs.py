"""The spatial and temporal distances between AOI sequences, after Li et al. (2020), Scientific Reports 10, 21620.

Our copy of the paper lacks its formulas, so these are our reading of its prose. They use shares, so that trials of
different lengths compare. In a sequence without times, all fixations last equally long.

The spatial distance compares undirected graphs of AOIs, in which an edge weighs the dwell of its two ends times the
transitions between them. It adds three parts, each from 0 to 1:

- Unmatched edges: the share of one graph's edge weight on edges that the other lacks, averaged over the two graphs. The
  paper counts these edges.
- Matched nodes: over the AOIs in both, ¼ Σ (|Δ share of fixations| + |Δ share of dwell|). AOIs match by role or name,
  where the paper uses an ontology.
- Absent nodes: the penalty of each AOI that is in just one graph, over the number of AOIs in either.

The temporal distance compares Markov chains, repeats included. The entry for a history h and a next AOI j is P(j | h)
times the share of the dwell of the fixations that ended h. The prose could also mean j's share; with h's, the entries
add up to 1. The initial vector is one more row, weighted by the first fixation's duration. We smooth the
Kullback-Leibler divergence and average both directions, to keep it finite and symmetric: D = ½ Σ (p − q) ln((p + 0.01)
/ (q + 0.01)).
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from streamgaze._util.compiling import kernel
from streamgaze.data import Floats, TrialFixation
from streamgaze.settings.base import NonNegative

SMOOTHING = 0.01

Matching = Literal["role", "name"]
Stop = tuple[str, float]  # a fixation's AOI and dwell
_Sparse = tuple[NDArray[np.int64], NDArray[np.int64], Floats]  # each reference's start, then columns and values


class GraphSettings(Struct, frozen=True):
    """`weights` are those of unmatched edges, matched nodes and absent nodes. An absent node costs 1 by default."""

    order: Annotated[int, Meta(ge=1, le=5)] = 1
    match: Matching = "role"
    weights: tuple[NonNegative, NonNegative, NonNegative] = (1.0, 1.0, 1.0)
    penalties: dict[str, NonNegative] = {}


def stops_of(fixations: Iterable[TrialFixation], match: Matching, untimed_s: float = 1.0) -> list[Stop]:
    """The fixations that lie in an AOI. Those of a bare sequence all last `untimed_s`."""
    return [
        (node, untimed_s if fixation.duration_s is None else max(fixation.duration_s, 0.001))
        for fixation in fixations
        if (node := fixation.role if match == "role" else fixation.aoi) is not None
    ]


class Graphs:
    """The graphs and Markov chains of some reference sequences, each of one stop or more, stored sparsely."""

    def __init__(self, sequences: Sequence[Sequence[Stop]], settings: GraphSettings) -> None:
        self.settings = settings
        self.nodes = _numbered(node for sequence in sequences for node, _ in sequence)
        paths = [tuple(self.nodes[node] for node, _ in sequence) for sequence in sequences]
        self.edges = _numbered((min(a, b), max(a, b)) for path in paths for a, b in pairwise(path) if a != b)
        span = settings.order + 1
        moves = [path[n : n + span] for path in paths for n in range(len(path) - span + 1)]
        # The initial vector is the row of the empty history.
        self.cells = _numbered([*(path[:1] for path in paths), *moves])
        self.histories = _numbered(cell[:-1] for cell in self.cells)
        self.ends = np.array(list(self.edges), dtype=np.intp).reshape(-1, 2).T
        self.history_of = np.array([self.histories[cell[:-1]] for cell in self.cells])
        self.penalties = np.array([settings.penalties.get(node, 1.0) for node in self.nodes], dtype=np.float64)
        described = [[_entries(*part) for part in Walk(self, sequence).describe()] for sequence in sequences]
        self.parts = [_packed(part) for part in zip(*described, strict=True)]


class Walk:
    """A growing sequence. It counts only what some reference has too, so its memory and cost stay flat."""

    def __init__(self, graphs: Graphs, stops: Iterable[Stop] = ()) -> None:
        self._graphs = graphs
        self._fixations, self._dwell, self._degrees = np.zeros((3, len(graphs.nodes)))
        self._crossings = np.zeros(len(graphs.edges))
        self._moves = np.zeros(len(graphs.cells))
        self._departures, self._history_dwell = np.zeros((2, len(graphs.histories)))
        self._history: tuple[int, ...] = ()
        self._last_dwell = self._chain_dwell = 0.0
        self.n_stops = 0
        for stop in stops:
            self.add(*stop)

    def add(self, name: str, dwell: float) -> bool:
        """Returns False for an AOI that no reference looked at, which is left out."""
        graphs, history = self._graphs, self._history
        if (node := graphs.nodes.get(name)) is None:
            return False
        self.n_stops += 1
        self._fixations[node] += 1
        self._dwell[node] += dwell
        if history and (last := history[-1]) != node:
            self._degrees[last] += 1
            self._degrees[node] += 1
            if (edge := graphs.edges.get((last, node) if last < node else (node, last))) is not None:
                self._crossings[edge] += 1
        if len(history) in (0, graphs.settings.order):
            weight = self._last_dwell if history else dwell
            self._chain_dwell += weight
            if (row := graphs.histories.get(history)) is not None:
                self._departures[row] += 1
                self._history_dwell[row] += weight
                if (cell := graphs.cells.get((*history, node))) is not None:
                    self._moves[cell] += 1
        self._history, self._last_dwell = (*history, node)[-graphs.settings.order :], dwell
        return True

    def describe(self) -> list[tuple[Floats, Floats]]:
        """Two vectors each for the edges, the nodes and the chain. It needs one stop or more."""
        graphs, dwell = self._graphs, self._dwell
        # An edge weighs the dwell of both its ends times its crossings; the total includes edges of no reference.
        edges = (dwell[graphs.ends[0]] + dwell[graphs.ends[1]]) * self._crossings / (dwell @ self._degrees or 1)
        per_move = self._history_dwell / (np.maximum(self._departures, 1) * self._chain_dwell)
        chain = per_move[graphs.history_of] * self._moves
        return [
            (edges, np.sign(edges)),
            (self._fixations / self.n_stops, dwell / dwell.sum()),
            (chain, np.log1p(chain / SMOOTHING)),
        ]

    def distances(self) -> tuple[Floats, Floats]:
        """The spatial and the temporal distance to each reference.

        The temporal one lacks the terms of moves that no reference made, which are the same for all references.
        """
        graphs = self._graphs
        (edges, crossed), (fixations, dwell), (chain, logs) = self.describe()
        structure = (self._degrees.any() + _excess(edges, crossed, *graphs.parts[0])) / 2
        matched, absent = _node_distances(fixations, dwell, graphs.penalties, *graphs.parts[1])
        weights = graphs.settings.weights
        spatial = weights[0] * structure + weights[1] * matched + weights[2] * absent
        return spatial, (chain @ logs + _excess(chain, logs, *graphs.parts[2])) / 2


def graph_distances(sequences: Sequence[Sequence[Stop]], settings: GraphSettings) -> tuple[Floats, Floats]:
    """The (n, n) spatial and temporal distances between sequences of one stop or more."""
    graphs = Graphs(sequences, settings)
    found = np.array([Walk(graphs, sequence).distances() for sequence in sequences]).transpose(1, 0, 2)
    # Rounding leaves equal sequences a hair apart, which a rank test would take for a difference.
    spatial, temporal = np.maximum((found + found.transpose(0, 2, 1)) / 2, 0).round(12)
    return spatial, temporal


def _numbered(keys: Iterable) -> dict:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


def _entries(first: Floats, second: Floats) -> tuple[NDArray[np.intp], Floats]:
    columns = np.flatnonzero(first)
    return columns, np.column_stack([first[columns], second[columns]])


def _packed(entries: Sequence[tuple[NDArray[np.intp], Floats]]) -> _Sparse:
    columns, values = zip(*entries, strict=True)
    starts = np.array([0, *map(len, columns)], dtype=np.int64).cumsum()
    return starts, np.concatenate(columns, dtype=np.int64), np.concatenate(values)


@kernel()
def _excess(a: Floats, b: Floats, starts: NDArray, columns: NDArray, values: Floats) -> Floats:
    """Σ (a − u)(b − v) − Σ ab for each reference's vectors u and v, which only its own entries add to."""
    sums = np.zeros(len(starts) - 1)
    for n in range(len(sums)):
        total = 0.0
        for entry in range(starts[n], starts[n + 1]):
            u, v, column = values[entry, 0], values[entry, 1], columns[entry]
            total += u * v - a[column] * v - b[column] * u
        sums[n] = total
    return sums


@kernel()
def _node_distances(
    fixations: Floats, dwell: Floats, penalties: Floats, starts: NDArray, columns: NDArray, values: Floats
) -> tuple[Floats, Floats]:
    """How the shares of the nodes in both differ, and the mean penalty of all nodes for being in only one."""
    matched, absent = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1)
    own_nodes, own_penalty = np.count_nonzero(fixations), penalties[fixations > 0].sum()
    for n in range(len(matched)):
        nodes, penalty = own_nodes, own_penalty
        for entry in range(starts[n], starts[n + 1]):
            node = columns[entry]
            if fixations[node] > 0:
                difference = math.fabs(fixations[node] - values[entry, 0]) + math.fabs(dwell[node] - values[entry, 1])
                matched[n] += difference / 4
                penalty -= penalties[node]
            else:
                nodes, penalty = nodes + 1, penalty + penalties[node]
        absent[n] = penalty / nodes
    return matched, absent
