import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest

from edge.api import Inkgate
from edge.judges.banknote import learnt
from edge.judges.banknote.note import Note
from edge.judges.banknote.practice import exercises
from edge.judges.banknote.wear import worn
from tests.support.notes import bed, design, jpeg, photo

VALUES = {"10 marks": (1, 10), "20 marks": (1, 20), "50 marks": (1, 50), "10 crowns": (2, 10)}


def note(value, back=False, seed=99):
    return photo(design(*VALUES[value], back), seed)


def enrol(desk, value, picture):
    (result,) = desk.enroll(value, jpeg(picture), "banknote")
    return result


def check(desk, picture, claim=None):
    (verdict,) = desk.check(jpeg(picture), claim, "banknote")
    return verdict


def named(verdict):
    return verdict.candidates[0].name if verdict.verdict == "match" else verdict.verdict


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with Inkgate(tmp_path_factory.mktemp("notes")) as desk:
        for number, value in enumerate(VALUES):
            for seed in range(4):
                assert enrol(desk, value, note(value, seed % 2 == 1, 10 * number + seed)).enrolled
        yield desk


@pytest.fixture
def empty(tmp_path):
    with Inkgate(tmp_path / "data") as desk:
        yield desk


@pytest.mark.parametrize("back", [False, True])
@pytest.mark.parametrize("value", VALUES)
def test_either_side_of_two_currencies_is_named(desk, value, back):
    verdict = check(desk, note(value, back))
    assert named(verdict) == value
    assert 1 <= verdict.log10_lr == verdict.candidates[0].log10_lr < 4


@pytest.mark.parametrize(
    ("angle", "place", "ground"),
    [(0, (0, 0), 246), (90, (1, 1), 255), (180, (0.5, 0.4), 20), (37, (0.1, 0.9), 246), (-115, (1, 0), 130)],
)
def test_anywhere_on_the_bed_at_any_angle(desk, angle, place, ground):
    page = bed((note("20 marks"), angle, place), ground=ground)
    verdict = check(desk, page)
    assert named(verdict) == "20 marks"
    (region,) = verdict.regions
    assert region.box == pytest.approx(cv2.boundingRect((page != ground).any(axis=2).astype(np.uint8)), abs=25)


def test_region_is_in_the_pixels_of_a_large_file(desk):
    verdict = check(desk, bed((note("20 marks"), 0, (1, 1)), dpi=300))
    assert named(verdict) == "20 marks"
    assert verdict.regions[0].box == pytest.approx((711, 2657, 1770, 850), abs=60)


@pytest.mark.parametrize("turns", [1, 2])
def test_a_tight_crop_turned(desk, turns):
    assert named(check(desk, np.rot90(note("50 marks"), turns))) == "50 marks"


def test_a_grey_scan(desk):
    assert named(check(desk, cv2.cvtColor(bed((note("50 marks"), 12, (0.5, 0.5))), cv2.COLOR_RGB2GRAY))) == "50 marks"


def test_a_photo_on_a_busy_table(desk):
    table = cv2.resize(np.random.default_rng(0).integers(60, 160, (12, 60, 3), np.uint8), (900, 680))
    table[300:550, 200:720] = note("10 crowns")
    assert named(check(desk, table)) == "10 crowns"


def test_worn_torn_and_taped(desk):
    damaged = note("10 marks").copy()
    damaged[:, 250:295] = 200
    cv2.fillConvexPoly(damaged, np.array([(520, 0), (400, 0), (520, 130)]), (246, 246, 246))
    assert named(check(desk, bed((damaged, 20, (0.5, 0.5))))) == "10 marks"
    assert named(check(desk, worn(note("10 marks"), np.random.default_rng(1)))) == "10 marks"


def test_the_part_that_all_values_share_is_never_named(desk):
    scrap = note("10 marks").copy()
    scrap[:, 210:] = scrap[:65] = 246
    assert check(desk, bed((scrap, 0, (0.5, 0.5)))).verdict == "review"


@pytest.mark.parametrize("back", [False, True])
def test_another_currency_is_unknown(desk, back):
    assert check(desk, photo(design(3, 10, back), 0)).verdict == "unknown"


def test_a_value_of_the_series_that_was_not_enrolled_is_doubted(desk):
    assert check(desk, photo(design(1, 70), 0)).verdict == "review"


def test_paper_is_unknown(desk):
    letter = bed().copy()
    for row in range(200, 900, 28):
        cv2.putText(letter, "Please add one keyholder to the account", (90, row), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 0)
    assert check(desk, letter).verdict == "unknown"
    letter[260:] = 246
    assert check(desk, letter).verdict == "unknown"
    assert check(desk, bed((np.full((250, 520, 3), 250, np.uint8), 30, (0.5, 0.5)), ground=20)).verdict == "unknown"


@pytest.mark.parametrize("ground", [255, 235, 15])
def test_a_blank_bed_with_dust_and_a_shadow_is_missing(desk, ground):
    page = (bed(ground=ground) + np.random.default_rng(0).normal(0, 3, (1169, 827, 1))).clip(0, 255).astype(np.uint8)
    page[:, :8], page[400:404, 300:305] = 90, 120
    verdict = check(desk, page, "10 marks")
    assert (verdict.verdict, verdict.log10_lr, verdict.regions) == ("missing", None, [])


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 20), (17, 17), (40, 40), (60, 3000)])
def test_odd_sizes_get_a_verdict(desk, shape):
    noise = np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8)
    assert check(desk, noise).verdict in ("missing", "unknown")
    assert not enrol(desk, "10 marks", noise).enrolled


