import numpy as np

from edge.features.ink import coverage, pen_width
from edge.features.trapezoids import code_strokes
from edge.hopfield.memory import Memory, bipolar, passes_self_check
from edge.hopfield.mending import dry_gaps, mend
from edge.judges.signature.traits import tables
from edge.synthetic.strokes import Signer

RNG = np.random.default_rng(0)
PATTERNS = bipolar(RNG.random((20, 1024)) < 0.5)
NOISE = bipolar(RNG.random(1024) > 0.2)


def test_a_damaged_pattern_settles_into_its_memory_even_beside_a_twin():
    memory = Memory(np.vstack([PATTERNS, PATTERNS[3]]))
    settled = memory.settle(PATTERNS[3] * NOISE)
    assert np.array_equal(settled, PATTERNS[3])


def test_clamped_neurons_stay():
    free = np.arange(1024) < 500
    damaged = PATTERNS[3] * NOISE
    assert np.array_equal(Memory(PATTERNS).settle(damaged, free), np.where(free, PATTERNS[3], damaged))


def test_the_self_check_rejects_an_inverted_memory():
    assert passes_self_check(PATTERNS[3], PATTERNS[3] * NOISE, 0.3)
    assert not passes_self_check(-PATTERNS[3], PATTERNS[3] * NOISE, 0.3)


def test_strokes_cut_by_rules_are_continued_and_nothing_else_changes():
    ink = coverage(Signer(3).sign(0))
    lost = np.zeros(ink.shape, bool)
    lost[len(ink) // 2 :][:5] = True
    mended = mend(ink * ~lost, lost, tables()["patches"])
    truth, filled = ink[lost] > 0.5, mended[lost] > 0.5
    assert (truth & filled).sum() / (truth | filled).sum() > 0.5
    assert np.array_equal(mended[~lost], ink[~lost])


def test_a_dry_pens_gap_is_found_and_bridged():
    ink = np.zeros((60, 200), np.float32)
    ink[28:32, 20:180] = 1
    assert dry_gaps(ink.shape, code_strokes(ink, 4), 4) is None
    ink[:, 97:103] = 0
    gaps = dry_gaps(ink.shape, code_strokes(ink, pen_width(ink)), 4)
    assert mend(ink, gaps, tables()["patches"])[:, 97:103].max(0).all()
