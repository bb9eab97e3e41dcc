"""The images inside a PDF. PDFium draws what it can of a damaged one and says nothing, so each is checked here."""

import io
import math
import zlib
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import pikepdf
import pypdfium2
from PIL import Image

from edge.arrays import Colour, Grey
from edge.errors import Unreadable
from edge.page import limits
from edge.page.files.jpeg import check_jpeg, jpeg_pixels, with_true_height
from edge.page.files.pdf.document import as_list, entry, unpacked
from edge.page.files.pdf.fax import is_whole_fax
from edge.page.files.pixels import Pixels

JPEG = "/DCTDecode"
FLATE = "/FlateDecode"
FAX = "/CCITTFaxDecode"
JBIG2 = "/JBIG2Decode"
JPEG_2000 = "/JPXDecode"
PNG = range(10, 16)  # the predictors that filter rows as PNG does
END_OF_CODESTREAM = b"\xff\xd9"
MOST_BYTES_PER_PIXEL = 8  # CMYK of 16 bits
SPARE_BYTES = 10**6  # for headers and tables
TAIL_BYTES = 1024  # within which a JPEG 2000 stream must end
PIECE_BYTES = 1 << 14  # inflates to 17 MB at most
CHANNELS = {"/DeviceRGB": 3, "/CalRGB": 3, "/Lab": 3, "/DeviceCMYK": 4}


def size_of(image: pikepdf.Object) -> tuple[int, int]:
    """Return an image's width and height in pixels. Raises Unreadable if it does not give them."""
    width = entry(image, "/Width")
    height = entry(image, "/Height")
    if width is None or height is None:
        raise Unreadable("The PDF is damaged: an image on the page has no size")
    return int(width), int(height)


def layers_of(image: pikepdf.Object) -> list[pikepdf.Object]:
    """Return an image and its masks, which may be much finer than it."""
    masks = (entry(image, key) for key in ("/SMask", "/Mask"))
    return [image, *(mask for mask in masks if isinstance(mask, pikepdf.Stream))]


def check_image(image: pikepdf.Object) -> None:
    """Raise Unreadable, or a library's own error, if an image's data is damaged."""
    codec = _codec(image)
    if codec == JPEG:
        check_jpeg(with_true_height(_coded(image)))
        return
    if codec == FLATE:
        whole = sum(map(len, _inflated(image))) >= _least_bytes(image)
    elif codec == FAX:
        whole = is_whole_fax(_coded(image), _codec_options(image), rows=size_of(image)[1])
    elif codec == JBIG2:
        whole = _decoded_by_pdfium(image) is not None
    elif codec == JPEG_2000:
        whole = END_OF_CODESTREAM in _coded(image)[-TAIL_BYTES:] and _decoded_by_pdfium(image) is not None
    else:
        whole = len(unpacked(image, _most_bytes(image)) or b"") >= _least_bytes(image)
    if not whole:
        raise Unreadable("The PDF is damaged: an image on the page is incomplete")


def plain_pixels(image: pikepdf.Object) -> Pixels | None:
    """Check and decode an image directly, which is quicker than drawing it. None if it takes PDFium to draw it."""
    space = entry(image, "/ColorSpace")
    if space not in ("/DeviceGray", "/DeviceRGB") or entry(image, "/ImageMask"):
        return None
    if image.keys() & {"/SMask", "/Mask", "/Decode", "/OC"}:
        return None
    codec = _codec(image)
    options = _codec_options(image)
    if codec == JPEG and entry(options, "/ColorTransform") is None:
        check_image(image)
        return jpeg_pixels(with_true_height(_coded(image)))
    if math.prod(size_of(image)) > limits.MOST_WHOLE_PIXELS:
        return None
    if codec == FLATE and entry(image, "/BitsPerComponent") == 8 and entry(options, "/Predictor") in (None, 1, *PNG):
        return _flate_pixels(image, "L" if space == "/DeviceGray" else "RGB")
    if codec == FAX:
        check_image(image)
    grey = _decoded_by_pdfium(image) if codec in (FAX, JBIG2) and space == "/DeviceGray" else None
    return None if grey is None else Pixels(grey)


def _flate_pixels(image: pikepdf.Object, mode: str) -> Pixels:
    data = b"".join(_inflated(image))
    if entry(_codec_options(image), "/Predictor") in PNG:
        data = zlib.compress(data, level=0)  # Pillow undoes PNG's row filters only while it inflates
        picture = Image.frombytes(mode, size_of(image), data, "zip", mode)
    else:
        picture = Image.frombytes(mode, size_of(image), data)
    del data
    if mode == "L":
        return Pixels(np.array(picture))
    shrink = limits.shrink_factors(*picture.size)
    return Pixels(np.array(picture.convert("L")), np.array(picture.reduce(shrink.colour)))


def _codec(image: pikepdf.Object) -> str:
    """The last of an image's filters. Those before it only pack or armour its data."""
    filters = as_list(entry(image, "/Filter"))
    return str(filters[-1]) if filters else ""


def _codec_options(image: pikepdf.Object) -> pikepdf.Object | None:
    options = as_list(entry(image, "/DecodeParms"))
    return options[-1] if options else None


def _coded(image: pikepdf.Object) -> bytes:
    """The data that goes into the image's last filter."""
    outer = as_list(entry(image, "/Filter"))[:-1]
    if not outer:
        return image.read_raw_bytes()
    with pikepdf.new() as scratch:
        data = unpacked(pikepdf.Stream(scratch, image.read_raw_bytes(), Filter=outer), _most_bytes(image))
    if data is None:
        raise Unreadable("The PDF is damaged: an image holds more data than its size allows")
    return data


def _most_bytes(image: pikepdf.Object) -> int:
    width, height = size_of(image)
    return width * height * MOST_BYTES_PER_PIXEL + SPARE_BYTES


def _least_bytes(image: pikepdf.Object) -> int:
    """What an image's pixels take when they are unpacked."""
    width, height = size_of(image)
    space = as_list(entry(image, "/ColorSpace"))
    channels = CHANNELS.get(str(space[0]), 1) if space else 1
    if len(space) > 1 and space[0] == "/ICCBased":
        channels = int(entry(space[1], "/N") or 1)
    bits = 1 if entry(image, "/ImageMask") else int(entry(image, "/BitsPerComponent") or 1)
    return height * math.ceil(width * channels * bits / 8)


def _inflated(image: pikepdf.Object) -> Iterator[bytes]:
    """An image's data in pieces. Raises zlib.error if it or its checksum is wrong, which qpdf would overlook."""
    data = _coded(image)
    stream = zlib.decompressobj()
    room = _most_bytes(image)
    for start in range(0, len(data), PIECE_BYTES):
        piece = stream.decompress(data[start : start + PIECE_BYTES])
        yield piece
        room -= len(piece)
        if stream.eof or room < 0:
            return


def _decoded_by_pdfium(image: pikepdf.Object) -> Grey | Colour | None:
    """An image's own pixels, or None if PDFium cannot decode it.

    PDFium gives no access to masks or to the images of annotations, so the image is copied into a PDF of its own.
    """
    saved = io.BytesIO()
    with pikepdf.new() as scratch:
        page = scratch.add_blank_page()
        page.obj["/Resources"] = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Image=scratch.copy_foreign(image)))
        page.obj["/Contents"] = scratch.make_stream(b"/Image Do")
        scratch.save(saved, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    with closing(pypdfium2.PdfDocument(saved)) as document:
        try:
            return np.ascontiguousarray(next(document[0].get_objects()).get_bitmap().to_numpy())
        except pypdfium2.PdfiumError, StopIteration:
            return None
