"""Notice damage in Group 4 fax data, which has no checksum. Decoders stop at a bad code and leave the rest blank."""

import io

import pikepdf
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from edge.page import limits
from edge.page.files.pdf.document import entry

DEFAULT_COLUMNS = 1728
END_OF_BLOCK = "000000000001" * 2  # bits
TAIL_BYTES = 4  # the end of block and its padding, which an encoder may leave out
LEEWAY = 0.01  # of the length, for an encoder that chooses its codes a little differently
TIFF_HEADER = b"II*\0\x08\0\0\0"
GROUP_4 = 4  # a TIFF's compression
Tag = ExifTags.Base


def is_whole_fax(data: bytes, options: pikepdf.Object | None, rows: int) -> bool:
    """Whether coding the decoded picture gives the data again, as it must: the standard leaves an encoder no choice.

    Group 3 data starts afresh every few rows, so that damage stays local. It and padded rows are not checked.
    """
    if int(entry(options, "/K") or 0) >= 0 or entry(options, "/EncodedByteAlign"):
        return True
    columns = int(entry(options, "/Columns") or DEFAULT_COLUMNS)
    limits.check_pixels(columns, rows)
    data = data.rstrip(b"\0")
    again = _encoded(_decoded(data, columns, rows))
    if data.startswith(again[:-TAIL_BYTES]):
        return True
    if again.startswith(data[:-TAIL_BYTES]):  # it ends early: a sheet shorter than announced, or lost data
        last_bits = f"{int.from_bytes(data[-TAIL_BYTES:]):032b}"
        return last_bits.rstrip("0").endswith(END_OF_BLOCK)
    return abs(len(again) - len(data)) <= LEEWAY * len(data)


def _decoded(data: bytes, columns: int, rows: int) -> Image.Image:
    tags = ImageFileDirectory_v2()
    tags[Tag.ImageWidth] = columns
    tags[Tag.ImageLength] = rows
    tags[Tag.Compression] = GROUP_4
    tags[Tag.PhotometricInterpretation] = 1  # as Pillow writes it
    tags[Tag.RowsPerStrip] = rows
    tags[Tag.StripOffsets] = (0,)  # Pillow moves it past the directory
    tags[Tag.StripByteCounts] = (len(data),)
    return Image.open(io.BytesIO(TIFF_HEADER + tags.tobytes(len(TIFF_HEADER)) + data), formats=["TIFF"])


def _encoded(picture: Image.Image) -> bytes:
    saved = io.BytesIO()
    picture.save(saved, "TIFF", compression="group4", strip_size=limits.MAX_PIXELS)
    saved.seek(0)
    tags = TiffImageFile(saved).tag_v2
    saved.seek(tags[Tag.StripOffsets][0])
    return saved.read(tags[Tag.StripByteCounts][0])
