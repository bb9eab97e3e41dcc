"""Every rule that combines findings into the verdicts of fields, pages and the document.

The rules go by reason codes, never by wording. Each can only hold a match back; none makes one.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from edge.document.findings import Circumstances, Doubt, DoubtCode, Finding, PageFindings, Reason
from edge.store.seen import Accepted
from edge.verdict import Candidate, FieldVerdict, Outcome, Region, Signers, Verdict

OUTCOMES: dict[Reason, Outcome] = {
    Reason.FITS: "match",
    Reason.PRESENT: "match",
    Reason.UNCLEAR: "review",
    Reason.TOO_MANY: "review",
    Reason.MAYBE_SIGNED: "review",
    Reason.DIFFERS: "suspect",
    Reason.STRANGER: "suspect",
    Reason.NOT_ENROLLED: "unknown",
    Reason.NOBODY_FITS: "unknown",
    Reason.EMPTY: "missing",
    Reason.SET_ASIDE: "missing",
    Reason.POOR_SCAN: "unreadable",
    Reason.BROKEN: "unreadable",
}
NOTHING_TO_SIGN = Finding(Reason.EMPTY, "Nothing is to be signed on this page")
NO_CLAIM = "No claim was found, and this source expects one"


class Severity(IntEnum):
    """Orders findings. The first decides its page, and the first of all decides the document."""

    SUSPECT = 0
    UNREADABLE = 1
    UNKNOWN = 2
    REVIEW = 3
    REQUIRED_FIELD_EMPTY = 4
    OPTIONAL_FIELD_FAILED = 5
    MATCH = 6
    MAYBE_SIGNED = 7
    """Such as initials: it keeps a document from being called unsigned, but not from matching."""
    NO_SAY = 8


def _telling_doubt(finding: Finding) -> Doubt | None:
    """The doubt that turns this finding into `review`, if any does."""
    if finding.reason in (Reason.POOR_SCAN, Reason.BROKEN, Reason.NOT_ENROLLED):
        return None  # nothing was concluded that could be doubted
    doubts = finding.doubts
    if finding.reason == Reason.SET_ASIDE:
        doubts = tuple(doubt for doubt in doubts if doubt.code != DoubtCode.UNSURE_INK)
    for doubt in doubts:
        if doubt.code == DoubtCode.REPEAT:  # it tells a reviewer most
            return doubt
    return doubts[0] if doubts else None


def outcome_of(finding: Finding) -> Outcome:
    """The verdict on one finding by itself. With a doubt, nobody is passed, accused or sent back."""
    return "review" if _telling_doubt(finding) else OUTCOMES[finding.reason]


def text_of(finding: Finding) -> str:
    """The sentence that explains `outcome_of(finding)`."""
    doubt = _telling_doubt(finding)
    return doubt.text if doubt else finding.text


def severity_of(finding: Finding) -> Severity:
    """How much say a finding has in the verdict of its page and its document."""
    outcome = outcome_of(finding)
    if outcome == "match":
        return Severity.MATCH
    if finding.reason == Reason.MAYBE_SIGNED and not finding.doubts:
        return Severity.MAYBE_SIGNED
    if outcome == "missing":
        required = finding.place is not None and finding.place.field.required
        return Severity.REQUIRED_FIELD_EMPTY if required else Severity.NO_SAY
    if finding.place and not finding.place.field.required:
        return Severity.OPTIONAL_FIELD_FAILED
    return Severity[outcome.upper()]


def _outcome_for_page(finding: Finding) -> Outcome:
    """An optional field cannot condemn a form, but one that is filled in and fails needs a look."""
    return "review" if severity_of(finding) == Severity.OPTIONAL_FIELD_FAILED else outcome_of(finding)


class _FindingRank(NamedTuple):
    """Ranks compare field by field, False before True, and the lowest decides."""

    severity: Severity
    is_somebody_elses: bool
    has_no_odds: bool
    is_no_signature: bool
    log10_lr: float


def _rank(finding: Finding) -> _FindingRank:
    return _FindingRank(
        severity=severity_of(finding),
        is_somebody_elses=not finding.is_claimants,
        has_no_odds=finding.log10_lr is None,
        is_no_signature=finding.kind != "signature",
        log10_lr=finding.log10_lr or 0,
    )


def deciding_finding(findings: Iterable[Finding]) -> Finding:
    """Return the worst finding. Among equals, that is the claimant's signature with the lowest odds."""
    return min(findings, key=_rank, default=NOTHING_TO_SIGN)


def repeated_verdict(findings: Iterable[Finding]) -> str | None:
    """Return the id of the earlier verdict for the first finding that is a repeat, or None."""
    for finding in findings:
        for doubt in finding.doubts:
            if doubt.repeat_of:
                return doubt.repeat_of
    return None


