"""Look at one page of a batch for what tells where documents begin."""

from pathlib import Path

import numpy as np

from edge.arrays import Grey
from edge.document.claims import is_surely_a_claim, parse_code
from edge.document.examine import Settings
from edge.document.records import Records
from edge.errors import Unreadable
from edge.features.resize import resized
from edge.page.codes import read_codes
from edge.page.decode import read_pages
from edge.page.level import levelled
from edge.page.quality import too_dark
from edge.page.sheet import Page
from edge.splitting import SEPARATOR_CODE, SplitBy, SplitSigns

BLANK_SIDE = 1200  # pixels along the page, when it is searched for ink
RIM = 0.02  # of each side, where the edge of the sheet casts a shadow
FAINTEST_INK = 225  # a grey level on white paper
MOST_DUST = 0.00005  # of the page: 3 square millimetres of A4, a tenth of a small signature


def read_marks(records: Records, file: Path, by: SplitBy, settings: Settings) -> SplitSigns:
    """Look at the one page in this file for codes, a form's first page, a separator, or blankness."""
    try:
        page = next(read_pages(file))
    except Unreadable, StopIteration:
        return SplitSigns(unreadable=True)
    texts = [code.text for code in read_codes(page)]
    claims = [
        text.strip()
        for text in texts
        if is_surely_a_claim(text, records.people, settings.codes, settings.claim_pattern)
        and parse_code(text, "", settings.claim_pattern).name
    ]
    begins_form = by == "form" and _is_first_page(records, page)
    return SplitSigns(
        codes=frozenset(claims),
        begins_form=begins_form,
        separator=SEPARATOR_CODE in texts,
        blank=not texts and not begins_form and _is_blank(page.grey),
    )


def _is_first_page(records: Records, page: Page) -> bool:
    """Whether it is the first page of a taught form, or of another edition of one."""
    catalogue = records.forms.catalogue()
    if catalogue is None:
        return False
    placements, kindred = catalogue.recognise(page)
    if kindred:
        return kindred.page == 1
    return any(placement.key.page == 1 for placement in placements)


def _is_blank(grey: Grey) -> bool:
    """A blank page may be passed over, so in doubt it is not blank."""
    if too_dark(grey):
        return False
    zoom = min(BLANK_SIDE / max(grey.shape), 1)
    small = levelled(resized(grey, zoom))
    height, width = small.shape
    down = round(RIM * height)
    across = round(RIM * width)
    inner = small[down : height - down, across : width - across]
    return bool(np.count_nonzero(inner < FAINTEST_INK) <= MOST_DUST * inner.size)
