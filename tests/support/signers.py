import io
from functools import cache

import numpy as np
from PIL import Image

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


def stack(*pictures, file_format="TIFF"):
    """One file with a page for each picture, given as pixels or as an image file."""
    images = [Image.open(io.BytesIO(p)) if isinstance(p, bytes) else Image.fromarray(p) for p in pictures]
    out = io.BytesIO()
    images[0].save(out, file_format, save_all=True, append_images=images[1:], dpi=(300, 300))
    return out.getvalue()


def a4_with(*signatures):
    """A blank A4 page with the signatures one below the other."""
    page = np.full((3508, 2480), 255, np.uint8)
    for row, signature in enumerate(signatures):
        top = 300 + 600 * row
        page[top : top + len(signature), 500 : 500 + signature.shape[1]] = signature
    return page
