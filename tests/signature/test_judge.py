import cv2
import numpy as np
import pytest

from edge.api import Inkgate
from edge.page.ink.segment import segment
from edge.synthetic.forms import CUSTOMER_ZONE, form, saved
from edge.synthetic.strokes import Signer
from edge.verdict import deciding_page
from tests.support.signers import a4_with, enrol, forged, genuine, stack


def one(desk, file, claim=None):
    [verdict] = desk.check(file, claim)
    return verdict


def sheet(customer=None, clerk=None, **options):
    return saved(form(customer, clerk=clerk, **options), compress_level=1)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_genuine_matches_and_forgery_and_stranger_are_suspect(desk, seed):
    honest = one(desk, genuine(seed, 9), f"c-{seed}")
    assert (honest.verdict, honest.candidates[0].name, len(honest.regions)) == ("match", f"c-{seed}", 1)
    assert 1 < honest.log10_lr <= 4
    assert one(desk, forged(seed), f"c-{seed}").verdict == "suspect"
    assert one(desk, genuine(20, 0), f"c-{seed}").verdict == "suspect"


def test_search_names_the_signer_or_nobody(desk):
    found = one(desk, genuine(2, 9))
    assert (found.verdict, found.candidates[0].name) == ("match", "c-2")
    assert [c.log10_lr for c in found.candidates] == sorted((c.log10_lr for c in found.candidates), reverse=True)
    assert one(desk, genuine(20, 0)).verdict == "unknown"


def test_unknown_claim_blank_page_and_broken_file(desk):
    unknown = one(desk, genuine(1, 9), "c-99")
    assert (unknown.verdict, unknown.log10_lr, len(unknown.regions)) == ("unknown", None, 1)
    assert one(desk, saved(np.full((300, 800), 240, np.uint8)), "c-1").verdict == "missing"
    assert one(desk, genuine(1, 9)[:500], "c-1").verdict == "unreadable"


def test_one_reference_works_and_is_more_cautious_than_five(desk, tmp_path):
    with Inkgate(tmp_path / "single") as single:
        enrol(single, 1, count=1)
        assert one(single, genuine(1, 9), "c-1").verdict == "match"
        assert one(single, genuine(21, 0), "c-1").verdict == "suspect"
        assert one(desk, forged(1), "c-1").log10_lr < one(single, forged(1), "c-1").log10_lr < 1


def test_a_claim_does_not_depend_on_who_else_is_enrolled(desk):
    before = one(desk, genuine(1, 9), "c-1").log10_lr
    desk.people.remove("c-2")
    enrol(desk, 7, count=2)
    assert one(desk, genuine(1, 9), "c-1").log10_lr == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize("claim", ["c-1", None])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_crop_may_be_any_way_up(desk, turns, claim):
    assert one(desk, saved(np.rot90(Signer(1).sign(9), turns)), claim).verdict == "match"


@pytest.mark.parametrize("tag", [72, 150, 200, 600])
def test_a_wrong_dpi_tag_on_a_crop_changes_no_verdict(desk, tag):
    assert one(desk, saved(Signer(1).sign(9), tag), "c-1").verdict == "match"
    assert one(desk, saved(Signer(1).forge(0), tag), "c-1").verdict == "suspect"


