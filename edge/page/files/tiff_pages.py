"""Cut a TIFF into one TIFF for each page, by copying its tags and its coded data."""

import io
import itertools
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL import ExifTags
from PIL.TiffImagePlugin import PREFIXES, ImageFileDirectory_v2

from edge.errors import Unreadable
from edge.page import limits
from edge.page.files.raster import DAMAGE, PREVIEW
from edge.page.files.window import window

Tag = ExifTags.Base
BIG_TIFF = b"+"
TIFF_VERSION = 42
HEADER_BYTES = 8  # they end with the four that point to the first directory; BigTIFF has twice as many
# What a decoder needs. Other tags may point to anything else in the file.
PICTURE_TAGS = {
    *range(Tag.ImageWidth, Tag.FillOrder + 1),
    *(Tag.Orientation, Tag.SamplesPerPixel, Tag.RowsPerStrip, Tag.PlanarConfiguration, Tag.Predictor, Tag.ColorMap),
    *(Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit, Tag.T4Options, Tag.T6Options, Tag.ExtraSamples),
    *(Tag.StripByteCounts, Tag.TileWidth, Tag.TileLength, Tag.TileByteCounts, Tag.SampleFormat),
    *(Tag.JPEGTables, Tag.JPEGProc, Tag.JpegRestartInterval, Tag.JpegIFByteCount),
    *range(Tag.YCbCrCoefficients, Tag.ReferenceBlackWhite + 1),
}
# Tags that point to blocks of data, with the tags that give their lengths. Many copiers still write old-style JPEG.
POINTER_TAGS = {
    Tag.TileOffsets: Tag.TileByteCounts,
    Tag.JpegIFOffset: Tag.JpegIFByteCount,
    Tag.JpegQTables: None,
    Tag.JpegDCTables: None,
    Tag.JpegACTables: None,
}
UNSTATED_BYTES = 2048  # more than any JPEG table or header


class _Block(NamedTuple):
    """A run of bytes in the file."""

    start: int
    length: int


def cut_tiff(file: BinaryIO, folder: Path, first_number: int) -> Iterator[Path]:
    """Write each page into `folder`, named by its number. Yields nothing unless it is a TIFF of several pages."""
    file.seek(0)
    header = file.read(2 * HEADER_BYTES)
    if not header.startswith(tuple(PREFIXES)):
        return
    if BIG_TIFF not in header[2:4]:
        header = header[:HEADER_BYTES]
    offsets = _page_offsets(file, header)
    if len(offsets) < 2:
        return
    for number, offset in enumerate(offsets, first_number):
        target = folder / f"{number}.tiff"
        with target.open("wb") as out:
            _write_page(file, _directory_at(file, header, offset), out)
        yield target


def _directory_at(file: BinaryIO, header: bytes, offset: int) -> ImageFileDirectory_v2:
    tags = ImageFileDirectory_v2(header)
    file.seek(offset)
    tags.load(file)
    return tags


def _page_offsets(file: BinaryIO, header: bytes) -> list[int]:
    """Where the directory of each page lies. Those of previews are left out."""
    pages = []
    visited = set()
    try:
        offset = ImageFileDirectory_v2(header).next
        while offset:
            if offset in visited:  # Pillow leads from a directory that was cut short back to the first
                raise EOFError("a page is missing")
            visited.add(offset)
            tags = _directory_at(file, header, offset)
            if not tags.get(Tag.NewSubfileType, 0) & PREVIEW:
                pages.append(offset)
            limits.check_pages(max(len(pages), len(visited) // 2), limits.MAX_BATCH_PAGES)
            offset = tags.next
    except DAMAGE as error:
        raise Unreadable(f"The file is truncated or damaged: {error}") from error
    return pages


def _write_page(file: BinaryIO, tags: ImageFileDirectory_v2, out: BinaryIO) -> None:
    """A header, the blocks that tags point to, the directory, and then the strips.

    Where the tags make no sense, the page is left without a directory, so that only this page is unreadable.
    """
    order = "<" if tags.prefix == b"II" else ">"
    header = tags.prefix + struct.pack(f"{order}HI", TIFF_VERSION, 0)
    out.write(header)
    try:
        own = ImageFileDirectory_v2(header)
        own.update({tag: tags[tag] for tag in PICTURE_TAGS & tags.keys()})
        for pointer, length_tag in POINTER_TAGS.items():
            if pointer in tags:
                blocks = _blocks(file, tags, pointer, length_tag)
                own[pointer] = _starts(blocks, out.tell())
                if not _copy_blocks(file, blocks, out):
                    return
        strips = _blocks(file, tags, Tag.StripOffsets, Tag.StripByteCounts)
        if strips:
            own[Tag.StripOffsets] = _starts(strips, 0)  # Pillow moves them past the directory
        directory_at = out.tell()
        directory = own.tobytes(directory_at)
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno:  # the disk's fault
            raise
        return
    out.write(directory)
    _copy_blocks(file, strips, out)
    out.seek(HEADER_BYTES - 4)
    out.write(struct.pack(f"{order}I", directory_at))


def _values(tags: ImageFileDirectory_v2, tag: int | None) -> tuple[int, ...]:
    value = tags.get(tag, ()) if tag else ()
    return tuple(map(int, value)) if isinstance(value, tuple) else (int(value),)


def _blocks(file: BinaryIO, tags: ImageFileDirectory_v2, pointer: int, length_tag: int | None) -> list[_Block]:
    """The blocks that a tag points to."""
    starts = _values(tags, pointer)
    lengths = _values(tags, length_tag)
    if not any(lengths):
        size = file.seek(0, io.SEEK_END)
        lengths = tuple(min(max(size - start, 0), UNSTATED_BYTES) for start in starts)
    if sum(lengths) > limits.MAX_BYTES:
        raise ValueError("the page is too large")
    return [_Block(start, length) for start, length in zip(starts, lengths, strict=True)]


def _starts(blocks: list[_Block], first: int) -> tuple[int, ...]:
    """Where the blocks begin when they are laid end to end."""
    return tuple(itertools.accumulate((block.length for block in blocks[:-1]), initial=first))


def _copy_blocks(file: BinaryIO, blocks: list[_Block], out: BinaryIO) -> bool:
    """Returns False, having copied what there is, if the file ends within a block."""
    for start, length in blocks:
        end = out.tell() + length
        shutil.copyfileobj(window(file, start, start + length), out)
        if out.tell() < end:
            return False
    return True
