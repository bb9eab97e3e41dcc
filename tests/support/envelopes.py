"""Small envelopes with a code and a signature, and the files into which a mail room scans them."""

import io

import numpy as np
import zxingcpp
from PIL import Image

PATTERN = r"G26-0412-(c-\d+)-\d+"
SYMBOLOGIES = ("QRCode", "DataMatrix", "PDF417", "Aztec", "Code128")
SHAPE = (700, 1300)
UNSIGNED_SHAPE = (260, 800)  # quicker to judge


def envelope(code="", signature=None, symbology="QRCode"):
    page = np.full(SHAPE if signature is not None else UNSIGNED_SHAPE, 255, np.uint8)
    if code:
        symbol = zxingcpp.create_barcode(code, getattr(zxingcpp.BarcodeFormat, symbology))
        scale = 3 if symbology in ("PDF417", "Code128", "ITF") else 6
        pixels = np.asarray(zxingcpp.write_barcode_to_image(symbol, scale=scale))
        page[40 : 40 + len(pixels), 60 : 60 + pixels.shape[1]] = pixels
    if signature is not None:
        page[300 : 300 + len(signature), 300 : 300 + signature.shape[1]] = signature
    return page


def tray_file(pages, damaged=()):
    """A TIFF. The pages with the numbers in `damaged` do not decode."""
    first, *rest = map(Image.fromarray, pages)
    out = io.BytesIO()
    first.save(out, "TIFF", save_all=True, append_images=rest, dpi=(300, 300), compression="tiff_adobe_deflate")
    content = bytearray(out.getvalue())
    with Image.open(out) as image:
        for number in damaged:
            image.seek(number - 1)
            start = image.tag_v2[273][0]
            content[start : start + 8] = bytes(8)
    return bytes(content)
