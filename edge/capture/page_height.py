"""Correct the height in a TIFF from scanimage.

scanimage writes the header before the scan, with the height that the backend announces. Where the paper ends early, it
neither pads the image nor corrects the header, and the file looks truncated.
"""

import struct
from pathlib import Path
from typing import NamedTuple

# The numbers of TIFF tags.
HEIGHT = 257
STRIP_OFFSET = 273
ROWS_PER_STRIP = 278
STRIP_BYTES = 279

BYTE_ORDERS = {b"MM\0*\0\0\0\x08": ">", b"II*\0\x08\0\0\0": "<"}  # scanimage puts the tags right after these bytes
SHORT_TYPE = 3
COUNT_OFFSET = 8  # of the number of tags
FIRST_TAG_OFFSET = 10
TAG_BYTES = 12
VALUE_OFFSET = 8  # within a tag
HEADER_BYTES = 512  # holds all the tags, and is written to a disk as one sector


class Tag(NamedTuple):
    """The value of one TIFF tag, and how to overwrite it."""

    value: int
    offset: int
    """Of the value, in the file."""
    format: str
    """For `struct`."""


def correct_height(page: Path, least_share: float) -> None:
    """Make the header name the rows that the file holds, if those are at least `least_share` of the announced ones.

    A shorter file stays as it is, and is later reported as truncated.
    """
    with page.open("r+b") as file:
        header = bytearray(file.read(HEADER_BYTES))
        tags = _read_tags(header)
        if not all(number in tags for number in (HEIGHT, STRIP_OFFSET, ROWS_PER_STRIP, STRIP_BYTES)):
            return
        announced_rows = tags[HEIGHT].value
        announced_bytes = tags[STRIP_BYTES].value
        if not 0 < announced_rows <= announced_bytes:
            return
        row_bytes = announced_bytes // announced_rows
        rows = (page.stat().st_size - tags[STRIP_OFFSET].value) // row_bytes
        if not least_share * announced_rows <= rows < announced_rows:
            return
        for number, value in {HEIGHT: rows, ROWS_PER_STRIP: rows, STRIP_BYTES: rows * row_bytes}.items():
            struct.pack_into(tags[number].format, header, tags[number].offset, value)
        file.seek(0)
        file.write(header)


def _read_tags(header: bytearray) -> dict[int, Tag]:
    """Return the tags by their numbers; none if this is not a whole header as scanimage writes it."""
    order = BYTE_ORDERS.get(bytes(header[:COUNT_OFFSET]))
    if not order or len(header) < HEADER_BYTES:
        return {}
    [count] = struct.unpack_from(f"{order}H", header, COUNT_OFFSET)
    tags = {}
    for start in range(FIRST_TAG_OFFSET, HEADER_BYTES - TAG_BYTES, TAG_BYTES)[:count]:
        number, value_type = struct.unpack_from(f"{order}HH", header, start)
        value_format = order + ("H" if value_type == SHORT_TYPE else "I")
        [value] = struct.unpack_from(value_format, header, start + VALUE_OFFSET)
        tags[number] = Tag(value, start + VALUE_OFFSET, value_format)
    return tags
