import cv2
import numpy as np
import pytest

from edge.api import Inkgate
from edge.features.resize import resized
from edge.judges.characters.row import cells_of, masks_in, strip_of
from edge.judges.writers.lifting import lift
from edge.page.sheet import Page
from edge.synthetic.forms import form, saved
from edge.synthetic.writing import ROW, Writer
from tests.support.writing import boxed, on_form, scanned

KIND = "characters"


def file(grey, dpi=300):
    return saved(grey, dpi, "TIFF")


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with Inkgate(tmp_path_factory.mktemp("data")) as desk:
        for seed in range(25):
            assert desk.enroll(f"c-{seed}", file(Writer(seed).row(0)), KIND)[0].enrolled
        yield desk


def check(desk, grey, claim="c-1", dpi=300):
    return desk.check(file(grey, dpi), claim, KIND)[0]


def test_claims_and_searches(desk):
    assert check(desk, Writer(1).row(1)).verdict == "match"
    strangers = [check(desk, Writer(seed).row(1)) for seed in range(2, 12)]
    assert {verdict.verdict for verdict in strangers} <= {"review", "suspect"}
    assert max(verdict.log10_lr for verdict in strangers) < check(desk, Writer(1).row(1)).log10_lr - 1
    found = check(desk, Writer(2).row(1), None)
    assert (found.candidates[0].name, len(found.candidates)) == ("c-2", 10)
    assert check(desk, Writer(99).row(1), None).verdict == "unknown"
    assert check(desk, Writer(1).row(1), "c-99").verdict == "unknown"


@pytest.mark.parametrize(
    "change",
    [
        boxed,
        lambda row: boxed(row, apart=15),
        lambda row: boxed(row, bottom=156),
        lambda row: scanned(on_form(boxed(row))),
        lambda row: cv2.erode(row, np.ones((3, 3), np.uint8)),
        lambda row: np.rot90(row, 1),
        lambda row: np.rot90(row, 2),
    ],
    ids=["boxes", "separate boxes", "on the line", "form", "felt pen", "sideways", "upside down"],
)
def test_layout_and_pen_do_not_matter(desk, change):
    verdict = check(desk, change(Writer(1).row(2)))
    assert (verdict.verdict, verdict.reason.endswith("of 4")) == ("match", True)


def test_number_and_order_may_differ(desk):
    assert check(desk, Writer(1).row(3, ROW[2::-1])).verdict == "match"
    assert check(desk, Writer(1).row(3, ROW + ROW[:2])).verdict == "match"


def test_other_characters_accuse_nobody(desk):
    crosses = np.full((200, 700), 255, np.uint8)
    for x in (100, 350, 600):
        cv2.ellipse(crosses, (x, 100), (50, 30), x, 0, 300, 0, 3)
    assert check(desk, crosses).verdict in ("review", "missing")


def test_tight_boxes_part_the_cells():
    row = boxed(Writer(1).row(0, ((5,), (3,), (7,), (4,), (1,)), pitch=85), pitch=85, top=50, bottom=190)
    cells = cells_of(lift(Page(row, 300), boxed=True))
    assert len(cells) == 5
    again = masks_in(strip_of([cell.mask for cell in cells]))
    assert all(np.array_equal(cell.mask, mask) for cell, mask in zip(cells, again, strict=True))


def test_empty_boxes_and_print_are_missing_and_refused(desk):
    empty = boxed(np.full((260, 1320), 255, np.uint8))
    for grey in (empty, scanned(empty), empty[:20], scanned(form())):
        assert check(desk, grey).verdict == "missing"
        assert not desk.enroll("c-99", file(grey), KIND)[0].enrolled


def test_a_copy_is_not_fresh_writing(desk):
    copy = resized(scanned(Writer(1).row(0)), 2 / 3)
    verdict = check(desk, copy, dpi=200)
    assert (verdict.verdict, "copy" in verdict.reason) == ("review", True)
    assert "duplicate" in desk.enroll("c-1", file(copy, 200), KIND)[0].reason


def test_a_claim_does_not_depend_on_who_else_is_enrolled(desk, tmp_path):
    crossed = boxed(Writer(1).row(4), bottom=152)
    with Inkgate(tmp_path) as alone:
        alone.people.add("c-1", KIND, desk.people.references("c-1")[0].image)
        assert check(alone, crossed).log10_lr == check(desk, crossed).log10_lr


def test_pictures(desk):
    (judgement,) = desk.examine(file(Writer(1).row(1)), "c-1", KIND)
    assert judgement.explain().shape[2] == 3
    assert len(desk.judge(KIND).template(judgement.sample()).body) + len(judgement.sample()) < 15_000
