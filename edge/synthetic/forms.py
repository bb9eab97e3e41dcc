"""An A4 application form to put synthetic signatures on."""

import io

import numpy as np
import zxingcpp
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Array, Grey
from edge.page.sheet import Zone

A4 = (8.27, 11.69)  # inches
CUSTOMER_ZONE: Zone = (0.08, 0.7, 0.42, 0.12)
CLERK_ZONE: Zone = (0.52, 0.7, 0.42, 0.12)
TERMS = (
    "The undersigned asks the security company to carry out the request named above.",
    "It takes effect once the desk has compared this signature with the one on file,",
    "and it stays in force until it is withdrawn in writing. Keys and codes remain the",
    "property of the company. A copy of this form is kept with the contract, and the",
    "customer may ask to see it at any time during office hours.",
)


def add_code(page: Grey, code: str, dpi: int = 300) -> None:
    """Print a QR code near the top right corner."""
    symbol = zxingcpp.create_barcode(code, zxingcpp.BarcodeFormat.QRCode)
    pixels = np.asarray(zxingcpp.write_barcode_to_image(symbol, scale=dpi // 30))
    top = round(0.05 * page.shape[0])
    left = round(0.72 * page.shape[1])
    page[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels


def form(
    signature: Grey | None = None,
    code: str = "",
    *,
    clerk: Grey | None = None,
    request: str = "Add a keyholder",
    dpi: int = 300,
) -> Grey:
    """The form with `code` as a QR code, signed above the lines. The signatures must be at the same dpi."""
    width, height = (round(inches * dpi) for inches in A4)
    image = Image.new("L", (width, height), 255)
    pen = ImageDraw.Draw(image)

    def text(x: float, y: float, words: str, points: int = 11) -> None:
        pen.text((x * width, y * height), words, 20, ImageFont.load_default(points * dpi / 72))

    text(0.1, 0.08, "Application", 26)
    text(0.1, 0.2, f"Request: {request}", 14)
    for line, words in enumerate(TERMS):
        text(0.1, 0.3 + 0.022 * line, words)
    for (x, _, across, _), label in ((CUSTOMER_ZONE, "Customer's signature"), (CLERK_ZONE, "Received by")):
        pen.line([((x + 0.02) * width, 0.8 * height), ((x + across - 0.02) * width, 0.8 * height)], 20, dpi // 100)
        text(x + 0.02, 0.823, label, 9)
    page = np.array(image)
    if code:
        add_code(page, code, dpi)
    for ink, (x, _, across, _) in ((signature, CUSTOMER_ZONE), (clerk, CLERK_ZONE)):
        if ink is not None:
            top = round(0.8 * height) - len(ink)
            left = round((x + across / 2) * width) - ink.shape[1] // 2
            spot = page[top : top + len(ink), left : left + ink.shape[1]]
            np.minimum(spot, ink, out=spot)
    return page


def saved(pixels: Array, dpi: int = 300, file_format: str = "PNG", **options: object) -> bytes:
    """The picture as a file, as a scanner would save it."""
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, file_format, dpi=(dpi, dpi), **options)
    return out.getvalue()
