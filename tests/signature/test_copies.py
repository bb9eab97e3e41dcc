"""Pairs of signatures, without a page or a model."""

import cv2
import numpy as np
import pytest

from edge.features.ink import coverage
from edge.judges.signature.copies import CopyShape
from edge.synthetic.strokes import Signer
from tests.support.copies import rippled, turned

SEEDS = range(1, 7)


def strokes(pixels, dpi=300):
    return CopyShape(coverage(pixels), dpi)


@pytest.mark.parametrize("wavelength", [50, 80, 130, 250])
def test_a_rippled_signature_is_a_copy_also_when_turned_or_enlarged(wavelength):
    for seed in SEEDS:
        original = Signer(seed).sign(0)
        copy = rippled(original, wavelength)
        for disguised in (copy, turned(copy), cv2.resize(copy, None, fx=2, fy=2)):
            assert strokes(disguised).is_copy_of(strokes(original)), seed


@pytest.mark.parametrize(("dpi", "tag"), [(300, 300), (150, 150), (150, None), (600, 600)])
def test_signing_again_is_no_copy_at_any_resolution(dpi, tag):
    for seed in SEEDS:
        first, *later = (strokes(Signer(seed).sign(attempt, dpi), tag) for attempt in range(6))
        assert not any(signature.is_copy_of(first) for signature in later), seed


def test_blank_paper_is_no_copy_and_has_none():
    blank = CopyShape(np.zeros((50, 50), np.float32))
    signature = strokes(Signer(1).sign(0))
    assert not blank.is_copy_of(signature)
    assert not signature.is_copy_of(blank)
