"""Sort a case's pictures by page and by signature, for the case's page and its report."""

from collections import defaultdict
from dataclasses import dataclass, field

from edge.console.cases import Case
from edge.console.core import Console
from edge.store.documents import FindingVerdict, Role
from edge.verdict import Verdict

REFERENCES_SHOWN = 8  # of each person
ORIGINALS_SHOWN = 4


@dataclass
class Exhibit:
    """One signature or field. A verdict of release 0.1.0 has no findings, and one exhibit for each page."""

    page: int
    finding: FindingVerdict | None
    pictures: dict[Role, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Ids by role. References come nearest first."""


@dataclass
class ShownPage:
    number: int
    verdict: Verdict | None
    picture: int | None
    findings: list[FindingVerdict]


@dataclass
class Evidence:
    case: Case
    exhibits: list[Exhibit]
    pages: list[ShownPage]
    has_pictures: bool


def evidence_of(console: Console, case: Case) -> Evidence:
    """The deciding page's exhibits come first. Pages are listed only if the desk sent any."""
    findings = case.message.findings
    exhibits: dict[tuple[int, int | None], Exhibit] = {
        (finding.page, finding.number): Exhibit(finding.page, finding) for finding in findings
    }
    page_pictures: dict[int, int] = {}
    pictures = console.cases.pictures(case.n)
    for picture_id, role, page, number in pictures:
        if role == "page":
            page_pictures[page] = picture_id
        else:
            exhibits.setdefault((page, number), Exhibit(page, None)).pictures[role].append(picture_id)
    # What is said of a page as a whole, such as that it is unsigned, stands under that page.
    shown = [
        exhibit for exhibit in exhibits.values() if exhibit.pictures or (exhibit.finding and exhibit.finding.label)
    ]
    if not pictures:
        shown = [exhibit for exhibit in exhibits.values() if exhibit.finding and exhibit.finding.zones]
    shown.sort(key=lambda exhibit: (exhibit.page != case.message.page, exhibit.page))

    on_page = defaultdict(list)
    for finding in findings:
        on_page[finding.page].append(finding)
    verdicts = {verdict.page: verdict for verdict in case.message.pages}
    numbers = sorted({*verdicts, *page_pictures}) if page_pictures else []
    pages = [ShownPage(n, verdicts.get(n), page_pictures.get(n), on_page[n]) for n in numbers]
    return Evidence(case, shown, pages, bool(pictures))


def originals_of(console: Console, case: Case) -> list[Evidence]:
    """The earlier cases whose signatures this one repeats, as its desk or the console found."""
    return [evidence_of(console, console.cases.get(n)) for n in console.cases.originals(case)[:ORIGINALS_SHOWN]]


def references_on_file(console: Console, case: Case) -> dict[str, list[str]]:
    """The digests of the newest references of the case's person, or of each signer of its account."""
    people = console.sites.people(case.site)
    account = people.account(case.subject or "")
    on_file = {}
    for name in account.signers if account else [case.subject or ""]:
        if references := people.references(name, case.message.kind):
            on_file[name] = [reference.digest for reference in reversed(references[-REFERENCES_SHOWN:])]
    return on_file
