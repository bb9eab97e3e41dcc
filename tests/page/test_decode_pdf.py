"""Each kind of PDF must give the picture that a clean scan gives, or be unreadable."""

import io
import zipfile

import numpy as np
import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import Unreadable
from edge.page import limits
from edge.page.decode import each_page, read_pages
from edge.synthetic.strokes import Signer
from tests.support.pdfs import Pdf
from tests.support.scans import encoded, feeder_jpeg, jbig2_pdf, scaled, tinted

_SIGNATURE = Signer(1).sign(0)[:500, :1000]
GREY = np.full((600, 1200), 255, np.uint8)
GREY[50 : 50 + _SIGNATURE.shape[0], 100 : 100 + _SIGNATURE.shape[1]] = _SIGNATURE
WIDTH, HEIGHT = SIZE = 288, 144  # points, at 300 dpi
FILL = f"{WIDTH} 0 0 {HEIGHT} 0 0 cm"
WHOLE = (0, 0, WIDTH, HEIGHT)
CODECS = ["jpeg", "packed jpeg", "flate", "png", "raw", "fax", "jpeg 2000"]


def assert_sharp(data, expected=GREY, dpi=300):
    """The ink is compared by itself: it is too little of the page to show in a mean."""
    (page,) = read_pages(data)
    assert page.grey.shape == expected.shape and page.dpi == pytest.approx(dpi, abs=0.5)
    difference = np.abs(page.grey - expected.astype(int))
    assert difference[expected < 200].mean() < 12 and difference.mean() < 1
    return page


def faults(data):
    return [str(page) if isinstance(page, Unreadable) else None for page in each_page(data)]


def bilevel(grey):
    return np.where(grey < 128, 0, 255).astype(np.uint8)


def pasted_signature(pdf):
    """Black, with the signature as its soft mask: what signature pads write."""
    return pdf.image(np.zeros_like(GREY), SMask=pdf.image(255 - GREY))


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("more", ["", "1 g 0 0 1 1 re f", "BT 3 Tr /F 12 Tf 9 70 Td (recognised text) Tj ET"])
def test_a_scan_is_the_same_whether_it_is_decoded_directly_or_drawn(codec, more):
    pdf = Pdf()
    pdf.scan(SIZE, pdf.image(GREY, codec), more)
    assert_sharp(pdf.saved(), bilevel(GREY) if codec == "fax" else GREY)


@pytest.mark.parametrize("codec", ["jpeg", "flate", "png"])
def test_a_colour_scan_keeps_its_colour(codec):
    pdf = Pdf()
    pdf.scan(SIZE, pdf.image(tinted(GREY), codec))
    (page,) = read_pages(pdf.saved())
    assert np.abs(page.colour - tinted(GREY).astype(int)).mean() < 2


def test_a_turned_cropped_or_mirrored_scan_is_shown_as_a_viewer_shows_it():
    pdf = Pdf()
    page = pdf.scan(SIZE, pdf.image(GREY))
    page.Rotate = 90
    assert_sharp(pdf.saved(), np.rot90(GREY, -1))
    page.Rotate, page.CropBox = 0, (0, 0, WIDTH / 2, HEIGHT)
    assert_sharp(pdf.saved(), GREY[:, :600])
    pdf = Pdf()
    pdf.page(SIZE, f"{WIDTH} 0 0 -{HEIGHT} 0 {HEIGHT} cm /Scan Do", Scan=pdf.image(GREY[::-1]))
    assert_sharp(pdf.saved())


@pytest.mark.parametrize("field_type", ["Sig", "Btn", "Tx"])
@pytest.mark.parametrize("listed", [True, False], ids=["in a form", "split from its form"])
@pytest.mark.filterwarnings("ignore:This document has 1 form widget")
def test_a_signature_in_a_form_field_is_drawn(field_type, listed):
    pdf = Pdf()
    push_button = 1 << 16 if field_type == "Btn" else 0
    appearance = pdf.drawing("/Ink Do", Ink=pasted_signature(pdf))
    pdf.field(pdf.page(SIZE), field_type, "holder", WHOLE, appearance, Ff=push_button)
    if not listed:
        del pdf.pdf.Root.AcroForm
    assert assert_sharp(pdf.saved()).colour is None


