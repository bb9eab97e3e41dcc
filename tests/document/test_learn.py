"""Learning a form from filled-in copies."""

import cv2
import numpy as np
import pytest

from edge.errors import InkgateError
from edge.page.forms.blank import decoded
from edge.page.forms.form import PageKey
from edge.page.forms.learn import learn_page
from edge.page.sheet import Page
from edge.synthetic.forms import form, saved
from edge.synthetic.order import APPLICANT, blank_order, filled_order, scanned, write_into
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from tests.support.paper import buckled
from tests.support.scans import scaled, turned


def copy(seed, degrees):
    sheet = filled_order({APPLICANT: Signer(seed).sign(7)}, Writer(seed), f"c-{seed}")
    return saved(turned(buckled(scanned(sheet, 0), 2, seed), degrees), file_format="JPEG")


def left_over(desk):
    """The learnt pixels of ink where the true blank has none, and the share of the print that was learnt."""
    learnt = decoded(desk.records.forms.blank(PageKey("order", 1)))
    [placement] = desk.records.forms.catalogue().recognise(Page(blank_order(), 300)).placements
    grid = np.mgrid[: learnt.shape[0], : learnt.shape[1]][::-1].reshape(2, -1).T[(learnt < 170).ravel()]
    columns, rows = placement.alignment.on_page(grid).round().astype(int).clip(0, [2479, 3507]).T
    stray = cv2.erode(blank_order(), np.ones((9, 9), np.uint8))[rows, columns] > 200
    return int(stray.sum()), (learnt < 170).sum() / ((blank_order() < 170).sum() * 4 / 9)


def test_the_print_is_recovered_without_any_handwriting_and_the_signed_place_is_proposed(desk):
    taught = desk.forms.learn("order", [copy(seed, degrees) for seed, degrees in enumerate([1, -1, 180, 0.3, -2], 10)])
    stray, kept = left_over(desk)
    assert stray < 20
    assert kept > 0.85
    assert len(taught.form.fields) == 1
    [page] = desk.check(copy(2, 1), "c-2")
    assert (page.form, page.verdict) == ("order", "match")


def test_a_caption_that_every_signature_crosses_stays():
    blank = blank_order()
    cv2.putText(blank, "initialled", (700, 2345), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 20, 3, cv2.LINE_AA)
    copies = [blank.copy() for _ in range(5)]
    for seed, sheet in enumerate(copies):
        write_into(sheet, APPLICANT.box, Signer(10 + seed).sign(0))
    learnt = decoded(learn_page(Page(scanned(sheet, 0), 300) for sheet in copies).blank)
    caption = np.s_[1530:1570, 460:570]
    assert (learnt[caption] < 170).sum() > 0.7 * (scaled(scanned(blank, 0), 2 / 3)[caption] < 170).sum() > 100


def test_five_scans_of_one_sheet_are_refused(desk):
    with pytest.raises(InkgateError, match="same handwriting"):
        desk.forms.learn("order", [copy(10, degrees) for degrees in (1, -1, 0.5, 0.3, -2)], [APPLICANT])


def test_too_few_copies_and_another_form_among_them_are_refused(desk):
    copies = [copy(seed, 0) for seed in range(10, 14)]
    with pytest.raises(InkgateError, match="5 or more"):
        desk.forms.learn("order", copies)
    with pytest.raises(InkgateError, match="Copy 5 does not show the same form"):
        desk.forms.learn("order", [*copies, saved(form())])
    assert desk.forms.list() == []
