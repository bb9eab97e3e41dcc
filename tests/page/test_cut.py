"""A page that is cut out of a file decodes as it did within the file."""

import contextlib
import io
import random
import struct

import numpy as np
import pikepdf
import pytest
from PIL import Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from edge.errors import Unreadable
from edge.page import limits
from edge.page.cut import cut_into_pages
from edge.page.decode import each_page
from edge.page.sheet import Page
from tests.support.pdfs import Pdf
from tests.support.scans import blank_pdf, encoded

pytestmark = pytest.mark.filterwarnings("ignore::pikepdf.PageCopyWarning")

PICTURES = [np.random.default_rng(seed).integers(0, 256, (96, 128), np.uint8) for seed in range(3)]


def tiff(mode="L", **options):
    first, *rest = [Image.fromarray(picture).convert(mode) for picture in PICTURES]
    out = io.BytesIO()
    first.save(out, "TIFF", save_all=True, append_images=rest, **({"dpi": (300, 300)} | options))
    return out.getvalue()


def laid_out(describe):
    """A TIFF whose pages `describe(pixels, offset)` gives as data and tags."""
    file = bytearray(b"II*\0\0\0\0\0")
    link = 4
    for pixels in PICTURES:
        data, tags = describe(pixels, len(file))
        file += data + bytes(len(data) % 2)
        directory = ImageFileDirectory_v2()
        directory.update({256: 128, 257: 96, 258: 8, 262: 1, 277: 1} | tags)
        struct.pack_into("<I", file, link, len(file))
        link = len(file) + 2 + 12 * len(directory)
        file += directory.tobytes(len(file))
    return bytes(file)


def tiles(pixels, offset):
    data = pixels[:, :64].tobytes() + pixels[:, 64:].tobytes()
    return data, {259: 1, 322: 64, 323: 96, 324: (offset, offset + 96 * 64), 325: (96 * 64,) * 2}


def old_jpeg(pixels, offset):
    data = encoded(pixels, "JPEG")
    return data, {259: 6, 512: 1, 513: offset, 514: len(data), 273: 0, 278: 96, 279: 1}


def pdf():
    """Every page lists every image. One is damaged, one is in a hidden layer, and one is in a signature field."""
    built = Pdf()
    images = {f"I{n}": built.image(pixels, "jpeg") for n, pixels in enumerate(PICTURES)}
    images["I3"] = built.image(PICTURES[0][::-1], "jpeg")
    images["I3"].write(images["I3"].read_raw_bytes()[:-900], filter=pikepdf.Name.DCTDecode)
    layer = built.pdf.make_indirect(pikepdf.Dictionary(Type=pikepdf.Name.OCG, Name="off"))
    built.pdf.Root.OCProperties = pikepdf.Dictionary(OCGs=[layer], D=pikepdf.Dictionary(OFF=[layer]))
    for name in ("I0", "I3", "I1"):
        built.page((64, 48), f"64 0 0 48 0 0 cm /{name} Do", **images)
    hidden = built.page((64, 48), "/OC /Off BDC 64 0 0 48 0 0 cm /I0 Do EMC", **images)
    hidden.Resources.Properties = pikepdf.Dictionary(Off=layer)
    built.field(built.page((64, 48)), "Sig", "signed", [8, 8, 40, 32], built.drawing("/Ink Do", Ink=images["I2"]))
    return built.saved()


FILES = {
    "raw strips": lambda: tiff(tiffinfo={278: 7}),
    "fax": lambda: tiff("1", compression="group4", dpi=(204, 98)),
    "colour JPEG": lambda: tiff("RGB", compression="jpeg"),
    "palette": lambda: tiff("P", compression="tiff_lzw", strip_size=2000),
    "turned": lambda: tiff(compression="tiff_adobe_deflate", tiffinfo={274: 6, 317: 2}),
    "16 bits, big-endian": lambda: tiff("I;16B"),
    "BigTIFF": lambda: tiff(big_tiff=True),
    "behind a mail's header": lambda: b"Subject: scan\r\n\r\n" + tiff(),
    "tiles": lambda: laid_out(tiles),
    "old JPEG": lambda: laid_out(old_jpeg),
    "PDF": pdf,
}


def cut(folder, content):
    folder.mkdir(exist_ok=True)
    (folder / "batch").write_bytes(content)
    return list(cut_into_pages(folder / "batch", folder, 7))


def seen(file):
    return [(page.dpi, page.grey.tobytes()) if isinstance(page, Page) else None for page in each_page(file)]


@pytest.mark.parametrize("kind", FILES)
def test_each_page_is_the_same_alone_and_has_the_same_bytes_each_time(tmp_path, kind, monkeypatch):
    content = FILES[kind]()
    pages = cut(tmp_path / "first", content)
    monkeypatch.setattr("edge.page.files.pdf.cut.PAGES_PER_OPENING", 2)
    assert [page.stem for page in pages[:3]] == ["7", "8", "9"]
    assert [one for page in pages for one in seen(page)] == seen(content)
    assert seen(content).count(None) == (kind == "PDF")
    assert [page.read_bytes() for page in cut(tmp_path / "again", content)] == [page.read_bytes() for page in pages]


def test_a_page_of_a_pdf_holds_no_other_pages_image(tmp_path):
    pages = [page.read_bytes() for page in cut(tmp_path, pdf())]
    for picture, holders in ((PICTURES[1], [2]), (PICTURES[2], [4])):
        jpeg = encoded(picture, "JPEG", quality=90)
        assert [index for index, page in enumerate(pages) if jpeg in page] == holders


def test_a_file_of_one_page_is_not_cut_and_a_long_one_is_until_its_own_limit(tmp_path, monkeypatch):
    for content in (encoded(PICTURES[0]), encoded(PICTURES[0], "TIFF"), blank_pdf(), b"text", b""):
        assert cut(tmp_path, content) == []
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    assert len(cut(tmp_path, tiff())) == len(cut(tmp_path, blank_pdf(3))) == 3
    monkeypatch.setattr(limits, "MAX_BATCH_PAGES", 2)
    for content in (tiff(), blank_pdf(3)):
        with pytest.raises(Unreadable, match="more than 2 pages"):
            cut(tmp_path, content)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")
@pytest.mark.parametrize("kind", ["raw strips", "fax", "tiles", "PDF"])
def test_a_truncated_file_never_looks_whole_and_random_damage_raises_nothing_else(tmp_path, kind):
    content = FILES[kind]()
    whole = seen(content)
    rng = random.Random(5)
    for _ in range(25):
        try:
            pages = [
                one for page in cut(tmp_path, content[: rng.randrange(8, len(content) - 40)]) for one in seen(page)
            ]
        except Unreadable:
            continue
        assert len(pages) == len(whole)
        assert all(page in (None, original) for page, original in zip(pages, whole, strict=True))
    for _ in range(60):
        damaged = bytearray(content)
        for _ in range(4):
            damaged[rng.choice([rng.randrange(200), -rng.randrange(1, 200)])] = rng.randrange(256)
        with contextlib.suppress(Unreadable):
            cut(tmp_path, damaged)
