"""Read the QR codes and barcodes on a page."""

from typing import NamedTuple

import numpy as np
import zxingcpp

from edge.page.sheet import Page

_FORMAT = zxingcpp.BarcodeFormat
QR = zxingcpp.BarcodeFormats([_FORMAT.QRCode])
BARCODES = zxingcpp.BarcodeFormats([_FORMAT.Code128, _FORMAT.Code39, _FORMAT.Code93, _FORMAT.EAN13])
LINES = 160  # about 2 mm apart on A4; a barcode must cross two


class Code(NamedTuple):
    text: str
    is_qr: bool


def read_codes(page: Page) -> list[Code]:
    """Each code once, whichever way up it lies."""
    grey, plain = page.grey, zxingcpp.TextMode.Plain
    squares = zxingcpp.read_barcodes(grey, QR, try_invert=False, text_mode=plain)
    found = [Code(symbol.text, True) for symbol in squares]
    # zxing is several times faster on a few lines, copied out, than when it walks the page itself.
    step = max(max(grey.shape) // LINES, 1)
    for lines in (grey[::step], grey[:, ::step].T):
        bars = zxingcpp.read_barcodes(
            np.ascontiguousarray(lines),
            BARCODES,
            try_rotate=False,
            try_downscale=False,
            try_invert=False,
            text_mode=plain,
        )
        found += [Code(symbol.text, False) for symbol in bars]
    return list(dict.fromkeys(found))
