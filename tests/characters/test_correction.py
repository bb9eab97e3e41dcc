import numpy as np
import pytest

from edge.features import glyphs
from edge.hopfield.colony import colony_thresholds
from edge.hopfield.memory import Memory, bipolar, hamming, pack
from edge.judges.characters.cells import measure_cell
from edge.judges.characters.correction import corrected, mended, shortlist
from edge.synthetic.writing import ROW, Writer


def word(seed, attempt=0):
    return Writer(seed).row(attempt, ROW[:1], pen=5) < 128


@pytest.fixture(scope="module")
def cells():
    return [measure_cell(word(seed)) for seed in range(20)]


@pytest.fixture(scope="module")
def images(cells):
    return np.array([cell.pattern.ravel() for cell in cells])


def test_moments_shortlist_the_writer(cells):
    moments = np.array([cell.moments for cell in cells])
    assert sum(seed in shortlist(measure_cell(word(seed, 1)).moments, moments, 5) for seed in range(20)) >= 16


def test_mending_restores_lost_ink_and_touches_nothing_else(images):
    whole = word(3)
    lost = np.zeros_like(whole)
    lost[132:138] = True
    result = mended(whole & ~lost, lost, pack(images))
    assert np.array_equal(result & ~lost, whole & ~lost)
    assert (result & whole & lost).sum() > 0.5 * (result | whole)[lost].sum()


def test_the_self_check_drops_a_far_fetched_result(images):
    noise = np.random.default_rng(0).random((64, 64)) < 0.5
    assert corrected(noise, pack(images), colony=False) is noise


def test_ants_find_thresholds_that_recall_faint_cues(images):
    patterns = bipolar(images)
    memory = Memory(patterns)
    cues = np.where(np.random.default_rng(0).random(images.shape) < 0.6, -1, patterns)[:8]
    thresholds = colony_thresholds(memory, cues, patterns[:8], True, 64)
    plain, tuned = (hamming(memory.settle(cues, True, t), patterns[:8]).mean() for t in (0, thresholds))
    assert tuned < plain


def test_wigner_tells_the_direction_of_stripes():
    stripes = np.tile(np.arange(64) % 12 < 4, (64, 1))
    upright, moved, level = (glyphs.wigner(image) for image in (stripes, np.roll(stripes, 5, 1), stripes.T.copy()))
    assert upright @ moved > upright @ level + 0.1


def test_half_turned_directions():
    one, other = (measure_cell(mask) for mask in (word(1), word(1)[::-1, ::-1].copy()))
    upright, turned = (glyphs.direction_index(r.outline, r.standard_points) for r in (one, other))
    assert glyphs.half_turned(upright)[0] @ turned > 0.97 > upright @ turned
