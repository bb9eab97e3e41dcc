"""The made-up customers, and the sheets that they hand in."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from edge.api import Inkgate
from edge.arrays import Grey
from edge.page.forms.form import Field
from edge.synthetic.forms import form, saved
from edge.synthetic.order import APPLICANT, FIELDS, WITNESS, blank_order, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer


class Customer(NamedTuple):
    """A name, and the hand that signs for it."""

    name: str
    signer: Signer


FIRST = Customer("c-1042", Signer(1))
SECOND = Customer("c-2077", Signer(2))
THIRD = Customer("c-3105", Signer(4))
CUSTOMERS = (FIRST, SECOND, THIRD)
STRANGER = Customer("c-9000", Signer(9))
NEIGHBOUR = Signer(7)
"""Signs as the witness, and is not enrolled."""

REFERENCES = 5
"""Each customer enrols their attempts 0 to 4. The sheets carry later ones."""
FORGERS_ERROR = 0.4
"""How far the forger strays, as `Signer.forge` takes it."""
TAUGHT_FORM = "keyholder-order"


def _order(signatures: Mapping[Field, Grey], claim: str, writer: int) -> Grey:
    """The taught form, filled in by hand and scanned."""
    return scanned(filled_order(signatures, Writer(writer), claim))


# First letters that the desk was never taught, then the taught form. A QR code on a sheet makes its claim.
# Each is drawn when its turn comes, so that the first verdict does not wait for them all.
PAGES: dict[str, Callable[[], Grey]] = {
    "1-genuine.png": lambda: form(FIRST.signer.sign(10), FIRST.name),
    "2-forged.png": lambda: form(SECOND.signer.forge(0, error=FORGERS_ERROR), SECOND.name, request="Suspend the alarm"),
    "3-unsigned.png": lambda: form(None, THIRD.name, request="End the contract"),
    "4-no-claim.png": lambda: form(THIRD.signer.sign(10), request="Change the call list"),
    "5-not-enrolled.png": lambda: form(STRANGER.signer.sign(0), STRANGER.name),
    "6-pasted-copy.png": lambda: form(FIRST.signer.sign(10), FIRST.name, request="Remove all keyholders"),
    "7-form-genuine.png": lambda: _order(
        {APPLICANT: THIRD.signer.sign(11), WITNESS: NEIGHBOUR.sign(0)}, THIRD.name, writer=1
    ),
    "8-form-forged.png": lambda: _order(
        {APPLICANT: SECOND.signer.forge(1, error=FORGERS_ERROR), WITNESS: NEIGHBOUR.sign(1)}, SECOND.name, writer=2
    ),
    "9-form-witness-only.png": lambda: _order({WITNESS: FIRST.signer.sign(11)}, FIRST.name, writer=3),
}


def prepare(data: Path) -> None:
    """Enrol the customers in the data folder `data`, and teach the order form there."""
    with Inkgate(data) as desk:
        for customer in CUSTOMERS:
            for attempt in range(REFERENCES):
                desk.enroll(customer.name, saved(customer.signer.sign(attempt)))
        desk.forms.add(TAUGHT_FORM, saved(blank_order(), compress_level=1), FIELDS)


def sheets() -> Iterator[tuple[str, bytes]]:
    """Yield each sheet's file name and its PNG."""
    for file, draw in PAGES.items():
        yield file, saved(draw(), compress_level=1)
