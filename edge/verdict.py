"""What Inkgate says about a page, and about a document of several."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field, computed_field

from edge.odds import strength_in_words
from edge.strictness import Strictness

Kind = Literal["signature", "handwriting", "characters", "banknote"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Outcome = Literal["match", "review", "suspect", "missing", "unknown", "unreadable"]
WORST_FIRST: tuple[Outcome, ...] = ("suspect", "unreadable", "unknown", "review", "match", "missing")
"""Orders pages. An unsigned page says least."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Candidate(_Record):
    """An enrolled person with whom the writing was compared, and the odds that it is theirs."""

    name: str
    log10_lr: float


class Region(_Record):
    """Where a signature or other writing lies."""

    box: tuple[int, int, int, int]
    """x, y, width and height in the file's own upright pixels."""


class Signers(_Record):
    """For a claim that names an account: who signed, and how many had to."""

    signed: list[str]
    required: int


class FieldVerdict(_Record):
    """What became of one field of a taught form."""

    label: str
    page: int = Field(description="Of the document.")
    required: bool
    verdict: Outcome
    log10_lr: float | None = None
    name: str | None = Field(default=None, description="The enrolled person whom the writing fits or resembles.")
    reason: str
    box: tuple[int, int, int, int] = Field(description="Where the field lies, in the file's own upright pixels.")


class Conclusion(_Record):
    """What the verdicts on a page and on a document have in common."""

    kind: Kind
    claim: str | None = None
    verdict: Outcome
    log10_lr: float | None = None
    reason: str
    candidates: list[Candidate] = []
    regions: list[Region] = []
    signers: Signers | None = None
    repeat_of: str | None = None
    """The id of the earlier verdict, where the desk has accepted one of these signatures before."""
    form: str | None = None
    """The name of the taught form."""
    fields: list[FieldVerdict] = []
    strictness: Strictness | None = None
    """The operating point at which it was judged."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def strength(self) -> str | None:
        """The odds in words."""
        return None if self.log10_lr is None else strength_in_words(self.log10_lr)


class Verdict(Conclusion):
    """The conclusion about one page of a file."""

    file: str = ""
    page: int = 1
    document: Outcome | None = None
    """The verdict of the whole file."""


class Enrolment(_Record):
    """What became of one page that was to be enrolled."""

    file: str = ""
    page: int = 1
    kind: Kind
    name: str
    enrolled: bool
    reason: str


class Offered(NamedTuple):
    """The references on a sheet that a desk has scanned for the console. They are not stored yet."""

    images: list[bytes]
    advice: str


class _PageRank(NamedTuple):
    """Ranks compare field by field, False before True, and the lowest speaks for the document."""

    differs_from_document: bool
    place_among_worst: int
    has_no_odds: bool
    is_no_signature: bool
    log10_lr: float
    has_no_candidates: bool


def _rank(page: Verdict) -> _PageRank:
    return _PageRank(
        differs_from_document=page.verdict != page.document,
        place_among_worst=WORST_FIRST.index(page.verdict),
        has_no_odds=page.log10_lr is None,
        is_no_signature=page.kind != "signature",
        log10_lr=page.log10_lr or 0,
        has_no_candidates=not page.candidates,
    )


def deciding_page(pages: Sequence[Verdict]) -> Verdict:
    """Return the page that speaks for a document, given the verdicts of all its pages.

    It is one whose verdict is the document's: a signature before other kinds, and then the one with the lowest odds.
    """
    return min(pages, key=_rank)
