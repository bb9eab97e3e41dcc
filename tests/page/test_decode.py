import io
import os
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from functools import partial

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from edge.errors import Unreadable
from edge.page import decode, limits
from edge.page.decode import each_page, read_pages
from edge.page.files import bands
from edge.synthetic.strokes import Signer
from tests.support.scans import ENCODINGS, blank_pdf, encoded, scaled, tinted, with_exif

GREY = Signer(1).sign(0)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")


def only(data):
    (page,) = read_pages(data)
    return page


def refusal(source):
    with pytest.raises(Unreadable) as caught:
        list(read_pages(source))
    return str(caught.value)


def stack(file_format, count=3):
    first, *rest = (Image.fromarray(GREY // 4 + 60 * (number % 4)) for number in range(count))
    return encoded(first, file_format, save_all=True, append_images=rest)


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_picture(name):
    page = only(ENCODINGS[name](GREY))
    assert page.grey.shape == GREY.shape and page.grey.dtype == np.uint8
    expected = (GREY >= 128) * 255 if name in ("bilevel tiff", "ccitt pdf", "jbig2 pdf") else GREY.astype(int)
    assert np.abs(page.grey - expected).mean() < 3
    assert page.dpi == (None if name in ("webp", "16-bit pgm") else pytest.approx(300, abs=0.5))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientation_is_obeyed(orientation, file_format):
    page = only(with_exif(GREY, orientation, file_format))
    assert np.abs(page.grey - GREY.astype(int)).mean() < 3
    assert page.zoom == (1, 1)


def test_fax_pixels_become_square_and_boxes_map_back():
    page = only(encoded(np.full((98, 204), 255, np.uint8), "TIFF", (204, 98)))
    assert (page.grey.shape, page.dpi) == ((204, 204), 204)
    assert page.in_file((0, 102, 204, 102)) == (0, 49, 204, 49)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "PDF"])
def test_colour_is_kept(file_format):
    assert only(encoded(tinted(GREY), file_format)).colour[2, 2] == pytest.approx([244, 234, 203], abs=3)


@pytest.mark.parametrize("file_format", ["TIFF", "PDF"])
def test_pages_come_in_order(file_format):
    pages = list(read_pages(stack(file_format)))
    assert [(page.number, round(page.grey[2, 2] / 60)) for page in pages] == [(1, 1), (2, 2), (3, 3)]


def heic(colour):
    out = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(colour)).save(out)
    return out.getvalue()


NOISE = np.random.default_rng(0).integers(0, 9, (1301, 203, 4)).cumsum(0).astype(np.uint8)
COLOUR = np.ascontiguousarray(NOISE[..., :3])
LARGE_SCANS = {
    **{name: partial(encoded, COLOUR, name) for name in ("PNG", "PPM", "BMP", "TIFF", "WEBP")},
    **{name: partial(encoded, COLOUR, "TIFF", compression=name) for name in ("tiff_lzw", "packbits", "jpeg")},
    "one strip": partial(encoded, COLOUR, "TIFF", compression="tiff_adobe_deflate", strip_size=2**30),
    "heic": partial(heic, COLOUR),
    "16 bits": lambda: cv2.imencode(".png", COLOUR.astype(np.uint16) * 257)[1].tobytes(),
    "alpha": partial(encoded, NOISE, "PNG"),
    "grey and alpha": partial(encoded, NOISE[..., :2], "PNG"),
    "a clear colour": partial(encoded, COLOUR, "PNG", transparency=tuple(COLOUR[600, 7].tolist())),
    "cmyk": partial(encoded, Image.fromarray(COLOUR).convert("CMYK"), "TIFF"),
    "turned": partial(encoded, COLOUR, "TIFF", compression="tiff_lzw", tiffinfo={ExifTags.Base.Orientation: 6}),
    "two pages": partial(encoded, COLOUR, "TIFF", save_all=True, append_images=[Image.fromarray(~COLOUR)]),
    "behind a preamble": lambda: b"Subject: scan\n\n" + encoded(COLOUR, "PNG"),
}


@pytest.mark.parametrize("name", LARGE_SCANS)
def test_a_large_scan_is_the_same_in_bands_as_whole(name, monkeypatch):
    data = LARGE_SCANS[name]()
    whole = list(read_pages(data))
    monkeypatch.setattr(limits, "MOST_WHOLE_PIXELS", 1)
    monkeypatch.setattr(bands, "_cut_from_whole", None)
    for expected, page in zip(whole, read_pages(data), strict=True):
        assert np.array_equal(page.grey, expected.grey)
        assert np.array_equal(page.colour, expected.colour)
        assert (page.dpi, page.zoom) == (expected.dpi, expected.zoom)
    assert "truncated" in refusal(data[: len(data) * 3 // 4])


@pytest.mark.parametrize("name", ["PNG", "tiff_lzw", "one strip"])
def test_damage_in_the_middle_of_a_large_scan_is_unreadable(name, monkeypatch):
    monkeypatch.setattr(limits, "MOST_WHOLE_PIXELS", 1)
    data = bytearray(LARGE_SCANS[name]())
    middle = len(data) // 2
    data[middle : middle + 400] = b"\xff" * 400
    assert "damaged" in refusal(bytes(data))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "PDF"])
