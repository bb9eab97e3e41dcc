"""One sheet in the many forms that scanners and their software give it."""

import io
import struct

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, TiffImagePlugin

from edge.features.canvas import frame_of, project
from edge.features.ink import coverage


def encoded(image, file_format="PNG", dpi=300, **options):
    out = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    if dpi:
        options["dpi"] = dpi if isinstance(dpi, tuple) else (dpi, dpi)
    if file_format == "PNG":
        options["compress_level"] = 1
    image.save(out, file_format, **options)
    return out.getvalue()


def scaled(grey, across, down=None):
    method = cv2.INTER_AREA if across <= 1 else cv2.INTER_LINEAR
    return cv2.resize(grey, None, fx=across, fy=down or across, interpolation=method)


def turned(grey, degrees):
    return np.asarray(Image.fromarray(grey).rotate(degrees, Image.BILINEAR, expand=True, fillcolor=255))


def tinted(grey):
    return cv2.LUT(cv2.merge([grey] * 3), (np.arange(256)[:, None, None] * [0.84, 0.8, 0.68] + 30).astype(np.uint8))


def shaded(grey):
    return (grey * np.linspace(0.6, 1, grey.shape[1], dtype=np.float32)).astype(np.uint8)


def transparent(grey):
    return np.dstack([np.zeros_like(grey), 255 - grey])


def with_exif(grey, orientation, file_format="JPEG"):
    """Stored so that it is upright once the tag is obeyed."""
    way = Image.Transpose
    stored = {2: way.FLIP_LEFT_RIGHT, 3: way.ROTATE_180, 4: way.FLIP_TOP_BOTTOM, 5: way.TRANSPOSE}
    stored |= {6: way.ROTATE_90, 7: way.TRANSVERSE, 8: way.ROTATE_270}
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encoded(Image.fromarray(grey).transpose(stored[orientation]), file_format, exif=exif)


def pdf(*objects, trailer=b""):
    """A PDF of these numbered objects, of which the first is the catalogue."""
    out, table = b"%PDF-1.4\n", b""
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(out)
        out += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    count = len(objects) + 1
    end = b"trailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n" % (count, trailer, len(out))
    return out + b"xref\n0 %d\n0000000000 65535 f \n" % count + table + end


def blank_pdf(pages=1, side=72, trailer=b""):
    kids = b"<</Type/Pages/Count %d/Kids[%s]>>" % (pages, b" ".join(b"%d 0 R" % (3 + n) for n in range(pages)))
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 %d %d]>>" % (side, side)
    return pdf(b"<</Type/Catalog/Pages 2 0 R>>", kids, *[page] * pages, trailer=trailer)


def jbig2_pdf(grey, dpi=300):
    """JBIG2 allows a region to be coded as a Group 4 fax, which Pillow can write."""
    height, width = grey.shape
    tiff = encoded(grey < 128, "TIFF", compression="group4", strip_size=1 << 30)
    tags = Image.open(io.BytesIO(tiff)).tag_v2
    fax = tiff[tags[ExifTags.Base.StripOffsets][0] :][: tags[ExifTags.Base.StripByteCounts][0]]
    page_segment = struct.pack(">4IBH", width, height, 0, 0, 0, 0)
    region_segment = struct.pack(">4IBB", width, height, 0, 0, 0, 1) + fax
    segments = enumerate([(48, page_segment), (38, region_segment)])
    data = b"".join(struct.pack(">IBBBI", number, kind, 0, 1, len(body)) + body for number, (kind, body) in segments)
    size = width * 72 / dpi, height * 72 / dpi
    drawing = b"%.3f 0 0 %.3f 0 0 cm /I Do" % size
    return pdf(
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 %.3f %.3f]/Contents 4 0 R/Resources<</XObject<</I 5 0 R>>>>>>" % size,
        b"<</Length %d>>\nstream\n%s\nendstream" % (len(drawing), drawing),
        b"<</Subtype/Image/Width %d/Height %d/ColorSpace/DeviceGray/BitsPerComponent 1/Filter/JBIG2Decode/Length %d>>"
        b"\nstream\n%s\nendstream" % (width, height, len(data), data),
    )


def heic(grey, **options):
    out = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(grey).convert("RGB")).save(
        out, enc_params={"preset": "ultrafast"}, **options
    )
    return out.getvalue()


def feeder_jpeg(pixels, announced):
    """The header gives the `announced` height, and the true one follows the data."""
    data = encoded(pixels, "JPEG")
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + announced.to_bytes(2) + data[at + 2 : -2] + b"\xff\xdc\x00\x04" + data[at : at + 2] + data[-2:]


def twelve_bit_tiff(grey):
    """Two pixels in three bytes, which Pillow reads but cannot write."""
    height, width = grey.shape
    bits = np.unpackbits((grey.astype(np.uint16) * 16 + 8).astype(">u2").view(np.uint8)).reshape(height, width, 16)
    data = np.packbits(bits[:, :, 4:].reshape(height, -1), axis=1).tobytes()
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.update({256: width, 257: height, 258: 12, 259: 1, 262: 1, 273: (0,), 278: height, 279: (len(data),)})
    return b"II*\0\x08\0\0\0" + tags.tobytes(8) + data


# Each takes a 300 dpi grey sheet and gives a file that decodes to the same upright picture.
ENCODINGS = {
    "png": encoded,
    "jpeg": lambda grey: encoded(grey, "JPEG", quality=80),
    "progressive jpeg": lambda grey: encoded(grey, "JPEG", progressive=True),
    "colour jpeg": lambda grey: encoded(np.dstack([grey] * 3), "JPEG"),
    "cmyk jpeg": lambda grey: encoded(Image.fromarray(grey).convert("CMYK"), "JPEG"),
    "cmyk tiff": lambda grey: encoded(Image.fromarray(grey).convert("CMYK"), "TIFF"),
    "16-bit png": lambda grey: encoded(grey.astype(np.uint16) * 257),
    "16-bit tiff": lambda grey: encoded(grey.astype(np.uint16) * 257, "TIFF"),
    "16-bit pgm": lambda grey: encoded(grey.astype(np.uint16) * 257, "PPM"),
    "palette": lambda grey: encoded(Image.fromarray(grey).convert("P")),
    "transparent": lambda grey: encoded(transparent(grey)),
    "bilevel tiff": lambda grey: encoded(grey >= 128, "TIFF", compression="group4"),
    "exif": lambda grey: with_exif(grey, 6),
    "bmp": lambda grey: encoded(grey, "BMP"),
    "webp": lambda grey: encoded(grey, "WEBP", method=0),
    "jpeg pdf": lambda grey: encoded(grey, "PDF"),
    "ccitt pdf": lambda grey: encoded(grey >= 128, "PDF"),
    "jbig2 pdf": jbig2_pdf,
}


def likeness(ink, grey):
    """Correlation of lifted ink and a clean signature on the judge's canvas, which does not forgive a quarter turn."""
    first, second = (cv2.GaussianBlur(project(one, frame_of(one)), (0, 0), 1.5) for one in (ink, coverage(grey)))
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]