def test_a_claim_matches_only_its_own_value(desk):
    assert check(desk, note("10 marks"), "10 marks").verdict == "match"
    for claim in ("20 marks", "10 crowns"):
        wrong = check(desk, note("10 marks"), claim)
        assert (wrong.verdict, wrong.reason) == ("suspect", f"The note is 10 marks, not {claim}")
        assert wrong.log10_lr < 0
    assert check(desk, note("10 marks"), "7 marks").verdict == "unknown"


def test_several_notes_match_only_if_all_are_one_value(desk):
    first = (note("10 marks"), 5, (0.2, 0.1))
    same = check(desk, bed(first, (note("10 marks", True), 170, (0.7, 0.8))))
    assert (named(same), len(same.regions)) == ("10 marks", 2)
    for other in (note("50 marks"), design(3, 10)):
        assert check(desk, bed(first, (other, 170, (0.7, 0.8))), "10 marks").verdict == "review"


def test_explanation_and_sample(desk, empty):
    (judgement,) = desk.examine(jpeg(bed((note("50 marks"), 200, (0.5, 0.5)))), None, "banknote")
    picture = judgement.explain()
    assert picture.dtype == np.uint8 and picture.shape[1] > 700 and picture.shape[2] == 3
    empty.people.add("fifty", "banknote", judgement.sample())
    assert named(check(empty, note("50 marks", seed=5))) == "fifty"


def test_a_reference_is_small(desk):
    judge = desk.judge("banknote")
    for reference in desk.people.references("10 marks"):
        assert len(reference.image) + len(judge.template(reference.image).body) < 30_000


def test_practice_leaves_each_note_out_of_its_own_gallery(desk):
    album = learnt.NoteLearner(desk.judge("banknote").gallery).current().album
    for comparisons, _ in exercises(album, 6, np.random.default_rng(0)):
        assert all(comparison.alignment.inliers < 250 for comparison in comparisons)
    assert album.compare(album.load_note(0))[0].alignment.inliers > 250


def test_one_photo_of_one_value_and_then_changes_from_elsewhere(empty):
    assert check(empty, note("10 marks")).reason == "No banknotes are enrolled"
    assert enrol(empty, "10 marks", bed((note("10 marks", seed=1), 60, (0.3, 0.3)))).enrolled
    assert named(check(empty, note("10 marks"))) == "10 marks"
    assert check(empty, note("20 marks")).verdict == "review"
    with Inkgate(empty.database.folder) as other:
        other.people.add("20 marks", "banknote", Note.from_file(jpeg(note("20 marks", seed=2))).to_file())
        other.people.add("broken", "banknote", b"not an image")
        assert named(check(empty, note("20 marks"))) == "20 marks"
        other.people.remove("10 marks")
        assert "10 marks" not in [candidate.name for candidate in check(empty, note("10 marks")).candidates]
        other.people.remove("20 marks")
        assert check(empty, note("20 marks")).verdict == "unknown"


def test_what_was_learnt_is_kept_until_the_recipe_changes(empty, monkeypatch):
    enrol(empty, "10 marks", note("10 marks", seed=1))
    lessons, shares, learn = [], [], learnt.learn_decision
    monkeypatch.setattr(learnt, "learn_decision", lambda *given: lessons.append(1) or learn(*given))
    empty.judge("banknote").finish_enrolment(shares.append)
    for recipe, expected in ((learnt.RECIPE, 1), ("later", 2)):
        monkeypatch.setattr(learnt, "RECIPE", recipe)
        with Inkgate(empty.database.folder) as again:
            assert named(check(again, note("10 marks"))) == "10 marks"
        assert len(lessons) == expected
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (bed(), "blank"),
        (design(1, 10)[:, :260], "not shaped like a note"),
        (cv2.resize(design(1, 10), (104, 50)), "higher resolution"),
        (bed((np.full((250, 520, 3), 250, np.uint8), 30, (0.5, 0.5)), ground=20), "too little print"),
    ],
)
def test_what_cannot_be_a_reference_is_refused(empty, picture, reason):
    result = enrol(empty, "10", picture)
    assert not result.enrolled and reason in result.reason


def test_the_command_learns_while_checking_in_several_processes_without_scipy_or_torch(empty, tmp_path):
    for seed in range(4):
        enrol(empty, "10 marks", note("10 marks", seed=seed))
    (tmp_path / "note.jpg").write_bytes(jpeg(note("10 marks")))
    plain = "import sys; sys.modules.update(scipy=None, torch=None); from edge.cli.main import main; main()"
    options = ["check", "--kind", "banknote", "--json", "--data", empty.database.folder, *[tmp_path / "note.jpg"] * 8]
    done = subprocess.run([sys.executable, "-c", plain, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert len(lines) == 8 and len(set(lines)) == 1 and json.loads(lines[0])["verdict"] == "match"


def test_a_desk_with_enough_notes_fits_several_rules(desk):
    desk.judge("banknote").finish_enrolment(lambda _: None)
    graph = onnx.load_from_string(desk.database.value("SELECT anfis FROM banknotes_learnt")).graph
    assert next(list(tensor.dims) for tensor in graph.initializer if tensor.name == "centres") == [3, 17]