def test_an_empty_signature_field_leaves_the_page_white():
    pdf = Pdf()
    pdf.field(pdf.page(SIZE), "Sig", "holder", (20, 20, 200, 100))
    (page,) = read_pages(pdf.saved())
    assert page.grey.min() == 255


@pytest.mark.parametrize("shape", [(144, 288), (1, 1), (2, 3000), (100, 1200)], ids=str)
@pytest.mark.parametrize("way", ["image", "stamp", "field"])
def test_a_signature_stays_sharp_over_a_coarse_or_stretched_background(shape, way):
    pdf = Pdf()
    background = pdf.image(np.full(shape, 255, np.uint8))
    if way == "image":
        pdf.scan(SIZE, background, f"{FILL} /Ink Do", Ink=pasted_signature(pdf))
    elif way == "stamp":
        pdf.annotate(pdf.scan(SIZE, background), "Stamp", WHOLE, pdf.drawing("/Ink Do", Ink=pasted_signature(pdf)))
    else:
        pdf.field(pdf.scan(SIZE, background), "Sig", "a", WHOLE, pdf.drawing("/Ink Do", Ink=pasted_signature(pdf)))
    assert_sharp(pdf.saved())


def test_drawn_strokes_stay_sharp_over_a_coarse_background():
    pdf = Pdf()
    pdf.scan(SIZE, pdf.image(np.full((144, 288), 255, np.uint8)), "20 20 m 60 120 100 0 200 90 c S")
    assert next(read_pages(pdf.saved())).dpi == 300


@pytest.mark.parametrize("more", ["", "BT /F 4 Tf 9 2 Td (Scanned by an app) Tj ET"])
def test_a_coarse_scan_is_not_passed_off_as_a_fine_one(more):
    pdf = Pdf()
    pdf.scan(SIZE, pdf.image(scaled(GREY, 0.25)), more)
    assert next(read_pages(pdf.saved())).dpi == 75


@pytest.mark.parametrize("zoom", [0.01, 0.24, 10])
def test_a_scan_inside_scaled_form_objects(zoom):
    pdf = Pdf()
    inner_size = WIDTH / zoom, HEIGHT / zoom
    content = f"{inner_size[0]} 0 0 {inner_size[1]} 0 0 cm /Scan Do"
    inner = pdf.drawing(content, (0, 0, *inner_size), (zoom * 2, 0, 0, zoom * 2, 0, 0), Scan=pdf.image(scaled(GREY, 2)))
    outer = pdf.drawing("/Inner Do", (0, 0, 2 * WIDTH, 2 * HEIGHT), Inner=inner)
    pdf.page(SIZE, "0.5 0 0 0.5 0 0 cm /Outer Do", Outer=outer)
    assert_sharp(pdf.saved(), scaled(GREY, 2), dpi=600)


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (150, 300)], ids=str)
def test_a_scan_that_is_the_soft_mask_of_a_coarse_image(shape):
    pdf = Pdf()
    pdf.scan(SIZE, pdf.image(np.zeros(shape, np.uint8), SMask=pdf.image(255 - GREY)))
    assert_sharp(pdf.saved())


@pytest.mark.parametrize("way", ["stencil", "mask", "soft mask"])
def test_a_layered_scan_is_drawn_as_finely_as_its_mask(way):
    pdf = Pdf()
    coarse_black = np.zeros((200, 400), np.uint8)
    if way == "stencil":
        ink = pdf.image(GREY, "fax", ImageMask=True)
    elif way == "mask":
        ink = pdf.image(coarse_black, "jpeg", Mask=pdf.image(GREY >= 128, ImageMask=True))
    else:
        ink = pdf.image(coarse_black, "jpeg", SMask=pdf.image(GREY < 128))
    pdf.scan(SIZE, pdf.image(np.full((200, 400), 255, np.uint8), "jpeg"), f"{FILL} /Ink Do", Ink=ink)
    assert_sharp(pdf.saved(), bilevel(GREY))


