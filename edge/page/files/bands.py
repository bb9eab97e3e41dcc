"""Read an image a band of rows at a time. Whole, a 600 dpi colour A4 takes 140 MB in Pillow."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from edge.errors import Unreadable
from edge.page.limits import WORKING_PIXELS

ROWS = 256
PIXEL_BYTES = {"RGB": 3, "BGR": 3, "RGBA": 4, "CMYK": 4, "RGB;16B": 6, "RGB;16L": 6}
MAX_STRIP_BYTES = 160_000_000  # libtiff unpacks a strip beside the whole picture
Tag = ExifTags.Base


def bands(image: ImageFile.ImageFile, file: BinaryIO) -> Iterator[Image.Image]:
    """From top to bottom. All but the last have a multiple of four rows, so each can be reduced alone."""
    if image.width * image.height > WORKING_PIXELS and len(image.getbands()) >= 3 and image.tile:
        codec, _, offset, arguments = image.tile[0]
        layout: tuple[Any, ...] = arguments if isinstance(arguments, tuple) else (arguments,)
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            tags = image.tag_v2
            rows = min(tags.get(Tag.RowsPerStrip, image.height), image.height)
            if codec != "raw" and rows * image.width * sum(tags[Tag.BitsPerSample]) > 8 * MAX_STRIP_BYTES:
                raise Unreadable(f"The page is one compressed strip, past the limit of {MAX_STRIP_BYTES // 10**6} MB")
            if tags.get(Tag.Orientation, 1) != 1 or tags.get(Tag.PlanarConfiguration, 1) != 1:
                return _cut(image)
            if Tag.StripOffsets in tags and rows <= ROWS:
                return _strips(tags, file, rows)
        if codec == "raw" and len(image.tile) == 1 and layout[0] in PIXEL_BYTES:
            return _raw(image, file, offset, *layout)
        if codec == "zip" and layout[0] == image.mode and not image.info.keys() & {"interlace", "transparency"}:
            return _png(image, file, offset)
    return _cut(image)


def _cut(image: Image.Image) -> Iterator[Image.Image]:
    for top in range(0, image.height, ROWS):
        yield image.crop((0, top, image.width, min(top + ROWS, image.height)))


def _raw(
    image: Image.Image, file: BinaryIO, offset: int, layout: str, stride: int = 0, direction: int = 1
) -> Iterator[Image.Image]:
    stride = stride or image.width * PIXEL_BYTES[layout]
    for top in range(0, image.height, ROWS):
        rows = min(ROWS, image.height - top)
        file.seek(offset + stride * (top if direction > 0 else image.height - top - rows))
        yield Image.frombytes(
            image.mode, (image.width, rows), file.read(stride * rows), "raw", layout, stride, direction
        )


def _strips(tags: TiffImagePlugin.ImageFileDirectory_v2, file: BinaryIO, rows: int) -> Iterator[Image.Image]:
    """Each band is a small TIFF of its own, made of the page's tags and a few of its strips."""
    strips, step = list(zip(tags[Tag.StripOffsets], tags[Tag.StripByteCounts], strict=True)), 4 * (ROWS // rows)
    kept = {*range(Tag.ImageWidth, Tag.FillOrder + 1), Tag.SamplesPerPixel, Tag.RowsPerStrip, Tag.Predictor}
    kept |= {Tag.ExtraSamples, Tag.JPEGTables, Tag.YCbCrSubSampling}
    header = b"II*\0\x08\0\0\0" if tags.prefix == b"II" else b"MM\0*\0\0\0\x08"
    for first in range(0, len(strips), step):
        part, data, starts = TiffImagePlugin.ImageFileDirectory_v2(header), io.BytesIO(), []
        for start, length in strips[first : first + step]:
            file.seek(start)
            starts.append(data.tell())
            data.write(file.read(min(length, 16 * rows * tags[Tag.ImageWidth])))
        part.update({tag: tags[tag] for tag in kept & tags.keys()})
        part[Tag.ImageLength] = min(step * rows, tags[Tag.ImageLength] - first * rows)
        part[Tag.StripByteCounts] = tuple(length for _, length in strips[first : first + step])
        part[Tag.StripOffsets] = tuple(starts)  # Pillow moves them past the directory
        yield Image.open(io.BytesIO(header + part.tobytes(8) + data.getvalue()), formats=["TIFF"])


def _png(image: Image.Image, file: BinaryIO, offset: int) -> Iterator[Image.Image]:
    """A row's filter refers to the row above, so each band is decoded below the last row of the one before."""
    stride, stream, pieces = 1 + image.width * PIXEL_BYTES[image.mode], zlib.decompressobj(), _png_data(file, offset)
    above = bytes(stride)
    for top in range(0, image.height, ROWS):
        rows, data = min(ROWS, image.height - top) + 1, bytearray(above)
        while len(data) < rows * stride:
            piece = stream.unconsumed_tail or next(pieces, b"")
            more = stream.decompress(piece, rows * stride - len(data))
            if not piece and not more:
                raise EOFError("the image data ends early")
            data += more
        band = Image.frombytes(image.mode, (image.width, rows), zlib.compress(data, 0), "zip", image.mode)
        above = b"\0" + band.crop((0, rows - 1, image.width, rows)).tobytes()
        yield band.crop((0, 1, image.width, rows))


def _png_data(file: BinaryIO, offset: int) -> Iterator[bytes]:
    file.seek(offset - 8)
    while True:
        length, kind = struct.unpack(">I4s", file.read(8))
        if kind != b"IDAT":
            return
        for done in range(0, length, 1 << 18):
            yield file.read(min(length - done, 1 << 18))
        file.read(4)
