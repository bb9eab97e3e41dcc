"""Set type for the training pages: print in several scripts, and figures that look written by hand."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Grey
from models.training.page.pictures import pick, thinned, transformed, wobbled

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
FONTS = Path("/usr/share/fonts")
EM = 40  # pixels
WORDS = (
    "the of and to in for is on that by this with you it not or be are from at as your all have new more was will "
    "Name Address Customer Account Number Pay Amount Bearer Order Received Approved Please above declare statement "
    "Sincerely, yours, Very truly Regards, Manager Director President Witness By: Title: Place, Bank Branch Limited "
    "request company contract holder authorised payable months valid only office security application keys alarm "
    "knowledge information, complete. (see page) J. R. M. W. Quality Zone Kind Datum Nom Дата 12 2019 4071 No. 58-336"
)
SIGNING_LABELS = (
    "Signature|Your signature|Signature of applicant|Sign here|Customer's signature|Authorised signatory|Signed|"
    "SIGNATURE|Signature of holder|Employee's signature|Witness signature|Unterschrift|Firma|Подпись|Signed by"
)
OTHER_LABELS = "Date|DATE|Date (mm/dd/yyyy)|Print name|Name|Full name|Title|Place and date|Phone|Address|Amount|City"
PRINT_FAMILIES = ("Liberation", "DejaVuS", "Nimbus", "URW", "C059", "P052", "NotoSans-", "NotoSerif-")
USUAL_FAMILIES = ("LiberationSans-", "NimbusSans-Regular", "NimbusSans-Bold.", "NimbusRoman-Regular", "DejaVuSans.")
SCRIPT_FAMILIES = ("Z003", "DancingScript", "Kristi")
HAND_FAMILIES = ("dkg.", "dkgIt", "Breip", "SteveHand", "Delphine", "BecauseWe", "Humor", "ComicNeue-Light")
# Font name, and the code points of its letters.
ALPHABETS = {
    "NotoSansArabic-Regular": (0x628, 0x63A),
    "NotoNaskhArabic-Regular": (0x628, 0x63A),
    "NotoSansDevanagari-Regular": (0x915, 0x939),
    "NotoSansBengali-Regular": (0x995, 0x9A8),
    "NotoSansHebrew-Regular": (0x5D0, 0x5EA),
    "NotoSansThai-Regular": (0xE01, 0xE2E),
    "wqy-microhei": (0x4E00, 0x6000),
}


@dataclass
class Typeface:
    """Pieces of text in one font, EM pixels to the em."""

    phrases: list[Grey]
    signing_labels: list[Grey]
    other_labels: list[Grey]
    cross: Grey


def _paths(families: tuple[str, ...]) -> list[Path]:
    paths = [path for path in sorted(FONTS.rglob("*.[ot]t[fc]")) if path.name.startswith(families)]
    if not paths:
        raise SystemExit(f"No font like {families[0]} is installed: models/page.md lists the packages.")
    return paths


def _set(text: str, font: Font, em: int = EM) -> Grey:
    image = Image.new("L", (int(font.getlength(text)) + em // 5, em * 13 // 10))
    ImageDraw.Draw(image).text((2, em), text, 255, font, anchor="ls")
    return np.asarray(image)


def _phrase(rng: Generator) -> str:
    text = " ".join(rng.choice(WORDS.split(), rng.integers(1, 4)))
    return str(rng.choice([text, text.title(), text.upper()], p=[0.65, 0.2, 0.15]))


def _latin(font: Font, rng: Generator) -> Typeface:
    return Typeface(
        [_set(_phrase(rng), font) for _ in range(30)],
        [_set(label, font) for label in SIGNING_LABELS.split("|")],
        [_set(label, font) for label in OTHER_LABELS.split("|")],
        _set(pick("Xx", rng), font),
    )


def _foreign(name: str, cross: Grey, rng: Generator) -> Typeface:
    font = ImageFont.truetype(_paths((name,))[0], EM)
    words = ["".join(map(chr, rng.integers(*ALPHABETS[name], rng.integers(2, 7)))) for _ in range(60)]
    phrases = [_set(word, font) for word in words]
    return Typeface(phrases, phrases, phrases, cross)


def typefaces(rng: Generator) -> list[Typeface]:
    """All faces, with the usual ones several times over."""
    paths = _paths(PRINT_FAMILIES) + 6 * _paths(USUAL_FAMILIES) + 2 * _paths(SCRIPT_FAMILIES)
    faces = [_latin(ImageFont.truetype(path, EM), rng) for path in paths]
    faces += [_latin(ImageFont.load_default(EM), rng) for _ in range(6)]
    return faces + [_foreign(name, faces[0].cross, rng) for name in ALPHABETS for _ in range(3)]


def hand_lettering(rng: Generator, count: int, as_figures: bool) -> list[Grey]:
    """Dates and amounts, or names and block capitals, in handwriting fonts that are bent out of their regularity."""
    em = 72
    fonts = [ImageFont.truetype(path, em) for path in _paths(HAND_FAMILIES)]
    samples = []
    for _ in range(count):
        day, month, year, amount = rng.integers(1, [29, 13, 99, 99_999])
        numbers = [f"{day}/{month}/{year}", f"{month:02}/{day:02}/20{year:02}", f"{day}.{month}.{year}", f"{amount:,}"]
        text = pick(numbers if as_figures else [_phrase(rng).title(), _phrase(rng).upper()], rng)
        dark = np.pad(_set(text, pick(fonts, rng), em), 20)
        dark = wobbled(wobbled(dark, 24, 2.4, rng), 70, 4, rng)
        slant = np.array([[rng.uniform(0.7, 1.1), -rng.uniform(-0.1, 0.4)], [0, 1]])
        samples.append(thinned(transformed(cv2.dilate(dark, np.ones((2, 2))), slant), 3))
    return samples
