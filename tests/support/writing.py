"""Put made-up handwriting on forms, in boxes and through a scanner."""

import cv2
import numpy as np

from edge.arrays import Grey
from edge.synthetic.forms import form

LEFT, TOP = 200, 1500


def on_form(writing: Grey, ruled: bool = False) -> Grey:
    """Below the form's print. The rules run along the baselines of `Writer.page`."""
    page = form(code="c-1042")
    spot = page[TOP : TOP + len(writing), LEFT : LEFT + writing.shape[1]]
    np.minimum(spot, writing, out=spot)
    for y in range(TOP + 133, TOP + len(writing) * ruled, 150):
        page[y : y + 3, 150:-150] = 60
    return page


def boxed(row: Grey, pitch: int = 330, top: int = 30, bottom: int = 230, apart: int = 0) -> Grey:
    """A box around each word of `Writer.row`."""
    row = np.pad(row, ((0, 0), (20, 20)), constant_values=255)
    for left in range(20, row.shape[1] - pitch, pitch):
        cv2.rectangle(row, (left + apart, top), (left + pitch - apart, bottom), 30, 2)
    return row


def scanned(grey: Grey, degrees: float = 0.8) -> Grey:
    """Askew, on shaded and grainy paper."""
    height, width = grey.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    turned = cv2.warpAffine(grey, turn, (width, height), borderValue=255)
    grain = np.resize(np.random.default_rng(0).normal(0, 2, 100_003).astype(np.float32), grey.shape)
    return cv2.convertScaleAbs(turned * np.linspace(0.75, 0.9, width, dtype=np.float32) + grain, beta=12)
