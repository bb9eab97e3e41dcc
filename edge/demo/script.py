"""The made-up customers, and the sheets that they hand in."""

from collections.abc import Iterator
from pathlib import Path

from edge.api import Inkgate
from edge.synthetic.forms import form, saved
from edge.synthetic.strokes import Signer

CUSTOMERS = {"c-1042": Signer(1), "c-2077": Signer(2), "c-3105": Signer(4)}
REFERENCES = 5
FILES = "1-genuine.png", "2-forged.png", "3-unsigned.png", "4-no-claim.png", "5-not-enrolled.png", "6-pasted-copy.png"


def enrol(data: Path) -> None:
    with Inkgate(data) as desk:
        for name, signer in CUSTOMERS.items():
            for attempt in range(REFERENCES):
                desk.enroll(name, saved(signer.sign(attempt)))


def sheets() -> Iterator[tuple[str, bytes]]:
    """File name and content. The QR code on a form makes its claim."""
    (first, one), (second, two), (third, three) = CUSTOMERS.items()
    forms = (
        (one.sign(10), first, "Add a keyholder"),
        (two.forge(0, error=0.4), second, "Suspend the alarm"),
        (None, third, "End the contract"),
        (three.sign(10), "", "Change the call list"),
        (Signer(9).sign(0), "c-9000", "Add a keyholder"),
        (one.sign(10), first, "Remove all keyholders"),
    )
    for file, (signature, code, request) in zip(FILES, forms, strict=True):
        yield file, saved(form(signature, code, request=request), compress_level=1)
