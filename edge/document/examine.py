"""Take one document from its files to its verdict. `check`, the API and the daemon all call `examine`.

The code for pictures and for taught forms is imported where it is used: many runs need neither, and it would delay
their first verdict.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from edge.document.claims import Claim, CodePolicy, SheetClaims, agree
from edge.document.decide import decide, to_remember, without_red
from edge.document.evidence.shown_people import people_claimed, people_found
from edge.document.findings import Circumstances, Finding, PageFindings, Reason, Workings
from edge.document.judging.comparing import page_finding
from edge.document.judging.disputes import findings_for_each_claim
from edge.document.judging.free_ink import free_ink_findings
from edge.document.judging.originality import Originality
from edge.document.pages import Pages
from edge.document.records import Records
from edge.document.taught_pages import TaughtPage, TaughtPages
from edge.errors import Unreadable
from edge.page.codes import Code, read_codes, without_codes
from edge.page.decode import Source
from edge.page.sheet import Page, Zone
from edge.store.documents import FindingVerdict, Picture
from edge.store.seen import Accepted
from edge.strictness import DEFAULT_STRICTNESS, NOT_CHOSEN, Strictness
from edge.verdict import Kind, Verdict, deciding_page

if TYPE_CHECKING:
    from edge.document.evidence.collector import EvidenceCollector


@dataclass(frozen=True)
class Submission:
    """One document, as it was handed in."""

    files: Sequence[Source]
    label: str = ""
    """What the verdicts call the file."""
    kind: Kind = "signature"
    """Unless a claim or a code says otherwise."""
    claims: Sequence[Claim] = ()
    incomplete: str = ""
    """Why pages may be missing, such as a paper jam."""
    expects_claim: bool = False
    """Without a claim, the verdict is `review`."""


@dataclass(frozen=True)
class Settings:
    """How a document is to be examined, and which pictures of it are wanted."""

    zones: Sequence[Zone] = ()
    """Where signatures are sought on paper that is not a taught form."""
    codes: CodePolicy = "ids"
    pictures: Literal["none", "explanation", "evidence", "references"] = "none"
    """`explanation` draws one picture of each page. `evidence` gives the plain pictures that the console lays out,
    and `references` only the signatures among them that may become references."""
    claim_pattern: str = ""
    """A regular expression whose group takes the id out of a longer code."""
    strictness: Strictness = NOT_CHOSEN
    draw_later: bool = False
    """Return as soon as the verdict is known, and leave what `evidence` has to draw to `Examination.draw_rest`.
    Only a short document can wait so: a long one is drawn page by page, before each page is freed."""
    verdicts_only: bool = False
    """The caller reads nothing but `Examination.verdicts`, so `accepted` and the findings' samples may be left out."""


@dataclass(frozen=True)
class Examination:
    """All that came of examining one document."""

    verdicts: list[Verdict]
    """One for each page."""
    findings: list[PageFindings]
    """For each page, every signature's or field's own finding, with its box, odds, signer and sample."""
    pictures: list[Picture]
    accepted: list[Accepted]
    """The signatures to remember, in the transaction that records the verdict."""
    stages_s: dict[str, float]
    """The time spent, by stage."""
    may_show: list[str]
    """The people and accounts whose writing the scan or the pictures may show."""
    pictured: list[FindingVerdict]
    """The findings that the pictures of `evidence` belong to."""
    undrawn_count: int
    """With `draw_later`, how many more pictures `draw_rest` has to draw."""
    draw_rest: Callable[[], list[Picture]]
    """Draws and returns them. It frees the document's pages, which are held until then."""
    may_repeat: Callable[[Sequence[Accepted]], bool]
    """Whether the document may hold a copy of any of these, which were accepted while it was being examined."""


