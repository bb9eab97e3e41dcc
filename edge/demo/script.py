"""The made-up customers, and the sheets that they hand in."""

from collections.abc import Iterator
from pathlib import Path

from edge.api import Inkgate
from edge.arrays import Grey
from edge.synthetic.forms import form, saved
from edge.synthetic.order import APPLICANT, FIELDS, WITNESS, blank_order, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer

CUSTOMERS = {"c-1042": Signer(1), "c-2077": Signer(2), "c-3105": Signer(4)}
REFERENCES = 5
TAUGHT_FORM = "keyholder-order"
FILES = (
    "1-genuine.png",
    "2-forged.png",
    "3-unsigned.png",
    "4-no-claim.png",
    "5-not-enrolled.png",
    "6-pasted-copy.png",
    "7-form-genuine.png",
    "8-form-forged.png",
    "9-form-witness-only.png",
)


def prepare(data: Path) -> None:
    """Enrol the customers, and teach the order form."""
    with Inkgate(data) as desk:
        for name, signer in CUSTOMERS.items():
            for attempt in range(REFERENCES):
                desk.enroll(name, saved(signer.sign(attempt)))
        desk.forms.add(TAUGHT_FORM, saved(blank_order(), compress_level=1), FIELDS)


def _pages() -> Iterator[Grey]:
    """First letters that the desk was never taught, then the taught form. A QR code on a sheet makes its claim."""
    (first, one), (second, two), (third, three) = CUSTOMERS.items()
    yield form(one.sign(10), first)
    yield form(two.forge(0, error=0.4), second, request="Suspend the alarm")
    yield form(None, third, request="End the contract")
    yield form(three.sign(10), request="Change the call list")
    yield form(Signer(9).sign(0), "c-9000")
    yield form(one.sign(10), first, request="Remove all keyholders")

    witness = Signer(7)
    yield scanned(filled_order({APPLICANT: three.sign(11), WITNESS: witness.sign(0)}, Writer(1), third))
    yield scanned(filled_order({APPLICANT: two.forge(1, error=0.4), WITNESS: witness.sign(1)}, Writer(2), second))
    yield scanned(filled_order({WITNESS: one.sign(11)}, Writer(3), first))


def sheets() -> Iterator[tuple[str, bytes]]:
    """File name and content."""
    for file, page in zip(FILES, _pages(), strict=True):
        yield file, saved(page, compress_level=1)
