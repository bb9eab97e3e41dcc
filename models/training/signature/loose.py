"""Writing without forgeries or a second sample. The student needs neither, and so meets more kinds of hand."""

import numpy as np

from edge.arrays import Grey
from models.training.corpora import training_samples
from models.training.page.materials import DPI, labelled_by_rule, real_page, standing_free, words_on
from models.training.page.pictures import decoded, joined

WORDS_EACH = 2  # about as long as a name
PIECES_EACH_PAGE = 12
WORD_GAP = 20  # pixels


def loose_writing() -> list[Grey]:
    """Pairs of words from pages of handwriting, and signatures from letters, as darkness."""
    pieces = []
    for corpus in ("iam", "arabic"):
        for _, data in training_samples(corpus):
            words = [word.dark for word in words_on(decoded(data))][: WORDS_EACH * PIECES_EACH_PAGE]
            pieces += [joined(words[at : at + WORDS_EACH], WORD_GAP) for at in range(0, len(words) - 1, WORDS_EACH)]
    for row, data in training_samples("tobacco"):
        page, boxes = real_page(row, data)
        lifted = [standing_free(labelled_by_rule(page, box)) for box in (boxes * DPI).astype(int)]
        pieces += [dark for dark in lifted if dark is not None]
    return [np.pad(piece, 4) for piece in pieces]
