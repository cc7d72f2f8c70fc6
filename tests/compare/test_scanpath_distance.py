import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from streamgaze.data import TrialFixation
from streamgaze.features.mds import fit_map
from streamgaze.features.scanpath import (
    Aligner,
    Alignment,
    References,
    Simplifier,
    scanpath_distance,
    scanpath_distances,
    short_length,
)

UNMERGED = Alignment(merge_angle_deg=0)
paths = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=2, max_size=14).map(np.array)
alignments = st.builds(Alignment, st.sampled_from(["length", "direction"]), st.sampled_from([0, 5.3]), st.just(31.0))


def looks(*points):
    return [TrialFixation(None, None, x, y, None, None) for x, y in points]


def plain_simplify(points, alignment):
    vectors = []
    for a, b in pairwise(points):
        step = complex(*(b - a))
        if vectors:
            last = vectors[-1]
            turn_deg = abs(np.angle(step / last, deg=True)) if step and last else 0
            if abs(last) + abs(step) < alignment.merge_length or turn_deg <= alignment.merge_angle_deg:
                vectors[-1] += step
                continue
        vectors.append(step)
    if alignment.metric == "direction":
        return [math.atan2(v.imag, v.real) for v in vectors]
    return [math.sqrt(v.real**2 + v.imag**2) for v in vectors]


def plain_align(first, second, alignment):
    """The distance to each beginning of `second`, from the paper's whole table."""
    table = {(-1, -1): (0, 0)}
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            cost, steps = min(table[cell] for cell in [(i - 1, j), (i, j - 1), (i - 1, j - 1)] if cell in table)
            difference = min(abs(a - b), math.tau - abs(a - b)) if alignment.metric == "direction" else abs(a - b)
            table[i, j] = cost + difference, steps + 1
    return [cost / steps for cost, steps in (table[len(first) - 1, j] for j in range(len(second)))]


def test_the_distance_is_the_cheapest_alignment_over_its_comparisons():
    # Lengths 4, 1, 6 against 3, 5, 2, 6. The best pairs are 4-3, 4-5, 1-2 and 6-6: a cost of 3 in four comparisons.
    first, second = looks((0, 0), (4, 0), (4, 1), (10, 1)), looks((0, 0), (3, 0), (3, 5), (5, 5), (5, 11))
    assert scanpath_distance(first, second, UNMERGED) == 0.75


def test_directions_differ_the_short_way_round():
    first, second = looks((0, 0), (-1, 1)), looks((0, 0), (-1, -1))
    assert scanpath_distance(first, second, Alignment("direction")) == pytest.approx(math.pi / 2)


@pytest.mark.parametrize(
    ("points", "lengths"),
    [
        pytest.param([(0, 0), (3, 0), (3, 4)], [5], id="short ones merge"),
        pytest.param([(0, 0), (30, 0), (30, 40)], [30, 40], id="long ones at an angle don't"),
        pytest.param([(0, 0), (60, 0), (120, 22)], [122], id="nearly straight ones merge"),
        pytest.param([(0, 0)], [], id="one fixation has no saccade"),
    ],
)
def test_simplification(points, lengths):
    assert Simplifier(Alignment(merge_length=10)).add(np.array(points)).tolist() == lengths


def test_the_merge_length_is_200_px_for_gaze_that_fills_the_papers_screen():
    corners = np.array([(0, 0), (1024, 768)] * 50)
    assert short_length([corners]) == pytest.approx(200)


def test_a_scanpath_without_a_saccade_has_no_distance():
    one, two = looks((0, 0), (None, None)), looks((0, 0), (1, 1))
    assert math.isnan(scanpath_distance(one, two, UNMERGED))
    assert math.isnan(scanpath_distance(two, one, UNMERGED))


@given(paths, st.lists(paths, min_size=1, max_size=3), alignments, st.integers(1, 5))
def test_the_kernels_agree_with_the_plain_method_after_every_piece(path, others, alignment, piece):
    simplified = [plain_simplify(other, alignment) for other in others]
    aligner = Aligner(References([Simplifier(alignment).add(other) for other in others], alignment))
    for start in range(0, len(path), piece):
        aligner.add(path[start : start + piece])
        if so_far := plain_simplify(path[: start + piece], alignment):
            expected = [plain_align(so_far, other, alignment) for other in simplified]
            assert aligner.whole == pytest.approx([row[-1] for row in expected])
            assert aligner.prefix == pytest.approx([min(row) for row in expected])


@given(paths, paths, alignments)
def test_the_distance_is_symmetric_and_zero_to_itself(first, second, alignment):
    distances = scanpath_distances([first, second, first], alignment)
    assert distances[0, 1] == distances[1, 2]
    assert distances[0, 2] == 0


def test_the_map_restores_a_plane_and_places_a_new_point_in_it():
    points = np.random.default_rng(0).random((9, 2))
    distances = cdist(points, points)
    fitted = fit_map(distances[:8, :8])
    placed = np.vstack([fitted.points, fitted.offset + distances[8, :8] ** 2 @ fitted.projection])
    assert cdist(placed, placed) == pytest.approx(distances)
    assert fitted.explained == pytest.approx(1)


def test_equal_points_give_a_map_of_zeros():
    assert not fit_map(np.zeros((3, 3))).points.any()
