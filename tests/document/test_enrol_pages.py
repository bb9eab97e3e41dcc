"""Enrolment from cards, identity cards and photographs."""

import json

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.config import Config, FolderConfig
from edge.daemon.doctor import examine_desk
from edge.features.ink import coverage
from edge.page.reference import from_image, to_image
from edge.synthetic.forms import form
from edge.synthetic.strokes import Signer
from tests.support.command import inkgate
from tests.support.paper import photographed, put, wood
from tests.support.scans import encoded, likeness, scaled


def card(signatures):
    page = np.full((3508, 2480), 250, np.uint8)
    for number, signature in enumerate(signatures):
        x, y = 100 + number % 2 * 1140, 300 + number // 2 * 700
        cv2.rectangle(page, (x, y), (x + 1140, y + 700), 0, 6)
        put(page, signature, x + 50, y + 180)
    return page


def identity_card(signature):
    image = Image.new("L", (1012, 638), 232)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 1012, 100), 50)
    pen.text((30, 20), "SAMPLE IDENTITY CARD", 255, ImageFont.load_default(56))
    pen.rectangle((40, 130, 320, 430), 160)
    pen.ellipse((100, 160, 260, 350), 110)
    for line, words in enumerate(["No. 0000-1042", "Expires 01/2030", "Holder c-9"]):
        pen.text((380, 140 + 60 * line), words, 0, ImageFont.load_default(38))
    return put(np.array(image), scaled(signature, 0.55), 420, 400)


def stored(desk, name):
    return [from_image(reference.image)[0] for reference in desk.people.references(name)]


def test_a_card_gives_all_its_signatures(desk):
    signatures = [Signer(9).sign(attempt) for attempt in range(8)]
    [result] = desk.enroll("c-9", encoded(card(signatures)))
    assert result.reason.startswith("Added 8")
    assert min(likeness(ink, signatures[0]) for ink in stored(desk, "c-9")) > 0.5


def test_an_identity_card_gives_its_signature_and_a_strangers_card_does_not_match(desk):
    desk.enroll("c-9", encoded(identity_card(Signer(9).sign(0))))
    [ink] = stored(desk, "c-9")
    assert likeness(ink, Signer(9).sign(0)) > 0.9
    assert desk.check(encoded(identity_card(Signer(8).sign(0))), "c-9")[0].verdict in ("suspect", "review")


def test_photographs_of_slips_give_the_ink_and_not_the_desk(desk):
    def photo(signature):
        return encoded(photographed(put(np.full((960, 1600), 255, np.uint8), signature, 300, 330), 2), "JPEG", None)

    for attempt in range(3):
        desk.enroll("c-9", photo(Signer(9).sign(attempt)))
        assert likeness(stored(desk, "c-9")[attempt], Signer(9).sign(attempt)) > 0.85
    assert desk.check(photo(np.full((9, 9), 255, np.uint8)), "c-9")[0].verdict == "missing"


def test_two_signers_are_refused_until_somebody_previews_and_picks(desk, tmp_path):
    sheet, picture = tmp_path / "sheet.png", tmp_path / "preview.png"
    sheet.write_bytes(encoded(form(Signer(8).sign(0), clerk=Signer(9).sign(0))))
    data = desk.database.folder
    refused = inkgate("enroll", "c-9", sheet, "--json", "--data", data)
    assert "--pick" in json.loads(refused.stdout)["reason"]

    previewed = inkgate("enroll", "c-9", sheet, "--pick", "2", "--preview", picture, "--data", data)
    assert (previewed.returncode, stored(desk, "c-9")) == (0, [])
    assert Image.open(picture).width > 900  # the page, and a reference beside it

    assert inkgate("enroll", "c-9", sheet, "--pick", "2", "--data", data).returncode == 0
    [ink] = stored(desk, "c-9")
    assert likeness(ink, Signer(9).sign(0)) > 0.9
    assert not desk.enroll("c-9", sheet, pick=[3])[0].enrolled
    other_sheet = encoded(form(Signer(8).sign(1), clerk=Signer(9).sign(1)))
    assert desk.enroll("c-8", other_sheet, take_all=True)[0].reason.startswith("Added 2")

    picture.unlink()
    assert inkgate("people", "show", "c-8", "--out", picture, "--data", data).returncode == 0
    assert np.asarray(Image.open(picture)).min() == 0


def test_stored_references_that_are_no_signatures_are_reported_and_never_match(desk, tmp_path):
    header = 255 - identity_card(Signer(9).sign(0))[:100]
    for name, grey in (("header", header), ("grain", cv2.normalize(wood(400, 900), None, 0, 255, cv2.NORM_MINMAX))):
        desk.people.add(name, "signature", to_image(coverage(grey), 300))
        assert desk.judge("signature").scorer.enrolled(name) is None
        assert desk.check(encoded(Signer(9).sign(0)), name)[0].verdict == "unknown"
    config = Config(data=desk.database.folder, folder=FolderConfig(path=tmp_path / "inbox"))
    [result] = [result for result in examine_desk(config) if result.check == "references"]
    assert result.result == "warn"
    assert ("of header" in result.detail, "of grain" in result.detail, "of c-" in result.detail) == (True, True, False)