def _names_matched(findings: Iterable[Finding]) -> list[str]:
    return sorted({finding.signer for finding in findings if finding.signer and outcome_of(finding) == "match"})


def _signers(findings: Sequence[Finding], circumstances: Circumstances) -> Signers | None:
    """Who has signed for the claimed account, on any page."""
    signatures = [finding for finding in findings if finding.is_claimants and finding.kind == "signature"]
    if not circumstances.account or not signatures:
        return None
    signed = [] if circumstances.dispute else _names_matched(signatures)
    return Signers(signed=signed, required=circumstances.account.required)


def _signers_text(signers: Signers) -> str:
    return f"Signed by {', '.join(signers.signed) or 'none of the signers'}; {signers.required} had to sign"


def _why_no_match(findings: Sequence[Finding], circumstances: Circumstances, signers: Signers | None) -> str:
    """Why a document on which nothing failed is still no match; empty if it is one."""
    claimants = _names_matched(finding for finding in findings if finding.is_claimants)
    if circumstances.claim and not claimants:
        return f"Nothing on this form was compared with {circumstances.claim}'s references"
    if not _names_matched(findings):
        return "The form is filled in, but nothing on it was compared with anybody's references"
    if signers and len(signers.signed) < signers.required:
        return _signers_text(signers)
    if not circumstances.claim and len(claimants) > 1:
        return f"The document fits different people: {', '.join(claimants)}"
    return ""


def _candidates(deciding: Finding, findings: Sequence[Finding], circumstances: Circumstances) -> list[Candidate]:
    """For an account, each signer who was compared, with their best odds. Otherwise those of the deciding finding."""
    if not circumstances.account:
        return list(deciding.candidates) if _is_about_the_claim(deciding, circumstances) else []
    best: dict[str, Candidate] = {}
    compared = [finding.candidates[0] for finding in findings if finding.is_claimants and finding.candidates]
    for candidate in sorted(compared, key=lambda candidate: -candidate.log10_lr):
        best.setdefault(candidate.name, candidate)
    return list(best.values())


def _is_about_the_claim(finding: Finding, circumstances: Circumstances) -> bool:
    """Whether its odds may stand for the page. A clerk's odds must not be read as the customer's."""
    is_searched_row = finding.place is not None and finding.place.field.rule == "search"
    return finding.is_claimants or (is_searched_row and not circumstances.claim)


def _page_reason(deciding: Finding, signers: Signers | None) -> str:
    text = text_of(deciding)
    if deciding.place:
        text = f"{deciding.place.field.label}: {text}"
    if not signers or not deciding.is_claimants or not deciding.candidates:
        return text
    if outcome_of(deciding) == "match" and not deciding.place:
        return _signers_text(signers)
    return f"{_signers_text(signers)}. Nearest is {deciding.candidates[0].name}. {text}"


def _field_verdicts(page: PageFindings) -> list[FieldVerdict]:
    return [
        FieldVerdict(
            label=finding.place.field.label,
            page=page.number,
            required=finding.place.field.required,
            verdict=outcome_of(finding),
            log10_lr=finding.log10_lr,
            name=finding.signer,
            reason=text_of(finding),
            box=finding.place.box,
        )
        for finding in page.findings
        if finding.place
    ]


def _page_verdict(page: PageFindings, circumstances: Circumstances, signers: Signers | None) -> Verdict:
    deciding = deciding_finding(page.findings)
    return Verdict(
        file=circumstances.label,
        page=page.number,
        kind=deciding.kind,
        claim=circumstances.claim,
        verdict=_outcome_for_page(deciding),
        log10_lr=deciding.log10_lr if _is_about_the_claim(deciding, circumstances) else None,
        reason=_page_reason(deciding, signers),
        candidates=_candidates(deciding, page.findings, circumstances),
        regions=[Region(box=box) for finding in page.findings for box in finding.boxes],
        signers=signers,
        repeat_of=repeated_verdict([deciding, *page.findings]),
        form=page.form,
        fields=_field_verdicts(page),
        strictness=page.strictness,
    )


