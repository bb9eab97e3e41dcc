import csv
import zipfile

import cv2
import numpy as np
import pytest

from edge.features.ink import bounds, coverage, cut, despeckle
from edge.page.decode import read_pages
from edge.page.level import levelled, percentile
from edge.page.sheet import Page
from edge.page.signatures import find_signatures
from edge.synthetic.forms import CUSTOMER_ZONE, form
from edge.synthetic.strokes import Signer
from tests.support.scans import scaled, shaded

SIGNATURE = np.pad(Signer(3).sign(0), 60, constant_values=255)
HEIGHT, WIDTH = SIGNATURE.shape
IN_A_PRINTED_BOX = "hindi", "106/skilled-22.png"  # its top and right sides show, and must go


def plain_ink(grey):
    ink = despeckle(coverage(grey))
    return cut(ink, bounds(ink, 4))


def one(grey, dpi=300):
    (lifted,) = find_signatures(Page(grey, dpi))
    return lifted


def likeness(lifted, clean):
    placed = np.zeros(clean.shape, np.float32)
    cut(placed, lifted.box)[:] = lifted.ink
    return np.minimum(placed, coverage(clean)).sum() / np.maximum(placed, coverage(clean)).sum()


@pytest.mark.parametrize("seed", range(12))
def test_a_clean_crop_keeps_all_its_ink(seed):
    grey = Signer(seed).sign(0)
    lifted = one(grey)
    assert np.array_equal(lifted.ink, plain_ink(grey))
    assert (lifted.dpi, lifted.lost, lifted.too_poor) == (300, None, "")


@pytest.mark.parametrize("corpus", ["hindi", "bengali", "utsig", "dutch2009"])
def test_headlines_and_underlines_of_real_signatures_stay(corpus, corpora):
    with (corpora / f"{corpus}.csv").open() as manifest, zipfile.ZipFile(corpora / f"{corpus}.zip") as archive:
        for row in list(csv.DictReader(manifest))[::150]:
            (page,) = read_pages(archive.read(row["file"]))
            (lifted,) = find_signatures(page)
            if (corpus, row["file"]) == IN_A_PRINTED_BOX:
                assert lifted.box[1] > 40 and lifted.ink.sum() > 0.98 * plain_ink(page.grey[40:, :-40]).sum()
            else:
                assert lifted.ink.sum() == pytest.approx(plain_ink(page.grey).sum(), rel=0.02), row["file"]


def test_zones_do_not_apply_to_a_crop():
    assert len(find_signatures(Page(SIGNATURE, 300), [CUSTOMER_ZONE])) == 1


@pytest.mark.parametrize("tag", [None, 72, 96])
def test_a_default_tag_is_no_resolution(tag):
    lifted = one(SIGNATURE, tag)
    assert (lifted.dpi, lifted.too_poor) == (None, "")


def test_a_small_picture_is_not_halved_for_its_tag():
    assert one(scaled(SIGNATURE, 0.5), 600).dpi == 600


@pytest.mark.parametrize("margin", [20, 450])
def test_a_600_dpi_crop_is_halved(margin):
    grey = np.pad(Signer(3).sign(0, 600), margin, constant_values=255)
    lifted = one(grey, 600)
    assert lifted.dpi == 300
    assert lifted.box == pytest.approx(bounds(coverage(grey), 8), abs=4)


@pytest.mark.parametrize(("inset", "rise"), [(0, 0), (20, 0), (0, 25)])
def test_a_printed_line_goes_and_the_strokes_across_it_stay(inset, rise):
    lined = cv2.line(SIGNATURE.copy(), (inset, HEIGHT // 2 + rise), (WIDTH - inset, HEIGHT // 2), 40, 2, cv2.LINE_AA)
    lifted = one(lined)
    assert likeness(lifted, SIGNATURE) > 0.8
    assert lifted.lost.any() and not lifted.ink[lifted.lost].any()


def test_a_box_goes():
    boxed = cv2.rectangle(SIGNATURE.copy(), (20, 20), (WIDTH - 20, HEIGHT - 20), 40, 2)
    assert likeness(one(boxed), SIGNATURE) > 0.9


def test_print_in_a_crop_goes():
    lifted = one(form(Signer(3).sign(0))[2450:2980, 220:1240])
    assert lifted.ink.sum() == pytest.approx(coverage(SIGNATURE).sum(), rel=0.15)
    assert lifted.box[3] == pytest.approx(bounds(coverage(SIGNATURE))[3], abs=30)


def test_shaded_paper_is_levelled():
    assert likeness(one(shaded(SIGNATURE)), SIGNATURE) > 0.9
    assert levelled(shaded(SIGNATURE))[:40].min() > 245


def test_blanks_smudges_lines_and_print_are_no_signatures():
    rng, paper = np.random.default_rng(0), np.full((300, 700), 240, np.uint8)
    blot = cv2.ellipse(paper.copy(), (350, 150), (120, 50), 20, 0, 360, 70, -1)
    pictures = {
        "blank": paper,
        "one pixel": paper[:1, :1],
        "one row": blot[150:151],
        "black": paper * 0,
        "noise": (paper + rng.normal(0, 5, paper.shape)).clip(0, 255).astype(np.uint8),
        "dust": np.where(rng.random(paper.shape) < 0.001, 0, paper).astype(np.uint8),
        "blot": blot,
        "smear": cv2.GaussianBlur(blot, (0, 0), 15),
        "grainy smear": np.where(rng.random(paper.shape) < 0.5, blot, paper),
        "line": cv2.line(paper.copy(), (30, 200), (670, 204), 30, 3),
        "box": cv2.rectangle(paper.copy(), (30, 30), (670, 270), 30, 3),
        "label": form()[2700:2980, 220:1240],
        "paragraph": form()[1000:1400, 220:1300],
    }
    assert [name for name, grey in pictures.items() if find_signatures(Page(grey, 300))] == []


def test_poor_scans_say_why():
    assert "dpi" in one(scaled(SIGNATURE, 1 / 3), 100).too_poor
    assert "faint" in one(255 - (255 - SIGNATURE) // 6).too_poor
    assert "blurred" in one(cv2.GaussianBlur(SIGNATURE, (0, 0), 4)).too_poor


@pytest.mark.parametrize("count", [1, 2, 7, 1000])
def test_the_quick_percentile_is_numpys(count):
    levels = np.random.default_rng(count).integers(0, 256, count, np.uint8)
    for percent in (0, 0.2, 50, 95, 100):
        assert percentile(levels, percent) == pytest.approx(np.percentile(levels, percent))
