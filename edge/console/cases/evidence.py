"""Sort a case's pictures by page and by signature, for the case's page and its report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edge.console.cases.store import Case
from edge.console.core import Console
from edge.store.documents import Document, FindingVerdict, Role
from edge.verdict import Verdict

REFERENCES_SHOWN = 8  # of each person
ORIGINALS_SHOWN = 4


class Placed(NamedTuple):
    """A picture's address, and what it belongs to."""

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
    number: int
    verdict: Verdict | None
    picture: str | None
    findings: list[FindingVerdict]


@dataclass
class CaseEvidence:
    document: Document
    exhibits: list[Exhibit]
    pages: list[ShownPage]
    has_pictures: bool


def arranged(document: Document, pictures: Sequence[Placed]) -> CaseEvidence:
    """The deciding page's exhibits come first. Pages are listed only if the desk sent any."""
    findings = document.findings
    exhibits: dict[tuple[int, int | None], Exhibit] = {
        (finding.page, finding.number): Exhibit(finding.page, finding) for finding in findings
    }
    page_pictures: dict[int, str] = {}
    for address, role, page, number in pictures:
        if role == "page":
            page_pictures[page] = address
        else:
            exhibits.setdefault((page, number), Exhibit(page, None)).pictures[role].append(address)
    # What is said of a page as a whole, such as that it is unsigned, stands under that page.
    shown = [
        exhibit for exhibit in exhibits.values() if exhibit.pictures or (exhibit.finding and exhibit.finding.label)
    ]
    if not pictures:
        shown = [exhibit for exhibit in exhibits.values() if exhibit.finding and exhibit.finding.zones]
    shown.sort(key=lambda exhibit: (exhibit.page != document.page, exhibit.page))

    on_page = defaultdict(list)
    for finding in findings:
        on_page[finding.page].append(finding)
    verdicts = {verdict.page: verdict for verdict in document.pages}
    numbers = sorted({*verdicts, *page_pictures}) if page_pictures else []
    pages = [ShownPage(n, verdicts.get(n), page_pictures.get(n), on_page[n]) for n in numbers]
    return CaseEvidence(document, shown, pages, bool(pictures))


def evidence_of(console: Console, case: Case) -> CaseEvidence:
    pictures = [Placed(f"/pictures/{id_}", *place) for id_, *place in console.cases.pictures(case.n)]
    return arranged(case.message, pictures)


def originals_of(console: Console, case: Case) -> list[tuple[Case, CaseEvidence]]:
    """The earlier cases whose signatures this one repeats, as its desk or the console found."""
    originals = [console.cases.get(n) for n in console.cases.originals(case)[:ORIGINALS_SHOWN]]
    return [(original, evidence_of(console, original)) for original in originals]


def references_on_file(console: Console, case: Case) -> dict[str, list[str]]:
    """The digests of the newest references of the case's person, or of each signer of its account."""
    people = console.sites.people(case.site)
    account = people.account(case.subject or "")
    on_file = {}
    for name in account.signers if account else [case.subject or ""]:
        if references := people.references(name, case.message.kind):
            on_file[name] = [reference.digest for reference in reversed(references[-REFERENCES_SHOWN:])]
    return on_file
