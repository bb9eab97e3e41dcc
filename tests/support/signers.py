from functools import cache

import numpy as np

from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer


@cache
def genuine(seed, attempt):
    return saved(Signer(seed).sign(attempt))


@cache
def forged(seed, attempt=0):
    return saved(Signer(seed).forge(attempt))


def enrol(desk, seed, count=5, **options):
    for attempt in range(count):
        [result] = desk.enroll(f"c-{seed}", genuine(seed, attempt), **options)
        assert result.enrolled, result.reason


def a4_with(*signatures):
    """A blank A4 page with the signatures one below the other."""
    page = np.full((3508, 2480), 255, np.uint8)
    for row, signature in enumerate(signatures):
        top = 300 + 600 * row
        page[top : top + len(signature), 500 : 500 + signature.shape[1]] = signature
    return page