def test_another_pen_still_matches(desk):
    marker = cv2.erode(Signer(1).sign(9), np.ones((4, 4), np.uint8))
    assert one(desk, saved(marker // 2 + 110, file_format="JPEG", quality=70), "c-1").verdict == "match"


@pytest.mark.parametrize(("angle", "zoom"), [(0, 1), (6, 0.8), (-4, 1.25)])
def test_a_pasted_reference_goes_to_review(desk, angle, zoom):
    original = np.pad(Signer(1).sign(2), 200, constant_values=255)
    turn = cv2.getRotationMatrix2D((original.shape[1] / 2, len(original) / 2), angle, zoom)
    verdict = one(desk, saved(cv2.warpAffine(original, turn, original.shape[::-1], borderValue=255)), "c-1")
    assert verdict.verdict == "review"
    assert "copy" in verdict.reason


def test_the_clerks_signature_is_set_aside(desk):
    clerk = Signer(4).sign(9)
    both = one(desk, sheet(Signer(1).sign(9), clerk), "c-1")
    assert (both.verdict, len(both.regions)) == ("match", 2)
    assert one(desk, sheet(Signer(1).forge(0), clerk), "c-1").verdict == "suspect"
    assert one(desk, sheet(None, clerk), "c-1").verdict == "missing"
    assert one(desk, sheet(None, clerk)).verdict == "missing"
    assert one(desk, genuine(4, 9), "c-4").verdict == "match"


def test_other_parties_signatures_count_neither_way(desk):
    alone = one(desk, saved(a4_with(Signer(2).sign(9))), "c-2")
    among = one(desk, saved(a4_with(Signer(2).sign(9), Signer(3).sign(9), Signer(7).sign(0))), "c-2")
    assert (among.verdict, len(among.regions)) == ("match", 3)
    assert among.log10_lr == pytest.approx(alone.log10_lr, abs=0.15)


def test_only_the_zone_counts(desk):
    with Inkgate(desk.database.folder, [CUSTOMER_ZONE]) as zoned:
        assert one(zoned, sheet(Signer(1).sign(9), Signer(20).sign(0)), "c-1").verdict == "match"
        assert one(zoned, sheet(None, Signer(1).sign(9)), "c-1").verdict == "missing"


def test_an_account_needs_enough_different_signers(desk):
    desk.people.set_account("a-1", ["c-1", "c-2", "c-3"], required=2)
    first, second = Signer(1).sign(9), Signer(2).sign(9)
    both = one(desk, sheet(first, second), "a-1")
    assert (both.verdict, both.signers.signed, both.signers.required) == ("match", ["c-1", "c-2"], 2)
    assert one(desk, sheet(first, Signer(1).sign(10)), "a-1").verdict == "review"
    assert one(desk, sheet(first, Signer(2).forge(0)), "a-1").verdict == "suspect"
    pages = desk.check(stack(first, second), "a-1")
    assert [(page.verdict, page.document) for page in pages] == [("match", "match")] * 2
    assert deciding_page(pages).signers.signed == ["c-1", "c-2"]
    assert deciding_page(desk.check(stack(first, genuine(2, 0)), "a-1")).verdict == "review"


def test_the_picture_marks_a_forgery_red_and_the_sample_can_be_enrolled(desk):
    honest, false = (next(desk.examine(file, "c-1")) for file in (genuine(1, 9), forged(1)))
    red = [((p[..., 0] > 170) & (p[..., 1] < 90)).sum() for p in (honest.explain(), false.explain())]
    assert red[1] > 3 * red[0] + 100
    desk.people.add("c-1", "signature", honest.sample())
    assert "copy" in one(desk, genuine(1, 9), "c-1").reason


def test_a_new_model_derives_its_templates_from_the_images(desk):
    before = one(desk, genuine(1, 9), "c-1").log10_lr
    desk.database.rows("UPDATE templates SET model = 'older', body = x'00', key = x'00'")
    with Inkgate(desk.database.folder) as upgraded:
        assert one(upgraded, genuine(1, 9), "c-1").log10_lr == pytest.approx(before, abs=0.02)
        assert one(upgraded, genuine(2, 9)).candidates[0].name == "c-2"


def test_a_reference_stays_under_30_kb(desk):
    largest = desk.database.value(
        "SELECT max(length(image) + length(key) + length(body)) FROM refs JOIN templates USING (id)"
    )
    assert largest < 30_000


def test_nobody_is_accused_on_references_that_disagree(desk):
    for picture in (Signer(5).sign(0), Signer(6).sign(0).T):
        assert desk.enroll("c-8", saved(picture))[0].enrolled
    verdict = one(desk, saved(Signer(22).sign(0)[::-1]), "c-8")
    assert (verdict.verdict, "differ widely" in verdict.reason) == ("review", True)


def test_a_writing_that_the_finder_doubts_is_tried_before_anybody_is_accused(desk, monkeypatch):
    def surest_of_the_other(dark):
        seen = segment(dark)
        customer, other = sorted(seen.groups[:2], key=lambda group: group.edges[0])
        return seen._replace(groups=[other._replace(signature=0.95), customer._replace(signature=0.1)])

    monkeypatch.setattr("edge.page.signatures.segment", surest_of_the_other)
    honest, false = (one(desk, sheet(ink, Signer(7).sign(0)), "c-2") for ink in (Signer(2).sign(9), Signer(2).forge(0)))
    assert [(verdict.verdict, len(verdict.regions)) for verdict in (honest, false)] == [("match", 2), ("suspect", 1)]
