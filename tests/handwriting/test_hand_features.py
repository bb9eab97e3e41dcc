import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge.features.contours import trace
from edge.features.hand_measures import MEASURES, find_geometry, measures
from edge.features.marks import find_marks
from edge.judges.characters.cells import describe_cells
from edge.judges.characters.row import cells_of
from edge.judges.handwriting.sample import sample_of
from edge.judges.writers.lifting import LiftedText
from edge.judges.writers.printed import erase_dust
from edge.judges.writers.tables import shipped_tables
from edge.judges.writers.wording import in_words
from edge.synthetic.writing import Writer


@pytest.mark.parametrize("pen", [4, 10])
def test_the_outline_is_redrawn_for_one_pen(pen):
    y, x = np.mgrid[:200, :200]
    outline, measured = trace(np.abs(np.hypot(x - 100, y - 100) - 60) < pen / 2, 2, 1.5)
    assert measured == pytest.approx(pen, abs=0.5)
    assert np.abs(np.abs(2 * outline.points - (100 + 100j)) - 60).mean() == pytest.approx(1.5, abs=0.4)


def test_lines_and_slant_are_measured():
    upright = Writer(2).page(0, lines=4, width=1400) < 128

    def measured(matrix):
        mask = cv2.warpAffine(upright.view(np.uint8), np.array(matrix, float), (1700, 800)).view(bool)
        found = find_geometry(mask, 4)
        return found, dict(zip(MEASURES, measures(found), strict=True))

    sloping, _ = measured([[1, 0, 0], [0.04, 1, 0]])
    _, plain = measured([[1, 0, 0], [0, 1, 0]])
    _, leaning = measured([[1, 0.3, 0], [0, 1, 0]])
    assert len(sloping.lines) == 4
    assert sloping.angle == pytest.approx(0.04, abs=0.01)
    assert np.exp(plain["line spacing"]) * 4 == pytest.approx(150, abs=10)
    assert abs(leaning["slant"] - plain["slant"]) > 0.12


def test_erasing_a_mark_spares_what_it_encloses():
    image = np.zeros((100, 100), np.uint8)
    cv2.circle(image, (50, 50), 40, 1, 3)
    image[45:55, 45:55] = 1
    marks = find_marks(image.view(bool))
    assert sorted(marks.areas)[0] == pytest.approx(100)
    marks.erase(image.view(bool), marks.areas > 150)
    assert image.sum() == image[45:55, 45:55].sum() == 100


@given(arrays(bool, (14, 14)), st.integers(1, 3))
def test_erasing_all_marks_leaves_no_ink(blocks, size):
    mask = np.kron(blocks, np.ones((size, size), bool))
    if marks := erase_dust(mask):
        marks.erase(mask, np.ones(len(marks.areas), bool))
    assert not mask.any()


def test_grades_in_words():
    assert in_words(-4.5) == "Very strong support for another hand"
    assert in_words(1.92) == "Moderate (0.7) or moderately strong (0.3) support for the same hand"


@given(arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 30))), st.integers(1, 25))
def test_any_ink_gives_finite_features(blocks, size):
    writing = LiftedText(np.kron(blocks, np.ones((size, size), bool)), True)
    if sample := sample_of(writing):
        assert np.isfinite(sample.hand["measures"]).all()
        assert np.isfinite(sample.hand["lengths"]).all()
    if blocks.any():
        masks = [cell.mask for cell in cells_of(writing)]
        cells = describe_cells(masks, shipped_tables("characters"), true_size=True).records
        assert np.isfinite(cells["length"]).all()
