"""Decode JPEG data, from a file or from inside a PDF, and notice damage that Pillow would paint over."""

import io
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL.Image import DecompressionBombError
from PIL.JpegImagePlugin import JpegImageFile

from edge.arrays import Array
from edge.errors import Unreadable
from edge.page import limits
from edge.page.files.pixels import Pixels

START_OF_IMAGE = b"\xff\xd8"
END_OF_IMAGE = b"\xff\xd9"
START_OF_SCAN = 0xDA
QUANTISATION_TABLES = 0xDB
FRAME_HEADERS = (0xC0, 0xC1, 0xC2)  # baseline, extended and progressive
# The "define number of lines" segment, which must be followed by another marker. Coded data cannot hold a marker.
LATE_HEIGHT = re.compile(rb"\xff\xdc\x00\x04(..)(?=\xff)", re.DOTALL)
TAIL_BYTES = 1024  # before the end of the image, within which that segment is sought
FIRST_RESTART = 0xD0
BLOCK = 8  # pixels a side
MID_GREY = 128
OVERSHOOT = 32  # grey levels past white that encoders use on purpose, to hide ringing
SPARE_BYTES = 8  # that encoders leave before a marker in a sound file

# libjpeg's complaints. Any other concerns the headers, and says nothing about the pixels.
OUT_OF_MEMORY = "Insufficient memory"
LOST_DATA = re.compile(r"premature end|bad Huffman|bad arithmetic|instead of RST|Inconsistent progression", re.I)
LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd([0-79])")


class _Segment(NamedTuple):
    """One of the headers before the coded data, with the offsets of its content."""

    marker: int
    start: int
    end: int


def with_true_height(data: bytes) -> bytes:
    """Move a height that follows the coded data into the header, where decoders expect it.

    A feeder does not know the length of the sheet when it starts. It announces zero or the most that it could scan,
    and gives the true height at the end. Other data is returned as it is.
    """
    headers = list(_headers(data))
    frame = next((header for header in headers if header.marker in FRAME_HEADERS), None)
    if frame is None:
        return data
    coded_start = headers[-1].end
    height_at = frame.start + 1  # after the sample precision
    # Searching all of every ordinary file would take a twentieth of the time that decoding does.
    announced = int.from_bytes(data[height_at : height_at + 2])
    search_from = max(data.rfind(END_OF_IMAGE) - TAIL_BYTES, coded_start) if announced else coded_start
    late = LATE_HEIGHT.search(data, search_from)
    if late is None or END_OF_IMAGE in data[coded_start : late.start()]:  # the latter is in an appended file
        return data
    return data[:height_at] + late[1] + data[height_at + 2 : late.start()] + data[late.end() :]


def _headers(data: bytes) -> Iterator[_Segment]:
    """Each has 0xFF, its marker, and a length of two bytes that counts itself."""
    position = len(START_OF_IMAGE)
    while position + 4 <= len(data) and data[position] == 0xFF and data[position + 1] != START_OF_SCAN:
        end = position + 2 + int.from_bytes(data[position + 2 : position + 4])
        yield _Segment(marker=data[position + 1], start=position + 4, end=end)
        position = end


def jpeg_pixels(data: bytes) -> Pixels:
    """Decode a JPEG. Raises Unreadable, or one of Pillow's errors, if it is damaged or past the limits."""
    with _opened(data) as image:
        shrink = limits.shrink_factors(*image.size)
        colour = None if image.mode == "L" else _decoded(data, image.size, "RGB", shrink.colour)
        return Pixels(_decoded(data, image.size, "L", shrink.grey), colour)


def check_jpeg(data: bytes) -> None:
    """Raise Unreadable, or one of Pillow's errors, if the data is damaged. It decodes one pixel for each block.

    Each block's brightness is coded as a step from the one before. So slight damage, which the decoder may not notice,
    can turn the rest of the page whiter than white and erase its ink. Decoding with a smaller step shows that.
    """
    with _opened(data) as image:
        _, _, _, brightness_table = image.layer[0]
        step = image.quantization[brightness_table][0]
        # CMYK's grey is not in proportion to what is coded, and a tiny picture is not decoded block by block.
        shows_blocks = image.mode != "CMYK" and min(image.size) >= 2 * BLOCK
    blocks = _decoded(_with_unit_brightness_step(data), image.size, "L", shrink=BLOCK)
    brightest = MID_GREY + (int(blocks.max()) - MID_GREY - 0.5) * step
    if shows_blocks and brightest > 255 + OVERSHOOT:
        raise Unreadable("The JPEG data is damaged: part of the picture is washed out")


def _with_unit_brightness_step(data: bytes) -> bytes:
    """The same JPEG with 1 as the first entry of each quantisation table."""
    changed = bytearray(data)
    for marker, position, end in _headers(data):
        while marker == QUANTISATION_TABLES and position < end:
            entry_bytes = 2 if data[position] >> 4 else 1
            changed[position + 1 : position + 1 + entry_bytes] = (1).to_bytes(entry_bytes)
            position += 1 + BLOCK**2 * entry_bytes
    return bytes(changed)


def _opened(data: bytes) -> JpegImageFile:
    """The headers of a JPEG that is within the limits."""
    try:
        image = JpegImageFile(io.BytesIO(data))
    except SyntaxError as error:
        raise Unreadable("The JPEG data is truncated or damaged: its header cannot be read") from error
    except DecompressionBombError as error:
        raise limits.too_many_pixels() from error
    limits.check_pixels(*image.size)
    return image


def _decoded(data: bytes, size: tuple[int, int], mode: str, shrink: int) -> Array:
    """The decoder itself drops the colour or the detail, which is quicker than doing so afterwards."""
    width, height = size
    colour_space = "GRAY" if mode == "L" else mode
    try:
        pixels = simplejpeg.decode_jpeg(
            data, colour_space, min_width=math.ceil(width / shrink), min_height=math.ceil(height / shrink)
        )
    except ValueError as complaint:
        if OUT_OF_MEMORY in str(complaint):
            raise MemoryError from complaint
        if _is_damage(str(complaint), data):
            raise Unreadable(f"The JPEG data is truncated or damaged: {complaint}") from complaint
        # simplejpeg also stops at harmless quirks and at unusual colour sampling, which Pillow accepts.
        with _opened(data) as image:
            image.draft(mode, (max(width // shrink, 1), max(height // shrink, 1)))
            return np.asarray(image.convert(mode))
    return pixels[:, :, 0] if mode == "L" else pixels


def _is_damage(complaint: str, data: bytes) -> bool:
    left_over = LEFT_OVER.search(complaint)
    if not left_over:
        return bool(LOST_DATA.search(complaint))
    # Coded data that is left over means that the decoder lost its place. Padding with one value is harmless.
    count = int(left_over[1])
    marker = bytes([0xFF, FIRST_RESTART + int(left_over[2])])
    padded = any(bytes([value]) * count + marker in data for value in (0x00, 0xFF))
    return count > SPARE_BYTES and not padded
