import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.features.canvas import draw, frame_of
from edge.features.ink import coverage, pen_width
from edge.features.junctions import cluster, junction_histogram, junction_shapes
from edge.features.lines import find_lines
from edge.features.trapezoids import code_strokes
from edge.judges.signature.evidence import Profile
from edge.judges.signature.traits import Traits, traits_of
from edge.synthetic.strokes import Signer


def drawn(*strokes, pen=5, size=(200, 200)):
    image = np.zeros(size, np.uint8)
    for start, end in strokes:
        cv2.line(image, start, end, 1, pen)
    return image.astype(np.float32)


def coded(ink):
    return code_strokes(ink, pen_width(ink))


Y = [((100, 100), end) for end in ((100, 180), (40, 40), (160, 40))]
T = [((100, 100), end) for end in ((100, 180), (20, 100), (180, 100))]


def test_a_straight_stroke_is_one_trapezoid_between_two_ends():
    strokes = coded(drawn(((20, 50), (180, 130))))
    assert strokes.heights == pytest.approx([179], abs=8)
    assert strokes.directions == pytest.approx([math.atan(0.5)], abs=0.03)
    assert strokes.bases.ravel() == pytest.approx([6, 6], abs=1.5)
    assert list(strokes.rays) == [1, 1]


@pytest.mark.parametrize(
    ("strokes", "rays"),
    [
        ([((20, 20), (100, 150)), ((100, 150), (180, 60))], [1, 1, 2]),
        (Y, [1, 1, 1, 3]),
        ([((20, 100), (180, 100)), ((100, 20), (100, 180))], [1, 1, 1, 1, 4]),
    ],
)
def test_nodes_tell_bends_from_crossings(strokes, rays):
    assert sorted(coded(drawn(*strokes)).rays) == rays


def test_a_blot_touches_no_trapezoid():
    ink = drawn(((20, 20), (180, 20)))
    cv2.circle(ink, (100, 120), 14, 1, -1)
    assert sorted(code_strokes(ink, 5).rays) == [0, 1, 1]


def test_junctions_of_one_shape_fall_in_one_cluster_with_any_pen():
    y, t, thick_y = (junction_shapes(coded(ink), 0) for ink in (drawn(*Y), drawn(*T), drawn(*Y, pen=9)))
    codebook = cluster(np.vstack([y, y, t, t]), 2)
    top = [junction_histogram(shapes, codebook).argmax() for shapes in (y, thick_y, t)]
    assert top[0] == top[1] != top[2]


def test_lines_give_their_slope_height_and_gaps():
    ink = np.zeros((500, 1000), np.float32)
    for top in (80, 200, 320):
        for x in (x for x in range(40, 940, 3) if x % 300 < 250):
            ink[int(top + 0.05 * x) :][:30, x : x + 3] = 1
    lines = find_lines(ink)
    assert [line.slope for line in lines] == pytest.approx([0.05] * 3, abs=0.005)
    assert [line.intercept for line in lines] == pytest.approx([95, 215, 335], abs=4)
    assert lines[0].letter_height == pytest.approx(28, abs=4)
    assert lines[0].gaps == pytest.approx([49] * 3, abs=3)
    assert find_lines(np.zeros((50, 50), np.float32)) == []


def test_the_canvas_ignores_size_position_and_darkness():
    def canvas(grey):
        ink = coverage(grey)
        return draw(ink, frame_of(ink), pen_width(ink)).ravel()

    grey = Signer(1).sign(0)
    other = np.pad(cv2.resize(grey, None, fx=1.5, fy=1.5) // 2 + 100, ((90, 0), (0, 40)), constant_values=227)
    assert np.corrcoef(canvas(grey), canvas(other))[0, 1] > 0.98


@given(st.integers(1, 300), st.integers(1, 300), st.floats(0, 1), st.integers(0, 99))
def test_any_ink_gives_finite_evidence_and_survives_storing(height, width, share, seed):
    traits = traits_of((np.random.default_rng(seed).random((height, width)) < share).astype(np.float32), 300)
    features, distances = Profile([Traits.from_bytes(traits.to_bytes())]).evidence(traits)
    assert np.isfinite(features).all()
    assert distances[0] < 0.05