@pytest.mark.parametrize("before", [b"", b"\xef\xbb\xbf\r\n", b"\0" * 128, b"Received: by mail\r\n" * 500], ids=len)
@pytest.mark.parametrize("after", [b"", b"\0" * 200_000, b"\r\n--boundary--\r\n"], ids=len)
def test_bytes_around_a_pdf_are_passed_over(before, after):
    pdf = Pdf()
    pdf.scan(SIZE, pdf.image(GREY))
    assert_sharp(before + pdf.saved(object_stream_mode=pikepdf.ObjectStreamMode.generate) + after)


def test_half_a_pdf_filled_up_with_zeros_is_truncated():
    data = encoded(GREY, "PDF")
    assert faults(data[: len(data) // 2].ljust(len(data), b"\0")) == ["The PDF is truncated"]


def test_an_archive_of_pdfs_is_not_taken_for_one_of_them():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("a.pdf", encoded(GREY, "PDF"))
    assert "not a PDF" in faults(archive.getvalue())[0]


def test_a_pdf_that_only_forbids_editing_is_read():
    pdf = Pdf()
    pdf.scan(SIZE, pdf.image(GREY, "jpeg"))
    assert_sharp(pdf.saved(encryption=pikepdf.Encryption(owner="secret", user="")))


@pytest.mark.parametrize("more", ["", "1 g 0 0 1 1 re f"])
def test_a_feeders_jpeg_inside_a_pdf(more):
    pdf = Pdf()
    image = pdf.image(GREY, "jpeg")
    image.write(feeder_jpeg(GREY, 65535), filter=pikepdf.Name.DCTDecode)
    pdf.scan(SIZE, image, more)
    assert_sharp(pdf.saved())


def damage(image, how):
    data = bytearray(image.read_raw_bytes())
    middle = len(data) // 2
    if how == "cut":
        del data[middle:]
    elif how == "header":
        data[:40] = bytes(40)
    else:
        data[middle : middle + 600] = bytes(600) if how == "zeros" else np.random.default_rng(0).bytes(600)
    image.write(bytes(data), filter=image.get("/Filter"), decode_parms=image.get("/DecodeParms"), type_check=False)


DETECTED = [(codec, how) for codec in [*CODECS[:4], "fax"] for how in ("cut", "header", "zeros", "noise")]


@pytest.mark.parametrize(("codec", "how"), [*DETECTED, ("raw", "cut"), ("jpeg 2000", "cut"), ("jpeg 2000", "header")])
def test_a_damaged_image_makes_its_page_unreadable(codec, how):
    pdf = Pdf()
    damaged = pdf.image(GREY, codec)
    damage(damaged, how)
    pdf.scan(SIZE, damaged)
    pdf.page(SIZE, f"{FILL} /Inner Do", Inner=pdf.drawing("/Scan Do", Scan=damaged))
    pdf.scan(SIZE, pdf.image(np.zeros((2, 2), np.uint8), SMask=damaged))
    pdf.field(pdf.page(SIZE), "Sig", "holder", WHOLE, pdf.drawing("/Ink Do", Ink=damaged))
    pdf.scan(SIZE, pdf.image(GREY, codec))
    *broken, whole = faults(pdf.saved())
    assert all("damaged" in str(fault) for fault in broken) and whole is None


def test_a_jbig2_image_with_a_damaged_header_is_unreadable():
    with pikepdf.open(io.BytesIO(jbig2_pdf(GREY))) as opened:
        pdf = Pdf()
        image = pdf.pdf.copy_foreign(opened.pages[0].Resources.XObject.I)
        damage(image, "header")
        pdf.scan(SIZE, image)
        assert "damaged" in faults(pdf.saved())[0]


@given(st.integers(0, 10**6), st.binary(min_size=1, max_size=30))
def test_slight_damage_to_a_jpeg_never_erases_the_ink_unnoticed(place, noise):
    pdf = Pdf()
    image = pdf.image(GREY, "jpeg")
    data = bytearray(image.read_raw_bytes())
    start = 400 + place % (len(data) // 3)
    data[start : start + len(noise)] = noise
    image.write(bytes(data), filter=pikepdf.Name.DCTDecode)
    pdf.scan(SIZE, image)
    (page,) = each_page(pdf.saved())
    if not isinstance(page, Unreadable):
        assert page.grey[200:].min() < GREY.min() + 50


def test_a_sheet_that_ends_before_its_announced_height_is_no_damage():
    pdf = Pdf()
    image = pdf.image(GREY, "fax")
    image.Height = 900
    pdf.scan((WIDTH, 216), image)
    (page,) = read_pages(pdf.saved())
    assert np.array_equal(page.grey[:600], bilevel(GREY))


@pytest.mark.parametrize("shape", [(1, 4), (7, 10), (17, 20)], ids=str)
@pytest.mark.parametrize("quality", [1, 75, 100])
def test_a_small_or_rough_jpeg_is_no_damage(shape, quality):
    pixels = np.where(np.random.default_rng(0).random(shape) < 0.3, 0, 255).astype(np.uint8)
    assert faults(encoded(pixels, "PDF", quality=quality)) == [None]


def test_unusual_names_and_empty_streams_are_no_damage():
    pdf = Pdf()
    page = pdf.page(SIZE, f"{FILL} /Bild#20#E4 Do")
    page.Resources.XObject[pikepdf.Object.parse(b"/Bild#20#E4")] = pdf.image(GREY)
    page.Contents = [page.Contents, pdf.pdf.make_stream(b"", Filter=pikepdf.Name.FlateDecode)]
    assert_sharp(pdf.saved())


def test_a_jpeg_larger_than_its_pdf_says_is_held_to_the_limit():
    data = encoded(GREY, "PDF")
    at = data.index(b"\xff\xc0") + 5
    assert "limit" in faults(data[:at] + (20_000).to_bytes(2) * 2 + data[at + 4 :])[0]


def test_an_image_that_is_missing_makes_its_page_unreadable():
    pdf = Pdf()
    pdf.page(SIZE, f"{FILL} /Scan Do")
    assert "missing" in faults(pdf.saved())[0]


def test_a_damaged_image_counts_only_on_the_page_that_draws_it():
    pdf = Pdf()
    damaged = pdf.image(GREY)
    damage(damaged, "cut")
    pdf.scan(SIZE, pdf.image(GREY), Unused=damaged)
    assert faults(pdf.saved()) == [None]


@pytest.mark.parametrize("way", ["long", "many", "nested", "annotation", "endless"])
def test_millions_of_marks_are_refused_before_pdfium_loads_them(way, monkeypatch):
    pdf = Pdf()
    mark = "1 1 1 1 re f\n"
    nested = pdf.drawing("/Inner Do " * 150, Inner=pdf.drawing("/Inner Do " * 150, Inner=pdf.drawing(mark * 150)))
    if way in ("long", "many"):
        pdf.page(SIZE, mark * (3_000_000 if way == "long" else limits.MAX_MARKS + 1))
    elif way == "annotation":
        pdf.annotate(pdf.page(SIZE), "Stamp", WHOLE, nested)
    else:
        if way == "endless":
            nested = pdf.drawing("/Inner Do")
            nested.Resources.XObject.Inner = nested
        pdf.page(SIZE, "/Inner Do", Inner=nested)
    monkeypatch.setattr("pypdfium2.PdfDocument.get_page", lambda *_: pytest.fail("The page was loaded"))
    assert "limit" in faults(pdf.saved())[0]


def test_a_busy_drawing_below_the_limit_is_drawn():
    pdf = Pdf()
    pdf.page(SIZE, "1 1 1 1 re f\n" * 20_000)
    assert next(read_pages(pdf.saved())).grey.min() == 0
