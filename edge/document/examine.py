"""Take one document from its files to its verdict. `check`, the API and the daemon all call `examine`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from edge.document.claims import Claim, CodePolicy, SheetClaims, agree
from edge.document.decide import decide, to_remember, without_red
from edge.document.evidence.collector import EvidenceCollector
from edge.document.evidence.explanation import explained
from edge.document.evidence.shown_people import people_claimed, people_found
from edge.document.findings import Circumstances, Finding, PageFindings, Reason, Workings
from edge.document.judging.comparing import page_finding
from edge.document.judging.disputes import findings_for_each_claim
from edge.document.judging.field_ink import FieldReader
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
        start = time.perf_counter()
        counted_before = sum(self.stages_s.values())
        yield
        inner_stages_s = sum(self.stages_s.values()) - counted_before
        self.stages_s[name] += time.perf_counter() - start - inner_stages_s


def examine(records: Records, submission: Submission, settings: Settings) -> Examination:
    """Judge a document. It records nothing, and a broken file is a verdict, not an exception."""
    records.judge(submission.kind)  # refuses an unknown kind before any work
    stopwatch = _Stopwatch()
    pages = Pages(submission.files)
    taught_pages = TaughtPages(records.forms)
    originality = Originality(records)
    evidence = EvidenceCollector(records, references_only=settings.pictures == "references")
    pictures: list[Picture] = []
    found: list[PageFindings] = []
    desk_strictness = settings.strictness.over(DEFAULT_STRICTNESS)

    with stopwatch.stage("decode"):
        # The last page may hold the claim, or tell which form this is. So all are seen before any is judged.
        circumstances, codes = _read_circumstances(records, pages, taught_pages, submission, settings, stopwatch)
        may_show = people_claimed(records, circumstances.claimed)
        for number, page in pages:
            if isinstance(page, Unreadable):
                broken = Finding(Reason.BROKEN, str(page), circumstances.kind)
                found.append(PageFindings(number, (broken,), strictness=desk_strictness))
                continue
            with stopwatch.stage("judge"):
                taught = taught_pages.taught(page)
                strictness = taught.form.strictness.over(desk_strictness) if taught else desk_strictness
                searched = page if taught else without_codes(page, codes.get(number, ()))
                findings = _findings_on(records, searched, taught, circumstances, settings.zones, strictness)
                findings = [originality.checked(_with_sample(finding), number) for finding in findings]
                for_each_claim = [
                    Originality(records).checked(_with_sample(finding), number)
                    for finding in findings_for_each_claim(records, searched, findings, circumstances, strictness)
                ]
                form = taught.form.name if taught else None
                page_findings = without_red(
                    PageFindings(number, tuple(findings), form, tuple(for_each_claim), strictness)
                )
            with stopwatch.stage("evidence"):
                may_show |= people_found(records, findings)
                if settings.pictures in ("evidence", "references"):
                    evidence.add(page, page_findings)
                    if not (settings.draw_later and pages.all_in_memory):
                        evidence.draw()
                elif settings.pictures == "explanation":
                    pictures += explained(records, page, page_findings, claimed=bool(circumstances.claim))
            found.append(_without_workings(page_findings))
            del page, searched, findings, for_each_claim, page_findings  # free them before the next page is decoded

    def draw_rest() -> list[Picture]:
        evidence.draw()
        return evidence.take_pictures(circumstances)

    verdicts = decide(found, circumstances)
    return Examination(
        verdicts=verdicts,
        findings=found,
        pictures=pictures + evidence.take_pictures(circumstances),
        accepted=to_remember(found, deciding_page(verdicts).verdict),
        stages_s=dict(stopwatch.stages_s),
        may_show=sorted(may_show),
        pictured=evidence.findings(circumstances),
        undrawn_count=evidence.undrawn_count(),
        draw_rest=draw_rest,
        may_repeat=originality.may_repeat,
    )


def _read_circumstances(
    records: Records,
    pages: Pages,
    taught_pages: TaughtPages,
    submission: Submission,
    settings: Settings,
    stopwatch: _Stopwatch,
) -> tuple[Circumstances, dict[int, list[Code]]]:
    """Go through all pages for their codes, and show them to `taught_pages`. Also returns the codes, by page."""
    codes = {}
    policy = settings.codes
    claims = SheetClaims(records.people, policy, submission.claims, settings.claim_pattern)
    if policy != "off" or taught_pages.any_taught:
        for number, page in pages:
            if isinstance(page, Page):
                with stopwatch.stage("codes"):
                    codes[number] = [] if policy == "off" else read_codes(page)
                    claims.add(codes[number], number)
                with stopwatch.stage("judge"):
                    taught_pages.note(page)
            del page
    agreed = agree(claims.all(), submission.kind)
    account = records.people.account(agreed.name) if agreed.name and agreed.kind != "banknote" else None
    taught_pages.settle(agreed.kind)
    gaps = taught_pages.missing_pages()
    if agreed.kind == "signature":
        gaps += taught_pages.other_editions()
    if submission.incomplete:
        gaps.insert(0, f"{submission.incomplete}, so pages may be missing: scan it again")
    claimed = tuple(claim.name for claim in claims.all() if claim.name)
    lacks_claim = submission.expects_claim and not agreed.name and agreed.kind != "banknote"
    circumstances = Circumstances(
        submission.label, agreed.kind, agreed.name, account, agreed.dispute, tuple(gaps), claimed, lacks_claim
    )
    return circumstances, codes


def _findings_on(
    records: Records,
    page: Page,
    taught: TaughtPage | None,
    circumstances: Circumstances,
    zones: Sequence[Zone],
    strictness: Strictness,
) -> list[Finding]:
    if taught:
        return FieldReader(records, page, taught, circumstances, strictness).findings()
    if circumstances.kind == "signature":
        return free_ink_findings(records, page, circumstances, zones, strictness)
    return [page_finding(records.page_judge(circumstances.kind), page, circumstances.claim)]


def _with_sample(finding: Finding) -> Finding:
    """A signature's sample is small and quickly made. Those of other kinds are made only for the pictures."""
    signature = finding.workings.questioned
    return replace(finding, sample=signature.image()) if signature else finding


def _without_workings(page: PageFindings) -> PageFindings:
    findings = tuple(replace(finding, workings=Workings()) for finding in page.findings)
    for_each_claim = tuple(replace(finding, workings=Workings()) for finding in page.for_each_claim)
    return page._replace(findings=findings, for_each_claim=for_each_claim)
