import math
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgaze.data import TrialFixation
from streamgaze.features.graphs import SMOOTHING, Graphs, GraphSettings, Walk, graph_distances, stops_of

FIRST = [("A", 1.0), ("B", 2.0), ("A", 1.0), ("C", 4.0)]
SECOND = [("A", 3.0), ("B", 1.0)]
sequences = st.lists(st.tuples(st.sampled_from("ABCD"), st.floats(0.05, 2)), min_size=1, max_size=20)


def plain_spatial(first, second, settings):
    def graph(stops):
        counts, dwell = Counter(node for node, _ in stops), Counter()
        for node, seconds in stops:
            dwell[node] += seconds
        crossings = Counter(frozenset((a, b)) for (a, _), (b, _) in pairwise(stops) if a != b)
        edges = {edge: n * sum(dwell[node] for node in edge) for edge, n in crossings.items()}
        return edges, {node: (counts[node] / len(stops), dwell[node] / dwell.total()) for node in counts}

    def unmatched(own, other):
        return sum(weight / sum(own.values()) for edge, weight in own.items() if edge not in other)

    (edges_a, a), (edges_b, b) = graph(first), graph(second)
    parts = (
        (unmatched(edges_a, edges_b) + unmatched(edges_b, edges_a)) / 2,
        sum(abs(a[node][n] - b[node][n]) / 4 for node in a.keys() & b.keys() for n in (0, 1)),
        sum(settings.penalties.get(node, 1) for node in a.keys() ^ b.keys()) / len(a.keys() | b.keys()),
    )
    return sum(weight * part for weight, part in zip(settings.weights, parts, strict=True))


def plain_temporal(first, second, order):
    def chain(stops):
        names = tuple(node for node, _ in stops)
        moves, left, dwell = Counter({((), names[0]): 1}), Counter({(): 1}), Counter({(): stops[0][1]})
        for n in range(order, len(stops)):
            moves[names[n - order : n], names[n]] += 1
            left[names[n - order : n]] += 1
            dwell[names[n - order : n]] += stops[n - 1][1]
        return Counter({move: n / left[move[0]] * dwell[move[0]] / dwell.total() for move, n in moves.items()})

    def divergence(p, q):
        return sum((p[c] + SMOOTHING) * math.log((p[c] + SMOOTHING) / (q[c] + SMOOTHING)) for c in p.keys() | q.keys())

    return (divergence(chain(first), chain(second)) + divergence(chain(second), chain(first))) / 2


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        # A-B weighs (2 + 2) * 2 and A-C (2 + 4) * 1; the second lacks A-C, and has no edge of its own.
        pytest.param(GraphSettings(weights=(1, 0, 0)), 6 / 14 / 2, id="edges"),
        # Shares of fixations and dwell: A has 1/2 and 1/4 against 1/2 and 3/4, B 1/4 and 1/4 against 1/2 and 1/4.
        pytest.param(GraphSettings(weights=(0, 1, 0)), (1 / 2 + 1 / 4) / 4, id="matched nodes"),
        pytest.param(GraphSettings(weights=(0, 0, 1)), 1 / 3, id="absent nodes"),
        pytest.param(GraphSettings(weights=(0, 0, 2), penalties={"C": 6}), 4, id="a penalty"),
        pytest.param(GraphSettings(), 3 / 14 + 3 / 16 + 1 / 3, id="all"),
    ],
)
def test_the_spatial_distance_by_hand(settings, expected):
    assert graph_distances([FIRST, SECOND], settings)[0][0, 1] == pytest.approx(expected)


def test_the_temporal_distance_by_hand():
    # Start in A, A to B, A to C and B to A: .2, .2, .2 and .4 against .5, .5, 0 and 0.
    expected = (2 * 0.3 * math.log(0.51 / 0.21) + 0.2 * math.log(21) + 0.4 * math.log(41)) / 2
    assert graph_distances([FIRST, SECOND], GraphSettings())[1][0, 1] == pytest.approx(expected)


def test_only_a_higher_order_sees_which_move_follows_which():
    pair = [[(name, 1.0) for name in names] for names in ("ABABACACA", "ABACABACA")]
    assert graph_distances(pair, GraphSettings(order=1))[1][0, 1] == 0
    assert graph_distances(pair, GraphSettings(order=3))[1][0, 1] > 0.5


def test_aois_match_by_role_or_by_name_and_looks_outside_are_left_out():
    fixations = [
        TrialFixation(0, 0.2, 0, 0, "rib3", "rib"),
        TrialFixation(1, 0.3, 0, 0, None, None),
        TrialFixation(None, None, 0, 0, "rib4", "rib"),
    ]
    assert stops_of(fixations, "role") == [("rib", 0.2), ("rib", 1)]
    assert stops_of(fixations, "name") == [("rib3", 0.2), ("rib4", 1)]


@given(st.lists(sequences, min_size=2, max_size=4), st.integers(1, 5))
def test_the_kernels_agree_with_the_plain_formulas(several, order):
    settings = GraphSettings(order, weights=(1, 2, 3), penalties={"B": 2.5})
    spatial, temporal = graph_distances(several, settings)
    assert spatial[0] == pytest.approx([plain_spatial(several[0], other, settings) for other in several], abs=1e-9)
    assert temporal[0] == pytest.approx([plain_temporal(several[0], other, order) for other in several], abs=1e-9)


@given(sequences, sequences, st.integers(1, 3))
def test_moves_that_no_reference_made_shift_all_temporal_distances_alike(walked, other, order):
    settings, references = GraphSettings(order), [[(name, 1.0) for name in "ABCD"], other]
    spatial, temporal = Walk(Graphs(references, settings), walked).distances()
    exact = [plain_temporal(walked, reference, order) for reference in references]
    assert spatial == pytest.approx([plain_spatial(walked, reference, settings) for reference in references], abs=1e-9)
    assert temporal[0] - temporal[1] == pytest.approx(exact[0] - exact[1], abs=1e-9)
