"""What was found in a document, before any rule combines it. `decide` goes by the codes; texts are for people."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, Self

from edge.strictness import DEFAULT_STRICTNESS, Strictness
from edge.verdict import Candidate, Kind

if TYPE_CHECKING:  # the daemon decides on a file that crashed its worker, and must not load numpy
    from edge.arrays import Box, Colour
    from edge.judges.base import Trace
    from edge.judges.signature.scorer import Comparison, Questioned
    from edge.page.forms.form import Field
    from edge.store.people import Account


class Reason(Enum):
    """What came of looking at one signature, field or page."""

    FITS = auto()
    UNCLEAR = auto()
    DIFFERS = auto()
    STRANGER = auto()
    """On free paper: surely a signature, and not even an imitation of the claimed one."""
    NOT_ENROLLED = auto()
    """There are no references to compare it with."""
    NOBODY_FITS = auto()
    PRESENT = auto()
    """A field that anybody may fill is filled."""
    EMPTY = auto()
    MAYBE_SIGNED = auto()
    """Writing that resembles nobody, and may be a stranger's signature or no signature at all."""
    SET_ASIDE = auto()
    """Ink that counts neither way, such as a clerk's signature."""
    TOO_MANY = auto()
    POOR_SCAN = auto()
    BROKEN = auto()
    """The page could not be decoded."""


class DoubtCode(Enum):
    """Why a finding cannot be taken at face value."""

    UNSURE_INK = auto()
    """It is not surely a signature, or was not wholly lifted."""
    COPY = auto()
    """It has the strokes of a reference, or of another signature in the document."""
    REPEAT = auto()
    """The desk has accepted it before."""
    UNSURE_FORM = auto()
    """The page may belong to another form, whose fields differ."""
    NEVER_RED = auto()
    """It would be suspect, but the site has chosen to accuse nobody."""


class Doubt(NamedTuple):
    """A reason not to take a finding at face value: its code, and a sentence for people."""

    code: DoubtCode
    text: str
    repeat_of: str | None = None
    """For a repeat, the id of the earlier verdict."""
    original: bytes | None = None
    """For a copy of a reference, that reference's image file."""


class FieldPlace(NamedTuple):
    """A field of a taught form, and where it lies in the file's own upright pixels."""

    field: Field
    box: Box


class Workings(NamedTuple):
    """The arrays behind a finding. They are large, and are dropped when its page is done."""

    sample: Callable[[], bytes] | None = None
    """Makes an image file of the ink."""
    questioned: Questioned | None = None
    """For a signature."""
    comparison: Comparison | None = None
    """For a signature that was compared with somebody's references."""
    explain: Callable[[], Colour] | None = None
    """For the other kinds, the judge's own picture."""
    is_copy_of: Callable[[bytes], bool] | None = None
    """For the other kinds, whether the writing has the very strokes of the `Trace` with this body."""


@dataclass(frozen=True)
class Finding:
    """What was found about one signature or field or, where there is neither, about a whole page."""

    reason: Reason
    text: str
    kind: Kind = "signature"
    boxes: tuple[Box, ...] = ()
    """Where the ink lies, in the file's own upright pixels. A signature has one box."""
    log10_lr: float | None = None
    candidates: tuple[Candidate, ...] = ()
    """Whom it was compared with, best first."""
    doubts: tuple[Doubt, ...] = ()
    place: FieldPlace | None = None
    """None on paper that is not a taught form."""
    sample: bytes | None = None
    """The ink as an image file that could become a reference."""
    trace: Trace | None = None
    """For writing that could pass: what its copies are known by."""
    workings: Workings = field(default=Workings(), compare=False, repr=False)

    @property
    def signer(self) -> str | None:
        """The enrolled person whom it fits or resembles."""
        if self.candidates and self.reason in (Reason.FITS, Reason.UNCLEAR):
            return self.candidates[0].name
        return None

    @property
    def is_claimants(self) -> bool:
        """Whether the person who hands the document in should have written it."""
        return self.place is None or self.place.field.rule == "claimant"

    def doubted(self, doubt: Doubt) -> Self:
        """Return a copy of the finding with one more doubt."""
        return replace(self, doubts=(*self.doubts, doubt))


class PageFindings(NamedTuple):
    """All that was found on one page of a document."""

    number: int
    findings: tuple[Finding, ...]
    form: str | None = None
    """The name of the taught form that the page belongs to."""
    for_each_claim: tuple[Finding, ...] = ()
    """Where the claims name different people: for each of them, the writing on this page that fits them best."""
    strictness: Strictness = DEFAULT_STRICTNESS
    """What its signatures were judged by."""


class Circumstances(NamedTuple):
    """What is known of a document as a whole."""

    label: str = ""
    """The file's name."""
    kind: Kind = "signature"
    claim: str | None = None
    account: Account | None = None
    """Where the claim names one."""
    dispute: str = ""
    """Why the claims do not agree; empty if they do."""
    gaps: tuple[str, ...] = ()
    """Each says that pages are missing, or may be."""
    claimed: tuple[str, ...] = ()
    """The name in every claim, also in those that are disputed."""
    lacks_claim: bool = False
    """Its source expects every document to say whose it is, and this one does not."""

    @property
    def claimed_signers(self) -> list[str]:
        """The people who may sign for the claim: an account's signers, the claimed person, or nobody."""
        if self.account:
            return self.account.signers
        return [self.claim] if self.claim else []
