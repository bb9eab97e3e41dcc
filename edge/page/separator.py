"""The sheet that is laid between the documents of a batch."""

import io

import numpy as np
import zxingcpp
from PIL import Image, ImageDraw, ImageFont

from edge.splitting import SEPARATOR_CODE

DPI = 200
SIZE = (1654, 2339)  # A4; the margins leave room for Letter
MODULE_PIXELS = 12
TITLE = "Inkgate separator"
ADVICE = "Lay it between two documents. Nothing on this sheet is judged or kept."
TITLE_PIXELS = 110
ADVICE_PIXELS = 36
# Places are shares of the page.
TITLE_PLACE = 0.45
ADVICE_PLACE = 0.51
CODE_PLACES = ((0.3, 0.2), (0.7, 0.75))  # two, since one may be stapled over or creased


def separator_pdf() -> bytes:
    """Return a PDF of two equal pages. Printed on both sides, the sheet works whichever side is up."""
    page = Image.new("1", SIZE, 1)
    width, height = SIZE
    symbol = zxingcpp.create_barcode(SEPARATOR_CODE, zxingcpp.BarcodeFormat.QRCode)
    code = Image.fromarray(np.asarray(zxingcpp.write_barcode_to_image(symbol, scale=MODULE_PIXELS)))
    for across, down in CODE_PLACES:
        page.paste(code, (round(across * width - code.width / 2), round(down * height - code.height / 2)))
    pen = ImageDraw.Draw(page)
    title_font = ImageFont.load_default(TITLE_PIXELS)
    advice_font = ImageFont.load_default(ADVICE_PIXELS)
    pen.text((width / 2, TITLE_PLACE * height), TITLE, fill=0, font=title_font, anchor="mm")
    pen.text((width / 2, ADVICE_PLACE * height), ADVICE, fill=0, font=advice_font, anchor="mm")
    out = io.BytesIO()
    page.save(out, "PDF", resolution=DPI, save_all=True, append_images=[page], title=TITLE)
    return out.getvalue()