class _Stopwatch:
    """Adds up the time of each stage. A stage inside another is counted only once, as the inner one."""

    def __init__(self) -> None:
        self.stages_s = defaultdict[str, float](float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Count the time that the block takes towards this stage."""
        start = time.perf_counter()
        counted_before = sum(self.stages_s.values())
        yield
        inner_stages_s = sum(self.stages_s.values()) - counted_before
        self.stages_s[name] += time.perf_counter() - start - inner_stages_s


def examine(records: Records, submission: Submission, settings: Settings) -> Examination:
    """Judge a document. It records nothing, and a broken file is a verdict, not an exception."""
    records.judge(submission.kind)  # refuses an unknown kind before any work
    return _DocumentExaminer(records, submission, settings).run()


class _DocumentExaminer:
    """Holds what is known of one document while it is examined."""

    def __init__(self, records: Records, submission: Submission, settings: Settings) -> None:
        self._records = records
        self._submission = submission
        self._settings = settings
        self._desk_strictness = settings.strictness.over(DEFAULT_STRICTNESS)
        self._stopwatch = _Stopwatch()
        self._pages = Pages(submission.files)
        self._taught_pages = TaughtPages(records.forms)
        self._originality = Originality(records)
        self._evidence = _evidence_collector(records, settings)
        self._codes_by_page: dict[int, list[Code]] = {}
        self._explanations: list[Picture] = []

    def run(self) -> Examination:
        """Go through the pages twice, for the claims and then to judge them, and decide."""
        found = []
        with self._stopwatch.stage("decode"):
            # The last page may hold the claim, or tell which form this is. So all are seen before any is judged.
            circumstances = self._circumstances(self._read_claims())
            may_show = people_claimed(self._records, circumstances.claimed)
            for number, page in self._pages:
                if isinstance(page, Unreadable):
                    broken = Finding(Reason.BROKEN, str(page), circumstances.kind)
                    found.append(PageFindings(number, (broken,), strictness=self._desk_strictness))
                    continue
                with self._stopwatch.stage("judge"):
                    page_findings = self._judge_page(page, circumstances)
                with self._stopwatch.stage("evidence"):
                    may_show |= people_found(self._records, page_findings.findings)
                    self._add_pictures(page, page_findings, circumstances)
                found.append(_without_workings(page_findings))
                del page, page_findings  # free them before the next page is decoded

        verdicts = decide(found, circumstances)
        evidence = self._evidence

        def draw_rest() -> list[Picture]:
            if evidence is None:
                return []
            evidence.draw()
            return evidence.take_pictures(circumstances)

        return Examination(
            verdicts=verdicts,
            findings=found,
            pictures=evidence.take_pictures(circumstances) if evidence else self._explanations,
            accepted=to_remember(found, deciding_page(verdicts).verdict),
            stages_s=dict(self._stopwatch.stages_s),
            may_show=sorted(may_show),
            pictured=evidence.findings(circumstances) if evidence else [],
            undrawn_count=evidence.undrawn_count() if evidence else 0,
            draw_rest=draw_rest,
            may_repeat=self._originality.may_repeat,
        )

    def _read_claims(self) -> list[Claim]:
        """The claims that came with the document, and those in its codes. Also recognises its taught pages."""
        policy = self._settings.codes
        claims = SheetClaims(self._records.people, policy, self._submission.claims, self._settings.claim_pattern)
        if policy == "off" and not self._taught_pages.any_taught:
            return claims.all()
        for number, page in self._pages:
            if isinstance(page, Page):
                with self._stopwatch.stage("codes"):
                    codes = [] if policy == "off" else read_codes(page)
                    self._codes_by_page[number] = codes
                    claims.add(codes, number)
                with self._stopwatch.stage("judge"):
                    self._taught_pages.note(page)
            del page  # free it before the next is decoded
        return claims.all()

    def _circumstances(self, claims: Sequence[Claim]) -> Circumstances:
        """Settle whose the document is, which forms it holds, and which pages it lacks."""
        agreed = agree(claims, self._submission.kind)
        is_about_a_person = agreed.kind != "banknote"
        account = None
        if agreed.name and is_about_a_person:
            account = self._records.people.account(agreed.name)

        self._taught_pages.settle(agreed.kind)
        gaps = []
        if self._submission.incomplete:
            gaps.append(f"{self._submission.incomplete}, so pages may be missing: scan it again")
        gaps += self._taught_pages.missing_pages()
        if agreed.kind == "signature":
            gaps += self._taught_pages.other_editions()

        return Circumstances(
            label=self._submission.label,
            kind=agreed.kind,
            claim=agreed.name,
            account=account,
            dispute=agreed.dispute,
            gaps=tuple(gaps),
            claimed=tuple(claim.name for claim in claims if claim.name),
            lacks_claim=self._submission.expects_claim and is_about_a_person and not agreed.name,
        )

    def _judge_page(self, page: Page, circumstances: Circumstances) -> PageFindings:
        """The findings on one page, with their workings, and checked for copies."""
        records = self._records
        taught = self._taught_pages.taught(page)
        if taught:
            strictness = taught.form.strictness.over(self._desk_strictness)
            findings = _field_findings(records, page, taught, circumstances, strictness)
        else:
            strictness = self._desk_strictness
            page = without_codes(page, self._codes_by_page.get(page.number, ()))
            if circumstances.kind == "signature":
                findings = free_ink_findings(records, page, circumstances, self._settings.zones, strictness)
            else:
                findings = [page_finding(records.page_judge(circumstances.kind), page, circumstances.claim)]

        if self._needs_samples(findings):
            findings = [_with_sample(finding) for finding in findings]
        findings = [self._originality.checked(finding, page.number) for finding in findings]
        # Each of these is checked by itself, since they are the same ink and would be copies of each other.
        for_each_claim = [
            Originality(records).checked(_with_sample(finding), page.number)
            for finding in findings_for_each_claim(records, page, findings, circumstances, strictness)
        ]
        page_findings = PageFindings(
            number=page.number,
            findings=tuple(findings),
            form=taught.form.name if taught else None,
            for_each_claim=tuple(for_each_claim),
            strictness=strictness,
        )
        return without_red(page_findings)

    def _needs_samples(self, findings: Sequence[Finding]) -> bool:
        """Whether to make the signatures' image files. A verdict needs them only to compare one with another."""
        is_only_finding = self._pages.is_single_page and len(findings) == 1
        return not (self._settings.verdicts_only and is_only_finding)

    def _add_pictures(self, page: Page, found: PageFindings, circumstances: Circumstances) -> None:
        if self._evidence:
            self._evidence.add(page, found)
            can_wait = self._settings.draw_later and self._pages.all_in_memory
            if not can_wait:
                self._evidence.draw()
        elif self._settings.pictures == "explanation":
            from edge.document.evidence.explanation import explained

            self._explanations += explained(self._records, page, found, claimed=bool(circumstances.claim))


def _evidence_collector(records: Records, settings: Settings) -> EvidenceCollector | None:
    if settings.pictures not in ("evidence", "references"):
        return None
    from edge.document.evidence.collector import EvidenceCollector

    return EvidenceCollector(records, references_only=settings.pictures == "references")


def _field_findings(
    records: Records, page: Page, taught: TaughtPage, circumstances: Circumstances, strictness: Strictness
) -> list[Finding]:
    from edge.document.judging.field_ink import FieldReader

    return FieldReader(records, page, taught, circumstances, strictness).findings()


def _with_sample(finding: Finding) -> Finding:
    """The finding with its signature as an image file. Samples of other kinds are made only for the pictures."""
    signature = finding.workings.questioned
    return replace(finding, sample=signature.image()) if signature else finding


def _without_workings(page: PageFindings) -> PageFindings:
    findings = tuple(replace(finding, workings=Workings()) for finding in page.findings)
    for_each_claim = tuple(replace(finding, workings=Workings()) for finding in page.for_each_claim)
    return page._replace(findings=findings, for_each_claim=for_each_claim)
