"""What Inkgate says about a page, and about a document of several."""

from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, computed_field

Kind = Literal["signature", "handwriting", "characters", "banknote"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Outcome = Literal["match", "review", "suspect", "missing", "unknown", "unreadable"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Candidate(_Record):
    name: str
    log10_lr: float


class Region(_Record):
    box: tuple[int, int, int, int]
    """x, y, width and height in the file's own upright pixels."""


class Signers(_Record):
    """For a claim that names an account: who signed, and how many had to."""

    signed: list[str]
    required: int


def strength_in_words(log10_lr: float) -> str:
    scale = ((0.3, "no"), (1, "weak"), (2, "moderate"), (3, "moderately strong"), (4, "strong"))
    word = next((word for below, word in scale if abs(log10_lr) < below), "very strong")
    return "no support either way" if word == "no" else f"{word} support {'for' if log10_lr > 0 else 'against'}"


class Finding(_Record):
    """What a judge concludes."""

    kind: Kind
    claim: str | None = None
    verdict: Outcome
    log10_lr: float | None = None
    reason: str
    candidates: list[Candidate] = []
    regions: list[Region] = []
    signers: Signers | None = None
    repeat_of: str | None = None
    """The id of the earlier verdict, where this is the same sheet scanned again."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def strength(self) -> str | None:
        return None if self.log10_lr is None else strength_in_words(self.log10_lr)


class Verdict(Finding):
    """A finding about one page of a file."""

    file: str = ""
    page: int = 1

    @classmethod
    def unreadable(cls, file: str, page: int, kind: Kind, claim: str | None, reason: str) -> "Verdict":
        return cls(file=file, page=page, kind=kind, claim=claim or None, verdict="unreadable", reason=reason)


class Enrolment(_Record):
    file: str = ""
    page: int = 1
    kind: Kind
    name: str
    enrolled: bool
    reason: str


def deciding_page(pages: Sequence[Verdict]) -> Verdict:
    """The page that speaks for a document. Any suspect page decides, and unsigned pages do not count."""
    order = ("suspect", "unreadable", "unknown", "review", "match", "missing")
    counted = list(pages)
    if signers := [page.signers for page in pages if page.signers]:
        # An account's signers may sign different pages.
        together = Signers(signed=sorted({name for s in signers for name in s.signed}), required=signers[0].required)
        counted = [_with_signers(page, together) for page in pages]
    worst = min(counted, key=lambda page: (order.index(page.verdict), page.log10_lr or 0))
    found = {page.candidates[0].name for page in counted if page.verdict == "match" and page.candidates}
    if worst.verdict == "match" and not worst.claim and len(found) > 1:
        return worst.model_copy(update={"verdict": "review", "reason": "The pages differ: " + ", ".join(sorted(found))})
    return worst


def account_reason(signers: Signers) -> str:
    return f"Signed by {', '.join(signers.signed) or 'none of the signers'}; {signers.required} had to sign"


def _with_signers(page: Verdict, together: Signers) -> Verdict:
    update: dict[str, object] = {"signers": together}
    # A page whose only fault is too few signers carries exactly this reason.
    if page.signers and page.signers.signed and page.reason == account_reason(page.signers):
        enough = len(together.signed) >= together.required
        update |= {"verdict": "match" if enough else "review", "reason": account_reason(together)}
    return page.model_copy(update=update)
