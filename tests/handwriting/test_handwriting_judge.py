import csv
import zipfile

import cv2
import numpy as np
import pytest

from edge.api import Inkgate
from edge.features.resize import resized
from edge.synthetic.forms import form, saved
from edge.synthetic.writing import Writer
from tests.support.writing import LEFT, TOP, on_form, scanned

KIND = "handwriting"


def page(seed, attempt, **options):
    return Writer(seed).page(attempt, **{"lines": 4, "width": 1600} | options)


def file(grey, dpi=300):
    return saved(grey, dpi, "TIFF")


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with Inkgate(tmp_path_factory.mktemp("data")) as desk:
        for seed in range(4):
            assert desk.enroll(f"c-{seed}", file(page(seed, 0)), KIND)[0].enrolled
        yield desk


def check(desk, grey, claim="c-1", dpi=300):
    return desk.check(file(grey, dpi), claim, KIND)[0]


def test_claims_and_searches(desk):
    assert check(desk, page(1, 1)).verdict == "match"
    assert "same hand" in check(desk, page(1, 1)).reason
    other = check(desk, page(2, 1))
    assert other.verdict == "suspect"
    assert "another hand" in other.reason
    found = check(desk, page(2, 1), None)
    assert (found.verdict, found.candidates[0].name, len(found.candidates)) == ("match", "c-2", 4)
    assert check(desk, page(9, 1), None).verdict == "unknown"
    assert check(desk, page(1, 1), "c-99").verdict == "unknown"


@pytest.mark.parametrize(
    ("change", "dpi"),
    [
        (lambda grey: cv2.erode(grey, np.ones((3, 3), np.uint8)), 300),
        (lambda grey: 255 - (255 - grey) // 3, 300),
        (lambda grey: scanned(grey, 3), 300),
        (lambda grey: resized(grey, 2 / 3), 200),
        (lambda grey: resized(grey, 2), 600),
        (lambda grey: np.rot90(grey, 1), 300),
        (lambda grey: np.rot90(grey, 2), 300),
        (lambda grey: np.rot90(grey, 3), 300),
    ],
    ids=["felt pen", "pencil", "askew", "200 dpi", "600 dpi", "left", "upside down", "right"],
)
def test_pen_and_scanner_do_not_matter(desk, change, dpi):
    assert check(desk, change(page(1, 2)), dpi=dpi).verdict == "match"


def test_print_and_ruling_are_ignored(desk):
    verdict = check(desk, scanned(on_form(page(1, 3), ruled=True)))
    assert verdict.verdict == "match"
    x, y, width, height = verdict.regions[0].box
    assert LEFT < x < x + width < LEFT + 1620
    assert TOP - 20 < y < y + height < TOP + 700


def test_blank_and_printed_pages_are_missing_and_refused(desk):
    blank = np.full((600, 900), 255, np.uint8)
    for grey in (blank, scanned(blank), 0 * blank, blank[:1, :1], scanned(form(code="c-1"))):
        assert check(desk, grey).verdict == "missing"
    assert not desk.enroll("c-9", file(form()), KIND)[0].enrolled
    assert desk.people.find("c-9") is None


def test_less_text_gives_less_confidence(desk):
    whole, words = check(desk, page(1, 4)), check(desk, page(1, 4)[:200, :330])
    assert words.log10_lr < whole.log10_lr - 1
    assert (words.verdict, "too little" in words.reason) == ("review", True)
    assert not desk.enroll("c-9", file(page(1, 4)[:200, :330]), KIND)[0].enrolled


def test_a_copy_is_not_fresh_writing(desk):
    copy = resized(scanned(np.pad(page(1, 0), 90, constant_values=255), 2), 0.95)
    verdict = check(desk, copy)
    assert (verdict.verdict, "copy" in verdict.reason) == ("review", True)
    (result,) = desk.enroll("c-1", file(copy), KIND)
    assert (result.enrolled, "duplicate" in result.reason) == (False, True)


def test_an_unknown_scale_accuses_nobody(desk):
    assert check(desk, resized(page(1, 5), 2), dpi=72).verdict in ("review", "match")


def test_a_blurred_scan_is_refused_and_accuses_nobody(desk):
    blurred = cv2.GaussianBlur(page(2, 6, pen=6), (0, 0), 5)
    assert check(desk, blurred).verdict in ("unreadable", "review", "missing")
    assert not desk.enroll("c-9", file(blurred), KIND)[0].enrolled


def test_references_are_small_and_serve_another_desk(desk, tmp_path):
    (judgement,) = desk.examine(file(page(3, 1, lines=14, width=2200)), "c-3", KIND)
    picture = judgement.explain()
    assert (picture[..., 0].astype(int) - picture[..., 2] > 100).any()
    with Inkgate(tmp_path) as other:
        other.people.add("c-3", KIND, judgement.sample())
        (template,) = other.judge(KIND).gallery.templates("c-3").values()
        assert len(judgement.sample()) + sum(map(len, template)) < 30_000
        assert check(other, page(3, 2), "c-3").verdict == "match"


def test_raw_grey_scans(corpora, tmp_path):
    with (corpora / "csafe.csv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest) if "s03" not in row["file"]]
    with zipfile.ZipFile(corpora / "csafe.zip") as archive, Inkgate(tmp_path) as desk:
        for row in rows:
            if "s01-plnd" in row["file"]:
                assert desk.enroll(row["writer"], archive.read(row["file"]), KIND)[0].enrolled
        for row in rows:
            if "s02" in row["file"]:
                (verdict,) = desk.check(archive.read(row["file"]), None, KIND)
                own, other = verdict.candidates
                assert (own.name, own.log10_lr > 0 > other.log10_lr) == (row["writer"], True)