def _disputed(page: Verdict, dispute: str, for_each_claim: Sequence[Finding]) -> Verdict:
    """Where it is not clear whose the document is, nobody is passed or accused. Each claim gets its odds."""
    if page.verdict == "unreadable":
        return page
    doubted = {"verdict": "review", "reason": dispute, "log10_lr": None}
    fields = [field if field.log10_lr is None else field.model_copy(update=doubted) for field in page.fields]
    page = page.model_copy(update=doubted | {"fields": fields})
    if not for_each_claim:
        return page
    by_name = {finding.candidates[0].name: finding.candidates[0] for finding in for_each_claim}
    candidates = sorted(by_name.values(), key=lambda candidate: -candidate.log10_lr)
    odds = ", ".join(f"{candidate.name} {candidate.log10_lr:+.1f}" for candidate in candidates)
    doubts = [doubt for finding in for_each_claim for doubt in finding.doubts]
    reason = f"{dispute}. Odds (log10): {odds}"
    if doubts:
        reason += f". {doubts[0].text}"
    repeat_of = page.repeat_of or repeated_verdict(for_each_claim)
    return page.model_copy(update={"candidates": candidates, "reason": reason, "repeat_of": repeat_of})


def _unclaimed(page: Verdict) -> Verdict:
    """The page's verdict where a claim was expected and is absent. A search may help, but passes nothing."""
    if page.verdict == "unreadable":
        return page
    fields = [
        field.model_copy(update={"verdict": "review"}) if field.verdict == "match" and field.name else field
        for field in page.fields
    ]
    return page.model_copy(update={"verdict": "review", "reason": f"{NO_CLAIM}. {page.reason}", "fields": fields})


def _held_back(page: Verdict, objection: str) -> Verdict:
    """The page's verdict turned into `review`, because of something about the whole document."""
    reason = f"{objection}. {page.reason}" if page.verdict == "review" else objection
    return page.model_copy(update={"verdict": "review", "reason": reason})


def without_red(page: PageFindings) -> PageFindings:
    """Where the site has chosen "never red", each finding that would accuse goes to review instead."""
    if not page.strictness.never_red:
        return page

    def softened(finding: Finding) -> Finding:
        if outcome_of(finding) != "suspect":
            return finding
        return finding.doubted(Doubt(DoubtCode.NEVER_RED, finding.text))

    return page._replace(
        findings=tuple(map(softened, page.findings)), for_each_claim=tuple(map(softened, page.for_each_claim))
    )


def _allowing_for_other_parties(pages: Sequence[PageFindings]) -> Sequence[PageFindings]:
    """Once the claimant's signature matches, a stranger's on another page may be an officer's, and accuses nobody."""
    if not _names_matched(finding for page in pages for finding in page.findings if finding.is_claimants):
        return pages
    doubt = Doubt(DoubtCode.UNSURE_INK, "Somebody else has signed this page")

    def allowed(finding: Finding) -> Finding:
        return finding.doubted(doubt) if finding.reason == Reason.STRANGER else finding

    return [page._replace(findings=tuple(map(allowed, page.findings))) for page in pages]


def decide(pages: Sequence[PageFindings], circumstances: Circumstances) -> list[Verdict]:
    """The verdict on each page, each with the document's in `document`.

    What holds the document back is written into the pages that would have decided it, so that some page always has
    the document's verdict and its reason.
    """
    pages = _allowing_for_other_parties(pages)
    findings = [finding for page in pages for finding in page.findings]
    signers = _signers(findings, circumstances)
    verdicts = [_page_verdict(page, circumstances, signers) for page in pages]
    outcome = _outcome_for_page(deciding_finding(findings))

    objections = list(circumstances.gaps)
    if outcome == "match" and not objections:
        shortfall = _why_no_match(findings, circumstances, signers)
        if shortfall:
            objections.append(shortfall)

    if circumstances.dispute:
        verdicts = [
            _disputed(verdict, circumstances.dispute, page.for_each_claim)
            for verdict, page in zip(verdicts, pages, strict=True)
        ]
    elif objections and outcome in ("match", "missing", "review"):
        verdicts = [_held_back(page, ". ".join(objections)) if page.verdict == outcome else page for page in verdicts]
        outcome = "review"

    if circumstances.lacks_claim:
        verdicts = [_unclaimed(page) for page in verdicts]
    if circumstances.dispute or circumstances.lacks_claim:
        outcome = "unreadable" if any(page.verdict == "unreadable" for page in verdicts) else "review"
    return [page.model_copy(update={"document": outcome}) for page in verdicts]


def decide_failed(problem: str, circumstances: Circumstances) -> list[Verdict]:
    """The verdict on a document whose examination crashed or timed out."""
    broken = Finding(Reason.BROKEN, problem, circumstances.kind)
    return decide([PageFindings(number=1, findings=(broken,))], circumstances)


def to_remember(pages: Sequence[PageFindings], outcome: Outcome) -> list[Accepted]:
    """The writing that a desk must know when it comes again: that of enrolled people, if the document matched."""
    if outcome != "match":
        return []
    return [
        Accepted(finding.candidates[0].name, finding.kind, *finding.trace)
        for page in pages
        for finding in page.findings
        if finding.candidates and finding.trace
    ]
