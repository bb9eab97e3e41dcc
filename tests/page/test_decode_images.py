"""Image files as feeders, phones, film scanners and signature pads write them."""

import io

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from edge.errors import Unreadable
from edge.page.decode import read_pages
from edge.synthetic.forms import form
from edge.synthetic.strokes import Signer
from tests.support.scans import encoded, feeder_jpeg, heic, scaled, tinted, twelve_bit_tiff

GREY = Signer(1).sign(0)
FORM = scaled(form(GREY, "c-1"), 0.5)


def assert_same(data, expected=GREY):
    (page,) = read_pages(data)
    assert page.grey.shape == expected.shape
    difference = np.abs(page.grey - expected.astype(int))
    assert difference[expected < 200].mean() < 12 and difference.mean() < 3


@pytest.mark.parametrize("announced", [0, 65535, 4200, 16])
@pytest.mark.parametrize("colour", [False, True])
def test_a_jpeg_whose_height_follows_the_data(announced, colour):
    assert_same(feeder_jpeg(np.dstack([GREY] * 3) if colour else GREY, announced))


def test_a_feeders_jpeg_without_its_end_is_unreadable():
    with pytest.raises(Unreadable):
        list(read_pages(feeder_jpeg(GREY, 4200)[:-500]))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("before", [b"", b"\0" * 16, b"Content-Type: image\r\n\r\n"], ids=len)
def test_bytes_around_an_image_are_passed_over(file_format, before):
    assert_same(before + encoded(GREY, file_format) + bytes(5000))


def test_an_image_that_mentions_pdf_is_still_an_image():
    assert_same(encoded(GREY, "JPEG", comment="made from %PDF-1.4"))


def test_a_preview_inside_another_kind_of_file_is_not_a_page():
    with pytest.raises(Unreadable, match="not a PDF"):
        list(read_pages(b"\xd0\xcf\x11\xe0" + encoded(GREY, "JPEG")))


def test_harmless_quirks_of_a_jpeg_are_accepted():
    data = encoded(GREY, "JPEG")
    assert_same(data[:-2] + bytes(300) + data[-2:])
    assert_same(data.replace(b"JFIF\0\x01", b"JFIF\0\x03"))
    assert_same(data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1))


@pytest.mark.parametrize("kept_end", [0, 2, 2000])
def test_a_jpeg_with_a_hole_of_zeros_is_unreadable(kept_end):
    data = encoded(FORM, "JPEG")
    holed = data[: len(data) // 2].ljust(len(data) - kept_end, b"\0") + data[len(data) - kept_end :]
    with pytest.raises(Unreadable, match="damaged"):
        list(read_pages(holed))


def test_heic_is_read_and_half_of_it_is_not():
    data = heic(GREY, quality=90)
    assert_same(data)
    with pytest.raises(Unreadable, match="truncated"):
        list(read_pages(data[: len(data) // 2]))


def test_heic_is_turned_once():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert_same(heic(np.rot90(GREY), quality=90, exif=exif.tobytes()))


def test_of_a_heic_burst_the_primary_picture_counts():
    burst = pillow_heif.from_pillow(Image.new("RGB", (64, 64), "white"))
    burst.add_from_pillow(Image.fromarray(GREY).convert("RGB"))
    out = io.BytesIO()
    burst.save(out, primary_index=1, quality=90, enc_params={"preset": "ultrafast"})
    assert_same(out.getvalue())


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "PPM"])
def test_deep_grey_in_16_bits(bits, file_format):
    assert_same(encoded((GREY * ((2**bits - 1) / 255)).astype(np.uint16), file_format))


def test_other_kinds_of_deep_grey():
    height, width = GREY.shape
    assert_same(twelve_bit_tiff(GREY))
    assert_same(b"P5 %d %d 4095\n" % (width, height) + (GREY.astype(np.uint16) * 16).astype(">u2").tobytes())
    assert_same(encoded(Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")), "TIFF"))
    assert_same(encoded(GREY.astype(np.float32) / 255, "TIFF"))
    assert_same(encoded(GREY.astype(np.float32), "TIFF"))


def test_a_blank_16_bit_sheet_where_zero_is_white():
    data = encoded(np.zeros((40, 40), np.uint16), "TIFF")
    black_is_zero = b"\x06\x01\x03\0\x01\0\0\0\x01\0"
    (page,) = read_pages(data.replace(black_is_zero, black_is_zero[:-2] + b"\0\0"))
    assert page.grey.min() == 255


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "PDF"])
@pytest.mark.parametrize("grey", [GREY, FORM], ids=["crop", "page"])
def test_white_ink_on_a_dark_ground_is_inverted(grey, file_format):
    assert_same(encoded(255 - grey, file_format), grey)


def test_pale_ink_on_a_coloured_dark_ground_is_inverted():
    (page,) = read_pages(encoded(255 - tinted(GREY)))
    assert np.array_equal(page.colour, tinted(GREY))


@pytest.mark.parametrize("channels", [1, 3])
def test_white_ink_on_a_transparent_ground(channels):
    assert_same(encoded(np.dstack([np.full_like(GREY, 255)] * channels + [255 - GREY])))


def test_a_blank_sheet_with_transparent_corners_stays_blank():
    sheet = np.full((200, 300, 4), 255, np.uint8)
    sheet[:20, :20, 3] = 0
    assert next(read_pages(encoded(sheet))).grey.min() == 255


@pytest.mark.parametrize("zoom", [0.15, 0.5])
@pytest.mark.parametrize("grain", [0, 25])
def test_a_slip_on_a_dark_desk_is_not_inverted(zoom, grain):
    streaks = cv2.resize(np.random.default_rng(0).normal(50, grain, (400, 12)), (2000, 1500))
    desk = streaks.clip(0, 255).astype(np.uint8)
    slip = scaled(FORM, zoom)
    desk[300 : 300 + slip.shape[0], 600 : 600 + slip.shape[1]] = slip
    assert np.array_equal(next(read_pages(encoded(desk))).grey, desk)


def test_a_dim_or_failed_scan_is_not_inverted():
    dusty = np.zeros((1500, 1000), np.uint8)
    dusty[100::200, 100::200] = 255
    dusty[:, :8] = 255
    for dark in (FORM // 3, dusty):
        assert np.array_equal(next(read_pages(encoded(dark))).grey, dark)