def test_600_dpi_colour_is_halved_within_the_memory_of_a_desk(file_format, tmp_path):
    (tmp_path / "scan").write_bytes(encoded(Image.new("RGB", (4960, 7016), "ivory"), file_format, 600))
    script = """
import re, sys, pathlib, edge.page.files.pdf.pages
from edge.page.decode import read_pages
peak = lambda: int(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) // 1024
before, (page,) = peak(), read_pages(sys.argv[1])
print(*page.grey.shape, round(page.dpi), round(page.zoom[0]), peak() - before)
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "scan"], capture_output=True, check=True)
    *facts, megabytes = map(int, done.stdout.split())
    assert facts == [3508, 2480, 300, 2]
    assert megabytes < 100


@pytest.mark.parametrize("name", ENCODINGS)
def test_half_a_file_is_unreadable(name):
    data = ENCODINGS[name](GREY)
    assert "truncated" in refusal(data[: len(data) // 2])


@pytest.mark.parametrize("compression", [None, "group4"])
def test_a_stack_cut_anywhere_never_passes_for_a_shorter_one(compression):
    page = Image.fromarray(np.eye(24, dtype=bool))
    data = encoded(page, "TIFF", save_all=True, append_images=[page] * 2, compression=compression)
    for length in range(1, len(data), 3):
        with suppress(Unreadable):
            assert [np.trace(page.grey) for page in read_pages(data[:length])] == [24 * 255] * 3


def test_the_cause_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    assert "does not exist" in refusal(tmp_path / "absent.png")
    assert "not a regular file" in refusal(tmp_path)
    assert "not a regular file" in refusal(tmp_path / "pipe.png")
    assert "empty" in refusal(b"")
    assert "not a PDF, PNG" in refusal(b"<html>Please log in</html>")
    assert "damaged" in refusal(b"%PDF-1.4\nnothing\n%%EOF")
    lock = b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>" % (b"11" * 32, b"22" * 32)
    assert "encrypted" in refusal(blank_pdf(trailer=lock))


@pytest.mark.parametrize("size", [(8000, 8000), (60_000, 60_000), (40_000, 10)])
def test_too_many_pixels_are_refused_from_the_header(size):
    data, header = encoded(GREY), b"IHDR" + struct.pack(">II5B", *size, 8, 0, 0, 0, 0)
    assert "limit" in refusal(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_too_many_pages_and_bytes_are_refused(monkeypatch):
    assert len(list(read_pages(blank_pdf(200)))) == 200
    assert "500 pages" in refusal(blank_pdf(501))
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    assert "2 pages" in refusal(stack("TIFF")) and "2 pages" in refusal(stack("TIFF", 7))
    monkeypatch.setattr(decode, "MAX_BYTES", 100)
    assert "limit" in refusal(encoded(GREY))


@pytest.mark.parametrize("file_format", ["TIFF", "PDF"])
def test_a_refused_page_does_not_hide_the_pages_after_it(file_format):
    too_long = Image.new("L", (limits.MAX_SIDE + 1, 8), 255)
    data = encoded(GREY, file_format, save_all=True, append_images=[too_long, Image.fromarray(GREY)])
    first, refused, last = each_page(data)
    assert isinstance(refused, Unreadable) and "limit" in str(refused)
    assert (first.number, last.number) == (1, 3)
    assert np.array_equal(first.grey, last.grey)


def test_a_damaged_tiff_page_does_not_hide_the_pages_after_it():
    page = Image.fromarray(GREY)
    data = bytearray(encoded(page, "TIFF", save_all=True, append_images=[page] * 2, compression="tiff_adobe_deflate"))
    stored = Image.open(io.BytesIO(data))
    stored.seek(1)
    start = stored.tag_v2[ExifTags.Base.StripOffsets][0]
    data[start : start + 40] = bytes(40)
    first, damaged, last = each_page(bytes(data))
    assert "damaged" in str(damaged)
    assert np.array_equal(first.grey, GREY) and np.array_equal(last.grey, GREY)


def test_a_file_that_cannot_be_read_gives_one_unreadable():
    assert [str(fault) for fault in each_page(b"")] == ["The file is empty"]


def test_a_huge_pdf_page_is_drawn_small():
    assert only(blank_pdf(side=14_000)).grey.size < limits.WORKING_PIXELS


SMALL = [encode(scaled(GREY, 0.1)) for encode in ENCODINGS.values()]


@given(st.sampled_from(SMALL), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=4))
def test_damage_gives_pages_or_unreadable(data, changes):
    data = bytearray(data)
    for at, value in changes:
        data[at % len(data)] = value
    with suppress(Unreadable):
        assert all(page.grey.ndim == 2 and page.grey.size for page in read_pages(bytes(data)))
