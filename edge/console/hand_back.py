"""Give a desk that was restored, or got a new card, the signatures that it had accepted, so that it knows a repeat."""

from collections.abc import Iterator

from edge.console.desks import Desk
from edge.console.store import Store
from edge.mqtt.messages import AcceptedSignature, HandBack, VerdictMessage
from edge.store.documents import LARGEST_EVIDENCE
from edge.verdict import Verdict

CASES_AT_ONCE = 200


def hand_back(store: Store, desk: Desk, stream: str, after: int) -> HandBack | None:
    """The accepted signatures from the desk's next cases of other streams than its present one; None when done."""
    if not store.value("SELECT 1 FROM streams WHERE desk = ? AND stream != ?", desk.id, stream):
        return None
    cases = store.rows(
        """SELECT n, body FROM (SELECT n FROM verdicts WHERE desk = ? AND n > ? ORDER BY n LIMIT ?)
           JOIN details USING (n) WHERE json_extract(body, '$.stream') != ? ORDER BY n""",
        *(desk.id, after, CASES_AT_ONCE, stream),
    )
    if not cases:
        return None
    signatures: list[AcceptedSignature] = []
    through = after
    for n, body in cases:
        more = list(_accepted_in(store, n, VerdictMessage.model_validate_json(body)))
        if signatures and sum(len(signature.image) for signature in signatures + more) > LARGEST_EVIDENCE:
            break
        signatures += more
        through = n
    return HandBack(stream=stream, since=after, until=through, signatures=signatures)


def _accepted_in(store: Store, n: int, message: VerdictMessage) -> Iterator[AcceptedSignature]:
    if message.verdict != "match":
        return
    signer_by_finding = {
        finding.number: finding.compared_with
        for finding in message.findings
        if (finding.kind, finding.verdict) == ("signature", "match")
    }
    signer_by_page = {page.page: _signer_of_sample(page) for page in message.pages}
    pictures = store.rows("SELECT finding, page, image FROM pictures WHERE n = ? AND role IN ('sample', 'ink')", n)
    for finding_number, page_number, image in pictures:
        name = signer_by_page.get(page_number) if finding_number is None else signer_by_finding.get(finding_number)
        if name:
            yield AcceptedSignature(verdict_id=message.id, name=name, image=image)


def _signer_of_sample(page: Verdict) -> str | None:
    """For release 0.1.0, which sent one sample for a page: the signature whose odds are the page's."""
    if (page.kind, page.verdict) != ("signature", "match"):
        return None
    names = [candidate.name for candidate in page.candidates if candidate.log10_lr == page.log10_lr]
    return names[0] if len(names) == 1 else None
