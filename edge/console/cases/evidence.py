"""Sort a case's pictures by page and by signature, for the case's page and its report."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edge.console.cases.case import Case
from edge.console.core import Console
from edge.store.documents import Document, FindingVerdict, Role
from edge.verdict import Verdict

REFERENCES_SHOWN = 8  # of each person
ORIGINALS_SHOWN = 4


class LinkedPicture(NamedTuple):
    """The address from which a browser gets a picture, and what the picture belongs to."""

    address: str
    role: Role
    page: int
    finding: int | None


@dataclass
class Exhibit:
    """One signature or field. A verdict of release 0.1.0 has no findings, and one exhibit for each page."""

    page: int
    finding: FindingVerdict | None
    pictures: dict[Role, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Addresses by role. References come nearest first."""


@dataclass
class ShownPage:
    """One page of a document, with the findings that are marked on it."""

    number: int
    verdict: Verdict | None
    picture: str | None
    """Its address, unless the desk has sent none."""
    findings: list[FindingVerdict]


@dataclass
class CaseEvidence:
    """All that is shown of a document, in the order in which it is shown."""

    document: Document
    exhibits: list[Exhibit]
    pages: list[ShownPage]
    has_pictures: bool


class OriginalCase(NamedTuple):
    """An earlier case whose signature was handed in again."""

    case: Case
    evidence: CaseEvidence


def arranged(document: Document, pictures: Sequence[LinkedPicture]) -> CaseEvidence:
    """Group a document's pictures into exhibits and pages. The deciding page's exhibits come first."""
    exhibits = [exhibit for exhibit in _exhibits(document, pictures) if _is_worth_showing(exhibit, bool(pictures))]
    exhibits.sort(key=lambda exhibit: (exhibit.page != document.page, exhibit.page))
    return CaseEvidence(document, exhibits, _pages(document, pictures), has_pictures=bool(pictures))


def _exhibits(document: Document, pictures: Sequence[LinkedPicture]) -> Iterable[Exhibit]:
    by_page_and_finding: dict[tuple[int, int | None], Exhibit] = {}
    for finding in document.findings:
        by_page_and_finding[finding.page, finding.number] = Exhibit(finding.page, finding)
    for picture in pictures:
        if picture.role != "page":
            exhibit = by_page_and_finding.setdefault((picture.page, picture.finding), Exhibit(picture.page, None))
            exhibit.pictures[picture.role].append(picture.address)
    return by_page_and_finding.values()


def _is_worth_showing(exhibit: Exhibit, case_has_pictures: bool) -> bool:
    """What is said of a page as a whole, such as that it is unsigned, stands under that page instead."""
    if not case_has_pictures:
        return bool(exhibit.finding and exhibit.finding.zones)
    is_form_field = bool(exhibit.finding and exhibit.finding.label)
    return bool(exhibit.pictures) or is_form_field


def _pages(document: Document, pictures: Sequence[LinkedPicture]) -> list[ShownPage]:
    """All pages, or none if the desk sent a picture of none."""
    addresses = {picture.page: picture.address for picture in pictures if picture.role == "page"}
    if not addresses:
        return []
    verdicts = {verdict.page: verdict for verdict in document.pages}
    findings = defaultdict(list)
    for finding in document.findings:
        findings[finding.page].append(finding)
    numbers = sorted({*verdicts, *addresses})
    return [ShownPage(number, verdicts.get(number), addresses.get(number), findings[number]) for number in numbers]


def evidence_of(console: Console, case: Case) -> CaseEvidence:
    """A case's stored pictures, arranged for its page."""
    pictures = [
        LinkedPicture(f"/pictures/{picture.id}", picture.role, picture.page, picture.finding)
        for picture in console.pictures.of_case(case.n)
    ]
    return arranged(case.message, pictures)


def originals_of(console: Console, case: Case) -> list[OriginalCase]:
    """The earlier cases whose signatures this one repeats, as its desk or the console found."""
    originals = [console.cases.get(number) for number in console.cases.originals(case)[:ORIGINALS_SHOWN]]
    return [OriginalCase(original, evidence_of(console, original)) for original in originals]


def references_on_file(console: Console, case: Case) -> dict[str, list[str]]:
    """By name, the digests of the newest references of the case's person, or of each signer of its account."""
    people = console.sites.people(case.site)
    subject = case.subject or ""
    account = people.account(subject)
    signers = account.signers if account else [subject]
    on_file = {}
    for name in signers:
        newest = people.references(name, case.message.kind)[-REFERENCES_SHOWN:]
        if newest:
            on_file[name] = [reference.digest for reference in reversed(newest)]
    return on_file
