"""Recognising taught pages, and reading their fields."""

from functools import cache

import cv2
import numpy as np
import pytest

from edge.page.forms.blank import Blank, blank_of, encoded, landmarks_in, landmarks_of
from edge.page.forms.fields import _share_inside, read_field
from edge.page.forms.form import Field, PageKey
from edge.page.forms.recognise import Catalogue
from edge.page.ink.layers import Surface
from edge.page.sheet import Lifted, Page
from edge.synthetic.order import APPLICANT, FIELDS, WITNESS, blank_order, filled_order, scanned, write_into
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from tests.support import blanks
from tests.support.paper import buckled, folded, photocopied, photographed, put, shrunk, stamped
from tests.support.scans import likeness, scaled, turned

ORDER = PageKey("order", 1)
SIGNATURE = Signer(5).sign(0)
FILLED = filled_order({APPLICANT: SIGNATURE, WITNESS: Signer(6).sign(0)}, Writer(1), "c-1")
HANDLING = {
    "askew": scanned,
    "upside down": lambda grey: turned(grey, 181),
    "sideways": lambda grey: turned(grey, 88),
    "shrunk": lambda grey: shrunk(grey, 0.7),
    "photocopied": lambda grey: photocopied(scanned(grey)),
    "buckled": lambda grey: buckled(grey, 6),
    "folded": folded,
    "photographed": lambda grey: photographed(buckled(grey), 12, 0.72, shadow=True),
    "150 dpi": lambda grey: scaled(scanned(grey), 0.5),
}


def catalogue_of(pictures, fields=FIELDS):
    files = {key: blank_of(Page(grey, 300)) for key, grey in pictures.items()}
    landmarks = {key: landmarks_of(file) for key, file in files.items()}
    return Catalogue(landmarks, files.get, lambda key: [field.box for field in fields])


@cache
def crowd():
    """The order among 199 forms in one font and with the same words."""
    order = blank_of(Page(blank_order(), 300))
    landmarks = {PageKey(str(seed), 1): landmarks_in(blanks.blank.__wrapped__(seed)).tobytes() for seed in range(199)}

    def load(key):
        return order if key == ORDER else encoded(blanks.blank(int(key.form)))

    return Catalogue(landmarks | {ORDER: landmarks_of(order)}, load, lambda key: [])


def field_in(grey, catalogue, field=APPLICANT, colour=None):
    page = Page(grey, colour=colour)
    [placement] = catalogue.recognise(page).placements
    return read_field(page, placement.alignment, field, FIELDS[1:])


@pytest.mark.parametrize("handling", HANDLING)
def test_a_form_is_known_among_200_and_gives_its_signature_without_the_cross(handling):
    ink = field_in(HANDLING[handling](FILLED), crowd())
    assert likeness(ink.readings[0].ink, SIGNATURE) > 0.9
    assert (ink.unreadable, ink.readings[0].doubt) == ("", "")


@pytest.mark.parametrize("seed", [0, 57, 198])
def test_forms_with_the_same_font_and_words_are_told_apart(seed):
    [placement] = crowd().recognise(Page(turned(photocopied(blanks.blank(seed)), 3))).placements
    assert placement.key.form == str(seed)


def test_untaught_paper_is_not_taken_for_a_form():
    pages = [blanks.blank(seed) for seed in (300, 301, 302)] + [np.full((2000, 1400), 255, np.uint8), Writer(1).page(0)]
    assert [crowd().recognise(Page(grey)) for grey in pages] == [((), None)] * 5


@pytest.mark.parametrize(("across", "down"), [(0, 45), (0, 190), (260, 0)])
def test_an_edition_whose_field_has_moved_is_only_kindred(across, down):
    edition = blank_order()
    block = edition[2280:2450, 280:1320].copy()
    edition[2280:2450, 280:1320] = 255
    put(edition, block, 280 + across, 2280 - down)
    assert catalogue_of({ORDER: blank_order()}).recognise(Page(scanned(edition))) == ((), ORDER)


def test_strokes_under_comb_boxes_and_a_caption_come_back():
    blank = blank_order()
    blank[2200:2385, 300:1290][:, np.arange(990) % 66 < 3] = 20
    cv2.putText(blank, "sign within the boxes, in ink", (420, 2320), cv2.FONT_HERSHEY_SIMPLEX, 1.3, 20, 2, cv2.LINE_AA)
    filled = blank.copy()
    write_into(filled, APPLICANT.box, SIGNATURE)
    catalogue = catalogue_of({ORDER: blank})
    [lifted, *_] = field_in(scanned(filled), catalogue).readings
    assert likeness(lifted.ink, SIGNATURE) > 0.93
    assert not field_in(photocopied(scanned(blank)), catalogue).readings


def test_a_signature_may_leave_its_field_and_the_date_is_no_part_of_it():
    narrow = Field("applicant", (0.24, 0.655, 0.17, 0.025))
    filled = blank_order()
    write_into(filled, APPLICANT.box, SIGNATURE)
    write_into(filled, (0.47, 0.62, 0.2, 0.06), Writer(1).row(0, words=((1, 4), (7, 2)), pitch=200))
    [lifted, *_] = field_in(scanned(filled), crowd(), narrow).readings
    assert likeness(lifted.ink, SIGNATURE) > 0.93


@pytest.mark.parametrize(("edges", "share"), [((100, 100, 300, 200), 1), ((100, 100, 300, 125), 0.25)])
def test_the_share_of_ink_in_a_field_allows_for_their_resolutions(edges, share):
    lifted = Lifted((100, 100, 200, 100), np.ones((150, 300), np.float32), 300)
    surface = Surface(Page(np.zeros((400, 400), np.uint8)), np.eye(3), has_true_size=True, is_upright=True)
    assert _share_inside(lifted, surface, np.array(edges)) == pytest.approx(share, abs=0.01)


def test_a_stamp_neither_fills_a_field_nor_spoils_a_signature():
    for sheet, signed in ((blank_order(), False), (FILLED, True)):
        colour = stamped(sheet, 1080, 2300)
        readings = field_in(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), crowd(), colour=colour).readings
        assert [likeness(lifted.ink, SIGNATURE) > 0.9 for lifted in readings[:1]] == [True] * signed


def test_a_field_that_is_out_of_view_or_too_coarse_is_unreadable():
    assert "outside" in field_in(FILLED[:2250], crowd()).unreadable
    assert "dpi" in field_in(scaled(FILLED, 0.3), crowd()).unreadable


def test_a_window_that_leaves_the_blank_repeats_its_rim():
    grey = np.random.default_rng(0).integers(0, 256, (60, 50), np.uint8)
    assert np.array_equal(Blank(grey).window(np.array([-5, -5, 55, 65])), np.pad(grey, 5, "edge"))
