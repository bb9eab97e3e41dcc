import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge.features.contours import trace
from edge.features.hand_measures import MEASURES, measures, survey
from edge.features.marks import find_marks
from edge.judges.characters.cells import described
from edge.judges.characters.row import cells_of
from edge.judges.handwriting.judge import script_of
from edge.judges.writers.fuzzy import in_words
from edge.judges.writers.lifting import LiftedText
from edge.judges.writers.tables import shipped_tables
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
        found = survey(mask, 4)
        return found, dict(zip(MEASURES, measures(found), strict=True))

    (sloping, _), (_, plain), (_, leaning) = (
        measured([[1, shear, 0], [slope, 1, 0]]) for shear, slope in ((0, 0.04), (0, 0), (0.3, 0))
    )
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


def test_grades_in_words():
    assert in_words(-4.5) == "Very strong support for another hand"
    assert in_words(1.92) == "Moderate (0.7) or moderately strong (0.3) support for the same hand"


@given(arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 30))), st.integers(1, 25))
def test_any_ink_gives_finite_features(blocks, size):
    writing = LiftedText(np.kron(blocks, np.ones((size, size), bool)), True)
    if script := script_of(writing):
        assert np.isfinite(script.hand["measures"]).all()
        assert np.isfinite(script.hand["lengths"]).all()
    if blocks.any():
        cells = described([cell.mask for cell in cells_of(writing)], shipped_tables("characters")[0], True)[0]
        assert np.isfinite(cells["length"]).all()
